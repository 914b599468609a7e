// Products of 64 x 64 tiles. Each of four warps holds a band of 16 rows of the result.
//
// Whatever is rounded to f16 on the way is first divided by a power of two, as in the scan.
#ifndef KERNELS_SSD_BACKWARD_TILES_CUH
#define KERNELS_SSD_BACKWARD_TILES_CUH

#include "kernels/common/store.cuh"
#include "kernels/ssd/chunk.cuh"
#include "kernels/ssd_backward/params.h"

using Cursor = TileCursor<TILE>;
using Band = float[8][4];
using Operands = uint32_t[4][4];  // a band in 16 bits

// The row of the tile that is this lane's `half` of a band.
DEVICE int row_of(int band, int half) { return 16 * band + 8 * half + lane_id() / 4; }

DEVICE void load_band(Operands &a, uint32_t tile, int band) {
  const Cursor cursor = Cursor::rows_first(tile, 16 * band);
#pragma unroll
  for (int k = 0; k < 4; k++) load_matrices<false>(a[k], cursor.at(0, 2 * k));
}

// The inverse of to_operands.
template <class T>
DEVICE void widen(Band &values, const Operands &a) {
#pragma unroll
  for (int i = 0; i < 16; i++) {
    const float2 pair = unpack<T>(a[i / 4][i % 4]);
    values[i / 2][i % 2 * 2] = pair.x;
    values[i / 2][i % 2 * 2 + 1] = pair.y;
  }
}

template <class T>
DEVICE void load_band(Band &values, uint32_t tile, int band) {
  Operands a;
  load_band(a, tile, band);
  widen<T>(values, a);
}

// Some of a band's four blocks of 16 columns.
struct Blocks {
  int first = 0, last = 3;

  // Where the columns are a chunk's tokens, those that a band of one side is paired with.
  static DEVICE Blocks paired(int side, int band) {
    return side == READER ? Blocks{0, band} : Blocks{band, 3};
  }

  DEVICE bool has(int block) const { return first <= block && block <= last; }
};

// Where in PAIRS_BYTES this lane's part of a block lies: 16 bytes, and 16 more 512 bytes on.
DEVICE int pairs_offset(int band, int block) {
  const int later = max(band, block);
  return (later * (later + 1) / 2 + min(band, block)) * 1024 + 16 * lane_id();
}

// c += a tile, or a tile^T. Only the `blocks` of `a` are used.
template <class T, bool kTransposed>
DEVICE void multiply(Band &c, const Operands &a, uint32_t tile, Blocks blocks = {}) {
  const Cursor cursor = kTransposed ? Cursor::columns_first(tile) : Cursor::rows_first(tile);
#pragma unroll
  for (int k = 0; k < 4; k++) {
    if (!blocks.has(k)) continue;
#pragma unroll
    for (int j = 0; j < 4; j++) {
      uint32_t b[4];
      load_matrices<!kTransposed>(
          b, kTransposed ? cursor.at(16 * j, 2 * k) : cursor.at(16 * k, 2 * j));
      T::mma(c[2 * j], a[k], b[0], b[1]);
      T::mma(c[2 * j + 1], a[k], b[2], b[3]);
    }
  }
}

// The same, with a factor for each of this lane's two rows.
template <class T, bool kTransposed>
DEVICE void multiply_scaled(Band &c, const Operands &a, uint32_t tile, const float (&factor)[2],
                            Blocks blocks = {}) {
  Band product = {};
  multiply<T, kTransposed>(product, a, tile, blocks);
#pragma unroll
  for (int i = 0; i < 32; i++) c[i / 4][i % 4] += factor[i % 4 / 2] * product[i / 4][i % 4];
}

// The same, where one operand was divided by `unit`.
template <class T, bool kTransposed>
DEVICE void multiply_in_unit(Band &c, const Operands &a, uint32_t tile, float unit,
                             Blocks blocks = {}) {
  if constexpr (kIsBf16<T>) {
    multiply<T, kTransposed>(c, a, tile, blocks);
  } else {
    multiply_scaled<T, kTransposed>(c, a, tile, {unit, unit}, blocks);
  }
}

// c += weights tile. It spoils `weights`.
template <class T>
DEVICE void add_weighted(Band &c, Band &weights, uint32_t tile, Blocks blocks = {}) {
  const Unit unit = Unit::fit<T, 32>(weights);
  scale_rows(weights, {unit.inverse, unit.inverse});
  Operands a;
  to_operands<T>(a, weights);
  multiply_in_unit<T, false>(c, a, tile, unit.size, blocks);
}

// A tile of a tensor in global memory. `rows` and `width` are what is left of the tensor.
struct GlobalTile {
  uint64_t address;
  int64_t stride;
  int rows, width;

  // Four warps start to copy it to shared memory, padded with zeros.
  DEVICE void copy_to(uint32_t tile) const {
    const RowCopier<TILE> copier(tile, recomputed(threadIdx.x) % TILE_THREADS);
    uint64_t source = address + copier.row * stride;
#pragma unroll
    for (int down = 0; down < TILE; down += 16, source += 16 * stride) {
      copier.copy<2 * TILE>(down, source, 2 * width, down < rows - copier.row);
    }
  }

  template <class T>
  DEVICE void store(const Band &values, int band) const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = row_of(band, half);
      store_row<T>(values, half, address + row * stride, row < rows ? width : 0);
    }
  }
};

#endif
