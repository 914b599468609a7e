#include "harness/cli/command.h"
#include "harness/run/ratios/output.h"

static const char *targets_path;
static const char *suite_word;
static measurement_choice choice;

static struct poptOption options[] = {
    {"targets", 0, POPT_ARG_STRING, &targets_path, 0,
     "the targets, as tab-separated text (default: those for an H100 or H200)", "FILE"},
    {"suite", 0, POPT_ARG_STRING, &suite_word, 0,
     "count only this suite's cases (default: bench, or all with --targets)", "FILE"},
    {"ours", 0, POPT_ARG_STRING, &choice.ours, 0,
     "the label of our runs, with or without @COMMIT (default: bench)", "LABEL"},
    {"peers", 0, POPT_ARG_STRING, &choice.peers, 0, "and of the peers' (default: peers)", "LABEL"},
    {"commit", 0, POPT_ARG_STRING, &choice.commit, 0,
     "the commit to report (default: that of our latest run)", "COMMIT"},
    COMMAND_INCLUDE(command_db_option),
    COMMAND_INCLUDE(command_json_option),
    POPT_TABLEEND};

static bool write_report(const ratio_report *report, diagnostic *error) {
  ratios_print(report, command_text_stream());
  if (!command_json_path()) return true;
  json_object *root = ratios_to_json(report);
  const bool ok = json_write_file(command_json_path(), root, error);
  json_object_put(root);
  return ok;
}

/* With nothing stored yet, the table is still shown, and says "not measured". */
static bool report_ratios(const target_list *targets, diagnostic *error) {
  measurement_set results = {0};
  ratio_report report = {0};
  store *db = store_open(command_db_path(), STORE_READ, error);
  const bool read = db && measurements_read(db, &choice, &results, error);
  store_close(db);
  if (!read) measurements_free(&results);
  const bool ok = (read || error->code == EXIT_NO_VERDICT) &&
                  ratios_compute(&results, targets, &report, error) &&
                  write_report(&report, error) && read &&
                  (report.measured > 0 || no_verdict(error, "no target has a ratio yet"));
  ratios_free(&report);
  measurements_free(&results);
  return ok;
}

static exit_code show_ratios(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  target_list targets = {0};
  if (!choice.ours) choice.ours = "bench";
  if (!choice.peers) choice.peers = "peers";
  if (!suite_word && !targets_path) suite_word = "bench";
  const bool ok = targets_read(targets_path, &targets, error) &&
                  (!suite_word || targets_limit_to_suite(&targets, suite_word, error)) &&
                  report_ratios(&targets, error);
  targets_free(&targets);
  return ok ? EXIT_PASS : error->code;
}

const command ratios_command = {
    .name = "ratios",
    .usage = "",
    .summary = "Show the stored speeds as ratios to peers and ceilings, beside the targets",
    .example = "ratios --db results.db --ours bench --peers peers",
    .options = options,
    .run = show_ratios,
};
