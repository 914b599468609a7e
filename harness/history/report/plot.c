#include "harness/history/report/plot.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "harness/base/text.h"

enum { MAX_TEXT = 48 };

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
  page_printf(self, "<figure id=plot-%d class=%s style='width:%dpx'><figcaption><span>%s</span>",
              self->figure_count, kind, width, title);
  page_badge(self, simulated);
  page_printf(
      self, "</figcaption><div class=canvas><img src='" PLOT_FILE "' width=%d height=%d alt='%s'>",
      self->figure_count, width, height, title);
  /* The word is in the drawing too, for when that is copied out of the page. */
  plot_printf(self,
              "\nreset session\nset encoding utf8\nwidth = %d.0\nheight = %d.0\n"
              "set terminal svg size %d,%d dynamic noenhanced font 'sans-serif,12' "
              "background '#ffffff'\nset output '" PLOT_FILE
              "'\n"
              "set border 3 lc rgb '#8A94A0'\nset tics nomirror out scale 0.5 tc rgb '#46505C'\n"
              "set grid ytics lt 1 lc rgb '#E9ECF0'\n"
              "set key above left horizontal Left reverse samplen 2 width 1\n"
              "set label '%s' at character 0.5, character 0.8 font ',9' tc rgb '#6B7683'\n",
              width, height, width, height, self->figure_count, kind);
}

/* Only gnuplot knows where the axes fell, so it writes the rule that lays the spots over them. */
static void end_spots(page *self) {
  page_printf(self, "</div>");
  plot_printf(self,
              "set print '" PLOT_AREAS_FILE
              "' append\n"
              "print sprintf('.area-%d { inset: %%.2f%%%% %%.2f%%%% %%.2f%%%% %%.2f%%%%; }', "
              "100 - 100 * GPVAL_TERM_YMAX / height, 100 - 100 * GPVAL_TERM_XMAX / width, "
              "100 * GPVAL_TERM_YMIN / height, 100 * GPVAL_TERM_XMIN / width)\nset print\n",
              self->figure_count);
  self->has_spots = false;
}

void plot_end(page *self, const char *note) {
  if (self->has_spots) end_spots(self);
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

void plot_range(page *self, char axis, page_range range) {
  self->ranges[axis == 'y'] = range;
  if (range.is_log) plot_printf(self, "set logscale %c\n", axis);
  plot_printf(self, "set %crange [%.12g:%.12g]\n", axis, range.low, range.high);
}

void plot_axis(page *self, char axis, const char *label, plot_scale scale, double low,
               double high) {
  plot_printf(self, "set %clabel ", axis);
  plot_text(self, label);
  plot_printf(self, "\nset format %c '%%.7g'\n", axis);
  if (scale == SCALE_LOG) {
    const double factor = fmax(pow(high / low, 0.06), 1.15);
    plot_range(self, axis, (page_range){low / factor, high * factor, true});
    if (high < 300 * low) add_tics_between_decades(self, axis, low, high);
    return;
  }
  if (scale == SCALE_FROM_ZERO) low = 0;
  const double margin = high > low ? 0.1 * (high - low) : fmax(0.05 * fabs(high), 0.5);
  plot_range(self, axis,
             (page_range){scale == SCALE_FROM_ZERO ? 0 : low - margin, high + margin, false});
}

void plot_spot(page *self, double x, double y, const char *text) {
  double percents[2];
  for (int i = 0; i < 2; i++) {
    const page_range *range = &self->ranges[i];
    const double value = i ? y : x;
    percents[i] = 100 * (range->is_log ? log(value / range->low) / log(range->high / range->low)
                                       : (value - range->low) / (range->high - range->low));
    if (!(percents[i] >= 0 && percents[i] <= 100)) return;
  }
  if (!self->has_spots) page_printf(self, "<div class='spots area-%d'>", self->figure_count);
  self->has_spots = true;
  page_printf(self, "<i style='left:%g%%;bottom:%g%%' title='%s'></i>", percents[0], percents[1],
              text);
}

double plot_time_unit(double time_us, const char **label) {
  static const char *const labels[] = {"time (ns)", "time (µs)", "time (ms)", "time (s)"};
  const int power = (int)fmin(3, fmax(0, floor(log10(time_us) / 3) + 1));
  *label = labels[power];
  return pow(1000, power - 1);
}
