#include "harness/run/program/program_schedules.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/result/list.h"

typedef struct {
  const program_rows *wanted;
  int schedule;
  result *rows;
  int row_count;
  bool lost_row;
  uint64_t first_results;
  int other_results_schedule; /* the first whose results differ from the first's, or 0 */
} series;

static result *find_row(const series *self, const char *kernel) {
  for (int i = 0; self->schedule > 0 && i < self->row_count; i++) {
    if (strcmp(self->rows[i].kernel, kernel) == 0) return &self->rows[i];
  }
  return NULL;
}

static void merge_row(const result *row, void *data) {
  series *self = data;
  result *kept = find_row(self, row->kernel);
  if (kept) {
    result_merge_lists(kept, row);
    if (kept->outcome.status != STATUS_PASS || row->outcome.status == STATUS_PASS) return;
    kept->outcome = row->outcome;
  } else {
    kept = ARRAY_PUSH(self->rows, self->row_count);
    self->lost_row |= !kept;
    if (!kept) return;
    *kept = *row;
    if (self->schedule > 0) kept->counters = (result_counters){0};
  }
  if (kept->outcome.status != STATUS_PASS)
    simulation_name_schedule(self->wanted->options, self->schedule, &kept->outcome);
}

static void warn_of_session(const exec_session *session, const simulation_options *options,
                            warning_log *log) {
  for (int i = 0; i < MIN(session->finding_count, EXEC_MAX_FINDINGS); i++) {
    const exec_finding *finding = &session->findings[i];
    if (finding->is_whole && finding->suppression < 0) warn_of_hazard(log, finding->message);
  }
  if (session->finding_count > EXEC_MAX_FINDINGS)
    warn_of_hazard(log, "and more, too many to record");
  for (int i = 0; i < options->suppression_count; i++) {
    if (session->suppressions_used >> i & 1)
      warn_of_suppression(log, options->suppression_texts[i]);
  }
}

static void review(const exec_session *session, int code, const diagnostic *verdict, void *data) {
  series *self = data;
  warn_of_session(session, self->wanted->options, self->wanted->warnings);
  if (self->schedule == 0) self->first_results = session->results_hash;
  if (session->results_hash != self->first_results && !self->other_results_schedule)
    self->other_results_schedule = self->schedule;
  program_rows rows = *self->wanted;
  rows.take = merge_row;
  rows.data = self;
  if (self->wanted->take) program_rows_review(&rows, session, code, verdict);
}

/* Sums by atomics, and a program's own random inputs, differ with no fault, so this is no verdict.
 */
static void note_other_results(const series *self) {
  if (!self->other_results_schedule) return;
  fprintf(stderr,
          "headroom: note: under schedule %d the program copied other bytes from the device than "
          "under the first; only its own checks can tell whether that matters\n",
          self->other_results_schedule + 1);
}

int program_run_schedules(const program_rows *rows, int threads, bool stdout_is_taken,
                          diagnostic *error) {
  const int count = MAX(rows->options->schedules, 1);
  const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  series self = {.wanted = rows};
  supervision request = {.argv = rows->argv,
                         .device = rows->device,
                         .threads = threads,
                         .stdout_is_taken = stdout_is_taken,
                         .options = rows->options,
                         .records_kernels = rows->take,
                         .review = review,
                         .data = &self};
  int code = EXIT_PASS;
  for (; code == EXIT_PASS && self.schedule < count; self.schedule++) {
    if (count > 1) fprintf(stderr, "headroom: schedule %d of %d\n", self.schedule + 1, count);
    if (self.schedule > 0 && input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
    request.schedule = self.schedule;
    code = supervise_program(&request, error);
  }
  if (code == EXIT_PASS) note_other_results(&self);
  if (code != EXIT_PASS && self.schedule > 1)
    fprintf(stderr, "headroom: it fails under schedule %d, and under none before\n", self.schedule);
  for (int i = 0; i < self.row_count; i++) rows->take(&self.rows[i], rows->data);
  free(self.rows);
  if (!self.lost_row || code != EXIT_PASS) return code;
  (void)out_of_memory(error);
  return error->code;
}
