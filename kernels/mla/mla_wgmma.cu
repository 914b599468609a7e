// MLA decode for Hopper.
//
// Blocks are persistent, and each works through an equal share of the batch's keys, as pieces of
// sequences. One warp loads the cache by TMA, a panel of 64 channels at a time so that Q K^T starts
// when the first arrives, and runs on into the next piece. A second loads each piece's queries.
// consumer.cuh explains the two warpgroups that compute.
#include "kernels/decode/balanced.cuh"
#include "kernels/decode/dependent_launch.cuh"
#include "kernels/mla/consumer.cuh"

namespace {

// A tile is loaded as boxes that each lie in one page. Slots past the length may hold NaN, so the
// box that would reach them is moved back to end at the last key, and later ones lie outside the
// page, where all is zeros. This undoes the move; the keys that it repeats become -1.
struct MovedKeys {
  int key, moved_from, distance;

  DEVICE MovedKeys(const DecodeBlock &block, int key)
      : key(key),
        moved_from((block.keys.end - key) & -block.p.box_rows),
        distance((key - block.keys.end) & (block.p.box_rows - 1)) {}

  DEVICE int operator()(int column) const {
    column += lane_id() % 4 * 2;
    const int past = column - moved_from;
    const int repeated = unsigned(past) < unsigned(distance);
    return (key + column - (past >= 0) * distance) | -repeated;
  }
};

struct PagedKeys {
  const DecodeBlock &block;
  const int first_row;

  static DEVICE void await(unsigned tile, int part, int panel) {
    panel_full(tile, part, panel).wait(tile / STAGES);
  }

  DEVICE void mask(float (&s)[KEYS / 8][4], int tile) const {
    const score_options &options = block.p.options;
    const int key = block.keys.begin + tile * KEYS;
    if (options.rewritten) {
      rewrite_scores(s, options, block.queries(recomputed(first_row)), MovedKeys(block, key));
    }
    if (!block.unmasked.covers(key, KEYS)) {
      mask_scores(s, options, block.queries(recomputed(first_row)), block.kv_len,
                  MovedKeys(block, key));
    }
  }
};

// The piece whose queries are loaded. A sequence of -1 ends the block's work.
DEVICE DecodePiece &announced_piece() {
  static_assert(sizeof(DecodePiece) <= MLA_WGMMA_NOTE_BYTES);
  return shared_at<DecodePiece>(shared_base() + kNoteOffset);
}

// Where the plan made no shares, the block's one piece follows from its place in the grid.
template <class Body>
DEVICE void for_each_piece(const decode_params &p, bool publishes_cut, Body body) {
  if (p.shares == 0) return body(DecodeBlock(p, KEYS));
  Share<KEYS> share(p);
  for (DecodePiece piece; share.next(piece);) body(DecodeBlock(p, piece));
  if (publishes_cut) share.publish_cut();
}

// A lane for each box.
DEVICE void load_tile(const DecodeBlock &block, const TensorMap &map, int tile, unsigned loaded) {
  const int box_rows = block.p.box_rows, row = lane_id() * box_rows;
  const int key = block.keys.begin + tile * KEYS + row, remaining = block.keys.end - key;
  const bool used = row < KEYS && remaining > 0;
  const int page = used ? block.page_of(key) : 0;
  const int slot = used ? block.slot_of(key) - max(box_rows - remaining, 0) : -box_rows;
  const auto load = [&](int part, int panels) {
    wait_until_empty(loaded, part);
#pragma unroll
    for (int panel = 0; panel < panels; panel++) {
      const Mbarrier full = panel_full(loaded, part, panel);
      if (lane_id() == 0) full.arrive_expecting(kPanelBytes);
      __syncwarp();
      if (row < KEYS) {
        tma_load(buffer_of(loaded, part) + panel * kPanelBytes + row * 128, map, full,
                 part * kHalfChannels + panel * 64, slot, block.kv_head, page);
      }
    }
  };
  load(kRotary, 1);
  load(tile % 2, kHalfPanels);
  load(1 - tile % 2, kHalfPanels);
}

DEVICE void produce_keys(const decode_params &p, const TensorMap &map) {
  unsigned loaded = 0;
  for_each_piece(p, false, [&](const DecodeBlock &block) {
#pragma unroll 1
    for (int tile = 0; tile < block.tiles(KEYS); tile++) load_tile(block, map, tile, loaded++);
  });
  let_dependent_start();
}

// Rows past the block's last are zeroed with the first piece, and stay so.
DEVICE void produce_queries(const decode_params &p) {
  unsigned pieces = 0;
  for_each_piece(p, true, [&](const DecodeBlock &block) {
    queries_empty().wait(pieces - 1);
    if (lane_id() == 0) announced_piece() = block;
    load_queries(block, pieces++ ? block.rows : ROWS, lane_id(), 32);
  });
  queries_empty().wait(pieces - 1);
  if (lane_id() == 0) announced_piece().sequence = -1;
  queries_full().warp_arrive();
}

// Tells ptxas that all lanes agree, so that the products' descriptors stay in uniform registers.
DEVICE int uniform(int value) { return __shfl_sync(kAllLanes, value, 0); }

template <class T>
DEVICE void consume(const decode_params &p, int warp) {
#pragma unroll 1
  for (unsigned pieces = 0, loaded = 0;; pieces++) {
    queries_full().wait(pieces);
    if (uniform(announced_piece().sequence) < 0) return;
    const DecodePiece &piece = announced_piece();
    const DecodeBlock block(p, {piece.sequence,
                                piece.kv_len,
                                {uniform(piece.keys.begin), uniform(piece.keys.end)},
                                piece.split,
                                piece.slot});
    Consumer<T, PagedKeys>(block, warp, loaded).run();
    loaded += block.tiles(KEYS);
  }
}

template <class T>
DEVICE void mla(const decode_params &p, const TensorMap &map) {
  if (p.shares == 0 && DecodeBlock(p, KEYS).dismiss_empty_split()) return;
  init_barriers(1, 1);
  const int warp = warp_id();
  if (warp < 4) {
    shrink_registers<40>();
    if (warp == 0) produce_keys(p, map);
    if (warp == 1) produce_queries(p);
  } else {
    grow_registers<232>();
    consume<T>(p, warp - 4);
  }
}

}  // namespace

extern "C" __global__ void __launch_bounds__(WARPS * 32, 1)
    mla_wgmma_f16(const __grid_constant__ TensorMap map, const decode_params p) {
  mla<F16>(p, map);
}

extern "C" __global__ void __launch_bounds__(WARPS * 32, 1)
    mla_wgmma_bf16(const __grid_constant__ TensorMap map, const decode_params p) {
  mla<BF16>(p, map);
}
