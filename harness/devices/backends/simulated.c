#include "harness/devices/backends/simulated.h"

#include <stdlib.h>

#include "harness/base/array.h"
#include "kernels/common/images.h"

typedef struct {
  const hr_image *image;
  sim_module *module;
} loaded_module;

typedef struct {
  device base;
  sim_context *context;
  sim_config config; /* as it is between rows */
  const simulation_options *options;
  result *row;
  loaded_module *modules;
  int module_count;
} simulated;

sim_context *simulated_context(device *base) { return ((simulated *)base)->context; }

result_outcome simulated_outcome(sim_status status, const char *reason) {
  static const struct {
    result_status status;
    result_fault fault;
  } outcomes[] = {
      [SIM_INVALID] = {STATUS_FAULT, FAULT_CRASH},
      [SIM_NO_MEMORY] = {STATUS_UNSUPPORTED, FAULT_NONE},
      [SIM_UNCHECKED] = {STATUS_UNCHECKED, FAULT_NONE},
      [SIM_TIMEOUT] = {STATUS_TIMEOUT, FAULT_NONE},
      [SIM_OUT_OF_BOUNDS] = {STATUS_FAULT, FAULT_OUT_OF_BOUNDS},
      [SIM_MISALIGNED] = {STATUS_FAULT, FAULT_MISALIGNED},
      [SIM_UNINITIALIZED] = {STATUS_FAULT, FAULT_UNINITIALIZED},
      [SIM_RACE] = {STATUS_FAULT, FAULT_RACE},
      [SIM_DEADLOCK] = {STATUS_FAULT, FAULT_DEADLOCK},
      [SIM_LAUNCH_LIMIT] = {STATUS_FAULT, FAULT_LAUNCH_LIMIT},
      [SIM_UNSUPPORTED_ARCH] = {STATUS_FAULT, FAULT_UNSUPPORTED_ARCH},
      [SIM_TRAP] = {STATUS_FAULT, FAULT_CRASH},
      [SIM_ASSERT] = {STATUS_FAULT, FAULT_CRASH},
  };
  result_outcome outcome;
  outcome_set(&outcome, outcomes[status].status, outcomes[status].fault, "%s", reason);
  return outcome;
}

void simulated_fail(device *base, sim_status status, const char *reason) {
  base->failure = simulated_outcome(status, reason);
  base->bad_launch = status == SIM_INVALID;
  sim_clear_fault(simulated_context(base));
}

static bool check(device *base, sim_status status) {
  if (status) simulated_fail(base, status, sim_message(simulated_context(base)));
  return status == SIM_OK;
}

static bool check_stream(device *base, hr_stream stream) {
  if (stream == base->stream) return true;
  outcome_set(&base->failure, STATUS_WRONG, FAULT_NONE,
              "it works on another stream than the one that it is given");
  return false;
}

static bool refuse_launch(device *base, const char *entry, const char *cause) {
  outcome_set(&base->failure, STATUS_FAULT, FAULT_CRASH, "%s: %s", entry, cause);
  base->bad_launch = true;
  return false;
}

static bool find_module(simulated *self, const hr_image *image, sim_module **module) {
  for (int i = 0; i < self->module_count; i++) {
    *module = self->modules[i].module;
    if (self->modules[i].image == image) return true;
  }
  if (!image->ptx) {
    outcome_set(&self->base.failure, STATUS_UNCHECKED, FAULT_NONE,
                "the module has no PTX to simulate");
    return false;
  }
  if (!check(&self->base, sim_load_module(self->context, image->ptx, strlen(image->ptx), module)))
    return false;
  if (!device_check_target(&self->base, image)) {
    sim_unload_module(self->context, *module);
    return false;
  }
  loaded_module *cached = ARRAY_PUSH(self->modules, self->module_count);
  if (cached) *cached = (loaded_module){image, *module}; /* if not, it is only loaded again */
  return true;
}

