/* Prefill kernels that each go wrong in one way, by wrapping the real one. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/api/hr_attention.h"
#include "kernels/common/launch_plan.h"
#include "kernels/prefill/prefill.h"

typedef enum {
  SCALE_OFF,
  NO_MASK_PAST_70,
  WRONG_WINDOW,
  ZEROS,
  NO_WRITES,
  CHANGES_INPUT,
  WRITES_PAST_END,
  WRITES_BETWEEN_ROWS,
  WRITES_FAR_FROM_ROWS,
  CRASHES,
  EXITS,
  HANGS,
  FAILS,
  PRINTS,
} flaw;

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  launch_plan plan;
  (void)self;
  const hr_status status = launch_plan_make(&plan, &prefill_mma_kernel, problem, limits, 0, reason);
  launch_plan_free(&plan);
  return status;
}

/* The environment names it, so that one kernel can be right in a base and wrong in a head. */
static bool is_wrong_window(int32_t window) {
  const char *named = getenv("WRONG_WINDOW");
  return named && strtol(named, NULL, 10) == window;
}

/* See tests/clock/stopped_clock.c. */
static void hang(void) {
  const char *hang_file = getenv("CLOCK_HANG_FILE");
  if (hang_file) close(creat(hang_file, 0600));
  pause();
}

static hr_status enqueue(const hr_kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  const flaw kind = *(const flaw *)self->data;
  hr_prefill_problem changed = *(const hr_prefill_problem *)problem;
  const hr_tensor *out = &changed.out;
  const uint64_t out_bytes = (uint64_t)(out->shape[0] * out->stride[0]) * 2;
  (void)workspace;
  switch (kind) {
    case SCALE_OFF: changed.options.scale *= 1.01F; break;
    case NO_MASK_PAST_70: changed.options.causal &= changed.max_q_len <= 70; break;
    case WRONG_WINDOW: changed.options.window += is_wrong_window(changed.options.window); break;
    case NO_WRITES: return HR_OK;
    case CRASHES: raise(SIGKILL); break;
    case EXITS: _exit(0);
    case HANGS: hang(); break;
    case FAILS: return hr_refuse(reason, HR_FAILED, "<a & \"b\">");
    case PRINTS: puts("a plugin's own output"); break;
    default: break;
  }
  const hr_status status =
      launch_plan_enqueue(&prefill_mma_kernel, &changed, device, 0, stream, reason);
  if (status != HR_OK) return status;
  switch (kind) {
    case ZEROS: return device->fill(device, stream, out->data, 0, out_bytes);
    case CHANGES_INPUT: return device->fill(device, stream, changed.k.data + 6, 0, 2);
    case WRITES_PAST_END: return device->fill(device, stream, out->data + out_bytes, 0, 2);
    case WRITES_BETWEEN_ROWS:
      return device->fill(device, stream, out->data + out->shape[2] * 2, 0, 2);
    case WRITES_FAR_FROM_ROWS: /* for layout=spread: a little before the second row */
      return device->fill(device, stream, out->data + out->stride[0] * 2 - 8192, 0, 2);
    default: return HR_OK;
  }
}

#define FLAWED(label, kind)                                                       \
  &(const hr_kernel) {                                                            \
    .size = sizeof(hr_kernel), .name = (label), .op = "prefill", .priority = 100, \
    .data = &(const flaw){kind}, .supports = supports, .enqueue = enqueue         \
  }

static const hr_kernel *const kernels[] = {
    FLAWED("scale_off", SCALE_OFF),
    FLAWED("no_mask_past_70", NO_MASK_PAST_70),
    FLAWED("wrong_window", WRONG_WINDOW),
    FLAWED("zeros", ZEROS),
    FLAWED("no_writes", NO_WRITES),
    FLAWED("changes_input", CHANGES_INPUT),
    FLAWED("writes_past_end", WRITES_PAST_END),
    FLAWED("writes_between_rows", WRITES_BETWEEN_ROWS),
    FLAWED("writes_far_from_rows", WRITES_FAR_FROM_ROWS),
    FLAWED("crashes", CRASHES),
    FLAWED("exits", EXITS),
    FLAWED("hangs", HANGS),
    FLAWED("fails", FAILS),
    FLAWED("prints", PRINTS),
    NULL,
};

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
