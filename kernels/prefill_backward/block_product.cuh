// A matrix product by all of a block's warps with mma.sync, from two tiles in shared memory.
#ifndef KERNELS_PREFILL_BACKWARD_BLOCK_PRODUCT_CUH
#define KERNELS_PREFILL_BACKWARD_BLOCK_PRODUCT_CUH

#include "kernels/common/mma.cuh"
#include "kernels/common/tile.cuh"

// The height of a warp's share. The squarest share reads the least shared memory.
constexpr int share_rows(int rows, int columns, int warps) {
  if (warps == 1) return rows;
  return rows >= columns && rows > 16 ? share_rows(rows / 2, columns, warps / 2)
                                      : share_rows(rows, columns / 2, warps / 2);
}

// Whether an operand's tile has the summed dimension along its rows, or down its columns.
enum class Summed { kAcross, kDown };

// This warp's share of a result of kM by kN.
template <class T, int kM, int kN, int kWarps>
struct BlockProduct {
  static constexpr int kRows = share_rows(kM, kN, kWarps), kColumns = kM * kN / kWarps / kRows;
  static constexpr int kTiles = kRows / 16, kBlocks = kColumns / 8;
  int row, column;
  float c[kTiles][kBlocks][4];

  DEVICE explicit BlockProduct(int warp) {
    place(warp);
#pragma unroll
    for (int m = 0; m < kTiles; m++) clear(c[m]);
  }

  DEVICE void place(unsigned warp) {
    row = warp / (kN / kColumns) * kRows;
    column = warp % (kN / kColumns) * kColumns;
  }

  // This lane's value number `i` in its row number `half`. Its rows are 8 apart.
  DEVICE float &at(int half, int i) { return c[half / 2][i / 2][half % 2 * 2 + i % 2]; }

  template <int kK, Summed kA, Summed kB>
  DEVICE void add(uint32_t a_tile, uint32_t b_tile) {
    constexpr bool kADown = kA == Summed::kDown, kBDown = kB == Summed::kDown;
    using ACursor = TileCursor<kADown ? kK : kM>;
    using BCursor = TileCursor<kBDown ? kK : kN>;
    const auto a_at = kADown ? moved(ACursor::columns_first(0), a_tile, 0, row)
                             : moved(ACursor::rows_first(0), a_tile, row, 0);
    const auto b_at = kBDown ? moved(BCursor::rows_first(0), b_tile, 0, column)
                             : moved(BCursor::columns_first(0), b_tile, column, 0);
#pragma unroll
    for (int k = 0; k < kK; k += 16) {
      uint32_t a[kTiles][4];
#pragma unroll
      for (int m = 0; m < kTiles; m++) {
        load_matrices<kADown>(a[m], kADown ? a_at.at(k, 2 * m) : a_at.at(16 * m, k / 8));
      }
#pragma unroll
      for (int j = 0; j < kBlocks; j += 2) {
        uint32_t b[kBlocks > 1 ? 4 : 2];
        load_matrices<kBDown>(b, kBDown ? b_at.at(k, j) : b_at.at(8 * j, k / 8));
#pragma unroll
        for (int m = 0; m < kTiles; m++) {
          T::mma(c[m][j], a[m], b[0], b[1]);
          if constexpr (kBlocks > 1) T::mma(c[m][j + 1], a[m], b[2], b[3]);
        }
      }
    }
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
