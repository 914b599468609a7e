#include "harness/run/ratios/output.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"

static const char *verdict_of(const ratio_line *line) {
  if (!line->measured) return "not measured";
  if (line->measured >= line->target->shapes && line->measured == line->shape_count)
    return line->met ? "met" : "missed";
  return line->met ? "met, so far" : "missed, so far";
}

static const char *plural(int count) { return count == 1 ? "" : "s"; }

static void print_line(const char *text, FILE *out) {
  text_write_line(out, text);
  fputc('\n', out);
}

/* One line for each cause, at the first shape that has it. */
static void print_left_out(const ratio_line *line, FILE *out) {
  for (int i = 0; i < line->shape_count; i++) {
    const char *cause = line->shapes[i].left_out;
    int count = 0;
    for (int j = 0; *cause && j < line->shape_count; j++) {
      if (strcmp(line->shapes[j].left_out, cause) != 0) continue;
      if (j < i) break;
      count++;
    }
    if (!count) continue;
    char text[512];
    TEXT_SET(text, "    %d shape%s left out: %s", count, plural(count), cause);
    if (count == 1) TEXT_APPEND(text, ", for %s", line->shapes[i].of_case->name);
    print_line(text, out);
  }
}

static int wider(int width, const char *text) {
  return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_table(const ratio_table *table, FILE *out) {
  int work_width = 17;
  int against_width = 12;
  for (int i = 0; i < table->line_count; i++) {
    work_width = wider(work_width, table->lines[i].target->work);
    against_width = wider(against_width, table->lines[i].target->against);
  }
  fprintf(out, "%-*s %-*s target  shapes  mean lowest\n", work_width, "work", against_width,
          "against");
  for (const ratio_line *line = table->lines; line < table->lines + table->line_count; line++) {
    const speed_target *target = line->target;
    char text[512];
    TEXT_SET(text, "%-*s %-*s %6.2f %3d/%-3d", work_width, target->work, against_width,
             target->against, target->ratio, line->measured, target->shapes);
    if (line->measured) {
      TEXT_APPEND(text, " %5.2f %6.2f", line->mean, line->lowest);
    } else {
      TEXT_APPEND(text, " %5s %6s", "-", "-");
    }
    TEXT_APPEND(text, "  %s", verdict_of(line));
    print_line(text, out);
    print_left_out(line, out);
  }
}

static void print_title(const ratio_table *table, const char *commit, FILE *out) {
  const result_device *card = table->card;
  char text[1024];
  TEXT_SET(text, "%s (%s%s%s)", card->name, card->id, *card->uuid ? ", " : "", card->uuid);
  if (*table->mode) TEXT_APPEND(text, ", %s timing", table->mode);
  if (*commit) TEXT_APPEND(text, ", commit %s", commit);
  print_line(text, out);
}

static void print_omission(int count, const char *noun, const char *which, FILE *out) {
  if (count) fprintf(out, "Left out: %d %s%s %s.\n", count, noun, plural(count), which);
}

void ratios_print(const ratio_report *report, FILE *out) {
  const measurement_set *results = report->results;
  fprintf(out,
          "Speed as a ratio: the geometric mean must reach the target, and each shape %g of it.\n",
          RATIO_SHAPE_SHARE);
  print_omission(results->other_commits_runs, "run", "of another commit", out);
  print_omission(results->simulated_results, "result", "from the simulator", out);
  print_omission(report->other_cases, "case", "of another suite", out);
  print_omission(report->unknown_cases, "case", "of no built-in op", out);
  for (int i = 0; i < report->table_count; i++) {
    if (i) fputc('\n', out);
    if (report->tables[i].card) print_title(&report->tables[i], results->commit, out);
    print_table(&report->tables[i], out);
  }
}

static json_object *shape_json(const ratio_shape *shape) {
  json_object *object = json_object_new_object();
  json_set_text(object, "name", shape->of_case->name);
  json_set_text(object, "key", shape->of_case->key);
  json_set_text(object, "kernel", shape->kernel);
  json_set_real(object, "ratio", shape->ratio ? shape->ratio : NAN);
  json_set_text(object, "left_out", shape->left_out);
  return object;
}

static json_object *line_json(const ratio_line *line) {
  json_object *object = json_object_new_object();
  json_set_text(object, "work", line->target->work);
  json_set_text(object, "kernel", line->target->kernel);
  json_set_text(object, "against", line->target->against);
  json_set_real(object, "target", line->target->ratio);
  json_set_integer(object, "shapes", line->target->shapes);
  json_set_integer(object, "measured", line->measured);
  json_set_real(object, "mean", line->measured ? line->mean : NAN);
  json_set_real(object, "lowest", line->measured ? line->lowest : NAN);
  json_set_text(object, "verdict", verdict_of(line));
  json_object *cases = json_object_new_array();
  for (int i = 0; i < line->shape_count; i++)
    json_object_array_add(cases, shape_json(&line->shapes[i]));
  json_object_object_add(object, "cases", cases);
  return object;
}

static json_object *table_json(const ratio_table *table) {
  json_object *object = json_object_new_object();
  json_set_text(object, "device", table->card ? table->card->id : NULL);
  json_set_text(object, "device_name", table->card ? table->card->name : NULL);
  json_set_text(object, "device_uuid", table->card ? table->card->uuid : NULL);
  json_set_text(object, "mode", table->mode);
  json_object *lines = json_object_new_array();
  for (int i = 0; i < table->line_count; i++)
    json_object_array_add(lines, line_json(&table->lines[i]));
  json_object_object_add(object, "targets", lines);
  return object;
}

json_object *ratios_to_json(const ratio_report *report) {
  json_object *root = json_object_new_object();
  json_set_integer(root, "schema", 1);
  json_set_text(root, "commit", report->results->commit);
  json_object *tables = json_object_new_array();
  for (int i = 0; i < report->table_count; i++)
    json_object_array_add(tables, table_json(&report->tables[i]));
  json_object_object_add(root, "tables", tables);
  json_object *left_out = json_object_new_object();
  json_set_integer(left_out, "runs_of_other_commits", report->results->other_commits_runs);
  json_set_integer(left_out, "simulated_results", report->results->simulated_results);
  json_set_integer(left_out, "cases_of_other_suites", report->other_cases);
  json_set_integer(left_out, "unknown_cases", report->unknown_cases);
  json_object_object_add(root, "left_out", left_out);
  return root;
}
