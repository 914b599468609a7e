#include "reference/cublas/ssd_pass.h"

ssd_params ssd_params_of(const hr_ssm_problem *problem) {
  return (ssd_params){.problem = *problem,
                      .heads = problem->x.shape[1],
                      .groups = problem->b.shape[1],
                      .head_octets = (problem->x.shape[2] + 7) / 8,
                      .state_octets = (problem->b.shape[2] + 7) / 8};
}

uint64_t ssd_lay_out(ssd_params *p, int64_t items, hr_address workspace) {
  const int64_t head_dim = 8 * p->head_octets, state_dim = 8 * p->state_octets;
  const int64_t head_rows = items * p->heads * SSD_CHUNK;
  const int64_t group_rows = items * p->groups * SSD_CHUNK;
  const int64_t states = items * p->heads * head_dim * state_dim;
  hr_address end = workspace;
  p->steps = baseline_carve(&end, head_rows * 4);
  p->log_high = baseline_carve(&end, head_rows * 4);
  p->log_low = baseline_carve(&end, head_rows * 4);
  p->x = baseline_carve(&end, head_rows * head_dim * 2);
  p->weighted_x = baseline_carve(&end, head_rows * head_dim * 2);
  p->b = baseline_carve(&end, group_rows * state_dim * 2);
  p->c = baseline_carve(&end, group_rows * state_dim * 2);
  p->scores = baseline_carve(&end, group_rows * SSD_CHUNK * 4);
  p->mixer = baseline_carve(&end, head_rows * SSD_CHUNK * 2);
  p->added_states = baseline_carve(&end, states * 4);
  p->entry_states = baseline_carve(&end, states * 2);
  p->within = baseline_carve(&end, head_rows * head_dim * 4);
  p->carried = baseline_carve(&end, head_rows * head_dim * 4);
  return end - workspace;
}

int64_t ssd_chunks_of(int64_t length) {
  return baseline_max(1, (length + SSD_CHUNK - 1) / SSD_CHUNK);
}

void ssd_spread(baseline_queue *queue, const char *entry, ssd_params *p, int64_t threads) {
  p->count = threads;
  baseline_spread(queue, entry, threads, p, sizeof *p);
}

blas_matrix ssd_dense(hr_address data, int64_t rows, int64_t columns, bool transposed) {
  return (blas_matrix){data, columns, rows * columns, transposed};
}

void ssd_run_products(baseline_queue *queue, ssd_params *p) {
  const int64_t q = SSD_CHUNK, head_dim = 8 * p->head_octets, n = 8 * p->state_octets;
  const int64_t items = (int64_t)p->sequences * p->chunks;
  const int64_t heads = items * p->heads, groups = items * p->groups;
  const int64_t wide = p->heads / p->groups * head_dim; /* a group's heads, side by side */
  const hr_dtype dtype = p->problem.x.dtype;
  const blas_product scores = {q,
                               q,
                               n,
                               groups,
                               dtype,
                               HR_F32,
                               ssd_dense(p->c, q, n, false),
                               ssd_dense(p->b, q, n, true),
                               ssd_dense(p->scores, q, q, false)};
  const blas_product within = {q,
                               head_dim,
                               q,
                               heads,
                               dtype,
                               HR_F32,
                               ssd_dense(p->mixer, q, q, false),
                               ssd_dense(p->x, q, head_dim, false),
                               ssd_dense(p->within, q, head_dim, false)};
  const blas_product added = {wide,
                              n,
                              q,
                              groups,
                              dtype,
                              HR_F32,
                              ssd_dense(p->weighted_x, q, wide, true),
                              ssd_dense(p->b, q, n, false),
                              ssd_dense(p->added_states, wide, n, false)};
  const blas_product carried = {q,
                                wide,
                                n,
                                groups,
                                dtype,
                                HR_F32,
                                ssd_dense(p->c, q, n, false),
                                ssd_dense(p->entry_states, wide, n, true),
                                ssd_dense(p->carried, q, wide, false)};
  ssd_spread(queue, "cublas_ssd_decays", p, heads * 32);
  ssd_spread(queue, "cublas_ssd_pack_x", p, heads * q * p->head_octets);
  ssd_spread(queue, "cublas_ssd_pack_bc", p, groups * q * p->state_octets);
  baseline_multiply(queue, &scores);
  ssd_spread(queue, "cublas_ssd_mixer", p, heads * q * q / 8);
  baseline_multiply(queue, &within);
  baseline_multiply(queue, &added);
  ssd_spread(queue, "cublas_ssd_carry", p, head_dim * p->sequences * p->heads * p->state_octets);
  baseline_multiply(queue, &carried);
}

int64_t ssd_next_sequences(ssd_params *p, int64_t items) {
  const int32_t *bounds = p->problem.host_cu_seqlens;
  int64_t longest = 0, useful = 0;
  p->first_sequence += p->sequences;
  p->sequences = 0;
  for (int64_t i = p->first_sequence; i < p->problem.batch; i++) {
    const int64_t chunks = ssd_chunks_of(bounds[i + 1] - bounds[i]);
    const int64_t padded = (p->sequences + 1) * baseline_max(longest, chunks);
    useful += chunks;
    if (p->sequences > 0 && (padded > items || padded > 2 * useful + items / 16)) break;
    longest = baseline_max(longest, chunks);
    p->sequences++;
  }
  return longest;
}
