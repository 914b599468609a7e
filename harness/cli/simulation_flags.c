#include "harness/cli/simulation_flags.h"

#include "harness/base/text.h"

static struct {
  int pedantic, schedules, by_line;
  const char **suppressions, **files;
} flags = {.schedules = COMMAND_NOT_GIVEN};

static char lines_path[LINE_SPOOL_PATH_BYTES];

warning_log simulation_warnings;

struct poptOption simulation_flags[] = {
    {"pedantic", 0, POPT_ARG_NONE, &flags.pedantic, 0, "count hazards as faults", NULL},
    {"schedules", 0, POPT_ARG_INT, &flags.schedules, 0,
     "check under this many orders of blocks and warps (default: 1)", "N"},
    {"suppress", 0, POPT_ARG_ARGV, &flags.suppressions, 0,
     "go on past a race or hazard at one line", "KIND:KERNEL@FILE:LINE"},
    {"suppressions", 0, POPT_ARG_ARGV, &flags.files, 0, "read such suppressions, one a line",
     "FILE"},
    {"by-line", 0, POPT_ARG_NONE, &flags.by_line, 0,
     "give the counters for each source line, worst first", NULL},
    POPT_TABLEEND};

bool simulation_flags_count_lines(void) { return flags.by_line; }

void simulation_flags_give(hr_options *given) {
  given->pedantic = flags.pedantic;
  given->schedules = (int)command_number_for_handle(flags.schedules);
  given->suppress = flags.suppressions;
  given->suppressions = flags.files;
}

static bool has_spool(diagnostic *error) {
  return *lines_path || line_spool_create(lines_path, error);
}

bool simulation_flags_set_counting(const device_list *devices, simulation_options *options,
                                   diagnostic *error) {
  if (!flags.by_line) return true;
  if (!simulation_options_require("by-line", devices, error) || !has_spool(error)) return false;
  TEXT_SET(options->lines_path, "%s", lines_path);
  return true;
}

bool simulation_flags_set_printing(sink_options *sink, diagnostic *error) {
  sink->lines_path = flags.by_line ? lines_path : NULL;
  return !flags.by_line || has_spool(error);
}

exit_code simulation_flags_finish(const simulation_options *options, exit_code code) {
  if (code != EXIT_BAD_INPUT) simulation_options_note_unused(options, &simulation_warnings);
  return code;
}
