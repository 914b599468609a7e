/* The forms of TMA from 10.0 on, and the addresses that pairs use. */
#include <stdlib.h>

#include "harness/sim/testing/tcgen05.h"
#include "tests/unit.h"

#define INIT "@%first mbarrier.init.shared.b64 [bar], 1;"
#define LOAD "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"

static uint8_t input_byte(uint32_t at) { return (uint8_t)(at / 4 >> at % 4 * 8); }

/* The tile starts as 0xee. The result has its first 1,024 bytes. */
static const snippet_result *load_box(sim_tensor_map map, const char *form, const char *coordinates,
                                      uint32_t bytes) {
  char *body = snippet_format(
      "st.shared.b32 [%%s], 0xeeeeeeee; %s @%%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], "
      "%u;"
      "@%%first " LOAD "%s [tile], [%%map, {%s}], [bar]; %s",
      INIT PROXY_FENCE MEET_1, bytes, form, coordinates,
      SNIPPET_WAIT(0) "ld.shared.b32 %r1, [%s]; st.global.b32 [%own], %r1;");
  const snippet_result *result =
      snippet_run((snippet_kernel){.body = body, .target = "100a", .threads = 256, .map = map});
  free(body);
  return result;
}

static const uint8_t *loaded(sim_tensor_map map, const char *form, const char *coordinates,
                             uint32_t bytes) {
  const snippet_result *result = load_box(map, form, coordinates, bytes);
  if (result->status) fail_msg("%s", result->message);
  return (const uint8_t *)result->out;
}

static sim_tensor_map rows_of(sim_element element, uint32_t width, uint32_t rows) {
  return (sim_tensor_map){
      .element = element, .rank = 2, .dims = {256, 8}, .stride_bytes = {256}, .box = {width, rows}};
}

TEST(packed_elements) {
  const uint8_t *tile = loaded(rows_of(SIM_ELEMENT_B4, 64, 2), "", "224, 1", 64);
  for (uint32_t i = 0; i < 64; i++)
    assert_int_equal(tile[i], i % 32 < 16 ? input_byte(256 * (1 + i / 32) + 112 + i % 32) : 0);
}

/* The mbarrier counts the bytes of global memory. */
TEST(padded_elements) {
  for (uint32_t used = 8; used <= 12; used += 4) {
    sim_tensor_map map = rows_of(used == 8 ? SIM_ELEMENT_B4_PADDED : SIM_ELEMENT_B6_PADDED, 128, 2);
    map.swizzle_bytes = 128;
    const uint8_t *tile = loaded(map, "", "128, 3", 16 * used);
    for (uint32_t i = 0; i < 256; i++) {
      const uint32_t from = 256 * (3 + i / 128) + (8 + i % 128 / 16) * used + i % 16;
      assert_int_equal(tile[i ^ i / 128 << 4], i % 16 < used ? input_byte(from) : 0xee);
    }
    assert_int_equal(load_box(map, "", "64, 3", 16 * used)->status, SIM_MISALIGNED);
    map.box[0] = 64;
    assert_int_equal(load_box(map, "", "0, 3", 8 * used)->status, SIM_INVALID);
  }
}

TEST(swizzles_of_wider_atoms) {
  for (uint32_t atom = 32; atom <= 64; atom *= 2) {
    sim_tensor_map map = rows_of(SIM_ELEMENT_U8, 128, 8);
    map.swizzle_bytes = 128;
    map.swizzle_atom = atom == 32 ? SIM_ATOM_32 : SIM_ATOM_64;
    const uint8_t *tile = loaded(map, "", "0, 0", 1024);
    for (uint32_t i = 0; i < 1024; i++)
      assert_int_equal(tile[i ^ i / 128 % (128 / atom) * atom],
                       input_byte(i / 128 * 256 + i % 128));
  }
}

TEST(loads_of_tf32_round_to_nearest_even) {
  static const uint32_t given[] = {0x3f801000, 0x3f803000, 0xbf801001, 0x3fffffff,
                                   0x7f7fffff, 0x7f800001, 0xff800000, 0x3f800fff};
  static const uint32_t rounded[] = {0x3f800000, 0x3f804000, 0xbf802000, 0x40000000,
                                     0x7f800000, 0x7f800001, 0xff800000, 0x3f800000};
  for (size_t i = 0; i < sizeof given / sizeof *given; i++) {
    char *body = snippet_format(
        "st.global.b32 [%%own], %u; fence.proxy.async; %s"
        "@%%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;"
        "@%%first " LOAD
        " [tile], [%%map, {0, 0}], [bar]; %s"
        "ld.shared.b32 %%r1, [tile]; st.global.b32 [%%own], %%r1;",
        given[i], INIT MEET_1, SNIPPET_WAIT(0));
    snippet_kernel kernel = {.body = body, .target = "90", .map = rows_of(SIM_ELEMENT_TF32, 4, 1)};
    kernel.map.address = SNIPPET_OUT;
    assert_int_equal(snippet_passes(kernel)->out[0], rounded[i]);
    kernel.map.element = SIM_ELEMENT_F32;
    assert_int_equal(snippet_passes(kernel)->out[0], given[i]);
    free(body);
  }
}

