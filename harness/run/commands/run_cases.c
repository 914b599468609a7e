#include <stdlib.h>
#include <string.h>

#include "harness/history/store/shrunk.h"
#include "harness/result/output/row_text.h"
#include "harness/result/result_json.h"
#include "harness/run/commands/commands.h"
#include "harness/run/commands/unused_kernels.h"
#include "harness/run/python/plugins.h"
#include "harness/run/recording.h"
#include "harness/run/shrink.h"

enum { FEW_PAIRS = 12, MAX_SHRUNK = 8 };

typedef struct {
  hr_handle *work;
  sink *out;
  FILE *text;
  bool from_command_line;
  int failure_count;
  result failures[MAX_SHRUNK]; /* each kernel's first */
} readback;

static void take_row(const result *row, void *data) {
  readback *self = data;
  sink_add(self->out, row);
  unused_kernels_count_row(self->work, row);
  if (!result_is_finding(row->outcome.status) || self->failure_count == MAX_SHRUNK) return;
  for (int i = 0; i < self->failure_count; i++) {
    if (strcmp(self->failures[i].kernel, row->kernel) == 0 &&
        strcmp(self->failures[i].op, row->op) == 0)
      return;
  }
  self->failures[self->failure_count++] = *row;
}

static bool shrink_failures(const hr_handle *work, readback *rows, store *db, int64_t run_id,
                            diagnostic *error) {
  json_object *shrunk = json_object_new_array();
  sink_set_json(rows->out, "shrunk", shrunk);
  for (int i = 0; i < rows->failure_count; i++) {
    const int64_t position = rows->failures[i].position;
    if (!shrink_failure(&work->pool, &rows->failures[i], error)) return false;
    fputs("\nThe smallest case that still fails:\n", rows->text);
    row_print(&rows->failures[i], rows->text);
    json_object_array_add(shrunk, result_to_json(&rows->failures[i]));
    if (!store_add_shrunk(db, run_id, position, &rows->failures[i], error)) return false;
  }
  return true;
}

static void announce(const hr_handle *work, FILE *out) {
  fprintf(out, "%s%s%d case%s on", work->name, *work->name ? ": " : "", work->cases.count,
          work->cases.count == 1 ? "" : "s");
  for (int i = 0; i < work->devices.count; i++) {
    const result_device *on = &work->devices.items[i].identity;
    fprintf(out, "%s %s", i ? "," : "", on->id);
    if (!on->simulated) fprintf(out, " (%s)", on->name);
  }
  fputc('\n', out);
  fflush(out);
}

/* So that the gate does not take this file for the whole. */
static json_object *shard_json(const store_run *about) {
  json_object *shard = json_object_new_object();
  json_set_integer(shard, "shard_index", about->shard_index);
  json_set_integer(shard, "shard_count", about->shard_count);
  json_set_text(shard, "cases_hash", about->cases_hash);
  return shard;
}

static void report_coverage(const readback *rows, const store_run *about) {
  unused_kernels_note(rows->work, rows->from_command_line);
  /* A plugin's cases may be in another shard. */
  if (about->shard_count == 1) unused_kernels_report_plugins(rows->work, rows->out, rows->text);
  if (about->shard_count > 1) sink_set_json(rows->out, "shard", shard_json(about));
}

/* The rows are read back, so that a resumed run is reported whole and in order. */
static bool run_stored(readback *rows, const run_request *request, const store_run *about,
                       const char *db_path, diagnostic *error) {
  const hr_handle *work = rows->work;
  int64_t run_id = 0;
  store *db = store_open(db_path, STORE_WRITE, error);
  if (!db) return false;
  announce(work, rows->text);
  bool ok = recording_run(&work->pool, db, *about, request->resume, request->from_command_line,
                          &run_id, error) &&
            store_each_result(db, run_id, take_row, rows, error);
  if (ok) {
    report_coverage(rows, about);
    sink_set_json(rows->out, "run", json_object_new_int64(run_id));
    fprintf(rows->text, "Stored as run %ld in %s\n", run_id, db_path);
    ok = !request->shrink || shrink_failures(work, rows, db, run_id, error);
  }
  store_close(db);
  return ok;
}

static bool take_rows(const result *rows, int count, void *data, diagnostic *error) {
  (void)error;
  for (int i = 0; i < count; i++) take_row(&rows[i], data);
  return true;
}

static bool run_unstored(readback *rows, const store_run *about, diagnostic *error) {
  pool direct = rows->work->pool;
  direct.deliver = take_rows;
  direct.data = rows;
  announce(rows->work, rows->text);
  if (!pool_run(&direct, error)) return false;
  report_coverage(rows, about);
  return true;
}

exit_code run_cases(hr_handle *work, const run_request *request, const destination *to,
                    diagnostic *error) {
  char hash[32];
  python_plugins_stop(work->kernels.python, NULL); /* the workers start their own */
  recording_hash_cases(&work->pool, hash, sizeof hash);
  const store_run about = {.label = to->label,
                           .suite = *work->name ? work->name : NULL,
                           .command = to->command,
                           .cases_hash = hash,
                           .shard_index = request->shard_index,
                           .shard_count = request->shard_count};
  if (!case_list_keep_shard(&work->cases, about.shard_index, about.shard_count, error))
    return error->code;

  const bool few = (int64_t)work->cases.count * work->devices.count <= FEW_PAIRS;
  const sink_style style = few || request->prints_every_row ? SINK_EVERY_ROW : SINK_SUMMARY;
  readback rows = {.work = work,
                   .out = destination_open_sink(to, work->name, style, error),
                   .text = to->sink.text,
                   .from_command_line = request->from_command_line};
  const bool ok = rows.out && (to->db_path ? run_stored(&rows, request, &about, to->db_path, error)
                                           : run_unstored(&rows, &about, error));
  if (ok && work->model) model_work_report_layers(work->model, rows.out, rows.text);
  return sink_close(rows.out, ok, error);
}
