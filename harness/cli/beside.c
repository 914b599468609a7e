#include "harness/cli/beside.h"

#include <inttypes.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/store/history.h"

enum { MAX_VALUES = 64 };

typedef struct {
  int64_t value;
  const char *kernel; /* NULL for any */
  int figure;
  bool used;
} base_value;

static const char **words;
static base_value values[MAX_VALUES];
static int value_count;

struct poptOption beside_option[] = {
    {"beside", 0, POPT_ARG_ARGV, &words, 0, "print a counter or resource beside a base's value",
     "METRIC=VALUE[@KERNEL]"},
    POPT_TABLEEND};

bool beside_is_given(void) { return words; }

static bool parse_value(const char *word, base_value *out, diagnostic *error) {
  const char *sign = strchr(word, '=');
  const char *at = sign ? strchrnul(sign, '@') : NULL;
  char number[32] = "";
  if (sign) TEXT_SET(number, "%.*s", (int)(at - sign - 1), sign + 1);
  if (!sign || !text_to_integer(number, &out->value) || out->value < 0) {
    return bad_input(error, "--beside: '%.100s' is not like instructions=1000", word);
  }
  out->kernel = *at ? at + 1 : NULL;

  const char *names[FIGURE_COUNT + 1] = {0};
  for (int i = 0; i < FIGURE_COUNT; i++) names[i] = result_figure_name(i);
  char name[64];
  TEXT_SET(name, "%.*s", (int)(sign - word), word);
  out->figure = text_find(names, name);
  if (out->figure >= 0) return true;
  diagnostic_set(error, EXIT_BAD_INPUT, "--beside: unknown metric '%s'", name);
  text_append_suggestion(error->text, sizeof error->text, names, name);
  return false;
}

bool beside_parse(diagnostic *error) {
  for (value_count = 0; words && words[value_count]; value_count++) {
    if (value_count == MAX_VALUES) return bad_input(error, "--beside: at most %d", MAX_VALUES);
    if (!parse_value(words[value_count], &values[value_count], error)) return false;
  }
  return true;
}

static void print_value(const base_value *base, int64_t value, FILE *out) {
  fprintf(out, "  %s: base %" PRId64 ", ", result_figure_name(base->figure), base->value);
  if (value < 0) {
    fputs("not recorded here\n", out);
    return;
  }
  fprintf(out, "here %" PRId64, value);
  if (base->value) fprintf(out, " (%+.1f%%)", 100 * ((double)value / (double)base->value - 1));
  fputc('\n', out);
}

void beside_print(const result *row, FILE *out) {
  if (row->outcome.status != STATUS_PASS) return;
  for (base_value *base = values; base < values + value_count; base++) {
    if (base->kernel && strcmp(base->kernel, row->kernel) != 0) continue;
    print_value(base, result_figure(row, base->figure), out);
    base->used = true;
  }
}

void beside_note_unused(void) {
  for (int i = 0; i < value_count; i++) {
    if (values[i].used) continue;
    fprintf(stderr, "headroom: --beside %s met no passing result\n", words[i]);
  }
}
