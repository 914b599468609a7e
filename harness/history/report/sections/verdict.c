/* The top of the page: the gate's verdict, in its own words, and the results in sum. */
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/sections/sections.h"
#include "harness/history/report/sections/tally.h"

static void write_headline(page *self, const tally *sum) {
  const gate_outcome *gate = self->gate;
  const int failed = sum->counts[TALLY_FAILED];
  const char *doubt = NULL;
  if (gate->verdict == GATE_INCONCLUSIVE && gate->sides.base.count)
    doubt = "the gate is inconclusive";
  if (!sum->counts[TALLY_PASSED]) doubt = "nothing ran";
  if (sum->counts[TALLY_UNCHECKED]) doubt = "some cases are unchecked";
  const bool bad = gate->verdict == GATE_REGRESSION || failed;
  page_printf(self, "<div class='verdict %s'><h1>", bad ? "bad" : doubt ? "unsure" : "good");
  if (gate->verdict == GATE_REGRESSION) {
    page_printf(self, "&#10007; Regression");
  } else if (failed) {
    page_printf(self, "&#10007; %d result%s", failed, failed == 1 ? " fails" : "s fail");
  } else if (doubt) {
    page_printf(self, "? No verdict: %s", doubt);
  } else {
    page_printf(self, "&#10003; Nothing fails%s",
                gate->verdict == GATE_PASS ? ", and nothing regressed" : "");
  }
}

static void write_gate(page *self) {
  const gate_outcome *gate = self->gate;
  char text[1200];
  describe_verdict(gate, text, sizeof text);
  page_printf(self, "<p><b>Gate: %s</b> &mdash; %s.", gate_verdict_names[gate->verdict], text);
  if (gate->cause_count) page_printf(self, " <a href=#findings>See the findings</a>");
  describe_side(&gate->sides.head, text, sizeof text);
  page_printf(self, "</p><p class=note>Head: %s.", *text ? text : "not found");
  describe_side(&gate->sides.base, text, sizeof text);
  if (*text) page_printf(self, " Base: %s.", text);
  for (int i = 0; i < gate->note_count; i++) page_printf(self, " %s", gate->notes[i]);
  page_printf(self, "</p>");
}

static void write_sum(page *self, const tally *sum, int simulated) {
  const survey *data = self->data;
  page_printf(self, "<p class=note>On this page: %s.", tally_look_of(sum).words);
  if (simulated) {
    page_printf(self, " Not measured: %d simulated result%s, since times need a GPU.", simulated,
                page_plural(simulated));
  }
  if (data->other_branch_runs) {
    page_printf(self,
                " It leaves out %d run%s of commits that the head lacks; --head shows any run.",
                data->other_branch_runs, page_plural(data->other_branch_runs));
  }
  if (data->omitted) {
    page_printf(
        self, " It leaves out %ld more results, mostly the oldest. Narrow the report with --head.",
        (long)data->omitted);
  }
  page_printf(self, "</p>");
}

void verdict_write(page *self) {
  const survey *data = self->data;
  tally sum = {0};
  int simulated = 0;
  for (int i = 0; i < data->point_count; i++) {
    tally_add(&sum, data->points[i].status);
    simulated += data->points[i].device->simulated;
  }
  write_headline(self, &sum);
  if (simulated && simulated == data->point_count) page_badge(self, true);
  page_printf(self, "</h1>");
  write_gate(self);
  if (data->point_count) write_sum(self, &sum, simulated);
  page_printf(self, "</div>");
}
