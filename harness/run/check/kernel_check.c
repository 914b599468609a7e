#include "harness/run/check/kernel_check.h"

#include <math.h>
#include <unistd.h>

#include "harness/base/text.h"
#include "harness/devices/backends/simulated.h"
#include "harness/devices/cuda/exec/plugin_runtime.h"
#include "harness/run/check/device_buffers.h"
#include "harness/run/check/python_rules.h"
#include "harness/run/check/ranks.h"
#include "harness/run/python/call.h"
#include "harness/run/resources.h"

enum { OTHER_STREAMS_HEAD_START_US = 5000 };

void device_session_close(device_session *self) {
  if (self->timing) timing_close(self->timing);
  if (self->device) plugin_runtime_release(self->device);
  if (self->device) self->device->close(self->device);
  *self = (device_session){0};
}

/* Every step returns false with the cause in the device's `failure`. */
typedef struct {
  const kernel_check *check;
  const kernel *kernel;
  device *device;
  shard part;
  device_buffers buffers;
  op_problem problem;
  result *row;
  verdict *answer;
  bool unjudged;
  int schedule;
  uint64_t answer_to_zeros; /* a hash of the outputs, for a plugin's kernel */
  const char *disagreement; /* an output whose copies on two ranks differ, or NULL */
  int held_runs;            /* more than one shows that the kernel waited for the held stream */
} attempt;

static void bind_problem(attempt *self, const hr_tensor *views) {
  const workload *local = self->check->local;
  local->spec.op->bind(local, views, &self->problem);
}

static python_call call_of(const attempt *self) {
  return (python_call){.function = self->kernel,
                       .options = self->check->options,
                       .buffers = &self->buffers,
                       .schedule = self->schedule,
                       .row = self->row};
}

static bool enqueue(void *data) {
  attempt *self = data;
  const python_call call = call_of(self);
  if (self->kernel->python) return python_call_run(&call);
  device *on = self->device;
  hr_reason reason = {"the kernel's enqueue failed, and gave no reason"};
  if (self->kernel->needs_gpu && on->info.limits.simulated) {
    outcome_set(&on->failure, STATUS_UNCHECKED, FAULT_NONE,
                "a plugin on the CUDA runtime cannot use a GPU and the simulator in one replay; "
                "give them one at a time");
    return false;
  }
  if (self->kernel->from_plugin) plugin_runtime_begin(on);
  const hr_status status =
      kernel_enqueue(self->kernel, &self->problem, &on->api,
                     device_buffers_workspace(&self->buffers), on->stream, &reason);
  if (self->kernel->from_plugin) plugin_runtime_end(on, status != HR_OK);
  if (status == HR_OK) return on->failure.status == STATUS_PASS;
  if (on->failure.status == STATUS_PASS)
    outcome_set(&on->failure, STATUS_FAULT, FAULT_CRASH, "%s", reason.text);
  return false;
}

static bool collect(attempt *self) {
  if (!device_buffers_download(&self->buffers)) return false;
  if (!self->unjudged && !device_buffers_check(&self->buffers)) return false;
  if (self->part.ranks > 1)
    ranks_gather_outputs(self->check->whole, self->check->local, self->part, &self->disagreement);
  return true;
}

/* A plugin is first run on other inputs in the same buffers, so that replaying an output fails. */
static bool run_on_zeros(attempt *self, uint64_t *outputs_hash) {
  if (!device_buffers_set_inputs(&self->buffers, true) || !enqueue(self) ||
      !device_buffers_download(&self->buffers))
    return false;
  *outputs_hash = workload_hash_outputs(self->check->local);
  return true;
}

/* A Python function has a simulator of its own, whose counts the call brings back. */
static bool execute_counted_function(attempt *self) {
  python_call call = call_of(self);
  call.counts = self->part.rank == 0;
  return python_call_run(&call) && collect(self);
}

