#include "harness/devices/timing/ceilings.h"

#include "harness/base/random.h"
#include "reference/cublas/blas.h"

typedef struct {
  device *gpu;
  hr_dtype dtype;
  hr_address memory; /* the input, then the output, then any workspace */
  uint64_t input_bytes;
  int64_t side;
} ceiling_job;

static hr_dtype dtype_for(const device *gpu) {
  return gpu->info.limits.bf16_mma ? HR_BF16 : HR_F16;
}

/* Zeros would draw less power and run faster. The pattern's length is prime, so rows differ. */
static bool fill_with_noise(const ceiling_job *job) {
  enum { PATTERN = 65521 };
  device *gpu = job->gpu;
  uint16_t pattern[PATTERN];
  for (int i = 0; i < PATTERN; i++) {
    /* Either sign, and any magnitude from 1/8 to 2. */
    const uint64_t bits = random_bits(0, i);
    pattern[i] = job->dtype == HR_F16 ? 0x3000 | (bits & 0x8FFF) : 0x3E00 | (bits & 0x81FF);
  }
  uint64_t filled = job->input_bytes < sizeof pattern ? job->input_bytes : sizeof pattern;
  if (!gpu->write(gpu, job->memory, pattern, filled)) return false;
  for (; filled < job->input_bytes; filled *= 2) {
    const uint64_t left = job->input_bytes - filled;
    if (!GPU_CALL(gpu, cuMemcpyDtoDAsync, job->memory + filled, job->memory,
                  left < filled ? left : filled, gpu->stream)) {
      return false;
    }
  }
  return true;
}

static bool measure(sampler *source, const stopping_rule *rule, bool (*enqueue)(void *),
                    ceiling_job *job, uint64_t other_bytes, double *microseconds) {
  /* A card that throttles under this load has that ceiling. */
  const series_method method = {TIMING_COLD, *rule, .keep_throttled = true};
  const timing_work work = {.enqueue = enqueue, .data = job};
  device *gpu = source->gpu;
  result_timing timing;
  if (!gpu->alloc(gpu, job->input_bytes + other_bytes, "measuring the ceilings", &job->memory)) {
    return false;
  }
  const bool ok = fill_with_noise(job) && series_measure(source, &method, &work, &timing);
  gpu->free(gpu, job->memory);
  if (ok) *microseconds = timing.median_us;
  return ok;
}

static bool enqueue_copy(void *data) {
  const ceiling_job *job = data;
  return GPU_CALL(job->gpu, cuMemcpyDtoDAsync, job->memory + job->input_bytes, job->memory,
                  job->input_bytes, job->gpu->stream);
}

bool ceiling_copy_gbps(sampler *source, const stopping_rule *rule, double *gbps) {
  const hr_limits *limits = &source->gpu->info.limits;
  const int64_t wanted = 32 * limits->l2_bytes, most = limits->memory_bytes / 16;
  ceiling_job job = {source->gpu, dtype_for(source->gpu),
                     .input_bytes = (wanted < most ? wanted : most) / 4096 * 4096};
  double microseconds = 0;
  if (!measure(source, rule, enqueue_copy, &job, job.input_bytes, &microseconds)) return false;
  *gbps = 2 * (double)job.input_bytes / microseconds / 1e3;
  return true;
}

static bool enqueue_gemm(void *data) {
  const ceiling_job *job = data;
  device *gpu = job->gpu;
  const int64_t side = job->side;
  const uint64_t matrix_bytes = job->input_bytes / 2;
  const blas_product product = {.m = side,
                                .n = side,
                                .k = side,
                                .batch = 1,
                                .input = job->dtype,
                                .output = job->dtype,
                                .a = {job->memory, side},
                                .b = {job->memory + matrix_bytes, side, .transposed = true},
                                .c = {job->memory + 2 * matrix_bytes, side}};
  blas_handle *handle = NULL;
  hr_reason reason;
  if (!gpu_enter(gpu)) return false;
  if (blas_begin(&gpu->api, gpu->stream, job->memory + 3 * matrix_bytes, &handle, &reason) ==
          HR_OK &&
      blas_multiply(handle, &product, &reason) == HR_OK) {
    return true;
  }
  outcome_set(&gpu->failure, STATUS_FAULT, FAULT_CRASH, "%s", reason.text);
  return false;
}

bool ceiling_gemm_tflops(sampler *source, const stopping_rule *rule, double *tflops) {
  const hr_limits *limits = &source->gpu->info.limits;
  hr_reason reason;
  *tflops = 0;
  if (blas_available(limits, &reason) != HR_OK) return true;
  /* 8,192 on the large cards, and in proportion on small ones and MIG instances. */
  int64_t side = 128;
  while (side < 8192 && side < 64 * limits->multiprocessors) side *= 2;
  const uint64_t matrix_bytes = side * side * sizeof(uint16_t);
  ceiling_job job = {source->gpu, dtype_for(source->gpu), .input_bytes = 2 * matrix_bytes,
                     .side = side};
  double microseconds = 0;
  if (!measure(source, rule, enqueue_gemm, &job, matrix_bytes + blas_workspace_bytes(limits),
               &microseconds)) {
    return false;
  }
  *tflops = 2 * (double)(side * side * side) / microseconds / 1e6;
  return true;
}
