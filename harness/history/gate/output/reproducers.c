#include "harness/history/gate/output/reproducers.h"

#include <string.h>

#include "harness/base/text.h"

/* An imported row may have any other program's command. */
static bool is_command(const result *row, const char *words) {
  const char *found = strstr(row->reproducer, words);
  return found && strstr(found, " --device ");
}

/* Words that do not fit are left out, since half of them would be another command. */
static void insert(result *row, size_t place, const char *words) {
  const size_t length = strlen(row->reproducer);
  const size_t added = strlen(words);
  if (length + added >= sizeof row->reproducer) return;
  char whole[sizeof row->reproducer];
  TEXT_SET(whole, "%.*s%s%s", (int)place, row->reproducer, words, row->reproducer + place);
  TEXT_SET(row->reproducer, "%s", whole);
}

void reproducer_add_base_figure(const gate_change *change, result *row) {
  if (change->metric >= METRIC_TIME || !*row->reproducer) return;
  const char *exec = strstr(row->reproducer, " exec --device ");
  const char *program = exec ? strstr(exec, " -- ") : NULL;
  const bool is_ours = program || is_command(row, " run op=") || is_command(row, " launch ") ||
                       is_command(row, " replay ");
  char value[160];
  TEXT_SET(value, "%s=%.0f", policy_metric_name(change->metric), change->base);
  if (program) TEXT_APPEND(value, "@%s", row->kernel); /* one of the program's many */
  const bool adds_lines = is_ours && (int)change->metric < COUNTER_COUNT &&
                          !strstr(row->reproducer, " --by-line --beside ");
  char words[512];
  TEXT_SET(words, "%s%s", adds_lines ? " --by-line" : "",
           is_ours ? " --beside" : " # in the base,");
  text_append_shell_word(words, sizeof words, value);
  insert(row, program ? (size_t)(program - row->reproducer) : strlen(row->reproducer), words);
}

/* Each step of shrinking a timeout would wait the timeout out. */
void reproducer_add_shrink(result *row) {
  const result_status status = row->outcome.status;
  if (!result_is_finding(status) || status == STATUS_TIMEOUT) return;
  if (is_command(row, " run op=")) insert(row, strlen(row->reproducer), " --shrink");
}
