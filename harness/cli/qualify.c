#include "harness/qualify/qualify.h"

#include <stdlib.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/cases/suite/expand.h"
#include "harness/cases/suite/shipped.h"
#include "harness/cli/setup.h"
#include "harness/history/report/render.h"
#include "harness/qualify/fleet/fleet.h"
#include "harness/qualify/output/card_output.h"
#include "harness/qualify/shared_card.h"

enum { KNOWN_GOOD_PERCENT = 90 };

static struct {
  const char *level, *duration, *known_good, *suite, *out, *label;
  const char **profiles;
  double timeout;
} flags;

static struct poptOption options[] = {
    {"level", 0, POPT_ARG_STRING, &flags.level, 0,
     "quick (under 2 minutes), standard (under 15; the default) or burn", "LEVEL"},
    {"duration", 0, POPT_ARG_STRING, &flags.duration, 0,
     "of a burn's sustained load, such as 30m or 8h (default: 1h)", "TIME"},
    {"profile", 0, POPT_ARG_ARGV, &flags.profiles, 0, "floors that override the built-in ones",
     "FILE"},
    {"known-good", 0, POPT_ARG_STRING, &flags.known_good, 0,
     "take the speed floors from these runs in the database, less 10%", "RUNS"},
    {"suite", 0, POPT_ARG_STRING, &flags.suite, 0, "the ops' cases, in place of the built-in ones",
     "FILE"},
    {"timeout", 0, POPT_ARG_DOUBLE, &flags.timeout, 0,
     "how long past its planned time a check has hung (default: 30 for quick, else 120)",
     "SECONDS"},
    {"out", 0, POPT_ARG_STRING, &flags.out, 0, "write each card's page in this folder", "DIR"},
    {"label", 0, POPT_ARG_STRING, &flags.label, 0, "name the run, for `fleet`", "LABEL"},
    COMMAND_INCLUDE(setup_device_options),
    COMMAND_INCLUDE(command_db_option),
    POPT_TABLEEND};

static bool add_known_good(profile *limits, diagnostic *error) {
  char origin[96];
  fleet good = {0};
  TEXT_SET(origin, "known-good run %.60s", flags.known_good);
  store *db = store_open(command_db_path(), STORE_READ, error);
  const bool ok = db && fleet_read(&good, db, flags.known_good, error) &&
                  fleet_add_floors(&good, KNOWN_GOOD_PERCENT, origin, limits, error);
  fleet_free(&good);
  store_close(db);
  return ok || failed_at(error, "--known-good");
}

static bool read_limits(profile *limits, diagnostic *error) {
  bool ok =
      profile_add_built_in(limits, error) && (!flags.known_good || add_known_good(limits, error));
  for (const char **path = flags.profiles; ok && path && *path; path++) {
    ok = profile_add_file(limits, *path, error);
  }
  return ok;
}

static bool read_cases(hr_handle *work, diagnostic *error) {
  suite source = {0};
  const bool ok = shipped_or_file_read(flags.suite ? flags.suite : "qualify", &source, error) &&
                  expand_suite(&builtin_ops, &source, &(setting_group){0}, &work->cases, error) &&
                  setup_without_cases(work, source.ccs, error);
  work->options.timing.mode = TIMING_OFF;
  suite_free(&source);
  return ok;
}

/* Hours of testing must not end in a file that cannot be written. */
static bool check_outputs(diagnostic *error) {
  const char *paths[] = {command_json_path(), setup_junit_path()};
  if (flags.out && !(render_available(error) && file_make_folder(flags.out, error))) return false;
  for (int i = 0; i < COUNT_OF(paths); i++) {
    file_output trial = {0};
    if (paths[i] && !file_create(paths[i], &trial, error)) return false;
    file_discard(&trial);
  }
  return true;
}

static bool write_outputs(const card *records, int count, int64_t run_id, diagnostic *error) {
  FILE *out = command_text_stream();
  cards_print(records, count, out);
  fprintf(out, "Stored as run %ld in %s\n", run_id, command_db_path());
  bool ok = (!command_json_path() ||
             cards_write_json(records, count, run_id, command_json_path(), error)) &&
            (!setup_junit_path() || cards_write_junit(records, count, setup_junit_path(), error));
  for (int i = 0; ok && flags.out && i < count; i++) {
    ok = card_write_page(&records[i], flags.out, error);
    if (ok) fprintf(out, "%s/%s/index.html\n", flags.out, card_folder_of(&records[i]).text);
  }
  return ok;
}

static exit_code qualify(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  static hr_handle work;
  static card records[CATALOG_MAX_DEVICES];
  profile limits = {0};
  qualify_request request = {
      .work = &work.pool,
      .limits = &limits,
      .about = {.label = flags.label, .suite = "qualify", .command = command_line()}};
  int64_t run_id = 0;
  command_note_no_effect("strict", "the profile alone says what a card must meet");
  bool ok = schedule_make(flags.level, flags.duration, flags.timeout, &request.plan, error) &&
            read_limits(&limits, error) && check_outputs(error) && read_cases(&work, error);
  request.db = ok ? store_open(command_db_path(), STORE_WRITE, error) : NULL;
  request.progress = command_text_stream();
  if (request.db) {
    fprintf(request.progress, "Qualifying %d device%s at level %s, in at most %.0f s\n",
            work.devices.count, work.devices.count == 1 ? "" : "s", request.plan.level,
            request.plan.total_seconds);
  }
  ok = request.db && qualify_run(&request, records, &run_id, error) &&
       write_outputs(records, work.devices.count, run_id, error);
  store_close(request.db);
  handle_free(&work);
  free(limits.limits);
  return ok ? card_exit_code(cards_verdict(records, work.devices.count)) : error->code;
}

const command qualify_command = {
    .name = "qualify",
    .usage = "",
    .summary = "Test each card's health, memory, answers and speed, and give it a verdict",
    .example = "qualify --level quick --out cards",
    .options = options,
    .run = qualify,
};

static exit_code serve(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  return probe_serve(error) ? EXIT_PASS : error->code;
}

const command probe_command = {
    .name = "probe",
    .usage = "",
    .example = "qualify",
    .options = (struct poptOption[]){POPT_TABLEEND},
    .run = serve,
};
