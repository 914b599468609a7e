#include <stdlib.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/file_guard.h"
#include "harness/base/text.h"
#include "harness/cli/outputs.h"
#include "harness/run/tune/winners.h"

enum { MAX_TABLE_BYTES = 1 << 20 };

static const char *out_path = "kernels/tuning/winners.tsv";

static struct poptOption options[] = {
    {"out", 0, POPT_ARG_STRING, &out_path, 0,
     "the table to update (default: kernels/tuning/winners.tsv)", "FILE"},
    COMMAND_INCLUDE(setup_case_options),
    COMMAND_INCLUDE(setup_device_options),
    COMMAND_INCLUDE(setup_kernel_options),
    COMMAND_INCLUDE(setup_timing_options),
    COMMAND_INCLUDE(outputs_options),
    POPT_TABLEEND};

/* Whether --kernel is absent, or names the variant or the kernel that it is a variant of. */
static bool is_wanted(const char *names, const kernel *variant) {
  char family[64];
  TEXT_SET(family, "%.*s", (int)strcspn(variant->api->name, "/"), variant->api->name);
  return !*names || registry_selects(names, variant) ||
         registry_selects(names, &(kernel){.api = &(hr_kernel){.name = family}});
}

static bool select_variants(hr_handle *work, diagnostic *error) {
  const run_options given = work->options;
  char *names = work->options.kernels;
  *names = '\0';
  for (int i = 0; i < work->kernels.count; i++) {
    const kernel *candidate = &work->kernels.items[i];
    if (candidate->api->role != HR_ROLE_VARIANT || !is_wanted(given.kernels, candidate)) continue;
    TEXT_APPEND(work->options.kernels, "%s%s", *names ? "," : "", candidate->api->name);
  }
  if (strlen(names) + 1 == sizeof given.kernels) {
    return bad_input(error, "too many variants for one run; choose a kernel with --kernel");
  }
  return *names || no_verdict(error,
                              "this build has no variants to tune; run "
                              "./scripts/headroom --config=tune tune SUITE");
}

static bool check_timeable(const hr_handle *work, diagnostic *error) {
  for (int i = 0; i < work->devices.count; i++) {
    const result_device *on = &work->devices.items[i].identity;
    if (!on->simulated) continue;
    return no_verdict(error,
                      "%s gives no times; tune on a machine with a GPU, to which "
                      "./scripts/bundle --config=tune can take this",
                      on->id);
  }
  return work->options.timing.mode != TIMING_OFF ||
         bad_input(error, "tuning needs --timing cold or graph");
}

typedef struct {
  reporter report;
  winners contest;
} tally;

static bool take_rows(const result *rows, int count, void *data, diagnostic *error) {
  tally *self = data;
  for (int i = 0; i < count; i++) {
    reporter_add(&self->report, &rows[i]);
    if (!winners_add(&self->contest, &rows[i], error)) return false;
  }
  return true;
}

static int print_winners(const winners *contest) {
  int count = 0;
  for (int i = 0; i < contest->count; i++) {
    const winners_entry *entry = &contest->entries[i];
    if (!winners_won(contest, entry)) continue;
    fprintf(command_text_stream(), "winner\t%s%s\t%.1f us, the geometric mean of %d\n", entry->slot,
            entry->variant, winners_mean_us(entry), entry->timed);
    count++;
  }
  return count;
}

/* The table is opened first, so that a bad path costs no time on the card. */
static bool run_contest(hr_handle *work, tally *state, diagnostic *error) {
  const char *path = out_path;
  file_guard_allow_reading(path);
  file_contents old = {0};
  file_output table = {0};
  setup_note_unused_options(work);
  setup_catch_signals(work);
  work->pool.deliver = take_rows;
  work->pool.data = state;
  bool ok = (access(path, F_OK) != 0 || file_read_text(path, MAX_TABLE_BYTES, &old, error)) &&
            file_create(path, &table, error) && pool_run(&work->pool, error);
  if (ok && print_winners(&state->contest) > 0) {
    winners_write(&state->contest, old.data ? old.data : "", table.stream);
    ok = file_commit(&table, error);
    if (ok) fprintf(command_text_stream(), "Wrote %s, which the next build uses\n", path);
  }
  file_discard(&table);
  free(old.data);
  return ok;
}

static exit_code tune(const char *const *arguments, diagnostic *error) {
  static hr_handle work;
  tally state = {0};
  const bool ok =
      setup_from_arguments(&work, arguments, error) && check_timeable(&work, error) &&
      select_variants(&work, error) &&
      outputs_open_reporter(&state.report, *work.name ? work.name : "tune", SINK_SUMMARY, error) &&
      run_contest(&work, &state, error);
  free(state.contest.entries);
  handle_free(&work);
  return reporter_close(&state.report, ok, error);
}

const command tune_command = {
    .name = "tune",
    .usage = "[SUITE] [axis=v1,v2 ...]",
    .summary = "Check and time the kernels' variants on a GPU, and record the fastest",
    .example = "tune suites/tune.yaml --max-time 0.5",
    .options = options,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = tune,
};
