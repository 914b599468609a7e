/* tcgen05.ld and st, between a warp's registers and its quarter of tensor memory. */
#include <math.h>

#include "harness/sim/tensor_memory/loaded.h"
#include "harness/sim/tensor_memory/tcgen05.h"

/* In the order of SHAPES. */
typedef enum { ROWS_32, SPLIT_16, PAIRS_16, QUADS_16, EIGHTS_16 } access_shape;
#define SHAPES "32x32b 16x32bx2 16x64b 16x128b 16x256b"
enum { MOST_REGISTERS = 128, ADDRESS_INPUTS = 2, SPLIT_OFFSET = 1 };

/* The columns that a shape's .x1 covers, and the registers that it fills. */
static const struct {
  uint8_t columns, registers;
} shapes[] = {{1, 1}, {1, 1}, {2, 1}, {4, 2}, {8, 4}};

/* The operation of ld.red. */
enum { REDUCES = 1, TAKES_LARGER = 2, IGNORES_SIGN = 4, KEEPS_NAN = 8 };

typedef struct {
  uint32_t lane, column;
} place;

/* op->variant is the shape, op->count the repeat, and op->packed says that a register is the low
 * halves of two columns. `start` has a lane within the quarter. */
SIM_INLINE place place_of(const sim_instruction *op, place start, uint32_t thread, uint32_t index) {
  const uint32_t group = thread / 4;
  const uint32_t member = thread % 4;
  place at = {thread, index};
  switch ((access_shape)op->variant) {
    case ROWS_32: break;
    case SPLIT_16:
      at.lane = thread % SIM_HALF_QUARTER;
      if (thread >= SIM_HALF_QUARTER) start.column += (uint32_t)op->offsets[SPLIT_OFFSET];
      break;
    case PAIRS_16: at = (place){group + 8 * (thread % 2), 2 * index + thread / 2 % 2}; break;
    case QUADS_16: at = (place){group + 8 * (index % 2), 4 * (index / 2) + member}; break;
    case EIGHTS_16:
      at = (place){group + 8 * (index / 2 % 2), 8 * (index / 4) + 2 * member + index % 2};
  }
  return (place){start.lane + at.lane, start.column + (at.column << op->packed)};
}

static uint32_t quarter_of(const sim_warp *warp) { return warp->index_in_block % SIM_QUARTERS; }

static uint32_t register_count(const sim_instruction *op) {
  return (uint32_t)op->count * shapes[op->variant].registers;
}

/* Checks the access, and returns where it starts. */
static place begin(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, bool stores) {
  sim_require_uniform(warp, lanes, 1);
  const uint32_t address = sim_tensor_operand_at(warp, 0, 0, 0);
  const uint32_t height = op->variant == ROWS_32 ? SIM_LANES : SIM_HALF_QUARTER;
  const uint32_t own = quarter_of(warp) * SIM_LANES;
  const place start = {sim_lane_of(address) - own, sim_column_of(address)};
  if (start.lane > SIM_LANES - height) {
    sim_fault(warp, 0, SIM_TRAP,
              "it names lanes %u to %u of tensor memory, but warp %u may only touch %u to %u",
              sim_lane_of(address), sim_lane_of(address) + height - 1, warp->index_in_block, own,
              own + SIM_LANES - 1);
  }
  if (start.lane % height)
    sim_fault(warp, 0, SIM_UNCHECKED, "the simulator knows only lanes that are multiples of 16");
  const sim_access access = sim_agent_access(
      warp, 0, stores ? sim_store_agent(warp) : sim_load_agent(warp), warp->time, SIM_ACCESS_ASYNC);
  sim_patch patch = {warp->block, quarter_of(warp), (sim_lanes)sim_low_bits(height) << start.lane,
                     start.column, (uint32_t)op->count * shapes[op->variant].columns << op->packed};
  /* The two parts of a split may overlap, and must not be taken to race with each other. */
  const uint32_t split = op->variant == SPLIT_16 ? (uint32_t)op->offsets[SPLIT_OFFSET] : 0;
  const bool apart = split > patch.columns;
  if (!apart) patch.columns += split;
  for (int part = 0; part <= apart; part++, patch.column += split)
    (stores ? sim_write_patch : sim_read_patch)(warp, &access, patch);
  warp->worker->extra_work += register_count(op);
  return start;
}

