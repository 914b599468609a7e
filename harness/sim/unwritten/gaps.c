#include "harness/sim/unwritten/gaps.h"

#include "harness/sim/context/notes.h"

enum {
  BIT_FIELD_UNIT = 4,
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

/* Padding is shorter than the alignment at which it ends, and some member has that size or more.
 * Bit-fields fill a unit from below, so spare bits reach to its end. */
static bool has_shape_of_padding(const sim_allocation *memory, sim_gap gap, uint8_t members) {
  const uint8_t bit_fields = written_bits(memory, gap.start);
  if (bit_fields & (bit_fields + 1)) return false;
  if (bit_fields) gap.start++;
  for (uint64_t at = gap.start; at < gap.end; at++) {
    if (written_bits(memory, at)) return false;
  }
  uint64_t alignment = bit_fields ? BIT_FIELD_UNIT : 1;
  while (alignment <= gap.end - gap.start) alignment *= 2;
  return (memory->base + gap.end) % alignment == 0 &&
         (alignment <= members || (bit_fields && alignment == BIT_FIELD_UNIT));
}

/* Characters were stored there, and the last is a zero. */
static bool follows_a_string(const sim_allocation *memory, sim_gap gap, uint8_t members) {
  return members & 1 && written_bits(memory, gap.start - 1) == UINT8_MAX &&
         !memory->data[gap.start - 1];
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

static sim_gap_verdict judge(const sim_context *context, const sim_allocation *memory,
                             sim_gap gap) {
  sim_evidence evidence = SIM_ALL_ALIKE;
  for (uint64_t cell = gap.start / SIM_NOTED_BYTES; cell * SIM_NOTED_BYTES < gap.end; cell++) {
    if (sim_evidence_of(memory->notes[cell]) > evidence)
      evidence = sim_evidence_of(memory->notes[cell]);
  }
  if (evidence == SIM_NO_PADDING) return SIM_GAP_IS_DATA;
  const sim_note note = sim_find_note(context, memory->notes[gap.start / SIM_NOTED_BYTES]);
  const uint8_t members = note.from_register ? memory->member_sizes : note.members;
  if (evidence == SIM_AMONG_MANY && is_isolated(memory, gap) &&
      !follows_a_string(memory, gap, members))
    return SIM_GAP_IS_DATA;
  return has_shape_of_padding(memory, gap, members) &&
                 (evidence == SIM_ALL_ALIKE || repeats(memory, gap))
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

sim_gap sim_worst_gap(const sim_context *context, const sim_allocation *memory, uint64_t offset,
                      uint64_t bytes) {
  sim_gap worst = {0};
  partial_bytes partial = {0};
  for (uint64_t at = offset; memory->has_notes && at < offset + bytes; at++) {
    if (!memory->notes[at / SIM_NOTED_BYTES]) at |= SIM_NOTED_BYTES - 1;
    if (!in_gap(memory, at)) continue;
    sim_gap gap = {.start = at, .end = at};
    while (in_gap(memory, gap.start - 1)) gap.start--;
    while (in_gap(memory, gap.end)) gap.end++;
    gap.verdict = judge(context, memory, gap);
    if (gap.verdict == SIM_GAP_IS_DATA) return gap;
    if (gap.verdict > worst.verdict) worst = gap;
    tally_partial_bytes(&partial, memory, gap);
    at = gap.end;
  }
  if (!partial.first.end || partial.any_zero) return worst;
  partial.first.verdict = partial.any_scattered ? SIM_GAP_IS_DATA : SIM_GAP_IS_DOUBTFUL;
  return partial.first;
}
