// Products by a warpgroup of four warps, on sm_90a. They run in the background, on 64 rows of which
// each warp holds 16, and read tiles laid out as TileCursor describes, aligned to 1024 bytes.
#ifndef KERNELS_COMMON_WGMMA_CUH
#define KERNELS_COMMON_WGMMA_CUH

#include "kernels/common/mma.cuh"
#include "kernels/common/tma.cuh"

// The instruction names each accumulator register, so each width needs its own text.
#define WGMMA_BLOCK(j) "+f"(d[j][0]), "+f"(d[j][1]), "+f"(d[j][2]), "+f"(d[j][3])
#define WGMMA_16(j) WGMMA_BLOCK(j), WGMMA_BLOCK(j + 1)
#define WGMMA_64(j) WGMMA_16(j), WGMMA_16(j + 2), WGMMA_16(j + 4), WGMMA_16(j + 6)
// clang-format off
#define WGMMA_NAMES_32 \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define WGMMA_NAMES_64 WGMMA_NAMES_32 \
  ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define WGMMA_NAMES_80 WGMMA_NAMES_64 \
  ",%32,%33,%34,%35,%36,%37,%38,%39"
#define WGMMA_NAMES_96 WGMMA_NAMES_80 \
  ",%40,%41,%42,%43,%44,%45,%46,%47"
#define WGMMA_NAMES_128 WGMMA_NAMES_96 \
  ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define WGMMA_NAMES_176 WGMMA_NAMES_128 \
  ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,%84,%85" \
  ",%86,%87"
#define WGMMA_NAMES_256 WGMMA_NAMES_176 \
  ",%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107" \
  ",%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125" \
  ",%126,%127"
// clang-format on

// d = a b^T, or d += a b^T, with both in shared memory. An operand that is kDown is stored
// transposed, with the summed dimension down its tile. The strings number the inputs.
#define WGMMA_FROM_SHARED(N, type, a_and_b, add, down, ...)                               \
  template <class T, bool kADown = false, bool kBDown = false>                            \
  DEVICE void wgmma(float(&d)[N / 8][4], uint64_t a, uint64_t b, bool accumulate) {       \
    asm volatile("{.reg .pred add; setp.ne.b32 add, " add                                 \
                 ", 0;\n"                                                                 \
                 "wgmma.mma_async.sync.aligned.m64n" #N "k16.f32." type "." type          \
                 " {" WGMMA_NAMES_##N "}, " a_and_b ", add, 1, 1, " down ";}"             \
                 : __VA_ARGS__                                                            \
                 : "C"(T::kName), "l"(a), "l"(b), "r"(int(accumulate)), "n"(int(kADown)), \
                   "n"(int(kBDown)));                                                     \
  }

