/* The warpgroup's instructions. Each warp computes its 16 rows of a wgmma at once; until the wait,
 * its registers are held and its reads of shared memory belong to the warpgroup's agent. */
#include "harness/sim/checks/in_flight.h"
#include "harness/sim/instructions/integer_product.h"
#include "harness/sim/instructions/shared_matrix.h"

enum { GROUP_WARPS = 4, WARP_ROWS = 16, K_BYTES = 32, A_SLOTS = 4, REGISTER_GRANULE = 8 };
enum { B_DESCRIPTOR = 0, SCALE_D = 2, A_OPERAND = 3 };

/* A factor's 16-byte pieces in the order that they are read: row by row of its major. */
typedef struct {
  _Alignas(32) uint32_t words[2][SIM_MAX_N * K_BYTES / 4]; /* the data, then what is unwritten */
} factor;

static uint32_t place_in_group(const sim_warp *warp) { return warp->index_in_block % GROUP_WARPS; }
static uint32_t group_agent(const sim_warp *warp) {
  return warp->run->agents.wgmma + warp->index - place_in_group(warp);
}

static sim_shared_matrix read_descriptor(sim_warp *warp, const sim_slot *slots) {
  static const uint32_t widths[] = {0, 128, 64, 32};
  uint64_t bits = sim_wide_input(warp, slots, 0);
  if (bits >> 49 & 7)
    sim_fault(warp, 0, SIM_UNCHECKED, "the simulator does not know descriptors with a base offset");
  return sim_shared_matrix_of(bits, widths[bits >> 62], SIM_CELL_BYTES);
}

static void read_factor(sim_warp *warp, const sim_slot *slots, uint32_t first, uint32_t count,
                        bool mn_major, factor *into, sim_origin *origin) {
  sim_shared_matrix matrix = read_descriptor(warp, slots);
  sim_access access = sim_agent_access(warp, SIM_LANES - 1, group_agent(warp), warp->wgmmas_issued,
                                       SIM_ACCESS_ASYNC | SIM_ACCESS_NEEDS_FENCE);
  access.own = 0;
  uint32_t word = 0;
  for (uint32_t row = 0; row < (mn_major ? 16 : count); row++) {
    for (uint32_t i = 0; i < (mn_major ? count / 8 : 2); i++, word += 4) {
      uint64_t address =
          sim_window(SIM_SHARED) | (mn_major ? sim_mn_major_cell(matrix, row, first / 8 + i)
                                             : sim_k_major_cell(matrix, first + row, i));
      sim_piece piece;
      if (!sim_read_piece(warp, &access, address, SIM_CELL_BYTES, &piece) && !origin->pc)
        *origin = sim_read_origin(warp, 0, address);
      for (int j = 0; j < 4; j++) {
        into->words[0][word + j] = piece.data[j];
        into->words[1][word + j] = ~piece.written[j];
      }
    }
  }
}

/* Widens `rows` of `columns`, and transposes them if asked. */
static void unpack_factor(uint32_t *words, sim_type type, bool shadows, unsigned rows,
                          unsigned columns, bool transposes, float *values) {
  float straight[SIM_MAX_N * SIM_MAX_K];
  if (shadows) sim_spread_shadows(words, rows * columns * sim_bytes(type) / 4, type);
  sim_widen(type, words, transposes ? straight : values, (size_t)rows * columns);
  for (unsigned column = 0; transposes && column < columns; column++) {
    for (unsigned row = 0; row < rows; row++)
      values[column * rows + row] = straight[row * columns + column];
  }
}

static bool adds_to_d(const sim_warp *warp, const sim_instruction *op) {
  return !warp->slots[op->in[SCALE_D]][0] != !op->negated;
}

