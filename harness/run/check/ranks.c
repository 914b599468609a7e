#include "harness/run/check/ranks.h"

#include <string.h>

#include "reference/element.h"

bool ranks_check(const workload *whole, const workload *local, int ranks, diagnostic *why) {
  if (local->buffer_count != whole->buffer_count)
    return no_verdict(why, "a rank has other tensors than the whole case");
  for (int i = 0; i < whole->buffer_count; i++) {
    const workload_buffer *buffer = &whole->buffers[i];
    const workload_buffer *part = &local->buffers[i];
    if (strcmp(part->name, buffer->name) != 0 || part->rows != buffer->rows ||
        part->dtype != buffer->dtype || part->input != buffer->input ||
        part->output != buffer->output) {
      return no_verdict(why, "a rank's '%s' differs from the whole case's in more than its heads",
                        buffer->name);
    }
    const int64_t cut = dimension_size(&buffer->columns, ranks);
    const int64_t held = dimension_size(&part->columns, 1);
    if (cut == 0 && buffer->row_bytes > 0)
      return no_verdict(why, "a rank's part of '%s' is empty", buffer->name);
    if (cut != held) {
      return no_verdict(why, "a rank's part of '%s' has %ld columns, and its kernel expects %ld",
                        buffer->name, cut, held);
    }
  }
  return true;
}

void ranks_cut_inputs(const workload *whole, const workload *local, shard part) {
  for (int i = 0; i < whole->buffer_count; i++) {
    const workload_buffer *buffer = &whole->buffers[i];
    const workload_buffer *own = &local->buffers[i];
    for (int64_t nth = 0; buffer->input && nth < workload_live_rows(buffer); nth++) {
      const int64_t row = workload_live_row(buffer, nth);
      dimension_slice(&buffer->columns, part, buffer->element_bytes,
                      workload_input_bytes(buffer) + row * buffer->pitch,
                      workload_input_bytes(own) + row * own->pitch);
    }
  }
}

void ranks_clear_outputs(const workload *whole) {
  for (int i = 0; i < whole->buffer_count; i++) {
    if (whole->buffers[i].output) workload_poison(&whole->buffers[i]);
  }
}

/* The ranks that hold an element are neighbours. */
static bool previous_rank_holds(const dimension *columns, shard part, int64_t column) {
  return part.rank > 0 &&
         dimension_to_local(columns, (shard){part.rank - 1, part.ranks}, column) >= 0;
}

/* The sum is rounded only once. The last rank's term is not kept, so that it can be replaced. */
static void add_row(const workload_buffer *buffer, shard part, int64_t row, const char *terms) {
  const dimension *columns = &buffer->columns;
  double *sums = buffer->sums + row * dimension_size(columns, 1);
  char *target = buffer->host + row * buffer->pitch;
  for (int64_t i = 0, count = dimension_size(columns, part.ranks); i < count; i++) {
    const int64_t column = dimension_to_global(columns, part, i);
    double sum = element_load(buffer->dtype, terms + i * buffer->element_bytes);
    if (previous_rank_holds(columns, part, column)) sum += sums[column];
    if (part.rank + 1 < part.ranks) sums[column] = sum;
    element_store(buffer->dtype, target + column * buffer->element_bytes, sum);
  }
}

static bool row_agrees(const workload_buffer *buffer, shard part, int64_t row, const char *values) {
  const dimension *columns = &buffer->columns;
  const int64_t count = dimension_size(columns, part.ranks);
  if (count * part.ranks == dimension_size(columns, 1)) return true; /* nothing is held twice */
  const char *earlier = buffer->host + row * buffer->pitch;
  const int size = buffer->element_bytes;
  for (int64_t i = 0; i < count; i++) {
    const int64_t column = dimension_to_global(columns, part, i);
    if (previous_rank_holds(columns, part, column) &&
        memcmp(earlier + column * size, values + i * size, size) != 0) {
      return false;
    }
  }
  return true;
}

void ranks_gather_outputs(const workload *whole, const workload *local, shard part,
                          const char **disagreement) {
  for (int i = 0; i < whole->buffer_count; i++) {
    const workload_buffer *buffer = &whole->buffers[i];
    for (int64_t nth = 0; buffer->output && nth < workload_live_rows(buffer); nth++) {
      const int64_t row = workload_live_row(buffer, nth);
      const char *values = local->buffers[i].host + row * local->buffers[i].pitch;
      if (buffer->summed) {
        add_row(buffer, part, row, values);
        continue;
      }
      if (!row_agrees(buffer, part, row, values)) *disagreement = buffer->name;
      dimension_place(&buffer->columns, part, buffer->element_bytes, values,
                      buffer->host + row * buffer->pitch);
    }
  }
}
