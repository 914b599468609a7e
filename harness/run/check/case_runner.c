#include "harness/run/check/case_runner.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "harness/base/text.h"
#include "harness/devices/cuda/exec/plugin_runtime.h"
#include "harness/run/check/blas_load.h"
#include "harness/run/check/ranks.h"
#include "harness/run/python/call.h"
#include "harness/run/python/plugins.h"
#include "harness/run/resources.h"
#include "reference/cublas/blas.h"

/* The first is some minutes of simulation. Past the second, a GPU's output is sampled. */
static const double MAX_SIMULATED_FLOPS = 1e11;
static const double MAX_FULLY_CHECKED_FLOPS = 4e9;

typedef struct {
  const case_runner *runner;
  workload *whole;
  workload *local;
  workload rank;
  result row;         /* what all the case's rows share */
  op_problem problem; /* with no addresses */
  int count;
  const kernel *kernels[REGISTRY_MAX_KERNELS];
  result_resources resources[REGISTRY_MAX_KERNELS];
  bool invalid_plans[REGISTRY_MAX_KERNELS];
} prepared;

static void name_kernel(const case_runner *self, const kernel *named, result *row) {
  char words[sizeof row->key + 8];
  TEXT_SET(words, "run %s", row->key);
  TEXT_SET(row->kernel, "%s", named ? named->api->name : "");
  run_options_reproducer(self->options, self->words ? self->words : words,
                         !named || named->from_plugin, row);
}

void case_runner_start_row(const case_runner *self, const test_case *spec, result *row) {
  *row = (result){.position = self->position,
                  .seed = case_get(spec, SEED),
                  .device = self->device->identity,
                  .error_over_tolerance = NAN};
  TEXT_SET(row->op, "%s", spec->op->name);
  case_name(spec, row->name, sizeof row->name);
  case_key(spec, row->key, sizeof row->key);
  json_object *axes = case_to_json(spec);
  TEXT_SET(row->case_json, "%s", json_line(axes));
  json_object_put(axes);
  name_kernel(self, NULL, row);
}

static bool refuse(prepared *self, result_status status, const char *reason) {
  outcome_set(&self->row.outcome, status, FAULT_NONE, "%s", reason);
  return false;
}

static bool describe(prepared *self) {
  const op *of = self->whole->spec.op;
  const int ranks = (int)case_get(&self->whole->spec, TP);
  diagnostic why;
  self->local = ranks > 1 ? &self->rank : self->whole;
  if (!case_shard(&self->whole->spec, &self->rank.spec, &why))
    return refuse(self, STATUS_UNSUPPORTED, why.text);
  if ((!self->whole->buffer_count && !op_describe(self->whole)) ||
      (ranks > 1 && !op_describe(&self->rank))) {
    return refuse(self, STATUS_UNCHECKED, "the host ran out of memory");
  }
  if (ranks > 1 && !ranks_check(self->whole, self->local, ranks, &why))
    return refuse(self, STATUS_WRONG, why.text);
  self->row.flops = self->local->flops;
  self->row.bytes = self->local->bytes;
  const op_kv_cache cache = of->kv_cache ? of->kv_cache(self->local) : (op_kv_cache){0};
  self->row.kv_heads_per_rank = cache.heads;
  self->row.kv_cache_bytes_per_rank = cache.bytes;
  return true;
}

/* The refusal worth showing: what a flag would mend, else that of the most general kernel. */
static void note_refusal(prepared *self, const kernel *refuser, hr_status status,
                         const hr_reason *reason) {
  if (self->row.outcome.status == STATUS_NOT_BUILT && status != HR_NOT_BUILT) return;
  refuse(self, status == HR_NOT_BUILT ? STATUS_NOT_BUILT : STATUS_UNSUPPORTED, reason->text);
  name_kernel(self->runner, refuser, &self->row);
}

static bool choose_kernels(prepared *self) {
  const registry *all = self->runner->kernels;
  const hr_limits *limits = &self->runner->device->limits;
  const char *names = self->runner->options->kernels;
  self->local->spec.op->bind(self->local, workload_offset_views(self->local), &self->problem);

  outcome_set(&self->row.outcome, STATUS_UNSUPPORTED, FAULT_NONE, "no chosen kernel implements %s",
              self->row.op);
  plugin_runtime_select(self->runner->device);
  bool supported = false;
  for (const kernel *candidate = all->items; candidate < all->items + all->count; candidate++) {
    if (strcasecmp(candidate->api->op, self->row.op) != 0 || !registry_selects(names, candidate))
      continue;
    /* A baseline that nobody asked for must not hide that nothing is under test. */
    const bool counts = *names || candidate->api->role != HR_ROLE_BASELINE;
    launch_plan plan;
    hr_reason reason;
    const hr_status status = kernel_supports(candidate, &self->problem, limits, &plan, &reason);
    /* An invalid plan gets a row of its own, or another kernel's pass would hide it. */
    if (status == HR_OK || plan.invalid) {
      self->invalid_plans[self->count] = plan.invalid;
      self->resources[self->count] =
          plan.invalid ? (result_resources){0} : resources_of(&plan, limits);
      self->kernels[self->count++] = candidate;
      supported |= counts;
    } else if (counts) {
      note_refusal(self, candidate, status, &reason);
    }
    launch_plan_free(&plan);
  }
  if (supported) name_kernel(self->runner, self->kernels[self->count - 1], &self->row);
  return supported;
}

