/* The printable page of one card. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/report/plot.h"
#include "harness/history/report/render.h"
#include "harness/qualify/output/card_output.h"

enum { TRACE_HEIGHT = 250 };

const char *card_look(card_verdict verdict) {
  return (const char *[]){"good", "unsure", "bad"}[verdict];
}

static void write_fact(page *self, const char *name, const char *value, bool wide) {
  if (!*value) return;
  page_printf(self, "<div class='%s'><dt>%s<dd>%s</div>", wide ? "wide" : "", name, value);
}

static void write_facts(page *self, const card *record) {
  char place[256], memory[64] = "", power[64] = "", run[128];
  TEXT_SET(place, "%s, %s", record->host, record->identity.id);
  if (record->memory_gib > 0) TEXT_SET(memory, "%.4g GiB", record->memory_gib);
  if (record->power_limit > 0) TEXT_SET(power, "%.0f W", record->power_limit);
  if (record->default_power_limit > 0 && record->power_limit != record->default_power_limit) {
    TEXT_APPEND(power, " (default %.0f W)", record->default_power_limit);
  }
  TEXT_SET(run, "%s, %.0f s", record->level, record->seconds);
  page_printf(self, "<dl class=facts>");
  write_fact(self, "UUID", record->identity.uuid, true);
  write_fact(self, "Serial number", record->serial, false);
  write_fact(self, "Host", place, false);
  write_fact(self, "PCI address", record->bus_id, false);
  write_fact(self, "VBIOS", record->vbios, false);
  write_fact(self, "Driver", record->identity.driver, false);
  write_fact(self, "Power limit", power, false);
  write_fact(self, "Multiprocessors", check_number_text(record->multiprocessors).text, false);
  write_fact(self, "Memory", memory, false);
  write_fact(self, "Level", run, false);
  write_fact(self, "Started", record->started_at, false);
  page_printf(self, "</dl>");
}

static void write_verdict(page *self, const card *record) {
  static const char *const titles[] = {"Pass", "Inconclusive", "Fail"};
  const card_verdict verdict = card_verdict_of(record);
  int counts[CHECK_MEASURED + 1] = {0};
  for (int id = 0; id < CHECK_COUNT; id++) counts[record->checks[id].status]++;
  page_printf(self, "<section><div class='verdict %s'><h1>%s: %s ", card_look(verdict),
              titles[verdict], record->identity.name);
  page_badge(self, record->identity.simulated);
  page_printf(self, "</h1><p>%d checks passed, %d failed, %d gave no answer, %d did not apply.",
              counts[CHECK_PASSED], counts[CHECK_FAILED], counts[CHECK_SKIPPED],
              counts[CHECK_NOT_APPLICABLE]);
  if (record->identity.simulated)
    page_printf(self, " A simulated device says nothing about a card.");
  if (record->synthetic) page_printf(self, " <b>Every figure here is made up.</b>");
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    const check *found = &record->checks[id];
    if (found->status != CHECK_FAILED) continue;
    page_printf(self, "<p><b>%s:</b> ", check_kinds[id].title);
    if (!isnan(found->limit)) {
      page_printf(self, "%s (%s); ", check_figure_text(found, id).text,
                  check_limit_text(found, id).text);
    }
    page_printf(self, "%s", found->detail);
  }
  write_facts(self, record);
  page_printf(self, "</div></section>\n");
}

static void write_checks(page *self, const card *record) {
  static const char *const looks[] = {"good", "bad", "unsure", "plain"};
  static const char *const words[] = {"pass", "fail", "no answer", "n/a"};
  page_printf(self,
              "<section><h2>Checks</h2><table class=checks><tr><th>Check<th>Result"
              "<th class=number>Figure<th class=number>Held to<th>Evidence");
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    const check *found = &record->checks[id];
    const check_kind *kind = &check_kinds[id];
    if (id == 0 || strcmp(kind->group, kind[-1].group) != 0) {
      page_printf(self, "\n<tr class=group><th colspan=5>%s", kind->group);
    }
    page_printf(self,
                "\n<tr class='%s'><td>%s<td><span class='tag %s'>%s</span><td class=number>%s"
                "<td class=number>%s<td>%s",
                found->status == CHECK_FAILED ? "flagged" : "", kind->title, looks[found->status],
                words[found->status], check_figure_text(found, id).text,
                check_limit_text(found, id).text, found->detail);
    if (*found->source) {
      page_printf(self, "<small>%s: %s</small>", check_has_floor(id) ? "Floor" : "Limit",
                  found->source);
    }
  }
  page_printf(self, "</table></section>\n");
}

static void shade(page *self, double from, double to, const char *colour) {
  plot_printf(self,
              "set object rect from %.6g, graph 0 to %.6g, graph 1 behind fc rgb '%s' fs solid "
              "noborder\n",
              from, to, colour);
}

static void shade_spans(page *self, const card *record, double scale) {
  const trace *throttled = &record->traces[TRACE_THROTTLED];
  if (record->load_end > record->load_start) {
    shade(self, record->load_start * scale, record->load_end * scale, "#EDF5FB");
  }
  for (int start = 0, end = 0; start < throttled->count; start = end + 1) {
    for (end = start; end < throttled->count && throttled->points[end].value > 0;) end++;
    if (end == start) continue;
    const double until = throttled->points[end < throttled->count ? end : end - 1].seconds;
    shade(self, throttled->points[start].seconds * scale, until * scale, "#FBDDC6");
  }
}

typedef struct {
  card_trace which;
  const char *title, *unit, *limit_name;
  double limit;
} trace_plot;

static void plot_trace(page *self, const card *record, const trace_plot *plot) {
  const trace *line = &record->traces[plot->which];
  if (line->count < 2) return;
  const bool in_minutes = record->seconds > 600;
  const double scale = in_minutes ? 1.0 / 60 : 1;
  double highest = fmax(plot->limit, 1e-6);
  plot_begin(self, plot->title, record->identity.simulated, PLOT_WIDTH, TRACE_HEIGHT);
  plot_printf(self, "$line << END\n");
  for (const trace_point *point = line->points; point < line->points + line->count; point++) {
    plot_printf(self, "%.6g %.6g\n", point->seconds * scale, point->value);
    highest = fmax(highest, point->value);
  }
  plot_printf(self, "END\nset lmargin 10\nset tmargin 2\nset xlabel '%s'\nset xrange [0:%.6g]\n",
              in_minutes ? "minutes" : "seconds", fmax(record->seconds, 1e-3) * scale);
  plot_axis(self, 'y', plot->unit, SCALE_FROM_ZERO, 0, highest);
  shade_spans(self, record, scale);
  plot_printf(self, "plot $line with lines lw 1.8 lc rgb '" PLOT_BLUE "' notitle");
  if (plot->limit > 0) {
    plot_printf(self, ", %.6g dt 2 lw 1.4 lc rgb '" PLOT_VERMILION "' title '%s'", plot->limit,
                plot->limit_name);
  }
  plot_printf(self, "\n");
  plot_end(self, NULL);
}

static void write_plots(page *self, const card *record) {
  const trace_plot plots[] = {
      {TRACE_TFLOPS, "GEMM rate, f16", "TFLOP/s", "floor",
       record->checks[CHECK_SUSTAINED_GEMM].limit},
      {TRACE_MHZ, "Multiprocessor clock", "MHz", "", NAN},
      {TRACE_CELSIUS, "Temperature", "Celsius", "limit", record->checks[CHECK_TEMPERATURE].limit},
      {TRACE_WATTS, "Power", "W", "power limit", record->power_limit}};
  page_printf(self,
              "<section style='break-inside:avoid'><h2>Through the run</h2><div class=figures>");
  for (int i = 0; i < COUNT_OF(plots); i++) plot_trace(self, record, &plots[i]);
  page_printf(self, "</div><p class=note>%s</section>\n",
              self->figure_count ? "Blue marks the sustained load, and orange the times when the "
                                   "card was throttled by heat or by its hardware."
                                 : "Not measured.");
}

static void write_body(page *self, const void *record) {
  page_printf(self, "<nav><b>Headroom</b>Card qualification</nav><main>\n");
  write_verdict(self, record);
  write_plots(self, record);
  write_checks(self, record);
  page_printf(self, "</main>");
}

bool card_write_page(const card *record, const char *parent, diagnostic *error) {
  const card_folder name = card_folder_of(record);
  char folder[PATH_MAX];
  TEXT_SET(folder, "%s/%s", parent, name.text);
  return render_page((page){.synthetic = record->synthetic}, folder, name.text, write_body, record,
                     error);
}
