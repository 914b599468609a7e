#include "reference/cublas/baseline.h"

static const char module[] = "cublas_steps";

int64_t baseline_budget(const hr_limits *limits) {
  return baseline_min(INT64_C(1) << 30, limits->memory_bytes / 16);
}

hr_address baseline_carve(hr_address *cursor, int64_t bytes) {
  const hr_address start = *cursor;
  *cursor += baseline_round_up(bytes, 256);
  return start;
}

hr_status baseline_supports(const image_set *images, hr_dtype dtype, uint64_t temporaries,
                            const hr_limits *limits, hr_reason *reason) {
  /* The kernels number their threads in 32 bits. */
  const uint64_t most = UINT64_C(8) << 30;
  const hr_image *image = NULL;
  const hr_status status = blas_available(limits, reason);
  if (status != HR_OK) return status;
  if (dtype != HR_F16 && (dtype != HR_BF16 || !limits->bf16_mma)) {
    return hr_refuse(reason, HR_UNSUPPORTED, "cuBLAS has no %s product on compute capability %d.%d",
                     hr_dtype_name(dtype), limits->cc / 10, limits->cc % 10);
  }
  if (temporaries > most) {
    return hr_refuse(reason, HR_UNSUPPORTED, "needs %lu bytes of workspace; the limit is %lu",
                     temporaries, most);
  }
  return image_find(images, module, limits, &image, reason);
}

baseline_queue baseline_begin(const image_set *images, hr_device *device, hr_address workspace,
                              hr_stream stream, hr_reason *reason) {
  baseline_queue queue = {.reason = reason,
                          .device = device,
                          .stream = stream,
                          .temporaries = workspace + blas_workspace_bytes(device->limits)};
  queue.status = image_find(images, module, device->limits, &queue.image, reason);
  if (queue.status == HR_OK) {
    queue.status = blas_begin(device, stream, workspace, &queue.blas, reason);
  }
  return queue;
}

void baseline_launch(baseline_queue *queue, const char *entry, int64_t blocks, int threads,
                     const void *params, size_t bytes) {
  if (queue->status != HR_OK || blocks == 0) return;
  hr_launch launch;
  hr_launch_init(&launch, queue->image, entry, (uint32_t)blocks, threads, 0);
  hr_launch_add(&launch, params, bytes);
  queue->status = queue->device->launch(queue->device, queue->stream, &launch);
}

void baseline_spread(baseline_queue *queue, const char *entry, int64_t threads, const void *params,
                     size_t bytes) {
  enum { BLOCK = 256 };
  baseline_launch(queue, entry, (threads + BLOCK - 1) / BLOCK, BLOCK, params, bytes);
}

void baseline_multiply(baseline_queue *queue, const blas_product *product) {
  if (queue->status == HR_OK) queue->status = blas_multiply(queue->blas, product, queue->reason);
}

void baseline_multiply_add(baseline_queue *queue, const blas_product *product) {
  if (queue->status != HR_OK) return;
  queue->status = blas_multiply_add(queue->blas, product, queue->reason);
}
