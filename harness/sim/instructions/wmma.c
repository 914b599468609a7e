/* wmma. Its fragment layout is unspecified; it is mma's here, and f16 factors repeat to fill their
 * eight registers. */
#include "harness/sim/instructions/integer_product.h"

enum { MAX_MATRIX_BYTES = 1024, F16_FACTOR_SLOTS = 8, DATA_INPUTS = 3, ELEMENT_WORK = 400 };

/* A matrix as memory has it: `lines` of `line_bytes`, which here lie side by side. */
typedef struct {
  sim_fragment fragment;
  bool by_rows;
  unsigned lines, line_bytes;
  uint8_t data[MAX_MATRIX_BYTES], unwritten[MAX_MATRIX_BYTES];
  sim_origin origin;
} matrix;

static void describe(const sim_instruction *op, matrix *image) {
  sim_fragment fragment = image->fragment = sim_fragment_of(&op->shape, op->variant, op->type);
  image->by_rows = op->shape.a_transposed == (fragment.role == SIM_MATRIX_B);
  image->lines = image->by_rows ? fragment.rows : fragment.columns;
  image->line_bytes = (image->by_rows ? fragment.columns : fragment.rows) * fragment.bits / 8;
  image->origin = (sim_origin){0};
}

/* `index` counts values of the type: elements narrower than a byte move a byte at a time. */
static unsigned element_offset(const matrix *image, unsigned lane, unsigned index) {
  unsigned row = 0;
  unsigned column = 0;
  sim_fragment_position(image->fragment, lane,
                        index * sim_bits(image->fragment.type) / image->fragment.bits, &row,
                        &column);
  return (image->by_rows ? row : column) * image->line_bytes +
         (image->by_rows ? column : row) * image->fragment.bits / 8;
}

static void move_pieces(sim_warp *warp, sim_request *request, matrix *image, unsigned start,
                        bool stores) {
  sim_lanes unwritten = stores ? 0 : sim_load(warp, request);
  if (unwritten)
    image->origin = sim_read_origin(warp, 0, request->addresses[sim_first_lane(unwritten)]);
  SIM_EACH_LANE(lane, request->lanes) {
    sim_piece *piece = &request->pieces[lane];
    uint8_t *data = image->data + start + lane * request->bytes;
    uint8_t *shadow = image->unwritten + start + lane * request->bytes;
    memcpy(stores ? (uint8_t *)piece->data : data, stores ? data : (uint8_t *)piece->data,
           request->bytes);
    for (unsigned i = 0; i < request->bytes; i++) {
      uint8_t *written = (uint8_t *)piece->written + i;
      *(stores ? written : &shadow[i]) = (uint8_t) ~(stores ? shadow[i] : *written);
    }
    if (stores && sim_is_global(request->addresses[lane]) &&
        !sim_piece_is_written(piece, SIM_CELL_BYTES))
      sim_unwritten_store(warp, lane, image->origin, request->addresses[lane]);
  }
  if (stores) sim_store(warp, request);
}

static void transfer(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, matrix *image,
                     bool stores) {
  uint32_t first = sim_first_lane(lanes);
  uint64_t base = sim_operand_address(warp, first, op->space, op->in, 0);
  uint64_t stride = (uint64_t)warp->slots[op->in[2]][first] * image->fragment.bits / 8;
  unsigned bytes = image->lines * image->line_bytes;
  unsigned piece = image->line_bytes < SIM_CELL_BYTES ? image->line_bytes : SIM_CELL_BYTES;
  if (lanes != SIM_ALL_LANES)
    sim_fault(warp, first, SIM_TRAP, "wmma needs all 32 lanes of the warp");
  for (unsigned start = 0; start < bytes; start += SIM_LANES * piece) {
    sim_request request;
    sim_begin_request(warp, &request, (sim_lanes)sim_low_bits((bytes - start) / piece), piece,
                      stores ? SIM_ACCESS_WRITE : 0);
    sim_make_collective(warp, &request);
    for (unsigned lane = 0; lane < SIM_LANES; lane++) {
      unsigned at = start + lane * piece;
      request.addresses[lane] = base + at / image->line_bytes * stride + at % image->line_bytes;
      if (at < bytes) sim_require_alignment(warp, lane, request.addresses[lane], piece);
    }
    request.shared = sim_is_shared(base) ? request.lanes : 0;
    request.global = sim_is_global(base) ? request.lanes : 0;
    sim_count_request(warp, &request, stores);
    move_pieces(warp, &request, image, start, stores);
  }
  warp->worker->extra_work += ELEMENT_WORK;
}