static void load_word(sim_warp *warp, const sim_instruction *op, place at, sim_slot slot,
                      uint32_t thread) {
  const sim_tensor_memory *memory = warp->block->tensor_memory;
  const uint32_t quarter = quarter_of(warp);
  uint32_t value = memory->words[at.column][quarter][at.lane];
  uint32_t bits = sim_unwritten_in(memory, at.column, quarter, at.lane);
  if (op->packed) {
    value = (value & UINT16_MAX) | memory->words[at.column + 1][quarter][at.lane] << 16;
    bits = (bits & UINT16_MAX) | sim_unwritten_in(memory, at.column + 1, quarter, at.lane) << 16;
    at.column += !(bits & UINT16_MAX);
  }
  warp->slots[slot][thread] = value;
  if (bits)
    sim_set_unwritten(warp, slot, thread, bits,
                      sim_origin_in(warp, memory, at.column, quarter, at.lane));
}

static uint32_t reduce_two(const sim_instruction *op, uint32_t a, uint32_t b) {
  const bool larger = op->tensor.reduction & TAKES_LARGER;
  if (op->type != SIM_F32)
    return ((int64_t)sim_extend(op->type, a) > (int64_t)sim_extend(op->type, b)) == larger ? a : b;
  const float x = sim_f32(a);
  const float y = sim_f32(b);
  if (isnan(x) || isnan(y))
    return op->tensor.reduction & KEEPS_NAN || (isnan(x) && isnan(y)) ? INT32_MAX
           : isnan(x)                                                 ? b
                                                                      : a;
  if (x == y) return larger ? a & b : a | b; /* -0 is less than +0 */
  return (x > y) == larger ? a : b;
}

static void reduce(sim_warp *warp, const sim_instruction *op) {
  const uint32_t count = register_count(op);
  const uint32_t kept = op->tensor.reduction & IGNORES_SIGN ? INT32_MAX : UINT32_MAX;
  sim_lanes unwritten = 0;
  for (uint32_t i = 0; i < count; i++) unwritten |= warp->marks[op->out[i]].unwritten;
  for (uint32_t lane = 0; lane < SIM_LANES; lane++) {
    uint32_t result = warp->slots[op->out[0]][lane] & kept;
    for (uint32_t i = 1; i < count; i++)
      result = reduce_two(op, result, warp->slots[op->out[i]][lane] & kept);
    warp->slots[op->out[count]][lane] = result;
  }
  SIM_EACH_LANE(lane, unwritten)
  sim_set_computed_from(warp, op->out + count, 1, lane,
                        sim_first_origin(warp, op->out, (int)count, sim_lane_bit(lane)));
}

static bool moves_whole_columns(const sim_instruction *op) {
  return op->variant == ROWS_32 && !op->packed;
}

static void load(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const place start = begin(warp, op, lanes, false);
  const sim_tensor_memory *memory = warp->block->tensor_memory;
  const uint32_t quarter = quarter_of(warp);
  for (uint32_t i = 0; i < register_count(op); i++) {
    if (moves_whole_columns(op) && !memory->marks[start.column + i][quarter].unwritten) {
      memcpy(warp->slots[op->out[i]], memory->words[start.column + i][quarter], sizeof(sim_vector));
      continue;
    }
    for (uint32_t thread = 0; thread < SIM_LANES; thread++)
      load_word(warp, op, place_of(op, start, thread, i), op->out[i], thread);
  }
  if (op->tensor.reduction & REDUCES) reduce(warp, op);
  sim_note_tensor_load(warp);
}

