/* Loads and stores, in every state space. */
#include "harness/sim/checks/signals.h"
#include "harness/sim/instructions/instructions.h"
#include "harness/sim/unwritten/doubt.h"
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/members.h"
#include "harness/sim/unwritten/padding.h"
#include "harness/sim/unwritten/unwritten.h"

enum { ADDRESS_SLOTS = 2, PIECE_BITS = 8 * SIM_CELL_BYTES };

static sim_lanes pack_slot(sim_warp *warp, sim_request *request, sim_slot slot, unsigned position,
                           unsigned bits) {
  const uint32_t *values = warp->slots[slot];
  unsigned word = position / 32;
  unsigned shift = position % 32;
  uint32_t field = (uint32_t)sim_low_bits(bits) << shift;
  for (int lane = 0; lane < SIM_LANES; lane++) {
    sim_piece *piece = &request->pieces[lane];
    piece->data[word] = (shift ? piece->data[word] : 0) | (values[lane] << shift & field);
    if (!shift) piece->written[word] = UINT32_MAX;
  }
  sim_lanes spoiled = 0;
  SIM_EACH_LANE(lane, warp->marks[slot].unwritten & request->lanes) {
    uint32_t unwritten = sim_unwritten_bits(warp, slot, lane) << shift & field;
    request->pieces[lane].written[word] &= ~unwritten;
    request->pieces[lane].data[word] &= ~unwritten;
    spoiled |= (sim_lanes)(unwritten != 0) << lane;
  }
  return spoiled;
}

/* On one side of a doubtful branch. The thread's own memory is merged where the sides rejoin. */
static void doubt_store(sim_warp *warp, sim_request *request) {
  if (request->global) sim_require_no_doubt(warp, sim_first_lane(request->global));
  SIM_EACH_LANE(lane, request->shared)
  memset(request->pieces[lane].written, 0, sizeof request->pieces[lane].written);
}

void sim_pack_slots(sim_warp *warp, sim_request *request, const sim_slot *slots, int count,
                    unsigned bits) {
  sim_lanes spoiled = 0;
  for (int i = 0; i < count; i++) spoiled |= pack_slot(warp, request, slots[i], i * bits, bits);
  if (warp->fork) doubt_store(warp, request);
  if (request->global) sim_check_global_stores(warp, request, spoiled);
}

void sim_unpack_slot(sim_warp *warp, const sim_request *request, sim_slot slot, unsigned position,
                     sim_type type, sim_lanes unwritten) {
  uint32_t *values = warp->slots[slot];
  unsigned word = position / 32;
  unsigned shift = position % 32;
  if (sim_bits(type) >= 32 && request->lanes == SIM_ALL_LANES) {
    for (int lane = 0; lane < SIM_LANES; lane++) values[lane] = request->pieces[lane].data[word];
  } else if (sim_bits(type) >= 32) {
    SIM_EACH_LANE(lane, request->lanes) values[lane] = request->pieces[lane].data[word];
  } else {
    SIM_EACH_LANE(lane, request->lanes)
    values[lane] = (uint32_t)sim_extend(type, request->pieces[lane].data[word] >> shift);
  }
  warp->marks[slot].unwritten &= ~request->lanes;
  uint32_t bytes = sim_bits(type) < 32 ? sim_bytes(type) : 4;
  SIM_EACH_LANE(lane, unwritten) {
    uint32_t bits = (uint32_t)sim_extend(type, ~request->pieces[lane].written[word] >> shift);
    if (!bits) continue;
    sim_origin origin =
        sim_origin_of_bytes(warp, lane, request->addresses[lane] + position / 8,
                            (const uint8_t *)request->pieces[lane].written + position / 8, bytes);
    sim_set_unwritten(warp, slot, lane, bits, origin);
  }
}

