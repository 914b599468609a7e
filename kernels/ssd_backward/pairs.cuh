// A band of the pairs of a chunk's tokens: a reader t, and a writer s <= t.
//
// The loss through a pair is (C_t . B_s) (dy_t . x_s) exp(L_t - L_s) d_s. A row belongs to one of
// the warp's own tokens, so the writers' matrices are the transposes of the readers'. Each side
// computes its own, which costs less than trading them, and leaves only sums along rows to do.
#ifndef KERNELS_SSD_BACKWARD_PAIRS_CUH
#define KERNELS_SSD_BACKWARD_PAIRS_CUH

#include "kernels/ssd_backward/chunks.cuh"

template <class T>
struct Pairs {
  const int side, band;
  Band scores = {};   // C . B, which a group's heads share
  Band dscores = {};  // its gradient, summed over heads and channels

  // products = own other^T, for one block of 16 columns.
  static DEVICE void multiply_block(float (&products)[2][4], const Operands &own, uint32_t other,
                                    int block) {
    const Cursor cursor = Cursor::columns_first(other);
#pragma unroll
    for (int k = 0; k < 4; k++) {
      uint32_t b[4];
      load_matrices<false>(b, cursor.at(16 * block, 2 * k));
      T::mma(products[0], own[k], b[0], b[1]);
      T::mma(products[1], own[k], b[2], b[3]);
    }
  }

  // Adds one tile of channels, of which `stage` has both sides'. Gives the `weights` of the other
  // side's rows: in y for a reader, and in R B for a writer. It leaves masked blocks alone.
  DEVICE void add(Band &weights, token_sums (&sums)[2], const Operands &own, Stage stage) {
    const chunk_decays &decays = stage.decays();
    // A writer's d is the same all along its row, so it is applied to the row's sums.
    const int sign = side == READER ? 1 : -1;
    float2 level[2];
    float step[2], others[2] = {};
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = row_of(band, half);
      level[half] = {sign * decays.level[row][0], sign * decays.level[row][1]};
      step[half] = side == READER ? 1 : decays.step[row];
    }
#pragma unroll
    for (int block = 0; block < 4; block++) {
      if (!Blocks::paired(side, band).has(block)) continue;
      float products[2][4] = {};
      multiply_block(products, own, stage.tile(!side), block);
#pragma unroll
      for (int i = 0; i < 8; i++) {
        const int j = 2 * block + i / 4, half = i % 4 / 2;
        const int column = 8 * j + lane_id() % 4 * 2 + i % 2;
        const int gap = sign * (row_of(band, half) - column);
        const float2 other = *reinterpret_cast<const float2 *>(decays.level[column]);
        const float log = (level[half].x - sign * other.x) + (level[half].y - sign * other.y);
        const float decay = gap >= 0 ? fast_exp2(log) : 0;
        const float weight = side == READER ? decay * decays.step[column] : decay;
        const float product = products[i / 4][i % 4], score = scores[j][i % 4];
        weights[j][i % 4] = score * weight;
        dscores[j][i % 4] += product * weight * step[half];
        // A token's pair with itself has no decay, and would only add to what must cancel.
        if (gap != 0) others[half] += product * weights[j][i % 4];
        if (gap == 0) sums[half].direct += side == READER ? product : product * score;
      }
    }
#pragma unroll
    for (int half = 0; half < 2; half++) {
      sums[half].pairs += step[half] * others[half];
      if (side == WRITER) sums[half].direct += others[half];
    }
  }

  DEVICE void store_dscores(uint64_t target) const {
#pragma unroll
    for (int j = 0; j < 8; j++) {
      if (!Blocks::paired(side, band).has(j / 2)) continue;
      store_global<float4>(target + pairs_offset(band, j / 2) + j % 2 * 512,
                           {dscores[j][0], dscores[j][1], dscores[j][2], dscores[j][3]});
    }
  }
};

#endif