static void load(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  matrix image;
  sim_vector words[2][SIM_MAX_FRAGMENT_SLOTS];
  describe(op, &image);
  transfer(warp, op, lanes, &image, false);
  for (unsigned lane = 0; lane < SIM_LANES; lane++) {
    for (unsigned i = 0; i < op->out_count * 32 / sim_bits(op->type); i++) {
      unsigned offset = element_offset(&image, lane, i);
      for (int shadow = 0; shadow <= (image.origin.pc != 0); shadow++) {
        uint64_t bits = 0;
        memcpy(&bits, (shadow ? image.unwritten : image.data) + offset, sim_bytes(op->type));
        sim_set_element(words[shadow], sim_bits(op->type), lane, i, bits);
      }
    }
  }
  sim_write_results(warp, op, lanes, (const sim_vector *)words[0],
                    image.origin.pc ? (const sim_vector *)words[1] : NULL, image.origin);
}

static void store(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  matrix image;
  sim_vector words[SIM_MAX_FRAGMENT_SLOTS];
  int slots = op->in_count - DATA_INPUTS;
  describe(op, &image);
  for (int shadow = 0; shadow < 2; shadow++) {
    sim_read_slots(warp, op->in + DATA_INPUTS, slots, shadow, words);
    for (unsigned lane = 0; lane < SIM_LANES; lane++) {
      for (unsigned i = 0; i < slots * 32 / sim_bits(op->type); i++) {
        uint64_t bits = sim_get_element((const sim_vector *)words, sim_bits(op->type), lane, i);
        memcpy((shadow ? image.unwritten : image.data) + element_offset(&image, lane, i), &bits,
               sim_bytes(op->type));
      }
    }
  }
  image.origin = sim_first_origin(warp, op->in, op->in_count, lanes);
  transfer(warp, op, lanes, &image, true);
}

static bool is_full_size(const sim_matrix_shape *shape) {
  return shape->k == 16 && shape->m * shape->n == 256 && shape->m >= 8 && shape->n >= 8;
}

/* A sum's transfer does not name the factors' width, which k then implies. */
static void require_integer_shape(sim_decoder *decoder, sim_matrix_role role) {
  const sim_matrix_shape *shape = &decoder->op->shape;
  const bool is_narrow = shape->m == 8 && shape->n == 8 && (shape->k == 32 || shape->k == 128);
  if (!is_narrow && !is_full_size(shape)) sim_unknown(decoder);
  if (role != SIM_MATRIX_C && shape->narrow_bits != (is_narrow ? 128 / shape->k : 0))
    sim_unknown(decoder);
  sim_require_target(decoder, is_narrow ? 75 : 72);
}

static sim_type need_integer_type(sim_decoder *decoder, sim_matrix_role role) {
  const sim_matrix_shape *shape = &decoder->op->shape;
  const sim_type type = role == SIM_MATRIX_C ? sim_need_type(decoder, SIM_TYPE_BIT(SIM_S32))
                                             : sim_need_integer_factor(decoder);
  require_integer_shape(decoder, role);
  if (shape->narrow_bits && shape->a_transposed != (role == SIM_MATRIX_B))
    sim_malformed(decoder, "this type takes only .row for a, and .col for b");
  return type;
}

static uint32_t factor_types(sim_decoder *decoder) {
  const sim_matrix_shape *shape = &decoder->op->shape;
  if (is_full_size(shape)) return SIM_TYPE_BIT(SIM_F16) | SIM_TYPE_BIT(SIM_BF16);
  sim_require_target(decoder, shape->k <= 8 ? 80 : 0);
  if (shape->m == 16 && shape->n == 16 && shape->k == 8) return SIM_TYPE_BIT(SIM_TF32);
  if (shape->m == 8 && shape->n == 8 && shape->k == 4) return SIM_TYPE_BIT(SIM_F64);
  sim_unknown(decoder);
}