static bool execute_counted_kernel(attempt *self) {
  device *on = self->device;
  result_counters counters = {0};
  if (on->take_counters) on->take_counters(on, &counters); /* drops those of earlier work */
  simulated_take_lines(on, false);
  const bool ok = enqueue(self) && collect(self) && simulated_take_lines(on, self->part.rank == 0);
  if (on->take_counters) on->take_counters(on, &counters);
  if (ok && self->part.rank == 0) self->row->counters = counters;
  return ok;
}

static bool execute_rank(attempt *self) {
  device *on = self->device;
  device_buffers_close(&self->buffers);
  if (self->part.ranks > 1) ranks_cut_inputs(self->check->whole, self->check->local, self->part);
  bind_problem(self, workload_offset_views(self->check->local));
  const uint64_t workspace = kernel_workspace(self->kernel, &self->problem, &on->info.limits);
  if (!device_buffers_open(&self->buffers, on, self->check->local, workspace)) return false;
  bind_problem(self, self->buffers.views);
  if (self->kernel->from_plugin && !self->unjudged && !run_on_zeros(self, &self->answer_to_zeros))
    return false;
  if (!device_buffers_set_inputs(&self->buffers, false)) return false;
  if (self->schedule > 0) return enqueue(self) && collect(self);

  on->code_hash = 0;
  on->launched = (footprint){0};
  const bool ok =
      self->kernel->python ? execute_counted_function(self) : execute_counted_kernel(self);
  if (self->part.rank == 0)
    resources_complete(&self->row->resources, &on->launched, &on->info.limits);
  resources_name_target(self->row, &on->launched);
  if (on->code_hash) TEXT_SET(self->row->kernel_hash, "%016lx", on->code_hash);
  return ok;
}

static void fail_as_unchecked(attempt *self, const char *when) {
  const witness *other = self->check->witness;
  result_outcome *failure = &self->device->failure;
  outcome_set(failure, STATUS_UNCHECKED, FAULT_NONE,
              "%s%.3g%% of its rows are too many for float64 (--reference-flops), and ", when,
              100 * self->answer->unchecked_share);
  if (other->kernel) {
    TEXT_APPEND(failure->reason, "they differ from %s's", other->kernel->api->name);
  } else {
    TEXT_APPEND(failure->reason, "%s", other->absence);
  }
}

static bool judge(attempt *self, const char *when) {
  const workload *whole = self->check->whole;
  const run_options *options = self->check->options;
  const witness *other = self->check->witness;
  const double factor = self->kernel->from_plugin ? options->plugin_tolerance : 1;
  const judge_request request = {.sample = other != NULL,
                                 .witness = other && other->kernel ? &other->outputs : NULL,
                                 .tolerance_factor = factor,
                                 .reference_flops = run_options_reference_flops(options)};
  result_outcome *failure = &self->device->failure;
  if (!whole->spec.op->judge(whole, &request, self->answer)) {
    outcome_set(failure, STATUS_UNCHECKED, FAULT_NONE, "the reference ran out of memory");
    return false;
  }
  const double ratio = self->answer->error_over_tolerance / factor;
  self->row->error_over_tolerance = isfinite(ratio) ? ratio : NAN;
  self->row->judged_share = self->answer->judged_share;
  if (verdict_is_wrong(self->answer, factor)) {
    outcome_set(failure, STATUS_WRONG, FAULT_NONE, "%s%s", when, self->answer->worst);
    if (isfinite(ratio)) TEXT_APPEND(failure->reason, "; %.3g times the tolerance", ratio);
    return false;
  }
  if (self->answer->undefined_rows > 0) {
    outcome_set(failure, STATUS_UNCHECKED, FAULT_NONE, "%s", when);
    verdict_append_undefined(self->answer, failure->reason, sizeof failure->reason);
    return false;
  }
  if (self->disagreement) {
    outcome_set(failure, STATUS_UNCHECKED, FAULT_NONE,
                "%sranks that hold the same part of '%s' wrote different values, and only the "
                "last one's were judged",
                when, self->disagreement);
    return false;
  }
  if (!other || self->answer->unchecked_share == 0) return true;
  fail_as_unchecked(self, when);
  return false;
}

static bool is_deterministic(const attempt *self) {
  const test_case *spec = &self->check->whole->spec;
  return spec->op->is_deterministic && spec->op->is_deterministic(spec);
}

