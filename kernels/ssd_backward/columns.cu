// The fourth launch: dB and dC. With G[t,s] the gradient of C_t . B_s:
//
//   dC_t = sum over heads of exp(L_t) dy_t S + sum over s of G[t,s] B_s
//   dB_s = sum over heads of d_s exp(L_last - L_s) x_s R + sum over t of G[t,s] C_t
//
// A block takes one tile of one of them, and walks all the heads of its group, as a matrix product
// walks its inner dimension. So the sum over heads needs no atomics, and is rounded once.
#include "kernels/ssd_backward/chunks.cuh"

namespace {

// A block's share of the work.
struct Place {
  int side, column_tile, group;
  int first_head, end_head;
  Chunk chunk;

  DEVICE explicit Place(const backward_params &p) {
    int slot = blockIdx.x;
    column_tile = peel(slot, p.column_tiles);
    side = slot % 2;
    slot /= 2;
    group = peel(slot, p.groups);
    first_head = group * p.forward.group.value;
    end_head = first_head + p.forward.group.value;
    chunk = Chunk::in_slot(p, slot);
  }

  DEVICE GlobalTile columns(const backward_params &p, const tensor_view &view) const {
    return chunk.rows(view, group, column_tile, p.forward.state_dim);
  }
};

// A tile of channels and one of the state, for each head; then the other side's columns.
struct Feed {
  const backward_params &p;
  const Place &place;
  int head = place.first_head, channel_tile = 0;

  DEVICE void load(Stage stage) {
    if (head >= place.end_head) {
      if (head++ > place.end_head) return;
      place.columns(p, p.sides[!place.side].columns).copy_to(stage.tile(0));
      return;
    }
    const Chunk &chunk = place.chunk;
    chunk.rows(p.sides[place.side].channels, head, channel_tile, p.forward.head_dim)
        .copy_to(stage.tile(0));
    chunk.state(p, place.side, head, channel_tile, place.column_tile).copy_to(stage.tile(1));
    stage.copy_decays(p, chunk.slot, head);
    if (++channel_tile < p.channel_tiles.value) return;
    channel_tile = 0;
    head++;
  }
};

// Adds up what the sets of heads have left.
DEVICE void load_dscores(Band &dscores, const backward_params &p, const Place &place, int band) {
  clear(dscores);
  for (int set = 0; set < p.sets.value; set++) {
    const uint64_t source = view_at(p.sides[place.side].pairs, place.chunk.slot, place.group, set);
#pragma unroll
    for (int j = 0; j < 8; j++) {
      if (!Blocks::paired(place.side, band).has(j / 2)) continue;
      const float4 part = load_global<float4>(source + pairs_offset(band, j / 2) + j % 2 * 512);
      dscores[j][0] += part.x;
      dscores[j][1] += part.y;
      dscores[j][2] += part.z;
      dscores[j][3] += part.w;
    }
  }
}

template <class T>
DEVICE void ssd_backward_columns(const backward_params &p) {
  const Place place(p);
  if (place.chunk.tokens == 0) return;
  const int band = warp_id();
  Pipeline<COLUMNS_STAGES, Feed> stages({p, place});
  Band gradient = {};
#pragma unroll 1
  for (int head = place.first_head; head < place.end_head; head++) {
#pragma unroll 1
    for (int tile = 0; tile < p.channel_tiles.value; tile++) {
      const float unit = place.chunk.unit<T>(p, place.side, head, tile, place.column_tile);
      const Stage stage = stages.next();
      if (!place.chunk.has_band(band)) continue;
      const float *through = &stage.decays().through[place.side][row_of(band, 0)];
      Operands own;
      load_band(own, stage.tile(0), band);
      multiply_scaled<T, false>(gradient, own, stage.tile(1),
                                {through[0] * unit, through[8] * unit});
    }
  }
  const Stage last = stages.next();
  if (!place.chunk.has_band(band)) return;
  Band dscores;
  load_dscores(dscores, p, place, band);
  add_weighted<T>(gradient, dscores, last.tile(0), Blocks::paired(place.side, band));
  place.columns(p, p.sides[place.side].dcolumns).store<T>(gradient, band);
}

}  // namespace

BACKWARD_ENTRIES(ssd_backward_columns, TILE_THREADS, kAsyncCopies ? 4 : 2)
