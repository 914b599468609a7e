/* Integer matrix products, against layouts written out from the PTX ISA's figures. */
#include <stdlib.h>

#include "harness/sim/base/number.h"
#include "harness/sim/base/text.h"
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

/* Words of the input. For mma, register r of lane l is word 32 r + l of its part. */
enum { A_AT = 0, B_AT = 512, C_AT = 1024 };

typedef struct {
  int m, n, k;
  const char *a, *b; /* "s8", "u4", "b1"... */
  const char *last;  /* "", ".satfinite", ".xor.popc" or ".and.popc" */
} product;

static uint32_t input[SNIPPET_WORDS];

static int width(product form) { return form.a[1] - '0'; }

static uint32_t scramble(uint32_t x) {
  x = (x ^ x >> 13) * 0x9e3779b1U;
  return (x ^ x >> 15) * 0x85ebca6bU;
}

static int factor_at(const char *type, int line, int k) {
  const unsigned bits = (unsigned)type[1] - '0';
  const uint32_t value = scramble((uint32_t)(line * 1000 + k)) >> (32 - bits);
  return type[0] == 's' ? (int)sim_sign_extend(value, bits) : (int)value;
}

static int a_at(product form, int row, int k) { return factor_at(form.a, row, k); }
static int b_at(product form, int k, int column) { return factor_at(form.b, 100 + column, k); }
/* Near both ends of the range, so that sums overflow. */
static int32_t c_at(int row, int column) {
  return row % 2 ? INT32_MAX - column : INT32_MIN + column;
}

static uint32_t d_at(product form, int row, int column) {
  int64_t sum = c_at(row, column);
  for (int k = 0; k < form.k; k++) {
    const int a = a_at(form, row, k);
    const int b = b_at(form, k, column);
    sum += strstr(form.last, "xor") ? a ^ b : a * b;
  }
  if (strstr(form.last, "sat"))
    sum = sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
  return (uint32_t)sum;
}

static void put(product form, int word, int index, int value) {
  const int position = index * width(form);
  input[word + position / 32] |= ((uint32_t)value & ((1U << width(form)) - 1)) << position % 32;
}

static sim_text registers(int first, int count) {
  sim_text list = {0};
  for (int i = 0; i < count; i++) sim_text_add(&list, "%s%%r%d", i ? "," : "{", first + i);
  sim_text_add(&list, "}");
  return list;
}

static void put_fragments(product form, int lane) {
  const int each = 32 / width(form);
  const int group = lane / 4;
  for (int i = 0; i < form.m * form.k / 32; i++) {
    const int r = i / each;
    put(form, A_AT + 32 * r + lane, i % each,
        a_at(form, group + 8 * (r % 2), each * (4 * (r / 2) + lane % 4) + i % each));
  }
  for (int i = 0; i < form.k / 4; i++) {
    put(form, B_AT + 32 * (i / each) + lane, i % each,
        b_at(form, each * (4 * (i / each) + lane % 4) + i % each, group));
  }
  for (int r = 0; r < form.m / 4; r++)
    input[C_AT + 32 * r + lane] = (uint32_t)c_at(group + 8 * (r / 2), 2 * (lane % 4) + r % 2);
}

static snippet_kernel mma_kernel(product form, sim_text *body) {
  const int counts[] = {form.m * form.k * width(form) / 1024, form.k * width(form) / 128,
                        form.m / 4};
  memset(input, 0, sizeof input);
  for (int lane = 0; lane < 32; lane++) put_fragments(form, lane);
  sim_text_add(body, "mad.wide.u32 %%d0, %%t, 4, %%in;");
  for (int part = 0; part < 3; part++) {
    for (int r = 0; r < counts[part]; r++)
      sim_text_add(body, "ld.b32 %%r%d, [%%d0+%d];", 10 * part + r, 4 * (B_AT * part + 32 * r));
  }
  sim_text_add(body, "mma.sync.aligned.m%dn8k%d.row.col.s32.%s.%s.s32%s %s, %s, %s, %s;", form.m,
               form.k, form.a, form.b, form.last, registers(30, counts[2]).chars,
               registers(0, counts[0]).chars, registers(10, counts[1]).chars,
               registers(20, counts[2]).chars);
  for (int r = 0; r < counts[2]; r++)
    sim_text_add(body, "st.b32 [%%own+%d], %%r%d;", 128 * r, 30 + r);
  return (snippet_kernel){.body = body->chars, .input = input};
}

