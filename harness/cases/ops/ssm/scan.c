/* Sequences that lie end to end, for the scan and its backward pass. */
#include <math.h>

#include "harness/base/text.h"
#include "harness/cases/ops/ssm/ssm.h"

const axis ssm_seq_len_axis = {.name = "seq_len", .fallback = 128, .max = 1 << 30, .in_name = true};
const axis ssm_initial_state_axis = {.name = "initial_state", .kind = AXIS_BOOLEAN};

bool ssm_scan_validate(const test_case *self, diagnostic *error) {
  const double tokens = self->values[BATCH] * self->values[SEQ_LEN];
  if (tokens > INT32_MAX) {
    return bad_input(error, "batch times seq_len is %.0f tokens; cu_seqlens holds at most %d",
                     tokens, INT32_MAX);
  }
  return ssm_validate(self, tokens, error);
}

void ssm_scan_append_name(const test_case *self, char *text, size_t size) {
  ssm_append_name(self, text, size);
  text_append(text, size, " l%ld", case_get(self, SEQ_LEN));
}

/* The smaller the state, the longer the sequences, up to lengths that kernels cut into pieces. */
void ssm_scan_draw(test_case *self, op_dice *dice) {
  ssm_draw(self, dice);
  const double *value = self->values;
  const double elements =
      value[BATCH] * value[HEADS] * fmax(value[HEAD_DIM], 64) * value[STATE_DIM];
  const double longest = fmin(fmax(0x1p24 / elements, 40), 1500);
  case_set(self, SEQ_LEN, (double)op_roll_length(dice, 0, (int64_t)longest));
  case_set(self, HAS_INITIAL_STATE, op_roll(dice, 0, 1) == 0);
}

static ssm_form form_of(const workload *self, bool batched_file) {
  const bool continued = case_get(&self->spec, HAS_INITIAL_STATE);
  return (ssm_form){continued ? "initial_state" : NULL, case_get(&self->spec, SEQ_LEN),
                    batched_file};
}

bool ssm_scan_describe(workload *self, ssm_declarer *declare) {
  ssm_sequences_of(self)->ends = workload_sequence_ends(self, case_get(&self->spec, SEQ_LEN));
  if (!ssm_sequences_of(self)->ends) return false;
  declare(self, form_of(self, !case_get(&self->spec, RAGGED)));
  return true;
}

/* With cu_seqlens, a file's tensors are [tokens, ...] and not [batch, length, ...]. */
static bool describe_ragged_file(workload *self, const safetensors *file, ssm_declarer *declare,
                                 diagnostic *error) {
  const safetensors_entry *ends = case_file_integers(file, "cu_seqlens", 1, error);
  const safetensors_entry *x = ends ? ssm_read_axes(file, 3, &self->spec, error) : NULL;
  int64_t longest = 0;
  if (!x || !case_file_cumulative_lengths(ends, x->shape[0], self, &ssm_sequences_of(self)->ends,
                                          &longest, error)) {
    return false;
  }
  case_set(&self->spec, BATCH, (double)(ends->count - 1));
  case_set(&self->spec, SEQ_LEN, (double)longest);
  if (!case_complete(&self->spec, error)) return false;
  declare(self, form_of(self, false));
  return true;
}

bool ssm_scan_describe_file(workload *self, const safetensors *file, ssm_declarer *declare,
                            diagnostic *error) {
  if (safetensors_find(file, "state")) {
    return bad_input(error, "a scan must call its starting state 'initial_state', not 'state'");
  }
  case_set(&self->spec, HAS_INITIAL_STATE, safetensors_find(file, "initial_state") != NULL);
  if (safetensors_find(file, "cu_seqlens")) return describe_ragged_file(self, file, declare, error);
  const safetensors_entry *x = ssm_read_axes(file, 4, &self->spec, error);
  if (!x) return false;
  case_set(&self->spec, BATCH, (double)x->shape[0]);
  case_set(&self->spec, SEQ_LEN, (double)x->shape[1]);
  return case_complete(&self->spec, error) &&
         (ssm_scan_describe(self, declare) || out_of_memory(error));
}
