#include <stdlib.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define FAULT "reaches the host|do not look like|kernel snippet copied it|shared 'tile'"
#define DOUBT "reaches the host|unused part of a struct|kernel snippet copied it"

/* Each thread has 16 bytes of the tile at %r9, and of %out at %d1. %p1 is set in all but the last.
 */
#define START                                                                       \
  "mov.u32 %r9, tile; mad.lo.u32 %r9, %t, 16, %r9; mad.wide.u32 %d1, %t, 16, %out;" \
  "setp.ne.u32 %p1, %t, 31;"
#define FETCH "ld.shared.v4.b32 {%r1, %r2, %r3, %r4}, [%r9];"
#define COPY FETCH "st.global.v4.b32 [%d1], {%r1, %r2, %r3, %r4};"
#define HALF "st.shared.b64 [%r9], 1;"
#define TAIL HALF "st.shared.b32 [%r9+8], 1; @%p1 st.shared.b32 [%r9+12], 1;"

static snippet_kernel kernel(const char *body) {
  return (snippet_kernel){.body = body, .downloads = true};
}

static void doubted(const char *body) { snippet_hazard(kernel(body), SIM_UNINITIALIZED, DOUBT); }

TEST(ordinary_padding_is_silent) {
  static const char *const bodies[] = {
      START HALF "st.shared.b32 [%r9+8], 1;" COPY,                   /* double, int */
      START "st.shared.b8 [%r9], 1; st.shared.b64 [%r9+8], 1;" COPY, /* char, double */
      START HALF "st.shared.b8 [%r9+8], 1; st.shared.b32 [%r9+12], 1;" COPY,
      START "@!%first ret;" HALF "st.shared.b32 [%r9+8], 1;" COPY, /* one alone */
      START HALF
      "st.shared.b32 [%r9+8], 1; and.b32 %r5, %t, 1; setp.eq.u32 %p2, %r5, 0;"
      "@%p2 st.shared.b32 [%r9+12], 1;" COPY, /* over two lanes */
      START HALF "st.shared.b32 [%r9+8], 1;" FETCH
                 "and.b32 %r4, %r4, -1024; or.b32 %r4, %r4, %t;"
                 "st.global.v4.b32 [%d1], {%r1, %r2, %r3, %r4};", /* bit-fields */
  };
  for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++) snippet_passes(kernel(bodies[i]));
}