static void check_mma(product form) {
  const snippet_result *result = snippet_passes(mma_kernel(form, &(sim_text){0}));
  for (int i = 0; i < form.m * 8; i++) {
    assert_int_equal(result->out[i],
                     d_at(form, i % 32 / 4 + 8 * (i / 64), 2 * (i % 4) + i / 32 % 2));
  }
  assert_int_equal(result->counters.tensor_flops, 2 * form.m * 8 * form.k);
}

TEST(mma_in_every_shape) {
  static const int shapes[][2] = {{8, 128}, {16, 128}, {16, 256}}; /* rows, and bits along k */
  static const char *const types[][3] = {{"s8", "s8", ""},          {"u8", "s8", ".satfinite"},
                                         {"s8", "u8", ""},          {"u8", "u8", ""},
                                         {"s4", "u4", ""},          {"u4", "s4", ".satfinite"},
                                         {"b1", "b1", ".xor.popc"}, {"b1", "b1", ".and.popc"}};
  for (size_t i = 0; i < SIM_COUNT(shapes); i++) {
    for (size_t j = 0; j < SIM_COUNT(types); j++) {
      check_mma((product){shapes[i][0], 8, shapes[i][1] / (types[j][0][1] - '0'), types[j][0],
                          types[j][1], types[j][2]});
    }
  }
}

TEST(an_unwritten_element_spoils_only_its_row) {
  sim_text body = {0};
  snippet_kernel kernel = mma_kernel((product){16, 8, 32, "s8", "s8", ""}, &body);
  snippet_twins(kernel, "ld.b32 %r11,", "ld.b32 %r99,", SIM_UNINITIALIZED, "never set");
  snippet_twins(kernel, "ld.b32 %r23,", "ld.b32 %r99,", SIM_UNINITIALIZED, "%r33");
  snippet_twins(kernel, "ld.b32 %r3,", "ld.b32 %r99,", SIM_UNINITIALIZED, "%r32");
}

TEST(mma_needs_its_architecture) {
  sim_text bodies[2] = {0};
  snippet_kernel turing = mma_kernel((product){8, 8, 16, "s8", "s8", ""}, &bodies[0]);
  snippet_kernel ampere = mma_kernel((product){16, 8, 16, "s8", "s8", ""}, &bodies[1]);
  turing.target = ampere.target = "75";
  snippet_passes(turing);
  snippet_faults(ampere, SIM_UNSUPPORTED_ARCH, "needs sm_80");
}

/* Each line of a factor starts 32 bytes after the last. */
static void check_wmma(product form, bool along_k) {
  const int stride = 256 / width(form);
  memset(input, 0, sizeof input);
  for (int k = 0; k < form.k; k++) {
    for (int i = 0; i < form.m; i++)
      put(form, A_AT, along_k ? i * stride + k : k * stride + i, a_at(form, i, k));
    for (int i = 0; i < form.n; i++)
      put(form, B_AT, along_k ? i * stride + k : k * stride + i, b_at(form, k, i));
  }
  for (int i = 0; i < form.m * form.n; i++)
    input[C_AT + i] = (uint32_t)c_at(i / form.n, i % form.n);
  const sim_text a = registers(0, form.m * form.k * width(form) / 1024);
  const sim_text b = registers(10, form.n * form.k * width(form) / 1024);
  const sim_text c = registers(20, form.m * form.n / 32);
  const char *layouts[] = {along_k ? "row" : "col", along_k ? "col" : "row"};
  char *shape = snippet_format("sync.aligned.m%dn%dk%d", form.m, form.n, form.k);
  sim_text body = {0};
  sim_text_add(&body, "wmma.load.a.%s.%s.%s %s, [%%in], %d;", shape, layouts[0], form.a, a.chars,
               stride);
  sim_text_add(&body, "wmma.load.b.%s.%s.%s %s, [%%in+%d], %d;", shape, layouts[1], form.b, b.chars,
               4 * B_AT, stride);
  sim_text_add(&body, "wmma.load.c.%s.row.s32 %s, [%%in+%d];", shape, c.chars, 4 * C_AT);
  sim_text_add(&body, "wmma.mma.%s.%s.%s.s32.%s.%s.s32%s %s, %s, %s, %s;", shape, layouts[0],
               layouts[1], form.a, form.b, form.last, c.chars, a.chars, b.chars, c.chars);
  sim_text_add(&body, "wmma.store.d.%s.col.s32 [%%out], %s;", shape, c.chars);
  const uint32_t *out = snippet_passes((snippet_kernel){.body = body.chars, .input = input})->out;
  for (int i = 0; i < form.m * form.n; i++)
    assert_int_equal(out[i], d_at(form, i % form.m, i / form.m));
  free(shape);
}

