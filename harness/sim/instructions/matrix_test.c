/* The matrix instructions, against layouts written out from the PTX ISA's figures. */
#include <stdio.h>
#include <stdlib.h>

#include "harness/sim/base/number.h"
#include "harness/sim/base/text.h"
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

enum { THREAD_BYTES = 256, B_AT = 64, C_AT = 128 };

static uint32_t input[SNIPPET_WORDS];

/* Small integers, so that every type is exact. */
static int a_at(int row, int k) { return (row * 7 + k * 3 + row * k) % 5 - 2; }
static int b_at(int k, int column) { return (k * 5 + column * 2 + k * column) % 7 - 3; }
static int c_at(int row, int column) { return row - column; }

static int product_at(int row, int column, int depth) {
  int sum = 0;
  for (int k = 0; k < depth; k++) sum += a_at(row, k) * b_at(k, column);
  return sum;
}

static void put(size_t offset, sim_type type, int index, int value) {
  uint64_t bits = sim_encode_float(type, value, SIM_NEAREST_EVEN);
  memcpy((char *)input + offset + index * sim_bytes(type), &bits, sim_bytes(type));
}

static int get(const uint32_t *out, size_t offset, sim_type type, int index) {
  uint64_t bits = 0;
  memcpy(&bits, (const char *)out + offset + index * sim_bytes(type), sim_bytes(type));
  return (int)sim_decode_float(type, bits);
}

/* A vector of registers for `elements`, with the code that loads or stores them. */
static void add_fragment(sim_text *moves, sim_text *operands, sim_type type, int elements,
                         int offset, bool stores) {
  int bytes = type == SIM_F64 ? 8 : 4;
  for (int at = 0; at < elements * (int)sim_bytes(type); at += bytes) {
    char name[16];
    (void)snprintf(name, sizeof name, bytes == 8 ? "%%d%d" : "%%r%d",
                   2 + (offset + at + (stores ? 192 : 0)) / bytes);
    if (stores) {
      sim_text_add(moves, "st.b%d [%%d1+%d], %s;", 8 * bytes, at, name);
    } else {
      sim_text_add(moves, "ld.b%d %s, [%%d0+%d];", 8 * bytes, name, offset + at);
    }
    sim_text_add(operands, "%s%s", at ? "," : "{", name);
  }
  sim_text_add(operands, "}");
}

#define POINTERS "mad.wide.u32 %%d0, %%t, 256, %%in; mad.wide.u32 %%d1, %%t, 256, %%out;"

static const snippet_result *run_mma(const char *spelling, sim_type factors, sim_type sums,
                                     int a_count, int b_count, int c_count) {
  sim_text loads = {0};
  sim_text stores = {0};
  sim_text operands[4] = {0};
  add_fragment(&stores, &operands[0], sums, c_count, 0, true);
  add_fragment(&loads, &operands[1], factors, a_count, 0, false);
  add_fragment(&loads, &operands[2], factors, b_count, B_AT, false);
  add_fragment(&loads, &operands[3], sums, c_count, C_AT, false);
  const char *factor = sim_types[factors].name;
  char *body = snippet_format(POINTERS "%s mma.sync.aligned.%s.%s.%s.%s.%s %s, %s, %s, %s; %s",
                              loads.chars, spelling, sim_types[sums].name, factor, factor,
                              sim_types[sums].name, operands[0].chars, operands[1].chars,
                              operands[2].chars, operands[3].chars, stores.chars);
  const snippet_result *result = snippet_passes((snippet_kernel){.body = body, .input = input});
  free(body);
  return result;
}

static void put_a_fragment(int thread, sim_type type, int m, int k) {
  int each = sim_bits(type) >= 32 ? 1 : 32 / (int)sim_bits(type);
  for (int i = 0; i < m * k / 32; i++) {
    int r = i / each;
    int row = thread / 32 * 16 + thread % 32 / 4 + 8 * (r % 2);
    put(thread * THREAD_BYTES, type, i,
        a_at(row, 4 * each * (r / 2) + each * (thread % 4) + i % each));
  }
}

static void check_mma(int m, int k, sim_type factors, sim_type sums) {
  int each = sim_bits(factors) >= 32 ? 1 : 32 / (int)sim_bits(factors);
  for (int t = 0; t < 32; t++) {
    put_a_fragment(t, factors, m, k);
    for (int i = 0; i < k / 4; i++)
      put(t * THREAD_BYTES + B_AT, factors, i,
          b_at(4 * each * (i / each) + each * (t % 4) + i % each, t / 4));
    for (int i = 0; i < m / 4; i++)
      put(t * THREAD_BYTES + C_AT, sums, i, c_at(t / 4 + 8 * (i / 2), 2 * (t % 4) + i % 2));
  }
  char *spelling = snippet_format("m%dn8k%d.row.col", m, k);
  const snippet_result *result = run_mma(spelling, factors, sums, m * k / 32, k / 4, m / 4);
  for (int t = 0; t < 32; t++) {
    for (int i = 0; i < m / 4; i++) {
      int row = t / 4 + 8 * (i / 2);
      int column = 2 * (t % 4) + i % 2;
      assert_int_equal(get(result->out, t * THREAD_BYTES, sums, i),
                       product_at(row, column, k) + c_at(row, column));
    }
  }
  assert_int_equal(result->counters.tensor_flops, 2 * m * 8 * k);
  free(spelling);
}

