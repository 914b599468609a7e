#include "harness/sim/unwritten/facts.h"

#include "harness/sim/unwritten/unwritten.h"

sim_facts sim_share_facts(sim_warp *warp, sim_slot slot, uint32_t lane) {
  if (!(warp->marks[slot].unwritten >> lane & 1)) return (sim_facts){0};
  if (warp->marks[slot].never_set >> lane & 1)
    sim_set_unwritten(warp, slot, lane, UINT32_MAX, sim_origin_of(warp, slot, lane));
  sim_facts *facts = &warp->taints[slot].facts[lane];
  if (!facts->name) facts->name = sim_new_name(warp->worker);
  return *facts;
}

void sim_set_facts(sim_warp *warp, sim_slot slot, uint32_t lane, sim_facts facts) {
  if ((warp->marks[slot].unwritten & ~warp->marks[slot].never_set) >> lane & 1)
    warp->taints[slot].facts[lane] = facts;
}

void sim_load_facts(sim_warp *warp, const sim_request *request, sim_slot slot, uint32_t offset) {
  SIM_EACH_LANE(lane, warp->marks[slot].unwritten & request->lanes & ~request->global) {
    const sim_word_copy word = sim_read_word(warp, slot, lane);
    sim_set_facts(warp, slot, lane,
                  sim_recall_facts(warp, lane, request->addresses[lane] + offset, &word));
  }
}

void sim_store_facts(sim_warp *warp, const sim_request *request, sim_slot slot, uint32_t offset) {
  SIM_EACH_LANE(lane, warp->marks[slot].unwritten & request->lanes & ~request->global) {
    sim_share_facts(warp, slot, lane);
    const sim_word_copy word = sim_read_word(warp, slot, lane);
    sim_keep_facts(warp, lane, request->addresses[lane] + offset, &word);
  }
}

uint64_t sim_number_value(const sim_warp *warp, const sim_slot *slots, unsigned bits,
                          uint32_t lane) {
  return bits > 32 ? sim_wide_input(warp, slots, lane)
                   : warp->slots[slots[0]][lane] & sim_low_bits(bits);
}

uint64_t sim_number_unwritten(const sim_warp *warp, const sim_slot *slots, unsigned bits,
                              uint32_t lane) {
  const uint64_t upper = bits > 32 ? sim_unwritten_bits(warp, slots[1], lane) : 0;
  return (upper << 32 | sim_unwritten_bits(warp, slots[0], lane)) & sim_low_bits(bits);
}

static void forecast_copy(sim_warp *warp, const sim_instruction *op, const sim_slot *source,
                          uint32_t lane, sim_forecast *forecast) {
  for (int i = 0; i < op->out_count; i++)
    forecast->facts[i] = sim_share_facts(warp, source[i], lane);
}

sim_forecast sim_make_forecast(sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  sim_forecast forecast = {0};
  if (op->algebra == SIM_COPY) {
    forecast_copy(warp, op, op->in, lane, &forecast);
    return forecast;
  }
  const sim_slot *operands[SIM_COUNT(op->input_types)] = {op->in, op->in, op->in, op->in};
  for (size_t i = 1; i < SIM_COUNT(operands); i++)
    operands[i] = operands[i - 1] + (sim_bits(op->input_types[i - 1]) > 32 ? 2 : 1);
  if (op->out_count != (sim_bits(op->result_type) > 32 ? 2 : 1)) return forecast;
  if (op->algebra == SIM_EXCLUSIVE_OR) {
    sim_forecast_xor(warp, op, operands, lane, &forecast);
  } else if (op->algebra != SIM_SELECT || sim_unwritten_bits(warp, *operands[2], lane)) {
    sim_forecast_bounds(warp, op, operands, lane, &forecast);
    sim_forecast_sum(warp, op, operands, lane, &forecast);
  } else if (!op->negated) {
    forecast_copy(warp, op, operands[!warp->slots[*operands[2]][lane]], lane, &forecast);
  }
  return forecast;
}

void sim_apply_forecast(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                        const sim_forecast *forecast) {
  for (int i = 0; i < op->out_count; i++) {
    sim_word_copy word = sim_read_word(warp, op->out[i], lane);
    const uint32_t settled = (uint32_t)(forecast->settled >> 32 * i) & word.unwritten;
    word.value = (word.value & ~settled) | ((uint32_t)(forecast->value >> 32 * i) & settled);
    word.unwritten &= ~(settled | (uint32_t)(forecast->unspoiled >> 32 * i));
    word.facts = forecast->facts[i];
    sim_write_word(warp, op->out[i], lane, &word);
  }
  if (op->algebra == SIM_COPY || op->algebra == SIM_SELECT || op->out_count < 2) return;
  for (int i = 0; i < 2; i++) {
    sim_facts facts = forecast->facts[i];
    facts.other_is_written = !sim_unwritten_bits(warp, op->out[!i], lane);
    facts.other = warp->slots[op->out[!i]][lane];
    sim_set_facts(warp, op->out[i], lane, facts);
  }
}
