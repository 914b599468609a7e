/* Figures: each is an SVG that gnuplot draws, in a captioned frame on the page. */
#ifndef HARNESS_HISTORY_REPORT_PLOT_H
#define HARNESS_HISTORY_REPORT_PLOT_H

#include "harness/history/report/page.h"

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
#define PLOT_BLUE "#0072B2"
#define PLOT_SKY "#A9D7F2"
#define PLOT_VERMILION "#D55E00"
#define PLOT_YELLOW "#F0E442"
#define PLOT_GREY "#DADFE5"
#define PLOT_INK "#1B2430"

#define PLOT_FILE "plot-%d.svg"
#define PLOT_AREAS_FILE "plots.css"

enum { PLOT_WIDTH = 548, PLOT_HEIGHT = 330 };

/* The frame stays open for overlays until plot_end. `note` may be NULL. */
void plot_begin(page *self, const char *title, bool simulated, int width, int height);
void plot_end(page *self, const char *note);

/* Adds to the script. Someone's text goes in only through plot_text or plot_tic. */
__attribute__((format(printf, 2, 3))) void plot_printf(page *self, const char *format, ...);
void plot_text(page *self, const char *text);
void plot_tic(page *self, char axis, const char *text, double at);

/* Sets an axis to hold `low` to `high` with a margin. Both are positive if it is logarithmic. */
typedef enum { SCALE_LINEAR, SCALE_FROM_ZERO, SCALE_LOG } plot_scale;
void plot_axis(page *self, char axis, const char *label, plot_scale scale, double low, double high);
/* The same, with exact ends and no label. */
void plot_range(page *self, char axis, page_range range);

/* Shows `text` to a reader who points at that place. Both axes must have been set. */
void plot_spot(page *self, double x, double y, const char *text);

/* The microseconds in the unit that suits a time, and an axis's label for it. */
double plot_time_unit(double time_us, const char **label);

#endif
