#include "harness/history/report/plot.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"

enum { MAX_TEXT = 48, MAX_TICS = 12, MAX_SERIES_IN_PLOT = 12, MAX_MARKS_IN_SERIES = 1500 };

void plot_printf(page *self, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(self->script, format, arguments);
  va_end(arguments);
}

/* Octal escapes are read after gnuplot has looked for quotes, backticks and macros. One
 * that starts with 0 takes four digits. */
static void write_escaped(page *self, const char *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) fprintf(self->script, "\\%04o", (unsigned char)bytes[i]);
}

/* What must stand for the character at `at` if the SVG is to be well formed, or NULL. gnuplot
 * leaves "]]>" as it is, and takes "&#x" for the start of a character reference. */
static const char *substitute_for(const char *text, const char *at) {
  if (!text_character_bytes(at)) return TEXT_REPLACEMENT;
  if (iscntrl((unsigned char)*at)) return " ";
  if (strncmp(at, "&#x", 3) == 0) return "&#x26;";
  return *at == '>' && at > text && at[-1] == ']' ? "&#x3E;" : NULL;
}

static void write_quoted(page *self, const char *text, bool is_format) {
  char cut[MAX_TEXT + 1];
  TEXT_SET(cut, "%s", text);
  fputc('"', self->script);
  for (const char *at = cut; *at;) {
    const char *substitute = substitute_for(cut, at);
    const int bytes = substitute ? 1 : text_character_bytes(at);
    if (substitute) {
      write_escaped(self, substitute, strlen(substitute));
    } else if (isalnum((unsigned char)*at) || strchr(" .,:+-_/()", *at)) {
      fputc(*at, self->script);
    } else if (*at == '%' && is_format) {
      fputs("%%", self->script);
    } else {
      write_escaped(self, at, bytes);
    }
    at += bytes;
  }
  fputc('"', self->script);
}

void plot_text(page *self, const char *text) { write_quoted(self, text, false); }

void plot_tic(page *self, char axis, const char *text, double at) {
  plot_printf(self, "set %ctics add (", axis);
  write_quoted(self, text, true);
  plot_printf(self, " %.9g)\n", at);
}

void plot_begin(page *self, const char *title, bool simulated, int width, int height) {
  const char *kind = page_origin(self, simulated);
  self->figure_count++;
  page_printf(self, "<figure class=%s style='width:%dpx'><figcaption><span>%s</span>", kind, width,
              title);
  page_badge(self, simulated);
  page_printf(
      self, "</figcaption><div class=canvas><img src='" PLOT_FILE "' width=%d height=%d alt='%s'>",
      self->figure_count, width, height, title);
  /* The word is in the drawing too, for when that is copied out of the page. */
  plot_printf(self,
              "\nreset session\nset encoding utf8\n"
              "set terminal svg size %d,%d dynamic noenhanced font 'sans-serif,12' "
              "background '#ffffff'\nset output '" PLOT_FILE
              "'\n"
              "set border 3 lc rgb '#8A94A0'\nset tics nomirror out scale 0.5 tc rgb '#46505C'\n"
              "set grid ytics lt 1 lc rgb '#E9ECF0'\n"
              "set key above left horizontal Left reverse samplen 2 width 1\n"
              "set label '%s' at character 0.5, character 0.8 font ',9' tc rgb '#6B7683'\n",
              width, height, self->figure_count, kind);
}

void plot_end(page *self, const char *note) {
  page_printf(self, "</div>");
  if (note && *note) page_printf(self, "<p class=note>%s</p>", note);
  page_printf(self, "</figure>\n");
  plot_printf(self, "unset output\n");
}

/* A short logarithmic axis holds few powers of ten, or none. */
static void add_tics_between_decades(page *self, char axis, double low, double high) {
  const int step = high < 4 * low ? 1 : 3;
  for (int power = (int)floor(log10(low)); power <= (int)floor(log10(high)); power++) {
    for (int digit = 2; digit <= (step == 1 ? 9 : 5); digit += step) {
      plot_printf(self, "set %ctics add (%de%d)\n", axis, digit, power);
    }
  }
}

void plot_axis(page *self, char axis, const char *label, plot_scale scale, double low,
               double high) {
  plot_printf(self, "set %clabel ", axis);
  plot_text(self, label);
  plot_printf(self, "\nset format %c '%%.7g'\n", axis);
  if (scale == SCALE_LOG) {
    const double factor = fmax(pow(high / low, 0.06), 1.15);
    plot_printf(self, "set logscale %c\nset %crange [%.9g:%.9g]\n", axis, axis, low / factor,
                high * factor);
    if (high < 300 * low) add_tics_between_decades(self, axis, low, high);
    return;
  }
  if (scale == SCALE_FROM_ZERO) low = 0;
  const double margin = high > low ? 0.1 * (high - low) : fmax(0.05 * fabs(high), 0.5);
  plot_printf(self, "set %crange [%.12g:%.12g]\n", axis,
              scale == SCALE_FROM_ZERO ? 0 : low - margin, high + margin);
}