TEST(wmma_in_every_shape) {
  for (int m = 8; m <= 32; m *= 2) {
    check_wmma((product){m, 256 / m, 16, "s8", "s8", ".satfinite"}, true);
    check_wmma((product){m, 256 / m, 16, "u8", "u8", ""}, false);
  }
  check_wmma((product){8, 8, 32, "s4", "s4", ""}, true);
  check_wmma((product){8, 8, 32, "u4", "u4", ".satfinite"}, true);
  check_wmma((product){8, 8, 128, "b1", "b1", ".xor.popc"}, true);
}

/* Of register i / 128 in thread i % 128. */
static int wgmma_row(int i) { return i % 128 / 32 * 16 + i % 32 / 4 + i / 256 % 2 * 8; }
static int wgmma_column(int i) { return i / 512 * 8 + i % 4 * 2 + i / 128 % 2; }

/* Both factors are K-major and unswizzled: blocks of 8 rows of 16 bytes, two along k. */
static void check_wgmma(product form, bool a_in_registers) {
  const int each = 128 / width(form);
  memset(input, 0, sizeof input);
  for (int i = 0; i < 64 * form.k; i++) {
    const int line = i / form.k;
    const int k = i % form.k;
    const int word = line / 8 * 64 + k / each * 32 + line % 8 * 4;
    put(form, A_AT + word, k % each, a_at(form, line, k));
    put(form, B_AT + word, k % each, b_at(form, k, line));
  }
  for (int i = 0; i < 1024; i++) input[C_AT + i] = (uint32_t)c_at(wgmma_row(i), wgmma_column(i));
  sim_text body = {0};
  sim_text_add(&body, "mad.wide.u32 %%d0, %%t, 4, %%in;");
  for (int r = 0; r < 8; r++) {
    sim_text_add(&body,
                 "ld.b32 %%r9, [%%d0+%d]; st.shared.b32 [%%s+%d], %%r9; ld.b32 %%r%d, [%%d0+%d];",
                 512 * r, 512 * r, 20 + r, 4 * C_AT + 512 * r);
  }
  sim_text_add(&body,
               "shr.u32 %%r9, %%t, 5; mad.wide.u32 %%d0, %%r9, 384, %%d0; ld.b32 %%r0, [%%d0];"
               "ld.b32 %%r1, [%%d0+256]; ld.b32 %%r2, [%%d0+128]; ld.b32 %%r3, [%%d0+384];"
               "fence.proxy.async; bar.sync 0; mov.u64 %%d1, tile; shr.u64 %%d1, %%d1, 4;"
               "or.b64 %%d1, %%d1, 0x1000080000; add.u64 %%d2, %%d1, %d; wgmma.fence.sync.aligned;"
               "wgmma.mma_async.sync.aligned.m64n16k%d.s32.%s.%s%s %s, %s, %%d2, 1;"
               "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
               B_AT / 4, form.k, form.a, form.b, form.last, registers(20, 8).chars,
               a_in_registers ? registers(0, 4).chars : "%d1");
  for (int r = 0; r < 8; r++) sim_text_add(&body, "st.b32 [%%own+%d], %%r%d;", 512 * r, 20 + r);
  const uint32_t *out =
      snippet_passes((snippet_kernel){.body = body.chars, .input = input, .threads = 128})->out;
  for (int i = 0; i < 1024; i++)
    assert_int_equal(out[i], d_at(form, wgmma_row(i), wgmma_column(i)));
}

TEST(wgmma_from_registers_and_from_shared_memory) {
  for (int in_registers = 0; in_registers < 2; in_registers++) {
    check_wgmma((product){64, 16, 32, "s8", "u8", ".satfinite"}, in_registers);
    check_wgmma((product){64, 16, 256, "b1", "b1", ".and.popc"}, in_registers);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(mma_in_every_shape),
      cmocka_unit_test(an_unwritten_element_spoils_only_its_row),
      cmocka_unit_test(mma_needs_its_architecture),
      cmocka_unit_test(wmma_in_every_shape),
      cmocka_unit_test(wgmma_from_registers_and_from_shared_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
