#include "kernels/decode/split_plan.h"

#include <inttypes.h>

enum {
  TILE_OVERRUN = 4096, /* kernels count a little past the last key, in 32 bits */
  MOST_CHOSEN_SPLITS = 128,
  /* Rough costs, in the time that a block takes for one tile of keys. */
  BLOCK_COST = 2,
  MERGE_COST = 2,
  FEWEST_SHARES = 8, /* with fewer, too many multiprocessors would be left over */
};

static bool check_capacity(const hr_decode_problem *p, hr_reason *reason) {
  const int64_t columns = p->page_table.shape[1], page_size = p->k_cache.shape[1];
  int64_t longest = p->max_kv_len;
  for (int64_t i = 0; p->host_kv_lens && i < p->q.shape[0]; i++) {
    longest = plan_max(longest, p->host_kv_lens[i]);
  }
  if (page_size < 1 || longest > plan_product(columns, page_size)) {
    hr_refuse(reason, HR_UNSUPPORTED,
              "a sequence has %" PRId64 " keys; the page table holds %" PRId64 " (%" PRId64
              " pages of %" PRId64 ")",
              longest, plan_product(columns, page_size), columns, page_size);
    return false;
  }
  return plan_check_count(longest + TILE_OVERRUN, "keys, with padding", reason) &&
         plan_check_count(page_size, "slots in a page", reason);
}

static bool check_latent(const hr_tensor *k, const hr_tensor *v, hr_reason *reason) {
  bool same = v->data == k->data && v->shape[3] <= k->shape[3];
  for (int i = 0; i < 3; i++) same = same && (k->shape[i] <= 1 || v->stride[i] == k->stride[i]);
  if (!same) hr_refuse(reason, HR_UNSUPPORTED, "v_cache must be the first channels of k_cache");
  return same;
}

int64_t split_rows(const hr_decode_problem *p) {
  return plan_product(p->q.shape[1], p->q.shape[2] / p->k_cache.shape[2]);
}

bool split_check(const hr_decode_problem *p, bool latent, const hr_limits *limits,
                 hr_reason *reason) {
  const hr_dtype dtype = p->q.dtype,
                 cached = hr_dtype_is_fp8(p->k_cache.dtype) ? p->k_cache.dtype : dtype;
  const int alignment = 8 * hr_dtype_bytes(cached);
  return plan_check_dtype(dtype, limits, reason) &&
         plan_check_attention(&p->q, &p->k_cache, &p->v_cache, &p->options, reason) &&
         plan_check_tensor(&p->q, "q", dtype, 4, 16, reason) &&
         plan_check_tensor(&p->k_cache, "k_cache", cached, 4, alignment, reason) &&
         plan_check_tensor(&p->v_cache, "v_cache", cached, 4, alignment, reason) &&
         plan_check_tensor(&p->out, "out", dtype, 4, 16, reason) &&
         plan_check_tensor(&p->lse, "lse", HR_F32, 3, 4, reason) &&
         plan_check_tensor(&p->page_table, "page_table", HR_I32, 2, 4, reason) &&
         plan_check_tensor(&p->kv_lens, "kv_lens", HR_I32, 1, 4, reason) &&
         plan_check_count(split_rows(p), "rows for a KV head", reason) &&
         check_capacity(p, reason) && (!latent || check_latent(&p->k_cache, &p->v_cache, reason));
}

/* The tiles of keys that a block may have to walk in a sequence of `length` keys. */
static int64_t tiles_of(const hr_decode_problem *p, int64_t length, int keys) {
  if (p->options.window > 0) length = plan_min(length, p->options.window + p->q.shape[1] - 1);
  return plan_max(plan_ceil_div(length, keys), 1);
}

/* Blocks run in rounds of `slots`. The last round lasts as long as the longest block. */
static double cost_of(const hr_decode_problem *p, int keys, int64_t splits, double copies,
                      int64_t slots) {
  const int64_t longest = plan_ceil_div(tiles_of(p, p->max_kv_len, keys), splits);
  int64_t pieces = 0, tiles = 0;
  for (int64_t i = 0; i < p->q.shape[0]; i++) {
    const int64_t own = tiles_of(p, p->host_kv_lens ? p->host_kv_lens[i] : p->max_kv_len, keys);
    pieces += plan_ceil_div(own, longest);
    tiles += own;
  }
  const double earlier_rounds = (double)(int64_t)((pieces * copies - 1) / slots);
  return earlier_rounds * ((double)tiles / pieces + BLOCK_COST) + longest + BLOCK_COST +
         (splits > 1 ? MERGE_COST : 0);
}

/* The fewest splits that fill the device. All sequences are cut at the same length, so long ones
 * get more blocks. `copies` is how many blocks each piece of a sequence needs. */
static int64_t choose_splits(const hr_decode_problem *p, split_tiling tiling, int64_t copies,
                             const hr_limits *limits) {
  const int64_t slots = (int64_t)limits->multiprocessors * tiling.resident;
  if (copies * p->q.shape[0] > slots * MOST_CHOSEN_SPLITS) return 1;
  const int64_t most = plan_min(tiles_of(p, p->max_kv_len, tiling.keys), MOST_CHOSEN_SPLITS);
  int64_t best = 1;
  double best_cost = cost_of(p, tiling.keys, 1, copies, slots);
  for (int64_t splits = 2; splits <= most; splits++) {
    const double cost = cost_of(p, tiling.keys, splits, copies, slots);
    if (cost < 0.95 * best_cost) {
      best = splits;
      best_cost = cost;
    }
  }
  return best;
}

