/* The instruction descriptor of tcgen05.mma, and the shapes and types that each kind allows. */
#include "harness/sim/tensor_memory/product.h"

enum { SPARSE = 1 << 2, SATURATES = 1 << 3, NEGATIONS = 3 << 13, TRANSPOSITIONS = 3 << 15 };
#define DEEPER (UINT32_C(1) << 31)

#define NARROW_FLOATS \
  { SIM_E4M3, SIM_E5M2, SIM_NO_TYPE, SIM_E2M3, SIM_E3M2, SIM_E2M1 }
static const struct {
  uint8_t k;
  sim_type factors[8], sums[4]; /* by their codes */
  uint32_t forbidden;           /* bits that must be 0 */
} kinds[] = {
    [SIM_KIND_F16] = {16, {SIM_F16, SIM_BF16}, {SIM_F16, SIM_F32}, SATURATES | 0x20800040},
    [SIM_KIND_TF32] = {8, {[2] = SIM_TF32}, {[1] = SIM_F32}, SATURATES | 0x20800040},
    [SIM_KIND_F8F6F4] = {32, NARROW_FLOATS, {SIM_F16, SIM_F32}, SATURATES | 0x20800040},
    [SIM_KIND_I8] = {32, {SIM_U8, SIM_S8}, {[2] = SIM_S32}, NEGATIONS | 0x20800040},
    [SIM_KIND_MXF8F6F4] = {32, NARROW_FLOATS, {0}, DEEPER | SATURATES | 0x40},
    [SIM_KIND_MXF4] = {64, {[1] = SIM_E2M1}, {0}, TRANSPOSITIONS | SATURATES | 0x40},
    [SIM_KIND_MXF4NVF4] = {64, {[1] = SIM_E2M1}, {0}, TRANSPOSITIONS | SATURATES | 0x40},
};

static void require(const sim_product *product, bool holds, const char *cause) {
  if (holds) return;
  sim_warp *warp = product->warp;
  sim_fault(warp, product->lane, SIM_TRAP,
            "the instruction descriptor 0x%08x, of M %u and N %u, %s",
            warp->slots[warp->op->in[SIM_INPUT_DESCRIPTOR]][product->lane], product->shape.m,
            product->shape.n, cause);
}

static void check_extents(const sim_product *product, sim_product_kind kind) {
  const sim_matrix_shape *shape = &product->shape;
  const uint32_t blocks = product->group.count;
  const bool may_be_short = blocks == 2 || kind < SIM_KIND_MXF8F6F4;
  require(product, shape->m == 128 * blocks || (may_be_short && shape->m == 64 * blocks),
          "has an M that this instruction does not take");
  const bool wide_steps = (shape->b_transposed && shape->k == SIM_FACTOR_BYTES) ||
                          (kind == SIM_KIND_I8 && (blocks == 2 || shape->n > 32));
  require(product, shape->n && shape->n <= SIM_MAX_N && shape->n % (8 * blocks << wide_steps) == 0,
          "has an N that this instruction does not take");
}

static void read_scale_fields(sim_product *product, sim_product_kind kind, uint32_t bits) {
  const unsigned count = product->warp->op->count;
  product->shape.scale = bits >> 23 & 1 ? SIM_UE8M0 : SIM_UE4M3;
  product->a_scale_byte = bits >> 29 & 3;
  product->b_scale_byte = bits >> 4 & 3;
  require(product, product->shape.scale == SIM_UE8M0 || (kind == SIM_KIND_MXF4NVF4 && count == 4),
          "has ue4m3 scales, which need .kind::mxf4nvf4 and .block16");
  require(product, product->a_scale_byte % count == 0 && product->b_scale_byte % count == 0,
          "selects a scale byte that is no multiple of the number of scales");
}

void sim_read_instruction_descriptor(sim_product *product) {
  sim_warp *warp = product->warp;
  const sim_product_kind kind = warp->op->variant;
  const uint32_t bits = warp->slots[warp->op->in[SIM_INPUT_DESCRIPTOR]][product->lane];
  const bool scaled = kind >= SIM_KIND_MXF8F6F4;
  const sim_type sums = scaled ? SIM_F32 : kinds[kind].sums[bits >> 4 & 3];
  sim_matrix_shape *shape = &product->shape;
  *shape = (sim_matrix_shape){.m = (bits >> 24 & 31) * 16,
                              .n = (bits >> 17 & 63) * 8,
                              .k = kinds[kind].k,
                              .instruction = SIM_TCGEN05,
                              .a = kinds[kind].factors[bits >> 7 & 7],
                              .b = kinds[kind].factors[bits >> 10 & 7],
                              .c = sums,
                              .d = sums,
                              .a_transposed = bits >> 15 & 1,
                              .b_transposed = bits >> 16 & 1,
                              .negated = __builtin_parity(bits & NEGATIONS),
                              .narrow_bits = kind >= SIM_KIND_MXF4 ? 4 : 0};
  product->saturates = bits & SATURATES;
  require(product, !(bits & SPARSE), "is sparse, but the instruction has no .sp");
  require(product, !(bits & kinds[kind].forbidden), "sets a bit that this kind reserves");
  if (scaled && bits & DEEPER) {
    require(product, warp->run->function->module->target == 103, "has K 96, which needs sm_103a");
    sim_fault(warp, product->lane, SIM_UNCHECKED, "the simulator does not know products of K 96");
  }
  require(product, shape->a && shape->b && sums, "names a type that this kind does not have");
  require(product, kind != SIM_KIND_F16 || shape->a == shape->b, "mixes f16 and bf16");
  require(product, shape->a != SIM_BF16 || sums == SIM_F32, "adds bf16 products in f16");
  require(product, !shape->a_transposed || !warp->op->tensor.a_in_tensor_memory,
          "transposes an A that is in tensor memory");
  check_extents(product, kind);
  if (scaled) read_scale_fields(product, kind, bits);
}