static bool check_arguments(device *base, const sim_function *function, const hr_launch *launch) {
  char cause[128];
  if (sim_parameter_count(function) != (int)launch->argument_count) {
    snprintf(cause, sizeof cause, "it takes %d arguments, and was given %u",
             sim_parameter_count(function), launch->argument_count);
    return refuse_launch(base, launch->entry, cause);
  }
  for (int i = 0; i < (int)launch->argument_count; i++) {
    const size_t given =
        launch->arguments[i].tensor_map ? SIM_TENSOR_MAP_BYTES : launch->arguments[i].bytes;
    if (given == sim_parameter_bytes(function, i)) continue;
    snprintf(cause, sizeof cause, "argument %d has %zu bytes, and its parameter %zu", i, given,
             sim_parameter_bytes(function, i));
    return refuse_launch(base, launch->entry, cause);
  }
  return true;
}

static bool encode_tensor_map(device *base, const hr_tensor_map *from, uint8_t *encoded) {
  static const sim_element elements[] = {
      [HR_F16] = SIM_ELEMENT_F16, [HR_BF16] = SIM_ELEMENT_BF16, [HR_E4M3] = SIM_ELEMENT_U8,
      [HR_F32] = SIM_ELEMENT_F32, [HR_F64] = SIM_ELEMENT_F64,   [HR_I32] = SIM_ELEMENT_S32,
      [HR_I64] = SIM_ELEMENT_S64, [HR_U8] = SIM_ELEMENT_U8,     [HR_E5M2] = SIM_ELEMENT_U8};
  sim_tensor_map map = {.address = from->data,
                        .element = elements[from->dtype],
                        .rank = from->rank,
                        .swizzle_bytes = from->swizzle_bytes};
  memcpy(map.dims, from->dims, sizeof map.dims);
  memcpy(map.stride_bytes, from->stride_bytes, sizeof map.stride_bytes);
  memcpy(map.box, from->box, sizeof map.box);
  return check(base, sim_encode_tensor_map(simulated_context(base), &map, encoded));
}

/* Returns a thread's registers, or 0 if they are not known. */
static uint32_t note_footprint(device *base, const sim_function *function,
                               const hr_launch *launch) {
  image_resources used = {-1, -1, 0};
  image_resources_of(launch->image, launch->entry, &used);
  const uint64_t shared = launch->shared_bytes + sim_static_shared_bytes(function);
  footprint taken = footprint_of_launch(launch->block, shared, used.registers, used.spill_bytes);
  taken.target = sim_function_target(function, &taken.target_suffix);
  footprint_add(&base->launched, taken);
  return used.registers > 0 ? (uint32_t)used.registers : 0;
}

static bool launch_kernel(device *base, hr_stream stream, const hr_launch *launch,
                          const hr_launch_attributes *attributes) {
  simulated *self = (simulated *)base;
  sim_module *module = NULL;
  void *arguments[HR_MAX_ARGUMENTS];
  uint8_t maps[HR_MAX_ARGUMENTS][SIM_TENSOR_MAP_BYTES];
  sim_launch_config config = {.dynamic_shared_bytes = launch->shared_bytes,
                              .arguments = arguments,
                              .dependent = attributes->dependent != 0};
  device_note_image(base, launch->image);
  if (!check_stream(base, stream) || !find_module(self, launch->image, &module) ||
      !check(base, sim_find_function(self->context, module, launch->entry, &config.function)) ||
      !check_arguments(base, config.function, launch)) {
    return false;
  }
  for (uint32_t i = 0; i < launch->argument_count; i++) {
    arguments[i] = (char *)launch->argument_data + launch->arguments[i].offset;
    if (!launch->arguments[i].tensor_map) continue;
    hr_tensor_map map;
    memcpy(&map, arguments[i], sizeof map);
    if (!encode_tensor_map(base, &map, maps[i])) return false;
    arguments[i] = maps[i];
  }
  config.registers = note_footprint(base, config.function, launch);
  memcpy(config.grid, launch->grid, sizeof config.grid);
  memcpy(config.block, launch->block, sizeof config.block);
  memcpy(config.cluster, attributes->cluster, sizeof config.cluster);
  return check(base, sim_launch(self->context, stream, &config));
}

static hr_status fill(hr_device *api, hr_stream stream, hr_address target, uint8_t value,
                      uint64_t bytes) {
  device *base = (device *)api;
  if (!check_stream(base, stream)) return HR_FAILED;
  return check(base, sim_fill(simulated_context(base), stream, target, value, bytes)) ? HR_OK
                                                                                      : HR_FAILED;
}