TEST(mma_in_every_shape) {
  for (int k = 8; k <= 16; k += 8) {
    check_mma(16, k, SIM_F16, SIM_F32);
    check_mma(16, k, SIM_F16, SIM_F16);
    check_mma(16, k, SIM_BF16, SIM_F32);
    check_mma(16, k / 2, SIM_TF32, SIM_F32);
    check_mma(16, 2 * k, SIM_E4M3, SIM_F32);
    check_mma(16, 2 * k, SIM_E5M2, SIM_F16);
    check_mma(16, k, SIM_F64, SIM_F64);
  }
  check_mma(16, 4, SIM_F64, SIM_F64);
  check_mma(8, 4, SIM_F64, SIM_F64);
}

TEST(mma_in_quad_pairs) {
  for (int t = 0; t < 32; t++) {
    for (int i = 0; i < 8; i++) {
      put(t * THREAD_BYTES, SIM_F16, i,
          a_at(i + t / 16 * 4 + t / 4 % 4, t % 4)); /* each pair's rows are shifted */
      put(t * THREAD_BYTES + B_AT, SIM_F16, i, b_at(i, t % 4 + t / 16 * 4));
      put(t * THREAD_BYTES + C_AT, SIM_F32, i, t);
    }
  }
  const uint32_t *out = run_mma("m8n8k4.col.col", SIM_F16, SIM_F32, 4, 4, 8)->out;
  for (int t = 0; t < 32; t++) {
    for (int i = 0; i < 8; i++) {
      int row = (t & 1) + (i & 2) + t / 16 * 4 + t / 4 % 4;
      assert_int_equal(get(out, t * THREAD_BYTES, SIM_F32, i),
                       product_at(row, (i & 4) + (t & 2) + (i & 1), 4) + t);
    }
  }
}

TEST(wmma_multiplies_matrices_in_memory) {
  for (int i = 0; i < 32 * 16; i++) put(0, SIM_BF16, i, a_at(i % 32, i / 32));
  for (int i = 0; i < 16 * 16; i++) put(2048, SIM_BF16, i, b_at(i / 16, i % 16));
  for (int i = 0; i < 32 * 8; i++) put(4096, SIM_F32, i, c_at(i / 8, i % 8));
#define A "{%r1, %r2, %r3, %r4, %r5, %r6, %r7, %r8}"
#define C "{%r11, %r12, %r13, %r14, %r15, %r16, %r17, %r18}"
  snippet_kernel kernel = {.input = input,
                           .body =
                               "wmma.load.a.sync.aligned.col.m32n8k16.bf16 " A
                               ", [%in];"
                               "wmma.load.b.sync.aligned.row.m32n8k16.global.bf16 {%r9, %r10}, "
                               "[%in+2048], 16; wmma.load.c.sync.aligned.row.m32n8k16.f32 " C
                               ", [%in+4096];"
                               "wmma.mma.sync.aligned.col.row.m32n8k16.f32.bf16.bf16.f32 " C ", " A
                               ", {%r9, %r10}, " C
                               "; wmma.store.d.sync.aligned.col.m32n8k16.f32 [%out], " C ", 32;"};
  const uint32_t *out = snippet_passes(kernel)->out;
  for (int i = 0; i < 32 * 8; i++)
    assert_int_equal(get(out, 0, SIM_F32, i),
                     product_at(i % 32, i / 32, 16) + c_at(i % 32, i / 32));
  snippet_twins(kernel, "%in+4096", "%out+4096", SIM_UNINITIALIZED, "wmma.load.c");
  snippet_twins(kernel, "], 16", "], 17", SIM_MISALIGNED, "'in'");
}

TEST(matrices_move_and_transpose) {
  const uint32_t *out =
      snippet_passes((snippet_kernel){
                         .body = "mad.lo.u32 %r1, %t, 0x20002, 0x10000; mad.lo.u32 %r0, %t, 12, %s;"
                                 "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r0], {%r1}; "
                                 "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r2}, [%r0];"
                                 "movmatrix.sync.aligned.m8n8.trans.b16 %r3, %r1; st.global.b32 "
                                 "[%own], %r2; st.global.b32 [%own+128], %r3;"})
          ->out;
  for (int t = 0; t < 64; t++)
    assert_int_equal(out[t], (16 * (t % 4) + t % 32 / 4) * 0x10001 + (8 << 16));
}