TEST(a_tail_is_a_fault) {
  snippet_faults(kernel(START TAIL COPY), SIM_UNINITIALIZED, FAULT "|at offset 508");
  snippet_faults(
      kernel(START TAIL "fence.proxy.async; bar.sync 0; @!%first ret;"
                        "cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 512;"
                        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"),
      SIM_UNINITIALIZED, FAULT "|cp.async.bulk");
}

TEST(what_may_be_a_missing_result_is_a_hazard) {
  doubted(START HALF COPY);
  doubted(START "st.shared.v2.b32 [%r9], {1, 1}; st.shared.b32 [%r9+8], 1;" COPY);
  doubted(START "st.shared.b16 [%r9], 1;" COPY);
  doubted(START "st.shared.b32 [%r9], 1; st.shared.b32 [%r9+8], 1;" COPY);
  doubted(START "st.shared.b32 [%r9+4], 1; st.shared.b64 [%r9+8], 1;" COPY);
  doubted(START "setp.lt.u32 %p1, %t, 30;" TAIL COPY);
  doubted(START HALF "st.shared.b32 [%r9+8], 1;" FETCH
                     "st.global.v4.f32 [%d1], {%r1, %r2, %r3, %r4};");
}

TEST(a_mask_must_be_cleared_first) {
#define SET(bits) "ld.global.b32 %r1, [%own]; or.b32 %r1, %r1, " bits "; st.global.b32 [%own], %r1;"
  doubted(SET("1"));
  snippet_faults(kernel(SET("4")), SIM_UNINITIALIZED, "reaches the host");
  snippet_faults(kernel("red.global.or.b32 [%own], 1;"), SIM_UNINITIALIZED, "reaches the host");
}

TEST(the_hazard_can_be_suppressed) {
  snippet_kernel half = kernel(START HALF COPY);
  half.pedantic = true;
  half.suppression = &(sim_suppression){.kernel = "snippet", .first_line = 20, .last_line = 20};
  assert_int_equal(snippet_run(half)->status, SIM_OK);
  half.suppression = &(sim_suppression){.kernel = "snippet", .first_line = 21, .last_line = 21};
  snippet_faults(half, SIM_UNINITIALIZED, DOUBT);
}

enum { WORDS = 128, BYTES = 4 * WORDS };

/* A device whose 'source' has only its first words written. */
typedef struct {
  sim_context *context;
  uint64_t source, target;
  _Alignas(16) uint32_t pinned[WORDS];
} device;

static void open_device(device *self, uint64_t written_words) {
  const sim_config config = snippet_config(80);
  *self = (device){.context = sim_create(&config)};
  assert_int_equal(sim_alloc(self->context, BYTES, "source", &self->source), SIM_OK);
  assert_int_equal(sim_alloc(self->context, BYTES, "target", &self->target), SIM_OK);
  assert_int_equal(sim_map_host(self->context, self->pinned, BYTES, "pinned"), SIM_OK);
  assert_int_equal(sim_fill(self->context, NULL, self->source, 0, 4 * written_words), SIM_OK);
}

/* A kernel copies the source, `words` for each thread. */
static sim_status copy_to(device *self, uint64_t target, int words, const char *type) {
  const char *registers = words == 4 ? "{a, b, c, d}" : "a";
  char *ptx = snippet_format(
      ".version 9.0\n.target sm_80\n.address_size 64\n"
      ".visible .entry copy(.param .u64 to, .param .u64 from) { .reg .b64 p, q; .reg .b32 a, b, c, "
      "d;"
      "ld.param.u64 p, [to]; ld.param.u64 q, [from]; mov.u32 a, %%tid.x;"
      "mad.wide.u32 p, a, %d, p; mad.wide.u32 q, a, %d, q; ld.global.%s %s, [q]; st.global.%s [p], "
      "%s; }",
      4 * words, 4 * words, type, registers, type, registers);
  sim_module *module = NULL;
  sim_launch_config launch = {.grid = {1, 1, 1},
                              .block = {WORDS / words, 1, 1},
                              .arguments = (void *[]){&target, &self->source}};
  assert_int_equal(sim_load_module(self->context, ptx, strlen(ptx), &module), SIM_OK);
  assert_int_equal(sim_find_function(self->context, module, "copy", &launch.function), SIM_OK);
  assert_int_equal(sim_launch(self->context, NULL, &launch), SIM_OK);
  free(ptx);
  return sim_synchronize(self->context);
}

TEST(what_nothing_wrote_reads_as_ones) {
  device self;
  uint32_t words[WORDS];
  open_device(&self, 3);
  assert_int_equal(sim_copy(self.context, NULL, (uintptr_t)self.pinned, self.source, BYTES),
                   SIM_OK);
  assert_int_equal(sim_download(self.context, words, self.source, BYTES), SIM_OK);
  for (int i = 0; i < WORDS; i++) assert_int_equal(words[i], i < 3 ? 0 : UINT32_MAX);
  assert_memory_equal(words, self.pinned, BYTES);
  assert_int_equal(sim_download(self.context, words, self.target, 4), SIM_OK);
  assert_int_equal(words[0], UINT32_MAX);
  sim_destroy(self.context);
}

TEST(pinned_memory_is_the_host) {
  device self;
  open_device(&self, WORDS - 1);
  assert_int_equal(copy_to(&self, self.target, 4, "v4.b32"), SIM_OK);
  assert_int_equal(sim_copy(self.context, NULL, (uintptr_t)self.pinned, self.target, BYTES),
                   SIM_OK);
  assert_int_equal(sim_synchronize(self.context), SIM_UNINITIALIZED);
  sim_clear_fault(self.context);
  assert_int_equal(copy_to(&self, (uintptr_t)self.pinned, 4, "v4.b32"), SIM_UNINITIALIZED);
  assert_non_null(
      strstr(sim_message(self.context), "4 bytes of 'pinned' (512 bytes) at offset 508"));
  assert_int_equal(sim_first_unwritten(self.context, (uintptr_t)self.pinned, BYTES), BYTES);
  sim_destroy(self.context);
}

TEST(a_partly_filled_buffer_may_be_moved_but_its_rest_is_no_result) {
  for (int i = 0; i < 2; i++) {
    device self;
    uint32_t words[WORDS];
    open_device(&self, 32);
    assert_int_equal(copy_to(&self, self.target, 1, i ? "f32" : "b32"), SIM_OK);
    assert_int_equal(sim_download(self.context, words, self.target, 128), SIM_OK);
    assert_int_equal(sim_download(self.context, words, self.target, 132), SIM_UNINITIALIZED);
    sim_destroy(self.context);
    open_device(&self, 0);
    assert_int_equal(copy_to(&self, self.target, 1, i ? "f32" : "b32"), SIM_UNINITIALIZED);
    sim_destroy(self.context);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ordinary_padding_is_silent),
      cmocka_unit_test(a_tail_is_a_fault),
      cmocka_unit_test(what_may_be_a_missing_result_is_a_hazard),
      cmocka_unit_test(a_mask_must_be_cleared_first),
      cmocka_unit_test(the_hazard_can_be_suppressed),
      cmocka_unit_test(what_nothing_wrote_reads_as_ones),
      cmocka_unit_test(pinned_memory_is_the_host),
      cmocka_unit_test(a_partly_filled_buffer_may_be_moved_but_its_rest_is_no_result),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
