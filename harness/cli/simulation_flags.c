#include "harness/cli/simulation_flags.h"

#include "harness/base/text.h"
#include "harness/result/output/warnings.h"

enum { NOT_GIVEN = INT32_MIN };

static struct {
  int pedantic, schedules, by_line;
  const char **suppressions, **files;
} flags = {.schedules = NOT_GIVEN};

static const simulation_options *chosen;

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

static const char *first_given(void) {
  if (flags.pedantic) return "pedantic";
  if (flags.schedules != NOT_GIVEN) return "schedules";
  if (flags.suppressions) return "suppress";
  if (flags.files) return "suppressions";
  return flags.by_line ? "by-line" : NULL;
}

static bool check_devices(const device_list *devices, diagnostic *error) {
  for (int i = 0; first_given() && i < devices->count; i++) {
    if (devices->items[i].limits.simulated) continue;
    return bad_input(error, "--%s needs the simulator, and %s is a GPU; give --device sim:%d.%d",
                     first_given(), devices->items[i].identity.id, devices->items[i].limits.cc / 10,
                     devices->items[i].limits.cc % 10);
  }
  return true;
}

static void add_word(simulation_options *options, const char *word) {
  text_append_shell_word(options->words, sizeof options->words, word);
}

static bool read_suppressions(simulation_options *options, diagnostic *error) {
  for (const char **text = flags.suppressions; text && *text; text++) {
    if (!simulation_add_suppression(options, *text, error)) return false;
    add_word(options, "--suppress");
    add_word(options, *text);
  }
  for (const char **path = flags.files; path && *path; path++) {
    if (!simulation_read_suppressions(options, *path, error)) return false;
    add_word(options, "--suppressions");
    add_word(options, *path);
  }
  /* The rest of a reproducer needs the other half. */
  return strlen(options->words) < sizeof((result *)0)->reproducer / 2 ||
         bad_input(error,
                   "the suppressions are too long for a reproducer; put them in a file, and give "
                   "--suppressions FILE");
}

bool simulation_flags_read(const device_list *devices, simulation_options *options,
                           diagnostic *error) {
  chosen = options;
  options->pedantic = flags.pedantic;
  options->schedules = flags.schedules == NOT_GIVEN ? 1 : flags.schedules;
  if (options->schedules < 1 || options->schedules > SIMULATION_MAX_SCHEDULES)
    return bad_input(error, "--schedules must be from 1 to %d", SIMULATION_MAX_SCHEDULES);
  if (options->schedules > 1) TEXT_SET(options->words, "--schedules %d", options->schedules);
  if (options->pedantic) add_word(options, "--pedantic");
  return check_devices(devices, error) && read_suppressions(options, error) &&
         (!flags.by_line || line_spool_create(options->lines_path, error));
}

const char *simulation_flags_lines_path(void) {
  return chosen && *chosen->lines_path ? chosen->lines_path : NULL;
}

void simulation_flags_note_unused(void) {
  for (int i = 0; chosen && i < chosen->suppression_count; i++) {
    if (warned_of_suppression(chosen->suppression_texts[i])) continue;
    fprintf(stderr, "headroom: note: the suppression '%s' matched nothing\n",
            chosen->suppression_texts[i]);
  }
}
