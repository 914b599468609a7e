/* Scaling plots for imported sweeps: time against the parameter that takes the most values. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/report/marks.h"
#include "harness/history/report/sections/sections.h"
#include "harness/history/report/sweep_key.h"

enum { MAX_PLOTS = 48, LINES_IN_PLOT = 6, MAX_CASES = 2000, MAX_READS = 20000, LEAST_VALUES = 2 };

typedef struct {
  const report_point *point;
  double base_us; /* the gate's, or 0 */
  int word_count;
  sweep_word words[SWEEP_MAX_WORDS];
  const sweep_word *x; /* NULL if it lacks the swept parameter */
  const char *line;    /* what sets it apart, besides that */
} sweep_case;

typedef struct {
  int count;
  sweep_case *cases;
  json_object *uses; /* how many cases have each word */
  const char *axis;
} sweep;

static void identify(const result *row, char *text, size_t size) {
  snprintf(text, size, "%s\n%s\n%s\n%s", row->key, row->kernel, row->device.name, row->timing.mode);
}

/* The base's time for each result that the gate timed. Its database may not be the survey's, so
 * they go by name. */
static json_object *read_bases(page *on) {
  const gate_outcome *gate = on->gate;
  json_object *bases = json_object_new_object();
  result row;
  char name[1024];
  for (int i = 0; gate->timed && gate->timed_count <= MAX_READS && i < gate->timed_count; i++) {
    if (!page_read_gated(on, gate->timed[i].address, &row)) break;
    identify(&row, name, sizeof name);
    json_set_real(bases, name, gate->timed[i].base);
  }
  return bases;
}

static bool is_swept(const report_point *point) {
  return point->stem && point->status == STATUS_PASS;
}

static int by_sweep(const report_point *a, const report_point *b) {
  return strcmp(a->stem, b->stem) ?: page_device_order(a->device, b->device) ?: strcmp(a->mode, b->mode);
}

static int count_up(json_object *counts, const char *key, int more) {
  const int count = json_object_get_int(json_get(counts, key)) + more;
  if (more) json_set_integer(counts, key, count);
  return count;
}

static bool has_word_before(const sweep_case *item, int index) {
  for (int i = 0; i < index; i++) {
    if (strcmp(item->words[i].text, item->words[index].text) == 0) return true;
  }
  return false;
}

/* Counts the words, and picks the axis. */
static void survey_words(sweep *self) {
  json_object *seen = json_object_new_object();
  json_object *values = json_object_new_object();
  int most = LEAST_VALUES - 1;
  for (sweep_case *item = self->cases; item < self->cases + self->count; item++) {
    for (int i = 0; i < item->word_count; i++) {
      const sweep_word *word = &item->words[i];
      char both[128];
      TEXT_SET(both, "%s %s", word->axis, word->text);
      count_up(self->uses, both, !has_word_before(item, i) || *word->axis);
      if (!*word->axis || count_up(seen, both, 1) > 1 || count_up(values, word->axis, 1) <= most)
        continue;
      most++;
      self->axis = word->axis;
    }
  }
  json_object_put(seen);
  json_object_put(values);
}

static const sweep_word *find_word(const sweep_case *item, const char *axis) {
  for (int i = 0; i < item->word_count; i++) {
    if (strcmp(item->words[i].axis, axis) == 0) return &item->words[i];
  }
  return NULL;
}

/* Such as a KV length that always equals the swept query length. */
static bool follows_axis(const sweep *self, const char *axis) {
  for (const sweep_case *item = self->cases; item < self->cases + self->count; item++) {
    const sweep_word *word = find_word(item, axis);
    if (item->x && (!word || word->number != item->x->number)) return false;
  }
  return true;
}

static void name_line(page *on, const sweep *self, sweep_case *item, bool names_kernel) {
  char text[256] = "";
  if (names_kernel) TEXT_SET(text, "%s", item->point->kernel);
  for (int i = 0; i < item->word_count; i++) {
    const sweep_word *word = &item->words[i];
    char both[128];
    TEXT_SET(both, "%s %s", word->axis, word->text);
    if (count_up(self->uses, both, 0) >= self->count ||
        (*word->axis && follows_axis(self, word->axis)))
      continue;
    TEXT_APPEND(text, "%s%s", *text ? " " : "", word->text);
  }
  item->line = survey_intern(on->data, text);
}

/* A line's earlier times follow it. */
static int by_line(const void *a, const void *b) {
  const plot_mark *left = a;
  const plot_mark *right = b;
  return strverscmp(left->series, right->series) ?: PAGE_ORDER(left->x, right->x);
}

