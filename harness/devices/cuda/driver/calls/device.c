/* Starting the driver, and questions about it and its devices. */
#include <stdio.h>

#include "harness/devices/cuda/driver/function.h"
#include "harness/devices/cuda/driver/owner.h"

/* Programs divide by clocks and bus widths, so they get round ones that describe no card. */
enum { NOMINAL_KHZ = 1000000, NOMINAL_BUS_BITS = 256 };

/* What is not listed is a feature that the device lacks. */
static int attribute_value(const hr_limits *limits, CUdevice_attribute attribute) {
  const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
      [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = limits->threads_per_block,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = limits->threads_per_block,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = limits->threads_per_block,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = HR_MAX_GRID_X,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = HR_MAX_GRID_YZ,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = HR_MAX_GRID_YZ,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = FUNCTION_DEFAULT_SHARED_BYTES,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = limits->shared_per_block,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] =
          limits->shared_per_multiprocessor,
      [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = limits->shared_reserved_per_block,
      [CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = 64 << 10,
      [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
      [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = INT32_MAX,
      [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = limits->registers_per_multiprocessor,
      [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = limits->registers_per_multiprocessor,
      [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = limits->threads_per_multiprocessor,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = limits->blocks_per_multiprocessor,
      [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = limits->multiprocessors,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = limits->cc / 10,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = limits->cc % 10,
      [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
      [CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT] = 32,
      [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = (int)limits->l2_bytes,
      [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = NOMINAL_KHZ,
      [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = NOMINAL_KHZ,
      [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = NOMINAL_BUS_BITS,
      [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 2,
      [CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH] = limits->tma,
      [CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED] = limits->tma,
      [CU_DEVICE_ATTRIBUTE_GPU_OVERLAP] = 1,
      [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
      [CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = 1,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED] = 1,
      [CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
      [CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] = 1,
      [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
      [CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED] = 1,
      [CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = 1,
      [CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED] = 1,
      [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
      [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
      [CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED] = 1,
      [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1};
  return values[attribute];
}

static int count_devices(void) {
  int count = 0;
  while (owner.device(count)) count++;
  return count;
}

static CUresult initialize(void) {
  driver.initialized = owner.device(0) != NULL;
  return driver.initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static CUresult give_text(char *target, int size, const char *text) {
  if (!target || size <= 0) return CUDA_ERROR_INVALID_VALUE;
  snprintf(target, size, "%s", text);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  return DRIVER_ENTRY(NEEDS_NOTHING, driver_require(!flags) ?: initialize());
}

CUresult cuDriverGetVersion(int *version) {
  return DRIVER_ENTRY(NEEDS_NOTHING,
                      DRIVER_ANSWER(version, owner.version ? owner.version() : CUDA_VERSION));
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  return DRIVER_ANSWER(name, driver_error_name(error)) ?: driver_require(*name);
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  return DRIVER_ANSWER(text, driver_error_meaning(error)) ?: driver_require(*text);
}

CUresult cuDeviceGetCount(int *count) {
  return DRIVER_QUERY(DRIVER_ANSWER(count, count_devices()));
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return DRIVER_QUERY(context_check_device(ordinal) ?: DRIVER_ANSWER(device, ordinal));
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device)
                          ?: give_text(name, size, owner.device(device)->limits.name));
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device)
                          ?: give_text(text, size, owner.device(device)->bus_id));
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device)
                          ?: DRIVER_ANSWER(uuid, owner.device(device)->uuid));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device)
                          ?: DRIVER_ANSWER(bytes, owner.device(device)->limits.memory_bytes));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device) ?: driver_require(attribute && attribute < CU_DEVICE_ATTRIBUTE_MAX) ?: DRIVER_ANSWER(value, attribute_value(&owner.device(device)->limits, attribute)));
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
  return cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
             ?: cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}
