// The example plugin's kernel, launched in ways that are right and wrong.
#define headroom_plugin example_plugin
#include "examples/cuda_plugin/plugin.cu"
#undef headroom_plugin

#include <cuda.h>

#include <string>

__global__ void touch(char *byte) { *byte = 0; }

__global__ void use_static_shared() {
  __shared__ volatile char bytes[4096];
  bytes[threadIdx.x] = 0;
}

static void make_wait(cudaStream_t follower, cudaStream_t leader) {
  static cudaEvent_t event;
  if (!event) cudaEventCreate(&event);
  cudaEventRecord(event, leader);
  cudaStreamWaitEvent(follower, event);
}

static int capability() {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  return device.major * 10 + device.minor;
}

static hr_status supports_variant(const hr_kernel *self, const void *, const hr_limits *limits,
                                  hr_reason *reason) {
  static const int first = capability();
  const int seen = self->name == std::string("keeps_memory") ? first : capability();
  cudaFuncAttributes attributes;
  if (cudaFuncGetAttributes(&attributes, touch))
    return hr_refuse(reason, HR_UNSUPPORTED, "no code");
  return seen == limits->cc ? HR_OK : hr_refuse(reason, HR_UNSUPPORTED, "it sees another device");
}

static void trap_by_driver(CUstream stream) {
  CUmodule module;
  CUfunction function;
  cuModuleLoadData(&module, ".version 8.0\n.target sm_75\n.address_size 64\n.entry stop() {trap;}");
  cuModuleGetFunction(&function, module, "stop");
  cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
}

static hr_status enqueue_variant(const hr_kernel *self, const void *problem, hr_device *device,
                                 hr_address workspace, hr_stream given, hr_reason *reason) {
  static cudaStream_t side;
  static char *kept;
  if (!side) cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  const std::string name = self->name;
  const auto handed = cudaStream_t(given);
  const hr_tensor &lse = static_cast<const hr_prefill_problem *>(problem)->lse;
  auto run_on = [&](cudaStream_t stream) {
    return enqueue(self, problem, device, workspace, stream, reason);
  };
  if (name == "default_stream") return run_on(nullptr);
  if (name == "overruns")
    touch<<<1, 1, 0, handed>>>(reinterpret_cast<char *>(lse.data) + (1 << 30));
  if (name == "too_much_shared") touch<<<1, 1, 1 << 20, handed>>>(nullptr);
  if (name == "sized") {
    const int bytes = atoi(getenv("DYNAMIC_SHARED_BYTES"));
    cudaFuncSetAttribute(use_static_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    use_static_shared<<<1, 32, bytes, handed>>>();
  }
  if (name == "traps_by_driver") trap_by_driver(handed);
  if (name == "missing_call") cudaIpcCloseMemHandle(nullptr);
  if (name == "keeps_memory") {
    if (!kept) cudaMalloc(&kept, 1);
    touch<<<1, 1, 0, handed>>>(kept);
  }
  if (name != "never_forks") make_wait(side, handed);
  const hr_status status = run_on(side);
  if (name == "races") cudaMemsetAsync(reinterpret_cast<void *>(lse.data), 1, 4, handed);
  if (name == "host_waits") cudaDeviceSynchronize();
  if (name != "never_joins" && name != "host_waits") make_wait(handed, side);
  return status;
}

static const hr_kernel *variant(const char *name) {
  static hr_kernel variants[16], *next = variants;
  *next = {.size = sizeof(hr_kernel),
           .name = name,
           .op = "prefill",
           .supports = supports_variant,
           .enqueue = enqueue_variant};
  return next++;
}

static const hr_kernel *const listed[] = {variant("forks_and_joins"),
                                          variant("keeps_memory"),
                                          variant("default_stream"),
                                          variant("never_forks"),
                                          variant("never_joins"),
                                          variant("host_waits"),
                                          variant("overruns"),
                                          variant("too_much_shared"),
                                          variant("missing_call"),
                                          variant("sized"),
                                          variant("traps_by_driver"),
                                          variant("races"),
                                          nullptr};

extern "C" const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, listed};
