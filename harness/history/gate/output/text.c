/* The outcome for people: on a terminal, and in a pull request. */
#include <ctype.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe_cause.h"
#include "harness/history/gate/output/output.h"

static int shown_count(const gate_outcome *outcome, change_role role) {
  const int limit = role == ROLE_SUSPECT ? 5 : 10;
  return outcome->role_counts[role] < limit ? outcome->role_counts[role] : limit;
}

static void print_line(FILE *out, const char *lead, const char *text) {
  if (!*text) return;
  fputs(lead, out);
  text_write_line(out, text);
  fputc('\n', out);
}

#define INDENT "            "

static void print_change(FILE *out, const char *lead, const change_words *words) {
  const result *row = &words->row;
  char heading[600];
  TEXT_SET(heading, "%-9s %s  [%s%s%s]", lead, row->name, row->kernel, *row->kernel ? " on " : "",
           describe_device(&row->device));
  print_line(out, "  ", heading);
  print_line(out, INDENT, words->detail);
}

static void print_rest(FILE *out, int rest) {
  if (rest > 0) fprintf(out, "  ... and %d more; --json lists all\n", rest);
}

static void write_findings_title(FILE *out, const gate_outcome *outcome, const char *lead,
                                 void (*write)(FILE *, const char *)) {
  char commit[100];
  describe_head_commit(outcome, commit, sizeof commit);
  fprintf(out, "\n%s%s%s", lead, gate_role_titles[ROLE_FINDING], *commit ? " at " : "");
  write(out, commit);
}

static bool print_causes(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  if (!outcome->cause_count) return true;
  write_findings_title(out, outcome, "", text_write_line);
  fputs(":\n", out);
  for (int i = 0; i < outcome->cause_count && i < GATE_SHOWN_CAUSES; i++) {
    const gate_cause *cause = &outcome->causes[i];
    cause_words words;
    if (!describe_cause(outcome, cause, &words, error)) return false;
    if (*words.summary) {
      char heading[900];
      TEXT_SET(heading, "%-9s %s  [%s%s%s]", words.example.kind, words.summary, words.kernels,
               *words.kernels ? " on " : "", words.devices);
      print_line(out, "  ", heading);
    }
    print_change(out, *words.summary ? "  such as" : words.example.kind, &words.example);
    if (cause->shrunk) print_line(out, "    shrunk  ", cause->shrunk->name);
    print_line(out, INDENT "$ ", words.command);
  }
  print_rest(out, outcome->cause_count - GATE_SHOWN_CAUSES);
  return true;
}

static bool print_role(FILE *out, const gate_outcome *outcome, change_role role,
                       diagnostic *error) {
  if (role == ROLE_FINDING) return print_causes(out, outcome, error);
  const int shown = shown_count(outcome, role);
  if (shown) fprintf(out, "\n%s:\n", gate_role_titles[role]);
  for (int i = 0; i < shown; i++) {
    change_words words;
    if (!describe_change(outcome, gate_changes_in(outcome, role) + i, &words, error)) return false;
    print_change(out, words.kind, &words);
    if (role == ROLE_UNCHECKED) print_line(out, INDENT "$ ", words.row.reproducer);
  }
  print_rest(out, outcome->role_counts[role] - shown);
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

#define TABLE_HEAD \
  "\n\n| Kind | Case | Kernel | Device | Change |\n| --- | --- | --- | --- | --- |\n"

static void markdown_row(FILE *out, const change_words *words, const char *name,
                         const char *kernels, const char *devices) {
  const char *cells[] = {words->kind, name, kernels, devices, words->detail};
  for (int i = 0; i < COUNT_OF(cells); i++) {
    fputs("| ", out);
    markdown_text(out, cells[i]);
    fputc(' ', out);
  }
  fputs("|\n", out);
}

static void markdown_rest(FILE *out, int rest) {
  if (rest > 0) fprintf(out, "\nAnd %d more.\n", rest);
}

/* Commands are in an indented block, which no text can end. */
static bool markdown_commands(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  const char *title = "\nTo run them again:\n\n";
  for (int i = 0; i < outcome->cause_count && i < GATE_SHOWN_CAUSES; i++) {
    cause_words words;
    if (!describe_cause(outcome, &outcome->causes[i], &words, error)) return false;
    if (!*words.command) continue;
    fputs(title, out);
    title = "";
    print_line(out, "    ", words.command);
  }
  return true;
}

static bool markdown_causes(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  if (!outcome->cause_count) return true;
  write_findings_title(out, outcome, "### ", markdown_text);
  fputs(TABLE_HEAD, out);
  for (int i = 0; i < outcome->cause_count && i < GATE_SHOWN_CAUSES; i++) {
    const gate_cause *cause = &outcome->causes[i];
    cause_words words;
    if (!describe_cause(outcome, cause, &words, error)) return false;
    char name[1000];
    TEXT_SET(name, "%s%s%s", words.summary, *words.summary ? "; such as " : "",
             words.example.row.name);
    if (cause->shrunk) TEXT_APPEND(name, "; shrunk to %s", cause->shrunk->name);
    markdown_row(out, &words.example, name, words.kernels, words.devices);
  }
  markdown_rest(out, outcome->cause_count - GATE_SHOWN_CAUSES);
  return markdown_commands(out, outcome, error);
}

static bool markdown_role(FILE *out, const gate_outcome *outcome, change_role role,
                          diagnostic *error) {
  if (role == ROLE_FINDING) return markdown_causes(out, outcome, error);
  const int shown = shown_count(outcome, role);
  if (shown) fprintf(out, "\n### %s" TABLE_HEAD, gate_role_titles[role]);
  for (int i = 0; i < shown; i++) {
    change_words words;
    if (!describe_change(outcome, gate_changes_in(outcome, role) + i, &words, error)) return false;
    const result *row = &words.row;
    markdown_row(out, &words, row->name, row->kernel, describe_device(&row->device));
  }
  markdown_rest(out, outcome->role_counts[role] - shown);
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