TEST(four_rows) {
  static const uint32_t rows[] = {5, 0, 9, 2};
  const uint8_t *tile =
      loaded(rows_of(SIM_ELEMENT_U8, 32, 1), ".tile::gather4", "16, 5, 0, 9, 2", 128);
  for (uint32_t i = 0; i < 128; i++)
    assert_int_equal(tile[i], rows[i / 32] < 8 ? input_byte(256 * rows[i / 32] + 16 + i % 32) : 0);
  assert_int_equal(
      load_box(rows_of(SIM_ELEMENT_U8, 32, 2), ".tile::gather4", "0, 0, 0, 0, 0", 256)->status,
      SIM_TRAP);

  snippet_kernel scatter =
      tensor_kernel("st.shared.b32 [%s], %t;" PROXY_FENCE MEET_1
                    "@%first cp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta.bulk_group "
                    "[%map, {0, 5, 0, 9, 2}], [tile];"
                    "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
  scatter.map = rows_of(SIM_ELEMENT_U8, 32, 1);
  scatter.map.address = SNIPPET_OUT;
  const uint32_t *out = snippet_passes(scatter)->out;
  for (uint32_t i = 0; i < 32; i++) {
    if (rows[i / 8] < 8) assert_int_equal(out[64 * rows[i / 8] + i % 8], i);
  }
}

/* Four blocks each get 128 bytes, and only the even one of each pair waits for them. */
#define FOR_PAIRS(COPY)                                                                           \
  INIT MEET_2                                                                                     \
      "mov.b32 %r1, bar; and.b32 %r2, %r1, 0xfeffffff; setp.eq.u32 %p1, %r1, %r2;" COPY           \
      "@!%p1 bra over; @%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 256;" SNIPPET_WAIT( \
          0) "over:" MEET_2                                                                       \
             "@%first mbarrier.inval.shared.b64 [bar];"                                           \
             "ld.shared.b32 %r1, [%s]; st.global.b32 [%own], %r1;"

static snippet_kernel two_pairs(const char *body) {
  return (snippet_kernel){.body = body,
                          .target = "100f",
                          .blocks = 4,
                          .cluster = 4,
                          .map = rows_of(SIM_ELEMENT_U8, 128, 1)};
}

TEST(copies_signal_the_even_block) {
  snippet_kernel kernel =
      two_pairs(FOR_PAIRS("@%first " LOAD ".cta_group::2 [tile], [%map, {0, %b}], [%r2];"));
  const uint32_t *out = snippet_passes(kernel)->out;
  for (uint32_t i = 0; i < 128; i++) assert_int_equal(out[i], i / 32 * 64 + i % 32);
  snippet_twins(kernel, ".cta_group::2", "", SIM_TRAP,
                "copies to rank 1, but its mbarrier is in rank 0");
  snippet_twins(kernel, "0xfeffffff", "0xfcffffff", SIM_TRAP, "of another pair");
  snippet_twins(kernel, "[bar], 256", "[bar], 384", SIM_DEADLOCK, "128 bytes");

  kernel = two_pairs(FOR_PAIRS(
      "setp.lt.and.u32 %p2, %b, 2, %first; shl.b32 %r3, 5, %b; cvt.u16.u32 %h1, %r3;"
      "@%p2 " LOAD ".multicast::cluster.cta_group::2 [tile], [%map, {0, %b}], [%r2], %h1;"));
  out = snippet_passes(kernel)->out;
  for (uint32_t i = 0; i < 128; i++) assert_int_equal(out[i], i / 32 % 2 * 64 + i % 32);
}

TEST(a_relaxed_cluster_barrier_ends_the_waits_before_it) {
  snippet_twins(pair_kernel(INIT MEET_1 "@%first mbarrier.arrive.shared.b64 _, [bar];" SNIPPET_WAIT(
                    0) "barrier.cluster.arrive.relaxed; barrier.cluster.wait; @%first "
                       "mbarrier.inval.shared.b64 [bar];"),
                "barrier.cluster.arrive.relaxed; barrier.cluster.wait;", "", SIM_RACE,
                "mbarrier.inval");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(packed_elements),
      cmocka_unit_test(padded_elements),
      cmocka_unit_test(swizzles_of_wider_atoms),
      cmocka_unit_test(loads_of_tf32_round_to_nearest_even),
      cmocka_unit_test(four_rows),
      cmocka_unit_test(copies_signal_the_even_block),
      cmocka_unit_test(a_relaxed_cluster_barrier_ends_the_waits_before_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
