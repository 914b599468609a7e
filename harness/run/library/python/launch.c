/* A launch. It runs on a thread of its own, so that Python can go on handling signals, and ends as
 * a row. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "harness/base/text.h"
#include "harness/devices/cuda/driver/launch.h"
#include "harness/result/result_json.h"
#include "harness/run/library/python/device.h"
#include "harness/run/resources.h"

enum { WAIT_NANOSECONDS = 20000000, NANOSECONDS = 1000000000, STACK_BYTES = 8 << 20 };

/* As device/launching.py packs it. */
typedef struct {
  uint32_t grid[3], block[3], cluster[3];
  uint32_t shared_bytes, cooperative, dependent;
  int32_t registers, spill_bytes; /* -1 if not known */
} launch_shape;

typedef struct {
  python_device *device;
  CUfunction function;
  CUstream stream;
  launch_shape shape;
  char *arguments;          /* one after another, with no padding */
  const uint64_t *buffers;  /* up to a 0 */
  const char *const *names; /* of each of those */
  pthread_t thread;
  bool joined, has_run;
  result row;
  python_failure failure;
  sim_reruns reruns;
  line_table lines;
  char *output;
  size_t output_bytes;
} python_launch;

static CUresult submit(python_launch *self) {
  const launch_shape *shape = &self->shape;
  CUfunction function = self->function;
  CUlaunchAttribute attributes[] = {
      {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = (int)shape->cooperative},
      {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
       .value.programmaticStreamSerializationAllowed = (int)shape->dependent},
      {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
       .value.clusterDim = {shape->cluster[0], shape->cluster[1], shape->cluster[2]}}};
  const CUlaunchConfig config = {shape->grid[0],      shape->grid[1],
                                 shape->grid[2],      shape->block[0],
                                 shape->block[1],     shape->block[2],
                                 shape->shared_bytes, self->stream,
                                 attributes,          sizeof attributes / sizeof *attributes};
  const int count = sim_parameter_count(function->code);
  void **arguments = (void **)calloc(count + 1, sizeof *arguments);
  if (!arguments) return CUDA_ERROR_OUT_OF_MEMORY;
  arguments[0] = self->arguments;
  for (int i = 0; i < count; i++)
    arguments[i + 1] = (char *)arguments[i] + sim_parameter_bytes(function->code, i);
  /* The caller has opted in to all that the card allows, as Triton does. */
  const CUresult error =
      cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, true)
          ?: cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                (int)shape->shared_bytes)
          ?: cuLaunchKernelEx(&config, function, arguments, NULL);
  free((void *)arguments);
  return error;
}

static void start_row(python_launch *self) {
  CUfunction function = self->function;
  const launch_shape *shape = &self->shape;
  result *row = &self->row;
  function->exact_registers = shape->registers > 0;
  if (function->exact_registers) function->registers = shape->registers;
  sim_launch_config launch = {.function = function->code,
                              .dynamic_shared_bytes = shape->shared_bytes};
  memcpy(launch.block, shape->block, sizeof launch.block);
  footprint taken = function_footprint(function, &launch);
  taken.spill_bytes = shape->spill_bytes;
  row->device = self->device->identity;
  row->error_over_tolerance = NAN;
  TEXT_SET(row->kernel_hash, "%016lx", function->module->code_hash);
  resources_complete(&row->resources, &taken, active->limits);
  resources_name_target(row, &taken);
}

static void name_buffers(const python_launch *self, bool named) {
  for (int i = 0; self->buffers[i]; i++)
    sim_alias_buffer(active->sim, self->buffers[i], named ? self->names[i] : NULL);
}

static CUresult run_kernel(python_launch *self) {
  const CUresult error = submit(self);
  if (error) return error;
  sim_context *sim = active->sim;
  name_buffers(self, true);
  sim_forget_findings(sim);
  const CUresult fault = driver_check(sim_advance(sim, NULL));
  name_buffers(self, false);
  /* Once the kernel runs, a bad operand is its own fault, and no longer the caller's input. */
  if (self->device->failure.status == SIM_INVALID) self->device->failure.status = SIM_TRAP;
  self->has_run = true;
  self->reruns = sim_latest_reruns(sim);
  const sim_counters counters = sim_take_counters(sim);
  if (!fault) self->row.counters = simulated_counters(counters);
  if (active->device->config.counts_lines)
    sim_take_lines(sim, fault ? NULL : line_table_add, &self->lines);
  return fault;
}

static void *run(void *data) {
  python_launch *self = data;
  python_device *device = self->device;
  python_enter(device);
  start_row(self);
  device->row = &self->row;
  device->output = open_memstream(&self->output, &self->output_bytes);
  const CUresult error = device->output ? run_kernel(self) : CUDA_ERROR_OUT_OF_MEMORY;
  if (device->output) fclose(device->output);
  device->output = NULL;
  python_leave(device, error, &self->failure);
  return NULL;
}

static bool start_thread(python_launch *self) {
  sigset_t all;
  sigset_t before;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  sigfillset(&all);
  sigdelset(&all, SIGSEGV); /* Python's faulthandler should hear of that */
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = pthread_create(&self->thread, &attributes, run, self) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

/* All that is given must last until hr_py_end_launch. */
const char *hr_py_start_launch(python_device *device, CUfunction function, CUstream stream,
                               const launch_shape *shape, char *arguments, const uint64_t *buffers,
                               const char *const *names, python_launch **launch) {
  python_launch *self = malloc(sizeof *self);
  if (self)
    *self = (python_launch){device, function, stream, *shape, arguments, buffers, .names = names};
  if (self && start_thread(self)) {
    *launch = self;
    return NULL;
  }
  free(self);
  return python_describe(&(python_failure){.status = SIM_NO_MEMORY,
                                           .reason = "no thread can be started for the launch"});
}

/* Waits a moment for its end, and returns whether that has come. */
bool hr_py_await_launch(python_launch *self) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += WAIT_NANOSECONDS;
  until =
      (struct timespec){until.tv_sec + until.tv_nsec / NANOSECONDS, until.tv_nsec % NANOSECONDS};
  return self->joined = self->joined || pthread_timedjoin_np(self->thread, NULL, &until) == 0;
}

static json_object *describe(python_launch *self) {
  python_failure *failure = &self->failure;
  if (failure->status) self->row.outcome = simulated_outcome(failure->status, failure->reason);
  json_object *object = json_object_new_object();
  json_object_object_add(object, "row", result_to_json(&self->row));
  json_object_object_add(object, "lines", line_table_take(&self->lines));
  json_object_object_add(object, "output",
                         json_object_new_string_len(self->output ?: "", (int)self->output_bytes));
  json_set_text(object, "failure", python_describe(failure));
  json_set_integer(object, "last_schedule", self->has_run ? self->reruns.last + 1 : 0);
  json_set_integer(object, "differing_schedule",
                   self->reruns.differing ? self->reruns.differing + 1 : 0);
  return object;
}

/* Stops it if it still runs, frees it, and describes it as a JSON object. */
const char *hr_py_end_launch(python_launch *self) {
  if (!self->joined) {
    sim_context *sim = self->device->context->sim;
    sim_set_interrupted(sim, true);
    pthread_join(self->thread, NULL);
    sim_set_interrupted(sim, false);
  }
  const host_modes modes = host_modes_reset();
  const char *answer = python_answer(describe(self));
  host_modes_restore(&modes);
  free(self->output);
  free(self);
  return answer;
}