/* The upper slot of a 64-bit register that is loaded with something narrower. */
static void extend_into(sim_warp *warp, const sim_instruction *op, const sim_slot slots[2],
                        sim_lanes lanes) {
  uint32_t sign = sim_is_signed(op->type) ? UINT32_MAX : 0;
  SIM_EACH_LANE(lane, lanes) {
    warp->slots[slots[1]][lane] = warp->slots[slots[0]][lane] >> 31 ? sign : 0;
    uint32_t unwritten = sim_unwritten_bits(warp, slots[0], lane) >> 31 ? sign : 0;
    sim_set_unwritten(warp, slots[1], lane, unwritten,
                      unwritten ? sim_origin_of(warp, slots[0], lane) : (sim_origin){0});
  }
}

static uint16_t access_flags(const sim_warp *warp, const sim_instruction *op, bool is_flag) {
  if (op->strength == SIM_WEAK) return op->read_only ? SIM_ACCESS_READ_ONLY : 0;
  return (op->strength == SIM_STRONG || is_flag ? SIM_ACCESS_ATOMIC : SIM_ACCESS_VOLATILE) |
         sim_scope_flags(warp);
}

static void check_array(sim_warp *warp, const sim_instruction *op, const sim_request *request) {
  SIM_EACH_LANE(lane, request->lanes) {
    const int64_t offset =
        (int32_t)((uint32_t)request->addresses[lane] - warp->slots[SIM_SLOT_FRAME][lane]);
    if (offset >= op->array_start && offset + request->bytes <= op->array_end) continue;
    sim_fault(warp, lane, SIM_OUT_OF_BOUNDS,
              "out-of-bounds %s of %u bytes: offset %ld of a local array",
              sim_is_store(op) ? "write" : "read", request->bytes, offset - op->array_start);
  }
}

/* A 256-bit access is made as two halves. */
static void begin(sim_warp *warp, const sim_instruction *op, sim_request *request, sim_lanes lanes,
                  uint16_t flags) {
  sim_begin_request(warp, request, lanes, op->count * sim_bytes(op->type), flags);
  sim_address_request(warp, request, op->space, op->in, 0);
  if (op->array_end && !warp->fork) check_array(warp, op, request);
  if (op->space < SIM_LOCAL) sim_count_request(warp, request, flags & SIM_ACCESS_WRITE);
  if (request->bytes > SIM_CELL_BYTES) request->bytes = SIM_CELL_BYTES;
}

static void advance(sim_request *request) {
  for (int lane = 0; lane < SIM_LANES; lane++) request->addresses[lane] += SIM_CELL_BYTES;
}

static unsigned slot_bits(const sim_instruction *op) {
  return sim_bits(op->type) < 32 ? sim_bits(op->type) : 32;
}

static void observe(sim_warp *warp, const sim_request *request) {
  for (sim_lanes rest = request->lanes, group = 0; rest && warp->worker->order.site_count;
       rest &= ~group) {
    uint64_t address = request->addresses[sim_first_lane(rest)];
    group = 0;
    SIM_EACH_LANE(lane, rest) group |= (sim_lanes)(request->addresses[lane] == address) << lane;
    sim_observe(warp, group, address);
  }
  sim_poll(warp, request->lanes, request->addresses[sim_first_lane(request->lanes)], false);
}

/* In a probe, lanes that are known to race do not read; see checks/discards.h. */
static void skip_suspects(sim_warp *warp, const sim_instruction *op, sim_request *request) {
  if (!op->is_load || op->strength != SIM_WEAK) return;
  warp->raced_lanes = sim_suspect_lanes(warp, request->lanes, request->addresses, request->bytes);
  request->lanes &= ~warp->raced_lanes;
}

static void spoil_raced_lanes(sim_warp *warp, const sim_instruction *op) {
  const sim_origin origin = {.pc = sim_current_site(warp)};
  SIM_EACH_LANE(lane, warp->raced_lanes)
  sim_set_computed_from(warp, op->out, op->out_count, lane, origin);
  warp->raced_lanes = 0;
}

