/* Attention as two batched products with a softmax between them. Scores stay in f32. */
#include "reference/cublas/attention_pass.h"
#include "reference/cublas/cublas_kernels.h"

extern const image_set cublas_attention_images;

static void run_tile(baseline_queue *queue, const attention_job *job, const attention_pass *pass,
                     const attention_softmax_params *tile) {
  const int64_t head_dim = baseline_round_up(job->k.width, 8);
  const int64_t v_dim = baseline_round_up(job->v.width, 8);
  const int64_t v_stride = job->v_in_k ? head_dim : v_dim;
  const int64_t tile_scores = (int64_t)tile->tile_rows * tile->keys;
  const blas_product scores = {
      .m = tile->tile_rows,
      .n = tile->keys,
      .k = head_dim,
      .batch = pass->units,
      .input = job->layout.dtype,
      .output = HR_F32,
      .a = {pass->q + 2 * head_dim * tile->first_row, head_dim, head_dim * tile->rows},
      .b = {pass->k + 2 * head_dim * tile->first_key, head_dim, head_dim * pass->keys, true},
      .c = {pass->scores, tile->keys, tile_scores},
  };
  const blas_product values = {
      .m = tile->tile_rows,
      .n = v_dim,
      .k = tile->keys,
      .batch = pass->units,
      .input = job->layout.dtype,
      .output = HR_F32,
      .a = {pass->probabilities, tile->keys, tile_scores},
      .b = {pass->v + 2 * v_stride * tile->first_key, v_stride, v_stride * pass->keys},
      .c = {pass->out + 4 * v_dim * tile->first_row, v_dim, v_dim * tile->rows},
  };
  /* Large blocks keep few rows in flight, so that a row's second reading finds it in a cache. */
  const int threads = (int)baseline_min(512, baseline_round_up(tile->keys / 16 + 1, 32));
  baseline_multiply(queue, &scores);
  baseline_launch(queue, "cublas_attention_softmax", pass->units * tile->tile_rows, threads, tile,
                  sizeof *tile);
  baseline_multiply(queue, &values);
}

static attention_job job_of(const hr_kernel *self, const void *problem) {
  if (self == &cublas_prefill) return attention_job_of_prefill(problem);
  if (self == &cublas_paged_prefill) return attention_job_of_paged_prefill(problem);
  if (self == &cublas_sparse_mla) return attention_job_of_sparse_mla(problem);
  attention_job job = attention_job_of_decode(problem);
  job.v_in_k = self == &cublas_mla_decode;
  return job;
}

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  const attention_job job = job_of(self, problem);
  if (attention_check_units(&job, reason) != HR_OK) return HR_UNSUPPORTED;
  return baseline_supports(&cublas_attention_images, job.layout.dtype,
                           attention_temporary_bytes(&job, limits), limits, reason);
}

static uint64_t workspace_bytes(const hr_kernel *self, const void *problem,
                                const hr_limits *limits) {
  const attention_job job = job_of(self, problem);
  return blas_workspace_bytes(limits) + attention_temporary_bytes(&job, limits);
}

static hr_status enqueue(const hr_kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  const attention_job job = job_of(self, problem);
  baseline_queue queue =
      baseline_begin(&cublas_attention_images, device, workspace, stream, reason);
  attention_pass pass = {0};
  while (attention_next_pass(&job, baseline_budget(device->limits), queue.temporaries, &pass)) {
    attention_copy(&queue, &job, &pass, &job.q, pass.q);
    attention_copy(&queue, &job, &pass, &job.k, pass.k);
    if (!job.v_in_k) attention_copy(&queue, &job, &pass, &job.v, pass.v);
    for (int64_t first = 0; first < pass.queries; first += pass.tile_queries) {
      const attention_softmax_params tile = attention_tile_of(&job, &pass, first);
      run_tile(&queue, &job, &pass, &tile);
    }
    attention_copy(&queue, &job, &pass, &job.out, pass.out);
  }
  return queue.status;
}

const hr_kernel cublas_prefill = CUBLAS_KERNEL("prefill", supports, workspace_bytes, enqueue);
const hr_kernel cublas_decode = CUBLAS_KERNEL("decode", supports, workspace_bytes, enqueue);
const hr_kernel cublas_mla_decode = CUBLAS_KERNEL("mla_decode", supports, workspace_bytes, enqueue);
const hr_kernel cublas_paged_prefill =
    CUBLAS_KERNEL("paged_prefill", supports, workspace_bytes, enqueue);
const hr_kernel cublas_sparse_mla = CUBLAS_KERNEL("sparse_mla", supports, workspace_bytes, enqueue);
