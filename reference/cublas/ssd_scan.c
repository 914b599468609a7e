/* The Mamba-2 scan in its chunked form: four batched products, and small kernels between them. */
#include "reference/cublas/cublas_kernels.h"
#include "reference/cublas/ssd_pass.h"

static int64_t items_in_a_pass(const hr_ssm_problem *problem, const hr_limits *limits) {
  ssd_params p = ssd_params_of(problem);
  const int64_t fitting = baseline_budget(limits) / (int64_t)ssd_lay_out(&p, 1, 0);
  return baseline_max(1,
                      baseline_min(fitting, problem->batch * ssd_chunks_of(problem->max_seq_len)));
}

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  ssd_params p = ssd_params_of(problem);
  (void)self;
  return baseline_supports(&cublas_ssm_images, p.problem.x.dtype,
                           ssd_lay_out(&p, items_in_a_pass(problem, limits), 0), limits, reason);
}

static uint64_t workspace_bytes(const hr_kernel *self, const void *problem,
                                const hr_limits *limits) {
  ssd_params p = ssd_params_of(problem);
  (void)self;
  return blas_workspace_bytes(limits) + ssd_lay_out(&p, items_in_a_pass(problem, limits), 0);
}

static hr_status enqueue(const hr_kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  (void)self;
  baseline_queue queue = baseline_begin(&cublas_ssm_images, device, workspace, stream, reason);
  ssd_params p = ssd_params_of(problem);
  const int64_t items = items_in_a_pass(problem, device->limits);
  ssd_lay_out(&p, items, queue.temporaries);
  for (int64_t chunks = ssd_next_sequences(&p, items); chunks;
       chunks = ssd_next_sequences(&p, items)) {
    for (p.first_chunk = 0; p.first_chunk < chunks; p.first_chunk += p.chunks) {
      p.chunks = baseline_min(items, chunks - p.first_chunk);
      ssd_run_products(&queue, &p);
      ssd_spread(&queue, "cublas_ssd_finish", &p,
                 (int64_t)p.sequences * p.chunks * p.heads * SSD_CHUNK * p.head_octets);
    }
  }
  return queue.status;
}

const hr_kernel cublas_ssd_scan = CUBLAS_KERNEL("ssd_scan", supports, workspace_bytes, enqueue);
