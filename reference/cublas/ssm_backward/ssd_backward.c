/* Mamba-2's backward pass in its chunked form: the scan's four products again, and eight more. */
#include "reference/cublas/cublas_kernels.h"
#include "reference/cublas/ssd_pass.h"
#include "reference/cublas/ssm_backward/params.h"

static ssd_backward_params params_of(const hr_ssd_backward_problem *problem) {
  return (ssd_backward_params){.scan = ssd_params_of(problem->forward), .problem = *problem};
}

/* Places the buffers for `items` items, and returns their size. */
static uint64_t lay_out(ssd_backward_params *p, int64_t items, hr_address workspace) {
  const int64_t head_dim = 8 * p->scan.head_octets, state_dim = 8 * p->scan.state_octets;
  const int64_t heads = items * p->scan.heads, head_rows = heads * SSD_CHUNK;
  const int64_t group_rows = items * p->scan.groups * SSD_CHUNK;
  hr_address end = workspace + ssd_lay_out(&p->scan, items, workspace);
  p->dy = baseline_carve(&end, head_rows * head_dim * 2);
  p->weighted_dy = baseline_carve(&end, head_rows * head_dim * 2);
  p->exit_states = baseline_carve(&end, heads * head_dim * state_dim * 2);
  p->pairs = baseline_carve(&end, head_rows * SSD_CHUNK * 4);
  p->dscores = baseline_carve(&end, group_rows * SSD_CHUNK * 2);
  p->within = baseline_carve(&end, head_rows * head_dim * 4);
  p->carried = baseline_carve(&end, head_rows * head_dim * 4);
  p->db = baseline_carve(&end, group_rows * state_dim * 4);
  p->dc = baseline_carve(&end, group_rows * state_dim * 4);
  p->sums = baseline_carve(&end, head_rows * 16);
  p->totals = baseline_carve(&end, heads * 12);
  return end - workspace;
}

/* At least the longest sequence's. */
static int64_t items_in_a_pass(const hr_ssd_backward_problem *problem, const hr_limits *limits) {
  ssd_backward_params p = params_of(problem);
  const int64_t longest = ssd_chunks_of(problem->forward->max_seq_len);
  const int64_t fitting = baseline_budget(limits) / (int64_t)lay_out(&p, 1, 0);
  return baseline_max(longest, baseline_min(fitting, problem->forward->batch * longest));
}

static void spread(baseline_queue *queue, const char *entry, ssd_backward_params *p,
                   int64_t threads) {
  p->scan.count = threads;
  baseline_spread(queue, entry, threads, p, sizeof *p);
}

/* c[m, n] = a[m, k] b[k, n] in float32, where a or b may be stored as its transpose. */
typedef struct {
  int64_t batch, m, n, k;
  hr_address c, a, b;
  bool a_transposed, b_transposed;
  bool adds; /* to c */
} dense_product;

static void multiply(baseline_queue *queue, hr_dtype dtype, dense_product of) {
  const blas_product product = {
      of.m,
      of.n,
      of.k,
      of.batch,
      dtype,
      HR_F32,
      of.a_transposed ? ssd_dense(of.a, of.k, of.m, true) : ssd_dense(of.a, of.m, of.k, false),
      of.b_transposed ? ssd_dense(of.b, of.n, of.k, true) : ssd_dense(of.b, of.k, of.n, false),
      ssd_dense(of.c, of.m, of.n, false)};
  (of.adds ? baseline_multiply_add : baseline_multiply)(queue, &product);
}

static void run_pass(baseline_queue *queue, ssd_backward_params *p) {
  ssd_params *scan = &p->scan;
  const int64_t q = SSD_CHUNK, head_dim = 8 * scan->head_octets, n = 8 * scan->state_octets;
  const int64_t items = (int64_t)scan->sequences * scan->chunks;
  const int64_t heads = items * scan->heads, groups = items * scan->groups;
  const int64_t wide = scan->heads / scan->groups * head_dim; /* a group's heads, side by side */
  const hr_dtype dtype = scan->problem.x.dtype;
  ssd_run_products(queue, scan);

  spread(queue, "cublas_ssd_pack_dy", p, heads * q * scan->head_octets);
  multiply(queue, dtype,
           (dense_product){groups, wide, n, q, scan->added_states, p->weighted_dy, scan->c,
                           .a_transposed = true});
  spread(queue, "cublas_ssd_carry_back", p,
         head_dim * scan->sequences * scan->heads * scan->state_octets);

  ssd_spread(queue, "cublas_ssd_mixer_back", scan, heads * q * q / 8);
  multiply(
      queue, dtype,
      (dense_product){heads, q, head_dim, q, p->within, scan->mixer, p->dy, .a_transposed = true});
  multiply(queue, dtype,
           (dense_product){groups, q, wide, n, p->carried, scan->b, p->exit_states,
                           .b_transposed = true});
  spread(queue, "cublas_ssd_finish_x", p, heads * q * 8);
  spread(queue, "cublas_ssd_finish_dt", p, heads * 32);
  spread(queue, "cublas_ssd_totals", p, (int64_t)scan->heads * 32);

  multiply(queue, dtype,
           (dense_product){heads, q, q, head_dim, p->pairs, p->dy, scan->x, .b_transposed = true});
  spread(queue, "cublas_ssd_dscores", p, groups * q * q / 8);
  const dense_product columns[] = {
      {groups, q, n, wide, p->dc, p->weighted_dy, scan->entry_states, .adds = false},
      {groups, q, n, q, p->dc, p->dscores, scan->b, .adds = true},
      {groups, q, n, wide, p->db, scan->weighted_x, p->exit_states, .adds = false},
      {groups, q, n, q, p->db, p->dscores, scan->c, .a_transposed = true, .adds = true}};
  for (size_t i = 0; i < sizeof columns / sizeof *columns; i++) multiply(queue, dtype, columns[i]);
  spread(queue, "cublas_ssd_finish_bc", p, groups * q * scan->state_octets);
}

static uint64_t temporaries(const hr_ssd_backward_problem *problem, const hr_limits *limits) {
  ssd_backward_params p = params_of(problem);
  return lay_out(&p, items_in_a_pass(problem, limits), 0);
}

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  const hr_ssd_backward_problem *p = problem;
  (void)self;
  return baseline_supports(&cublas_ssm_images, p->dout.dtype, temporaries(p, limits), limits,
                           reason);
}

static uint64_t workspace_bytes(const hr_kernel *self, const void *problem,
                                const hr_limits *limits) {
  (void)self;
  return blas_workspace_bytes(limits) + temporaries(problem, limits);
}

static hr_status enqueue(const hr_kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  (void)self;
  baseline_queue queue = baseline_begin(&cublas_ssm_images, device, workspace, stream, reason);
  ssd_backward_params p = params_of(problem);
  const int64_t items = items_in_a_pass(problem, device->limits);
  lay_out(&p, items, queue.temporaries);
  while ((p.scan.chunks = ssd_next_sequences(&p.scan, items))) run_pass(&queue, &p);
  return queue.status;
}

const hr_kernel cublas_ssd_backward =
    CUBLAS_KERNEL("ssd_backward", supports, workspace_bytes, enqueue);
