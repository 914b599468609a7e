#include "harness/sim/unwritten/samples.h"

static const sim_taint never_set;

static sim_lanes lanes_with_facts(const sim_warp *warp, sim_slot slot) {
  return warp->marks[slot].unwritten & ~warp->marks[slot].never_set;
}

/* As integers or floats, the fixed ones are far above zero, far below it, zero, and -1 or NaN. They
 * vary with the place that was read, so that two words differ and two reads of one word agree. */
SIM_INLINE void list_samples(uint32_t value, uint32_t unwritten, const sim_origin *origin,
                             const sim_facts *facts, uint32_t samples[SIM_SAMPLES]) {
  const uint32_t hash = (uint32_t)(origin->address * 0x9e3779b97f4a7c15 >> 32);
  const uint32_t middle = hash & 0x00ffff00;
  const uint32_t sign = -(hash >> 31);
  const uint32_t fixed[SIM_SAMPLES] = {0x7e00007f | middle, 0xfe000081 | middle, sign, ~sign};
  const uint32_t *bits = facts->has_samples ? facts->samples : fixed;
  for (int k = 0; k < SIM_SAMPLES; k++) samples[k] = (value & ~unwritten) | (bits[k] & unwritten);
}

uint32_t sim_word_sample(const sim_word_copy *word, int index) {
  uint32_t samples[SIM_SAMPLES];
  list_samples(word->value, word->unwritten, &word->origin, &word->facts, samples);
  return samples[index];
}

uint32_t sim_sample(const sim_warp *warp, sim_slot slot, uint32_t lane, int index) {
  const sim_word_copy word = sim_read_word(warp, slot, lane);
  return sim_word_sample(&word, index);
}

void sim_run_samples(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                     sim_sampled_outputs outputs) {
  sim_vector saved[SIM_MAX_PLAIN_SLOTS];
  sim_vector inputs[SIM_SAMPLES][SIM_MAX_PLAIN_SLOTS];
  for (int i = 0; i < op->in_count; i++) {
    memcpy(saved[i], warp->slots[op->in[i]], sizeof(sim_vector));
    for (int k = 0; k < SIM_SAMPLES; k++) memcpy(inputs[k][i], saved[i], sizeof(sim_vector));
    const sim_lanes with_facts = lanes_with_facts(warp, op->in[i]);
    SIM_EACH_LANE(lane, warp->marks[op->in[i]].unwritten & lanes) {
      const sim_taint *taint = with_facts >> lane & 1 ? &warp->taints[op->in[i]] : &never_set;
      const uint32_t unwritten = sim_unwritten_bits(warp, op->in[i], lane);
      uint32_t samples[SIM_SAMPLES];
      list_samples(saved[i][lane], unwritten, &taint->origins[lane], &taint->facts[lane], samples);
      for (int k = 0; k < SIM_SAMPLES; k++) inputs[k][i][lane] = samples[k];
    }
  }
  for (int k = 0; k < SIM_SAMPLES; k++) {
    for (int i = 0; i < op->in_count; i++)
      memcpy(warp->slots[op->in[i]], inputs[k][i], sizeof(sim_vector));
    op->run(warp, op, lanes);
    for (int o = 0; o < op->out_count; o++)
      memcpy(outputs[k][o], warp->slots[op->out[o]], sizeof(sim_vector));
  }
  for (int i = 0; i < op->in_count; i++)
    memcpy(warp->slots[op->in[i]], saved[i], sizeof(sim_vector));
}

void sim_keep_samples(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                      sim_sampled_outputs outputs) {
  for (int o = 0; o < op->out_count; o++) {
    SIM_EACH_LANE(lane, lanes & lanes_with_facts(warp, op->out[o])) {
      sim_facts *facts = &warp->taints[op->out[o]].facts[lane];
      for (int k = 0; k < SIM_SAMPLES; k++) facts->samples[k] = outputs[k][o][lane];
      facts->has_samples = true;
    }
  }
}

void sim_drop_samples(sim_warp *warp, const sim_slot *slots, uint32_t count, sim_lanes lanes) {
  for (uint32_t i = 0; i < count; i++) {
    SIM_EACH_LANE(lane, lanes & lanes_with_facts(warp, slots[i]))
    warp->taints[slots[i]].facts[lane].has_samples = false;
  }
}
