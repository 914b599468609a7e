#include "harness/sim/unwritten/from_host.h"

/* It is NaN as a float, and so is each half as an f16 or a bf16. */
static const uint32_t PATTERN = 0xffd9ff9d;

enum {
  WORD_BYTES = sizeof PATTERN,
  RUN_WORDS = 4,             /* data may match fewer by chance */
  STRUCT_WORDS = 64,         /* of the largest whose padding is looked for */
  LARGEST_FILLED = 64 << 20, /* filling commits the pages */
};

void sim_fill_as_unwritten(void *memory, uint64_t bytes) {
  for (uint64_t i = 0; bytes <= LARGEST_FILLED && i < bytes / WORD_BYTES; i++)
    ((uint32_t *)memory)[i] = PATTERN;
}

/* `word` may have wrapped below 0. */
static bool holds_pattern(const sim_allocation *memory, uint64_t word) {
  return word < memory->bytes / WORD_BYTES && ((const uint32_t *)memory->data)[word] == PATTERN;
}

/* A short hole at the end is no missing tail if the structs before it have holes too. */
static bool follows_a_hole(const sim_allocation *memory, uint64_t word) {
  for (uint64_t back = 1; back <= STRUCT_WORDS; back++) {
    if (holds_pattern(memory, word - back)) return true;
  }
  return false;
}

/* Returns the word's unwritten bits. The first byte of a run may be the last that the host wrote.
 */
static uint32_t unwritten_bits(const sim_allocation *memory, uint64_t word) {
  if (!holds_pattern(memory, word)) return 0;
  uint64_t start = word;
  uint64_t end = word + 1;
  while (end - start < RUN_WORDS && holds_pattern(memory, start - 1)) start--;
  while (end - start < RUN_WORDS && holds_pattern(memory, end)) end++;
  if (end - start < RUN_WORDS &&
      (end < memory->bytes / WORD_BYTES || follows_a_hole(memory, start)))
    return 0;
  return start == word ? ~(uint32_t)UINT8_MAX : UINT32_MAX;
}

bool sim_is_begun_by_host(const sim_allocation *memory) {
  return memory->on_host && !holds_pattern(memory, 0);
}

void sim_find_pattern(const sim_allocation *memory, uint64_t offset, uint32_t bytes,
                      sim_piece *piece) {
  if (bytes == 1) return; /* one that the host wrote by itself matches too often */
  for (uint32_t at = 0; at < bytes; at += WORD_BYTES) {
    piece->written[at / WORD_BYTES] &=
        ~(unwritten_bits(memory, (offset + at) / WORD_BYTES) >> 8 * (offset % WORD_BYTES));
  }
}
