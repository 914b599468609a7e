// The delta rule's scan, second launch: the state's walk along a sequence, 16 tokens at a time on
// mma.sync. See chunk.cuh.
//
// The state's columns never mix. So a block takes 64 of one head's, and each warp keeps 16 in
// registers: no chunk's state reaches memory. The walk is serial, and its time is the latency of
// four dependent products for each chunk. All else was done by prepare.cu, or loads meanwhile.
#include "kernels/common/store.cuh"
#include "kernels/delta/state.cuh"

namespace {

constexpr int kStages = delta_stages(WIDTH, kAsyncCopies);

// A stage: the values, then these.
constexpr int kTileBytes = tile_bytes(DELTA_CHUNK, 2 * WIDTH);
constexpr int kQueries = tile_bytes(DELTA_CHUNK, 2 * DELTA_COLUMNS);
constexpr int kReadKeys = kQueries + kTileBytes;
constexpr int kRecord = kReadKeys + kTileBytes;
constexpr int kWriteKeys =
    kRecord + delta_record_bytes(WIDTH, true);  // a gate for each channel only
static_assert(kWriteKeys + kTileBytes == delta_stage_bytes(WIDTH, true));

// A block's share of the work.
struct Place {
  int sequence, head, column, token, tokens;

  DEVICE explicit Place(const delta_scan_params &p) : sequence(blockIdx.x) {
    column = peel(sequence, p.tiles) * DELTA_COLUMNS;
    head = peel(sequence, p.tensors.heads);
    token = first_token(p, sequence);
    tokens = first_token(p, sequence + 1) - token;
  }
};

// Copies each chunk's tiles and record in turn. A thread has one row of each tile.
struct ChunkLoader {
  const RowCopier<DELTA_CHUNK> copier;
  uint64_t v, queries, read_keys, write_keys, record;
  int rows, v_bytes;  // that remain

  DEVICE ChunkLoader(const delta_scan_params &p, const Place &place)
      : copier(0, threadIdx.x), rows(place.tokens), v_bytes(2 * (p.tensors.v_dim - place.column)) {
    const int token = place.token + copier.row, tile_head = fast_divide(place.head, p.tile_group);
    v = view_at(p.tensors.v, token, place.head, 0) + 2 * place.column;
    queries = view_at(p.queries, token, tile_head, 0);
    read_keys = view_at(p.read_keys, token, tile_head, 0);
    write_keys = view_at(p.write_keys, token, tile_head, 0);
    record = view_at(p.records, first_slot(place.sequence, place.token), place.head, 0);
  }

  template <int kElements>
  DEVICE void copy(uint32_t tile, uint64_t &source, const tensor_view &view, int bytes) const {
#pragma unroll
    for (int start = 0; start < 2 * kElements; start += 128) {
      copy_async<16>(tile + copier.cursor.at(0, start / 16), source + copier.offset + start,
                     copier.row < rows && copier.offset + start < bytes);
    }
    source += DELTA_CHUNK * view.stride[0];
  }

  DEVICE void copy_record(uint32_t target, const delta_scan_params &p) {
    const int room = delta_record_bytes(WIDTH, p.tensors.channel_gate);
    const int bytes = delta_record_bytes(p.tensors.head_dim, p.tensors.channel_gate);
#pragma unroll
    for (int start = 0; start < delta_record_bytes(WIDTH, true); start += 16 * DELTA_THREADS) {
      const int own = start + 16 * threadIdx.x;
      if (own < room) copy_async<16>(target + own, record + own, own < bytes);
    }
    record += p.records.stride[0];
  }

  // Closes a group of copies even when no chunk is left, so that waits can count them.
  DEVICE void load(const delta_scan_params &p, uint32_t stage) {
    if (rows > 0) {
      const int key_bytes = 2 * p.tensors.head_dim;
      copy<DELTA_COLUMNS>(stage, v, p.tensors.v, v_bytes);
      copy<WIDTH>(stage + kQueries, queries, p.queries, key_bytes);
      copy<WIDTH>(stage + kReadKeys, read_keys, p.read_keys, key_bytes);
      if (p.tensors.channel_gate)
        copy<WIDTH>(stage + kWriteKeys, write_keys, p.write_keys, key_bytes);
      copy_record(stage + kRecord, p);
      rows -= DELTA_CHUNK;
    }
    copy_commit();
  }
};

// Writes a warp's columns of each chunk's output in turn, a whole sector for each token.
struct OutputWriter {
  uint64_t target;
  int rows;  // that remain, from this lane's first

  DEVICE OutputWriter(const delta_tensors &p, const Place &place, int column) {
    column += lane_id() % 2 * 8 + lane_id() % 4 / 2 * 4;
    target = view_at(p.out, place.token + lane_id() / 4, place.head, 0) + 2 * column;
    rows = column < p.v_dim ? place.tokens - lane_id() / 4 : 0;
  }

