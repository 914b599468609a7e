#include "harness/devices/backends/gpu_launch.h"

#include "harness/base/text.h"
#include "harness/devices/backends/gpu_module.h"

enum { MAX_BLOCK_Z = 64, PORTABLE_CLUSTER_BLOCKS = 8, MAX_CLUSTER_BLOCKS = 16 };

static bool within(device *gpu, const char *what, uint64_t need, uint64_t least, uint64_t limit) {
  if (need >= least && need <= limit) return true;
  outcome_set(&gpu->failure, STATUS_FAULT, FAULT_LAUNCH_LIMIT,
              "%s: the launch asks for %lu; the range is %lu to %lu", what, need, least, limit);
  return false;
}

/* The driver would only say "invalid argument". */
static bool check_limits(device *gpu, const gpu_function *function, const hr_launch *launch) {
  const uint32_t *grid = launch->grid, *block = launch->block;
  const uint64_t most = gpu->info.limits.threads_per_block;
  return within(gpu, "grid x", grid[0], 1, HR_MAX_GRID_X) &&
         within(gpu, "grid y", grid[1], 1, HR_MAX_GRID_YZ) &&
         within(gpu, "grid z", grid[2], 1, HR_MAX_GRID_YZ) &&
         within(gpu, "block x", block[0], 1, most) && within(gpu, "block y", block[1], 1, most) &&
         within(gpu, "block z", block[2], 1, MAX_BLOCK_Z) &&
         within(gpu, "threads in a block", (uint64_t)block[0] * block[1] * block[2], 1,
                function->max_threads) &&
         within(gpu, "bytes of shared memory",
                (uint64_t)launch->shared_bytes + function->static_shared_bytes, 0,
                gpu->info.limits.shared_per_block);
}

static bool check_arguments(device *gpu, const gpu_function *function, const hr_launch *launch) {
  gpu->bad_launch = true;
  if (launch->argument_count != function->parameter_count) {
    outcome_set(&gpu->failure, STATUS_FAULT, FAULT_CRASH, "%s takes %u arguments, not %u",
                launch->entry, function->parameter_count, launch->argument_count);
    return false;
  }
  for (uint32_t i = 0; i < launch->argument_count; i++) {
    const hr_argument *argument = &launch->arguments[i];
    const size_t bytes = argument->tensor_map ? sizeof(CUtensorMap) : argument->bytes;
    if (bytes == function->parameter_bytes[i]) continue;
    outcome_set(&gpu->failure, STATUS_FAULT, FAULT_CRASH,
                "argument %u of %s has %zu bytes, not %zu", i, launch->entry,
                function->parameter_bytes[i], bytes);
    return false;
  }
  gpu->bad_launch = false;
  return true;
}

static bool opt_in_to_shared(device *gpu, gpu_function *function, int bytes) {
  if (bytes <= function->dynamic_shared_bytes) return true;
  if (!GPU_CALL(gpu, cuFuncSetAttribute, function->handle,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes)) {
    return false;
  }
  function->dynamic_shared_bytes = bytes;
  return true;
}