static void draw(page *on, const sweep *self, const plot_mark *marks, int count) {
  const report_point *first = marks->point;
  const char *label;
  double log_sum = 0;
  for (int i = 0; i < count; i++) log_sum += log(marks[i].y);
  const double unit = plot_time_unit(10 * exp(log_sum / count), &label);
  plot_marks set = {0};
  for (int i = 0; i < count; i++) {
    plot_mark mark = marks[i];
    mark.y /= unit;
    plot_mark_add(on, &set, mark);
  }
  if (set.low_x == set.high_x) {
    free(set.marks);
    return;
  }
  char title[800];
  TEXT_SET(title, "%s on %s", first->stem, first->device->name);
  plot_begin(on, title, false, PLOT_WIDTH, PLOT_HEIGHT);
  const bool is_log = set.low_x > 0 && set.high_x >= 8 * set.low_x;
  plot_mark_axis(on, &set, 'x', self->axis, is_log ? SCALE_LOG : SCALE_LINEAR, NAN);
  plot_mark_axis(on, &set, 'y', label,
                 is_log && set.high_y > 8 * set.low_y ? SCALE_LOG : SCALE_FROM_ZERO, NAN);
  if (is_log) plot_mark_tics(on, &set);
  on->series_count = 0; /* these lines are no kernels, whose colours would have to last */
  plot_marks_draw(on, &set, "", true);
  on->series_count = 0;
  plot_end(on, NULL);
}

static void draw_lines(page *on, sweep *self, plot_mark *marks, int last_figure) {
  bool names_kernel = false;
  int count = 0;
  for (sweep_case *item = self->cases; item < self->cases + self->count; item++) {
    item->x = find_word(item, self->axis);
    names_kernel |= item->point->kernel != self->cases->point->kernel;
  }
  for (sweep_case *item = self->cases; item < self->cases + self->count; item++) {
    if (!item->x) continue;
    name_line(on, self, item, names_kernel);
    marks[count++] =
        (plot_mark){item->line, item->x->number, item->point->time_us, item->point, false};
    if (item->base_us <= 0) continue;
    char text[256];
    TEXT_SET(text, "%s%sbefore", item->line, *item->line ? ", " : "");
    marks[count++] = (plot_mark){survey_intern(on->data, text), item->x->number, item->base_us,
                                 item->point, true};
    if (!*item->line) marks[count - 2].series = survey_intern(on->data, "after");
  }
  qsort(marks, count, sizeof *marks, by_line);
  for (int start = 0, end = 0; start < count && on->figure_count < last_figure; start = end) {
    for (int lines = 0; end < count; end++) {
      lines +=
          !marks[end].is_earlier && (end == start || marks[end].series != marks[end - 1].series);
      if (lines > LINES_IN_PLOT) break;
    }
    draw(on, self, marks + start, end - start);
  }
}

static void write_sweep(page *on, const report_point *points, int count, json_object *bases,
                        int last_figure) {
  sweep self = {.cases = calloc(count, sizeof *self.cases), .uses = json_object_new_object()};
  plot_mark *marks = calloc(count, 2 * sizeof *marks);
  char name[1024];
  result row;
  if (self.cases && marks) {
    for (; self.count < count && page_read(on, points[self.count].address, &row); self.count++) {
      sweep_case *item = &self.cases[self.count];
      item->point = &points[self.count];
      identify(&row, name, sizeof name);
      item->base_us = json_object_get_double(json_get(bases, name));
      item->word_count = sweep_read_words(row.key, item->words);
    }
    survey_words(&self);
    if (self.axis) draw_lines(on, &self, marks, last_figure);
  } else {
    (void)out_of_memory(&on->error);
  }
  free(marks);
  free(self.cases);
  json_object_put(self.uses);
}

void sweeps_write(page *self) {
  const int count = page_select(self, is_swept, by_sweep);
  const report_point *points = self->data->points;
  json_object *bases = count ? read_bases(self) : NULL;
  const int last_figure = self->figure_count + MAX_PLOTS;
  for (int i = 0, size = 0, reads = 0; i < count; i += size) {
    size = page_group(points + i, count - i, by_sweep);
    if (size < LEAST_VALUES) continue;
    if (self->figure_count >= last_figure || reads > MAX_READS) {
      page_printf(
          self, "<p class=note>The other sweeps are not drawn. Narrow the report with --head.</p>");
      break;
    }
    const int taken = size < MAX_CASES ? size : MAX_CASES;
    write_sweep(self, points + i, taken, bases, last_figure);
    reads += taken;
  }
  json_object_put(bases);
}