static bool is_drawable(double value) {
  return value == 0 || (fabs(value) > 1e-30 && fabs(value) < 1e30);
}

void plot_mark_add(page *self, plot_marks *set, plot_mark mark) {
  if (!is_drawable(mark.x) || !is_drawable(mark.y)) return;
  plot_mark *added = ARRAY_PUSH(set->marks, set->count);
  if (!added) {
    diagnostic_set(&self->error, EXIT_NO_VERDICT, "out of memory");
    return;
  }
  *added = mark;
  const bool first = set->count == 1;
  if (first || mark.x < set->low_x) set->low_x = mark.x;
  if (first || mark.x > set->high_x) set->high_x = mark.x;
  if (first || mark.y < set->low_y) set->low_y = mark.y;
  if (first || mark.y > set->high_y) set->high_y = mark.y;
}

static int by_place(const void *a, const void *b) {
  const plot_mark *left = a;
  const plot_mark *right = b;
  return left->x != right->x ? PAGE_ORDER(left->x, right->x) : PAGE_ORDER(left->y, right->y);
}

static int by_series(const void *a, const void *b) {
  const int order = strcmp(((const plot_mark *)a)->series, ((const plot_mark *)b)->series);
  return order ? order : by_place(a, b);
}

void plot_mark_tics(page *self, plot_marks *set) {
  qsort(set->marks, set->count, sizeof *set->marks, by_place);
  const double gap = pow(set->high_x / set->low_x, 1.0 / MAX_TICS);
  double last = 0;
  plot_printf(self, "set xtics ()\nunset mxtics\n");
  for (int i = 0; i < set->count; i++) {
    const double x = set->marks[i].x;
    if (x == last || x < last * gap) continue;
    char text[32];
    const bool in_k = x >= 1024 && fmod(x, 1024) == 0;
    TEXT_SET(text, "%.0f%s", in_k ? x / 1024 : x, in_k ? "k" : "");
    plot_tic(self, 'x', text, last = x);
  }
}

/* Shapes differ too, so that colour is never the only clue. */
static void write_style(page *self, const char *series, bool is_line) {
  static const char *const colours[] = {PLOT_BLUE, "#E69F00", "#009E73",     "#CC79A7",
                                        "#56B4E9", PLOT_INK,  PLOT_VERMILION};
  static const int shapes[] = {7, 5, 9, 13, 11, 15, 6, 4};
  int index = 0;
  while (index < self->series_count && self->series[index] != series) index++;
  if (index == self->series_count && index < PAGE_MAX_SERIES) {
    self->series[self->series_count++] = series;
  }
  plot_printf(self, " lc rgb '%s'", colours[index % COUNT_OF(colours)]);
  if (is_line) {
    plot_printf(self, " lw 1.8 notitle,");
    return;
  }
  plot_printf(self, " pt %d ps 0.8 title ", shapes[index % COUNT_OF(shapes)]);
  plot_text(self, series);
  plot_printf(self, ",");
}

static void write_series_data(page *self, int index, const plot_mark *marks, int count) {
  const int stride = count / MAX_MARKS_IN_SERIES + 1;
  plot_printf(self, "$marks%d << END\n", index);
  for (int i = 0; i < count; i += stride) {
    if (i && by_place(&marks[i - 1], &marks[i]) == 0) continue;
    plot_printf(self, "%.9g %.12g\n", marks[i].x, marks[i].y);
  }
  plot_printf(self, "END\n$line%d << END\n", index);
  for (int start = 0, end = 0; start < count; start = end) {
    while (end < count && marks[end].x == marks[start].x) end++;
    const double median = (marks[(start + end - 1) / 2].y + marks[(start + end) / 2].y) / 2;
    plot_printf(self, "%.9g %.12g\n", marks[start].x, median);
  }
  plot_printf(self, "END\n");
}

void plot_marks_draw(page *self, plot_marks *set, const char *backdrop, bool joined) {
  const char *names[MAX_SERIES_IN_PLOT];
  int count = 0;
  qsort(set->marks, set->count, sizeof *set->marks, by_series);
  for (int start = 0, end = 0; start < set->count && count < MAX_SERIES_IN_PLOT; start = end) {
    names[count] = set->marks[start].series;
    while (end < set->count && set->marks[end].series == names[count]) end++;
    write_series_data(self, count++, set->marks + start, end - start);
  }
  plot_printf(self, "plot %s", backdrop);
  for (int i = 0; i < count; i++) {
    if (joined) {
      plot_printf(self, " $line%d with lines", i);
      write_style(self, names[i], true);
    }
    plot_printf(self, " $marks%d with points", i);
    write_style(self, names[i], false);
  }
  plot_printf(self, " keyentry notitle\n");
  free(set->marks);
  *set = (plot_marks){0};
}
