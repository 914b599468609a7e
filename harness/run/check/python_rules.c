#include "harness/run/check/python_rules.h"

#include "harness/base/text.h"
#include "harness/run/python/call.h"

static bool omits(const python_kernel *function, const hr_tensor_spec *spec) {
  if (!tensor_is_output(spec)) return false;
  char list[sizeof function->omits + 2];
  char name[sizeof function->omits + 2];
  TEXT_SET(list, ",%s,", function->omits);
  TEXT_SET(name, ",%s,", tensor_result_name(spec));
  return strstr(list, name) != NULL;
}

bool python_rules_begin(const kernel_check *check, const kernel *candidate) {
  if (!candidate->python) return true;
  workload_tensor *tensors = check->whole->tensors;
  for (int i = 0; i < check->whole->tensor_count; i++)
    tensors[i].omitted = omits(candidate->python, &tensors[i].spec);
  device *on = check->session->device;
  return python_supports(candidate, check->options, check->local, &on->info, &on->failure);
}

static void add_note(result_outcome *outcome, const char *subject, const char *note) {
  TEXT_APPEND(outcome->reason, "%s%s%s", *outcome->reason ? "; " : "", subject, note);
}

void python_rules_end(const kernel_check *check, const kernel *candidate, bool timed_with_host,
                      result *row) {
  if (!candidate->python) return;
  for (int i = 0; i < check->whole->tensor_count; i++) check->whole->tensors[i].omitted = false;
  result_outcome *outcome = &row->outcome;
  if (outcome->status != STATUS_PASS) return;
  if (row->device.simulated && !*row->kernel_hash) add_note(outcome, "", python_no_launch_note);
  if (*candidate->python->omits)
    add_note(outcome, candidate->python->omits, " is omitted, and so not checked");
  if (timed_with_host)
    add_note(outcome, "",
             "it waits for the device, so its time includes the host's part of the call");
}
