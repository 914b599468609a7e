/* The fleet's page. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "harness/base/stats.h"
#include "harness/base/text.h"
#include "harness/history/report/plot.h"
#include "harness/history/report/render.h"
#include "harness/qualify/fleet/fleet.h"
#include "harness/qualify/output/card_output.h"

enum { SPREAD_WIDTH = 356, SPREAD_HEIGHT = 230, OPEN_RANKING = 32 };

/* The order in which cards are shown, and given pages. */
static const char *const states[] = {"fail", "slow", "inconclusive", "pass", NULL};

static bool is_in(const fleet_card *one, int state) {
  return strcmp(fleet_card_state(one), states[state]) == 0;
}

static void write_tile(page *self, int count, const char *look, const char *name) {
  page_printf(self, "<div class='tile %s'><b>%d</b>%s</div>", count ? look : "none", count, name);
}

static void write_verdict(page *self, const fleet *all) {
  const fleet_tally tally = fleet_count(all);
  const card_verdict verdict = fleet_verdict(all);
  const int flagged = all->count - tally.passed;
  page_printf(self, "<section id=verdict><div class='verdict %s'><h1>", card_look(verdict));
  if (flagged)
    page_printf(self, "%d of %d card%s", flagged, all->count, all->count == 1 ? "" : "s");
  if (all->node_count) {
    page_printf(self, "%s%d node%s", flagged ? " and " : "", all->node_count,
                all->node_count == 1 ? "" : "s");
  }
  const int troubles = flagged + all->node_count;
  page_printf(self, !troubles       ? "Every card passed"
                    : troubles == 1 ? " needs attention"
                                    : " need attention");
  page_printf(
      self,
      "</h1><p>The latest record of each card, from %d node%s. A card is slow when any of "
      "its speeds is %d%% or more below the baseline of like cards.%s</div><div class=tiles>",
      all->host_count, all->host_count == 1 ? "" : "s", FLEET_SLOW_PERCENT,
      all->synthetic ? " This fleet is synthetic: its figures are made up." : "");
  write_tile(self, tally.passed, "good", "passed");
  write_tile(self, tally.failed, "bad", "failed");
  write_tile(self, tally.slow, "bad", "slow");
  write_tile(self, tally.inconclusive, "unsure", "inconclusive");
  write_tile(self, tally.silent_nodes, "bad", "silent nodes");
  write_tile(self, all->node_count - tally.silent_nodes, "bad", "nodes short of cards");
  page_printf(self, "</div></section>\n");
}

static void write_card_cells(page *self, const fleet_card *one) {
  const card *record = one->record;
  page_printf(self, "<td><span class='tag %s'>%s</span><td style='white-space:nowrap'>",
              one->slow ? "bad" : card_look(one->verdict), fleet_card_state(one));
  if (one->has_page)
    page_printf(self, "<a href='cards/%s/index.html'>", card_folder_of(record).text);
  page_printf(self, one->has_page ? "%s %s</a>" : "%s %s", record->host, record->identity.id);
}

static void write_evidence(page *self, const fleet_card *one) {
  const card *record = one->record;
  char causes[1024] = "";
  fleet_append_causes(one, causes, sizeof causes);
  page_printf(self, "<td>%s<small>%s</small><td>%s", record->identity.name, record->identity.uuid,
              causes);
  if (one->verdict == VERDICT_PASS || record->identity.simulated) return;
  const check_status sought = one->verdict == VERDICT_FAIL ? CHECK_FAILED : CHECK_SKIPPED;
  const check *first = record->checks;
  while (first->status != sought) first++;
  page_printf(self, "<small>%s</small>", first->detail);
}

static void write_attention(page *self, const fleet *all) {
  if (fleet_verdict(all) == VERDICT_PASS) return;
  page_printf(self,
              "<section id=attention><h2>Needs attention</h2><table><tr><th>State<th>Where"
              "<th style='width:370px'>Card<th>Why");
  for (const fleet_node *node = all->nodes; node < all->nodes + all->node_count; node++) {
    page_printf(self, "\n<tr><td><span class='tag bad'>node</span><td>%s<td><td>%s", node->name,
                node->problem);
  }
  for (int state = 0; states[state + 1]; state++) {
    for (const fleet_card *one = all->cards; one < all->cards + all->count; one++) {
      if (!is_in(one, state)) continue;
      page_printf(self, "\n<tr>");
      write_card_cells(self, one);
      write_evidence(self, one);
    }
  }
  page_printf(self, "</table></section>\n");
}

