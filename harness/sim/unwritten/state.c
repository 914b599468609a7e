#include "harness/sim/unwritten/state.h"

#include <stdlib.h>
#include <sys/param.h>

#include "harness/sim/machine/memory.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/doubt.h"
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/samples.h"

enum { LOCAL_BYTES_A_UNIT_OF_WORK = 8 };

struct sim_state {
  const sim_region *region;
  sim_lanes lanes;
  uint32_t local_bytes;
  sim_word_copy words[]; /* for each lane, the region's slots; then each lane's local memory */
};

static sim_word_copy *words_of(const sim_state *state, uint32_t lane) {
  return (sim_word_copy *)state->words + (size_t)lane * state->region->slot_count;
}

/* The data, and then what is written. */
static uint8_t *local_of(const sim_state *state, uint32_t lane) {
  return (uint8_t *)words_of(state, SIM_LANES) + 2 * (size_t)lane * state->local_bytes;
}

sim_state *sim_new_state(sim_warp *warp, const sim_region *region) {
  uint32_t local_bytes = region->stores ? warp->local_bytes : 0;
  size_t each = region->slot_count * sizeof(sim_word_copy) + 2 * (size_t)local_bytes;
  sim_state *state = malloc(sizeof *state + SIM_LANES * each);
  if (!state) sim_out_of_memory(warp->worker);
  *state = (sim_state){.region = region, .local_bytes = local_bytes};
  warp->worker->extra_work += 4 * region->slot_count + local_bytes / LOCAL_BYTES_A_UNIT_OF_WORK;
  return state;
}

void sim_restore_state(sim_warp *warp, const sim_state *state, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    for (uint32_t i = 0; i < state->region->slot_count; i++)
      sim_write_word(warp, state->region->slots[i], lane, &words_of(state, lane)[i]);
    if (!state->local_bytes) continue;
    uint8_t *local = sim_local_bytes(warp, lane, 0);
    memcpy(local, local_of(state, lane), state->local_bytes);
    memcpy(local + warp->local_bytes, local_of(state, lane) + state->local_bytes,
           state->local_bytes);
  }
}

static void save_lane(sim_state *state, const sim_warp *warp, uint32_t lane) {
  for (uint32_t i = 0; i < state->region->slot_count; i++) {
    sim_word_copy word = sim_read_word(warp, state->region->slots[i], lane);
    word.facts.name = word.facts.known = 0; /* a sum would hold for one path only */
    word.facts.part = SIM_WHOLE;
    words_of(state, lane)[i] = word;
  }
  if (!state->local_bytes) return;
  const uint8_t *local = sim_local_bytes(warp, lane, 0);
  memcpy(local_of(state, lane), local, state->local_bytes);
  memcpy(local_of(state, lane) + state->local_bytes, local + warp->local_bytes, state->local_bytes);
}

/* The bits that `kept` takes to be written, but that are not so in `other`, or differ there. */
static uint32_t bits_beyond(const sim_word_copy *kept, const sim_word_copy *other) {
  return ((kept->value ^ other->value) | other->unwritten) & ~kept->unwritten;
}

static bool bounds_beyond(const sim_word_copy *kept, const sim_word_copy *other) {
  const sim_bounds outer = sim_word_bounds(kept);
  const sim_bounds inner = sim_word_bounds(other);
  return inner.low < outer.low || inner.high > outer.high;
}

static sim_facts merged_bounds(const sim_word_copy *kept, const sim_word_copy *other, bool widens) {
  if (widens && bounds_beyond(kept, other)) return (sim_facts){0};
  const sim_bounds a = sim_word_bounds(kept);
  const sim_bounds b = sim_word_bounds(other);
  return (sim_facts){.low = (uint32_t)MIN(a.low, b.low),
                     .below_top = ~(uint32_t)MAX(a.high, b.high)};
}