/* For outputs that pass, but are not those of the first run. */
static bool may_vary(attempt *self, const char *when) {
  if (!is_deterministic(self)) return true;
  outcome_set(&self->device->failure, STATUS_WRONG, FAULT_NONE,
              "%sits bits differ from the first run's, although deterministic=true", when);
  return false;
}

/* Outputs with the bytes that have passed already need no second judging. */
static bool judge_again(attempt *self, const char *when) {
  bool same = false;
  if (!device_buffers_compare_outputs(&self->buffers, &same)) return false;
  return same ? device_buffers_check(&self->buffers)
              : collect(self) && judge(self, when) && may_vary(self, when);
}

static bool judge_first_run(attempt *self) {
  const bool stale = self->kernel->from_plugin &&
                     workload_hash_outputs(self->check->local) == self->answer_to_zeros;
  return judge(
      self, stale ? "its outputs do not depend on its inputs: it replays old ones, or writes none; "
                  : "");
}

/* The inputs are those of the last run, and what a Python function returns is not yet copied. */
static bool enqueue_again(void *data) {
  attempt *self = data;
  const python_call call = call_of(self);
  return self->kernel->python ? python_call_repeat(&call) : enqueue(self);
}

static bool deliver(attempt *self) {
  const python_call call = call_of(self);
  return !self->kernel->python || python_call_deliver(&call);
}

/* While the stream is held, work on any other runs at once, and the poison then lands on top of it,
 * as do the inputs of an update in place. */
static bool enqueue_behind_poison(void *data) {
  attempt *self = data;
  self->held_runs++;
  if (!device_buffers_poison_outputs(&self->buffers) ||
      !device_buffers_queue_saved(&self->buffers) || !enqueue_again(self) || !deliver(self))
    return false;
  usleep(OTHER_STREAMS_HEAD_START_US);
  return true;
}

/* Unlike a C kernel, a Python function may, since so much of PyTorch does. */
static bool waits_for_device(const attempt *self) {
  return self->kernel->python && (self->kernel->python->synchronizes || self->held_runs > 1);
}

static bool keeps_to_its_stream(attempt *self) {
  const timing_work work = {.enqueue = enqueue_behind_poison, .data = self};
  result_outcome *failure = &self->device->failure;
  if (waits_for_device(self)) return true;
  if (!device_buffers_save_in_place(&self->buffers)) return false;
  if (!timing_run_held(self->check->session->timing, &work)) {
    if (failure->fault != FAULT_DEADLOCK || !waits_for_device(self)) return false;
    *failure = (result_outcome){0};
  }
  return judge_again(self, "it works on another stream than the one that it is given; ");
}

static bool still_computes(attempt *self) {
  const uint64_t timed = workload_hash_outputs(self->check->local);
  uint64_t now = 0;
  if (!run_on_zeros(self, &now)) return false;
  if (now != timed || timed == self->answer_to_zeros) return true;
  outcome_set(&self->device->failure, STATUS_WRONG, FAULT_NONE,
              "after timing, it replays an old output for new inputs");
  return false;
}

/* Timing has applied an update in place many times over, so such an op is judged on one more run.
 */
static bool rerun_if_in_place(attempt *self) {
  const workload *local = self->check->local;
  bool in_place = false;
  for (int i = 0; i < local->buffer_count; i++) in_place |= local->buffers[i].initial != NULL;
  return !in_place || (device_buffers_restore_in_place(&self->buffers) &&
                       device_buffers_poison_outputs(&self->buffers) && enqueue(self));
}

static bool measure(attempt *self, result_timing *timing) {
  const workload *local = self->check->local;
  const timing_work work = {enqueue_again, self, local->flops, local->bytes};
  timing_session *session = self->check->session->timing;
  if (!waits_for_device(self)) return timing_measure(session, &work, timing);
  if (self->check->options->timing.mode != TIMING_GRAPH)
    return timing_measure_unheld(session, &work, timing);
  outcome_set(&self->device->failure, STATUS_UNCHECKED, FAULT_NONE,
              "not timed: it waits for the device, which no graph can hold; use --timing cold");
  return false;
}

