/* The gated delta rule's two ops, written against the public interface alone, as a plugin's are. */
#ifndef HARNESS_CASES_OPS_DELTA_DELTA_H
#define HARNESS_CASES_OPS_DELTA_DELTA_H

#include "kernels/api/hr_op_definition.h"

extern const hr_op_definition delta_scan_definition, delta_step_definition;

/* Their own axes. The step lacks the last two. */
enum {
  DELTA_HEADS,
  DELTA_KEY_HEADS,
  DELTA_V_DIM,
  DELTA_CHANNEL_GATE,
  DELTA_QK_L2NORM,
  DELTA_SCALE,
  DELTA_SEQ_LEN,
  DELTA_HAS_INITIAL_STATE,
};

/* Their tensors. */
enum {
  DELTA_Q,
  DELTA_K,
  DELTA_V,
  DELTA_G,
  DELTA_BETA,
  DELTA_CU_SEQLENS,
  DELTA_INITIAL_STATE,
  DELTA_OUT,
  DELTA_FINAL_STATE,
  DELTA_TENSOR_COUNT,
};

/* A workload's `state`. */
typedef struct {
  const int32_t *ends; /* of the sequences; NULL in the step, where each has one token */
  int64_t heads, key_heads, head_dim, v_dim;
  int64_t gates; /* for each token and head */
  bool has_initial_state;
} delta_sizes;

static inline bool delta_is_scan(const hr_workload *load) {
  return load->op->axes[DELTA_SEQ_LEN].name != NULL;
}

static inline int64_t delta_first_token(const delta_sizes *size, int64_t sequence) {
  return size->ends ? size->ends[sequence] : sequence;
}

/* axes.c */
double delta_derive(const hr_case *spec, int32_t axis);
void delta_draw_scan(hr_case *spec, hr_dice *dice);
void delta_draw_step(hr_case *spec, hr_dice *dice);
hr_status delta_read_scan_axes(hr_case *spec, const hr_file *file, hr_reason *reason);
hr_status delta_read_step_axes(hr_case *spec, const hr_file *file, hr_reason *reason);

/* tensors.c */
hr_status delta_describe(hr_workload *load, hr_reason *reason);
void delta_bind(const hr_workload *load, const hr_tensor *tensors, void *problem);

/* patterns.c */
extern const char *const delta_patterns[];
bool delta_generate(const hr_workload *load);

/* judge.c */
int64_t delta_unit_of(const hr_workload *load, int tensor, int64_t row);
bool delta_reference(const hr_workload *load, int64_t unit);
void delta_name_row(const hr_workload *load, int tensor, int64_t row, char *text, size_t size);

#endif
