#include "harness/sim/borrowed.h"

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

enum { WORDS = 3000 }; /* more than two pages */

/* In add_turn, each block adds the number of blocks that came before it to its word. Word 0 counts
 * them. */
static const char ptx[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    ".entry add_turn(.param .u64 p) { .reg .b64 a, own; .reg .b32 turn, v, b;"
    "ld.param.u64 a, [p]; atom.global.add.u32 turn, [a], 1; mov.u32 b, %ctaid.x;"
    "mad.wide.u32 own, b, 4, a; ld.global.b32 v, [own+4]; add.u32 v, v, turn;"
    "st.global.b32 [own+4], v; }"
    ".entry copy(.param .u64 p) { .reg .b64 a; .reg .b32 v;"
    "ld.param.u64 a, [p]; ld.global.b32 v, [a+64]; st.global.v2.b32 [a+16], {1, v}; }";

typedef struct {
  sim_context *context;
  sim_module *module;
  const sim_function *function;
  uint32_t words[WORDS];
  uint64_t address;
} fixture;

static sim_region range(const fixture *self, int64_t first, int64_t count) {
  return (sim_region){.address = self->address + 4 * first, .element_bytes = 4 * count};
}

static void open_fixture(fixture *self, uint32_t reruns) {
  sim_config config = snippet_config(80);
  config.reruns = reruns;
  *self = (fixture){.context = sim_create(&config)};
  assert_int_equal(sim_load_module(self->context, ptx, sizeof ptx, &self->module), SIM_OK);
  assert_int_equal(sim_find_function(self->context, self->module, "add_turn", &self->function),
                   SIM_OK);
  assert_int_equal(
      sim_borrow(self->context, self->words, sizeof self->words, "words", &self->address), SIM_OK);
  const sim_region start = range(self, 0, 4);
  assert_int_equal(sim_mark_region(self->context, &start, SIM_WRITTEN), SIM_OK);
}

static sim_status run(fixture *self, uint64_t address, uint32_t blocks) {
  const sim_launch_config launch = {
      self->function, {blocks, 1, 1}, {1, 1, 1}, .arguments = (void *[]){&address}};
  const sim_status status =
      sim_launch(self->context, NULL, &launch) ?: sim_advance(self->context, NULL);
  sim_clear_fault(self->context);
  return status;
}

static int64_t find(fixture *self, sim_region region, bool unwritten) {
  int64_t index = 0;
  assert_int_equal(sim_find_element(self->context, &region, unwritten, &index), SIM_OK);
  return index;
}

TEST(a_kernel_works_on_the_callers_memory_at_a_device_address) {
  fixture self;
  open_fixture(&self, 0);
  assert_true(sim_is_device_address(self.address));
  self.words[3] = 40;
  assert_int_equal(run(&self, self.address, 3), SIM_OK);
  assert_memory_equal(self.words, ((uint32_t[]){3, 0, 1, 42}), 16);
  sim_alias_buffer(self.context, self.address + 8, "out");
  assert_int_equal(run(&self, self.address + sizeof self.words, 1), SIM_OUT_OF_BOUNDS);
  assert_contains(sim_message(self.context), "'out' (12000 bytes) at offset 12000");
  assert_int_equal(sim_give_back(self.context, self.address + 8), SIM_INVALID);
  assert_int_equal(sim_give_back(self.context, self.address), SIM_OK);
  assert_int_equal(run(&self, self.address, 1), SIM_OUT_OF_BOUNDS);
  sim_destroy(self.context);
}

TEST(a_view_has_the_state_of_its_own_elements) {
  fixture self;
  open_fixture(&self, 0);
  const sim_region all = range(&self, 0, WORDS);
  const sim_region transposed = {self.address, 4, 2, (int64_t[]){100, 30}, (int64_t[]){4, 400}};
  const sim_region column = {self.address + 4 * 2005, 4, 1, (int64_t[]){2}, (int64_t[]){-4000}};
  assert_int_equal(sim_mark_region(self.context, &all, SIM_WRITTEN), SIM_OK);
  assert_int_equal(find(&self, transposed, true), -1);
  assert_int_equal(sim_mark_region(self.context, &column, SIM_POISONED), SIM_OK);
  assert_memory_equal(&self.words[1004], ((uint32_t[]){0, UINT32_MAX, 0}), 12);
  assert_int_equal(find(&self, transposed, true), 5 * 30 + 10);
  assert_int_equal(find(&self, column, false), -1);
  assert_int_equal(sim_require_written(self.context, &transposed, "a sum"), SIM_UNINITIALIZED);
  assert_contains(sim_message(self.context), "a sum reads an unwritten value at index [5, 10]");

  const sim_region pair = {self.address, 4, 1, (int64_t[]){2}, (int64_t[]){4}};
  uint8_t mask[2] = {0, 9};
  assert_int_equal(sim_write_mask(self.context, &column, mask), SIM_OK);
  assert_int_equal(sim_copy_state(self.context, &pair, &column), SIM_OK);
  assert_int_equal(sim_read_mask(self.context, &pair, mask), SIM_OK);
  assert_memory_equal(mask, ((uint8_t[]){0, 1}), 2);
  assert_int_equal(sim_copy_state(self.context, &all, &column), SIM_INVALID);
  const sim_region beyond = range(&self, 1, WORDS);
  assert_int_equal(sim_mark_region(self.context, &beyond, SIM_POISONED), SIM_INVALID);
  sim_destroy(self.context);
}

TEST(only_what_a_kernel_stored_unwritten_is_a_fault_on_the_host) {
  fixture self;
  open_fixture(&self, 0);
  const sim_region all = range(&self, 0, WORDS);
  assert_int_equal(sim_hand_over_region(self.context, &all), SIM_OK);
  assert_int_equal(self.words[4], UINT32_MAX);
  assert_int_equal(sim_find_function(self.context, self.module, "copy", &self.function), SIM_OK);
  assert_int_equal(run(&self, self.address, 1), SIM_OK);
  assert_int_equal(sim_hand_over_region(self.context, &all), SIM_UNINITIALIZED);
  assert_contains(sim_message(self.context), "at offset 20");
  sim_destroy(self.context);
}

TEST(reruns_start_from_the_same_memory_and_count_once) {
  fixture self;
  open_fixture(&self, 1);
  assert_int_equal(run(&self, self.address, 3), SIM_OK);
  assert_memory_equal(self.words, ((uint32_t[]){3, 2, 1, 0}), 16);
  assert_int_equal(sim_latest_reruns(self.context).differing, 1);
  assert_int_equal(sim_take_counters(self.context).global_write_sectors, 6);
  assert_int_equal(run(&self, self.address, 1), SIM_OK);
  assert_int_equal(sim_latest_reruns(self.context).differing, 0);
  sim_destroy(self.context);
}

TEST(several_launches_are_undone) {
  fixture self;
  open_fixture(&self, 0);
  sim_begin_undoable(self.context);
  for (int i = 0; i < 2; i++) assert_int_equal(run(&self, self.address, 3), SIM_OK);
  assert_int_equal(self.words[0], 6);
  sim_undo(self.context);
  assert_memory_equal(self.words, ((uint32_t[]){0, 0, 0, 0}), 16);
  sim_begin_undoable(self.context);
  assert_int_equal(run(&self, self.address, 1), SIM_OK);
  sim_destroy(self.context); /* the sanitizer sees that this frees what was kept */
}

TEST(an_interrupted_launch_stops) {
  fixture self;
  open_fixture(&self, 0);
  sim_set_interrupted(self.context, true);
  assert_int_equal(run(&self, self.address, 3), SIM_TIMEOUT);
  sim_set_interrupted(self.context, false);
  assert_int_equal(run(&self, self.address, 3), SIM_OK);
  assert_int_equal(self.words[0], 3);
  sim_destroy(self.context);
}

TEST(an_address_is_used_again_only_when_all_have_been) {
  fixture self;
  open_fixture(&self, 0);
  uint64_t first = 0;
  uint64_t next = 0;
  int count = 0;
  for (; next != first || count < 2; count++) {
    assert_int_equal(sim_borrow(self.context, self.words, 4, "brief", &next), SIM_OK);
    assert_int_equal(sim_give_back(self.context, next), SIM_OK);
    if (!count) first = next;
  }
  assert_int_equal(count, 1 << 22);
  assert_int_equal(run(&self, self.address, 1), SIM_OK);
  sim_destroy(self.context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_kernel_works_on_the_callers_memory_at_a_device_address),
      cmocka_unit_test(a_view_has_the_state_of_its_own_elements),
      cmocka_unit_test(only_what_a_kernel_stored_unwritten_is_a_fault_on_the_host),
      cmocka_unit_test(reruns_start_from_the_same_memory_and_count_once),
      cmocka_unit_test(several_launches_are_undone),
      cmocka_unit_test(an_interrupted_launch_stops),
      cmocka_unit_test(an_address_is_used_again_only_when_all_have_been),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
