#include "harness/cases/suite/case_list.h"

#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/random.h"
#include "harness/base/text.h"
#include "harness/cases/suite/selection.h"

enum { SLOT_COUNT = 1 << 21 }; /* over twice the limit; untouched pages cost nothing */

static bool same_case(const test_case *a, const test_case *b) {
  for (int i = 0; a->op == b->op && a->op->axes[i]; i++) {
    if (!axis_same(a->op->axes[i], a->values[i], b->values[i])) return false;
  }
  return a->op == b->op;
}

static uint64_t hash_of(const test_case *spec) {
  uint64_t hash = text_hash(TEXT_HASH_START, spec->op->name, strlen(spec->op->name));
  for (int i = 0; spec->op->axes[i]; i++) {
    hash = random_bits(hash, selection_value_bits(spec->op->axes[i], spec->values[i]));
  }
  return hash;
}

bool case_list_add(case_list *self, const test_case *spec, bool gpu_only, diagnostic *error) {
  if (!self->slots) self->slots = calloc(SLOT_COUNT, sizeof *self->slots);
  if (!self->slots) return out_of_memory(error);
  if (self->count == CASE_LIST_LIMIT) return bad_input(error, "more than a million cases");
  uint64_t slot = hash_of(spec) % SLOT_COUNT;
  for (; self->slots[slot]; slot = (slot + 1) % SLOT_COUNT) {
    listed_case *listed = &self->items[self->slots[slot] - 1];
    if (!same_case(&listed->spec, spec)) continue;
    listed->gpu_only &= gpu_only;
    return true;
  }
  listed_case *added = ARRAY_APPEND(self->items, self->count, error);
  if (!added) return false;
  *added = (listed_case){*spec, gpu_only};
  self->slots[slot] = self->count;
  return true;
}

void case_list_free(case_list *self) {
  free(self->items);
  free(self->slots);
  *self = (case_list){0};
}

typedef struct {
  double cost;
  int index;
} costed_case;

/* In FLOPs. Making and moving a byte takes about as long as ten, and any case has a set-up. */
static bool estimate_cost(const test_case *spec, double *cost) {
  workload load = {.spec = *spec};
  const bool ok = op_describe(&load);
  *cost = 1e7 + load.flops + 10 * load.bytes;
  workload_free(&load);
  return ok;
}

static int dearest_first(const void *left, const void *right) {
  const costed_case *a = left;
  const costed_case *b = right;
  return a->cost != b->cost ? (a->cost < b->cost) - (a->cost > b->cost) : a->index - b->index;
}

/* Each case in turn goes to the part that has least so far. */
static void assign_parts(const costed_case *cases, int case_count, double *loads, int parts,
                         int *part_of) {
  for (int i = 0; i < case_count; i++) {
    int lightest = 0;
    for (int part = 1; part < parts; part++) {
      if (loads[part] < loads[lightest]) lightest = part;
    }
    loads[lightest] += cases[i].cost;
    part_of[cases[i].index] = lightest + 1;
  }
}

bool case_list_keep_shard(case_list *self, int index, int count, diagnostic *error) {
  if (count == 1) return true;
  costed_case *cases = calloc(self->count + 1, sizeof *cases);
  int *part_of = calloc(self->count + 1, sizeof *part_of);
  double *loads = calloc(count, sizeof *loads);
  bool ok = cases && part_of && loads;
  for (int i = 0; ok && i < self->count; i++) {
    cases[i].index = i;
    ok = estimate_cost(&self->items[i].spec, &cases[i].cost);
  }
  if (ok) {
    qsort(cases, self->count, sizeof *cases, dearest_first);
    assign_parts(cases, self->count, loads, count, part_of);
    int kept = 0;
    for (int i = 0; i < self->count; i++) {
      if (part_of[i] == index) self->items[kept++] = self->items[i];
    }
    self->count = kept;
  }
  free(cases);
  free(part_of);
  free(loads);
  return ok || out_of_memory(error);
}
