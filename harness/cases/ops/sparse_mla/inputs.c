/* Only slots that some token selects are filled. The rest keep their NaN. */
#include <stdlib.h>

#include "harness/cases/ops/sparse_mla/sparse.h"

/* Some elements at the same place in each selected slot. */
typedef struct {
  const hr_tensor *cache;
  const int32_t *slots;
  hr_tensor view;
} slot_part;

static int64_t part_offset(int64_t row, const void *data) {
  const slot_part *part = data;
  const int64_t bytes = hr_dtype_bytes(part->cache->dtype);
  return attention_slot_offset(part->cache, part->slots[row]) * bytes /
         hr_dtype_bytes(part->view.dtype);
}

static void fill_part(slot_part part, int64_t count, int offset, hr_dtype dtype, int64_t length,
                      initializer values) {
  part.view = (hr_tensor){part.cache->data + offset, dtype, 1, {length}, {1}};
  workload_fill_rows(&part.view, &values, count, part_offset, &part);
}

/* Scales differ from group to group by up to three times, and are not powers of two. */
static void fill_packed(const workload *self, slot_part slots, int64_t count, initializer values) {
  const double scale = case_get(&self->spec, INPUTS) == INPUTS_FLAT ? 12 : 1.0 / 96;
  const initializer bytes = {values.kind, values.seed, values.centre / scale,
                             values.spread / scale};
  fill_part(slots, count, 0, HR_E4M3, HR_PACKED_E4M3_CHANNELS, bytes);
  fill_part(slots, count, HR_PACKED_SCALES_OFFSET, HR_F32,
            HR_PACKED_E4M3_CHANNELS / HR_PACKED_GROUP_CHANNELS,
            (initializer){INITIALIZE_UNIFORM, random_bits(values.seed, 0), scale, scale / 2});
  values.seed = random_bits(values.seed, 1);
  fill_part(slots, count, HR_PACKED_ROTARY_OFFSET, HR_BF16,
            HR_PACKED_CHANNELS - HR_PACKED_E4M3_CHANNELS, values);
}

static int ascending(const void *a, const void *b) {
  return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

/* Leaves each slot of `indices` once, and returns how many there are. */
static int64_t keep_distinct_slots(int32_t *indices, int64_t count) {
  qsort(indices, count, sizeof *indices, ascending);
  int64_t kept = 0;
  for (int64_t i = 0; i < count; i++) {
    if (indices[i] > (kept ? indices[kept - 1] : -1)) indices[kept++] = indices[i];
  }
  return kept;
}

bool sparse_generate(const workload *self) {
  const attention_batch batch = sparse_host_batch(self);
  const int64_t entries = batch.sequences * case_get(&self->spec, TOPK);
  int32_t *slots = malloc(entries * sizeof *slots);
  if (!slots) return false;
  memcpy(slots, sparse_state_of(self)->indices, entries * sizeof *slots);
  const int64_t count = keep_distinct_slots(slots, entries);
  const slot_part part = {.cache = &batch.k, .slots = slots};
  const initializer values = attention_values(self, &batch);
  if (sparse_is_packed(&self->spec)) {
    fill_packed(self, part, count, values);
  } else {
    fill_part(part, count, 0, batch.k.dtype, batch.head_dim, values);
  }
  free(slots);
  return attention_generate_queries(self, &batch);
}
