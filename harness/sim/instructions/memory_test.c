/* Loads, stores and atomics, their bounds, and their counters. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

static snippet_kernel body(const char *text) { return (snippet_kernel){.body = text}; }

TEST(loads_extend_and_split) {
  SNIPPET_VALUES(
      {"ld.global.s8 %d1, [%in+512]", (uint64_t)-128},
      {"ld.global.nc.L1::no_allocate.u8 %r1, [%in+512]", 128},
      {"ld.global.v4.u16 {%h2, %h3, %h1, _}, [%in+8]", 3},
      {"st.shared.v2.b8 [tile], {1, 2}; ld.shared.b16 %h1, [tile]", 0x201},
      {"cvta.shared.u64 %d2, tile; st.b32 [%d2+4], 9; ld.shared.b32 %r1, [tile+4]; "
       "isspacep.shared %p1, %d2",
       9},
      {".local .align 8 .b8 own[8]; st.local.b64 [own], -2; cvta.local.u64 %d2, own; ld.b32 "
       "%r1, [%d2]",
       0xfffffffe},
      {".reg .b128 %q; ld.global.b128 %q, [%in+16]; mov.b128 {_, %d1}, %q", 0x700000006});
  const uint32_t *out =
      snippet_passes(
          (snippet_kernel){
              .target = "100",
              .body = "@%first ld.global.v8.b32 {%r1, %r2, %r3, %r4, %r5, %r6, %r7, %r8}, [%in];"
                      "@%first st.global.v8.b32 [%out], {%r8, %r7, %r6, %r5, %r4, %r3, %r2, %r1};"})
          ->out;
  for (int i = 0; i < 8; i++) assert_int_equal(out[i], 7 - i);
}

TEST(variables_have_their_initial_values) {
  snippet_kernel kernel = {
      .declarations =
          ".const .f32 half[2] = {0, 0.5}; .global .u32 words[3] = {7}; .global .u64 second = "
          "generic(words)+4;",
      .body =
          "ld.const.b32 %r1, [half+4]; ld.global.b64 %d1, [second]; ld.b32 %r2, [%d1+-4]; ld.b32 "
          "%r3, [%d1]; st.global.v4.b32 [%out], {%r1, %r2, %r3, 0};"};
  assert_memory_equal(snippet_passes(kernel)->out, ((uint32_t[]){0x3f000000, 7, 0}), 12);
  snippet_twins(kernel, "half+4", "half+8", SIM_OUT_OF_BOUNDS,
                "constant 'half' (8 bytes) at offset 8");
}

#define ATOMIC(before, operation) \
  "st.global.b64 [%zeros], " before ";" operation "; ld.global.b64 %d1, [%zeros]"

TEST(atomics_combine) {
  SNIPPET_VALUES(
      {ATOMIC("5", "red.global.inc.u32 [%zeros], 5"), 0},
      {ATOMIC("0", "red.global.dec.u32 [%zeros], 5"), 5},
      {ATOMIC("5", "red.relaxed.sys.min.s64 [%zeros], -1"), UINT64_MAX},
      {ATOMIC("5", "atom.cas.b16 %h2, [%zeros], 4, 9"), 5},
      {ATOMIC("5", "atom.acq_rel.gpu.cas.b64 %d2, [%zeros], 5, 9"), 9},
      {ATOMIC("1", "red.global.add.f32 [%zeros], 0f00000001"), 0},
      {ATOMIC("0x3c003c00", "red.global.add.noftz.f16x2 [%zeros], 0x40003c00"), 0x42004000},
      {ATOMIC("0", "red.global.add.v2.f32 [%zeros], {1.0, 2.0}"), 0x400000003f800000},
      {"atom.global.exch.b32 %r1, [%in+12], 0", 3},
      {"st.shared.b32 [tile], 1; red.shared.add.f32 [tile], 0f00000001; ld.shared.b32 %r1, [tile]",
       2});
  const uint32_t *out =
      snippet_passes((snippet_kernel){
                         .body = "atom.global.add.u32 %r1, [%zeros], 1; st.global.b32 [%own], %r1;",
                         .blocks = 3})
          ->out;
  for (int i = 0; i < 96; i++) assert_int_equal(out[i], i);
}

TEST(every_space_has_bounds) {
  snippet_twins(body("ld.global.b32 %r1, [%in+32764];"), "32764", "32768", SIM_OUT_OF_BOUNDS,
                "kernel snippet, block (0,0,0), thread (0,0,0), PTX line 20 `ld.global.b32 %r1, "
                "[%in+32768]`|read of 4 bytes: global 'in' (32768 bytes) at offset 32768");
  snippet_twins(body("st.global.b32 [%own+0], 1;"), "+0", "+-4", SIM_OUT_OF_BOUNDS,
                "write|'out'|offset -4");
  snippet_twins(body("st.shared.b32 [%s+8064], 1; st.shared.b32 [bar], 0;"), "8064", "8068",
                SIM_OUT_OF_BOUNDS, "thread (31,0,0)|shared 'tile' (8192 bytes) at offset 8192");
  snippet_twins(body(".local .b32 own[2]; st.local.b32 [own+4], 1;"), "+4", "+8", SIM_OUT_OF_BOUNDS,
                "local memory at offset 8");
  snippet_twins(body("ld.param.b32 %r1, [map+124];"), "124", "128", SIM_OUT_OF_BOUNDS,
                "the parameters");
  snippet_twins(body("mov.b64 %d1, %in; ld.b32 %r1, [%d1];"), "%in", "0", SIM_OUT_OF_BOUNDS,
                "address 0x0, in no allocation");
  snippet_twins((snippet_kernel){.declarations = ".extern .shared .b8 more[];",
                                 .body = "st.shared.b16 [more+8], 1;",
                                 .dynamic_shared_bytes = 10},
                "b16", "b32", SIM_OUT_OF_BOUNDS, "shared 'dynamic' (10 bytes) at offset 8");
}

TEST(every_space_has_alignment) {
  snippet_twins(body("ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%in+16];"), "16", "8", SIM_MISALIGNED,
                "no multiple of 16: global 'in'|offset 8");
  snippet_twins(body("st.shared.b32 [%s+4], 1;"), "+4", "+2", SIM_MISALIGNED, "shared 'tile'");
  snippet_twins(body(".local .b32 own[2]; st.local.b32 [own+4], 1;"), "+4", "+1", SIM_MISALIGNED,
                "local");
  snippet_twins(body("ld.param.b32 %r1, [map+4];"), "+4", "+2", SIM_MISALIGNED, "parameters");
  snippet_twins(body("red.global.add.u64 [%zeros+8], 1;"), "+8", "+4", SIM_MISALIGNED, "'zeros'");
}

TEST(a_report_gives_the_source_line) {
  snippet_faults((snippet_kernel){.declarations = ".file 1 \"attention.cu\"",
                                  .body = ".loc 1 42 7\nld.global.b32 %r1, [%in+2];"},
                 SIM_MISALIGNED, "PTX line 21 (attention.cu:42)");
  snippet_faults(
      (snippet_kernel){.declarations = ".file 1 \"a.cu\"\n.file 2 \"b.h\"",
                       .body = ".loc 1 4 7\n.loc 2 9 1, function_name f, inlined_at 1 4 7\ntrap;"},
      SIM_TRAP, "(b.h:9, inlined at a.cu:4)");
  snippet_faults((snippet_kernel){.declarations = ".file 1 \"Jos\\303\\2511\\3.py\"",
                                  .body = ".loc 1 4 7\ntrap;"},
                 SIM_TRAP, "(Jos\u00e91\\3.py:4)");
}

TEST(sectors_are_counted_for_each_request) {
  sim_counters counters =
      snippet_passes(
          body("mad.wide.u32 %d1, %t, 64, %in; ld.global.b32 %r1, [%d1]; ld.global.b32 %r2, "
               "[%in]; st.global.b32 [%own+4], %r1;"))
          ->counters;
  assert_int_equal(counters.global_read_sectors, 32 + 1);
  assert_int_equal(counters.global_write_sectors, 5);
  assert_int_equal(counters.instructions, 12 + 4 + 1);
}

static void expect_wavefronts(const char *text, uint64_t wavefronts, uint64_t conflicts) {
  sim_counters counters = snippet_passes(body(text))->counters;
  assert_int_equal(counters.shared_wavefronts, wavefronts);
  assert_int_equal(counters.shared_bank_conflicts, conflicts);
}

#define STRIDE(bytes) "mov.u32 %r0, tile; mad.lo.u32 %r0, %t, " #bytes ", %r0;"

TEST(shared_memory_is_counted_in_phases) {
  expect_wavefronts("ld.shared.b32 %r1, [tile];", 1, 0);
  expect_wavefronts(STRIDE(1) "ld.shared.b8 %r1, [%r0];", 1, 0);
  expect_wavefronts(STRIDE(128) "ld.shared.b32 %r1, [%r0];", 32, 31);
  expect_wavefronts(STRIDE(8) "st.shared.b64 [%r0], 0;", 2, 0);
  expect_wavefronts(STRIDE(32) "ld.shared.v2.b64 {%d1, %d2}, [%r0];", 8, 4);
  expect_wavefronts(STRIDE(64) "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r1, %r2}, [%r0];", 8, 6);
  expect_wavefronts(STRIDE(16) "cp.async.cg.shared.global [%r0], [%in], 16;", 4, 0);
}

TEST(one_thread_clears_a_range_of_shared_memory) {
  const snippet_kernel kernel = {.target = "100",
                                 .body =
                                     "@%first st.bulk.weak.shared::cta [tile], 128, 0;"
                                     "bar.sync 0; ld.shared.b32 %r1, [%s]; add.u32 %r1, %r1, 7;"
                                     "st.global.b32 [%own], %r1;"};
  assert_int_equal(snippet_passes(kernel)->out[31], 7);
  snippet_twins(kernel, "128", "120", SIM_UNINITIALIZED, "");
  snippet_twins(kernel, "128", "124", SIM_MISALIGNED, "no multiple of 8");
  snippet_twins(kernel, "128", "8200", SIM_OUT_OF_BOUNDS, "");
  snippet_twins(kernel, "bar.sync 0;", "", SIM_RACE, "st.bulk");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_thread_clears_a_range_of_shared_memory),
      cmocka_unit_test(loads_extend_and_split),
      cmocka_unit_test(variables_have_their_initial_values),
      cmocka_unit_test(atomics_combine),
      cmocka_unit_test(every_space_has_bounds),
      cmocka_unit_test(every_space_has_alignment),
      cmocka_unit_test(a_report_gives_the_source_line),
      cmocka_unit_test(sectors_are_counted_for_each_request),
      cmocka_unit_test(shared_memory_is_counted_in_phases),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
