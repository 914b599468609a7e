/* What the simulator's parts cost, in CPU time and with every check on. With `--endless [NAME]`,
 * also how long each kind of endless loop takes to use up the default budget. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "harness/sim/testing/tcgen05.h"

static const struct {
  const char *name, *step;
} loops[] = {
    {"fma.f32", "fma.rn.f32 %r1, %r1, %r1, %r1;"},
    {"fma.f16x2", "fma.rn.f16x2 %r1, %r1, %r1, %r1;"},
    {"div.u32", "div.u32 %r1, %t, 3;"},
    {"divergent branch", "{ @%first bra skip; add.u32 %r1, %r1, 1; skip: }"},
    {"shfl", "shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1;"},
    {"mma.m16n8k16",
     "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r1, %r2, %r3, %r4}, {0, 0, 0, 0}, {0, "
     "0}, {%r1, %r2, %r3, %r4};"},
    {"ld.global.b32", "ld.global.b32 %r1, [%d1];"},
    {"st.global.b32", "st.global.b32 [%own], %r1;"},
    {"ld.shared.b32", "ld.shared.b32 %r1, [%s];"},
    {"st.shared.b32", "st.shared.b32 [%s], %r1;"},
    {"ldmatrix.x4", "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r5, %r6, %r7, %r8}, [%r9];"},
    {"red.global.add", "red.global.add.u32 [%zeros], 1;"},
    {"bar.sync", "bar.sync 0;"},
};

enum { ROUNDS = 20000, UNROLLED = 4, WARPS = 4, TINY_BLOCKS = 100000, LAUNCHES = 1000 };
enum { PRODUCTS = 5000 };

static double cpu_seconds(snippet_kernel kernel, sim_status expected) {
  clock_t start = clock();
  const snippet_result *result = snippet_run(kernel);
  if (result->status != expected)
    (void)fprintf(stderr, "status %d: %s\n", result->status, result->message);
  return (double)(clock() - start) / CLOCKS_PER_SEC;
}

static double time_loop(const char *step, bool endless) {
  char *body = snippet_format(
      "mov.b32 %%r0, 0; mov.b32 %%r1, 0; mov.b32 %%r2, 0; mov.b32 %%r3, 0; mov.b32 %%r4, 0; "
      "mad.wide.u32 %%d1, %%t, 4, %%in;"
      "mad.lo.u32 %%r9, %%t, 12, %%s; st.shared.v4.b32 [%%r9], {0, 0, 0, 0}; bar.sync 0;"
      "loop: %s %s %s %s add.u32 %%r0, %%r0, %d; setp.lt.u32 %%p1, %%r0, %d; @%%p1 bra loop;",
      step, step, step, step, !endless, ROUNDS);
  double seconds = cpu_seconds((snippet_kernel){.body = body, .threads = 32 * WARPS},
                               endless ? SIM_TIMEOUT : SIM_OK);
  free(body);
  return seconds;
}

/* Each has M 128 and N 32, and finds its scales in column 32. */
static const struct {
  const char *kind, *operands;
} products[] = {
    {"f16", "0x8080010"},
    {"mxf8f6f4.block_scale", "0x8880000, [%r0 + 32], [%r0 + 32]"},
    {"mxf4.block_scale", "0x8880480, [%r0 + 32], [%r0 + 32]"},
};

static void time_product(const char *kind, const char *operands) {
  static uint32_t ones[SNIPPET_WORDS];
  memset(ones, 0x3c, sizeof ones);
  char *body = snippet_format(
      "%s mov.b32 %%r3, 0; loop: setp.ne.u32 %%p2, %%r3, 0;"
      "@%%first tcgen05.mma.cta_group::1.kind::%s [%%r0], %%d1, %%d1, %s, %%p2;"
      "add.u32 %%r3, %%r3, 1; setp.lt.u32 %%p3, %%r3, %d; @%%p3 bra loop;%s",
      ALLOCATE(1) FILL_TILE PROXY_FENCE DESCRIBE("%d1", 0, PLAIN_MATRIX)
      "mov.b32 %r3, 0x7f7f7f7f; tcgen05.st.sync.aligned.32x32b.x4.b32 [%r1 + 32], {%r3, %r3, %r3, %r3};"
      WAIT_ST MEET_1, kind, operands, PRODUCTS, COMMIT SNIPPET_WAIT(0) FREE(1));
  snippet_kernel kernel = tensor_kernel(body);
  kernel.input = ones;
  printf("tcgen05.mma %-22s %6.1f us\n", kind, cpu_seconds(kernel, SIM_OK) * 1e6 / PRODUCTS);
  free(body);
}

int main(int argc, char **argv) {
  bool endless = argc > 1 && strcmp(argv[1], "--endless") == 0;
  for (size_t i = 0; i < sizeof loops / sizeof loops[0]; i++) {
    if (argc > 2 && strcmp(argv[2], loops[i].name) != 0) continue;
    printf("%-18s %6.0f ns a warp", loops[i].name,
           time_loop(loops[i].step, false) * 1e9 / (ROUNDS * UNROLLED * WARPS));
    if (endless) printf(", timeout after %.0f s", time_loop(loops[i].step, true));
    printf("\n");
  }
  for (size_t i = 0; i < sizeof products / sizeof products[0]; i++)
    time_product(products[i].kind, products[i].operands);
  snippet_kernel tiny = {.body = "st.shared.b32 [%s], %t; bar.sync 0;",
                         .threads = 128,
                         .blocks = TINY_BLOCKS,
                         .dynamic_shared_bytes = 65536};
  printf("%-18s %6.1f us\n", "block of 4 warps", cpu_seconds(tiny, SIM_OK) * 1e6 / TINY_BLOCKS);
  double seconds = 0;
  tiny.blocks = 1;
  for (int i = 0; i < LAUNCHES; i++) seconds += cpu_seconds(tiny, SIM_OK);
  printf("%-18s %6.1f us, with its context, buffers and module\n", "launch of one",
         seconds * 1e6 / LAUNCHES);
  return 0;
}
