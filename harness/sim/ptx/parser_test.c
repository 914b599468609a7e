#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

static void refuses(const char *body, sim_status status, const char *parts) {
  snippet_faults((snippet_kernel){.body = body}, status, parts);
}

static sim_status load(sim_context *context, const char *ptx, size_t bytes) {
  sim_module *module = NULL;
  const sim_function *function = NULL;
  sim_status status = sim_load_module(context, ptx, bytes, &module);
  return status ? status : sim_find_function(context, module, "k", &function);
}

static const char saved_on_windows[] =
    "\xef\xbb\xbf// a comment\r\n.version 8.0\r\n.target sm_80, debug\r\n.address_size 64\r\n.file "
    "1 \"a.cu\"\r\n"
    ".global .u32 table[2] = {1, 2};\r\n.entry k(.param .u64 .ptr.global.align 16 p) .maxntid "
    "32\r\n{ /* } */\r\n"
    ".reg .b32 r<2>;\r\n.loc 1 2 3\r\nagain:\r\nld.global.b32 r1, [table + 4];\r\nret;\r\n}";

TEST(every_truncation_is_invalid) {
  sim_config config = snippet_config(80);
  sim_context *context = sim_create(&config);
  assert_int_equal(load(context, saved_on_windows, sizeof saved_on_windows), SIM_OK);
  for (size_t bytes = 0; bytes < strlen(saved_on_windows); bytes++)
    assert_int_equal(load(context, saved_on_windows, bytes), SIM_INVALID);
  assert_contains(sim_message(context), "PTX line 14: the text ends inside the '{' of line 8");
  assert_int_equal(load(context,
                        "\x7f"
                        "ELF\0\1",
                        6),
                   SIM_INVALID);
  assert_contains(sim_message(context), "not PTX text");
  sim_destroy(context);
}

TEST(malformed_statements_give_their_line_and_cause) {
  refuses("\nadd.s32 %r1, %r2;", SIM_INVALID, "PTX line 21|`add.s32 %r1, %r2`|too few operands");
  refuses("add.s32 %r1, 1, 2, 3;", SIM_INVALID, "too many operands");
  refuses("add.s32 %r1, %r160, 1;", SIM_INVALID, "'%r160' is not declared");
  refuses("add.s64 %r1, 1, 1;", SIM_INVALID, "'%r1' is .b32, where .s64 is needed");
  refuses("add.s32 %r1, 1, 1\nadd.s32 %r1, 1, 1;", SIM_INVALID, "PTX line 21: expected ';'");
  refuses("bra nowhere;", SIM_INVALID, "there is no label 'nowhere'");
  refuses("{ inner: } bra inner;", SIM_INVALID, "there is no label 'inner'");
  refuses("a: a:", SIM_INVALID, "'a' is declared twice");
  refuses("@%r1 ret;", SIM_INVALID, "the guard");
  refuses("mov.b32 %r1, 0f123;", SIM_INVALID, "expected a number");
  refuses("ld.global.v2.b32 {%r1}, [%in];", SIM_INVALID, "a vector of 2");
  refuses(".reg .b32 %many<99999999>;", SIM_INVALID, "registers");
}

TEST(what_is_not_known_is_never_skipped) {
  refuses("\nfrobnicate.b32 %r1, %r2;", SIM_UNCHECKED, "PTX line 21|frobnicate.b32");
  refuses("add.sideways.s32 %r1, 1, 2;", SIM_UNCHECKED, "add.sideways.s32");
  refuses("mov.u32 %r1, %pm0;", SIM_UNCHECKED, "%pm0");
  refuses("mma.sync.aligned.m8n8k64.row.col.s32.s8.s8.s32 {%r1, %r2}, {%r3}, {%r4}, {%r1, %r2};",
          SIM_UNCHECKED, "m8n8k64");
}

TEST(scopes_and_expressions) {
  SNIPPET_VALUES(
      {"mov.b32 %r1, 3; { .reg .b32 %r1; mov.b32 %r1, 4; bra out; out: } bra out; mov.b32 "
       "%r1, 5; out: mov.b32 %r2, 0",
       3},
      {"mov.b32 %r1, (1 << 4) + 2 * 3 - 010 + 0b11 + 0x10U", 33},
      {"mov.f32 %r1, -1.5e+0", 0xbfc00000}, {"mov.b32 %r1, WARP_SZ", 32});
}