static void multiply_integers(const sim_warp *warp, const sim_instruction *op, factor *a_factor,
                              factor *b_factor, bool shadows, sim_vector *out) {
  const sim_matrix_shape *shape = &op->shape;
  _Alignas(32) sim_vector words[SIM_MAX_ACCUMULATOR_SLOTS];
  if (shape->a_in_registers) {
    sim_read_slots(warp, op->in + A_OPERAND, A_SLOTS, shadows, words);
    sim_gather_rows(sim_fragment_of(shape, SIM_MATRIX_A, shape->a), (const sim_vector *)words,
                    a_factor->words[shadows]);
  }
  sim_read_slots(warp, op->out, op->out_count, shadows, words);
  sim_multiply_integers(op, shadows, a_factor->words[shadows], b_factor->words[shadows],
                        adds_to_d(warp, op) ? (const sim_vector *)words : NULL, out);
}

static void multiply_floats(const sim_warp *warp, const sim_instruction *op, factor *a_factor,
                            factor *b_factor, bool shadows, sim_vector *out) {
  const sim_matrix_shape *shape = &op->shape;
  _Alignas(32) float a[WARP_ROWS * SIM_MAX_K];
  _Alignas(32) float b[SIM_MAX_N * SIM_MAX_K];
  _Alignas(32) sim_vector words[SIM_MAX_ACCUMULATOR_SLOTS];
  if (shape->a_in_registers) {
    sim_read_slots(warp, op->in + A_OPERAND, A_SLOTS, shadows, words);
    if (shadows) sim_spread_shadows((uint32_t *)words, A_SLOTS * SIM_LANES, shape->a);
    sim_unpack_a(shape, (const sim_vector *)words, a);
  } else {
    unpack_factor(a_factor->words[shadows], shape->a, shadows, WARP_ROWS, shape->k,
                  shape->a_transposed, a);
  }
  for (int i = 0; shape->negated && !shadows && i < WARP_ROWS * shape->k; i++) a[i] = -a[i];
  bool by_k = shape->b_transposed;
  unpack_factor(b_factor->words[shadows], shape->b, shadows, by_k ? shape->k : shape->n,
                by_k ? shape->n : shape->k, !by_k, b);
  bool accumulates = adds_to_d(warp, op);
  if (accumulates) sim_read_slots(warp, op->out, op->out_count, shadows, words);
  if (accumulates && shadows)
    sim_spread_shadows((uint32_t *)words, (size_t)op->out_count * SIM_LANES, shape->d);
  sim_multiply_fragments(warp, shape, shadows, a, b, accumulates ? (const sim_vector *)words : NULL,
                         out);
}

static void require_warpgroup(sim_warp *warp, sim_lanes lanes) {
  if (lanes != SIM_ALL_LANES ||
      (warp->index_in_block / GROUP_WARPS + 1) * GROUP_WARPS * SIM_LANES > warp->run->threads) {
    sim_fault(warp, sim_first_lane(lanes), SIM_TRAP, "it needs all 128 threads of a warpgroup");
  }
}

static void issue(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const sim_matrix_shape *shape = &op->shape;
  require_warpgroup(warp, lanes);
  if (!warp->wgmma_fences) {
    sim_suppressible_fault(warp, 0, SIM_RACE, NULL,
                           "no wgmma.fence comes before the warpgroup's first wgmma");
    warp->wgmma_fences = 1; /* so that its registers are followed */
  }
  sim_converge(warp, lanes);
  warp->wgmmas_issued++;
  factor a;
  factor b;
  sim_origin origin = {0};
  if (!shape->a_in_registers)
    read_factor(warp, op->in + A_OPERAND, place_in_group(warp) * WARP_ROWS, WARP_ROWS,
                shape->a_transposed, &a, &origin);
  read_factor(warp, op->in + B_DESCRIPTOR, 0, shape->n, shape->b_transposed, &b, &origin);
  bool unwritten = origin.pc || warp->inputs_unwritten;
  if (!origin.pc)
    origin = sim_first_origin(warp, op->in, warp->inputs_unwritten ? op->in_count : 0, lanes);
  _Alignas(32) sim_vector results[2][SIM_MAX_ACCUMULATOR_SLOTS];
  for (int shadows = 0; shadows <= unwritten; shadows++)
    (shape->d == SIM_S32 ? multiply_integers : multiply_floats)(warp, op, &a, &b, shadows,
                                                                results[shadows]);
  sim_write_results(warp, op, lanes, (const sim_vector *)results[0],
                    unwritten ? (const sim_vector *)results[1] : NULL, origin);
  if (shape->a_in_registers) sim_hold_slots(warp, op->in + A_OPERAND, A_SLOTS, SIM_HOLD_SOURCE);
  sim_hold_slots(warp, op->out, op->out_count, SIM_HOLD_ACCUMULATOR);
  uint64_t flops = UINT64_C(2) * WARP_ROWS * shape->n * shape->k;
  warp->worker->counters.tensor_flops += flops;
  warp->worker->counters.wgmma_flops += flops;
  warp->cluster->progressed = true;
}

