/* Attention's gradients as five batched products for each tile of queries. The scores, dp and all
 * sums stay in f32, and the order of the sums is fixed. */
#include "kernels/api/hr_attention_backward.h"
#include "reference/cublas/attention_backward/params.h"
#include "reference/cublas/attention_pass.h"
#include "reference/cublas/cublas_kernels.h"

extern const image_set cublas_attention_images;

static attention_job job_of(const hr_prefill_backward_problem *problem) {
  attention_job job = attention_job_of_prefill(problem->forward);
  job.backward = true;
  job.dout = attention_view_of(&problem->dout, false);
  return job;
}

static int64_t delta_bytes(const hr_prefill_backward_problem *problem) {
  return baseline_round_up(problem->dq.shape[0] * problem->dq.shape[1] * 4, 256);
}

static attention_view find_deltas(baseline_queue *queue, const attention_job *job,
                                  const hr_prefill_backward_problem *problem) {
  const backward_delta_params params = {.out = job->out,
                                        .dout = job->dout,
                                        .lse = job->lse,
                                        .deltas = queue->temporaries,
                                        .sinks = job->options.sinks.data,
                                        .dsinks = problem->dsinks.data,
                                        .tokens = problem->dq.shape[0],
                                        .heads = problem->dq.shape[1]};
  baseline_spread(queue, "cublas_backward_delta",
                  params.tokens * params.heads * BACKWARD_LANES_A_ROW, &params, sizeof params);
  if (hr_present(&problem->dsinks))
    baseline_launch(queue, "cublas_backward_sinks", params.heads, 256, &params, sizeof params);
  return (attention_view){.data = params.deltas, .token = 4 * params.heads, .head = 4};
}

/* From row `first` on, of a packed tensor that has `rows` for each unit. */
static blas_matrix rows_from(hr_address packed, int element_bytes, int64_t rows, int64_t width,
                             int64_t first) {
  return (blas_matrix){packed + element_bytes * width * first, width, width * rows, false};
}

static blas_matrix transposed(blas_matrix matrix) {
  matrix.transposed = true;
  return matrix;
}

static void run_tile(baseline_queue *queue, const attention_job *job, const attention_pass *pass,
                     const backward_score_params *step) {
  const attention_softmax_params *tile = &step->tile;
  const int64_t head_dim = baseline_round_up(job->k.width, 8);
  const int64_t v_dim = baseline_round_up(job->v.width, 8);
  const int64_t rows = tile->tile_rows, keys = tile->keys, units = pass->units;
  const blas_matrix q = rows_from(pass->q, 2, tile->rows, head_dim, tile->first_row);
  const blas_matrix dout = rows_from(pass->dout, 2, tile->rows, v_dim, tile->first_row);
  const blas_matrix dq = rows_from(pass->dq, 4, tile->rows, head_dim, tile->first_row);
  const blas_matrix k = rows_from(pass->k, 2, pass->keys, head_dim, tile->first_key);
  const blas_matrix v = rows_from(pass->v, 2, pass->keys, v_dim, tile->first_key);
  const blas_matrix dk = rows_from(pass->dk, 4, pass->keys, head_dim, tile->first_key);
  const blas_matrix dv = rows_from(pass->dv, 4, pass->keys, v_dim, tile->first_key);
  const blas_matrix s = rows_from(pass->scores, 4, rows, keys, 0);
  const blas_matrix dp = rows_from(pass->dp, 4, rows, keys, 0);
  const blas_matrix p = rows_from(pass->probabilities, 2, rows, keys, 0);
  const blas_matrix ds = rows_from(pass->ds, 2, rows, keys, 0);
  const hr_dtype in = job->layout.dtype;
  const blas_product logits = {rows, keys, head_dim, units, in, HR_F32, q, transposed(k), s};
  const blas_product of_p = {rows, keys, v_dim, units, in, HR_F32, dout, transposed(v), dp};
  const blas_product of_q = {rows, head_dim, keys, units, in, HR_F32, ds, k, dq};
  const blas_product of_k = {keys, head_dim, rows, units, in, HR_F32, transposed(ds), q, dk};
  const blas_product of_v = {keys, v_dim, rows, units, in, HR_F32, transposed(p), dout, dv};
  baseline_multiply(queue, &logits);
  baseline_multiply(queue, &of_p);
  baseline_spread(queue, "cublas_backward_scores", step->count, step, sizeof *step);
  baseline_multiply(queue, &of_q);
  baseline_multiply_add(queue, &of_k);
  baseline_multiply_add(queue, &of_v);
}