  template <class T>
  DEVICE void write(const delta_tensors &p, const Block &out) {
    uint32_t pairs[1][4];
    to_operands<T>(pairs, out);
#pragma unroll
    for (int half = 0; half < 2; half++, rows -= 8, target += 8 * p.out.stride[0]) {
      trade(pairs[0][half], pairs[0][half + 2], 1);
      if (rows > 0) store_global<uint2>(target, {pairs[0][half], pairs[0][half + 2]});
    }
  }
};

template <class T>
DEVICE void load_values(Block &v, uint32_t tile, int warp) {
  uint32_t pairs[4];
  load_matrices<true>(pairs, ChunkCursor::rows_first(tile, 0, 2 * warp).address);
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const float2 pair = unpack<T>(pairs[i]);
    v[i % 2][i / 2 * 2] = pair.x;
    v[i % 2][i / 2 * 2 + 1] = pair.y;
  }
}

// The last three lines of chunk.cuh. `out` has a row for each token.
template <class T>
DEVICE void take_chunk(DeltaState<T, WIDTH> &state, uint32_t stage, int warp, bool channel_gate,
                       Block &out) {
  const ChunkRecord &record = shared_at<ChunkRecord>(stage + kRecord);
  const uint4 w = record.updates[lane_id()], weights = record.weights[lane_id()];
  Block v, recalled, updates = {};
  load_values<T>(v, stage, warp);
  state.fit(v);
  state.read(stage + kReadKeys, stage + kQueries, recalled, out);
  scale_tokens(recalled, record.read_key);
#pragma unroll
  for (int i = 0; i < 8; i++) v[i / 4][i % 4] -= recalled[i / 4][i % 4];
  uint32_t rounded[1][4];
  to_operands<T>(rounded, v);
  multiply_transposed<T>(updates, rounded[0], {w.x, w.y, w.z, w.w});

  to_operands<T>(rounded, updates);
  scale_rows(out, {record.query[lane_id() / 4], record.query[lane_id() / 4 + 8]});
  multiply_transposed<T>(out, {weights.x, weights.y, weights.z, weights.w}, rounded[0]);
  scale_rows(out, {state.unit, state.unit});

  scale_tokens(updates, record.write_key);
  to_operands<T>(rounded, updates);
  if (channel_gate) state.decay(&shared_at<float>(stage + kRecord + sizeof record));
  scale_rows(state.values, {record.head_decay, record.head_decay});
  state.write(stage + (channel_gate ? kWriteKeys : kReadKeys), rounded[0], record);
}

template <class T>
DEVICE void walk(const delta_scan_params &params) {
  const delta_tensors &p = params.tensors;
  const Place place(params);
  const int stage_bytes = delta_stage_bytes(WIDTH, p.channel_gate);
  ChunkLoader loader(params, place);
#pragma unroll 1
  for (int i = 0; i < kStages - 1; i++) loader.load(params, shared_base() + i * stage_bytes);

  const int warp = warp_id(), column = place.column + 16 * warp, columns = p.v_dim - column;
  DeltaState<T, WIDTH> state;
  const auto for_each_of = [&](const tensor_view &view, auto visit) {
    if (columns <= 0) return;
    state.for_each(view_at(view, place.sequence, place.head, 0) + 4 * column, view.stride[2],
                   p.head_dim, columns, visit);
  };
  if (p.initial_state.data) {
    for_each_of(p.initial_state, [](float &value, uint64_t at) { value = load_state<float>(at); });
  }
  OutputWriter writer(p, place, column);
  const uint32_t last_stage = shared_base() + (kStages - 1) * stage_bytes;
  uint32_t stage = shared_base(), free_stage = last_stage;
#pragma unroll 1
  for (int done = 0; done < place.tokens; done += DELTA_CHUNK) {
    copy_wait<kStages - 2>();
    __syncthreads();  // this chunk is here, and the one before is finished with
    loader.load(params, free_stage);
    if (columns > 0) {
      Block out;
      take_chunk(state, stage, warp, p.channel_gate, out);
      writer.write<T>(p, out);
    }
    free_stage = stage;
    stage = stage == last_stage ? shared_base() : stage + stage_bytes;
  }
  for_each_of(p.final_state,
              [&](float value, uint64_t at) { store_global<float>(at, value * state.unit); });
}

}  // namespace

#define WALK_KERNEL extern "C" __global__ void __launch_bounds__(DELTA_THREADS, WIDTH > 128 ? 2 : 3)

WALK_KERNEL delta_walk_f16(const delta_scan_params p) { walk<F16>(p); }

#ifdef HAS_BF16
WALK_KERNEL delta_walk_bf16(const delta_scan_params p) { walk<BF16>(p); }
#endif
