#include "harness/run/commands/simulation_options.h"

#include <string.h>

#include "harness/base/text.h"

bool simulation_options_require(const char *option, const device_list *devices, diagnostic *error) {
  for (const device_info *on = devices->items; on < devices->items + devices->count; on++) {
    if (on->limits.simulated) continue;
    return bad_input(error, "--%s needs the simulator, and %s is a GPU; give --device sim:%d.%d",
                     option, on->identity.id, on->limits.cc / 10, on->limits.cc % 10);
  }
  return true;
}

static const char *first_given(const hr_options *given) {
  if (given->pedantic) return "pedantic";
  if (given->schedules) return "schedules";
  if (given->suppress && *given->suppress) return "suppress";
  return given->suppressions && *given->suppressions ? "suppressions" : NULL;
}

static void add_word(simulation_options *options, const char *word) {
  text_append_shell_word(options->words, sizeof options->words, word);
}

static bool read_suppressions(const hr_options *given, simulation_options *options,
                              diagnostic *error) {
  for (const char *const *text = given->suppress; text && *text; text++) {
    if (!simulation_add_suppression(options, *text, error)) return false;
    add_word(options, "--suppress");
    add_word(options, *text);
  }
  for (const char *const *path = given->suppressions; path && *path; path++) {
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

bool simulation_options_read(const hr_options *given, const device_list *devices,
                             simulation_options *options, diagnostic *error) {
  options->pedantic = given->pedantic;
  options->schedules = given->schedules ?: 1;
  if (options->schedules < 1 || options->schedules > SIMULATION_MAX_SCHEDULES)
    return bad_input(error, "--schedules must be from 1 to %d", SIMULATION_MAX_SCHEDULES);
  if (options->schedules > 1) TEXT_SET(options->words, "--schedules %d", options->schedules);
  if (options->pedantic) add_word(options, "--pedantic");
  return (!first_given(given) || simulation_options_require(first_given(given), devices, error)) &&
         read_suppressions(given, options, error);
}

void simulation_options_note_unused(const simulation_options *options, const warning_log *printed) {
  for (int i = 0; i < options->suppression_count; i++) {
    const char *text = options->suppression_texts[i];
    if (!warned_of_suppression(printed, text))
      fprintf(stderr, "headroom: note: the suppression '%s' matched nothing\n", text);
  }
}
