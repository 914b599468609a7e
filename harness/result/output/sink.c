#include "harness/result/output/sink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/result/junit.h"
#include "harness/result/line_spool.h"
#include "harness/result/output/line_text.h"
#include "harness/result/output/row_text.h"
#include "harness/result/output/summary.h"
#include "harness/result/result_json.h"

struct sink {
  sink_options options;
  summary totals;
  int64_t rows;
  const char *file;
  int64_t verdicts[STATUS_COUNT]; /* that have no row */
  int64_t file_verdicts[STATUS_COUNT];
  char last_key[sizeof((result *)0)->key];
  file_output json;
  json_object *extra;
  line_spool_reader lines;
  file_output junit;
  FILE *junit_body; /* the counts come first in the file, and are known last */
  int64_t junit_counts[JUNIT_KINDS];
};

static void free_sink(sink *self) {
  if (!self) return;
  file_discard(&self->json);
  file_discard(&self->junit);
  if (self->junit_body) fclose(self->junit_body);
  json_object_put(self->extra);
  line_spool_close(&self->lines);
  free(self);
}

static bool open_junit(sink *self, diagnostic *error) {
  if (!file_create(self->options.junit_path, &self->junit, error)) return false;
  self->junit_body = tmpfile();
  return self->junit_body || no_verdict(error, "cannot make a temporary file: %s", strerror(errno));
}

sink *sink_open(const sink_options *options, diagnostic *error) {
  sink *self = calloc(1, sizeof *self);
  if (!self) {
    (void)out_of_memory(error);
    return NULL;
  }
  self->options = *options;
  self->extra = json_object_new_object();
  if ((!options->json_path || file_create(options->json_path, &self->json, error)) &&
      (!options->junit_path || open_junit(self, error))) {
    return self;
  }
  free_sink(self);
  return NULL;
}

static junit_kind junit_kind_of(result_status status, bool strict) {
  if (result_is_refusal(status)) return strict ? JUNIT_FAILURE : JUNIT_SKIPPED;
  if (result_is_finding(status)) return JUNIT_FAILURE;
  return status == STATUS_UNCHECKED ? JUNIT_ERROR : JUNIT_PASSED;
}

static void add_junit(sink *self, const result *row) {
  const result_outcome *outcome = &row->outcome;
  char group[128];
  char name[sizeof row->name + 1024];
  TEXT_SET(group, "%s.%s", row->op, row->kernel);
  TEXT_SET(name, "%s on %s", row->name, row->device.id);
  if (self->file) TEXT_APPEND(name, ", from %s", self->file);
  const junit_case item = {
      .group = group,
      .name = name,
      .kind = junit_kind_of(outcome->status, self->options.strict),
      .type = outcome->fault ? result_fault_names[outcome->fault]
                             : result_status_names[outcome->status],
      .message = outcome->reason,
      .details = row->reproducer,
  };
  char *warnings = warnings_text(row);
  junit_add_with_warnings(self->junit_body, &item, warnings);
  free(warnings);
  self->junit_counts[item.kind]++;
}

static void add_text(sink *self, const result *row) {
  const sink_options *options = &self->options;
  const junit_kind kind = junit_kind_of(row->outcome.status, options->strict);
  if (options->style == SINK_PLAN) {
    row_print_planned(row, strcmp(row->key, self->last_key) != 0, options->widths, options->text);
    TEXT_SET(self->last_key, "%s", row->key);
  } else if (options->style == SINK_EVERY_ROW || kind == JUNIT_FAILURE || kind == JUNIT_ERROR ||
             row->timing.median_us > 0 || (options->lines_path && row->counters.known)) {
    row_print(row, options->text);
  }
}

static const char JSON_START[] = "{\"schema\":1,\"results\":[";

