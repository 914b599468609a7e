#include "kernels/paged_prefill/splits.h"

enum {
  MOST_CHOSEN_SPLITS = 128,
  MOST_CHOSEN_WORKSPACE = 256 << 20,
  /* Rough costs, in the time that a block takes for one tile of keys. */
  PIECE_COST = 2,
  MERGE_COST = 2,
  EMPTY_PIECES_PER_COST = 2,
  PARTIAL_ROWS_PER_COST = 4096,
};

static int64_t group_of(const hr_paged_prefill_problem *p) {
  return p->q.shape[1] / p->k_cache.shape[2];
}

/* The tiles of keys that a tile of rows may have to walk, in a sequence of these lengths. */
static int64_t key_tiles_of(const hr_paged_prefill_problem *p, paged_tiling tiling, int64_t q_len,
                            int64_t kv_len) {
  const int64_t reach = plan_max(p->options.window, p->chunk);
  const int64_t tokens = plan_min(q_len, plan_ceil_div(tiling.rows, group_of(p)));
  if (reach > 0) kv_len = plan_min(kv_len, reach + tokens - 1);
  return plan_max(plan_ceil_div(kv_len, tiling.keys), 1);
}

/* A piece is one split of one tile of rows. Blocks take them in rounds, and the last round lasts as
 * long as the longest piece. */
static double cost_of(const hr_paged_prefill_problem *p, paged_tiling tiling, int64_t splits,
                      int64_t longest, const hr_limits *limits) {
  const int64_t kv_heads = p->k_cache.shape[2];
  const int32_t *ends = p->host_cu_seqlens_q;
  double pieces = 0, tiles = 0, partial_rows = 0;
  for (int i = 0; i < p->batch; i++) {
    const int64_t q_len = ends ? ends[i + 1] - ends[i] : plan_ceil_div(p->q.shape[0], p->batch);
    const int64_t key_tiles =
        key_tiles_of(p, tiling, q_len, p->host_kv_lens ? p->host_kv_lens[i] : p->max_kv_len);
    const double row_tiles = (double)(kv_heads * plan_ceil_div(q_len * group_of(p), tiling.rows));
    const double cuts = (double)plan_ceil_div(key_tiles, longest);
    pieces += row_tiles * cuts;
    tiles += row_tiles * (double)key_tiles;
    partial_rows += (double)(q_len * p->q.shape[1]) * cuts;
  }
  if (pieces == 0) return 0;
  const double empty = (double)(tiling.slots * kv_heads * splits) - pieces;
  const double earlier_rounds = (double)(int64_t)((pieces - 1) / limits->multiprocessors);
  return earlier_rounds * (tiles / pieces + PIECE_COST) + (double)longest + PIECE_COST +
         empty / EMPTY_PIECES_PER_COST / limits->multiprocessors +
         (splits > 1 ? MERGE_COST + partial_rows / PARTIAL_ROWS_PER_COST : 0);
}

static int64_t cheapest_count(const hr_paged_prefill_problem *p, paged_tiling tiling,
                              int64_t key_tiles, const hr_limits *limits) {
  const int64_t split_bytes =
      plan_product(p->q.shape[0] * p->q.shape[1], 4 * (p->v_cache.shape[3] + 1));
  const int64_t most =
      plan_min(plan_min(key_tiles, MOST_CHOSEN_SPLITS), MOST_CHOSEN_WORKSPACE / split_bytes);
  int64_t best = 1;
  double least = cost_of(p, tiling, 1, key_tiles, limits);
  for (int64_t splits = 2; splits <= most; splits++) {
    const double cost = cost_of(p, tiling, splits, plan_ceil_div(key_tiles, splits), limits);
    if (cost < 0.95 * least) {
      best = splits;
      least = cost;
    }
  }
  return best;
}

paged_splits paged_choose_splits(const hr_paged_prefill_problem *p, paged_tiling tiling,
                                 const hr_limits *limits) {
  const int64_t key_tiles = key_tiles_of(p, tiling, p->max_q_len, p->max_kv_len);
  const int64_t count = p->splits > 0 ? p->splits : cheapest_count(p, tiling, key_tiles, limits);
  return (paged_splits){count, (int)(plan_ceil_div(key_tiles, count) * tiling.keys)};
}