// d += a b, with a in registers.
#define WGMMA_FROM_REGISTERS(N, type, a_and_b, ...)                                          \
  template <class T>                                                                         \
  DEVICE void wgmma(float(&d)[N / 8][4], const uint32_t(&a)[4], uint64_t b) {                \
    asm volatile(                                                                            \
        "{.reg .pred add; setp.eq.b32 add, 0, 0;\n"                                          \
        "wgmma.mma_async.sync.aligned.m64n" #N "k16.f32." type "." type " {" WGMMA_NAMES_##N \
        "}, " a_and_b ", add, 1, 1, 1;}"                                                     \
        : __VA_ARGS__                                                                        \
        : "C"(T::kName), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                \
  }

WGMMA_FROM_SHARED(32, "%16", "%17, %18", "%19", "%20, %21", WGMMA_16(0), WGMMA_16(2))
WGMMA_FROM_SHARED(64, "%32", "%33, %34", "%35", "%36, %37", WGMMA_64(0))
WGMMA_FROM_SHARED(80, "%40", "%41, %42", "%43", "%44, %45", WGMMA_64(0), WGMMA_16(8))
WGMMA_FROM_SHARED(96, "%48", "%49, %50", "%51", "%52, %53", WGMMA_64(0), WGMMA_16(8), WGMMA_16(10))
WGMMA_FROM_SHARED(128, "%64", "%65, %66", "%67", "%68, %69", WGMMA_64(0), WGMMA_64(8))
WGMMA_FROM_SHARED(176, "%88", "%89, %90", "%91", "%92, %93", WGMMA_64(0), WGMMA_64(8), WGMMA_16(16),
                  WGMMA_16(18), WGMMA_16(20))
WGMMA_FROM_REGISTERS(64, "%32", "{%33,%34,%35,%36}, %37", WGMMA_64(0))
WGMMA_FROM_REGISTERS(96, "%48", "{%49,%50,%51,%52}, %53", WGMMA_64(0), WGMMA_16(8), WGMMA_16(10))
WGMMA_FROM_REGISTERS(128, "%64", "{%65,%66,%67,%68}, %69", WGMMA_64(0), WGMMA_64(8))
WGMMA_FROM_REGISTERS(256, "%128", "{%129,%130,%131,%132}, %133", WGMMA_64(0), WGMMA_64(8),
                     WGMMA_64(16), WGMMA_64(24))

// Keeps the compiler from moving work on these registers across the neighbouring fence or wait.
template <int kBlocks>
DEVICE void pin(float (&c)[kBlocks][4]) {
#pragma unroll
  for (int i = 0; i < kBlocks * 4; i++) asm volatile("" : "+f"(c[i / 4][i % 4])::"memory");
}

template <int kBlocks>
DEVICE void pin(uint32_t (&a)[kBlocks][4]) {
#pragma unroll
  for (int i = 0; i < kBlocks * 4; i++) asm volatile("" : "+r"(a[i / 4][i % 4])::"memory");
}

DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all but the newest kPending groups, the last of which wrote `result`.
template <int kPending, int kBlocks>
DEVICE void wgmma_wait(float (&result)[kBlocks][4]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
  pin(result);
}

// Describes what lies `offset` bytes into a tile of kRows rows: the address and the distance
// between panels, then the distance between groups of 8 rows, and the 128-byte swizzle.
template <int kRows>
DEVICE uint64_t wgmma_operand(uint32_t tile, int offset) {
  const uint32_t low = tile / 16 % 0x4000 + (offset / 16 + (kRows * 128 / 16 << 16));
  uint64_t descriptor;
  asm volatile("mov.b64 %0, {%1, %2};" : "=l"(descriptor) : "r"(low), "n"(1024 / 16 | 1 << 30));
  return descriptor;
}

// Starts s = Q K^T as one group. `before_panel(i)` runs before the first read of K's panel i.
template <class T, int kHeadDim, int kQRows, int kBlocks, class Hook>
DEVICE void start_scores(float (&s)[kBlocks][4], uint32_t q_rows, uint32_t k_tile,
                         Hook before_panel) {
  constexpr int kKeys = kBlocks * 8;
  wgmma_fence();
#pragma unroll
  for (int step = 0; step < kHeadDim / 16; step++) {
    const int panel = step / 4, within = step % 4 * 32;
    if (within == 0) before_panel(panel);
    wgmma<T>(s, wgmma_operand<kQRows>(q_rows, panel * kQRows * 128 + within),
             wgmma_operand<kKeys>(k_tile, panel * kKeys * 128 + within), step > 0);
  }
  wgmma_commit();
}

// Starts out += weights V as one group.
template <class T, int kBlocks, int kSteps>
DEVICE void start_values(float (&out)[kBlocks][4], uint32_t (&weights)[kSteps][4],
                         uint32_t v_tile) {
  pin(out);
  pin(weights);
  wgmma_fence();
#pragma unroll
  for (int step = 0; step < kSteps; step++) {
    wgmma<T>(out, weights[step], wgmma_operand<kSteps * 16>(v_tile, step * 16 * 128));
  }
  wgmma_commit();
}

#endif
