/* Pieces of snippets that use tensor memory. GROUP is 1 or 2. They take %r0 to %r2, %p0 and %p7. */
#ifndef HARNESS_SIM_TESTING_TCGEN05_H
#define HARNESS_SIM_TESTING_TCGEN05_H

#include "harness/sim/testing/snippet.h"

#define MEET_1 "bar.sync 0;\n"
#define MEET_2 "barrier.cluster.arrive; barrier.cluster.wait;\n"

/* Gives %r0 the address of 64 columns, and %r1 that of the warp's own lanes of them. The first
 * mbarrier takes one arrival. */
#define ALLOCATE(GROUP)                                                   \
  "setp.lt.u32 %p0, %t, 32; @%first mbarrier.init.shared.b64 [bar], 1;\n" \
  "@%p0 tcgen05.alloc.cta_group::" #GROUP                                 \
  ".sync.aligned.shared::cta.b32 [bar + 8], 64;\n" MEET_##GROUP           \
      "ld.shared.b32 %r0, [bar + 8]; and.b32 %r1, %t, 96; mad.lo.u32 %r1, %r1, 65536, %r0;\n"
#define FREE(GROUP) \
  MEET_##GROUP "@%p0 tcgen05.dealloc.cta_group::" #GROUP ".sync.aligned.b32 %r0, 64;\n"

#define WAIT_LD "tcgen05.wait::ld.sync.aligned;\n"
#define WAIT_ST "tcgen05.wait::st.sync.aligned;\n"
#define COMMIT \
  "@%first tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [bar];\n"
/* By the thread with %p1, to both blocks. */
#define COMMIT_TO_PAIR                                                      \
  "@%p1 tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster." \
  "multicast::cluster.b64 [bar], 3;\n"
#define PICK_LEADER "setp.eq.and.u32 %p1, %b, 0, %first;\n"

/* The 128 threads fill the tile with block b's 2,048 words of the input. */
#define FILL_TILE                                                                \
  "{ .reg .b32 i, w; .reg .b64 from; .reg .pred more; mov.b32 i, 0;\n"           \
  "mad.lo.u32 w, %b, 2048, %t; mad.wide.u32 from, w, 4, %in;\n"                  \
  "next: ld.global.b32 w, [from]; add.u32 %r2, %s, i; st.shared.b32 [%r2], w;\n" \
  "add.u64 from, from, 512; add.u32 i, i, 512; setp.lt.u32 more, i, 8192; @more bra next; }\n"
#define PROXY_FENCE "fence.proxy.async;\n"

/* Makes register D a descriptor of the tile from OFFSET on, with BITS for the rest. */
#define DESCRIBE(D, OFFSET, BITS)                 \
  "mov.b32 %r2, tile; add.u32 %r2, %r2, " #OFFSET \
  "; bfe.u32 %r2, %r2, 4, 14;\n"                  \
  "cvt.u64.u32 " D ", %r2; or.b64 " D ", " D ", " BITS ";\n"
/* Unswizzled, with a leading offset of 128 and a stride of 256. */
#define PLAIN_MATRIX "0x401000080000"

static inline snippet_kernel tensor_kernel(const char *body) {
  return (snippet_kernel){.body = body, .target = "100a", .threads = 128};
}

static inline snippet_kernel pair_kernel(const char *body) {
  return (snippet_kernel){
      .body = body, .target = "100a", .threads = 128, .blocks = 2, .cluster = 2};
}

#endif
