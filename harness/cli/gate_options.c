#include "harness/cli/gate_options.h"

#include <string.h>

#include "harness/base/file.h"
#include "harness/history/gate/output/output.h"

static gate_request request;
static const char *junit_path;
static const char *markdown_path;

struct poptOption gate_sides_options[] = {
    {"base", 0, POPT_ARG_STRING, &request.base, 0,
     "a label, commit, run id or results file (default: the nearest ancestors on the default "
     "branch)",
     "RUNS"},
    {"head", 0, POPT_ARG_STRING, &request.head, 0,
     "likewise (default: the runs of the checkout's commit)", "RUNS"},
    {"default-branch", 0, POPT_ARG_STRING, &request.default_branch, 0,
     "the branch that changes are merged into (default: what git or the CI service says)", "NAME"},
    COMMAND_INCLUDE(command_db_option),
    POPT_TABLEEND};

struct poptOption gate_policy_option[] = {
    {"policy", 0, POPT_ARG_STRING, &request.policy_path, 0,
     "thresholds and accepted changes (default: " POLICY_DEFAULT_PATH ", if there is one)", "FILE"},
    POPT_TABLEEND};

struct poptOption gate_output_options[] = {
    {"junit", 0, POPT_ARG_STRING, &junit_path, 0, "write JUnit XML here", "FILE"},
    {"markdown", 0, POPT_ARG_STRING, &markdown_path, 0, "write Markdown for a pull request here",
     "FILE"},
    COMMAND_INCLUDE(command_json_option),
    POPT_TABLEEND};

gate_request gate_options_request(void) {
  request.db_path = command_db_path();
  request.outputs[0] = command_json_path();
  request.outputs[1] = junit_path;
  request.outputs[2] = markdown_path;
  return request;
}

bool gate_options_check_outputs(diagnostic *error) {
  const char *paths[] = {command_json_path(), junit_path, markdown_path};
  for (int i = 0; i < 3; i++) {
    const char *next = paths[(i + 1) % 3];
    if (paths[i] && next && strcmp(paths[i], next) == 0) {
      return bad_input(error, "two outputs cannot both go to '%s'", next);
    }
  }
  return true;
}

static bool write_file(const char *path, gate_writer *write, const gate_outcome *outcome,
                       diagnostic *error) {
  file_output output = {0};
  const bool ok = !path || (file_create(path, &output, error) &&
                            write(output.stream, outcome, error) && file_commit(&output, error));
  file_discard(&output);
  return ok;
}

exit_code gate_options_write(const gate_outcome *outcome, diagnostic *error) {
  static const exit_code codes[] = {EXIT_PASS, EXIT_FINDING, EXIT_NO_VERDICT};
  const bool ok = gate_write_text(command_text_stream(), outcome, error) &&
                  write_file(command_json_path(), gate_write_json, outcome, error) &&
                  write_file(junit_path, gate_write_junit, outcome, error) &&
                  write_file(markdown_path, gate_write_markdown, outcome, error);
  return ok ? codes[outcome->verdict] : error->code;
}