/* B is 16 columns of 32 bytes, K-major and unswizzled, in each thread's last word of input. */
static snippet_kernel wgmma_kernel(sim_type factors, sim_type sums, sim_text *body) {
  int k = 32 / (int)sim_bytes(factors);
  for (int t = 0; t < 128; t++) {
    put_a_fragment(t, factors, 16, k);
    for (int i = 0; i < k / 8; i++)
      put(t * THREAD_BYTES + B_AT, factors, i,
          b_at((t / 32 % 2 * 4 + t % 4) * k / 8 + i, t / 64 * 8 + t % 32 / 4));
  }
  sim_text stores = {0};
  sim_text operands[2] = {0};
  sim_text_add(body, POINTERS
               "ld.b32 %%r1, [%%d0+64]; st.shared.b32 [%%s], %%r1;\nfence.proxy.async; bar.sync 0;"
               "mov.u64 %%d2, tile; shr.u64 %%d2, %%d2, 4; or.b64 %%d2, %%d2, 0x1000080000;");
  add_fragment(&stores, &operands[0], sums, 8, 0, true);
  add_fragment(body, &operands[1], factors, k / 2, 0, false);
  sim_text_add(
      body,
      "wgmma.fence.sync.aligned;\nwgmma.mma_async.sync.aligned.m64n16k%d.%s.%s.%s %s, %s, %%d2, 0, "
      "1, -1%s;\n"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; st.shared.b32 [%%s], 0;%s",
      k, sim_types[sums].name, sim_types[factors].name, sim_types[factors].name, operands[0].chars,
      operands[1].chars, k == 16 ? ", 0" : "", stores.chars);
  return (snippet_kernel){.body = body->chars, .threads = 128, .input = input};
}

TEST(wgmma_in_every_type) {
  static const sim_type types[][2] = {{SIM_F16, SIM_F32},  {SIM_F16, SIM_F16},
                                      {SIM_BF16, SIM_F32}, {SIM_TF32, SIM_F32},
                                      {SIM_E4M3, SIM_F32}, {SIM_E5M2, SIM_F16}};
  for (size_t form = 0; form < SIM_COUNT(types); form++) {
    int k = 32 / (int)sim_bytes(types[form][0]);
    const snippet_result *result =
        snippet_passes(wgmma_kernel(types[form][0], types[form][1], &(sim_text){0}));
    for (int t = 0; t < 128; t++) {
      for (int i = 0; i < 8; i++) {
        int expected = -product_at(t / 32 * 16 + t % 32 / 4 + 8 * (i / 2 % 2),
                                   8 * (i / 4) + 2 * (t % 4) + i % 2, k);
        assert_int_equal(get(result->out, t * THREAD_BYTES, types[form][1], i), expected);
      }
    }
    assert_int_equal(result->counters.wgmma_flops, 2 * 64 * 16 * k);
    assert_int_equal(result->counters.tensor_flops, 2 * 64 * 16 * k);
  }
}

TEST(wgmma_hazards) {
  sim_text body = {0};
  snippet_kernel kernel = wgmma_kernel(SIM_F16, SIM_F32, &body);
  snippet_twins(kernel, "fence.proxy.async;", "", SIM_RACE,
                "PTX line 22|PTX line 20|no fence.proxy.async");
  snippet_twins(kernel, "wgmma.fence.sync.aligned;", "", SIM_RACE, "no wgmma.fence");
  snippet_twins(kernel, "aligned 0;", "aligned 1;", SIM_RACE,
                "its write of shared 'tile'|the asynchronous read");
  snippet_twins(kernel, "aligned 0; st.shared.b32 [%s], 0;", "aligned 1;", SIM_RACE,
                "reads an accumulator of the wgmma at PTX line 22");
  snippet_twins(kernel, "wgmma.commit", "mov.b32 %r2, 0; wgmma.commit", SIM_RACE,
                "overwrites a source register");
  snippet_twins(kernel, "%d2, 0, 1", "%d2, 1, 1", SIM_UNINITIALIZED, "never set");
}

TEST(setmaxnreg_waits_for_registers) {
  snippet_kernel kernel = {
      .body =
          "setp.lt.u32 %p1, %t, 256; @%p1 setmaxnreg.inc.sync.aligned.u32 240; "
          "@!%p1 setmaxnreg.dec.sync.aligned.u32 24; bar.sync 0;",
      .threads = 384};
  snippet_twins(kernel, "u32 24;", "u32 40;", SIM_DEADLOCK, "72 more registers");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(mma_in_every_shape),
      cmocka_unit_test(mma_in_quad_pairs),
      cmocka_unit_test(wmma_multiplies_matrices_in_memory),
      cmocka_unit_test(matrices_move_and_transpose),
      cmocka_unit_test(wgmma_in_every_type),
      cmocka_unit_test(wgmma_hazards),
      cmocka_unit_test(setmaxnreg_waits_for_registers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
