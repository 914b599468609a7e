// Where a chunk's tiles lie, and the pipeline that brings them to shared memory.
#ifndef KERNELS_SSD_BACKWARD_CHUNKS_CUH
#define KERNELS_SSD_BACKWARD_CHUNKS_CUH

#include "kernels/ssd_backward/tiles.cuh"

DEVICE int sequence_start(const backward_params &p, int sequence) {
  return load_global<int>(p.cu_seqlens + 4ll * sequence);
}

DEVICE int first_slot(int sequence, int token) { return token / TILE + sequence; }

struct Chunk {
  int slot, token, tokens;

  static DEVICE Chunk in_slot(const backward_params &p, int slot) {
    const int2 span = load_global<int2>(p.chunks + 8ll * slot);
    return {slot, span.x, span.y};
  }

  DEVICE bool has_band(int band) const { return 16 * band < tokens; }

  // Tile number `tile` of a head's or a group's rows, which have `width` elements.
  DEVICE GlobalTile rows(const tensor_view &view, int head, int tile, int width) const {
    return {view_at(view, token, head, 0) + 2 * TILE * tile, view.stride[0], tokens,
            width - TILE * tile};
  }

  DEVICE GlobalTile state(const backward_params &p, int side, int head, int channel_tile,
                          int column_tile) const {
    const tensor_view &view = p.sides[side].states;
    return {view_at(view, slot, head, TILE * channel_tile) + 2 * TILE * column_tile, view.stride[2],
            p.forward.head_dim - TILE * channel_tile, p.forward.state_dim - TILE * column_tile};
  }

  DEVICE uint64_t unit_address(const backward_params &p, int side, int head, int channel_tile,
                               int column_tile) const {
    return view_at(p.sides[side].units, slot, head, channel_tile) + 4 * column_tile;
  }

  // By which that tile of the state was divided.
  template <class T>
  DEVICE float unit(const backward_params &p, int side, int head, int channel_tile,
                    int column_tile) const {
    if (kIsBf16<T>) return 1;
    return load_global<float>(unit_address(p, side, head, channel_tile, column_tile));
  }
};

struct Stage {
  uint32_t address;

  DEVICE uint32_t tile(int index) const { return address + index * TILE_BYTES; }
  DEVICE const chunk_decays &decays() const { return shared_at<chunk_decays>(tile(2)); }

  DEVICE void copy_decays(const backward_params &p, int slot, int head) const {
    const int offset = 16 * threadIdx.x;
    if (offset < sizeof(chunk_decays)) {
      copy_async<16>(tile(2) + offset, view_at(p.decays, slot, head, 0) + offset, true);
    }
  }
};

// A ring of stages. `Feed::load` starts the copies for the next one, if there is any.
template <int kWanted, class Feed>
struct Pipeline {
  static constexpr int kStages = kAsyncCopies ? kWanted : 1;
  static constexpr int kBytes = pipeline_bytes(kWanted, kAsyncCopies);
  Feed feed;
  int filled = kBytes - STAGE_BYTES;  // the offset of the stage that is filled next

  DEVICE explicit Pipeline(const Feed &feed) : feed(feed) {
#pragma unroll 1
    for (int offset = 0; offset < filled; offset += STAGE_BYTES) fill(offset);
  }

  DEVICE void fill(int offset) {
    feed.load(Stage{shared_base() + offset});
    copy_commit();
  }

  // The whole block waits for a stage, and gives up the one before.
  DEVICE Stage next() {
    copy_wait<(kStages > 2 ? kStages - 2 : 0)>();
    __syncthreads();
    fill(filled);
    if (kStages == 1) __syncthreads();
    filled = filled + STAGE_BYTES == kBytes ? 0 : filled + STAGE_BYTES;
    return {shared_base() + filled};
  }
};

// The sum over each kLanes lanes.
template <int kLanes>
DEVICE float lanes_sum(float value) {
#pragma unroll
  for (int bit = 1; bit < kLanes; bit *= 2) value += __shfl_xor_sync(kAllLanes, value, bit);
  return value;
}

DEVICE float sigmoid(float value) { return fast_reciprocal(1 + fast_exp2(-kLog2E * value)); }

// Defines `name_f16`, and `name_bf16` where the architecture has it. They call `name<T>(p)`.
#define BACKWARD_ENTRY(name, suffix, T, ...)                    \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__)     \
      name##suffix(const __grid_constant__ backward_params p) { \
    name<T>(p);                                                 \
  }
#ifdef HAS_BF16
#define BACKWARD_ENTRIES(name, ...) \
  BACKWARD_ENTRY(name, _f16, F16, __VA_ARGS__) BACKWARD_ENTRY(name, _bf16, BF16, __VA_ARGS__)
#else
#define BACKWARD_ENTRIES(name, ...) BACKWARD_ENTRY(name, _f16, F16, __VA_ARGS__)
#endif

#endif
