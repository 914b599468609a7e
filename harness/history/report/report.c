#include "harness/history/report/report.h"

#include "harness/history/report/render.h"

static void write_sections(page *self, const void *unused) {
  (void)unused;
  page_printf(self,
              "<nav><b>Headroom</b><a href=#verdict>Verdict</a>"
              "<a href=#coverage>Coverage</a><a href=#margins>Limits</a><a href=#speed>Speed</a>"
              "<a href=#history>History</a><a href=#runs>Runs</a></nav><main>\n");
  overview_write(self);
  maps_write(self);
  margins_write(self);
  speed_write(self);
  trends_write(self);
  runs_table_write(self);
  page_printf(self, "</main>\n");
}

bool report_write(const gate_request *request, const char *folder, diagnostic *error) {
  gate_outcome gate = {0};
  survey data = {0};
  /* The gate goes first, so that its working memory is free again before the survey. */
  const bool ok = render_available(error) && gate_run(request, &gate, error) &&
                  survey_read(request->db_path, request->head, &data, error) &&
                  render_page((page){.data = &data, .gate = &gate}, folder, "Headroom report",
                              write_sections, NULL, error);
  survey_free(&data);
  gate_free(&gate);
  return ok;
}