static void load(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_request request;
  const bool is_flag = op->polls && !op->is_data && warp->run->function->spins;
  begin(warp, op, &request, lanes, access_flags(warp, op, is_flag));
  if (sim_is_probing(warp)) skip_suspects(warp, op, &request);
  sim_lanes unwritten = sim_load(warp, &request);
  if (op->strength != SIM_WEAK) observe(warp, &request);
  for (unsigned i = 0, position = 0; i < op->out_count;
       i += op->variant, position += slot_bits(op)) {
    if (position == PIECE_BITS) {
      advance(&request);
      unwritten = sim_load(warp, &request);
    }
    sim_unpack_slot(warp, &request, op->out[i], position % PIECE_BITS, op->type, unwritten);
    if (unwritten && slot_bits(op) == 32)
      sim_load_facts(warp, &request, op->out[i], position % PIECE_BITS / 8);
    if (op->variant == 2) extend_into(warp, op, op->out + i, lanes);
  }
  if (warp->raced_lanes) spoil_raced_lanes(warp, op);
}

/* A kernel parameter at a fixed place, which the decoder has checked. */
SIM_VECTORIZED static void load_parameter(sim_warp *warp, const sim_instruction *op,
                                          sim_lanes lanes) {
  for (int i = 0; i < op->out_count; i++) {
    uint32_t word = 0;
    memcpy(&word, warp->run->call->parameters + op->offsets[0] + 4 * i, sizeof word);
    sim_vector values;
    for (int lane = 0; lane < SIM_LANES; lane++) values[lane] = word;
    sim_put(warp, op->out[i], values, lanes);
  }
}

/* Whether a store gives back a lock that its thread holds. */
static bool unlocks(sim_warp *warp, const sim_request *request) {
  sim_lanes unlocking = 0;
  SIM_EACH_LANE(lane, request->lanes & warp->locking_lanes)
  unlocking |= (sim_lanes)(warp->locks[lane] == request->addresses[lane]) << lane;
  warp->locking_lanes &= ~unlocking;
  return unlocking;
}

/* A card keeps any one of the totals that are stored at an address. Here it is the first lane's. */
static void agree_on_totals(sim_request *request) {
  SIM_EACH_LANE(lane, request->lanes) {
    SIM_EACH_LANE(first, request->lanes & (sim_lane_bit(lane) - 1)) {
      if (request->addresses[first] != request->addresses[lane]) continue;
      request->pieces[lane] = request->pieces[first];
      break;
    }
  }
}

static void store(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_request request;
  begin(warp, op, &request, lanes,
        SIM_ACCESS_WRITE | access_flags(warp, op, warp->just_fenced & lanes));
  if (op->strength == SIM_VOLATILE && unlocks(warp, &request))
    request.access.record.flags |= SIM_ACCESS_STRONG;
  int each = (int)(8 * request.bytes / slot_bits(op));
  for (int i = ADDRESS_SLOTS; i < op->in_count; i += each) {
    if (i > ADDRESS_SLOTS) advance(&request);
    sim_pack_slots(warp, &request, op->in + i, each, slot_bits(op));
    if (op->stores_total) agree_on_totals(&request);
    sim_store(warp, &request);
    if (!warp->inputs_unwritten && op->space != SIM_FRAME)
      sim_record_members(warp, &request, sim_bytes(op->type));
    for (int k = 0; warp->inputs_unwritten && slot_bits(op) == 32 && k < each; k++)
      sim_store_facts(warp, &request, op->in[i + k], 4 * k);
  }
  if (op->strength == SIM_WEAK) return;
  if (op->releases) sim_release_fence(warp, lanes);
  sim_publish_store(warp, lanes, request.addresses);
  warp->just_fenced &= ~lanes;
}

bool sim_is_load(const sim_instruction *op) { return op->run == load || op->run == load_parameter; }
bool sim_is_store(const sim_instruction *op) { return op->run == store; }

static bool decode_modifiers(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  op->space = sim_take_space(decoder);
  op->type = sim_need_type(decoder, SIM_SCALARS | SIM_BYTES | SIM_TYPE_BIT(SIM_B128));
  op->count = 1 << (1 + sim_take_one(decoder, "v2 v4 v8"));
  op->strength = sim_take_ordering(decoder)      ? SIM_STRONG
                 : sim_take(decoder, "volatile") ? SIM_VOLATILE
                                                 : SIM_WEAK;
  sim_take(decoder, "weak mmio");
  op->read_only |= sim_take(decoder, "nc");
  unsigned bytes = op->count * sim_bytes(op->type);
  if (bytes > 2 * SIM_CELL_BYTES) sim_malformed(decoder, "no access is %u bytes wide", bytes);
  if (bytes > SIM_CELL_BYTES) sim_require_target(decoder, 100);
  if (op->space >= SIM_LOCAL) op->strength = SIM_WEAK;
  if (op->strength != SIM_WEAK && op->space != SIM_SHARED) decoder->function->communicates = true;
  return sim_take_cache_hints(decoder);
}