static void fence(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  require_warpgroup(warp, lanes);
  warp->wgmma_fences++;
  warp->wgmmas_before_fence = warp->wgmmas_issued;
  /* Kernels such as FlashMLA's count on the four warps meeting here. That is still a race, but a
   * user who suppresses it should get the result that they count on. */
  if (warp->run->context->config.suppression_count)
    sim_suspend(warp, SIM_AT_WGMMA_FENCE, warp->wgmma_fences);
}

bool sim_finish_wgmma_fence(sim_warp *warp) {
  const sim_warp *group = warp - place_in_group(warp);
  for (int i = 0; i < GROUP_WARPS; i++) {
    if (group[i].live && group[i].wgmma_fences < warp->awaited) return false;
  }
  warp->wait = SIM_RUNNABLE;
  warp->cluster->progressed = true;
  return true;
}

static void commit(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  require_warpgroup(warp, lanes);
  sim_commit_group(warp->wgmma_groups, 1, warp->wgmmas_issued);
}

/* One warp's wait stands for the whole warpgroup's reads, as CUTLASS's pipelines assume, so it
 * lasts until all four warps have made them. */
bool sim_finish_wgmma_wait(sim_warp *warp) {
  const sim_warp *group = warp - place_in_group(warp);
  for (int i = 0; i < GROUP_WARPS; i++) {
    if (group[i].wgmmas_issued < warp->awaited) return false;
  }
  warp->wait = SIM_RUNNABLE;
  warp->wgmmas_done = warp->awaited;
  sim_lanes_learn(warp, warp->live, group_agent(warp), warp->awaited);
  return true;
}

static void wait_group(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  require_warpgroup(warp, lanes);
  uint32_t last = sim_awaited_time(warp->wgmma_groups, 0, op->count);
  if (last > warp->wgmmas_done) sim_suspend(warp, SIM_AT_WGMMA_WAIT, last);
}

bool sim_finish_setmaxnreg(sim_warp *warp) {
  sim_block *block = warp->block;
  if (warp->awaited > warp->registers + block->spare_registers) return false;
  block->spare_registers += warp->registers - warp->awaited;
  warp->cluster->progressed = true;
  warp->registers = warp->awaited;
  warp->wait = SIM_RUNNABLE;
  return true;
}

/* Without .maxnreg, ptxas gives a kernel that uses setmaxnreg all that its threads can have. */
static void set_registers(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  require_warpgroup(warp, lanes);
  if (!warp->registers) {
    uint32_t file = (uint32_t)warp->run->context->config.registers_per_multiprocessor;
    uint32_t declared = warp->run->function->max_registers;
    warp->registers = declared ? declared
                               : (file ? file : 65536) / (warp->run->block_warps * SIM_LANES) /
                                     REGISTER_GRANULE * REGISTER_GRANULE;
  }
  sim_suspend(warp, SIM_AT_SETMAXNREG, op->count * REGISTER_GRANULE);
}

static void decode_float_types(sim_decoder *decoder, sim_matrix_shape *shape) {
  shape->c = shape->d = sim_need_type(decoder, SIM_TYPE_BIT(SIM_F32) | SIM_TYPE_BIT(SIM_F16));
  shape->a = sim_need_type(
      decoder, SIM_TYPE_BIT(SIM_F16) | SIM_FP8 |
                   (shape->d == SIM_F32 ? SIM_TYPE_BIT(SIM_BF16) | SIM_TYPE_BIT(SIM_TF32) : 0));
  shape->b = sim_need_type(decoder, sim_bits(shape->a) == 8 ? SIM_FP8 : SIM_TYPE_BIT(shape->a));
}

