/* A case's tensors and work, and the problem that kernels get. */
#include "harness/cases/ops/delta/delta.h"
#include "kernels/api/hr_delta.h"
#include "reference/delta/tolerance.h"

/* The tolerance keeps two squares of the state's rows for each thread. */
enum { MAX_HEAD_DIM = 4096 };

/* A scan's file has [batch, length] in place of [tokens], unless it has cu_seqlens. */
static bool is_batched_file(const hr_workload *load) {
  return delta_is_scan(load) && load->file && !load->file->tensor(load->file, "cu_seqlens").rank;
}

/* [tokens, the axis `heads`, `width`], or without the last where `width` is 0. */
static hr_tensor_spec per_token(const hr_workload *load, const char *name, int index, int heads,
                                int64_t width) {
  const hr_case *spec = load->spec;
  const int64_t count = (int64_t)spec->axes[heads];
  const int rank = width ? 3 : 2;
  return (hr_tensor_spec){
      .name = name,
      .index = index,
      .dtype = index == DELTA_G ? HR_F32 : spec->dtype,
      .role = index == DELTA_OUT ? HR_TENSOR_OUT : HR_TENSOR_IN,
      .rank = rank,
      .shape = {delta_first_token(load->state, spec->batch), count, width},
      .sharding = load->op->axes[heads].sharding,
      .head_axis = 1,
      .file_rank = is_batched_file(load) ? rank + 1 : 0,
      .file_shape = {spec->batch, (int64_t)spec->axes[DELTA_SEQ_LEN], count, width},
  };
}

static void declare_state(hr_workload *load, const char *name, int index, hr_tensor_role role) {
  const delta_sizes *size = load->state;
  const hr_tensor_spec state = {
      .name = name,
      .index = index,
      .dtype = HR_F32,
      .role = role,
      .rank = 4,
      .shape = {load->spec->batch, size->heads, size->head_dim, size->v_dim},
      .sharding = HR_SHARD_SPLIT,
      .head_axis = 1};
  hr_declare(load, &state, 1);
}

static void declare_tensors(hr_workload *load) {
  const delta_sizes *size = load->state;
  const hr_tensor_spec projection[] = {
      per_token(load, "q", DELTA_Q, DELTA_KEY_HEADS, size->head_dim),
      per_token(load, "k", DELTA_K, DELTA_KEY_HEADS, size->head_dim),
      per_token(load, "v", DELTA_V, DELTA_HEADS, size->v_dim),
      per_token(load, "beta", DELTA_BETA, DELTA_HEADS, 0)};
  const int64_t gate_width = load->spec->axes[DELTA_CHANNEL_GATE] ? size->head_dim : 0;
  const hr_tensor_spec g = per_token(load, "g", DELTA_G, DELTA_HEADS, gate_width);
  const hr_tensor_spec out = per_token(load, "out", DELTA_OUT, DELTA_HEADS, size->v_dim);
  hr_declare(load, projection, sizeof projection / sizeof *projection);
  hr_declare(load, &g, 1);
  if (size->has_initial_state) {
    declare_state(load, delta_is_scan(load) ? "initial_state" : "state", DELTA_INITIAL_STATE,
                  HR_TENSOR_IN);
  }
  hr_declare(load, &out, 1);
  declare_state(load, "final_state", DELTA_FINAL_STATE, HR_TENSOR_OUT);
}

/* The recurrence's three multiply-adds for each element of the state, whatever chunks add. */
static void count_work(hr_workload *load) {
  const delta_sizes *size = load->state;
  const double rows = (double)delta_first_token(size, load->spec->batch) * (double)size->heads *
                      (double)size->head_dim;
  load->flops = 6 * rows * (double)size->v_dim;
  load->unit_count = load->spec->batch * size->heads;
  if (delta_is_scan(load))
    load->reference_flops = load->flops + DELTA_SCAN_BOUNDS_FLOPS * rows * (double)size->head_dim;
}

hr_status delta_describe(hr_workload *load, hr_reason *reason) {
  const hr_case *spec = load->spec;
  delta_sizes *size = load->state;
  *size = (delta_sizes){
      .heads = (int64_t)spec->axes[DELTA_HEADS],
      .key_heads = (int64_t)spec->axes[DELTA_KEY_HEADS],
      .head_dim = spec->head_dim,
      .v_dim = (int64_t)spec->axes[DELTA_V_DIM],
      .gates = spec->axes[DELTA_CHANNEL_GATE] ? spec->head_dim : 1,
      .has_initial_state = !delta_is_scan(load) || spec->axes[DELTA_HAS_INITIAL_STATE]};
  if (size->heads % size->key_heads) {
    return hr_refuse(reason, HR_UNSUPPORTED, "key_heads=%ld does not divide heads=%ld",
                     size->key_heads, size->heads);
  }
  if (size->head_dim > MAX_HEAD_DIM) {
    return hr_refuse(reason, HR_UNSUPPORTED, "head_dim is %ld; it can be at most %d",
                     size->head_dim, MAX_HEAD_DIM);
  }
  if (delta_is_scan(load)) {
    size->ends = load->declare_sequences(load, DELTA_CU_SEQLENS, "cu_seqlens",
                                         (int64_t)spec->axes[DELTA_SEQ_LEN]);
    if (!size->ends) return HR_FAILED; /* the harness has the cause */
  }
  declare_tensors(load);
  count_work(load);
  return HR_OK;
}

void delta_bind(const hr_workload *load, const hr_tensor *tensors, void *problem) {
  const hr_case *spec = load->spec;
  *(hr_delta_problem *)problem = (hr_delta_problem){
      .size = sizeof(hr_delta_problem),
      .batch = (int32_t)spec->batch,
      .max_seq_len = delta_is_scan(load) ? (int32_t)spec->axes[DELTA_SEQ_LEN] : 1,
      .scale = (float)spec->axes[DELTA_SCALE],
      .qk_l2norm = spec->axes[DELTA_QK_L2NORM],
      .q = tensors[DELTA_Q],
      .k = tensors[DELTA_K],
      .v = tensors[DELTA_V],
      .g = tensors[DELTA_G],
      .beta = tensors[DELTA_BETA],
      .cu_seqlens = tensors[DELTA_CU_SEQLENS],
      .initial_state = tensors[DELTA_INITIAL_STATE],
      .out = tensors[DELTA_OUT],
      .final_state = tensors[DELTA_FINAL_STATE],
      .host_cu_seqlens = ((const delta_sizes *)load->state)->ends,
  };
}
