#include "harness/cases/shard/dimension.h"

#include <string.h>

dimension dimension_plain(int64_t size, hr_sharding mode) {
  return dimension_composite(1, size, 1, mode);
}

dimension dimension_composite(int64_t outer, int64_t parallel, int64_t inner, hr_sharding mode) {
  return (dimension){1, {{outer, parallel, inner, mode}}};
}

bool dimension_concatenate(dimension *self, const dimension *next) {
  const int added = next->count;
  if (self->count + added > DIMENSION_MAX_SEGMENTS) return false;
  for (int i = 0; i < added; i++) self->segments[self->count++] = next->segments[i];
  return true;
}

int64_t shard_units(int64_t units, hr_sharding mode, int ranks) {
  if (mode == HR_SHARD_REPLICATE) return units;
  if (units % ranks == 0) return units / ranks;
  return mode == HR_SHARD_GROUPS && ranks % units == 0;
}

bool dimension_can_shard(const dimension *self, int ranks) {
  for (int i = 0; i < self->count; i++) {
    const dimension_segment *segment = &self->segments[i];
    if (segment->parallel && !shard_units(segment->parallel, segment->mode, ranks)) return false;
  }
  return true;
}

/* What a rank holds of one segment: `count` runs of `length` elements, `pitch` apart. */
typedef struct {
  int64_t first, length, pitch, count;
} runs;

static runs runs_of(const dimension *self, int index, shard part) {
  int64_t start = 0;
  for (const dimension_segment *before = self->segments; before < self->segments + index;
       before++) {
    start += before->outer * before->parallel * before->inner;
  }
  const dimension_segment *segment = &self->segments[index];
  const int64_t first_unit =
      segment->mode == HR_SHARD_REPLICATE ? 0 : part.rank * segment->parallel / part.ranks;
  return (runs){
      .first = start + first_unit * segment->inner,
      .length = shard_units(segment->parallel, segment->mode, part.ranks) * segment->inner,
      .pitch = segment->parallel * segment->inner,
      .count = segment->outer,
  };
}

int64_t dimension_size(const dimension *self, int ranks) {
  int64_t size = 0;
  for (int i = 0; i < self->count; i++) {
    const runs held = runs_of(self, i, (shard){0, ranks});
    size += held.count * held.length;
  }
  return size;
}

int64_t dimension_to_global(const dimension *self, shard part, int64_t local) {
  for (int i = 0; i < self->count; i++) {
    const runs held = runs_of(self, i, part);
    if (held.length && local < held.count * held.length) {
      return held.first + local / held.length * held.pitch + local % held.length;
    }
    local -= held.count * held.length;
  }
  return -1;
}

int64_t dimension_to_local(const dimension *self, shard part, int64_t global) {
  int64_t start = 0;
  for (int i = 0; i < self->count; i++) {
    const runs held = runs_of(self, i, part);
    const int64_t offset = global - held.first;
    if (offset >= 0 && offset < held.count * held.pitch && offset % held.pitch < held.length) {
      return start + offset / held.pitch * held.length + offset % held.pitch;
    }
    start += held.count * held.length;
  }
  return -1;
}

static void copy_runs(const dimension *self, shard part, size_t element_bytes, const char *source,
                      char *target, bool to_global) {
  size_t local = 0;
  for (int i = 0; i < self->count; i++) {
    const runs held = runs_of(self, i, part);
    const size_t bytes = (size_t)held.length * element_bytes;
    for (int64_t run = 0; run < held.count; run++, local += bytes) {
      const size_t global = (size_t)(held.first + run * held.pitch) * element_bytes;
      memcpy(target + (to_global ? global : local), source + (to_global ? local : global), bytes);
    }
  }
}

void dimension_slice(const dimension *self, shard part, size_t element_bytes, const void *global,
                     void *local) {
  copy_runs(self, part, element_bytes, global, local, false);
}

void dimension_place(const dimension *self, shard part, size_t element_bytes, const void *local,
                     void *global) {
  copy_runs(self, part, element_bytes, local, global, true);
}
