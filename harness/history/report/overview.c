/* The top of the page: the verdict, what changed and what fails. And its foot, the runs. */
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe_cause.h"
#include "harness/history/report/page.h"

enum { ROWS_IN_SIGHT = 8, MAX_ROWS = 200, MAX_RUNS = 25 };

typedef struct {
  int passed, failed, refused, unchecked, simulated;
} totals;

static totals count_points(const survey *data) {
  totals sum = {0};
  for (int i = 0; i < data->point_count; i++) {
    const result_status status = data->points[i].status;
    sum.passed += status == STATUS_PASS;
    sum.failed += result_is_finding(status);
    sum.refused += result_is_refusal(status);
    sum.unchecked += status == STATUS_UNCHECKED;
    sum.simulated += data->points[i].device->simulated;
  }
  return sum;
}

static void write_headline(page *self, const totals *sum) {
  const gate_verdict verdict = self->gate->verdict;
  const bool bad = verdict == GATE_REGRESSION || sum->failed;
  const bool unsure = sum->unchecked || !sum->passed;
  page_printf(self, "<div class='verdict %s'><h1>", bad ? "bad" : unsure ? "unsure" : "good");
  if (verdict == GATE_REGRESSION) {
    page_printf(self, "&#10007; Regression");
  } else if (sum->failed) {
    page_printf(self, "&#10007; %d result%s", sum->failed, sum->failed == 1 ? " fails" : "s fail");
  } else if (unsure) {
    page_printf(self, "? No verdict: %s",
                sum->unchecked ? "some cases are unchecked" : "nothing ran");
  } else {
    page_printf(self, "&#10003; Nothing fails%s",
                verdict == GATE_PASS ? ", and nothing regressed" : "");
  }
  if (sum->simulated == self->data->point_count) page_badge(self, true);
  char text[1200];
  describe_verdict(self->gate, text, sizeof text);
  page_printf(self, "</h1><p><b>Gate: %s</b> &mdash; %s.</p>", gate_verdict_names[verdict], text);
  describe_side(&self->gate->sides.head, text, sizeof text);
  page_printf(self, "<p class=note>Head: %s.", *text ? text : "not found");
  describe_side(&self->gate->sides.base, text, sizeof text);
  if (*text) page_printf(self, " Base: %s.", text);
  for (int i = 0; i < self->gate->note_count; i++) page_printf(self, " %s", self->gate->notes[i]);
  page_printf(self, "</p></div>\n");
}

static void write_tile(page *self, int count, const char *look, const char *what) {
  page_printf(self, "<div class='tile %s'><b>%d</b>%s</div>", count ? look : "none", count, what);
}

static void write_tiles(page *self, const totals *sum) {
  page_printf(self, "<div class=tiles>");
  write_tile(self, sum->passed, "good", "passed");
  write_tile(self, sum->failed, "bad", "failed");
  write_tile(self, sum->refused, "plain", "refused");
  write_tile(self, sum->unchecked, "unsure", "unchecked");
  write_tile(self, sum->simulated, "simulated", "simulated: no times");
  write_tile(self, self->data->point_count - sum->simulated, "measured", "measured");
  page_printf(self, "</div>\n");
  if (!self->data->omitted) return;
  page_printf(self,
              "<p class=note>These counts and the plots leave out %ld more results, mostly the "
              "oldest. Narrow the report with --head.</p>",
              (long)self->data->omitted);
}

static void begin_row(page *self, int index, int count, const char *kind, const char *look) {
  if (index == ROWS_IN_SIGHT) {
    page_printf(self, "</table><details><summary>%d more%s</summary>", count - index,
                count > MAX_ROWS ? "; `gate --json` and `export` list them all" : "");
  }
  if (index == 0 || index == ROWS_IN_SIGHT) page_printf(self, "<table class=list>");
  page_printf(self, "<tr><td><span class='tag %s'>%s</span><td>", look, kind);
}

static void end_row(page *self, int index, int count) {
  if (index + 1 < count && index + 1 < MAX_ROWS) return;
  page_printf(self, index >= ROWS_IN_SIGHT ? "</table></details>\n" : "</table>\n");
}

static void write_place(page *self, const char *kernels, const char *devices, bool simulated) {
  page_printf(self, "<small>%s%s%s ", kernels, *kernels ? " on " : "", devices);
  page_badge(self, simulated);
  page_printf(self, "</small>");
}

static void write_row(page *self, int index, int count, const char *kind, const char *look,
                      const result *row, const char *detail) {
  begin_row(self, index, count, kind, look);
  page_printf(self, "%s", row->name);
  write_place(self, row->kernel, describe_device(&row->device), row->device.simulated);
  page_printf(self, "<td>%s", detail);
  if (strcmp(look, "good") != 0) page_reproducer(self, row->reproducer);
  end_row(self, index, count);
}

