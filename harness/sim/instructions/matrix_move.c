/* 8 x 8 matrices of 16-bit elements, between shared memory and registers. Lane 8j + r gives the
 * address of row r of matrix j; lane 4g + q holds elements 2q and 2q + 1 of row g. */
#include "harness/sim/instructions/fragments.h"

enum { ADDRESS_SLOTS = 2, MOST_MATRICES = 4 };

static void transpose(sim_vector matrix) {
  uint16_t from[8][8];
  uint16_t to[8][8];
  memcpy(from, matrix, sizeof from);
  for (int row = 0; row < 8; row++) {
    for (int column = 0; column < 8; column++) to[row][column] = from[column][row];
  }
  memcpy(matrix, to, sizeof to);
}

static void begin(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, sim_request *request,
                  bool stores) {
  sim_lanes rows = (sim_lanes)sim_low_bits(8U * op->count);
  if (lanes != SIM_ALL_LANES)
    sim_fault(warp, sim_first_lane(lanes), SIM_TRAP, "it needs all 32 lanes of the warp");
  SIM_EACH_LANE(lane,
                (warp->marks[op->in[0]].unwritten | warp->marks[op->in[1]].unwritten) & rows) {
    sim_unwritten_fault(warp, lane,
                        sim_first_origin(warp, op->in, ADDRESS_SLOTS, sim_lane_bit(lane)),
                        "an address");
  }
  sim_begin_request(warp, request, rows, SIM_CELL_BYTES, stores ? SIM_ACCESS_WRITE : 0);
  sim_make_collective(warp, request);
  sim_address_request(warp, request, op->space, op->in, 0);
  SIM_EACH_LANE(lane, op->space == SIM_SHARED ? 0 : rows) {
    if (!sim_is_shared(request->addresses[lane]))
      sim_fault(warp, lane, SIM_OUT_OF_BOUNDS, "address 0x%lx is not in shared memory",
                request->addresses[lane]);
  }
  sim_count_request(warp, request, stores);
}

static void load_matrices(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_request request;
  sim_vector matrices[MOST_MATRICES];
  sim_vector shadows[MOST_MATRICES];
  begin(warp, op, lanes, &request, false);
  sim_lanes unwritten = sim_load(warp, &request);
  for (int j = 0; j < op->count; j++) {
    for (int row = 0; row < 8; row++)
      memcpy(&matrices[j][4 * row], request.pieces[8 * j + row].data, SIM_CELL_BYTES);
    for (int i = 0; unwritten && i < SIM_LANES; i++)
      shadows[j][i] = ~request.pieces[8 * j + i / 4].written[i % 4];
    if (op->variant) transpose(matrices[j]);
    if (op->variant && unwritten) transpose(shadows[j]);
  }
  sim_origin origin = {0};
  if (unwritten) origin = sim_read_origin(warp, 0, request.addresses[sim_first_lane(unwritten)]);
  sim_write_results(warp, op, lanes, (const sim_vector *)matrices,
                    unwritten ? (const sim_vector *)shadows : NULL, origin);
}

static void store_matrices(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_request request;
  sim_vector matrices[MOST_MATRICES];
  sim_vector shadows[MOST_MATRICES] = {0};
  begin(warp, op, lanes, &request, true);
  sim_read_slots(warp, op->in + ADDRESS_SLOTS, op->count, false, matrices);
  if (warp->inputs_unwritten)
    sim_read_slots(warp, op->in + ADDRESS_SLOTS, op->count, true, shadows);
  for (int j = 0; j < op->count; j++) {
    if (op->variant) transpose(matrices[j]);
    if (op->variant) transpose(shadows[j]);
    for (int i = 0; i < SIM_LANES; i++) {
      request.pieces[8 * j + i / 4].data[i % 4] = matrices[j][i];
      request.pieces[8 * j + i / 4].written[i % 4] = ~shadows[j][i];
    }
  }
  sim_store(warp, &request);
}

static void transpose_register(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_vector matrix;
  memcpy(matrix, warp->slots[op->in[0]], sizeof matrix);
  transpose(matrix);
  sim_put(warp, op->out[0], matrix, lanes);
}

static void decode_shape(sim_decoder *decoder, int target) {
  sim_require_target(decoder, target);
  sim_need_sync_aligned(decoder);
  sim_need(decoder, "m8n8");
  sim_need(decoder, "b16");
  decoder->op->variant = sim_take(decoder, "trans");
}

/* The addresses of the lanes that give no row may be unwritten, so the handlers check them. */
static void decode_transfer(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  bool stores = op->variant;
  decode_shape(decoder, stores ? 90 : 75);
  op->count = 1 << sim_need_one(decoder, "x1 x2 x4");
  op->space = sim_take(decoder, "shared shared::cta") ? SIM_SHARED : SIM_GENERIC;
  sim_effect(decoder, stores ? store_matrices : load_matrices);
  if (!stores) sim_output_vector(decoder, SIM_B32, op->count);
  sim_address(decoder, &op->space);
  if (stores) sim_input_vector(decoder, SIM_B32, op->count);
}

static void decode_transpose(sim_decoder *decoder) {
  decode_shape(decoder, 75);
  if (!decoder->op->variant) sim_unknown(decoder);
  decoder->op->run = transpose_register;
  decoder->op->flow = SIM_FLOW_BITS;
  sim_output(decoder, SIM_B32);
  sim_input(decoder, SIM_B32);
}

const sim_opcode sim_matrix_move_opcodes[] = {
    {"ldmatrix", decode_transfer, 0},   /* one, two or four matrices from shared memory */
    {"stmatrix", decode_transfer, 1},   /* and to it */
    {"movmatrix", decode_transpose, 0}, /* one matrix, transposed */
    {0},
};