static bool is_fixed_parameter(const sim_decoder *decoder) {
  const sim_instruction *op = decoder->op;
  uint32_t bytes = op->count * sim_bytes(op->type);
  uint64_t offset = (uint64_t)op->offsets[0];
  return op->space == SIM_PARAM && decoder->in[0] == SIM_SLOT_ZERO && bytes == 4U * op->out_count &&
         sim_bits(op->type) >= 32 && offset % bytes == 0 &&
         offset < decoder->function->parameter_bytes &&
         offset + bytes <= decoder->function->parameter_bytes;
}

static void decode_load(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  op->read_only = op->variant;
  bool has_policy = decode_modifiers(decoder);
  const sim_operand *item = sim_need_vector(decoder, op->count);
  bool extends = sim_bits(op->type) < 64 && sim_bits(item->type) == 64;
  op->variant = extends ? 2 : 1; /* output slots for each that memory fills */
  for (int i = 0; i < op->count; i++, item = item->next)
    sim_use_output(decoder, item, extends ? SIM_B64 : op->type);
  sim_address(decoder, &op->space);
  if (has_policy) sim_next_operand(decoder);
  op->is_load = op->space < SIM_LOCAL;
  if ((op->is_load || op->space == SIM_CONST) && sim_bits(op->type) >= 64 && op->type != SIM_F64)
    decoder->function->loads_addresses = true;
  sim_effect(decoder, is_fixed_parameter(decoder) ? load_parameter : load);
}

static void decode_store(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  if (sim_take(decoder, "bulk")) {
    sim_decode_zero_fill(decoder);
    return;
  }
  if (sim_take(decoder, "async")) {
    sim_decode_async_store(decoder, false);
    return;
  }
  bool has_policy = decode_modifiers(decoder);
  sim_address(decoder, &op->space);
  sim_effect(decoder, store);
  sim_input_vector(decoder, op->type, op->count);
  if (has_policy) sim_next_operand(decoder);
}

/* There are no caches, so these do nothing and cannot fault. */
static void decode_cache_control(sim_decoder *decoder) {
  if (decoder->op->variant) sim_require_target(decoder, 80);
  if (sim_take(decoder, "tensormap")) sim_require_target(decoder, 90);
  sim_take_space(decoder);
  if (sim_take_one(decoder, "L1 L2 L2::evict_last L2::evict_normal") > 1)
    sim_require_target(decoder, 80);
  sim_next_operand(decoder);
  if (decoder->op->variant) sim_next_operand(decoder);
  sim_effect(decoder, sim_run_nothing);
}

SIM_LANE_FUNCTION(any_policy) { return 0; }

static void decode_policy(sim_decoder *decoder) {
  sim_require_target(decoder, 80);
  sim_need_one(decoder, "fractional range cvt");
  while (sim_take(decoder,
                  "global L2 L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged"))
    continue;
  sim_plain_uniform(decoder, any_policy, sim_need_type(decoder, SIM_TYPE_BIT(SIM_B64)), 0);
  decoder->operand = NULL;
}

const sim_opcode sim_load_store_opcodes[] = {
    {"ld", decode_load, 0},                     /* d = [a] */
    {"st", decode_store, 0},                    /* [a] = b */
    {"ldu", decode_load, 1},                    /* a read-only load, the same in all lanes */
    {"prefetch", decode_cache_control, 0},      /* a hint */
    {"prefetchu", decode_cache_control, 0},     /* a hint */
    {"applypriority", decode_cache_control, 1}, /* a hint */
    {"createpolicy", decode_policy, 0},         /* an opaque cache policy */
    {0},
};
