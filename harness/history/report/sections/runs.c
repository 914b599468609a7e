/* The foot of the page: the newest runs, and the side of the gate that each is on. */
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/sections/sections.h"

enum { MAX_RUNS = 200, MAX_DEVICES = 8 };

static bool is_on_side(const run_set *side, const store_run *run) {
  for (int i = 0; i < side->count; i++) {
    if (strcmp(side->runs[i]->about.uid, run->uid) == 0) return true;
  }
  return false;
}

void runs_table_write(page *self) {
  const store_catalog *catalog = &self->data->catalog;
  const gate_sides *sides = &self->gate->sides;
  page_table_begin(self, "#Run|=Side|Started (UTC)|=Label|=Suite|Commit|Devices");
  for (int i = catalog->run_count - 1; i >= 0 && i >= catalog->run_count - MAX_RUNS; i--) {
    const store_entry *entry = &catalog->runs[i];
    const store_run *run = &entry->about;
    char started[17];
    char commit[11];
    TEXT_SET(started, "%s", run->started_at);
    TEXT_SET(commit, "%s", run->commit ?: "");
    if (strlen(started) > 10) started[10] = ' ';
    page_printf(
        self,
        "\n<tr><td class=number>%ld<td>%s<td>%s%s<td>%s<td>%s<td><code>%s</code>%s<td class=name>",
        (long)run->id,
        is_on_side(&sides->head, run)   ? "head"
        : is_on_side(&sides->base, run) ? "base"
                                        : "",
        started, run->finished_at ? "" : " (unfinished)", run->label, run->suite, commit,
        run->dirty ? " and changes" : "");
    for (int j = 0; j < entry->device_count && j < MAX_DEVICES; j++) {
      page_printf(self, "%s%s", j ? ", " : "",
                  describe_device(&catalog->devices[entry->devices[j]].identity));
    }
    if (entry->device_count > MAX_DEVICES) page_printf(self, ", &hellip;");
  }
  page_table_end(self, MAX_RUNS, catalog->run_count);
}
