// Shares a batch's keys evenly among persistent blocks, whatever the sequences' lengths.
//
// The sequences' tiles are laid end to end, each sequence followed by a gap for its fixed cost, and
// the line is cut into equal shares. Only a sequence that a cut falls in needs merging. Each block
// finds its own share from the lengths on the device, so a captured graph stays balanced as they
// change, and no launch has to come first. Where one whole sequence for each block ends no later,
// nothing is cut.
#ifndef KERNELS_DECODE_BALANCED_CUH
#define KERNELS_DECODE_BALANCED_CUH

#include "kernels/decode/rows.cuh"

// A whole warp makes one, and walks through it.
template <int kKeys>
class Share {
  const decode_params &p;
  const int share = blockIdx.x / (p.row_tiles.value * p.kv_heads.value);
  int size;                     // of each share, on the line
  int past = p.sequences;       // no sequence from this one on is the share's
  int sequence = 0, start = 0;  // the next sequence, and its place on the line

  // All that any of a sequence's queries sees, from the start of a tile.
  DEVICE KeyRange keys_of(int of_sequence) const {
    const int kv_len = load_global<int>(view_at(p.kv_lens, of_sequence, 0, 0));
    return {visible_keys(p.options, kv_len - p.q_len, kv_len).begin / kKeys * kKeys, kv_len};
  }

  // An empty sequence takes one place, so that some block writes its zeros.
  static DEVICE int places(KeyRange keys) { return max((keys.count() + kKeys - 1) / kKeys, 1); }

  // For each lane, the room of one of the 32 sequences from `first`.
  DEVICE int room_from(int first) const {
    const int own = first + lane_id();
    return own < p.sequences ? places(keys_of(own)) + BALANCED_GAP : 0;
  }

  DEVICE void skip_earlier_sequences() {
#pragma unroll 1
    for (int passed = 32; passed == 32 && sequence < p.sequences; sequence += passed) {
      const int room = room_from(sequence);
      int end = room;
#pragma unroll
      for (int step = 1; step < 32; step *= 2) {
        const int before = __shfl_up_sync(kAllLanes, end, step);
        if (lane_id() >= step) end += before;
      }
      const bool earlier = start + end - BALANCED_GAP <= share * size;
      passed = __popc(__ballot_sync(kAllLanes, earlier));
      start += __reduce_add_sync(kAllLanes, earlier ? room : 0);
    }
  }

 public:
  merge_cut cut = {};

  DEVICE explicit Share(const decode_params &p) : p(p) {
    int line = 0, longest = 0;
#pragma unroll 4
    for (int first = 0; first < p.sequences; first += 32) {
      const int room = room_from(first);
      line += room;
      longest = max(longest, room);
    }
    longest = __reduce_max_sync(kAllLanes, longest);
    line = __reduce_add_sync(kAllLanes, line);
    size = max((line + p.shares - 1) / p.shares, int(BALANCED_LEAST_SHARE));
    if (p.sequences <= p.shares && longest <= size + BALANCED_CUT) {
      size = longest, sequence = share, start = share * size;
      past = min(share + 1, past);
    } else {
      skip_earlier_sequences();
    }
  }

  // False after the last piece.
  DEVICE bool next(DecodePiece &piece) {
    const int begin = share * size, end = begin + size;
    if (sequence >= past || start >= end) return false;
    const KeyRange keys = keys_of(sequence);
    const int stop = start + places(keys);
    const int first_share = start < begin ? start / size : share;
    piece = {
        sequence,
        keys.end,
        {keys.begin + max(begin - start, 0) * kKeys,
         stop > end ? keys.begin + (end - start) * kKeys : keys.end},
        share - first_share,
        start < begin || stop > end ? merge_first_slot(first_share) + share - first_share : -1};
    if (stop > end) {
      cut = {sequence, (stop - 1) / size - first_share + 1, piece.split, piece.slot - piece.split};
    }
    sequence++;
    start = stop + BALANCED_GAP;
    return true;
  }

  // Tells the merge, after the last piece. The blocks of a share's other rows have the same cut.
  DEVICE void publish_cut() const {
    if (blockIdx.x != share * p.row_tiles.value * p.kv_heads.value || lane_id() != 0) return;
    store_global<int4>(p.cuts + sizeof cut * share,
                       {cut.sequence, cut.pieces, cut.piece, cut.first_slot});
  }
};

#endif