/* How many equal shares of the keys to make, or 0 where splits do as well: where sequences are
 * too short to cut, or where the rows alone need many blocks. The host's lengths play no part,
 * since a captured graph outlives them. */
static int choose_shares(const hr_decode_problem *p, split_tiling tiling, int64_t copies,
                         const hr_limits *limits) {
  const int64_t slots = (int64_t)limits->multiprocessors * tiling.resident, batch = p->q.shape[0];
  const int64_t longest = tiles_of(p, p->max_kv_len, tiling.keys);
  const bool one_short_round = longest <= BALANCED_LEAST_SHARE && copies * batch <= slots;
  if (one_short_round || slots / copies < FEWEST_SHARES) return 0;
  /* A window that starts inside a tile reaches into one more. */
  const int64_t line = plan_product(batch, longest + (p->options.window > 0) + BALANCED_GAP);
  if (line > INT32_MAX / 2) return 0;
  return plan_min(slots / copies, plan_ceil_div(line, BALANCED_LEAST_SHARE));
}

static bool is_narrow(const hr_tensor *cache) {
  return !plan_is_aligned(cache, 16) || cache->shape[3] * hr_dtype_bytes(cache->dtype) % 16;
}

decode_params split_params(const hr_decode_problem *p) {
  decode_params params = {
      .q = plan_view(&p->q, 3),
      .out = plan_view(&p->out, 3),
      .lse = plan_view(&p->lse, 3),
      .k = plan_view(&p->k_cache, 3),
      .v = plan_view(&p->v_cache, 3),
      .page_table = plan_view(&p->page_table, 1),
      .kv_lens = plan_view(&p->kv_lens, 1),
      .options = plan_score_options(&p->options, p->k_scale),
      .fp8 = fp8_format_of(p->k_cache.dtype == HR_E5M2, p->q.dtype == HR_BF16),
      .narrow = is_narrow(&p->k_cache) || is_narrow(&p->v_cache),
      .kv_heads = plan_divisor(p->k_cache.shape[2]),
      .group = plan_divisor(p->q.shape[2] / p->k_cache.shape[2]),
      .page_size = plan_divisor(p->k_cache.shape[1]),
      .q_len = p->q.shape[1],
      .head_dim = p->q.shape[3],
      .v_dim = p->v_cache.shape[3],
      .v_scale = p->v_scale,
      .even_kv_len = p->max_kv_len,
      .sequences = p->q.shape[0],
  };
  params.options.causal = true;
  return params;
}

/* Points the main kernel at the workspace, and the merge from there to the outputs. */
static bool set_up_merge(const hr_decode_problem *p, hr_address workspace, split_setup *setup,
                         hr_builder *plan, hr_reason *reason) {
  decode_params *params = &setup->params;
  const merge_job job = {params->out,   params->lse,   p->q.shape[0],        p->q.shape[1],
                         p->q.shape[2], params->v_dim, params->splits.value, p->q.dtype};
  if (params->shares ? !merge_set_up_cuts(&job, params->shares, workspace, &setup->merge, reason)
                     : !merge_set_up(&job, workspace, &setup->merge, reason)) {
    return false;
  }
  params->partial_out = setup->merge.partial_out;
  params->partial_lse = setup->merge.partial_lse;
  params->cuts = setup->merge.params.cuts;
  hr_builder_set_workspace(plan, setup->merge.bytes, 0);
  return true;
}

bool split_set_up(const hr_decode_problem *p, split_tiling tiling, const hr_limits *limits,
                  hr_address workspace, split_setup *setup, hr_builder *plan, hr_reason *reason) {
  *setup = (split_setup){.params = split_params(p)};
  const int64_t row_tiles = plan_ceil_div(split_rows(p), tiling.rows);
  const int64_t copies = row_tiles * p->k_cache.shape[2];
  const int64_t unsplit = plan_product(copies, p->q.shape[0]);
  if (unsplit == 0) return true;
  if (!plan_check_count(unsplit, "blocks", reason)) return false;
  const int64_t splits = p->splits > 0 ? p->splits : choose_splits(p, tiling, copies, limits);
  const int shares =
      tiling.balances && p->splits <= 0 ? choose_shares(p, tiling, copies, limits) : 0;
  const int64_t blocks = shares ? shares * copies : unsplit * splits;
  if (!plan_check_count(blocks, "blocks", reason)) return false;
  setup->blocks = blocks;
  setup->params.shares = shares;
  setup->params.row_tiles = plan_divisor(row_tiles);
  setup->params.splits = plan_divisor(splits);
  setup->params.block_rows = tiling.rows;
  setup->params.split_keys =
      plan_ceil_div(tiles_of(p, p->max_kv_len, tiling.keys), splits) * tiling.keys;
  return (splits == 1 && !shares) || set_up_merge(p, workspace, setup, plan, reason);
}
