/* Judges a call's outputs as `replay` judges a file's own, but always on every row. */
#include <math.h>

#include "harness/cases/ops/case_review.h"
#include "harness/run/library/python/operators/call.h"
#include "harness/run/options.h"

static bool check_readable(const safetensors *file, diagnostic *error) {
  for (const safetensors_entry *entry = file->entries; entry < file->entries + file->count;
       entry++) {
    if (entry->count && !entry->data)
      return bad_input(error, "tensor '%s' has no host copy", entry->name);
  }
  return true;
}

static bool check_affordable(op_call *call, diagnostic *error) {
  const double asked = json_object_get_double(json_get(call->request, "reference_flops"));
  const double most = run_options_reference_flops(&(run_options){.reference_flops = asked});
  if (call->load.flops <= most) return true;
  call->error_kind = "unchecked";
  return no_verdict(error,
                    "the float64 reference would take %.3g FLOPs, and reference_flops is %.3g; "
                    "raise that, or judge fewer heads at a time",
                    call->load.flops, most);
}

static bool judge(op_call *call, diagnostic *error) {
  if (!check_affordable(call, error) || !check_readable(&call->file, error)) return false;
  workload_free(&call->load);
  if (!case_file_load(&builtin_ops, &call->file, &call->load, error)) return false;
  if (!case_review_has_expected(&call->load)) return bad_input(error, "no output is given");
  verdict answer;
  if (!case_review_judge_expected(&call->file, &call->load, &(judge_request){0}, &answer))
    return out_of_memory(error);
  const double factor = json_object_get_double(json_get(call->request, "tolerance"));
  const bool wrong = verdict_is_wrong(&answer, factor);
  if (!wrong && answer.undefined_rows > 0) {
    call->error_kind = "unchecked";
    *error = (diagnostic){.code = EXIT_NO_VERDICT};
    verdict_append_undefined(&answer, error->text, sizeof error->text);
    return false;
  }
  json_set_bool(call->reply, "wrong", wrong);
  json_set_real(call->reply, "error_over_tolerance", answer.error_over_tolerance / factor);
  json_set_text(call->reply, "worst", answer.worst);
  return true;
}

char *hr_py_op_judge(const char *request) { return op_call_serve(request, judge); }
