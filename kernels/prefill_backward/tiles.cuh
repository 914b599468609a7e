// Which queries and keys a block of the backward pass works on.
//
// Tiles of both are counted back from the sequence's end, where the causal mask is aligned. Only
// the earliest can be short: it starts before the sequence does, and those rows hold zeros.
#ifndef KERNELS_PREFILL_BACKWARD_TILES_CUH
#define KERNELS_PREFILL_BACKWARD_TILES_CUH

#include "kernels/common/masks.cuh"
#include "kernels/prefill_backward/params.h"

struct Sequence {
  int index, q_token, q_len, kv_token, kv_len;

  static DEVICE Sequence find(const backward_params &p, int index) {
    const auto bound = [&](uint64_t bounds, int i) {
      return load_global<int>(bounds + 4ll * index + 4 * i);
    };
    const int q_token = bound(p.cu_seqlens_q, 0), kv_token = bound(p.cu_seqlens_k, 0);
    return {index, q_token, bound(p.cu_seqlens_q, 1) - q_token, kv_token,
            bound(p.cu_seqlens_k, 1) - kv_token};
  }
};

// One head's tile of queries. Rank 0 ends the sequence.
struct QueryTile {
  int rank, head;

  DEVICE int first_query(const Sequence &s, int rows) const { return s.q_len - (rank + 1) * rows; }
  DEVICE int position(const Sequence &s, int rows) const { return s.kv_len - (rank + 1) * rows; }

  // Each sequence is given one spare slot, for its short tile.
  DEVICE uint32_t slot(const backward_params &p, const Sequence &s, unsigned rows) const {
    return (s.q_token / rows + s.index + rank) * p.q_heads.value + head;
  }

  DEVICE uint64_t row_terms(const backward_params &p, const Sequence &s, unsigned rows) const {
    return p.work.row_terms + uint64_t(slot(p, s, rows)) * (8 * rows);
  }
};

// The work of a block in a launch that has one for each tile of queries.
struct RowBlock {
  Sequence sequence;
  QueryTile tile;

  DEVICE explicit RowBlock(const backward_params &p) {
    const int sequence_and_rank = fast_divide(blockIdx.x, p.q_heads);
    const int index = fast_divide(sequence_and_rank, p.query_tiles);
    sequence = Sequence::find(p, index);
    tile.rank = sequence_and_rank - index * p.query_tiles.value;
    tile.head = blockIdx.x - sequence_and_rank * p.q_heads.value;
  }

  DEVICE bool is_empty(const backward_params &p) const {
    return tile.rank * p.rows >= sequence.q_len;
  }
};

// The positions of the queries that see `key`: the converse of visible_keys.
DEVICE KeyRange seen_from(const score_options &options, int key, const Sequence &s) {
  const int first = s.kv_len - s.q_len;
  return {options.causal ? max(key, first) : first,
          key + 1 + min(options.behind, s.kv_len - 1 - key)};
}

// The work of a main block: kKeys keys of one KV head, and every tile of kRows queries that sees
// any of them, for each query head of one part of the group.
template <int kRows, int kKeys>
struct KeyTile {
  Sequence sequence;
  int key;  // the first, which may be negative
  int kv_head, part;
  int first_head, end_head, first_rank, end_rank;

  // Units are taken in sections whose queries fit the L2 cache, and each section earliest keys
  // first, which under a causal mask have the most work. Returns false if there is no such tile.
  DEVICE bool find(const backward_params &p, int block) {
    const int section = fast_divide(block, p.section_blocks);
    const int within = block - section * p.section_blocks.value;
    const int order = fast_divide(within, p.section_units);
    const int unit = (section - order) * p.section_units.value + within;
    const int sequence_and_head = fast_divide(unit, p.parts);
    const int index = fast_divide(sequence_and_head, p.kv_heads);
    if (index >= p.batch) return false;
    sequence = Sequence::find(p, index);
    key = order * kKeys - (-sequence.kv_len & (kKeys - 1));
    if (key >= sequence.kv_len) return false;

    kv_head = sequence_and_head - index * p.kv_heads.value;
    part = unit - sequence_and_head * p.parts.value;
    first_head = kv_head * p.group + part * p.part_heads;
    end_head = recomputed(min(first_head + p.part_heads, (kv_head + 1) * p.group));
    const int begin = seen_from(p.options, max(key, 0), sequence).begin;
    const int end = seen_from(p.options, key + kKeys - 1, sequence).end;
    first_rank = unsigned(sequence.kv_len - end) / kRows;
    end_rank = begin < end ? unsigned(sequence.kv_len - 1 - begin) / kRows + 1 : 0;
    return true;
  }

  // Heads change fastest, so that a unit's blocks keep in step however many tiles each has.
  DEVICE QueryTile first() const { return {first_rank, first_head}; }
  DEVICE QueryTile after(QueryTile tile) const {
    return tile.head + 1 < end_head ? QueryTile{tile.rank, tile.head + 1}
                                    : QueryTile{tile.rank + 1, first_head};
  }
  DEVICE bool has(QueryTile tile) const { return tile.rank < end_rank; }

  // How many earlier tiles of keys these queries see.
  DEVICE uint32_t earlier_tiles(const score_options &options, QueryTile tile) const {
    const int oldest = max(tile.position(sequence, kRows), sequence.kv_len - sequence.q_len);
    return unsigned(key + kKeys - 1 - visible_keys(options, oldest, sequence.kv_len).begin) / kKeys;
  }
};

#endif
