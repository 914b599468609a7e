#include "reference/cublas/attention_pass.h"

/* Sizes the buffers for the pass's units, queries and keys. */
static void lay_out(const attention_job *job, int64_t budget, hr_address workspace,
                    attention_pass *pass) {
  const int64_t bytes_a_score = job->backward ? 2 * (4 + 2) : 4 + 2;
  const int64_t group = job->layout.group;
  const int64_t head_dim = baseline_round_up(job->k.width, 8);
  const int64_t v_dim = baseline_round_up(job->v.width, 8);
  /* Under a causal mask, shorter tiles leave out more of the hidden half. */
  const int64_t wanted = job->options.causal
                             ? baseline_min(1024, baseline_round_up(pass->queries / 8 + 1, 256))
                             : 4096;
  const int64_t fitting = budget / 2 / (group * pass->keys * bytes_a_score);
  pass->tile_queries = baseline_max(1, baseline_min(pass->queries, baseline_min(wanted, fitting)));

  const int64_t rows = pass->units * pass->queries * group;
  const int64_t keys = pass->units * pass->keys;
  const int64_t scores = pass->tile_queries * group * keys;
  pass->end = workspace;
  pass->q = baseline_carve(&pass->end, rows * head_dim * 2);
  pass->k = baseline_carve(&pass->end, keys * head_dim * 2);
  pass->v = job->v_in_k ? pass->k : baseline_carve(&pass->end, keys * v_dim * 2);
  if (job->backward) {
    pass->dout = baseline_carve(&pass->end, rows * v_dim * 2);
    pass->dp = baseline_carve(&pass->end, scores * 4);
    pass->ds = baseline_carve(&pass->end, scores * 2);
    pass->dq = baseline_carve(&pass->end, rows * head_dim * 4);
    pass->dk = baseline_carve(&pass->end, keys * head_dim * 4);
    pass->dv = baseline_carve(&pass->end, keys * v_dim * 4);
  } else {
    pass->out = baseline_carve(&pass->end, rows * v_dim * 4);
    pass->row_factors = baseline_carve(&pass->end, rows * 4);
  }
  pass->scores = baseline_carve(&pass->end, scores * 4);
  pass->probabilities = baseline_carve(&pass->end, scores * 2);
}

/* Adds the next unit, and returns its (query, key) pairs. */
static int64_t add_unit(const attention_job *job, attention_pass *pass) {
  const int64_t i = (pass->first_unit + pass->units++) / job->layout.kv_heads;
  const int32_t *q = job->host_cu_seqlens_q, *k = job->host_cu_seqlens_k;
  const int32_t q_len = q ? q[i + 1] - q[i] : job->layout.q_len;
  int32_t kv_len = k ? k[i + 1] - k[i] : job->layout.topk ?: job->host_kv_lens[i];
  kv_len -= attention_hidden_keys(q_len, kv_len, &job->layout);
  pass->queries = baseline_max(pass->queries, q_len);
  pass->keys = baseline_max(pass->keys, baseline_round_up(kv_len, 8));
  pass->least_lead = baseline_min(pass->least_lead, kv_len - q_len);
  pass->most_lead = baseline_max(pass->most_lead, kv_len - q_len);
  return (int64_t)q_len * kv_len;
}

bool attention_next_pass(const attention_job *job, int64_t budget, hr_address workspace,
                         attention_pass *pass) {
  /* Padding this many scores costs about as much as the launches of another pass. */
  const int64_t free_padding = budget / 128 / job->layout.group;
  *pass = (attention_pass){.first_unit = pass->first_unit + pass->units,
                           .keys = 8,
                           .least_lead = INT32_MAX,
                           .most_lead = INT32_MIN};
  int64_t pairs = 0;
  while (pass->first_unit + pass->units < job->batch * job->layout.kv_heads) {
    attention_pass larger = *pass;
    pairs += add_unit(job, &larger);
    lay_out(job, budget, workspace, &larger);
    const bool wasteful = larger.units * larger.queries * larger.keys > 2 * pairs + free_padding;
    if (pass->units > 0 && (wasteful || (int64_t)(larger.end - workspace) > budget)) break;
    *pass = larger;
  }
  return pass->units > 0;
}

hr_status attention_check_units(const attention_job *job, hr_reason *reason) {
  const int64_t units = job->batch * job->layout.kv_heads, most = 1 << 24;
  if (units <= most) return HR_OK;
  return hr_refuse(reason, HR_UNSUPPORTED,
                   "has %ld pairs of sequence and KV head; the limit is %ld", units, most);
}

uint64_t attention_temporary_bytes(const attention_job *job, const hr_limits *limits) {
  attention_pass pass = {0};
  uint64_t most = 0;
  while (attention_next_pass(job, baseline_budget(limits), 0, &pass)) {
    if (pass.end > most) most = pass.end;
  }
  return most;
}

void attention_copy(baseline_queue *queue, const attention_job *job, const attention_pass *pass,
                    const attention_view *view, hr_address packed) {
  const bool queries = view == &job->q || view == &job->dout || view == &job->out;
  attention_copy_params params = {
      .layout = job->layout,
      .view = *view,
      .packed = packed,
      .row_factors = pass->row_factors,
      .rows = queries ? pass->queries * job->layout.group : pass->keys,
      .octets = baseline_round_up(view->width, 8) / 8,
      .queries = queries,
  };
  params.layout.first_unit = pass->first_unit;
  params.count = pass->units * params.rows * params.octets;
  baseline_spread(queue, view == &job->out ? "cublas_attention_unpack" : "cublas_attention_pack",
                  params.count, &params, sizeof params);
}

attention_softmax_params attention_tile_of(const attention_job *job, const attention_pass *pass,
                                           int64_t first) {
  const hr_attention_options *options = &job->options;
  const int64_t queries = baseline_min(pass->tile_queries, pass->queries - first);
  const int64_t hidden = options->window ? first + pass->least_lead - options->window + 1 : 0;
  const int64_t first_key = baseline_min(baseline_max(hidden, 0) / 8 * 8, pass->keys - 8);
  const int64_t seen = options->causal ? first + queries + pass->most_lead : pass->keys;
  const int64_t keys = baseline_max(baseline_min(seen, pass->keys) - first_key, 1);
  attention_softmax_params tile = {
      .layout = job->layout,
      .lse = job->lse,
      .scores = pass->scores,
      .probabilities = pass->probabilities,
      .row_factors = pass->row_factors,
      .sinks = hr_present(&options->sinks) ? options->sinks.data : 0,
      .alibi_slopes = hr_present(&options->alibi_slopes) ? options->alibi_slopes.data : 0,
      .rows = pass->queries * job->layout.group,
      .first_row = first * job->layout.group,
      .tile_rows = queries * job->layout.group,
      .first_key = (int32_t)first_key,
      .keys = (int32_t)baseline_round_up(keys, 8),
      .scale = options->scale * job->k_scale,
      .softcap = options->softcap,
      .v_scale = job->v_scale,
      .causal = options->causal,
  };
  tile.layout.first_unit = pass->first_unit;
  return tile;
}
