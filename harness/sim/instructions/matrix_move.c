/* Matrices between shared memory and registers. Each register moves eight rows of 16 bytes: lane
 * 8j + r gives the address of row r of register j. Unless the matrix is transposed, lane 4g + q
 * holds the q-th word of row g. */
#include "harness/sim/instructions/fragments.h"

enum { ADDRESS_SLOTS = 2, MOST_MATRICES = 4 };
enum { STRAIGHT, HALVES_TRANSPOSED, BYTES_TRANSPOSED };

static void transpose(sim_vector matrix) {
  uint16_t from[8][8];
  uint16_t to[8][8];
  memcpy(from, matrix, sizeof from);
  for (int row = 0; row < 8; row++) {
    for (int column = 0; column < 8; column++) to[row][column] = from[column][row];
  }
  memcpy(matrix, to, sizeof to);
}

/* Loading 16 x 16 bytes fills two registers. In the j-th, lane 4g + q gets rows 4q to 4q + 3 of
 * column g + 8j. */
static void transpose_loaded_bytes(sim_vector *pair) {
  uint8_t rows[16][16];
  uint8_t(*held)[SIM_LANES][4] = (uint8_t(*)[SIM_LANES][4])pair;
  memcpy(rows, pair, sizeof rows);
  for (int row = 0; row < 16; row++) {
    for (int column = 0; column < 16; column++)
      held[column / 8][column % 8 * 4 + row / 4][row % 4] = rows[row][column];
  }
}

/* Lane 4g + q gives rows 2q and 2q + 1 of column g, and then of column g + 8. */
static void transpose_stored_bytes(sim_vector matrix) {
  uint8_t held[SIM_LANES][4];
  uint8_t(*rows)[16] = (uint8_t(*)[16])matrix;
  memcpy(held, matrix, sizeof held);
  for (int row = 0; row < 8; row++) {
    for (int column = 0; column < 16; column++)
      rows[row][column] = held[column % 8 * 4 + row / 2][column / 8 * 2 + row % 2];
  }
}

/* A row's sixteen elements of `bits` each, which lie before its padding, get a byte each. */
static void widen_rows(sim_vector matrix, unsigned bits) {
  for (int row = 0; row < 8; row++) {
    uint8_t *bytes = (uint8_t *)&matrix[4 * row];
    unsigned __int128 packed = 0;
    memcpy(&packed, bytes, sizeof packed);
    for (int i = 0; i < SIM_CELL_BYTES; i++, packed >>= bits)
      bytes[i] = (uint8_t)(packed & sim_low_bits(bits));
  }
}

static void arrange_loaded(const sim_instruction *op, sim_vector *matrices) {
  for (int j = 0; j < op->count; j++) {
    if (op->type) widen_rows(matrices[j], sim_bits(op->type));
    if (op->variant == HALVES_TRANSPOSED) transpose(matrices[j]);
    if (op->variant == BYTES_TRANSPOSED && j % 2) transpose_loaded_bytes(&matrices[j - 1]);
  }
}

static void arrange_stored(const sim_instruction *op, sim_vector matrix) {
  if (op->variant == HALVES_TRANSPOSED) transpose(matrix);
  if (op->variant == BYTES_TRANSPOSED) transpose_stored_bytes(matrix);
}

static void begin(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, sim_request *request,
                  bool stores) {
  sim_lanes rows = (sim_lanes)sim_low_bits(8U * op->count);
  sim_require_whole_warp(warp, lanes);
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
  }
  arrange_loaded(op, matrices);
  if (unwritten) arrange_loaded(op, shadows);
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
    arrange_stored(op, matrices[j]);
    arrange_stored(op, shadows[j]);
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
  decoder->op->variant = sim_take(decoder, "trans") ? HALVES_TRANSPOSED : STRAIGHT;
}

/* Returns the registers that one matrix takes. */
static int decode_byte_shape(sim_decoder *decoder, bool stores) {
  sim_instruction *op = decoder->op;
  sim_require_specific_target(decoder, 100, SIM_ANY_LATER_TARGET);
  sim_need_sync_aligned(decoder);
  const bool is_square = sim_need_one(decoder, stores ? "m16n8" : "m8n16 m16n16");
  op->variant = stores || is_square ? BYTES_TRANSPOSED : STRAIGHT;
  if (op->variant) sim_need(decoder, "trans");
  if (!stores && sim_take(decoder, "b8x16")) {
    op->type = sim_need_one(decoder, "b4x16_p64 b6x16_p32") ? SIM_E2M3 : SIM_E2M1;
  } else {
    sim_need(decoder, op->variant ? "b8" : "b8x16");
  }
  return is_square ? 2 : 1;
}

/* The addresses of the lanes that give no row may be unwritten, so the handlers check them. */
static void decode_transfer(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  bool stores = op->variant;
  int each = 1;
  if (sim_has(decoder, "m8n8")) {
    decode_shape(decoder, stores ? 90 : 75);
  } else {
    each = decode_byte_shape(decoder, stores);
  }
  op->count = each << sim_need_one(decoder, each == 1 ? "x1 x2 x4" : "x1 x2");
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
