#include "harness/history/report/render.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/program.h"
#include "harness/base/text.h"
#include "harness/history/report/plot.h"

#define SCRIPT_FILE "plots.gnuplot"

enum { MAX_AREAS_BYTES = 1 << 20 };

extern const char *const report_styles[];

bool render_available(diagnostic *error) {
  return program_run((const char *[]){"gnuplot", "--version", NULL}, NULL) == 0 ||
         no_verdict(error,
                    "the report needs gnuplot 5.4 or later on PATH. Get it with `sudo apt-get "
                    "install gnuplot-nox` or `conda install -c conda-forge gnuplot`");
}

/* Also removes the plots that an earlier, longer report left. */
static bool draw_plots(const char *folder, const char *script_path, int count, diagnostic *error) {
  const int code =
      program_run((const char *[]){"gnuplot", "--default-settings", SCRIPT_FILE, NULL}, folder);
  if (code != 0) return no_verdict(error, "gnuplot failed (status %d) on %s", code, script_path);
  unlink(script_path);
  char path[PATH_MAX];
  do {
    TEXT_SET(path, "%s/" PLOT_FILE, folder, ++count);
  } while (unlink(path) == 0);
  return true;
}

static void write_page(page *self, const char *title, render_body *body, const void *data) {
  page_printf(self,
              "<!doctype html>\n<html lang=en><head><meta charset=utf-8>"
              "<meta name=viewport content='width=device-width,initial-scale=1'>"
              "<title>%s</title><style>\n",
              title);
  fputs(report_styles[0], self->html);
  page_printf(self, "</style></head><body>");
  body(self, data);
}

/* Takes in the rules that gnuplot wrote, if it wrote any. */
static void end_page(page *self, const char *areas_path) {
  file_contents areas;
  if (file_read_text(areas_path, MAX_AREAS_BYTES, &areas, &(diagnostic){0})) {
    page_printf(self, "<style>\n");
    fputs(areas.data, self->html);
    page_printf(self, "</style>");
    free(areas.data);
  }
  unlink(areas_path);
  page_printf(self, "</body></html>\n");
}

bool render_page(page self, const char *folder, const char *title, render_body *body,
                 const void *data, diagnostic *error) {
  char html_path[PATH_MAX];
  char script_path[PATH_MAX];
  char areas_path[PATH_MAX];
  TEXT_SET(areas_path, "%s/" PLOT_AREAS_FILE, folder);
  TEXT_SET(html_path, "%s/index.html", folder);
  TEXT_SET(script_path, "%s/" SCRIPT_FILE, folder);
  file_output html = {0};
  file_output script = {0};
  bool ok = file_make_folder(folder, error) && file_create(html_path, &html, error) &&
            file_create(script_path, &script, error);
  if (ok) {
    self.html = html.stream;
    self.script = script.stream;
    write_page(&self, title, body, data);
    *error = self.error;
    unlink(areas_path);
    ok = !error->code && file_commit(&script, error) &&
         draw_plots(folder, script_path, self.figure_count, error);
    end_page(&self, areas_path);
    ok = ok && file_commit(&html, error);
  }
  file_discard(&html);
  file_discard(&script);
  return ok;
}