static sim_type need_type(sim_decoder *decoder, sim_matrix_role role) {
  uint32_t factors = factor_types(decoder);
  uint32_t sums =
      factors == SIM_TYPE_BIT(SIM_F64) ? factors : SIM_TYPE_BIT(SIM_F32) | SIM_TYPE_BIT(SIM_F16);
  sim_type type = sim_need_type(decoder, role == SIM_MATRIX_C ? sums : factors);
  if (type == SIM_BF16) sim_require_target(decoder, 80);
  return type;
}

static uint8_t slots_for(const sim_matrix_shape *shape, sim_matrix_role role, sim_type type) {
  return role != SIM_MATRIX_C && type == SIM_F16
             ? F16_FACTOR_SLOTS
             : sim_fragment_slots(sim_fragment_of(shape, role, type));
}

static void decode_transfer(sim_decoder *decoder, bool stores) {
  sim_instruction *op = decoder->op;
  op->variant = stores ? SIM_MATRIX_C + sim_need_one(decoder, "d") : sim_need_one(decoder, "a b c");
  op->shape.a_transposed = sim_need_one(decoder, "row col");
  op->space = sim_take_space(decoder);
  op->type =
      (sim_is_float(sim_peek_type(decoder)) ? need_type : need_integer_type)(decoder, op->variant);
  sim_type word = op->type == SIM_F64 ? SIM_F64 : SIM_B32;
  int registers = slots_for(&op->shape, op->variant, op->type) / sim_slots_of(word);
  if (!stores) sim_output_vector(decoder, word, registers);
  sim_address(decoder, &op->space);
  const sim_operand *item = stores ? sim_need_vector(decoder, registers) : NULL;
  if (decoder->operand) {
    sim_input(decoder, SIM_U32);
  } else {
    matrix image;
    describe(op, &image);
    sim_add_constant(decoder, image.line_bytes * 8 / image.fragment.bits, SIM_U32);
  }
  sim_effect(decoder, stores ? store : load);
  for (int i = 0; stores && i < registers; i++, item = item->next)
    sim_use_input(decoder, item, word);
}

static void decode_float_types(sim_decoder *decoder, sim_matrix_shape *shape) {
  shape->d = need_type(decoder, SIM_MATRIX_C);
  if (shape->d == SIM_F64) sim_take_rounding(decoder);
  shape->a = shape->b = SIM_F16; /* the one form that does not name its factors' type */
  if (decoder->modifier_count > 1 || shape->k != 16) {
    shape->a = need_type(decoder, SIM_MATRIX_A);
    shape->b = sim_need_type(decoder, SIM_TYPE_BIT(shape->a));
  }
  shape->c = need_type(decoder, SIM_MATRIX_C);
}

static void decode_integer_types(sim_decoder *decoder, sim_matrix_shape *shape) {
  sim_decode_integer_product(decoder);
  shape->c = sim_need_type(decoder, SIM_TYPE_BIT(SIM_S32));
  require_integer_shape(decoder, SIM_MATRIX_A);
}

static void decode_product(sim_decoder *decoder) {
  sim_matrix_shape *shape = &decoder->op->shape;
  shape->instruction = SIM_WMMA;
  sim_need_one(decoder, "row col");
  sim_need_one(decoder, "row col");
  (sim_has(decoder, "s32") ? decode_integer_types : decode_float_types)(decoder, shape);
  shape->a_slots = slots_for(shape, SIM_MATRIX_A, shape->a);
  shape->b_slots = slots_for(shape, SIM_MATRIX_B, shape->b);
  shape->c_slots = slots_for(shape, SIM_MATRIX_C, shape->c);
  sim_decode_mma_operands(decoder);
}

static void decode_wmma(sim_decoder *decoder) {
  sim_need_sync_aligned(decoder);
  sim_need_shape(decoder);
  int operation = sim_need_one(decoder, "load store mma");
  if (operation == 2) {
    decode_product(decoder);
  } else {
    decode_transfer(decoder, operation == 1);
  }
}

const sim_opcode sim_wmma_opcodes[] = {
    {"wmma", decode_wmma, 0}, /* load a fragment, store one, or d = a b + c */
    {0},
};
