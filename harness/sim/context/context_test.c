#include <sys/resource.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

static const char increment[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 counter = 41;\n"
    ".entry increment(.param .u64 p) .maxntid 64 { .reg .b64 a; .reg .b32 v;"
    "ld.param.u64 a, [p]; ld.global.b32 v, [a]; add.u32 v, v, 1; st.global.b32 [a], v; }";

typedef struct {
  sim_context *context;
  sim_module *module;
  sim_launch_config launch;
  uint64_t word;
  void *arguments[1];
} fixture;

static void open_fixture(fixture *self) {
  sim_config config = snippet_config(80);
  *self =
      (fixture){.context = sim_create(&config),
                .arguments = {&self->word},
                .launch = {.grid = {1, 1, 1}, .block = {1, 1, 1}, .arguments = self->arguments}};
  assert_int_equal(sim_load_module(self->context, increment, sizeof increment, &self->module),
                   SIM_OK);
  assert_int_equal(
      sim_find_function(self->context, self->module, "increment", &self->launch.function), SIM_OK);
  uint64_t bytes = 0;
  assert_int_equal(sim_find_variable(self->context, self->module, "counter", &self->word, &bytes),
                   SIM_OK);
}

static uint32_t read_word(fixture *self) {
  uint32_t value = 0;
  assert_int_equal(sim_read(self->context, &value, self->word, sizeof value), SIM_OK);
  return value;
}

static sim_status run(fixture *self) {
  sim_status status = sim_launch(self->context, NULL, &self->launch);
  return status ? status : sim_synchronize(self->context);
}

TEST(a_wait_runs_only_what_it_depends_on) {
  fixture self;
  open_fixture(&self);
  sim_stream *first = sim_create_stream(self.context);
  sim_stream *second = sim_create_stream(self.context);
  sim_event *event = sim_create_event(self.context);
  sim_launch(self.context, first, &self.launch);
  sim_record_event(self.context, first, event);
  sim_launch(self.context, first, &self.launch);
  sim_synchronize_stream(self.context, second);
  assert_int_equal(sim_take_counters(self.context).global_write_sectors, 0);
  sim_wait_event(self.context, second, event);
  sim_synchronize_stream(self.context, second);
  assert_int_equal(sim_take_counters(self.context).global_write_sectors, 1);
  assert_int_equal(read_word(&self), 43);
  sim_destroy(self.context);
}

TEST(a_fault_stays_until_it_is_cleared) {
  fixture self;
  open_fixture(&self);
  assert_int_equal(sim_alloc(self.context, 4, "gone", &self.word), SIM_OK);
  assert_int_equal(sim_free(self.context, self.word), SIM_OK);
  assert_int_equal(run(&self), SIM_OUT_OF_BOUNDS);
  assert_contains(sim_message(self.context), "in a freed allocation");
  assert_int_equal(sim_alloc(self.context, 4, "next", &self.word), SIM_OUT_OF_BOUNDS);
  sim_clear_fault(self.context);
  assert_int_equal(sim_alloc(self.context, 4, "next", &self.word), SIM_OK);
  assert_int_equal(sim_fill(self.context, NULL, self.word, 0, 5), SIM_INVALID);
  assert_int_equal(sim_alloc(self.context, UINT64_C(1) << 36, "huge", &self.word), SIM_NO_MEMORY);
  sim_destroy(self.context);
}

TEST(a_copy_of_unwritten_memory_is_unwritten) {
  fixture self;
  open_fixture(&self);
  uint64_t source = 0;
  sim_alloc(self.context, 8, "source", &source);
  sim_alloc(self.context, 8, "target", &self.word);
  sim_fill(self.context, NULL, self.word, 0, 8);
  sim_fill(self.context, NULL, source, 1, 4);
  sim_copy(self.context, NULL, self.word, source, 8);
  assert_int_equal(run(&self), SIM_OK);
  assert_int_equal(read_word(&self), 0x01010102);
  self.word += 4;
  assert_int_equal(run(&self), SIM_UNINITIALIZED);
  sim_destroy(self.context);
}

TEST(untouched_memory_costs_nothing) {
  fixture self;
  open_fixture(&self);
  uint64_t bytes = UINT64_C(16) << 30;
  assert_int_equal(sim_alloc(self.context, bytes, "pool", &self.word), SIM_OK);
  assert_int_equal(sim_fill(self.context, NULL, self.word, 0, bytes), SIM_OK);
  self.word += bytes - 4;
  assert_int_equal(run(&self), SIM_OK);
  assert_int_equal(read_word(&self), 1);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  assert_in_range(usage.ru_maxrss, 0, 1 << 20); /* in KiB */
  sim_destroy(self.context);
}

static void expect_limit(fixture *self, uint32_t *field, uint32_t value, const char *cause) {
  uint32_t before = *field;
  *field = value;
  assert_int_equal(run(self), SIM_LAUNCH_LIMIT);
  assert_contains(sim_message(self->context), cause);
  *field = before;
}

TEST(a_launch_limit_gives_the_need_and_the_limit) {
  fixture self;
  open_fixture(&self);
  expect_limit(&self, &self.launch.grid[2], 65536,
               "needs 65536 blocks in grid z; the limit is 65535");
  expect_limit(&self, &self.launch.grid[0], 0, "has 0 blocks");
  expect_limit(&self, &self.launch.block[2], 65, "needs 65 threads in block z; the limit is 64");
  expect_limit(&self, &self.launch.block[0], 65, ".maxntid; the limit is 64");
  expect_limit(&self, &self.launch.dynamic_shared_bytes, 101377,
               "needs 101377 bytes of shared memory a block; the limit is 101376");
  expect_limit(&self, &self.launch.cluster[0], 2, "needs 2 blocks in a cluster; the limit is 1");
  self.launch.cooperative = true;
  expect_limit(&self, &self.launch.grid[0], 65,
               "needs 65 blocks resident at once; the limit is 64");
  assert_int_equal(run(&self), SIM_OK);
  sim_destroy(self.context);
}

/* On two multiprocessors. A block also has the snippet's tile, and from 8.0 on 1,024 reserved
 * bytes. */
TEST(a_cooperative_launch_fits_the_architectures_own_limits) {
  static const struct {
    int cc;
    uint32_t threads, shared_bytes, blocks;
  } cases[] = {{75, 256, 0, 8},  {75, 1024, 0, 2},   {80, 512, 0, 8},   {86, 512, 0, 6},
               {86, 1024, 0, 2}, {86, 32, 40000, 4}, {86, 32, 42000, 2}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    snippet_kernel kernel = {.body = "",
                             .target = "75",
                             .cc = cases[i].cc,
                             .threads = cases[i].threads,
                             .blocks = cases[i].blocks,
                             .cooperative = true};
    kernel.dynamic_shared_bytes = cases[i].shared_bytes;
    snippet_passes(kernel);
    kernel.blocks++;
    snippet_faults(kernel, SIM_LAUNCH_LIMIT, "blocks resident at once");
  }
}

TEST(a_cooperative_launch_has_a_workspace) {
  snippet_kernel kernel = {
      .body =
          "mov.b32 %r1, %envreg2; mov.b32 %r2, %envreg1; mov.b64 %d1, {%r1, %r2}; @%first "
          "red.add.u32 [%d1+4], 1;"
          "spin: ld.acquire.gpu.b32 %r1, [%d1+4]; setp.ne.u32 %p1, %r1, 8; @%p1 bra spin;",
      .blocks = 8,
      .cooperative = true};
  snippet_passes(kernel);
  kernel.cooperative = false;
  snippet_faults(kernel, SIM_OUT_OF_BOUNDS, "address 0x4");
}

TEST(a_tensor_map_keeps_the_drivers_rules) {
  snippet_kernel kernel = {.body = "",
                           .map = {.element = SIM_ELEMENT_F16,
                                   .rank = 2,
                                   .dims = {64, 4},
                                   .stride_bytes = {128},
                                   .box = {64, 4},
                                   .swizzle_bytes = 128}};
  snippet_passes(kernel);
  kernel.map.swizzle_bytes = 64;
  snippet_faults(kernel, SIM_INVALID, "no wider than the swizzle");
  kernel.map.stride_bytes[0] = 136;
  snippet_faults(kernel, SIM_INVALID, "stride[0] is 136");
  kernel.map.box[0] = 257;
  snippet_faults(kernel, SIM_INVALID, "box[0] is 257");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_wait_runs_only_what_it_depends_on),
      cmocka_unit_test(a_fault_stays_until_it_is_cleared),
      cmocka_unit_test(a_copy_of_unwritten_memory_is_unwritten),
      cmocka_unit_test(untouched_memory_costs_nothing),
      cmocka_unit_test(a_launch_limit_gives_the_need_and_the_limit),
      cmocka_unit_test(a_cooperative_launch_fits_the_architectures_own_limits),
      cmocka_unit_test(a_cooperative_launch_has_a_workspace),
      cmocka_unit_test(a_tensor_map_keeps_the_drivers_rules),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
