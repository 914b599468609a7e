#include "kernels/prefill/sharing.h"

enum {
  LARGEST_TEAM = 4,
  MOST_ROUNDS_OF_SPLITS = 8,
  /* A cluster lies within one group of multiprocessors, and those differ from card to card. Up to
   * this many may be left over from clusters of four. */
  MOST_LEFT_OVER = 12,
  /* Rough costs, in the time that a block takes for one tile of keys. */
  BLOCK_COST = 2,
  TEAM_COST = 1,
  MERGE_COST = 2,
  PARTIAL_TILES_PER_COST = 32,
};

static bool is_uniform(int64_t total, int64_t batch, int64_t longest) {
  return total == batch * longest;
}

/* In a ragged batch, a sequence leaves half a tile empty on average, and needs at least one. */
static double expected_tiles(const hr_prefill_problem *p, int pack, int rows) {
  const int64_t tokens = rows / pack, packs = p->q.shape[1] / pack;
  const int64_t most = p->batch * plan_ceil_div(p->max_q_len, tokens);
  if (is_uniform(p->q.shape[0], p->batch, p->max_q_len)) return (double)(packs * most);
  const int64_t likely = plan_max(p->q.shape[0] / tokens + p->batch / 2, p->batch);
  return (double)(packs * plan_min(likely, most));
}

/* The fewest heads that give the fewest tiles. */
static int choose_pack(const hr_prefill_problem *p, int rows) {
  const int64_t group = p->q.shape[1] / p->k.shape[1];
  int best = 1;
  for (int pack = 2; pack <= plan_min(group, rows); pack++) {
    if (group % pack == 0 && expected_tiles(p, pack, rows) < expected_tiles(p, best, rows)) {
      best = pack;
    }
  }
  return best;
}

static double cost_of(int64_t tiles, int64_t key_tiles, int splits, int team,
                      const hr_limits *limits) {
  const int64_t blocks = tiles * splits, rounds = plan_ceil_div(blocks, limits->multiprocessors);
  double cost = (double)(rounds * (plan_ceil_div(key_tiles, splits) + BLOCK_COST));
  if (team > 1) cost += TEAM_COST;
  /* On some cards, the last of these clusters must wait for a second round. */
  if (team > 2 && blocks > limits->multiprocessors - MOST_LEFT_OVER) {
    cost += (double)key_tiles / splits / 4;
  }
  if (splits > team) cost += MERGE_COST + (double)blocks / team / PARTIAL_TILES_PER_COST;
  return cost;
}

/* Partial results cost in proportion to the queries, so only those with more keys are split. */
static void choose_splits(const hr_prefill_problem *p, int64_t tiles, int keys,
                          const hr_limits *limits, prefill_sharing *sharing) {
  int64_t seen = p->max_kv_len;
  if (p->options.window > 0) seen = plan_min(seen, p->options.window + sharing->tokens - 1LL);
  if (seen < 2LL * p->max_q_len) return;
  const int64_t key_tiles = plan_ceil_div(seen, keys);
  double least = cost_of(tiles, key_tiles, 1, 1, limits);
  for (int team = 1; team <= LARGEST_TEAM; team *= 2) {
    /* A block of a team takes only one tile. */
    const int64_t blocks = limits->multiprocessors * (team > 1 ? 1LL : MOST_ROUNDS_OF_SPLITS);
    for (int splits = team; splits <= plan_min(key_tiles, blocks / tiles); splits += team) {
      const double cost = cost_of(tiles, key_tiles, splits, team, limits);
      if (cost >= 0.98 * least) continue;
      least = cost;
      sharing->splits = splits;
      sharing->team = team;
      sharing->split_keys = (int)(plan_ceil_div(key_tiles, splits) * keys);
    }
  }
}

/* Pairs take their tiles in a fixed order, which suits only equal work. An odd number of tiles in a
 * sequence leaves a block idle, which must not cost a round. */
static bool suits_pairs(const hr_prefill_problem *p, int64_t heads, int64_t tiles_each,
                        const hr_limits *limits) {
  const int64_t pairs = heads * plan_ceil_div(tiles_each, 2), slots = limits->multiprocessors;
  return !p->options.causal && tiles_each > 1 && slots > 1 && 2 * pairs <= INT32_MAX &&
         is_uniform(p->q.shape[0], p->batch, p->max_q_len) &&
         is_uniform(p->k.shape[0], p->batch, p->max_kv_len) &&
         plan_ceil_div(pairs, slots / 2) <= plan_ceil_div(heads * tiles_each, slots);
}

prefill_sharing prefill_share(const hr_prefill_problem *p, const tile_shape *shape,
                              const hr_limits *limits) {
  prefill_sharing sharing = {.pack = choose_pack(p, shape->rows), .splits = 1, .team = 1};
  sharing.tokens = (int)plan_min(shape->rows / sharing.pack, p->max_q_len);
  const int64_t heads = p->batch * (p->q.shape[1] / sharing.pack);
  const int64_t tiles_each = plan_ceil_div(p->max_q_len, sharing.tokens);
  choose_splits(p, heads * tiles_each, shape->keys, limits, &sharing);
  sharing.paired = sharing.splits == 1 && suits_pairs(p, heads, tiles_each, limits);
  return sharing;
}
