/* What the gate found, by cause and one by one, and its other changes. Then what fails now. */
#include "harness/base/text.h"
#include "harness/history/gate/output/describe_cause.h"
#include "harness/history/report/sections/sections.h"
#include "harness/history/report/sections/tally.h"

enum { CAUSES_IN_SIGHT = 8, MAX_ROWS = 1000 };

static void write_cause(page *self, const gate_cause *cause) {
  const gate_outcome *gate = self->gate;
  const gate_change *finding = &gate->changes[cause->example];
  cause_words words;
  if (self->error.code || !describe_cause(gate, cause, &words, &self->error)) return;
  const result *example = &words.example.row;
  page_printf(self, "<article class='cause bad'><h4><span class=tag>%s</span> %s",
              words.example.kind, *words.summary ? words.summary : example->name);
  histories_link(self, finding);
  page_printf(self, "</h4><small>%s%s%s ", words.kernels, *words.kernels ? " on " : "",
              words.devices);
  page_badge(self, example->device.simulated);
  page_printf(self, "</small><p>");
  if (*words.summary) page_printf(self, "<small>Such as %s</small>", example->name);
  page_printf(self, "%s", words.example.detail);
  if (cause->shrunk) page_printf(self, "<small>Shrunk to %s</small>", cause->shrunk->name);
  page_printf(self, "</p>");
  page_reproducer(self, words.command);
  blame_write(self, finding);
  page_printf(self, "</article>\n");
}

static void write_causes(page *self) {
  const gate_outcome *gate = self->gate;
  char commit[100];
  describe_head_commit(gate, commit, sizeof commit);
  page_printf(self, "<h3>%s (%d)%s%s</h3>", gate_role_titles[ROLE_FINDING],
              gate->role_counts[ROLE_FINDING], *commit ? " at " : "", commit);
  const int count = gate->cause_count < GATE_SHOWN_CAUSES ? gate->cause_count : GATE_SHOWN_CAUSES;
  for (int i = 0; i < count; i++) {
    if (i == CAUSES_IN_SIGHT) {
      page_printf(self, "<details><summary>The next %d of %d causes</summary>", count - i,
                  gate->cause_count);
    }
    write_cause(self, &gate->causes[i]);
  }
  if (count > CAUSES_IN_SIGHT) page_printf(self, "</details>");
}

static void write_result(page *self, const char *kind, const char *look, const result *row) {
  page_printf(self,
              "\n<tr><td><span class='tag %s'>%s</span><td class=name>%s<td>%s<td class=device>%s",
              look, kind, row->name, row->kernel, describe_device(&row->device));
}

static void write_changes(page *self, change_role role) {
  static const char *const looks[] = {"bad", "unsure", "plain", "good", "unsure"};
  const int count = self->gate->role_counts[role];
  page_printf(self, "<details id=changes-%d%s><summary>%s (%d)</summary>", role,
              role == ROLE_UNCHECKED ? " open" : "",
              role == ROLE_FINDING ? "Every finding" : gate_role_titles[role], count);
  page_table_begin(self, "=Kind|Case|=Kernel|=Device|=Metric|#Change|Detail");
  for (int i = 0; i < count && i < MAX_ROWS; i++) {
    const gate_change *change = gate_changes_in(self->gate, role) + i;
    change_words words;
    if (self->error.code || !describe_change(self->gate, change, &words, &self->error)) return;
    write_result(self, words.kind, looks[role], &words.row);
    char percent[32] = "";
    if (change->base > 0 && change->head >= 0)
      TEXT_SET(percent, "%+.1f%%", gate_change_percent(change));
    page_printf(self, "<td>%s<td class=number>%s<td class=name>%s",
                policy_metric_name(change->metric), percent, words.detail);
    if (role == ROLE_FINDING) histories_link(self, change);
  }
  page_table_end(self, MAX_ROWS, count);
  page_printf(self, "</details>");
}

void findings_write(page *self) {
  if (self->gate->cause_count) write_causes(self);
  for (change_role role = ROLE_FINDING; role < ROLE_COUNT; role++) {
    /* A single finding has been shown whole. */
    if (self->gate->role_counts[role] > (role == ROLE_FINDING)) write_changes(self, role);
  }
}

static bool needs_attention(const report_point *point) {
  return tally_kind_of(point->status) <= TALLY_UNCHECKED;
}

static int by_status(const report_point *a, const report_point *b) {
  return PAGE_ORDER(a->status, b->status);
}

void failures_write(page *self) {
  const int count = page_select(self, needs_attention, by_status);
  if (!count) return;
  page_printf(self, "<p class=lead>%d failing or unchecked, whether or not the base was too.</p>",
              count);
  page_table_begin(self, "=Status|Case|=Kernel|=Device|Reason");
  result row;
  for (int i = 0; i < count && i < MAX_ROWS; i++) {
    if (!page_read(self, self->data->points[i].address, &row)) return;
    const result_outcome *outcome = &row.outcome;
    write_result(
        self,
        outcome->fault ? result_fault_names[outcome->fault] : result_status_names[outcome->status],
        result_is_finding(outcome->status) ? "bad" : "unsure", &row);
    page_printf(self, "<td class=reason>%s", outcome->reason);
    page_reproducer(self, row.reproducer);
  }
  page_table_end(self, MAX_ROWS, count);
}