/* The ISA does not say what unpacking leaves in a column's upper half, so that is unwritten. */
static void store_word(sim_warp *warp, const sim_instruction *op, place at, sim_slot slot,
                       uint32_t thread) {
  sim_tensor_memory *memory = warp->block->tensor_memory;
  const uint32_t kept = op->packed ? UINT16_MAX : UINT32_MAX;
  uint32_t value = warp->slots[slot][thread];
  uint32_t bits = sim_unwritten_bits(warp, slot, thread);
  const sim_origin origin = bits ? sim_origin_of(warp, slot, thread) : (sim_origin){0};
  for (uint32_t part = 0; part <= op->packed; part++, value >>= 16, bits >>= 16) {
    memory->words[at.column + part][quarter_of(warp)][at.lane] = value & kept;
    sim_mark_words(memory, at.column + part, quarter_of(warp), sim_lane_bit(at.lane), bits | ~kept,
                   origin);
  }
}

static void store(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const place start = begin(warp, op, lanes, true);
  sim_tensor_memory *memory = warp->block->tensor_memory;
  const uint32_t quarter = quarter_of(warp);
  for (uint32_t i = 0; i < register_count(op); i++) {
    const sim_slot slot = op->in[ADDRESS_INPUTS + i];
    if (moves_whole_columns(op) && !warp->marks[slot].unwritten) {
      memcpy(memory->words[start.column + i][quarter], warp->slots[slot], sizeof(sim_vector));
      sim_mark_words(memory, start.column + i, quarter, SIM_ALL_LANES, 0, (sim_origin){0});
      continue;
    }
    for (uint32_t thread = 0; thread < SIM_LANES; thread++)
      store_word(warp, op, place_of(op, start, thread, i), slot, thread);
  }
}

static int decode_shape(sim_decoder *decoder, const char *packing) {
  sim_instruction *op = decoder->op;
  sim_need_sync_aligned(decoder);
  op->variant = (uint8_t)sim_need_one(decoder, SHAPES);
  op->count = (uint8_t)(1 << sim_need_one(decoder, "x1 x2 x4 x8 x16 x32 x64 x128"));
  op->packed = sim_take(decoder, packing);
  if (register_count(op) > MOST_REGISTERS)
    sim_malformed(decoder, "it would take more than %d registers", MOST_REGISTERS);
  return (int)register_count(op);
}

static void decode_place(sim_decoder *decoder) {
  sim_tensor_operand(decoder);
  if (decoder->op->variant == SPLIT_16)
    decoder->op->offsets[SPLIT_OFFSET] = sim_immediate(decoder, 0, UINT16_MAX);
}

static void decode_reduction(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_require_specific_target(decoder, 103, 110);
  op->tensor.reduction = REDUCES | (sim_need_one(decoder, "min max") ? TAKES_LARGER : 0);
  op->type = sim_need_type(decoder, SIM_INTEGERS_32 | SIM_TYPE_BIT(SIM_F32));
  if (op->type == SIM_F32 && sim_take(decoder, "abs")) op->tensor.reduction |= IGNORES_SIGN;
  if (op->type == SIM_F32 && sim_take(decoder, "NaN")) op->tensor.reduction |= KEEPS_NAN;
  if (op->variant > SPLIT_16 || op->count < 2 || op->packed)
    sim_malformed(decoder, "a reduction takes .32x32b or .16x32bx2, from .x2 on, unpacked");
}

void sim_decode_tensor_load(sim_decoder *decoder) {
  const int registers = decode_shape(decoder, "pack::16b");
  const bool reduces = sim_take(decoder, "red");
  if (reduces) {
    decode_reduction(decoder);
  } else {
    sim_need(decoder, "b32");
  }
  sim_output_vector(decoder, SIM_B32, registers);
  if (reduces) sim_output(decoder, SIM_B32);
  decode_place(decoder);
  sim_effect(decoder, load);
}

void sim_decode_tensor_store(sim_decoder *decoder) {
  const int registers = decode_shape(decoder, "unpack::16b");
  sim_need(decoder, "b32");
  decode_place(decoder);
  sim_effect(decoder, store);
  sim_input_vector(decoder, SIM_B32, registers);
}
