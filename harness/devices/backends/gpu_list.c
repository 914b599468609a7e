#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "harness/devices/backends/driver.h"
#include "harness/devices/backends/gpu.h"
#include "harness/devices/backends/monitor.h"
#include "kernels/common/architectures.h"

#define QUERY(why, call, ...) answered(driver.call(__VA_ARGS__), #call, why)

static bool answered(CUresult code, const char *call, diagnostic *why) {
  return code == CUDA_SUCCESS || no_verdict(why, "%s: %s", call, driver_error_text(code));
}

static bool read_limits(CUdevice card, hr_limits *limits, diagnostic *why) {
  int major = 0, minor = 0, l2_bytes = 0;
  size_t memory_bytes = 0;
  const struct {
    CUdevice_attribute attribute;
    int *value;
  } queries[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->multiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &limits->shared_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
       &limits->shared_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, &limits->shared_reserved_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &limits->threads_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &limits->threads_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, &limits->blocks_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, &limits->registers_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &l2_bytes},
  };
  for (int i = 0; i < COUNT_OF(queries); i++) {
    if (!QUERY(why, cuDeviceGetAttribute, queries[i].value, queries[i].attribute, card)) {
      return false;
    }
  }
  if (!QUERY(why, cuDeviceTotalMem, &memory_bytes, card) ||
      !QUERY(why, cuDeviceGetName, limits->name, sizeof limits->name, card)) {
    return false;
  }
  limits->size = sizeof *limits;
  limits->cc = major * 10 + minor;
  limits->l2_bytes = l2_bytes;
  limits->memory_bytes = (int64_t)memory_bytes;
  return true;
}

static void format_uuid(const CUuuid *uuid, result_device *identity) {
  /* As nvidia-smi prints it, and CUDA_VISIBLE_DEVICES takes it. */
  TEXT_SET(identity->uuid, "%s", strstr(identity->name, " MIG ") ? "MIG" : "GPU");
  for (int i = 0; i < COUNT_OF(uuid->bytes); i++) {
    const bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    TEXT_APPEND(identity->uuid, "%s%02x", dash ? "-" : "", (unsigned char)uuid->bytes[i]);
  }
}

static void format_driver(int version, result_device *identity) {
  char release[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
  hr_reason ignored;
  if (monitor_start(&ignored) &&
      nvml.nvmlSystemGetDriverVersion(release, sizeof release) == NVML_SUCCESS) {
    TEXT_SET(identity->driver, "%s, ", release);
  }
  TEXT_APPEND(identity->driver, "CUDA %d.%d", version / 1000, version % 1000 / 10);
}

static bool describe(int ordinal, int version, device_info *info, diagnostic *why) {
  *info = (device_info){.ordinal = ordinal};
  CUdevice card = 0;
  CUuuid uuid;
  if (!QUERY(why, cuDeviceGet, &card, ordinal) || !read_limits(card, &info->limits, why) ||
      !QUERY(why, cuDeviceGetUuid, &uuid, card)) {
    return failed_at(why, "gpu:%d", ordinal);
  }
  architecture_set_features(&info->limits);
  info->identity.cc = info->limits.cc;
  TEXT_SET(info->identity.id, "gpu:%d", ordinal);
  TEXT_SET(info->identity.name, "%s", info->limits.name);
  format_uuid(&uuid, &info->identity);
  format_driver(version, &info->identity);
  return true;
}

int gpu_list(device_info *infos, int capacity, diagnostic *why) {
  int version = 0;
  int count = 0;
  const driver_state state = driver_start(&version, why);
  if (state != DRIVER_READY) return state == DRIVER_NO_GPU ? 0 : -1;
  if (!QUERY(why, cuDeviceGetCount, &count)) return -1;
  if (count == 0) diagnostic_set(why, EXIT_NO_VERDICT, "the NVIDIA driver shows no device");
  if (count > capacity) count = capacity;
  for (int i = 0; i < count; i++) {
    if (!describe(i, version, &infos[i], why)) return -1;
  }
  return count;
}

const char *gpu_toolkit_version(void) {
  static char version[16];
  TEXT_SET(version, "%d.%d", CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
  return version;
}
