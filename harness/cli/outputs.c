#include "harness/cli/outputs.h"

#include "harness/cli/beside.h"
#include "harness/cli/simulation_flags.h"

static const char *db_path;
static const char *label;

struct poptOption outputs_options[] = {
    {"db", 0, POPT_ARG_STRING, &db_path, 0, "store the rows here as a run (default: nowhere)",
     "FILE"},
    {"label", 0, POPT_ARG_STRING, &label, 0, "name that run, for `gate`", "LABEL"},
    COMMAND_INCLUDE(beside_option),
    POPT_TABLEEND};

bool outputs_are_wanted(void) {
  return db_path || label || command_json_path() || setup_junit_path() || beside_is_given() ||
         simulation_flags_count_lines();
}

static void print_beside(const result *row, const char *file, void *data) {
  (void)file;
  (void)data;
  beside_print(row, command_text_stream());
}

bool outputs_read(destination *to, diagnostic *error) {
  *to = (destination){.sink = {.text = command_text_stream(),
                               .json_path = command_json_path(),
                               .junit_path = setup_junit_path(),
                               .strict = setup_is_strict(),
                               .observe = print_beside,
                               .warnings = &simulation_warnings},
                      .db_path = db_path,
                      .label = label,
                      .command = command_line()};
  return beside_parse(error) && simulation_flags_set_printing(&to->sink, error);
}

bool outputs_open_reporter(reporter *self, const char *suite, sink_style style, diagnostic *error) {
  destination to;
  return outputs_read(&to, error) && reporter_open(self, &to, suite, style, error);
}
