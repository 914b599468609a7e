/* The forward op's inputs, and dout. */
#include <math.h>

#include "harness/cases/ops/attention_backward/backward.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"

/* The exponential of this overflows float32. */
static const double OFFSET = 100;

/* Odd heads get the opposite of `value`, if `alternate`. */
static void set_first_channel(const hr_tensor *tensor, double value, bool alternate) {
  for (int64_t row = 0, rows = view_row_count(tensor); row < rows; row++) {
    const bool opposite = alternate && row % tensor->shape[1] % 2;
    element_store(tensor->dtype, element_at(tensor, view_row_offset(tensor, row)),
                  opposite ? -value : value);
  }
}

/* Moves all of a head's logits far down, or up, which without a softcap leaves its weights alone.
 */
static void offset_logits(const attention_batch *batch) {
  const double offset = batch->options.softcap ? fmin(batch->options.softcap, OFFSET) : OFFSET;
  const double factor = sqrt(offset / batch->options.scale);
  set_first_channel(&batch->q, -factor, true);
  set_first_channel(&batch->k, factor, false);
}

bool prefill_backward_generate(const workload *self) {
  const attention_batch batch = packed_host_batch(self);
  const int64_t pattern = case_get(&self->spec, INPUTS);
  if (!attention_generate(self, &batch)) return false;
  if (pattern == INPUTS_OFFSET) offset_logits(&batch);
  /* The values of `flat` are large, and ds has to fit in f16. */
  const bool flat = pattern == INPUTS_FLAT;
  workload_fill(self, TENSOR_DOUT, INITIALIZE_NORMAL, flat ? 0x1p-6 : 0, flat ? 0x1p-8 : 1);
  return true;
}
