// The third launch: dx and dz, and what the last two launches need from each head.
//
//   W[t,s] = (C_t . B_s) exp(L_t - L_s), for s <= t
//   y_t    = exp(L_t) S C_t + sum over s of W[t,s] d_s x_s + D x_t
//   dx_s   = d_s (exp(L_last - L_s) R B_s + sum over t of W[t,s] dy_t) + D dy_s
//
// A block takes one chunk of a set of heads, which share C . B. Four warps are the readers, and
// four the writers. Bands of the same number share a scheduler, and their triangles of pairs add
// up to the same work. Tiles arrive in pairs, one for each side, and each is used once, so shared
// memory is a fixed ring whatever the head dim and the state dim are.
#include "kernels/ssd_backward/pairs.cuh"

namespace {

// A warp's share of the work.
struct Place {
  int side, band, set, group;
  int first_head, end_head;
  Chunk chunk;

  DEVICE explicit Place(const backward_params &p) : side(warp_id() / 4), band(warp_id() % 4) {
    int slot = blockIdx.x;
    set = peel(slot, p.sets);
    group = peel(slot, p.groups);
    first_head = group * p.forward.group.value + set * p.set_heads;
    end_head = min(first_head + p.set_heads, (group + 1) * int(p.forward.group.value));
    chunk = Chunk::in_slot(p, slot);
  }

  DEVICE bool has_tokens() const { return chunk.has_band(band); }
};

// First come the tiles of C and B. Then, for each head and tile of channels: those again, each
// followed by the states' tiles; dy and x, with the decays; and with a gate, dout and z.
struct Feed {
  const backward_params &p;
  const Place &place;
  int head = place.first_head, channel_tile = 0;
  int step = -p.column_tiles.value;

  DEVICE GlobalTile next_tile(int after_states) const {
    const backward_side &own = p.sides[place.side];
    const Chunk &chunk = place.chunk;
    if (after_states >= 0) {
      const tensor_view &gate = place.side == READER ? p.dout : p.forward.z;
      return chunk.rows(after_states ? gate : own.channels, head, channel_tile, p.forward.head_dim);
    }
    const int column_tile = step < 0 ? step + p.column_tiles.value : step / 2;
    if (step > 0 && step % 2) return chunk.state(p, place.side, head, channel_tile, column_tile);
    return chunk.rows(own.columns, place.group, column_tile, p.forward.state_dim);
  }

  DEVICE void load(Stage stage) {
    if (head == place.end_head) return;
    const int after_states = step - 2 * p.column_tiles.value;
    next_tile(after_states).copy_to(stage.tile(place.side));
    if (after_states == 0) stage.copy_decays(p, place.chunk.slot, head);
    step++;
    if (after_states < (p.forward.z.data ? 1 : 0)) return;
    step = 0;
    if (++channel_tile < p.channel_tiles.value) return;
    channel_tile = 0;
    head++;
  }
};

using Stages = Pipeline<CHANNELS_STAGES, Feed>;

// This thread's terms of the sum of two tiles' products.
template <class T>
DEVICE float overlap(Stage stage) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const int offset = i * TILE_BYTES / 2 + 16 * threadIdx.x;
    const uint4 s = shared_at<uint4>(stage.tile(READER) + offset);
    const uint4 r = shared_at<uint4>(stage.tile(WRITER) + offset);
    const uint32_t words[4][2] = {{s.x, r.x}, {s.y, r.y}, {s.z, r.z}, {s.w, r.w}};
#pragma unroll
    for (int j = 0; j < 4; j++) {
      const float2 a = unpack<T>(words[j][0]), b = unpack<T>(words[j][1]);
      sum += a.x * b.x + a.y * b.y;
    }
  }
  return sum;
}

// out = S C for a reader, and R B for a writer.
template <class T>
DEVICE void project(Band &out, token_sums &sums, Stages &stages, const backward_params &p,
                    const Place &place, int head, int channel_tile) {
  clear(out);
#pragma unroll 1
  for (int tile = 0; tile < p.column_tiles.value; tile++) {
    const float unit = place.chunk.unit<T>(p, place.side, head, channel_tile, tile);
    const float other_unit = place.chunk.unit<T>(p, !place.side, head, channel_tile, tile);
    Operands columns;
    load_band(columns, stages.next().tile(place.side), place.band);
    const Stage states = stages.next();
    if (place.has_tokens()) multiply_in_unit<T, true>(out, columns, states.tile(place.side), unit);
    sums.overlap += overlap<T>(states) * unit * other_unit;
  }
}

