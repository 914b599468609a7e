#include "harness/devices/backends/catalog.h"
#include "harness/devices/cuda/exec/plugin_runtime.h"
#include "harness/run/python/plugins.h"
#include "harness/run/workers/process.h"
#include "harness/run/workers/protocol.h"

static void report(report_kind kind, const result *row, bool baseline) {
  static worker_report packet;
  packet.kind = kind;
  packet.baseline = baseline;
  if (row) packet.row = *row;
  packet_send(WORKER_SOCKET, &packet, sizeof packet);
}

static void report_begin(const result *row, void *unused) {
  (void)unused;
  report(REPORT_BEGIN, row, false);
}

static void report_detour(case_runner_detour kind, const result *row, void *unused) {
  static const report_kind kinds[] = {[DETOUR_LOAD] = REPORT_LOADING,
                                      [DETOUR_WITNESS] = REPORT_WITNESS,
                                      [DETOUR_END] = REPORT_RESUMED};
  (void)unused;
  report(kinds[kind], row, false);
}

static void report_row(const result *row, const kernel *ran, const verdict *answer, void *unused) {
  (void)answer;
  (void)unused;
  report(REPORT_ROW, row, ran && ran->api->role == HR_ROLE_BASELINE);
}

bool worker_serve(diagnostic *error) {
  static run_options options;
  static registry kernels;
  static device_session benches[CATALOG_MAX_DEVICES];
  if (!process_receive_first(&options, sizeof options)) {
    return bad_input(error, "a worker is started by `headroom run`, not by hand");
  }
  diagnostic why;
  if (!run_options_load_kernels(&options, NULL, &kernels, &why)) {
    result refusal = {0};
    outcome_set(&refusal.outcome, STATUS_UNCHECKED, FAULT_NONE, "%s", why.text);
    report(REPORT_REFUSED, &refusal, false);
    return true;
  }
  report(REPORT_RESUMED, NULL, false);

  bool poisoned = false;
  for (worker_task task; !poisoned && packet_receive(WORKER_SOCKET, &task, sizeof task);) {
    if (!plugin_runtime_can_serve(&task.device)) {
      report(REPORT_POISONED, NULL, false);
      break;
    }
    python_plugins_stop(kernels.python, &task.device); /* the others' cases are over */
    const case_runner work = {.options = &options,
                              .kernels = &kernels,
                              .device = &task.device,
                              .position = task.position,
                              .gpu_only = task.gpu_only,
                              .first_kernel = task.first_kernel,
                              .begin = report_begin,
                              .finish = report_row,
                              .detour = report_detour};
    device_session *on = &benches[task.device_index];
    workload whole = {.spec = task.spec};
    whole.spec.op = op_table_find(&kernels.ops, task.op, error);
    if (!whole.spec.op) return false;
    case_runner_run(&work, &whole, on);
    workload_free(&whole);
    poisoned = on->device && on->device->poisoned;
    report(poisoned ? REPORT_POISONED : REPORT_DONE, NULL, false);
  }
  for (int i = 0; i < CATALOG_MAX_DEVICES; i++) device_session_close(&benches[i]);
  python_plugins_free(kernels.python);
  return true;
}