static void merge_word(const sim_warp *warp, uint32_t lane, sim_word_copy *kept,
                       const sim_word_copy *other, sim_origin doubt, bool widens) {
  uint32_t added = bits_beyond(kept, other);
  sim_facts facts = merged_bounds(kept, other, widens);
  facts.has_samples = true;
  for (int k = 0; k < SIM_SAMPLES; k++)
    facts.samples[k] = sim_word_sample(sim_sample_comes_here(warp, lane, k) ? other : kept, k);
  kept->facts = facts;
  if (added || kept->unwritten != other->unwritten) {
    kept->origin = doubt;
  } else if (other->origin.computed) {
    kept->origin = other->origin;
  }
  kept->unwritten |= added && widens ? UINT32_MAX : added;
}

static sim_word_copy local_word(const uint8_t *data, uint32_t size) {
  uint32_t words[2];
  memcpy(&words[0], data, sizeof words[0]);
  memcpy(&words[1], data + size, sizeof words[1]);
  return (sim_word_copy){.value = words[0], .unwritten = ~words[1]};
}

static void merge_local(sim_state *state, sim_warp *warp, uint32_t lane, sim_origin doubt,
                        bool widens) {
  for (uint32_t at = 0; at + 4 <= state->local_bytes; at += 4) {
    uint8_t *saved = local_of(state, lane) + at;
    sim_word_copy kept = local_word(saved, state->local_bytes);
    sim_word_copy present = local_word(sim_local_bytes(warp, lane, at), warp->local_bytes);
    uint32_t differing = bits_beyond(&kept, &present) | (kept.unwritten ^ present.unwritten);
    if (!differing) continue;
    /* The word may hold several variables, so only the bytes that differ are widened. */
    for (uint32_t byte = UINT8_MAX; widens && byte; byte <<= 8)
      differing |= differing & byte ? byte : 0;
    uint32_t written = ~(kept.unwritten | differing);
    memcpy(saved + state->local_bytes, &written, sizeof written);
    uint32_t agreeing = ~differing;
    sim_keep_origin(warp, lane, sim_window(SIM_LOCAL) | at, &agreeing, sizeof agreeing, doubt);
  }
}

void sim_merge_state(sim_state *state, sim_warp *warp, sim_lanes lanes, sim_origin doubt,
                     bool widens) {
  SIM_EACH_LANE(lane, lanes & ~state->lanes) save_lane(state, warp, lane);
  SIM_EACH_LANE(lane, lanes & state->lanes) {
    for (uint32_t i = 0; i < state->region->slot_count; i++) {
      sim_word_copy present = sim_read_word(warp, state->region->slots[i], lane);
      merge_word(warp, lane, &words_of(state, lane)[i], &present, doubt, widens);
    }
    merge_local(state, warp, lane, doubt, widens);
  }
  state->lanes |= lanes;
}

static bool is_beyond(const sim_state *state, const sim_warp *warp, uint32_t lane) {
  for (uint32_t i = 0; i < state->region->slot_count; i++) {
    sim_word_copy present = sim_read_word(warp, state->region->slots[i], lane);
    const sim_word_copy *kept = &words_of(state, lane)[i];
    if (bits_beyond(kept, &present) || bounds_beyond(kept, &present)) return true;
  }
  for (uint32_t at = 0; at + 4 <= state->local_bytes; at += 4) {
    sim_word_copy kept = local_word(local_of(state, lane) + at, state->local_bytes);
    sim_word_copy present = local_word(sim_local_bytes(warp, lane, at), warp->local_bytes);
    if (bits_beyond(&kept, &present)) return true;
  }
  return false;
}

sim_lanes sim_lanes_beyond(const sim_state *state, const sim_warp *warp, sim_lanes lanes) {
  sim_lanes beyond = 0;
  SIM_EACH_LANE(lane, lanes) beyond |= (sim_lanes)is_beyond(state, warp, lane) << lane;
  return beyond;
}
