// The second launch: the state S before each chunk, and its gradient R after each.
//
//   S = exp(L_last) S + sum over s of d_s exp(L_last - L_s) x_s B_s^T      from the first chunk on
//   R = exp(L_last) R + sum over t of exp(L_t) dy_t C_t^T                  from the last one back
//
// This is the only serial part, so it is cut finely: a block keeps one tile of one of the two in
// float32 registers, and does one product for each chunk. The copies that it leaves behind are
// only ever operands, so they have 16 bits, and the two take the room of one float32 state.
#include "kernels/ssd_backward/chunks.cuh"

namespace {

// A block's share of the work.
struct Walk {
  int side, column_tile, channel_tile, head, sequence;
  int token, tokens, chunks;

  DEVICE explicit Walk(const backward_params &p) : sequence(blockIdx.x) {
    column_tile = peel(sequence, p.column_tiles);
    side = sequence % 2;
    sequence /= 2;
    channel_tile = peel(sequence, p.channel_tiles);
    head = peel(sequence, p.forward.heads);
    token = sequence_start(p, sequence);
    tokens = sequence_start(p, sequence + 1) - token;
    chunks = (tokens + TILE - 1) / TILE;
  }

  DEVICE Chunk chunk(int turn) const {
    const int index = side == READER ? turn : chunks - 1 - turn;
    return {first_slot(sequence, token) + index, token + index * TILE, tokens - index * TILE};
  }

  // Of a row of the tile in a float32 state.
  DEVICE uint64_t address(const tensor_view &view, int row) const {
    return view_at(view, sequence, head, TILE * channel_tile + row) + 4 * TILE * column_tile;
  }

  DEVICE int columns(const backward_params &p, int row) const {
    const bool live = TILE * channel_tile + row < p.forward.head_dim;
    return live ? p.forward.state_dim - TILE * column_tile : 0;
  }
};

// One side's state is made of the other side's tokens.
struct Feed {
  const backward_params &p;
  const Walk &walk;
  int turn = 0;

  DEVICE void load(Stage stage) {
    if (turn == walk.chunks) return;
    const Chunk chunk = walk.chunk(turn++);
    const backward_side &other = p.sides[!walk.side];
    const int group = fast_divide(walk.head, p.forward.group);
    chunk.rows(other.channels, walk.head, walk.channel_tile, p.forward.head_dim)
        .copy_to(stage.tile(0));
    chunk.rows(other.columns, group, walk.column_tile, p.forward.state_dim).copy_to(stage.tile(1));
    stage.copy_decays(p, chunk.slot, walk.head);
  }
};

using Stages = Pipeline<STATES_STAGES, Feed>;

DEVICE void load_first_state(Band &state, const backward_params &p, const Walk &walk, int band) {
  const tensor_view &view = p.sides[walk.side].first_state;
#pragma unroll
  for (int i = 0; i < 16; i++) {
    const int half = i / 8, block = i % 8, row = row_of(band, half);
    float2 pair = {};
    if (view.data && 8 * block < walk.columns(p, row)) {
      pair = load_state<float2>(walk.address(view, row) + 32 * block + lane_id() % 4 * 8);
    }
    state[block][2 * half] = pair.x;
    state[block][2 * half + 1] = pair.y;
  }
}

// `units` has the one that each warp needs, of which the tile takes the largest.
template <class T>
DEVICE void keep(const Band &state, const Unit (&units)[4], const backward_params &p,
                 const Walk &walk, const Chunk &chunk, int band) {
  Unit unit;
  if constexpr (!kIsBf16<T>) {
    unit = units[0];
#pragma unroll
    for (int i = 1; i < 4; i++) {
      unit = {fmaxf(unit.size, units[i].size), fminf(unit.inverse, units[i].inverse)};
    }
    if (threadIdx.x == 0) {
      store_global(chunk.unit_address(p, walk.side, walk.head, walk.channel_tile, walk.column_tile),
                   unit.size);
    }
  }
  Band scaled;
#pragma unroll
  for (int i = 0; i < 32; i++) scaled[i / 4][i % 4] = state[i / 4][i % 4] * unit.inverse;
  chunk.state(p, walk.side, walk.head, walk.channel_tile, walk.column_tile).store<T>(scaled, band);
}

template <class T>
DEVICE void advance(Band &state, Stage stage, int side, int band) {
  const chunk_decays &decays = stage.decays();
  const Cursor cursor = Cursor::columns_first(stage.tile(0), 0, 2 * band);
  Operands transposed;
#pragma unroll
  for (int k = 0; k < 4; k++) load_matrices<true>(transposed[k], cursor.at(16 * k, 0));
  Band weighted;
  widen<T>(weighted, transposed);
#pragma unroll
  for (int i = 0; i < 32; i++) {
    weighted[i / 4][i % 4] *= decays.through[!side][i / 4 * 8 + lane_id() % 4 * 2 + i % 2];
  }
  const float whole = decays.through[READER][TILE - 1];
  scale_rows(state, {whole, whole});
  add_weighted<T>(state, weighted, stage.tile(1));
}

template <class T>
DEVICE void ssd_backward_states(const backward_params &p) {
  const Walk walk(p);
  const int band = warp_id();
  Stages stages({p, walk});
  auto &units = shared_at<Unit[2][4]>(shared_base() + Stages::kBytes);
  static_assert(sizeof units <= STATES_SCRATCH_BYTES);
  Band state;
  load_first_state(state, p, walk, band);
  for (int turn = 0; turn < walk.chunks; turn++) {
    const Unit fitted = Unit::fit<T, 32>(state);
    if (!kIsBf16<T> && lane_id() == 0) units[turn % 2][band] = fitted;
    const Stage stage = stages.next();
    if (walk.columns(p, 16 * band) == 0) continue;
    keep<T>(state, units[turn % 2], p, walk, walk.chunk(turn), band);
    advance<T>(state, stage, walk.side, band);
  }
  if (walk.side == READER || !p.dinitial_state.data) return;
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const int row = row_of(band, half);
    store_row_f32(state, half, walk.address(p.dinitial_state, row), walk.columns(p, row));
  }
}

}  // namespace

BACKWARD_ENTRIES(ssd_backward_states, TILE_THREADS, kAsyncCopies ? 4 : 2)