static bool prepare_cluster(device *gpu, const gpu_function *function, const hr_launch *launch,
                            const uint32_t cluster[3]) {
  if (!cluster[0]) return true;
  uint64_t blocks = 1;
  for (int i = 0; i < 3; i++) {
    blocks *= cluster[i];
    if (!within(gpu, "blocks in a cluster", blocks, 1, MAX_CLUSTER_BLOCKS)) return false;
    if (launch->grid[i] % cluster[i] == 0) continue;
    outcome_set(&gpu->failure, STATUS_FAULT, FAULT_LAUNCH_LIMIT,
                "the grid's %u blocks in %c are no multiple of the cluster's %u", launch->grid[i],
                'x' + i, cluster[i]);
    return false;
  }
  return blocks <= PORTABLE_CLUSTER_BLOCKS ||
         GPU_CALL(gpu, cuFuncSetAttribute, function->handle,
                  CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

static CUtensorMapSwizzle swizzle_of(int32_t bytes) {
  switch (bytes) {
    case 0: return CU_TENSOR_MAP_SWIZZLE_NONE;
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return (CUtensorMapSwizzle)-1; /* for the driver to refuse */
  }
}

/* On Blackwell, the driver can set bit 85 for a tensor under 128 KB that is not dense, and the card
 * then faults now and then. Like CUTLASS, this clears it for every tensor that small. It does so
 * with any driver, since the fault is still among the known issues of driver 595. */
static void mend_small_tensor_map(const hr_tensor_map *map, int cc, CUtensorMap *encoded) {
  double span_bytes = (double)map->dims[0] * hr_dtype_bytes(map->dtype); /* may exceed 64 bits */
  for (int i = 1; i < map->rank; i++) {
    span_bytes += (double)(map->dims[i] - 1) * (double)map->stride_bytes[i - 1];
  }
  if (cc >= 100 && span_bytes < 128 * 1024) encoded->opaque[1] &= ~(UINT64_C(1) << 21);
}

static bool encode_tensor_map(device *gpu, const hr_tensor_map *map, CUtensorMap *encoded) {
  static const CUtensorMapDataType types[] = {
      [HR_F16] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16, [HR_BF16] = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
      [HR_E4M3] = CU_TENSOR_MAP_DATA_TYPE_UINT8,  [HR_F32] = CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
      [HR_F64] = CU_TENSOR_MAP_DATA_TYPE_FLOAT64, [HR_I32] = CU_TENSOR_MAP_DATA_TYPE_INT32,
      [HR_I64] = CU_TENSOR_MAP_DATA_TYPE_INT64,   [HR_U8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
      [HR_E5M2] = CU_TENSOR_MAP_DATA_TYPE_UINT8};
  static const cuuint32_t every_element[HR_MAX_RANK] = {1, 1, 1, 1, 1};
  if (!gpu->info.limits.tma) {
    outcome_set(&gpu->failure, STATUS_FAULT, FAULT_UNSUPPORTED_ARCH,
                "tensor maps need compute capability 9.0 or later");
    return false;
  }
  void *data = (void *)(uintptr_t)map->data;
  if (GPU_CALL(gpu, cuTensorMapEncodeTiled, encoded, types[map->dtype], map->rank, data, map->dims,
               map->stride_bytes, map->box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
               swizzle_of(map->swizzle_bytes), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
               CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)) {
    mend_small_tensor_map(map, gpu->info.limits.cc, encoded);
    return true;
  }
  gpu->bad_launch = !gpu->poisoned;
  return false;
}

static CUresult launch_with_attributes(CUstream stream, CUfunction function,
                                       const hr_launch *launch,
                                       const hr_launch_attributes *attributes, void **arguments) {
  const uint32_t *grid = launch->grid, *block = launch->block, *cluster = attributes->cluster;
  CUlaunchAttribute list[2];
  unsigned count = 0;
  if (cluster[0]) {
    list[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                        .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
  }
  if (attributes->dependent) {
    list[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                        .value.programmaticStreamSerializationAllowed = 1};
  }
  const CUlaunchConfig config = {
      grid[0], grid[1], grid[2], block[0], block[1], block[2], launch->shared_bytes,
      stream,  list,    count};
  return driver.cuLaunchKernelEx(&config, function, arguments, NULL);
}

static bool queue(device *gpu, CUstream stream, CUfunction function, const hr_launch *launch,
                  const hr_launch_attributes *attributes) {
  void *arguments[HR_MAX_ARGUMENTS];
  CUtensorMap maps[HR_ARGUMENT_BYTES / sizeof(hr_tensor_map)];
  CUtensorMap *next_map = maps;
  for (uint32_t i = 0; i < launch->argument_count; i++) {
    arguments[i] = (char *)launch->argument_data + launch->arguments[i].offset;
    if (!launch->arguments[i].tensor_map) continue;
    hr_tensor_map map;
    memcpy(&map, arguments[i], sizeof map);
    if (!encode_tensor_map(gpu, &map, next_map)) return false;
    arguments[i] = next_map++;
  }
  if (!gpu_enter(gpu)) return false;
  const bool plain = !attributes->cluster[0] && !attributes->dependent;
  const CUresult code =
      plain ? driver.cuLaunchKernel(function, launch->grid[0], launch->grid[1], launch->grid[2],
                                    launch->block[0], launch->block[1], launch->block[2],
                                    launch->shared_bytes, stream, arguments, NULL)
            : launch_with_attributes(stream, function, launch, attributes, arguments);
  if (gpu_check(gpu, code, plain ? "cuLaunchKernel" : "cuLaunchKernelEx")) return true;
  /* Such as a block that is not the one that .reqntid asks for. */
  if (code == CUDA_ERROR_INVALID_VALUE || code == CUDA_ERROR_INVALID_CLUSTER_SIZE)
    gpu->failure.fault = FAULT_LAUNCH_LIMIT;
  return false;
}

bool gpu_launch(device *gpu, hr_stream stream, const hr_launch *launch,
                const hr_launch_attributes *attributes) {
  gpu_function *function = gpu_find_function(gpu, launch->image, launch->entry);
  if (!function) return false;
  device_note_image(gpu, launch->image);
  return check_arguments(gpu, function, launch) && check_limits(gpu, function, launch) &&
         opt_in_to_shared(gpu, function, (int)launch->shared_bytes) &&
         prepare_cluster(gpu, function, launch, attributes->cluster) &&
         queue(gpu, stream, function->handle, launch, attributes);
}
