#include "harness/run/check/case_runner.h"
#include "harness/run/commands/commands.h"

static void take_row(const result *row, const kernel *planned, const verdict *answer, void *out) {
  (void)planned;
  (void)answer;
  sink_add(out, row);
}

exit_code plan_cases(const hr_handle *work, const destination *to, diagnostic *error) {
  sink *out = destination_open_sink(to, work->name, SINK_PLAN, error);
  case_runner one = {
      .options = &work->options, .kernels = &work->kernels, .finish = take_row, .data = out};
  for (int i = 0; out && i < work->cases.count; i++) {
    for (one.device = work->devices.items; one.device < work->devices.items + work->devices.count;
         one.device++) {
      case_runner_plan(&one, &work->cases.items[i].spec);
    }
  }
  return sink_close(out, out != NULL, error);
}