TEST(an_instruction_needs_its_architecture) {
  static const struct {
    const char *body, *lacking, *having;
  } cases[] = {{"cp.async.commit_group;", "75", "80"},
               {"fma.rn.bf16 %h1, 0, 0, 0;", "75", "80"},
               {"redux.sync.add.u32 %r1, 1, -1;", "75", "80"},
               {"mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r2}, {0, 0, 0, 0}, {0, "
                "0}, {0, 0};",
                "75", "80"},
               {"cvt.rn.f16x2.e4m3x2 %r1, 0;", "86", "89"},
               {"add.bf16 %h1, 0, 0;", "89", "90"},
               {"fence.proxy.async;", "89", "90"},
               {"cvt.rn.f16x2.e2m3x2 %r1, 0;", "120", "120f"},
               {"cvt.rn.bf16x2.ue8m0x2 %r1, 0;", "90a", "110a"},
               {"redux.sync.max.f32 %r1, 1, -1;", "110a", "103f"},
               {"wgmma.fence.sync.aligned;", "90", "90a"},
               {"wgmma.fence.sync.aligned;", "100a", "90a"}};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    snippet_passes(
        (snippet_kernel){.body = cases[i].body, .target = cases[i].having, .threads = 128});
    snippet_faults((snippet_kernel){.body = cases[i].body, .target = cases[i].lacking},
                   SIM_UNSUPPORTED_ARCH, "PTX line 20|needs sm_");
  }
}

/* As ptxas 13.0 accepts them. */
TEST(a_target_needs_its_device) {
  static const int devices[] = {86, 90, 100, 103, 110, 120, 121};
  static const char *const runs[][2] = {
      {"89", "-++++++"},   {"90a", "-+-----"},  {"100", "--+++++"},  {"100a", "--+----"},
      {"100f", "--++---"}, {"103f", "---+---"}, {"101f", "----+--"}, {"101a", "----+--"},
      {"110f", "----+--"}, {"120a", "-----+-"}, {"120f", "-----++"}, {"121f", "------+"}};
  for (size_t i = 0; i < sizeof runs / sizeof runs[0]; i++) {
    for (size_t k = 0; runs[i][1][k]; k++) {
      const snippet_kernel kernel = {.body = "", .target = runs[i][0], .cc = devices[k]};
      assert_int_equal(snippet_run(kernel)->status,
                       runs[i][1][k] == '+' ? SIM_OK : SIM_UNSUPPORTED_ARCH);
    }
  }
  snippet_faults((snippet_kernel){.body = "", .target = "89", .cc = 86}, SIM_UNSUPPORTED_ARCH,
                 "sm_89 does not run on compute capability 8.6");
  snippet_faults((snippet_kernel){.body = "", .target = "90f"}, SIM_INVALID, "a target such as");
}

TEST(a_kernel_may_be_named_as_in_its_source) {
  static const char ptx[] =
      ".version 8.0\n.target sm_80\n.address_size 64\n"
      ".entry _ZN2my2trIfLi32EEEvv() { ret; } .entry _Z1fi() { ret; } .entry _Z1ff() { ret; }";
  const sim_config config = snippet_config(80);
  sim_context *context = sim_create(&config);
  sim_module *module = NULL;
  const sim_function *function = NULL;
  assert_int_equal(sim_load_module(context, ptx, sizeof ptx, &module), SIM_OK);
  assert_int_equal(sim_find_function(context, module, "my::tr<float, 32>", &function), SIM_OK);
  assert_int_equal(sim_find_function(context, module, "tr<float,32>", &function), SIM_OK);
  assert_string_equal(sim_function_name(function), "my::tr<float, 32>");
  assert_int_equal(sim_find_function(context, module, "r<float, 32>", &function), SIM_INVALID);
  assert_non_null(strstr(sim_message(context), "it has 'my::tr<float, 32>'"));
  assert_int_equal(sim_find_function(context, module, "f", &function), SIM_INVALID);
  assert_non_null(strstr(sim_message(context), "'_Z1fi' or '_Z1ff'"));
  sim_destroy(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_kernel_may_be_named_as_in_its_source),
      cmocka_unit_test(every_truncation_is_invalid),
      cmocka_unit_test(malformed_statements_give_their_line_and_cause),
      cmocka_unit_test(what_is_not_known_is_never_skipped),
      cmocka_unit_test(scopes_and_expressions),
      cmocka_unit_test(an_instruction_needs_its_architecture),
      cmocka_unit_test(a_target_needs_its_device),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
