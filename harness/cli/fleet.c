#include "harness/qualify/fleet/fleet.h"

#include <stdlib.h>

#include "harness/base/file.h"
#include "harness/cli/command.h"
#include "harness/history/report/render.h"

static struct {
  const char *nodes, *out, *profile;
  int pages;
} flags = {.pages = 100};

static struct poptOption options[] = {
    {"nodes", 0, POPT_ARG_STRING, &flags.nodes, 0,
     "the names of the nodes that should have reported", "FILE"},
    {"out", 0, POPT_ARG_STRING, &flags.out, 0, "write the fleet's page in this folder", "DIR"},
    {"pages", 0, POPT_ARG_INT, &flags.pages, 0,
     "how many cards get a page too, the worst first (default: 100)", "N"},
    {"save-profile", 0, POPT_ARG_STRING, &flags.profile, 0,
     "write floors 5% below the baselines, for `qualify --profile`", "FILE"},
    COMMAND_INCLUDE(command_db_option),
    COMMAND_INCLUDE(command_json_option),
    POPT_TABLEEND};

static bool save_profile(const fleet *all, diagnostic *error) {
  profile limits = {0};
  file_output output = {0};
  const bool ok = fleet_add_floors(all, 100 - FLEET_SLOW_PERCENT, "the fleet", &limits, error) &&
                  file_create(flags.profile, &output, error);
  if (ok) profile_write(&limits, output.stream);
  free(limits.limits);
  return ok && file_commit(&output, error);
}

static exit_code report_fleet(const char *const *arguments, diagnostic *error) {
  fleet all = {0};
  if (!flags.out) command_note_no_effect("pages", "there is no --out");
  store *db = store_open(command_db_path(), STORE_READ, error);
  bool ok = db && (flags.pages >= 0 || bad_input(error, "--pages must be 0 or more")) &&
            (!flags.out || render_available(error)) && fleet_read(&all, db, arguments[0], error) &&
            (!flags.nodes || fleet_expect_nodes(&all, flags.nodes, error));
  store_close(db);
  if (ok) fleet_print(&all, command_text_stream());
  ok = ok && (!command_json_path() || fleet_write_json(&all, command_json_path(), error)) &&
       (!flags.profile || save_profile(&all, error)) &&
       (!flags.out || fleet_write_page(&all, flags.out, flags.pages, error));
  if (ok && flags.out) fprintf(command_text_stream(), "%s/index.html\n", flags.out);
  const exit_code code = ok ? card_exit_code(fleet_verdict(&all)) : error->code;
  fleet_free(&all);
  return code;
}

const command fleet_command = {
    .name = "fleet",
    .usage = "[RUNS]",
    .summary = "Rank qualified cards against their like, and list those that need attention",
    .example = "fleet --db all.db --nodes nodes.txt --out fleet",
    .options = options,
    .max_arguments = 1,
    .arguments_name_runs = true,
    .run = report_fleet,
};
