/* Atomic operations and reductions. Lanes take effect one by one. */
#include <math.h>

#include "harness/sim/checks/signals.h"
#include "harness/sim/instructions/instructions.h"
#include "harness/sim/unwritten/unwritten.h"

enum { ADD, MINIMUM, MAXIMUM, INCREMENT, DECREMENT, AND, OR, XOR, EXCHANGE, COMPARE_AND_SWAP };
enum { ADDRESS_SLOTS = 2 };

static uint64_t combine_floats(const sim_instruction *op, sim_type type, uint64_t old,
                               uint64_t operand, bool flush) {
  double a = sim_decode_float(type, flush ? sim_flush_subnormal(type, old) : old);
  double b = sim_decode_float(type, flush ? sim_flush_subnormal(type, operand) : operand);
  double result = op->variant == MINIMUM ? fmin(a, b) : op->variant == MAXIMUM ? fmax(a, b) : a + b;
  uint64_t bits = sim_encode_float(type, result, SIM_NEAREST_EVEN);
  return flush ? sim_flush_subnormal(type, bits) : bits;
}

static uint64_t combine_integers(const sim_instruction *op, sim_type type, uint64_t old,
                                 uint64_t operand) {
  bool less = sim_is_signed(type)
                  ? (int64_t)sim_extend(type, old) < (int64_t)sim_extend(type, operand)
                  : old < operand;
  switch (op->variant) {
    case ADD: return old + operand;
    case MINIMUM: return less ? old : operand;
    case MAXIMUM: return less ? operand : old;
    case INCREMENT: return old >= operand ? 0 : old + 1;
    case DECREMENT: return !old || old > operand ? operand : old - 1;
    case AND: return old & operand;
    case OR: return old | operand;
    default: return old ^ operand;
  }
}

static sim_piece combine(const sim_instruction *op, sim_type type, const sim_piece *old,
                         const sim_piece *operand, uint32_t bytes, bool global) {
  sim_piece result = *operand;
  uint32_t size = sim_bytes(type);
  for (uint32_t at = 0; at < bytes; at += size) {
    uint64_t a = 0;
    uint64_t b = 0;
    memcpy(&a, (const uint8_t *)old->data + at, size);
    memcpy(&b, (const uint8_t *)operand->data + at, size);
    /* Only in global memory does an f32 addition flush subnormals. */
    a = sim_is_float(type) ? combine_floats(op, type, a, b, global && type == SIM_F32)
                           : combine_integers(op, type, a, b);
    memcpy((uint8_t *)result.data + at, &a, size);
  }
  return result;
}

bool sim_reduce_piece(sim_warp *warp, const sim_access *access, sim_type type, uint64_t address,
                      uint32_t bytes, const sim_piece *operand, const sim_piece *swapped,
                      sim_piece *old) {
  const sim_instruction *op = warp->op;
  bool written = sim_peek_piece(warp, access, address, bytes, old);
  sim_piece result = *operand;
  if (op->variant == COMPARE_AND_SWAP) {
    result = memcmp(old->data, operand->data, bytes) == 0 ? *swapped : *old;
  } else if (op->variant != EXCHANGE) {
    result = combine(op, sim_types[type].element, old, operand, bytes, sim_is_global(address));
  }
  bool spoiled = op->variant != EXCHANGE && !(written && sim_piece_is_written(operand, bytes));
  if (spoiled && (op->variant == AND || op->variant == OR) &&
      sim_piece_is_written(operand, bytes)) {
    /* It defines the bits that it clears or sets, and keeps the others as they were. */
    for (uint32_t i = 0; i < bytes / sizeof *result.written; i++)
      result.written[i] =
          old->written[i] | (op->variant == OR ? operand->data[i] : ~operand->data[i]);
    spoiled = false;
  }
  if (spoiled && sim_is_global(address))
    sim_unwritten_store(warp, access->lane, sim_read_origin(warp, access->lane, address), address);
  if (spoiled) memset(result.written, 0, sizeof result.written);
  sim_access update = *access;
  update.record.flags |= SIM_ACCESS_UPDATE;
  sim_write_piece(warp, &update, address, bytes, &result);
  return written;
}

/* A swap that fails shows that its guess was stale. Whatever still holds that is followed like an
 * unwritten value, so that a use of it is reported. */
static void spoil_guess(sim_warp *warp, uint32_t lane, const sim_guess *guess) {
  const sim_origin origin = {.pc = guess->load, .computed = true, .stale = true};
  for (uint32_t i = 0; i < guess->count; i++)
    sim_set_unwritten(warp, guess->slots[i], lane, UINT32_MAX, origin);
}

static void note_exchange(sim_warp *warp, uint32_t lane, uint64_t address, const sim_guess *guess,
                          bool was_equal) {
  const sim_instruction *op = warp->op;
  const bool changed = op->compares == was_equal;
  if (guess && !changed) spoil_guess(warp, lane, guess);
  if (guess || !op->polls || !changed) return;
  warp->locking_lanes |= sim_lane_bit(lane);
  warp->locks[lane] = address;
}