static bool prepare(prepared *self, const case_runner *of, workload *whole) {
  self->runner = of;
  self->whole = whole;
  self->count = 0;
  self->rank = (workload){0};
  case_runner_start_row(of, &whole->spec, &self->row);
  return describe(self) && choose_kernels(self);
}

static void explain_invalid_plan(const prepared *self, int index, result_outcome *outcome) {
  launch_plan plan;
  hr_reason reason;
  kernel_supports(self->kernels[index], &self->problem, &self->runner->device->limits, &plan,
                  &reason);
  launch_plan_free(&plan);
  outcome_set(outcome, STATUS_UNCHECKED, FAULT_NONE, "%s", reason.text);
}

static result row_for(const prepared *self, int index, result_status status) {
  result row = self->row;
  row.outcome = (result_outcome){.status = status};
  if (self->invalid_plans[index]) explain_invalid_plan(self, index, &row.outcome);
  row.resources = self->resources[index];
  name_kernel(self->runner, self->kernels[index], &row);
  return row;
}

void case_runner_plan(const case_runner *self, const test_case *spec) {
  workload whole = {.spec = *spec};
  prepared state;
  const bool ok = prepare(&state, self, &whole);
  if (!ok) self->finish(&state.row, NULL, NULL, self->data);
  for (int i = 0; ok && i < state.count; i++) {
    const kernel *one = state.kernels[i];
    result row = row_for(&state, i, STATUS_PLANNED);
    const bool takes = !one->python ||
                       python_supports(one, self->options, state.local, self->device, &row.outcome);
    self->finish(&row, takes ? one : NULL, NULL, self->data);
  }
  workload_free(&state.rank);
  workload_free(&whole);
}

static bool is_sampled(const prepared *self) {
  const double most =
      fmin(MAX_FULLY_CHECKED_FLOPS, run_options_reference_flops(self->runner->options));
  return !self->runner->device->limits.simulated && self->whole->flops > most;
}

static bool check_size(prepared *self) {
  const bool simulated = self->runner->device->limits.simulated;
  /* The simulator keeps a copy of the buffers, and shadows of it. A witness has outputs too. */
  const double bytes = workload_touched_bytes(self->whole) * (simulated ? 4 : 1) +
                       (is_sampled(self) ? workload_output_bytes(self->whole) : 0);
  const double host_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  char reason[160] = "";
  if (simulated && self->runner->gpu_only) {
    TEXT_SET(reason, "the suite marks this case for GPUs only");
  } else if (simulated && self->whole->flops > MAX_SIMULATED_FLOPS) {
    TEXT_SET(reason, "too large to simulate: %.3g FLOPs, and the limit is %.3g; use a GPU",
             self->whole->flops, MAX_SIMULATED_FLOPS);
  } else if (bytes > host_bytes) {
    TEXT_SET(reason, "it needs %.1f GB of host memory, and the host has %.1f", bytes / 1e9,
             host_bytes / 1e9);
  }
  return !*reason || refuse(self, STATUS_UNSUPPORTED, reason);
}

static bool make_inputs(prepared *self) {
  diagnostic error;
  const bool loaded = self->whole->buffers[0].host != NULL;
  if ((loaded || op_make_inputs(self->whole)) &&
      (self->local == self->whole || workload_allocate(self->local, &error))) {
    return true;
  }
  return refuse(self, STATUS_UNCHECKED, "the host ran out of memory");
}

static bool open_session(prepared *self, device_session *on) {
  diagnostic error;
  if (!on->device)
    on->device = device_open(self->runner->device, self->runner->options->threads, &error);
  return on->device || refuse(self, STATUS_UNCHECKED, error.text);
}

static void take_detour(const case_runner *self, case_runner_detour kind, const result *row) {
  if (self->detour) self->detour(kind, row, self->data);
}

static void start_loading(const case_runner *self, const test_case *spec) {
  result row;
  case_runner_start_row(self, spec, &row);
  outcome_set(&row.outcome, STATUS_UNCHECKED, FAULT_NONE, "loading cuBLAS did not finish");
  take_detour(self, DETOUR_LOAD, &row);
}

/* Asking the baseline whether it supports a case would otherwise do this. */
static void open_blas(const case_runner *self, const test_case *spec) {
  hr_reason unused;
  start_loading(self, spec);
  blas_available(&self->device->limits, &unused);
  take_detour(self, DETOUR_END, NULL);
}

