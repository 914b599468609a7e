#include "harness/history/gate/select/singles.h"

#include <string.h>

static bool find_at_base(const gate_sides *sides, const store_entry *run, bool *found,
                         diagnostic *error) {
  const store_run *base = runs_newest(&sides->base);
  for (int i = 0; !*found && i < sides->catalog.run_count; i++) {
    const store_entry *other = &sides->catalog.runs[i];
    store_tally tally;
    if (!store_same_checkout(&other->about, base) || runs_contain(&sides->reproducers, other) ||
        !store_same_text(other->about.cases_hash, run->about.cases_hash)) {
      continue;
    }
    if (!store_tally_run(sides->db, other->about.id, &tally, error)) return false;
    *found = tally.failed;
  }
  return true;
}

bool singles_failure_is_new(const gate_sides *sides, const pairing *paired, const store_entry *run,
                            store_address failure, bool *is_new, diagnostic *error) {
  result single;
  result other;
  bool known = false;
  if (!store_read_case(sides->db, failure, &single, error)) return false;
  for (int i = 0; !known && i < paired->pair_count; i++) {
    const pair_side *head = &paired->pairs[i].head;
    if (!result_is_finding(head->status)) continue;
    if (!store_read_case(sides->db, head->address, &other, error)) return false;
    known = strcmp(single.op, other.op) == 0 && strcmp(single.kernel, other.kernel) == 0;
  }
  if (!find_at_base(sides, run, &known, error)) return false;
  *is_new = !known;
  return true;
}