static void run_atomic(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  uint16_t flags = SIM_ACCESS_WRITE | SIM_ACCESS_ATOMIC | sim_scope_flags(warp) |
                   (op->out_count ? SIM_ACCESS_RETURNS : 0);
  int slots = op->count * sim_slots_of(op->type);
  unsigned bits = sim_bits(op->type) < 32 ? sim_bits(op->type) : 32;
  sim_request request;
  sim_request swapped;
  sim_begin_request(warp, &request, lanes, op->count * sim_bytes(op->type), flags);
  sim_address_request(warp, &request, op->space, op->in, 0);
  if (op->out_count) sim_count_sectors(warp, &request, false);
  sim_count_request(warp, &request, true);
  sim_pack_slots(warp, &request, op->in + ADDRESS_SLOTS, slots, bits);
  if (op->variant == COMPARE_AND_SWAP) {
    swapped = request;
    sim_pack_slots(warp, &swapped, op->in + ADDRESS_SLOTS + slots, slots, bits);
  }
  uint32_t time = warp->time; /* a release covers the atomic itself */
  if (op->releases) sim_release_fence(warp, lanes);
  sim_lanes unwritten = 0;
  bool progressed = warp->cluster->progressed;
  warp->cluster->progressed = false;
  const bool descends = warp->run->schedule.kind == SIM_ALL_REVERSED;
  for (sim_lanes rest = lanes, lane = 0; rest; rest &= ~sim_lane_bit(lane)) {
    lane = descends ? SIM_LANES - 1 - __builtin_clz(rest) : sim_first_lane(rest);
    uint64_t address = request.addresses[lane];
    sim_access access = sim_thread_access(warp, lane, flags);
    access.record.time = time;
    const sim_instruction *site = sim_swap_site(warp, lane);
    /* A blind swap loses updates just as a plain store would. */
    if (site->is_blind) access.record.flags &= ~SIM_ACCESS_ATOMIC;
    sim_piece operand = request.pieces[lane];
    if (!sim_reduce_piece(warp, &access, op->type, address, request.bytes, &operand,
                          &swapped.pieces[lane], &request.pieces[lane]))
      unwritten |= sim_lane_bit(lane);
    if (op->update == SIM_EXCHANGES) {
      note_exchange(warp, lane, address, site->guess,
                    memcmp(operand.data, request.pieces[lane].data, request.bytes) == 0);
    }
    /* What it reads orders later accesses, and not the atomic itself. */
    if (op->out_count) sim_observe(warp, sim_lane_bit(lane), address);
    sim_publish_atomic(warp, lane, address);
  }
  sim_leave_page(warp->worker);
  warp->used_atomics |= lanes;

  for (int i = 0; i < op->out_count; i++)
    sim_unpack_slot(warp, &request, op->out[i], i * bits, op->type, unwritten);
  /* One that changed nothing may be a spin whose branch is in the caller. */
  bool idle = op->out_count && !warp->cluster->progressed;
  warp->cluster->progressed |= progressed;
  if (op->polls || idle) sim_poll(warp, lanes, request.addresses[sim_first_lane(lanes)], false);
}

void sim_need_reduction(sim_decoder *decoder, bool with_exchanges) {
  decoder->op->variant =
      sim_need_one(decoder, with_exchanges ? "add min max inc dec and or xor exch cas"
                                           : "add min max inc dec and or xor");
  sim_take(decoder, "noftz");
}

static uint32_t types_of(int variant) {
  switch (variant) {
    case ADD: return SIM_INTEGERS_32 | SIM_INTEGERS_64 | SIM_FLOATS | SIM_HALVES;
    case MINIMUM:
    case MAXIMUM: return SIM_INTEGERS_32 | SIM_INTEGERS_64 | SIM_HALVES;
    case INCREMENT:
    case DECREMENT: return SIM_TYPE_BIT(SIM_U32);
    case EXCHANGE:
    case COMPARE_AND_SWAP: return SIM_WORDS | SIM_TYPE_BIT(SIM_B128);
    default: return SIM_WORDS;
  }
}

static void decode_atomic(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  bool returns = op->variant;
  if (!returns && sim_take(decoder, "async")) {
    sim_decode_async_store(decoder, true);
    return;
  }
  sim_need_reduction(decoder, returns);
  sim_take_ordering(decoder);
  op->strength = SIM_STRONG;
  op->update = op->variant >= EXCHANGE                            ? SIM_EXCHANGES
               : op->variant == MINIMUM || op->variant == MAXIMUM ? SIM_BOUNDS
               : op->variant == AND || op->variant == OR          ? SIM_MASKS
                                                                  : SIM_COMBINES;
  op->space = sim_take_space(decoder);
  op->type = sim_need_type(decoder, types_of(op->variant));
  op->count = sim_is_float(op->type) ? 1 << (1 + sim_take_one(decoder, "v2 v4 v8")) : 1;
  if (op->space >= SIM_LOCAL || op->count * sim_bytes(op->type) > SIM_CELL_BYTES)
    sim_unknown(decoder);
  if (op->count > 1 || op->type == SIM_B128 || sim_types[op->type].element == SIM_BF16)
    sim_require_target(decoder, 90);
  if (op->space != SIM_SHARED) decoder->function->communicates = true;
  bool has_policy = sim_take_cache_hints(decoder);
  if (returns) sim_output_vector(decoder, op->type, op->count);
  sim_address(decoder, &op->space);
  sim_effect(decoder, run_atomic);
  sim_input_vector(decoder, op->type, op->count);
  op->compares = op->variant == COMPARE_AND_SWAP;
  if (op->compares) sim_input(decoder, op->type);
  if (has_policy) sim_next_operand(decoder);
}

const sim_opcode sim_atomic_opcodes[] = {
    {"atom", decode_atomic, 1}, /* d = [a]; [a] = d combined with b */
    {"red", decode_atomic, 0},  /* the same with no result */
    {0},
};
