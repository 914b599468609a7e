/* A figure's marks, in series that each have a colour and a shape. */
#ifndef HARNESS_HISTORY_REPORT_MARKS_H
#define HARNESS_HISTORY_REPORT_MARKS_H

#include "harness/history/report/plot.h"

typedef struct {
  const char *series; /* one of the survey's texts */
  double x;
  double y;
  const report_point *point; /* if it stands for one result, whose name it then shows */
  bool is_earlier; /* its series is drawn dotted, in the colour of the one that it follows */
} plot_mark;

typedef struct {
  int count;
  plot_mark *marks;
  double low_x, high_x, low_y, high_y;
  const char *x_label, *y_label; /* for the values on hover; NULL leaves x out */
} plot_marks;

/* Start from {0}. A mark that is not finite, or is absurdly large or small, is left out. */
void plot_mark_add(page *self, plot_marks *set, plot_mark mark);
/* As plot_axis, to hold the marks and `also`, unless that is NaN. The label must outlive them. */
void plot_mark_axis(page *self, plot_marks *set, char axis, const char *label, plot_scale scale,
                    double also);
/* Puts a tic at each x, if there are few. */
void plot_mark_tics(page *self, plot_marks *set);
/* Draws each series over `backdrop`, which is "" or gnuplot clauses that end in a comma, and frees
 * the marks. `joined` draws a line through the median at each x. */
void plot_marks_draw(page *self, plot_marks *set, const char *backdrop, bool joined);

#endif
