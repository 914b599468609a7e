/* The outcome for people: on a terminal, and in a pull request. */
#include <ctype.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/gate/describe.h"
#include "harness/gate/output.h"

static int shown_count(const gate_outcome *outcome, change_role role) {
  const int limit = role == ROLE_FINDING ? 40 : role == ROLE_SUSPECT ? 5 : 10;
  return outcome->role_counts[role] < limit ? outcome->role_counts[role] : limit;
}

static void print_line(FILE *out, const char *lead, const char *text) {
  if (!*text) return;
  fputs(lead, out);
  text_write_line(out, text);
  fputc('\n', out);
}

static bool print_role(FILE *out, const gate_outcome *outcome, change_role role,
                       diagnostic *error) {
  const int shown = shown_count(outcome, role);
  if (shown) fprintf(out, "\n%s:\n", gate_role_titles[role]);
  for (int i = 0; i < shown; i++) {
    change_words words;
    if (!describe_change(outcome, gate_changes_in(outcome, role) + i, &words, error)) return false;
    const result *row = &words.row;
    char heading[600];
    TEXT_SET(heading, "%-9s %s  [%s%s%s]", words.kind, row->name, row->kernel,
             *row->kernel ? " on " : "", describe_device(&row->device));
    print_line(out, "  ", heading);
    print_line(out, "            ", words.detail);
    if (role <= ROLE_UNCHECKED) print_line(out, "            $ ", row->reproducer);
  }
  const int rest = outcome->role_counts[role] - shown;
  if (rest) fprintf(out, "  ... and %d more; --json lists all\n", rest);
  return true;
}

bool gate_write_text(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  char text[1200];
  describe_side(&outcome->sides.head, text, sizeof text);
  print_line(out, "Head: ", text);
  describe_side(&outcome->sides.base, text, sizeof text);
  print_line(out, "Base: ", text);
  for (change_role role = ROLE_FINDING; role < ROLE_COUNT; role++) {
    if (!print_role(out, outcome, role, error)) return false;
  }
  if (outcome->sides.head.count) fputc('\n', out);
  for (int i = 0; i < outcome->note_count; i++) print_line(out, "", outcome->notes[i]);
  fprintf(out, "%s: ", gate_verdict_names[outcome->verdict]);
  describe_verdict(outcome, text, sizeof text);
  print_line(out, "", text);
  return true;
}

/* Entities, unlike backslashes, mean the same in every Markdown dialect and in a table's cell. */
static void markdown_text(FILE *out, const char *text) {
  while (*text) {
    const bool inside_word = *text == '_' && isalnum((unsigned char)text[1]) && text[1] != '_';
    if (strchr("\\`*[]<|&~$@#!", *text) || (*text == '_' && !inside_word)) {
      fprintf(out, "&#%d;", *text++);
    } else {
      text += text_write_character(out, iscntrl((unsigned char)*text) ? " " : text);
    }
  }
}

static void markdown_item(FILE *out, const char *lead, const char *text) {
  if (!*text) return;
  fputs(lead, out);
  markdown_text(out, text);
  fputc('\n', out);
}

static bool markdown_role(FILE *out, const gate_outcome *outcome, change_role role,
                          diagnostic *error) {
  const int shown = shown_count(outcome, role);
  if (!shown) return true;
  fprintf(out, "\n### %s\n\n| Kind | Case | Kernel | Device | Change |\n", gate_role_titles[role]);
  fputs("| --- | --- | --- | --- | --- |\n", out);
  char reproducer[sizeof((result *)0)->reproducer] = "";
  for (int i = 0; i < shown; i++) {
    change_words words;
    if (!describe_change(outcome, gate_changes_in(outcome, role) + i, &words, error)) return false;
    const char *cells[] = {words.kind, words.row.name, words.row.kernel,
                           describe_device(&words.row.device), words.detail};
    for (int j = 0; j < COUNT_OF(cells); j++) {
      fputs("| ", out);
      markdown_text(out, cells[j]);
      fputc(' ', out);
    }
    fputs("|\n", out);
    if (i == 0 && role == ROLE_FINDING) TEXT_SET(reproducer, "%s", words.row.reproducer);
  }
  const int rest = outcome->role_counts[role] - shown;
  if (rest) fprintf(out, "\nAnd %d more.\n", rest);
  print_line(out, "\nTo run the first again:\n\n    ", reproducer); /* no text can end this block */
  return true;
}

bool gate_write_markdown(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  char text[1200];
  fprintf(out, "## Headroom gate: %s\n\n", gate_verdict_names[outcome->verdict]);
  describe_verdict(outcome, text, sizeof text);
  markdown_item(out, "- Result: ", text);
  describe_side(&outcome->sides.head, text, sizeof text);
  markdown_item(out, "- Head: ", text);
  describe_side(&outcome->sides.base, text, sizeof text);
  markdown_item(out, "- Base: ", text);
  for (int i = 0; i < outcome->note_count; i++) markdown_item(out, "- ", outcome->notes[i]);
  for (change_role role = ROLE_FINDING; role < ROLE_COUNT; role++) {
    if (!markdown_role(out, outcome, role, error)) return false;
  }
  return true;
}