/* False, with the row's outcome set, where it failed. Timing needs cuBLAS for its ceiling. */
static bool load_blas(const prepared *self, const kernel *candidate, device_session *on,
                      result *row) {
  const bool baseline = candidate->api->role == HR_ROLE_BASELINE;
  const bool needed =
      baseline || is_sampled(self) || self->runner->options->timing.mode != TIMING_OFF;
  if (!needed || on->blas_loaded || on->device->info.limits.simulated) return true;
  on->blas_loaded = true;
  start_loading(self->runner, &self->whole->spec);
  const bool ok = blas_load(on->device);
  take_detour(self->runner, DETOUR_END, NULL);
  const result_outcome *failure = &on->device->failure;
  if (ok) return true;
  blas_give_up(failure->reason);
  if (baseline && !candidate->from_plugin) {
    row->outcome = *failure;
  } else if (on->device->poisoned) {
    outcome_set(&row->outcome, STATUS_UNCHECKED, FAULT_NONE, "loading cuBLAS: %s", failure->reason);
  } else {
    fprintf(stderr, "headroom: note: going on without cuBLAS: %s\n", failure->reason);
    return true;
  }
  return false;
}

/* False, with the row's outcome set, where it failed. */
static bool load_python(const case_runner *self, const kernel *candidate, result *row) {
  if (!candidate->python) return true;
  result stopped = *row;
  outcome_set(&stopped.outcome, STATUS_UNCHECKED, FAULT_NONE,
              "importing the Python plugins did not finish");
  take_detour(self, DETOUR_LOAD, &stopped);
  const bool ok = python_plugins_interpreter(candidate->plugins, self->device, &row->outcome);
  take_detour(self, DETOUR_END, NULL);
  return ok;
}

static const kernel *choose_witness(const prepared *self, int index, witness *other) {
  const case_runner *of = self->runner;
  const witness_search search = {of->kernels, of->options->kernels, of->options->witnesses,
                                 &self->problem, &of->device->limits};
  return witness_choose(other, &search, self->kernels[index]);
}

/* False, with the row's outcome set, where the witness has left the device unusable. */
static bool run_witness(const prepared *self, int index, const kernel_check *setup, witness *other,
                        result *row) {
  const kernel *chosen = choose_witness(self, index, other);
  if (chosen == other->kernel) return true;
  other->kernel = NULL;
  if (!chosen) return true;
  result stopped = *row;
  outcome_set(&stopped.outcome, STATUS_UNCHECKED, FAULT_NONE,
              "%s, which it is compared with, did not finish", chosen->api->name);
  take_detour(self->runner, DETOUR_WITNESS, &stopped);
  const result_outcome outcome = kernel_check_run_unjudged(setup, chosen);
  if (outcome.status == STATUS_PASS) {
    witness_keep(other, chosen, self->whole);
    return true;
  }
  TEXT_SET(other->absence, "%s, which it is compared with, failed: %.250s", chosen->api->name,
           outcome.reason);
  if (!setup->session->device->poisoned) return true;
  outcome_set(&row->outcome, STATUS_UNCHECKED, FAULT_NONE, "%s", other->absence);
  return false;
}

static void run_kernels(const prepared *self, device_session *on) {
  const case_runner *of = self->runner;
  witness other = {0};
  const kernel_check setup = {on, of->options, self->whole, self->local,
                              is_sampled(self) ? &other : NULL};
  for (int i = of->first_kernel; i < self->count && !on->device->poisoned; i++) {
    const kernel *candidate = self->kernels[i];
    result row = row_for(self, i, STATUS_UNCHECKED);
    verdict answer = {0};
    if (!self->invalid_plans[i] && load_blas(self, candidate, on, &row) &&
        load_python(of, candidate, &row) &&
        (!setup.witness || run_witness(self, i, &setup, &other, &row))) {
      if (of->begin) of->begin(&row, of->data);
      kernel_check_run(&setup, candidate, &row, &answer);
    }
    of->finish(&row, candidate, &answer, of->data);
    /* This saves running it again. After timing, a plugin's outputs are those for other inputs. */
    if (setup.witness && row.outcome.status == STATUS_PASS && !candidate->from_plugin &&
        i + 1 < self->count && choose_witness(self, i + 1, &other) == candidate) {
      witness_keep(&other, candidate, self->whole);
    }
  }
  witness_free(&other);
}

void case_runner_run(const case_runner *self, workload *whole, device_session *on) {
  prepared state;
  if (!on->device && !self->device->limits.simulated) open_blas(self, &whole->spec);
  const bool supported = prepare(&state, self, whole);
  if (supported && self->first_kernel >= state.count) {
    /* The last kernel ended the previous worker, and nothing is left to do. */
  } else if (supported && check_size(&state) && open_session(&state, on) && make_inputs(&state)) {
    run_kernels(&state, on);
  } else {
    self->finish(&state.row, NULL, NULL, self->data);
  }
  workload_free(&state.rank);
}