/* With the keys that a window hides, which are not packed. */
static int64_t longest_kv_len(const attention_job *job, const attention_pass *pass) {
  int64_t longest = 0;
  for (int64_t unit = pass->first_unit; unit < pass->first_unit + pass->units; unit++) {
    const int32_t *ends = job->host_cu_seqlens_k + unit / job->layout.kv_heads;
    longest = baseline_max(longest, ends[1] - ends[0]);
  }
  return longest;
}

static void unpack(baseline_queue *queue, const attention_job *job, const attention_pass *pass,
                   const hr_tensor *gradient, hr_address packed, float factor, bool queries) {
  const int64_t query_rows = pass->queries * job->layout.group;
  backward_unpack_params params = {.layout = job->layout,
                                   .view = attention_view_of(gradient, false),
                                   .packed = packed,
                                   .packed_rows = queries ? query_rows : pass->keys,
                                   .octets = baseline_round_up(gradient->shape[2], 8) / 8,
                                   .rows = queries ? query_rows : longest_kv_len(job, pass),
                                   .factor = factor,
                                   .queries = queries};
  params.layout.first_unit = pass->first_unit;
  params.count = pass->units * params.rows * params.octets;
  baseline_spread(queue, "cublas_backward_unpack", (int64_t)params.count, &params, sizeof params);
}

static void clear_sums(baseline_queue *queue, const attention_pass *pass, hr_address sums,
                       int64_t width) {
  const int64_t bytes = pass->units * pass->keys * baseline_round_up(width, 8) * 4;
  if (queue->status == HR_OK)
    queue->status = queue->device->fill(queue->device, queue->stream, sums, 0, bytes);
}

static hr_status enqueue(const hr_kernel *self, const void *data, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  (void)self;
  const hr_prefill_backward_problem *problem = data;
  const attention_job job = job_of(problem);
  baseline_queue queue =
      baseline_begin(&cublas_attention_images, device, workspace, stream, reason);
  const attention_view deltas = find_deltas(&queue, &job, problem);
  const hr_address buffers = queue.temporaries + delta_bytes(problem);
  attention_pass pass = {0};
  while (attention_next_pass(&job, baseline_budget(device->limits), buffers, &pass)) {
    attention_copy(&queue, &job, &pass, &job.q, pass.q);
    attention_copy(&queue, &job, &pass, &job.k, pass.k);
    attention_copy(&queue, &job, &pass, &job.v, pass.v);
    attention_copy(&queue, &job, &pass, &job.dout, pass.dout);
    clear_sums(&queue, &pass, pass.dk, job.k.width);
    clear_sums(&queue, &pass, pass.dv, job.v.width);
    for (int64_t first = 0; first < pass.queries; first += pass.tile_queries) {
      backward_score_params step = {attention_tile_of(&job, &pass, first), deltas, pass.dp, pass.ds,
                                    0};
      step.count = pass.units * step.tile.tile_rows * (step.tile.keys / 8);
      run_tile(&queue, &job, &pass, &step);
    }
    unpack(&queue, &job, &pass, &problem->dq, pass.dq, job.options.scale, true);
    unpack(&queue, &job, &pass, &problem->dk, pass.dk, job.options.scale, false);
    unpack(&queue, &job, &pass, &problem->dv, pass.dv, 1, false);
  }
  return queue.status;
}

static uint64_t temporary_bytes(const void *problem, const hr_limits *limits) {
  const attention_job job = job_of(problem);
  return delta_bytes(problem) + attention_temporary_bytes(&job, limits);
}

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  (void)self;
  const attention_job job = job_of(problem);
  if (attention_check_units(&job, reason) != HR_OK) return HR_UNSUPPORTED;
  return baseline_supports(&cublas_attention_images, job.layout.dtype,
                           temporary_bytes(problem, limits), limits, reason);
}

static uint64_t workspace_bytes(const hr_kernel *self, const void *problem,
                                const hr_limits *limits) {
  (void)self;
  return blas_workspace_bytes(limits) + temporary_bytes(problem, limits);
}

const hr_kernel cublas_prefill_backward =
    CUBLAS_KERNEL("prefill_backward", supports, workspace_bytes, enqueue);
