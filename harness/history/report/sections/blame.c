/* The source lines in which a counter grew most, from what `--by-line` stored. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/history/report/sections/sections.h"
#include "harness/history/store/lines.h"

enum { MAX_ROWS = 5 };

typedef struct {
  const char *place;
  json_object *counters;
  int64_t amount;
  bool is_matched;
  int64_t base; /* for a line of the head: its match's amount, or 0 */
} source_line;

typedef struct {
  json_object *by_place; /* NULL if the side has no lines */
  int count;
  source_line *lines;
} side_lines;

static bool read_side(page *self, store_address address, const char *counter, side_lines *side) {
  if (!store_read_lines(self->gate->sides.db, address, &side->by_place, &self->error)) return false;
  if (!json_object_is_type(side->by_place, json_type_object)) return true;
  json_object_object_foreach(side->by_place, place, counters) {
    const int64_t amount = json_object_get_int64(json_get(counters, counter));
    if (amount <= 0) continue;
    source_line *added = ARRAY_APPEND(side->lines, side->count, &self->error);
    if (!added) return false;
    *added = (source_line){.place = place, .counters = counters, .amount = amount};
  }
  return true;
}

static bool has_same_place(const source_line *a, const source_line *b) {
  return strcmp(a->place, b->place) == 0;
}

/* An edit moves the lines below it. They keep their counters, and all of their place but numbers.
 */
static bool has_only_moved(const source_line *a, const source_line *b) {
  static const char digits[] = "0123456789";
  if (a->amount != b->amount) return false;
  const char *left = a->place;
  const char *right = b->place;
  while (*(left += strspn(left, digits)) == *(right += strspn(right, digits)) && *left) {
    left++;
    right++;
  }
  return *left == *right && json_object_equal(a->counters, b->counters);
}

static bool is_unchanged(const source_line *a, const source_line *b) {
  return a->amount == b->amount && has_same_place(a, b);
}

static void match(side_lines *head, side_lines *base,
                  bool (*same)(const source_line *, const source_line *)) {
  for (int i = 0; i < head->count; i++) {
    source_line *line = &head->lines[i];
    for (int j = 0; j < base->count && !line->is_matched; j++) {
      if (base->lines[j].is_matched || !same(line, &base->lines[j])) continue;
      line->is_matched = base->lines[j].is_matched = true;
      line->base = base->lines[j].amount;
    }
  }
}

static int most_grown_first(const void *a, const void *b) {
  const source_line *left = a;
  const source_line *right = b;
  return PAGE_ORDER(right->amount - right->base, left->amount - left->base)
             ?: strverscmp(left->place, right->place);
}

static void write_lines(page *self, const gate_change *change, const side_lines *head,
                        bool has_base) {
  page_printf(self,
              "<div class=scroll><table class=lines><tr><th>%s %s%s<th class=number>Head<th "
              "class=number>Of all",
              has_base ? "Lines that grew most in" : "Lines with the most",
              policy_metric_name(change->metric), has_base ? "" : " (the base has no lines)");
  if (has_base) page_printf(self, "<th class=number>Base");
  for (int i = 0; i < head->count && i < MAX_ROWS && head->lines[i].amount > head->lines[i].base;
       i++) {
    const source_line *line = &head->lines[i];
    page_printf(self, "<tr><td><code>%s</code><td class=number>", line->place);
    page_count(self, line->amount);
    page_printf(self, "<td class=number>%g%%", 100 * (double)line->amount / change->head);
    if (!has_base) continue;
    page_printf(self, "<td class=number>");
    page_count(self, line->base);
  }
  page_printf(self, "</table></div>");
}

void blame_write(page *self, const gate_change *change) {
  if (change->metric >= COUNTER_COUNT) return;
  const char *counter = policy_metric_name(change->metric);
  side_lines head = {0};
  side_lines base = {0};
  if (read_side(self, change->address, counter, &head) && head.count &&
      read_side(self, change->base_address, counter, &base)) {
    match(&head, &base, is_unchanged);
    match(&head, &base, has_only_moved);
    match(&head, &base, has_same_place);
    qsort(head.lines, head.count, sizeof *head.lines, most_grown_first);
    write_lines(self, change, &head, base.by_place);
  } else {
    page_printf(self,
                "<small>After a run of this case with --by-line, the report names its worst source "
                "lines here.</small>");
  }
  json_object_put(head.by_place);
  json_object_put(base.by_place);
  free(head.lines);
  free(base.lines);
}
