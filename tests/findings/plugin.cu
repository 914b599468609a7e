// The example plugin's kernel, and after it one that has a finding.
#define headroom_plugin example_plugin
#include "examples/cuda_plugin/plugin.cu"
#undef headroom_plugin

#include <string>

#include "kernels.cuh"

__device__ int scratch[64];

__global__ void spoil_unless_in_order(unsigned short *out) {
  if (sample::last_block != 3) *out = 0xffff;
}

static hr_status enqueue_variant(const hr_kernel *self, const void *problem, hr_device *device,
                                 hr_address workspace, hr_stream given, hr_reason *reason) {
  const std::string name = self->name;
  const auto stream = cudaStream_t(given);
  const hr_status status = enqueue(self, problem, device, workspace, given, reason);
  int *out;
  cudaGetSymbolAddress(reinterpret_cast<void **>(&out), scratch);
  if (name == "hazard") sample::split_barrier<<<1, 64, 0, stream>>>(out);
  if (name == "race") sample::racy<64><<<1, 64, 0, stream>>>(out, false);
  if (name == "assumes_order") {
    const hr_address output = static_cast<const hr_prefill_problem *>(problem)->out.data;
    sample::note_last_block<<<4, 1, 0, stream>>>();
    spoil_unless_in_order<<<1, 1, 0, stream>>>(reinterpret_cast<unsigned short *>(output));
  }
  return status;
}

static hr_status supports_all(const hr_kernel *, const void *, const hr_limits *, hr_reason *) {
  return HR_OK;
}

static const hr_kernel *variant(const char *name) {
  static hr_kernel variants[3], *next = variants;
  *next = {.size = sizeof(hr_kernel),
           .name = name,
           .op = "prefill",
           .supports = supports_all,
           .enqueue = enqueue_variant};
  return next++;
}

static const hr_kernel *const listed[] = {variant("hazard"), variant("race"),
                                          variant("assumes_order"), nullptr};

extern "C" const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, listed};