/* The outputs are poisoned again first, so that only work done while timing can pass. */
static bool time_and_judge(attempt *self) {
  device_session *on = self->check->session;
  const bool trusted = !self->kernel->from_plugin;
  result_timing timing = {0};
  if (!on->timing) on->timing = timing_open(self->device, &self->check->options->timing);
  const bool ok = on->timing && (trusted || keeps_to_its_stream(self)) &&
                  device_buffers_poison_outputs(&self->buffers) && measure(self, &timing) &&
                  deliver(self) && rerun_if_in_place(self) && judge_again(self, "after timing, ") &&
                  (trusted || still_computes(self));
  if (ok) self->row->timing = timing;
  return ok;
}

static attempt start_attempt(const kernel_check *self, const kernel *candidate, result *row) {
  self->session->device->failure = (result_outcome){0};
  return (attempt){.check = self,
                   .kernel = candidate,
                   .device = self->session->device,
                   .row = row,
                   .part = {0, (int)case_get(&self->whole->spec, TP)}};
}

static bool execute_ranks(attempt *self) {
  self->part.rank = 0;
  if (self->part.ranks > 1) ranks_clear_outputs(self->check->whole);
  bool ok = execute_rank(self);
  while (ok && self->part.rank + 1 < self->part.ranks) {
    self->part.rank++;
    ok = execute_rank(self);
  }
  return ok;
}

/* Outputs with the bytes that have passed already need no second judging. The row keeps the worst
 * error of all the schedules. */
static bool judge_schedule(attempt *self, uint64_t *passed_hash) {
  const uint64_t hash = workload_hash_outputs(self->check->whole);
  const double worst = self->row->error_over_tolerance;
  if (self->schedule > 0 && hash == *passed_hash && !self->disagreement) return true;
  *passed_hash = hash;
  *self->answer = (verdict){0};
  if (!judge_first_run(self)) return false;
  self->row->error_over_tolerance = fmax(worst, self->row->error_over_tolerance);
  return self->schedule == 0 || may_vary(self, "");
}

static bool passes_schedules(attempt *self) {
  const simulation_options *options = &self->check->options->simulation;
  const int least = is_deterministic(self) ? 2 : 1;
  const int schedules = options->schedules > least ? options->schedules : least;
  uint64_t passed_hash = 0;
  do {
    simulated_begin_row(self->device, options, self->schedule, self->row);
    const bool ok = execute_ranks(self) &&
                    (schedules > 1 ? judge_schedule(self, &passed_hash) : judge_first_run(self));
    if (!ok) {
      simulation_name_schedule(options, self->schedule, &self->device->failure);
      return false;
    }
  } while (++self->schedule < schedules);
  return true;
}

static void end_attempt(attempt *self, bool ok) {
  device *on = self->device;
  self->row->outcome = ok ? (result_outcome){.status = STATUS_PASS} : on->failure;
  if (!ok) on->synchronize(on); /* shows whether the failure has poisoned the device */
  device_buffers_close(&self->buffers);
  simulated_end_row(on);
}

void kernel_check_run(const kernel_check *self, const kernel *candidate, result *row,
                      verdict *answer) {
  attempt state = start_attempt(self, candidate, row);
  state.answer = answer;
  *answer = (verdict){0};
  const bool timed =
      !state.device->info.limits.simulated && self->options->timing.mode != TIMING_OFF;
  end_attempt(&state, python_rules_begin(self, candidate) && passes_schedules(&state) &&
                          (!timed || time_and_judge(&state)));
  python_rules_end(self, candidate, timed && waits_for_device(&state), row);
}

result_outcome kernel_check_run_unjudged(const kernel_check *self, const kernel *candidate) {
  result row = {0};
  attempt state = start_attempt(self, candidate, &row);
  state.unjudged = true;
  end_attempt(&state, python_rules_begin(self, candidate) && execute_ranks(&state));
  python_rules_end(self, candidate, false, &row);
  return row.outcome;
}