static bool allocate(device *base, uint64_t bytes, const char *name, hr_address *address) {
  return check(base, sim_alloc(simulated_context(base), bytes, name, address));
}

/* Work that a failed launch left queued must not run on freed memory, or blame the next case. */
static void release(device *base, hr_address address) {
  if (sim_synchronize(simulated_context(base)) != SIM_OK) sim_clear_fault(simulated_context(base));
  check(base, sim_free(simulated_context(base), address));
}

static bool write_memory(device *base, hr_address target, const void *source, uint64_t bytes) {
  return check(base, sim_write(simulated_context(base), target, source, bytes));
}

static bool read_memory(device *base, void *target, hr_address source, uint64_t bytes) {
  return check(base, sim_check_result(simulated_context(base), source, bytes)) &&
         check(base, sim_read(simulated_context(base), target, source, bytes));
}

static bool synchronize(device *base) {
  return check(base, sim_synchronize_stream(simulated_context(base), base->stream));
}

result_counters simulated_counters(sim_counters taken) {
#define TAKE(index, name) [index] = taken.name,
  return (result_counters){true, {RESULT_COUNTERS(TAKE)}};
#undef TAKE
}

static void take_counters(device *base, result_counters *counters) {
  *counters = simulated_counters(sim_take_counters(simulated_context(base)));
}

static void add_finding(const sim_finding *finding, void *data) {
  const simulated *self = data;
  simulation_add_finding(self->options, finding, self->row);
}

void simulated_begin_row(device *base, const simulation_options *options, int schedule,
                         result *row) {
  if (!base->info.limits.simulated) return;
  simulated *self = (simulated *)base;
  sim_config config = self->config;
  simulation_configure(options, schedule, &config);
  config.notify = add_finding;
  config.notify_data = self;
  self->options = options;
  self->row = row;
  sim_reconfigure(self->context, &config);
  sim_forget_findings(self->context);
}

void simulated_end_row(device *base) {
  if (!base->info.limits.simulated) return;
  simulated *self = (simulated *)base;
  sim_reconfigure(self->context, &self->config);
  self->options = NULL;
}

bool simulated_take_lines(device *base, bool keeps) {
  const simulated *self = (simulated *)base;
  if (!base->info.limits.simulated || !self->options || !*self->options->lines_path) return true;
  line_table table = {0};
  sim_take_lines(self->context, keeps ? line_table_add : NULL, &table);
  if (!keeps || line_spool_put(self->options->lines_path, self->row, &table)) return true;
  outcome_set(&base->failure, STATUS_UNCHECKED, FAULT_NONE, "no memory for the lines' counters");
  return false;
}

static void close_device(device *base) {
  simulated *self = (simulated *)base;
  if (self->context) sim_destroy(self->context);
  free(self->modules);
  free(self);
}

/* Standard output may be taken by `--json -`. */
static void print_from_kernel(const char *text, size_t bytes, void *unused) {
  (void)unused;
  fwrite(text, 1, bytes, stderr);
}

sim_config simulated_config(const hr_limits *limits, int threads) {
  return (sim_config){
      .cc = limits->cc,
      .multiprocessors = limits->multiprocessors,
      .threads_per_block = limits->threads_per_block,
      .registers_per_multiprocessor = limits->registers_per_multiprocessor,
      .shared_per_block = limits->shared_per_block,
      .memory_bytes = (uint64_t)limits->memory_bytes,
      .host_threads = threads,
      .print = print_from_kernel,
  };
}

device *simulated_open(const device_info *info, int threads, diagnostic *error) {
  simulated *self = calloc(1, sizeof *self);
  if (self) {
    self->config = simulated_config(&info->limits, threads);
    self->base = (device){
        .api = device_api(&self->base, fill),
        .info = *info,
        .launch = launch_kernel,
        .alloc = allocate,
        .free = release,
        .write = write_memory,
        .read = read_memory,
        .synchronize = synchronize,
        .take_counters = take_counters,
        .close = close_device,
    };
    self->context = sim_create(&self->config);
    if (self->context) self->base.stream = sim_create_stream(self->context);
    if (self->base.stream) return &self->base;
    close_device(&self->base);
  }
  (void)out_of_memory(error);
  return NULL;
}
