#include "harness/devices/backends/simulation.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/result/list.h"

enum { MAX_FILE_BYTES = 1 << 20 };

static char *trim(char *text) {
  char *end = text + strlen(text);
  while (end > text && isspace((unsigned char)end[-1])) end--;
  *end = '\0';
  return text + strspn(text, " \t");
}

static bool parse_kind(const char *word, sim_suppression *out, diagnostic *error) {
  static const char *const kinds[] = {"race", "hazard", NULL};
  const int kind = text_find(kinds, word);
  out->kind = kind == 0 ? SIM_RACE : SIM_OK;
  if (kind >= 0) return true;
  if (text_find(result_fault_names + 1, word) >= 0) {
    return bad_input(
        error, "a launch cannot go on after '%s'; only race and hazard can be suppressed", word);
  }
  diagnostic_set(error, EXIT_BAD_INPUT, "unknown kind '%.100s'", word);
  text_append_suggestion(error->text, sizeof error->text, kinds, word);
  return false;
}

static bool parse_lines(char *lines, sim_suppression *out, diagnostic *error) {
  int64_t first = 0;
  int64_t last = 0;
  const char *start = trim(strsep(&lines, "-"));
  if (!text_to_integer(start, &first) || !text_to_integer(lines ? trim(lines) : start, &last) ||
      first < 1 || last < first || last > UINT32_MAX) {
    return bad_input(error, "it must end in a line, such as 42, or in a range, such as 42-48");
  }
  out->first_line = (uint32_t)first;
  out->last_line = (uint32_t)last;
  return true;
}

static bool parse_suppression(char *text, sim_suppression *out, diagnostic *error) {
  const char *kind = trim(strsep(&text, ":"));
  const char *kernel = text ? trim(strsep(&text, "@")) : "";
  if (!text || !*kernel)
    return bad_input(error, "it is not KIND:KERNEL@FILE:LINE, or KIND:KERNEL@PTX_LINE");
  char *colon = strrchr(text, ':');
  if (colon) *colon = '\0';
  text = trim(text);
  const char *file = colon ? text + (strncmp(text, "./", 2) == 0 ? 2 : 0) : "";
  if (colon && !*file) return bad_input(error, "it names no file");
  if (strlen(kernel) >= sizeof out->kernel || strlen(file) >= sizeof out->file)
    return bad_input(error, "a kernel or file may have at most %zu bytes", sizeof out->file - 1);
  TEXT_SET(out->kernel, "%s", kernel);
  TEXT_SET(out->file, "%s", file);
  return parse_kind(kind, out, error) && parse_lines(colon ? colon + 1 : text, out, error);
}

static bool all_fit_in_a_row(const simulation_options *self) {
  char list[sizeof((result *)0)->suppressed] = "";
  for (int i = 0; i < self->suppression_count; i++) {
    if (!result_list_add(list, sizeof list, self->suppression_texts[i])) return false;
  }
  return true;
}

bool simulation_add_suppression(simulation_options *self, const char *text, diagnostic *error) {
  char copy[SIMULATION_SUPPRESSION_BYTES];
  if (self->suppression_count == SIM_MAX_SUPPRESSIONS)
    return bad_input(error, "there may be at most %d suppressions", SIM_MAX_SUPPRESSIONS);
  if (strlen(text) >= sizeof copy)
    return bad_input(error, "a suppression may have at most %zu bytes", sizeof copy - 1);
  TEXT_SET(copy, "%s", text);
  if (!parse_suppression(copy, &self->suppressions[self->suppression_count], error))
    return failed_at(error, "the suppression '%s'", text);
  TEXT_SET(self->suppression_texts[self->suppression_count], "%s", text);
  self->suppression_count++;
  return all_fit_in_a_row(self) ||
         bad_input(error, "the suppressions are too long for a row; shorten names with *");
}

/* A lambda's name has a # too, but with no blank before it. */
static const char *without_comment(char *line) {
  char *end = line;
  while (*end && !(*end == '#' && (end == line || isspace((unsigned char)end[-1])))) end++;
  *end = '\0';
  return trim(line);
}

bool simulation_read_suppressions(simulation_options *self, const char *path, diagnostic *error) {
  file_contents file;
  if (!file_read_text(path, MAX_FILE_BYTES, &file, error)) return false;
  bool ok = strlen(file.data) == file.bytes ||
            bad_input(error, "%s: it holds NUL bytes; save it as UTF-8", path);
  char *rest = file.data;
  for (int number = 1; ok && rest; number++) {
    const char *text = without_comment(strsep(&rest, "\n"));
    ok = !*text || simulation_add_suppression(self, text, error) ||
         failed_at(error, "%s:%d", path, number);
  }
  free(file.data);
  return ok;
}

void simulation_configure(const simulation_options *self, int schedule, sim_config *config) {
  config->pedantic = self->pedantic;
  config->schedule = (uint32_t)schedule;
  config->suppressions = self->suppressions;
  config->suppression_count = self->suppression_count;
  config->counts_lines = *self->lines_path && schedule == 0;
}

void simulation_add_finding(const simulation_options *self, const sim_finding *finding,
                            result *row) {
  if (!finding->suppression) {
    result_add_hazard(row, finding->message);
    return;
  }
  result_list_add(row->suppressed, sizeof row->suppressed,
                  self->suppression_texts[finding->suppression - self->suppressions]);
}

void simulation_name_schedule(const simulation_options *self, int schedule,
                              result_outcome *outcome) {
  if (self->schedules < 2) return;
  const result_outcome plain = *outcome;
  TEXT_SET(outcome->reason, "under schedule %d of %d: %s", schedule + 1, self->schedules,
           plain.reason);
}