void sink_add(sink *self, const result *row) {
  summary_add(&self->totals, row);
  add_text(self, row);
  if (self->options.observe) self->options.observe(row, self->file, self->options.data);
  const char *spool = self->options.lines_path;
  json_object *lines =
      spool && row->counters.known ? line_spool_get(&self->lines, spool, row) : NULL;
  if (lines) lines_print(lines, self->options.text);
  if (self->options.warnings) warn_of_row(self->options.warnings, row);
  if (self->junit_body) add_junit(self, row);
  if (self->json.stream) {
    json_object *object = result_to_json(row);
    if (spool) json_object_object_add(object, "lines", json_object_get(lines));
    if (self->file) json_set_text(object, "file", self->file);
    fprintf(self->json.stream, "%s\n%s", self->rows ? "," : JSON_START, json_line(object));
    json_object_put(object);
  }
  json_object_put(lines);
  self->rows++;
}

void sink_set_file(sink *self, const char *path) { self->file = path; }

void sink_add_verdict(sink *self, const char *subject, const char *name,
                      const result_outcome *outcome) {
  const junit_case item = {.group = subject,
                           .name = name,
                           .kind = junit_kind_of(outcome->status, false),
                           .type = result_status_names[outcome->status],
                           .message = outcome->reason};
  self->verdicts[outcome->status]++;
  self->junit_counts[item.kind]++;
  if (self->junit_body) junit_add(self->junit_body, &item);
}

void sink_add_file_verdict(sink *self, const char *subject, const result_outcome *outcome) {
  self->file_verdicts[outcome->status]++;
  sink_add_verdict(self, subject, self->file, outcome);
}

void sink_set_json(sink *self, const char *key, json_object *value) {
  json_object_object_add(self->extra, key, value);
}

static bool finish_json(sink *self, diagnostic *error) {
  json_object *counts = json_object_new_object();
  for (int status = 0; status < STATUS_COUNT; status++) {
    json_set_integer(counts, result_status_names[status], self->totals.counts[status]);
  }
  sink_set_json(self, "summary", counts);
  /* Without its opening brace, the extra object closes the one that was begun. */
  fprintf(self->json.stream, "%s\n],%s\n", self->rows ? "" : JSON_START,
          json_line(self->extra) + 1);
  return file_commit(&self->json, error);
}

static bool finish_junit(sink *self, diagnostic *error) {
  if (fflush(self->junit_body) != 0)
    return no_verdict(error, "cannot write a temporary file: %s", strerror(errno));
  junit_begin(self->junit.stream, self->options.name, self->junit_counts);
  rewind(self->junit_body);
  char chunk[4096];
  for (size_t bytes; (bytes = fread(chunk, 1, sizeof chunk, self->junit_body));) {
    fwrite(chunk, 1, bytes, self->junit.stream);
  }
  junit_end(self->junit.stream);
  return file_commit(&self->junit, error);
}

static bool finish(sink *self, diagnostic *error) {
  if (self->options.style == SINK_SUMMARY) summary_print_table(&self->totals, self->options.text);
  summary_print_totals(&self->totals, self->options.text);
  for (int status = STATUS_PASS + 1; status < STATUS_COUNT; status++) {
    const int64_t count = self->file_verdicts[status];
    if (!count) continue;
    fprintf(self->options.text, "%ld file%s %s\n", count, count == 1 ? " is" : "s are",
            result_status_names[status]);
  }
  return (!self->json.stream || finish_json(self, error)) &&
         (!self->junit_body || finish_junit(self, error));
}

static exit_code exit_code_of(const sink *self) {
  const exit_code of_rows = summary_exit_code(&self->totals, self->options.strict);
  if (self->verdicts[STATUS_WRONG]) return EXIT_FINDING;
  return of_rows == EXIT_PASS && self->verdicts[STATUS_UNCHECKED] ? EXIT_NO_VERDICT : of_rows;
}

exit_code sink_close(sink *self, bool complete, diagnostic *error) {
  const bool ok = complete && finish(self, error);
  const exit_code code = ok ? exit_code_of(self) : error->code;
  free_sink(self);
  return code;
}
