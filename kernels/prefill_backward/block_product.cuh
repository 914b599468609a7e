// A matrix product by all of a block's warps with mma.sync, from two tiles in shared memory.
#ifndef KERNELS_PREFILL_BACKWARD_BLOCK_PRODUCT_CUH
#define KERNELS_PREFILL_BACKWARD_BLOCK_PRODUCT_CUH

#include "kernels/common/mma.cuh"
#include "kernels/prefill_backward/unrolled.cuh"

// The height of a warp's share. The squarest share reads the least shared memory.
constexpr int share_rows(int rows, int columns, int warps) {
  if (warps == 1) return rows;
  return rows >= columns && rows > 16 ? share_rows(rows / 2, columns, warps / 2)
                                      : share_rows(rows, columns / 2, warps / 2);
}

// Whether an operand's tile has the summed dimension along its rows, or down its columns.
enum class Summed { kAcross, kDown };

// T::mma onto an accumulator that is yet to be set: rows g start at `upper`, and g + 8 at `lower`.
template <class T>
DEVICE void first_mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1, float upper,
                      float lower) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.%12.%12.f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%10,%11,%11};"
      : "=f"(c[0]), "=f"(c[1]), "=f"(c[2]), "=f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "f"(upper), "f"(lower),
        "C"(T::kName));
#else
  c[0] = c[1] = upper;
  c[2] = c[3] = lower;
  T::mma(c, a, b0, b1);
#endif
}

// This warp's share of a result of kM by kN.
template <class T, int kM, int kN, int kWarps>
struct BlockProduct {
  static constexpr int kRows = share_rows(kM, kN, kWarps), kColumns = kM * kN / kWarps / kRows;
  static constexpr int kTiles = kRows / 16, kBlocks = kColumns / 8;
  static constexpr int kPair = kBlocks > 1 ? 2 : 1;  // blocks that one load of B feeds
  int row, column;
  float c[kTiles][kBlocks][4];

  DEVICE explicit BlockProduct(int warp) { place(warp); }

  DEVICE void place(unsigned warp) {
    row = warp / (kN / kColumns) * kRows;
    column = warp % (kN / kColumns) * kColumns;
  }

  // This lane's value number `i` in its row number `half`. Its rows are 8 apart.
  DEVICE float &at(int half, int i) { return c[half / 2][i / 2][half % 2 * 2 + i % 2]; }

  DEVICE void clear() {
#pragma unroll
    for (int m = 0; m < kTiles; m++) ::clear(c[m]);
  }

  // c += a b
  template <int kK, Summed kA, Summed kB>
  DEVICE void add(uint32_t a_tile, uint32_t b_tile) {
    multiply<kK, kA, kB, true>(a_tile, b_tile, {});
  }

  // c = a b, plus a term for each of the lane's rows.
  template <int kK, Summed kA, Summed kB>
  DEVICE void set(uint32_t a_tile, uint32_t b_tile, const float (&terms)[2 * kTiles] = {}) {
    multiply<kK, kA, kB, false>(a_tile, b_tile, terms);
  }

  // Rounds the result into a tile of kM rows.
  DEVICE void store(uint32_t tile) {
    const auto own = moved(TileCursor<kM>(lane_id() % 4 * 4, lane_id() / 4, 0), tile, row, column);
#pragma unroll
    for (int half = 0; half < 2 * kTiles; half++) {
#pragma unroll
      for (int j = 0; j < kBlocks; j++) {
        shared_at<uint32_t>(own.at(8 * half, j)) = T::pack(at(half, 2 * j), at(half, 2 * j + 1));
      }
    }
  }

 private:
  template <int kK, Summed kA, Summed kB, bool kAdds>
  DEVICE void multiply(uint32_t a_tile, uint32_t b_tile, const float (&terms)[2 * kTiles]) {
    constexpr bool kADown = kA == Summed::kDown, kBDown = kB == Summed::kDown;
    using ACursor = TileCursor<kADown ? kK : kM>;
    using BCursor = TileCursor<kBDown ? kK : kN>;
    const auto a_at = kADown ? moved(ACursor::columns_first(0), a_tile, 0, row)
                             : moved(ACursor::rows_first(0), a_tile, row, 0);
    const auto b_at = kBDown ? moved(BCursor::rows_first(0), b_tile, 0, column)
                             : moved(BCursor::columns_first(0), b_tile, column, 0);
    static_assert(kPair == 2 || !kBDown);
    unrolled<kK / 16>([&](auto step) {
      constexpr int k = 16 * decltype(step)::value;
      uint32_t a[kTiles][4];
      unrolled<kTiles>([&](auto tile) {
        constexpr int m = decltype(tile)::value;
        load_matrices_at<kADown, kADown ? k : 16 * m, kADown ? 2 * m : k / 8>(a[m], a_at);
      });
      unrolled<kBlocks / kPair>([&](auto pair) {
        constexpr int j = 2 * decltype(pair)::value;
        uint32_t b[2 * kPair];
        if constexpr (kPair == 2) {
          load_matrices_at<kBDown, kBDown ? k : 8 * j, kBDown ? j : k / 8>(b, b_at);
        } else {
          load_matrices<false>(b, b_at.at(0, k / 8));
        }
#pragma unroll
        for (int i = 0; i < kTiles * kPair; i++) {
          const int m = i % kTiles, n = i / kTiles;
          if (kAdds || k > 0) {
            T::mma(c[m][j + n], a[m], b[2 * n], b[2 * n + 1]);
          } else {
            first_mma<T>(c[m][j + n], a[m], b[2 * n], b[2 * n + 1], terms[2 * m], terms[2 * m + 1]);
          }
        }
      });
    });
  }

  // Takes a lane's place in a tile at 0 to the warp's share of `tile`. Built this way, cursors have
  // the lanes' places in common, and only those stay in registers from step to step.
  template <class Cursor>
  static DEVICE Cursor moved(Cursor cursor, uint32_t tile, unsigned down, unsigned across) {
    cursor.address += recomputed(tile + down * 128 + across / 64 * Cursor::kPanelBytes);
    cursor.address ^= across % 64 * 2;
    return cursor;
  }
};

#endif