// Decays `out` from the chunk's edge to its token.
template <class T>
DEVICE void add_outside(Band &out, token_sums (&sums)[2], const Operands &own,
                        const chunk_decays &decays, const Place &place) {
  float decay[2];
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const int row = row_of(place.band, half);
    const float *last = decays.level[TILE - 1], *level = decays.level[row];
    decay[half] = place.side == READER ? decays.through[READER][row]
                                       : fast_exp2((last[0] - level[0]) + (last[1] - level[1]));
  }
  scale_rows(out, decay);
  Band values;
  widen<T>(values, own);
#pragma unroll
  for (int i = 0; i < 32; i++) sums[i % 4 / 2].outside += values[i / 4][i % 4] * out[i / 4][i % 4];
}

// Completes y or dx.
template <class T>
DEVICE void add_skip(Band &out, float skip, Stage stage, const Place &place) {
  const float *step = &stage.decays().step[row_of(place.band, 0)];
  if (place.side == WRITER) scale_rows(out, {step[0], step[8]});
  Band other;
  load_band<T>(other, stage.tile(!place.side), place.band);
#pragma unroll
  for (int i = 0; i < 32; i++) out[i / 4][i % 4] += skip * other[i / 4][i % 4];
}

// Turns y into dz.
template <class T>
DEVICE void differentiate_gate(Band &out, Stage stage, int band) {
  Band dout, z;
  load_band<T>(dout, stage.tile(0), band);
  load_band<T>(z, stage.tile(1), band);
#pragma unroll
  for (int i = 0; i < 32; i++) {
    const float gate = z[i / 4][i % 4], open = sigmoid(gate);
    out[i / 4][i % 4] *= dout[i / 4][i % 4] * open * (1 + gate * (1 - open));
  }
}

DEVICE void store_sums(const token_sums (&sums)[2], const backward_params &p, const Place &place,
                       int head) {
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const float4 row = {lanes_sum<4>(sums[half].pairs), lanes_sum<4>(sums[half].outside),
                        lanes_sum<4>(sums[half].direct), lanes_sum<4>(sums[half].overlap)};
    if (lane_id() % 4 > 0) continue;
    store_global(
        view_at(p.sides[place.side].sums, place.chunk.slot, head, row_of(place.band, half)), row);
  }
}

template <class T>
DEVICE void run_head(Pairs<T> &pairs, Stages &stages, const backward_params &p, const Place &place,
                     int head) {
  const bool gated = p.forward.z.data;
  const bool has_output = place.has_tokens() && (gated || place.side == WRITER);
  const float skip = per_head(p.forward.d, head);
  token_sums sums[2] = {};
#pragma unroll 1
  for (int tile = 0; tile < p.channel_tiles.value; tile++) {
    Band out, weights = {};
    project<T>(out, sums[0], stages, p, place, head, tile);
    const Stage stage = stages.next();
    if (place.has_tokens()) {
      Operands own;
      load_band(own, stage.tile(place.side), place.band);
      add_outside<T>(out, sums, own, stage.decays(), place);
      pairs.add(weights, sums, own, stage);
    }
    if (has_output) {
      add_weighted<T>(out, weights, stage.tile(!place.side),
                      Blocks::paired(place.side, place.band));
      add_skip<T>(out, skip, stage, place);
    }
    if (gated) {
      const Stage gates = stages.next();
      if (has_output && place.side == READER) differentiate_gate<T>(out, gates, place.band);
    }
    if (!has_output) continue;
    place.chunk.rows(p.sides[place.side].dchannels, head, tile, p.forward.head_dim)
        .template store<T>(out, place.band);
  }
  store_sums(sums, p, place, head);
}

template <class T>
DEVICE void ssd_backward_channels(const backward_params &p) {
  const Place place(p);
  if (place.chunk.tokens == 0) return;
  Stages stages({p, place});
  Pairs<T> pairs = {place.side, place.band};
#pragma unroll 1
  for (int tile = 0; tile < p.column_tiles.value; tile++) {
    const Stage stage = stages.next();
    if (!place.has_tokens()) continue;
    Operands own;
    load_band(own, stage.tile(place.side), place.band);
    multiply<T, true>(pairs.scores, own, stage.tile(!place.side));
  }
#pragma unroll 1
  for (int head = place.first_head; head < place.end_head; head++) {
    run_head(pairs, stages, p, place, head);
  }
  pairs.store_dscores(view_at(p.sides[place.side].pairs, place.chunk.slot, place.group, place.set));
}

}  // namespace

BACKWARD_ENTRIES(ssd_backward_channels, 2 * TILE_THREADS, 1)
