#include <string.h>

#include "harness/run/check/case_runner.h"
#include "harness/run/commands/commands.h"

static void take_row(const result *row, const kernel *planned, const verdict *answer, void *out) {
  (void)planned;
  (void)answer;
  sink_add(out, row);
}

static void widen(int *width, const char *name) {
  const int length = (int)strlen(name);
  if (length > *width) *width = length;
}

static plan_widths widths_of(const hr_handle *work) {
  plan_widths widths = {0};
  for (int i = 0; i < work->devices.count; i++)
    widen(&widths.device, work->devices.items[i].identity.id);
  for (int i = 0; i < work->kernels.count; i++) {
    const kernel *each = &work->kernels.items[i];
    if (registry_selects(work->options.kernels, each)) widen(&widths.kernel, each->api->name);
  }
  return widths;
}

exit_code plan_cases(const hr_handle *work, const destination *to, diagnostic *error) {
  destination table = *to;
  table.sink.widths = widths_of(work);
  sink *out = destination_open_sink(&table, work->name, SINK_PLAN, error);
  case_runner one = {
      .options = &work->options, .kernels = &work->kernels, .finish = take_row, .data = out};
  for (int i = 0; out && i < work->cases.count; i++) {
    for (one.device = work->devices.items; one.device < work->devices.items + work->devices.count;
         one.device++) {
      case_runner_plan(&one, &work->cases.items[i].spec);
    }
  }
  const bool ok = out && (!work->model || model_work_report_fit(work->model, &work->devices, out,
                                                                to->sink.text, error));
  return sink_close(out, ok, error);
}
