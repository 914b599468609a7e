#include "harness/sim/unwritten/gaps.h"

#include "harness/sim/context/notes.h"

enum {
  WIDEST_SCALAR = 8,
  MEMBER_REACH = 32,    /* from padding to a member wide enough to have caused it */
  LARGEST_STRUCT = 256, /* of those that several lanes copy together */
};

/* Offsets may lie outside the allocation here, or have wrapped below 0. */
static uint8_t written_bits(const sim_allocation *memory, uint64_t at) {
  if (at >= memory->bytes) return 0;
  return memory->page_written[at / SIM_PAGE_BYTES] ? UINT8_MAX : memory->written[at];
}

/* A store fills unwritten bits with ones. Bytes that nothing has touched are zero. */
static bool in_gap(const sim_allocation *memory, uint64_t at) {
  return at < memory->bytes && memory->notes[at / SIM_NOTED_BYTES] &&
         written_bits(memory, at) != UINT8_MAX &&
         (memory->data[at] | memory->written[at]) == UINT8_MAX;
}

static bool has_member_near(const sim_allocation *memory, sim_gap gap, uint64_t size) {
  for (uint64_t step = 0; step < 2 * MEMBER_REACH + size; step += size) {
    const uint64_t start = gap.end - size - MEMBER_REACH + step;
    uint64_t count = 0;
    while (count < size && written_bits(memory, start + count) == UINT8_MAX) count++;
    if (count == size) return true;
  }
  return false;
}

/* Padding is shorter than the alignment at which it ends, and some member has that size. */
static bool has_shape_of_padding(const sim_allocation *memory, sim_gap gap) {
  const uint8_t bit_fields = written_bits(memory, gap.start); /* they fill a byte from below */
  if (bit_fields & (bit_fields + 1)) return false;
  if (bit_fields) gap.start++;
  uint64_t alignment = 1;
  while (alignment <= gap.end - gap.start) alignment *= 2;
  if (alignment > WIDEST_SCALAR || (memory->base + gap.end) % alignment) return false;
  for (uint64_t at = gap.start; at < gap.end; at++) {
    if (written_bits(memory, at)) return false;
  }
  return bit_fields || has_member_near(memory, gap, alignment);
}

static bool recurs_at(const sim_allocation *memory, sim_gap gap, uint64_t shift) {
  return in_gap(memory, gap.start + shift) && !in_gap(memory, gap.start + shift - 1) &&
         in_gap(memory, gap.end + shift - 1) && !in_gap(memory, gap.end + shift);
}

/* Whether it is one of three alike at even distances. */
static bool repeats(const sim_allocation *memory, sim_gap gap) {
  for (uint64_t stride = gap.end - gap.start + 1; stride <= LARGEST_STRUCT; stride++) {
    const bool before = recurs_at(memory, gap, -stride);
    const bool after = recurs_at(memory, gap, stride);
    if ((before && (after || recurs_at(memory, gap, -2 * stride))) ||
        (after && recurs_at(memory, gap, 2 * stride)))
      return true;
  }
  return false;
}

static bool is_isolated(const sim_allocation *memory, sim_gap gap) {
  for (uint64_t i = 1; i < LARGEST_STRUCT; i++) {
    if (in_gap(memory, gap.start - 1 - i) || in_gap(memory, gap.end + i)) return false;
  }
  return true;
}

static sim_gap_verdict judge(const sim_allocation *memory, sim_gap gap) {
  sim_evidence evidence = SIM_ALL_ALIKE;
  for (uint64_t cell = gap.start / SIM_NOTED_BYTES; cell * SIM_NOTED_BYTES < gap.end; cell++) {
    if (sim_evidence_of(memory->notes[cell]) > evidence)
      evidence = sim_evidence_of(memory->notes[cell]);
  }
  if (evidence == SIM_NO_PADDING || (evidence == SIM_AMONG_MANY && is_isolated(memory, gap)))
    return SIM_GAP_IS_DATA;
  if (memory->notes[gap.start / SIM_NOTED_BYTES] & SIM_NOTE_OF_FLOATS) return SIM_GAP_IS_DOUBTFUL;
  return has_shape_of_padding(memory, gap) && (evidence == SIM_ALL_ALIKE || repeats(memory, gap))
             ? SIM_GAP_IS_PADDING
             : SIM_GAP_IS_DOUBTFUL;
}

/* Bit-fields hold zeros too. If only ones were ever set, a mask may not have been cleared first. */
typedef struct {
  sim_gap first;
  bool any_zero, any_scattered;
} partial_bytes;

static void tally_partial_bytes(partial_bytes *seen, const sim_allocation *memory, sim_gap gap) {
  for (uint64_t at = gap.start; at < gap.end; at++) {
    const uint8_t bits = memory->written[at];
    if (!bits) continue;
    if (!seen->first.end) seen->first = gap;
    seen->any_zero |= memory->data[at] != UINT8_MAX;
    seen->any_scattered |= (bits & (bits + 1)) != 0;
  }
}

sim_gap sim_worst_gap(const sim_allocation *memory, uint64_t offset, uint64_t bytes) {
  sim_gap worst = {0};
  partial_bytes partial = {0};
  for (uint64_t at = offset; memory->has_notes && at < offset + bytes; at++) {
    if (!memory->notes[at / SIM_NOTED_BYTES]) at |= SIM_NOTED_BYTES - 1;
    if (!in_gap(memory, at)) continue;
    sim_gap gap = {.start = at, .end = at};
    while (in_gap(memory, gap.start - 1)) gap.start--;
    while (in_gap(memory, gap.end)) gap.end++;
    gap.verdict = judge(memory, gap);
    if (gap.verdict == SIM_GAP_IS_DATA) return gap;
    if (gap.verdict > worst.verdict) worst = gap;
    tally_partial_bytes(&partial, memory, gap);
    at = gap.end;
  }
  if (!partial.first.end || partial.any_zero) return worst;
  partial.first.verdict = partial.any_scattered ? SIM_GAP_IS_DATA : SIM_GAP_IS_DOUBTFUL;
  return partial.first;
}
