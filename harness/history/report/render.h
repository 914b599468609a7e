/* Writes a page and has gnuplot draw its plots. */
#ifndef HARNESS_HISTORY_REPORT_RENDER_H
#define HARNESS_HISTORY_REPORT_RENDER_H

#include "harness/history/report/page.h"

/* Whether gnuplot is at hand. */
bool render_available(diagnostic *error);

/* Writes `folder`/index.html, whose body comes from `body`. `self` needs no streams. */
typedef void render_body(page *self, const void *data);
bool render_page(page self, const char *folder, const char *title, render_body *body,
                 const void *data, diagnostic *error);

#endif