static void plot_spread(page *self, const fleet_group *group, check_id id) {
  static double percents[FLEET_MAX_CARDS];
  const int line = 100 - FLEET_SLOW_PERCENT;
  int count = 0;
  for (const fleet_card *one = group->cards; one < group->cards + group->count; one++) {
    if (!isnan(one->shares[id])) percents[count++] = 100 * one->shares[id];
  }
  if (count < 2) return;
  stats_sort(percents, count);
  plot_begin(self, check_kinds[id].title, false, SPREAD_WIDTH, SPREAD_HEIGHT);
  /* A very slow card sits on the bottom edge, so that the rest can still be told apart. */
  const double bottom = fmax(fmin(percents[0], line) - 2, 80);
  plot_printf(self, "$cards << END\n");
  for (int i = 0; i < count; i++) {
    const double percent = percents[count - 1 - i];
    const int look = !fleet_is_slow(percent / 100) ? 0 : percent >= bottom ? 1 : 2;
    plot_printf(self, "%d %.6g %d\n", i + 1, fmax(percent, bottom), look);
  }
  plot_printf(self,
              "END\nunset key\nset xlabel 'cards, fastest first'\nset ylabel '%% of %s %s'\n"
              "set xrange [%.6g:%.6g]\nset yrange [%.6g:%.6g]\nset xtics %d\n"
              "plot %d dt 2 lc rgb '" PLOT_VERMILION
              "',"
              " $cards using 1:($3 == 0 ? $2 : NaN) pt 7 ps %.2f lc rgb '" PLOT_BLUE
              "',"
              " '' using 1:($3 == 1 ? $2 : NaN) pt 5 ps 0.7 lc rgb '" PLOT_VERMILION
              "',"
              " '' using 1:($3 == 2 ? $2 : NaN) pt 11 ps 1 lc rgb '" PLOT_VERMILION "'\n",
              check_number_text(group->baselines[id]).text, check_kinds[id].unit,
              0.5 - 0.03 * count, 0.5 + 1.03 * count, bottom - 0.5, percents[count - 1] + 2,
              count <= 8 ? 1 : (int)pow(10, floor(log10(count / 1.5))) * 2, line,
              count > 50 ? 0.25 : 0.7);
  plot_end(self, NULL);
}

static void write_ranking(page *self, const fleet_group *group) {
  page_printf(self,
              "<details%s><summary>The ranking, by each card's weakest speed</summary>"
              "<div class=scroll><table class=ranks><tr><th class=number>Rank<th>State"
              "<th>Where<th class=number>Weakest<small>%% of baseline</small>",
              group->count <= OPEN_RANKING ? " open" : "");
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    if (isnan(group->baselines[id])) continue;
    page_printf(self, "<th class=number>%s<small>%s</small>", check_kinds[id].title,
                check_kinds[id].unit);
  }
  for (const fleet_card *one = group->cards; one < group->cards + group->count; one++) {
    page_printf(self, "\n<tr><td class=number>%s",
                check_number_text(one->rank ? one->rank : NAN).text);
    write_card_cells(self, one);
    page_printf(self, "<td class=number>%s", check_number_text(round(1000 * one->score) / 10).text);
    for (check_id id = 0; id < CHECK_COUNT; id++) {
      if (isnan(group->baselines[id])) continue;
      page_printf(self, "<td class='number%s'>%s", fleet_is_slow(one->shares[id]) ? " flagged" : "",
                  check_number_text(one->record->checks[id].figure).text);
    }
  }
  page_printf(self, "</table></div></details>");
}

static void write_group(page *self, const fleet_group *group) {
  const card *first = group->cards->record;
  const int figures = self->figure_count;
  self->synthetic = first->synthetic;
  page_printf(self, "<section><h2>%s ", first->identity.name);
  page_badge(self, first->identity.simulated);
  page_printf(self, "</h2><p>%d card%s at level %s.<div class=figures>", group->count,
              group->count == 1 ? "" : "s", first->level);
  for (check_id id = 0; id < CHECK_COUNT; id++) plot_spread(self, group, id);
  page_printf(self, "</div>");
  if (self->figure_count > figures) {
    page_printf(self,
                "<p class=note>Each axis gives the baseline. A card on or under the dashed "
                "line is slow, and a triangle is one below the plot's range.");
  }
  write_ranking(self, group);
  page_printf(self, "</section>\n");
}

static void write_body(page *self, const void *data) {
  const fleet *all = data;
  page_printf(self, "<nav><b>Headroom</b>Fleet qualification%s</nav><main>\n",
              all->synthetic ? ", synthetic" : "");
  write_verdict(self, all);
  write_attention(self, all);
  for (int i = 0; i < all->group_count; i++) write_group(self, &all->groups[i]);
  page_printf(self, "</main>");
}

bool fleet_write_page(fleet *self, const char *folder, int pages, diagnostic *error) {
  char cards[PATH_MAX];
  TEXT_SET(cards, "%s/cards", folder);
  for (int state = 0; states[state]; state++) {
    for (fleet_card *one = self->cards; one < self->cards + self->count && pages > 0; one++) {
      if (!is_in(one, state)) continue;
      if (!card_write_page(one->record, cards, error)) return false;
      one->has_page = true;
      pages--;
    }
  }
  return render_page((page){0}, folder, "Fleet qualification", write_body, self, error);
}
