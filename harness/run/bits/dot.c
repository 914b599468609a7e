#include "harness/run/bits/dot.h"

#include <stdlib.h>

enum { A, B, C, D, MATRIX_COUNT };

/* The four matrices of all blocks, as instruction.h lays them out, one after the other. */
typedef struct {
  int side, blocks;
  size_t offsets[MATRIX_COUNT + 1];
  char *host;
} matrices;

static bool allocate(const tensor_instruction *instruction, int count, matrices *self) {
  self->side = instruction_tile_side(instruction);
  self->blocks = (count + self->side - 1) / self->side;
  for (int i = 0; i < MATRIX_COUNT; i++) {
    const int row_bytes = i <= B ? DOT_BYTES : self->side * instruction->accumulator->bytes;
    self->offsets[i + 1] = self->offsets[i] + (size_t)self->blocks * self->side * row_bytes;
  }
  self->host = calloc(1, self->offsets[MATRIX_COUNT]);
  return self->host != NULL;
}

static int64_t diagonal(const matrices *self, int row) {
  return (int64_t)row * self->side + row % self->side;
}

static bool launch(device *on, const tensor_instruction *instruction, const matrices *self) {
  const size_t bytes = self->offsets[MATRIX_COUNT];
  hr_address base = 0;
  if (!on->alloc(on, bytes, "matrices", &base)) return false;
  hr_launch launch;
  hr_launch_init(&launch, instruction_image(instruction), INSTRUCTION_ENTRY, self->blocks,
                 instruction_threads(instruction), 0);
  for (int i = 0; i < MATRIX_COUNT; i++)
    hr_launch_add(&launch, &(hr_address){base + self->offsets[i]}, sizeof base);
  const size_t d = self->offsets[D];
  const bool ok = on->write(on, base, self->host, bytes) &&
                  on->api.launch(&on->api, on->stream, &launch) == HR_OK && on->synchronize(on) &&
                  on->read(on, self->host + d, base + d, bytes - d);
  const result_outcome cause = on->failure;
  on->free(on, base);
  if (!ok) on->failure = cause;
  return ok;
}

bool dot_run(device *on, const tensor_instruction *instruction, const dot_product *dots, int count,
             uint32_t *results) {
  const number_format *sums = instruction->accumulator;
  matrices all = {0};
  on->failure = (result_outcome){0};
  if (!allocate(instruction, count, &all)) {
    outcome_set(&on->failure, STATUS_UNCHECKED, FAULT_NONE, "the host ran out of memory");
    return false;
  }
  for (int i = 0; i < count; i++) {
    memcpy(all.host + all.offsets[A] + (size_t)i * DOT_BYTES, dots[i].a, DOT_BYTES);
    memcpy(all.host + all.offsets[B] + (size_t)i * DOT_BYTES, dots[i].b, DOT_BYTES);
    dot_set(all.host + all.offsets[C], sums, diagonal(&all, i), dots[i].c);
  }
  const bool ok = launch(on, instruction, &all);
  for (int i = 0; ok && i < count; i++)
    results[i] = dot_get(all.host + all.offsets[D], sums, diagonal(&all, i));
  free(all.host);
  return ok;
}