static void decode_types(sim_decoder *decoder, sim_matrix_shape *shape) {
  sim_need_shape(decoder);
  if (sim_has(decoder, "s32")) {
    sim_decode_integer_product(decoder);
  } else {
    decode_float_types(decoder, shape);
  }
  if (decoder->modifier_count || shape->narrow_bits == 4) sim_unknown(decoder);
  if (shape->m != 64 || shape->n % 8 ||
      shape->k * sim_fragment_of(shape, SIM_MATRIX_A, shape->a).bits != 8 * K_BYTES)
    sim_malformed(decoder, "there is no such shape for .%s", sim_types[shape->a].name);
  shape->m = WARP_ROWS;
  shape->instruction = SIM_WGMMA;
}

static bool decode_scale(sim_decoder *decoder) {
  int64_t scale = sim_immediate(decoder, -1, 1);
  if (!scale) sim_malformed(decoder, "a scale is 1 or -1");
  return scale < 0;
}

static void decode_product(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_matrix_shape *shape = &op->shape;
  decode_types(decoder, shape);
  sim_output_vector(decoder, SIM_B32,
                    (int)sim_fragment_slots(sim_fragment_of(shape, SIM_MATRIX_C, shape->d)));
  shape->a_in_registers = decoder->operand && decoder->operand->kind == SIM_OPERAND_VECTOR;
  const sim_operand *a = sim_need_vector(decoder, shape->a_in_registers ? A_SLOTS : 1);
  sim_input(decoder, SIM_B64);
  sim_input(decoder, SIM_PRED);
  if (!shape->a_in_registers) sim_use_input(decoder, a, SIM_B64);
  sim_effect(decoder, issue);
  for (int i = 0; shape->a_in_registers && i < A_SLOTS; i++, a = a->next)
    sim_use_input(decoder, a, SIM_B32);
  for (int i = 0; i < op->out_count; i++) sim_add_input(decoder, decoder->out[i]);
  for (int i = 0; shape->d != SIM_S32 && i < 2; i++) shape->negated ^= decode_scale(decoder);
  if (sim_bits(shape->a) == 16) {
    shape->a_transposed = !shape->a_in_registers && sim_immediate(decoder, 0, 1);
    shape->b_transposed = sim_immediate(decoder, 0, 1);
  }
  op->is_wgmma = true;
}

static void decode_wgmma(sim_decoder *decoder) {
  sim_require_specific_target(decoder, 90, 90);
  sim_need_sync_aligned(decoder);
  decoder->function->uses_wgmma = true;
  switch (sim_need_one(decoder, "mma_async fence commit_group wait_group")) {
    case 0: decode_product(decoder); break;
    case 1: sim_effect(decoder, fence); break;
    case 2: sim_effect(decoder, commit); break;
    default: sim_decode_group_wait(decoder, wait_group);
  }
}

static void decode_set_registers(sim_decoder *decoder) {
  sim_require_specific_target(decoder, 90, SIM_ANY_LATER_TARGET);
  sim_need_sync_aligned(decoder);
  sim_need_one(decoder, "inc dec");
  sim_need(decoder, "u32");
  int64_t registers = sim_immediate(decoder, 24, 256);
  if (registers % REGISTER_GRANULE) sim_malformed(decoder, "the count is no multiple of 8");
  decoder->op->count = (uint8_t)(registers / REGISTER_GRANULE);
  sim_effect(decoder, set_registers);
}

const sim_opcode sim_wgmma_opcodes[] = {
    {"wgmma", decode_wgmma, 0}, /* start d = a b + d, fence, commit, or wait */
    {"setmaxnreg", decode_set_registers,
     0}, /* give registers to the block's pool, or wait for some */
    {0},
};
