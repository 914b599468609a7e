#include <stdlib.h>

#include "harness/base/random.h"
#include "harness/cases/ops/attention/paged.h"

void page_table_choose(uint64_t seed, int64_t pool, int64_t used, int32_t *pages) {
  for (int64_t i = 0; i < used; i++) {
    const int64_t begin = i * pool / used;
    const int64_t end = (i + 1) * pool / used;
    pages[i] = (int32_t)(i == used - 1 ? pool - 1 : begin + random_below(seed, i, end - begin));
  }
}

/* The used pages and their neighbours are touched, so that a read just past a page meets NaN. */
static bool mark_touched(workload *self, int64_t pool, const int32_t *pages, int64_t used) {
  paged_state *state = paged_state_of(self);
  state->touched_pages = workload_calloc(self, 3 * used, sizeof *state->touched_pages);
  if (!state->touched_pages) return false;
  int64_t next = 0;
  for (int64_t i = 0; i < used; i++) {
    if (next < pages[i] - 1) next = pages[i] - 1;
    for (; next <= (int64_t)pages[i] + 1 && next < pool; next++) {
      state->touched_pages[state->touched_count++] = (int32_t)next;
    }
  }
  return true;
}

void page_table_shuffle(uint64_t seed, int32_t *pages, int64_t count) {
  for (int64_t i = count - 1; i > 0; i--) {
    const int64_t other = random_below(seed, i, i + 1);
    const int32_t page = pages[i];
    pages[i] = pages[other];
    pages[other] = page;
  }
}

bool page_table_make(workload *self, int64_t columns) {
  const int64_t batch = case_get(&self->spec, BATCH);
  const int64_t pool = case_get(&self->spec, POOL_PAGES);
  const int64_t page_size = case_get(&self->spec, PAGE_SIZE);
  const int32_t *kv_lens = paged_state_of(self)->kv_lens;
  const uint64_t seed = workload_seed(self, TENSOR_PAGE_TABLE);
  int64_t used = 0;
  for (int64_t i = 0; i < batch; i++) used += pages_for(kv_lens[i], page_size);

  int32_t *table = paged_state_of(self)->page_table =
      workload_calloc(self, batch * columns, sizeof *table);
  int32_t *pages = calloc(used + 1, sizeof *pages);
  bool ok = table && pages;
  if (ok) {
    page_table_choose(seed, pool, used, pages);
    ok = mark_touched(self, pool, pages, used);
    page_table_shuffle(random_bits(seed, 0), pages, used);
  }
  const int32_t *next = pages;
  for (int64_t entry = 0; ok && entry < batch * columns; entry++) {
    const bool in_use = entry % columns < pages_for(kv_lens[entry / columns], page_size);
    const int32_t garbage = entry % 2 ? -1 : INT32_MAX;
    table[entry] = in_use ? *next++ : garbage;
  }
  free(pages);
  return ok;
}
