/* The axes' defaults, their random draws, and how a replay file gives them. */
#include <math.h>
#include <string.h>

#include "harness/cases/ops/delta/delta.h"

double delta_derive(const hr_case *spec, int32_t axis) {
  switch (axis) {
    case DELTA_KEY_HEADS: return spec->axes[DELTA_HEADS];
    case DELTA_V_DIM: return (double)spec->head_dim;
    case DELTA_SCALE: return 1 / sqrt((double)spec->head_dim);
    default: return NAN;
  }
}

/* A multiple of 8, up to a power of two from 16 to 256, and often that power itself. */
static int64_t draw_width(hr_dice *dice) {
  const int64_t size = 16 << dice->roll(dice, 0, 4);
  return dice->roll(dice, 0, 1) ? size : 8 * dice->roll(dice, 1, size / 8);
}

void delta_draw_step(hr_case *spec, hr_dice *dice) {
  double *axes = spec->axes;
  spec->head_dim = draw_width(dice);
  axes[DELTA_V_DIM] = (double)draw_width(dice);
  if (isnan(axes[DELTA_KEY_HEADS])) axes[DELTA_KEY_HEADS] = (double)dice->roll(dice, 1, 2);
  axes[DELTA_HEADS] = axes[DELTA_KEY_HEADS] * (double)dice->roll(dice, 1, 3);
  axes[DELTA_CHANNEL_GATE] = dice->roll(dice, 0, 1) == 0;
  axes[DELTA_QK_L2NORM] = dice->roll(dice, 0, 2) > 0;
  if (dice->roll(dice, 0, 3) == 0) axes[DELTA_SCALE] = (double)dice->roll(dice, 1, 16) / 16;
}

/* The smaller the state, the longer the sequences. */
void delta_draw_scan(hr_case *spec, hr_dice *dice) {
  double *axes = spec->axes;
  delta_draw_step(spec, dice);
  const double elements = (double)spec->batch * axes[DELTA_HEADS] *
                          fmax((double)spec->head_dim, 64) * fmax(axes[DELTA_V_DIM], 64);
  const double longest = fmin(fmax(0x1p23 / elements, 40), 1000);
  axes[DELTA_SEQ_LEN] = (double)dice->roll_length(dice, 0, (int64_t)longest);
  axes[DELTA_HAS_INITIAL_STATE] = dice->roll(dice, 0, 1) == 0;
}

static hr_status find(const hr_file *file, const char *name, int rank, hr_tensor *found,
                      hr_reason *reason) {
  *found = file->tensor(file, name);
  if (found->rank == rank) return HR_OK;
  if (!hr_present(found)) return hr_refuse(reason, HR_FAILED, "it has no tensor '%s'", name);
  return hr_refuse(reason, HR_FAILED, "tensor '%s' has %d dimensions; it needs %d", name,
                   found->rank, rank);
}

/* Some libraries take the decay itself, and the kernels would be blamed for what overflows. */
static hr_status check_gates(hr_tensor g, hr_reason *reason) {
  int64_t count = g.data && g.dtype == HR_F32;
  for (int i = 0; i < g.rank; i++) count *= g.shape[i];
  for (int64_t i = 0; i < count; i++) {
    float gate = 0;
    memcpy(&gate, (const char *)(uintptr_t)g.data + i * sizeof gate, sizeof gate);
    if (gate > 0)
      return hr_refuse(reason, HR_FAILED, "'g' holds %g; it is a decay's logarithm, at most 0",
                       gate);
  }
  return HR_OK;
}

/* What both ops have. Tensors with a row for each token and head have `rank` dimensions. */
static hr_status read_widths(hr_case *spec, const hr_file *file, int rank, hr_reason *reason) {
  hr_tensor q, v;
  if (find(file, "q", rank, &q, reason) != HR_OK || find(file, "v", rank, &v, reason) != HR_OK)
    return HR_FAILED;
  spec->dtype = q.dtype;
  spec->batch = q.shape[0];
  spec->head_dim = q.shape[rank - 1];
  spec->axes[DELTA_KEY_HEADS] = (double)q.shape[rank - 2];
  spec->axes[DELTA_HEADS] = (double)v.shape[rank - 2];
  spec->axes[DELTA_V_DIM] = (double)v.shape[rank - 1];
  spec->axes[DELTA_CHANNEL_GATE] = file->tensor(file, "g").rank == rank;
  /* Libraries default to false and models pass true, and a wrong guess would be blamed on a kernel.
   */
  if (isnan(spec->axes[DELTA_QK_L2NORM]))
    return hr_refuse(reason, HR_FAILED, "its metadata must set qk_l2norm to true or false");
  return check_gates(file->tensor(file, "g"), reason);
}

hr_status delta_read_step_axes(hr_case *spec, const hr_file *file, hr_reason *reason) {
  return read_widths(spec, file, 3, reason);
}

/* The harness checks the rest of them, once `describe` declares the sequences. */
static hr_status read_lengths(hr_case *spec, const hr_tensor *cu_seqlens, hr_reason *reason) {
  if (cu_seqlens->dtype != HR_I32 || cu_seqlens->rank != 1 || cu_seqlens->shape[0] < 2)
    return hr_refuse(reason, HR_FAILED, "'cu_seqlens' must be i32 [batch + 1]");
  const int32_t *ends = (const int32_t *)(uintptr_t)cu_seqlens->data;
  const int64_t tokens = spec->batch;
  spec->batch = cu_seqlens->shape[0] - 1;
  if (ends[0] != 0 || ends[spec->batch] != tokens) {
    return hr_refuse(reason, HR_FAILED, "'cu_seqlens' must run from 0 to the number of rows, %ld",
                     tokens);
  }
  double longest = 0;
  for (int64_t i = 0; i < spec->batch; i++) longest = fmax(longest, (double)ends[i + 1] - ends[i]);
  spec->axes[DELTA_SEQ_LEN] = longest;
  return HR_OK;
}

hr_status delta_read_scan_axes(hr_case *spec, const hr_file *file, hr_reason *reason) {
  if (file->tensor(file, "state").rank) {
    return hr_refuse(reason, HR_FAILED,
                     "a scan must call its starting state 'initial_state', not 'state'");
  }
  const hr_tensor cu_seqlens = file->tensor(file, "cu_seqlens");
  if (read_widths(spec, file, hr_present(&cu_seqlens) ? 3 : 4, reason) != HR_OK) return HR_FAILED;
  spec->axes[DELTA_HAS_INITIAL_STATE] = file->tensor(file, "initial_state").rank > 0;
  if (hr_present(&cu_seqlens)) return read_lengths(spec, &cu_seqlens, reason);
  spec->axes[DELTA_SEQ_LEN] = (double)file->tensor(file, "q").shape[1];
  return HR_OK;
}
