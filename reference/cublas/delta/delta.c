/* The delta rule in its chunked form, one chunk after another: four batched products for all the
 * heads, and small kernels between them. The step is one chunk of one token, in f32. */
#include "reference/cublas/baseline.h"
#include "reference/cublas/cublas_kernels.h"
#include "reference/cublas/delta/params.h"

extern const image_set cublas_delta_images;

enum { CHUNK = 64 };

static delta_baseline params_of(const hr_delta_problem *problem) {
  const bool scan = hr_present(&problem->cu_seqlens);
  return (delta_baseline){.problem = *problem,
                          .heads = problem->v.shape[1],
                          .rows = baseline_round_up(problem->k.shape[2], 8),
                          .columns = baseline_round_up(problem->v.shape[2], 8),
                          .chunk = scan ? CHUNK : 1,
                          .operand = scan ? problem->q.dtype : HR_F32};
}

/* Places the buffers for so many sequences, and returns their size. */
static uint64_t lay_out(delta_baseline *p, int64_t sequences, hr_address workspace) {
  const int64_t items = sequences * p->heads, tokens = items * p->chunk;
  const int64_t states = items * p->rows * p->columns, operand = hr_dtype_bytes(p->operand);
  hr_address end = workspace;
  p->norms = baseline_carve(&end, 2 * tokens * 4);
  p->levels = baseline_carve(&end, tokens * p->rows * 4);
  p->plain = baseline_carve(&end, 2 * tokens * p->rows * operand);
  p->decayed = baseline_carve(&end, 2 * tokens * p->rows * operand);
  p->writers = baseline_carve(&end, tokens * p->rows * operand);
  p->pairs = baseline_carve(&end, 2 * tokens * p->chunk * 4);
  p->weights = baseline_carve(&end, tokens * p->chunk * operand);
  p->state = baseline_carve(&end, states * 4);
  p->rounded = p->operand == HR_F32 ? p->state : baseline_carve(&end, states * operand);
  p->read = baseline_carve(&end, 2 * tokens * p->columns * 4);
  p->updates = baseline_carve(&end, tokens * p->columns * operand);
  return end - workspace;
}

static int64_t sequences_in_a_pass(const hr_delta_problem *problem, const hr_limits *limits) {
  delta_baseline p = params_of(problem);
  const int64_t fitting = baseline_budget(limits) / (int64_t)lay_out(&p, 1, 0);
  return baseline_max(1, baseline_min(fitting, problem->batch));
}

static void spread(baseline_queue *queue, const char *entry, delta_baseline *p, int64_t threads) {
  p->count = threads;
  baseline_spread(queue, entry, threads, p, sizeof *p);
}

static void run_chunk(baseline_queue *queue, delta_baseline *p, int64_t items) {
  const int64_t c = p->chunk, k = p->rows, v = p->columns;
  const blas_product pairs = {2 * c,
                              c,
                              k,
                              items,
                              p->operand,
                              HR_F32,
                              .a = {p->plain, k, 2 * c * k},
                              .b = {p->plain, k, 2 * c * k, true},
                              .c = {p->pairs, c, 2 * c * c}};
  const blas_product read = {2 * c,
                             v,
                             k,
                             items,
                             p->operand,
                             HR_F32,
                             .a = {p->decayed, k, 2 * c * k},
                             .b = {p->rounded, v, k * v},
                             .c = {p->read, v, 2 * c * v}};
  const blas_product within = {c,
                               v,
                               c,
                               items,
                               p->operand,
                               HR_F32,
                               .a = {p->weights, c, c * c},
                               .b = {p->updates, v, c * v},
                               .c = {p->read + c * v * 4, v, 2 * c * v}};
  const blas_product written = {k,
                                v,
                                c,
                                items,
                                p->operand,
                                HR_F32,
                                .a = {p->writers, k, c * k, true},
                                .b = {p->updates, v, c * v},
                                .c = {p->state, v, k * v}};
  spread(queue, "cublas_delta_norms", p, items * 2 * c);
  spread(queue, "cublas_delta_levels", p, items * k);
  spread(queue, "cublas_delta_pack", p, items * 2 * c * k);
  if (p->problem.g.rank == 2) baseline_multiply(queue, &pairs);
  spread(queue, "cublas_delta_weigh", p, items * 2 * c * c);
  if (p->rounded != p->state) spread(queue, "cublas_delta_round_state", p, items * k * v);
  baseline_multiply(queue, &read);
  spread(queue, "cublas_delta_solve", p, items * v);
  baseline_multiply_add(queue, &within);
  spread(queue, "cublas_delta_finish", p, items * c * v);
  spread(queue, "cublas_delta_decay_state", p, items * k * v);
  baseline_multiply_add(queue, &written);
}

static void run_pass(baseline_queue *queue, delta_baseline *p, int64_t sequences) {
  const int32_t *ends = p->problem.host_cu_seqlens;
  const int64_t items = sequences * p->heads;
  int64_t longest = 0;
  for (int64_t i = p->first_sequence; i < p->first_sequence + sequences; i++)
    longest = baseline_max(longest, ends ? ends[i + 1] - ends[i] : 1);
  spread(queue, "cublas_delta_load_state", p, items * p->rows * p->columns);
  for (p->first_position = 0; p->first_position < longest; p->first_position += p->chunk)
    run_chunk(queue, p, items);
  spread(queue, "cublas_delta_store_state", p, items * p->rows * p->columns);
}

static uint64_t temporaries(const hr_delta_problem *problem, const hr_limits *limits) {
  delta_baseline p = params_of(problem);
  return lay_out(&p, sequences_in_a_pass(problem, limits), 0);
}

static hr_status supports(const hr_kernel *self, const void *given, const hr_limits *limits,
                          hr_reason *reason) {
  const hr_delta_problem *problem = given;
  (void)self;
  return baseline_supports(&cublas_delta_images, problem->q.dtype, temporaries(problem, limits),
                           limits, reason);
}

static uint64_t workspace_bytes(const hr_kernel *self, const void *problem,
                                const hr_limits *limits) {
  (void)self;
  return blas_workspace_bytes(limits) + temporaries(problem, limits);
}

static hr_status enqueue(const hr_kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  (void)self;
  baseline_queue queue = baseline_begin(&cublas_delta_images, device, workspace, stream, reason);
  delta_baseline p = params_of(problem);
  const int64_t most = sequences_in_a_pass(problem, device->limits), batch = p.problem.batch;
  lay_out(&p, most, queue.temporaries);
  for (p.first_sequence = 0; p.first_sequence < batch; p.first_sequence += most)
    run_pass(&queue, &p, baseline_min(most, batch - p.first_sequence));
  return queue.status;
}

const hr_kernel cublas_delta_scan = CUBLAS_KERNEL("delta_scan", supports, workspace_bytes, enqueue);
const hr_kernel cublas_delta_step = CUBLAS_KERNEL("delta_step", supports, workspace_bytes, enqueue);
