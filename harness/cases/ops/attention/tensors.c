#include <math.h>

#include "harness/cases/ops/attention/attention.h"

static void declare_per_head(workload *self, int tensor_index, const char *name) {
  workload_add(self, &(hr_tensor_spec){.name = name,
                                       .index = tensor_index,
                                       .dtype = HR_F32,
                                       .rank = 1,
                                       .shape = {case_get(&self->spec, Q_HEADS)},
                                       .sharding = HR_SHARD_SPLIT});
}

void attention_declare_rest(workload *self, const hr_tensor_spec *q) {
  attention_declare_results(self, q, HR_TENSOR_OUT);
}

void attention_declare_results(workload *self, const hr_tensor_spec *q, hr_tensor_role role) {
  hr_tensor_spec out = *q;
  out.name = "out";
  out.index = TENSOR_OUT;
  out.role = role;
  out.shape[out.rank - 1] = case_get(&self->spec, V_DIM);
  workload_add(self, &out);

  hr_tensor_spec lse = out;
  lse.name = "lse";
  lse.index = TENSOR_LSE;
  lse.dtype = HR_F32;
  lse.rank--;
  workload_add(self, &lse);

  if (case_get(&self->spec, SINKS)) declare_per_head(self, TENSOR_SINKS, "sinks");
  if (case_get(&self->spec, ALIBI)) declare_per_head(self, TENSOR_ALIBI, "alibi_slopes");
}

hr_attention_options attention_bind_options(const workload *self, const hr_tensor *views) {
  return (hr_attention_options){
      .scale = (float)self->spec.values[SCALE],
      .softcap = (float)self->spec.values[SOFTCAP],
      .window = (int32_t)case_get(&self->spec, WINDOW),
      .causal = case_get(&self->spec, CAUSAL),
      .sinks = views[TENSOR_SINKS],
      .alibi_slopes = views[TENSOR_ALIBI],
  };
}

/* The (query, key) pairs that the first `positions` causal queries see. */
static double causal_pairs(double positions, double window) {
  const double ramp = fmin(positions, window);
  return ramp * (ramp + 1) / 2 + (positions - ramp) * ramp;
}

void attention_count_work(workload *self, int64_t q_len, int64_t kv_len, int64_t key_bytes) {
  const double *value = self->spec.values;
  const double queries = (double)q_len;
  const double keys = (double)kv_len;
  const double window = value[WINDOW] > 0 ? value[WINDOW] : INFINITY;
  const double pairs =
      value[CAUSAL] ? causal_pairs(keys, window) - causal_pairs(fmax(keys - queries, 0), window)
                    : queries * keys;
  const double keys_read = q_len ? fmin(keys, queries - 1 + window) : 0;
  attention_count_pairs(self, q_len, pairs, keys_read, key_bytes);
}

void attention_count_pairs(workload *self, int64_t q_len, double pairs, double keys_read,
                           int64_t key_bytes) {
  const double *value = self->spec.values;
  const double width = value[HEAD_DIM] + value[V_DIM];
  self->flops += 2 * pairs * value[Q_HEADS] * width;
  self->bytes += (double)q_len * value[Q_HEADS] * (2 * width + sizeof(float)) +
                 keys_read * value[KV_HEADS] * (double)key_bytes;
}