static void write_causes(page *self) {
  const gate_outcome *gate = self->gate;
  if (!gate->cause_count) return;
  char commit[100];
  describe_head_commit(gate, commit, sizeof commit);
  page_printf(self, "<h3>What changed: %s (%d)%s%s</h3>", gate_role_titles[ROLE_FINDING],
              gate->role_counts[ROLE_FINDING], *commit ? " at " : "", commit);
  for (int i = 0; i < gate->cause_count && i < MAX_ROWS; i++) {
    const gate_cause *cause = &gate->causes[i];
    cause_words words;
    if (!describe_cause(gate, cause, &words, &self->error)) return;
    const result *example = &words.example.row;
    begin_row(self, i, gate->cause_count, words.example.kind, "bad");
    page_printf(self, "%s", *words.summary ? words.summary : example->name);
    write_place(self, words.kernels, words.devices, example->device.simulated);
    page_printf(self, "<td>");
    if (*words.summary) page_printf(self, "<small>Such as %s</small>", example->name);
    page_printf(self, "%s", words.example.detail);
    if (cause->shrunk) page_printf(self, "<small>Shrunk to %s</small>", cause->shrunk->name);
    page_reproducer(self, words.command);
    end_row(self, i, gate->cause_count);
  }
}

static void write_changes(page *self) {
  static const char *const looks[] = {"bad", "unsure", "plain", "good"};
  write_causes(self);
  for (change_role role = ROLE_UNCHECKED; role < ROLE_SUSPECT; role++) {
    const int count = self->gate->role_counts[role];
    if (count) page_printf(self, "<h3>What changed: %s (%d)</h3>", gate_role_titles[role], count);
    for (int i = 0; i < count && i < MAX_ROWS; i++) {
      change_words words;
      if (!describe_change(self->gate, gate_changes_in(self->gate, role) + i, &words,
                           &self->error)) {
        return;
      }
      write_row(self, i, count, words.kind, looks[role], &words.row, words.detail);
    }
  }
}

static bool needs_attention(const report_point *point) {
  return result_is_finding(point->status) || point->status == STATUS_UNCHECKED;
}

static int by_status(const report_point *a, const report_point *b) {
  return PAGE_ORDER(a->status, b->status);
}

static void write_failures(page *self) {
  const int count = page_select(self, needs_attention, by_status);
  if (count) page_printf(self, "<h3>Failing or unchecked now (%d)</h3>", count);
  result row;
  for (int i = 0; i < count && i < MAX_ROWS; i++) {
    if (!page_read(self, self->data->points[i].address, &row)) return;
    const result_outcome *outcome = &row.outcome;
    write_row(
        self, i, count,
        outcome->fault ? result_fault_names[outcome->fault] : result_status_names[outcome->status],
        result_is_finding(outcome->status) ? "bad" : "unsure", &row, outcome->reason);
  }
}

void overview_write(page *self) {
  const totals sum = count_points(self->data);
  page_printf(self, "<section id=verdict>");
  write_headline(self, &sum);
  write_tiles(self, &sum);
  write_changes(self);
  write_failures(self);
  page_printf(self, "</section>\n");
}

void runs_table_write(page *self) {
  const store_catalog *catalog = &self->data->catalog;
  page_printf(self,
              "<section id=runs><h2>Runs</h2><p>The newest of the %d in the database.</p>"
              "<table><tr><th>Run<th>Started (UTC)<th>Label<th>Suite<th>Commit<th>Devices",
              catalog->run_count);
  for (int i = catalog->run_count - 1; i >= 0 && i >= catalog->run_count - MAX_RUNS; i--) {
    const store_entry *entry = &catalog->runs[i];
    const store_run *run = &entry->about;
    char started[17];
    char commit[11];
    TEXT_SET(started, "%s", run->started_at);
    TEXT_SET(commit, "%s", run->commit ? run->commit : "");
    if (strlen(started) > 10) started[10] = ' ';
    page_printf(self, "\n<tr><td>%ld<td>%s%s<td>%s<td>%s<td><code>%s</code>%s<td>", (long)run->id,
                started, run->finished_at ? "" : " (unfinished)", run->label, run->suite, commit,
                run->dirty ? " and changes" : "");
    for (int j = 0; j < entry->device_count && j < ROWS_IN_SIGHT; j++) {
      page_printf(self, "%s%s", j ? ", " : "",
                  describe_device(&catalog->devices[entry->devices[j]].identity));
    }
    if (entry->device_count > ROWS_IN_SIGHT) page_printf(self, ", &hellip;");
  }
  page_printf(self, "</table></section>\n");
}
