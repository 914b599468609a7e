/* Modules, functions, tensor maps and launches. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/cubin.h"
#include "tests/standin/standin.h"

enum { SHARED_WITHOUT_OPT_IN = 48 << 10, MAX_PARAMETERS = 256, PARAMETER_BYTES = 32764 };

struct CUmod_st {
  standin_object object;
  sim_module *sim;
};

struct CUfunc_st {
  standin_object object;
  const sim_function *sim;
  int max_dynamic_shared;
  bool large_clusters;
  char entry[128];
};

static void write_jit_log(unsigned count, const CUjit_option *options, void **values) {
  char *log = NULL;
  size_t bytes = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = values[i];
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) bytes = (uintptr_t)values[i];
  }
  if (log) snprintf(log, bytes, "%s", sim_message(standin_current->sim));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  ENTER();
  TRY(standin_wait());
  const int cc = standin_current->card->config.cc, built_for = cubin_architecture(image);
  /* 8.7 is an embedded card, which runs only cubins of its own. */
  if (built_for && (built_for / 10 != cc / 10 || built_for > cc || (cc == 87 && built_for != cc))) {
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  const char *ptx = built_for ? cubin_source(image) : image;
  REQUIRE(ptx, CUDA_ERROR_INVALID_IMAGE);
  standin_log(built_for ? "# loaded a cubin for sm_%d\n" : "# loaded PTX\n", built_for);
  sim_module *loaded = NULL;
  char *spoiled = standin_spoil_ptx(ptx);
  if (spoiled) ptx = spoiled;
  const sim_status status = sim_load_module(standin_current->sim, ptx, strlen(ptx), &loaded);
  free(spoiled);
  if (status == SIM_INVALID || status == SIM_UNSUPPORTED_ARCH) {
    write_jit_log(count, options, values);
    sim_clear_fault(standin_current->sim);
    return CUDA_ERROR_INVALID_PTX;
  }
  TRY(standin_result(status));
  *module = standin_new(OBJECT_MODULE, sizeof **module);
  (*module)->sim = loaded;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER();
  REQUIRE(standin_owns(module, OBJECT_MODULE), CUDA_ERROR_INVALID_HANDLE);
  TRY(standin_wait());
  sim_unload_module(standin_current->sim, module->sim);
  standin_delete(module);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *entry) {
  ENTER();
  REQUIRE(standin_owns(module, OBJECT_MODULE), CUDA_ERROR_INVALID_HANDLE);
  TRY(standin_wait()); /* as lazy loading may */
  const sim_function *found = NULL;
  const sim_status status = sim_find_function(standin_current->sim, module->sim, entry, &found);
  if (status == SIM_INVALID) return CUDA_ERROR_NOT_FOUND;
  TRY(standin_result(status));
  *function = standin_new(OBJECT_FUNCTION, sizeof **function);
  (*function)->sim = found;
  (*function)->max_dynamic_shared = SHARED_WITHOUT_OPT_IN - (int)sim_static_shared_bytes(found);
  snprintf((*function)->entry, sizeof(*function)->entry, "%s", entry);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  ENTER();
  REQUIRE(standin_owns(function, OBJECT_FUNCTION), CUDA_ERROR_INVALID_HANDLE);
  if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) {
    *value = (int)sim_static_shared_bytes(function->sim);
    return CUDA_SUCCESS;
  }
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_INVALID_VALUE);
  *value = standin_current->card->config.threads_per_block;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  ENTER();
  REQUIRE(standin_owns(function, OBJECT_FUNCTION), CUDA_ERROR_INVALID_HANDLE);
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
    function->large_clusters = value;
    return CUDA_SUCCESS;
  }
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE);
  const int limit = standin_current->card->config.shared_per_block;
  REQUIRE(value >= 0 && value + (int)sim_static_shared_bytes(function->sim) <= limit,
          CUDA_ERROR_INVALID_VALUE);
  function->max_dynamic_shared = value;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  ENTER();
  REQUIRE(standin_owns(function, OBJECT_FUNCTION), CUDA_ERROR_INVALID_HANDLE);
  if (index >= (size_t)sim_parameter_count(function->sim)) return CUDA_ERROR_INVALID_VALUE;
  *offset = 0;
  for (size_t i = 0; i < index; i++) *offset += sim_parameter_bytes(function->sim, (int)i);
  if (bytes) *bytes = sim_parameter_bytes(function->sim, (int)index);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *dims, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *element_strides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  ENTER();
  REQUIRE(standin_current->card->config.cc >= 90, CUDA_ERROR_NOT_SUPPORTED);
  REQUIRE((uintptr_t)encoded % 64 == 0 && rank >= 1 && rank <= SIM_TENSOR_MAP_RANK,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(type <= CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
              interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
              promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
          CUDA_ERROR_INVALID_VALUE);
  sim_tensor_map map = {.address = (uintptr_t)address,
                        .element = (sim_element)type, /* they are in the same order */
                        .rank = (int)rank,
                        .swizzle_bytes = swizzle ? 16 << swizzle : 0,
                        .fill_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
  for (cuuint32_t i = 0; i < rank; i++) {
    REQUIRE(element_strides[i] == 1, CUDA_ERROR_INVALID_VALUE);
    map.dims[i] = dims[i];
    map.box[i] = box[i];
    if (i > 0) map.stride_bytes[i - 1] = strides[i - 1];
  }
  TRY(standin_result(sim_encode_tensor_map(standin_current->sim, &map, (uint8_t *)encoded)));
  if (standin_has(standin_current->card, "tensor_map_bit")) encoded->opaque[1] |= 1 << 21;
  return CUDA_SUCCESS;
}

typedef struct {
  sim_launch_config config;
  double speed;
  const char *entry;
  char parameters[PARAMETER_BYTES]; /* end to end; only what is used is copied */
} queued_launch;

static sim_status finish_launch(void *payload) {
  const queued_launch *launch = payload;
  const sim_counters used = sim_take_counters(standin_current->sim);
  const uint64_t sectors = used.global_read_sectors + used.global_write_sectors;
  standin_spend((double)(used.tensor_flops + 64 * used.instructions) / launch->speed,
                32 * (double)sectors / launch->speed);
  standin_log("# %s read %lu bytes and wrote %lu\n", launch->entry, 32 * used.global_read_sectors,
              32 * used.global_write_sectors);
  TRY(standin_after_launch(launch->entry, launch->parameters));
  standin_wait_for_watcher(launch->entry);
  return standin_pull_host_memory();
}

/* Longer than any case needs at the made-up speeds, since a result above its ceiling is wrong. */
static sim_status spend_idly(void *unused) {
  (void)unused;
  standin_spend(1e15, 0);
  return SIM_OK;
}

static sim_status queue_launch(sim_stream *stream, void *payload) {
  if (standin_is_idle()) return sim_call(standin_current->sim, stream, spend_idly, NULL);
  queued_launch *launch = payload;
  sim_launch_config config = launch->config;
  void *arguments[MAX_PARAMETERS];
  char *next = launch->parameters;
  for (int i = 0; i < sim_parameter_count(config.function); i++) {
    arguments[i] = next;
    next += sim_parameter_bytes(config.function, i);
  }
  config.arguments = arguments;
  TRY(sim_call(standin_current->sim, stream, standin_push_host_memory, NULL));
  TRY(sim_launch(standin_current->sim, stream, &config));
  return sim_call(standin_current->sim, stream, finish_launch, payload);
}

/* STANDIN_SPEED is TEXT:FACTOR, for the entries whose names hold TEXT. */
static double speed_of(const char *entry) {
  const char *setting = standin_text("STANDIN_SPEED", ":1");
  const size_t length = strcspn(setting, ":");
  return memmem(entry, strlen(entry), setting, length) ? strtod(setting + length + 1, NULL) : 1;
}

static CUresult submit_launch(CUfunction function, sim_launch_config config, CUstream stream,
                              void **arguments, void **extra) {
  REQUIRE(standin_owns(function, OBJECT_FUNCTION), CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(config.dynamic_shared_bytes <= (unsigned)function->max_dynamic_shared,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(
      function->large_clusters || config.cluster[0] * config.cluster[1] * config.cluster[2] <= 8,
      CUDA_ERROR_INVALID_CLUSTER_SIZE);
  const int count = sim_parameter_count(function->sim);
  REQUIRE(!extra && (arguments || count == 0) && count <= MAX_PARAMETERS, CUDA_ERROR_INVALID_VALUE);
  standin_log("# launched %s\n", function->entry);
  queued_launch launch;
  launch.entry = function->entry;
  launch.speed = speed_of(function->entry);
  launch.config = config;
  launch.config.function = function->sim;
  size_t used = 0;
  for (int i = 0; i < count; i++) {
    const size_t bytes = sim_parameter_bytes(function->sim, i);
    REQUIRE(used + bytes <= PARAMETER_BYTES, CUDA_ERROR_INVALID_VALUE);
    memcpy(launch.parameters + used, arguments[i], bytes);
    used += bytes;
  }
  return standin_submit(stream, queue_launch, &launch, offsetof(queued_launch, parameters) + used);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
  ENTER();
  const sim_launch_config config = {.grid = {grid_x, grid_y, grid_z},
                                    .block = {block_x, block_y, block_z},
                                    .dynamic_shared_bytes = shared_bytes};
  return submit_launch(function, config, stream, arguments, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *given, CUfunction function, void **arguments,
                          void **extra) {
  ENTER();
  sim_launch_config config = {.grid = {given->gridDimX, given->gridDimY, given->gridDimZ},
                              .block = {given->blockDimX, given->blockDimY, given->blockDimZ},
                              .dynamic_shared_bytes = given->sharedMemBytes};
  for (const CUlaunchAttribute *at = given->attrs; at < given->attrs + given->numAttrs; at++) {
    if (at->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      memcpy(config.cluster, &at->value.clusterDim, sizeof config.cluster);
      continue;
    }
    REQUIRE(at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            CUDA_ERROR_INVALID_VALUE);
    config.dependent = at->value.programmaticStreamSerializationAllowed;
  }
  if (config.dependent) standin_log("# the next launch is dependent\n");
  return submit_launch(function, config, given->hStream, arguments, extra);
}
