/* Tensor maps that a kernel builds or changes itself, as Triton's descriptors do. */
#include <stddef.h>

#include "harness/sim/context/tensor_map.h"
#include "harness/sim/instructions/fragments.h"

enum { ADDRESS, RANK, BOX, DIMENSION, STRIDE, STEP, ELEMENT, INTERLEAVE, SWIZZLE, FILL, ATOM };
enum { VALUE = 2, MAP_ALIGNMENT = 64 };

static const struct {
  uint8_t offset, bytes, count;
} fields[] = {
    [ADDRESS] = {offsetof(sim_encoded_map, address), 8, 1},
    [RANK] = {offsetof(sim_encoded_map, rank), 1, 1},
    [BOX] = {offsetof(sim_encoded_map, box), 4, 5},
    [DIMENSION] = {offsetof(sim_encoded_map, dims), 8, 5},
    [STRIDE] = {offsetof(sim_encoded_map, stride_bytes), 8, 4},
    [STEP] = {offsetof(sim_encoded_map, steps), 1, 5},
    [ELEMENT] = {offsetof(sim_encoded_map, type), 1, 1},
    [INTERLEAVE] = {offsetof(sim_encoded_map, interleaved), 1, 1},
    [SWIZZLE] = {offsetof(sim_encoded_map, swizzle_bytes), 1, 1},
    [FILL] = {offsetof(sim_encoded_map, fill_nan), 1, 1},
    [ATOM] = {offsetof(sim_encoded_map, swizzle_atom), 1, 1},
};

static uint64_t field_value(int field, uint64_t value) {
  static const sim_type elements[] = {SIM_U8,   SIM_U16,    SIM_U32,           SIM_S32,
                                      SIM_U64,  SIM_S64,    SIM_F16,           SIM_F32,
                                      SIM_F32,  SIM_F64,    SIM_BF16,          SIM_TF32,
                                      SIM_TF32, SIM_MAP_B4, SIM_MAP_B4_PADDED, SIM_MAP_B6_PADDED};
  switch (field) {
    case RANK: return value + 1;
    case ELEMENT: return value < SIM_COUNT(elements) ? elements[value] : SIM_NO_TYPE;
    case SWIZZLE: return value > 3 ? 1 : value ? 16 << value : 0;
    default: return value;
  }
}

static void replace(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, op->count < fields[op->variant].count ? lanes : 0) {
    uint64_t map = sim_operand_address(warp, lane, op->space, op->in, 0);
    uint64_t value =
        field_value(op->variant, op->type == SIM_B64 ? sim_wide_input(warp, op->in + VALUE, lane)
                                                     : warp->slots[op->in[VALUE]][lane]);
    sim_piece piece = {{(uint32_t)value, (uint32_t)(value >> 32)}, {UINT32_MAX, UINT32_MAX}};
    sim_access access = sim_thread_access(warp, lane, SIM_ACCESS_WRITE);
    sim_require_alignment(warp, lane, map, MAP_ALIGNMENT);
    sim_write_piece(warp, &access,
                    map + fields[op->variant].offset + op->count * fields[op->variant].bytes,
                    fields[op->variant].bytes, &piece);
  }
  sim_leave_page(warp->worker);
}

/* The warp is converged here, so its lanes' edits are ordered before the copy. */
static void publish(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  uint32_t lane = sim_first_lane(lanes);
  uint64_t target = sim_operand_address(warp, lane, SIM_GLOBAL, op->in, 0);
  uint64_t source = sim_operand_address(warp, lane, SIM_SHARED, op->in + 2, 1);
  sim_require_alignment(warp, lane, target, MAP_ALIGNMENT);
  sim_require_alignment(warp, lane, source, MAP_ALIGNMENT);
  sim_synchronize_lanes(warp, lanes);
  sim_access read = sim_agent_access(warp, lane, warp->collective_agent, warp->time, 0);
  sim_access write =
      sim_agent_access(warp, lane, warp->collective_agent, warp->time, SIM_ACCESS_WRITE);
  for (uint32_t at = 0; at < SIM_TENSOR_MAP_BYTES; at += SIM_CELL_BYTES) {
    sim_piece piece;
    if (!sim_read_piece(warp, &read, source + at, SIM_CELL_BYTES, &piece))
      sim_unwritten_store(warp, lane, sim_read_origin(warp, lane, source + at), target + at);
    sim_write_piece(warp, &write, target + at, SIM_CELL_BYTES, &piece);
  }
  sim_leave_page(warp->worker);
  sim_proxy_fence(warp, lanes, 1U << SIM_PROXY_TENSOR_MAP);
  warp->worker->counters.global_write_sectors += SIM_TENSOR_MAP_BYTES / 32;
}

static void decode_publish(sim_decoder *decoder) {
  sim_require_target(decoder, 90);
  sim_need_sync_aligned(decoder);
  sim_need(decoder, "global");
  sim_need(decoder, "shared::cta");
  sim_need(decoder, "tensormap::generic");
  sim_take_ordering(decoder);
  sim_address(decoder, &(sim_space){SIM_GLOBAL});
  sim_address(decoder, &(sim_space){SIM_SHARED});
  sim_immediate(decoder, SIM_TENSOR_MAP_BYTES, SIM_TENSOR_MAP_BYTES);
  decoder->function->fenced_proxies |= 1U << SIM_PROXY_TENSOR_MAP;
  sim_effect(decoder, publish);
}

static void decode_tensor_map(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  if (sim_need_one(decoder, "replace cp_fenceproxy")) {
    decode_publish(decoder);
    return;
  }
  sim_require_specific_target(decoder, 90, SIM_ANY_LATER_TARGET);
  sim_need(decoder, "tile");
  sim_need(decoder, "b1024");
  op->variant = sim_need_one(decoder,
                             "global_address rank box_dim global_dim global_stride element_stride "
                             "elemtype interleave_layout swizzle_mode fill_mode swizzle_atomicity");
  if (op->variant == ATOM) sim_require_target(decoder, 100);
  op->space = sim_take_space(decoder);
  op->type = sim_need_type(decoder, SIM_TYPE_BIT(SIM_B32) | SIM_TYPE_BIT(SIM_B64));
  sim_address(decoder, &op->space);
  if (fields[op->variant].count > 1)
    op->count = (uint8_t)sim_immediate(decoder, 0, SIM_TENSOR_MAP_RANK - 1);
  sim_input(decoder, op->type);
  sim_effect(decoder, replace);
}

const sim_opcode sim_tensor_map_opcodes[] = {
    {"tensormap", decode_tensor_map, 0}, /* replace a field, or copy a map out to global memory */
    {0},
};
