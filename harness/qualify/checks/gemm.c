#include "harness/qualify/checks/gemm.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "reference/cublas/blas.h"
#include "reference/element.h"

enum {
  MAX_SIDE = 8192,
  BAND = 32 /* one row and one column in each band of this many is checked, so every tile is */
};

bool gemm_open(gemm *self, card_session *on, hr_dtype dtype) {
  device *gpu = on->gpu;
  const hr_limits *limits = &gpu->info.limits;
  int64_t side = 128;
  while (side < MAX_SIDE && side < 64 * limits->multiprocessors) side *= 2;
  const uint64_t bytes = side * side * hr_dtype_bytes(dtype);
  *self = (gemm){on, dtype, side, bytes, 0, 0, 0};
  if (!gpu->alloc(gpu, 4 * bytes + blas_workspace_bytes(limits), "the GEMM", &self->memory)) {
    return false;
  }
  self->output = self->memory + 2 * bytes;
  self->spare = self->memory + 3 * bytes;
  static const qualify_noise_type types[] = {
      [HR_F16] = NOISE_F16, [HR_BF16] = NOISE_BF16, [HR_F32] = NOISE_F32};
  const qualify_noise_params inputs = {self->memory, side * side, types[dtype]};
  return card_session_launch(on, "qualify_noise", &inputs, sizeof inputs) &&
         gpu->api.fill(&gpu->api, gpu->stream, self->output, 0xFF, 2 * bytes) == HR_OK;
}

void gemm_close(gemm *self) {
  if (self->memory) self->session->gpu->free(self->session->gpu, self->memory);
}

bool gemm_enqueue(void *self) {
  const gemm *job = self;
  device *gpu = job->session->gpu;
  const int64_t side = job->side;
  const blas_product product = {side,
                                side,
                                side,
                                1,
                                job->dtype,
                                job->dtype,
                                .a = {job->memory, side},
                                .b = {job->memory + job->matrix_bytes, side, .transposed = true},
                                .c = {job->output, side}};
  const hr_address workspace = job->memory + 4 * job->matrix_bytes;
  blas_handle *handle = NULL;
  hr_reason reason;
  if (!gpu_enter(gpu)) return false;
  if (blas_begin(&gpu->api, gpu->stream, workspace, &handle, &reason) == HR_OK &&
      blas_multiply(handle, &product, &reason) == HR_OK) {
    return true;
  }
  /* If the card still works, the trouble is the library's. */
  if (gpu->synchronize(gpu)) {
    outcome_set(&gpu->failure, STATUS_UNCHECKED, FAULT_NONE, "%s", reason.text);
  }
  return false;
}

double gemm_tflops(const gemm *self, double microseconds) {
  return 2 * pow((double)self->side, 3) / microseconds / 1e6;
}

/* The right answers where the sampled rows and columns cross, and the tally against them. */
typedef struct {
  int64_t count; /* of rows, and of columns */
  double *exact;
  int64_t checked, wrong;
  char first[160];
} answer_key;

static int64_t sampled(int64_t band) { return band * BAND + (int64_t)(qualify_mix(band) % BAND); }

static bool make_key(const gemm *job, answer_key *key) {
  const int64_t side = job->side, count = key->count = side / BAND;
  double *rows = malloc(2 * count * side * sizeof *rows);
  key->exact = rows ? malloc(count * count * sizeof *key->exact) : NULL;
  /* The second input follows the first, and is stored by columns. */
  for (int64_t i = 0; key->exact && i < 2 * count; i++) {
    const int64_t start = (i / count * side + sampled(i % count)) * side;
    for (int64_t k = 0; k < side; k++) rows[i * side + k] = qualify_element(start + k);
  }
  if (key->exact) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, count, side, 1, rows, side,
                rows + count * side, side, 0, key->exact, count);
  } else {
    outcome_set(&job->session->gpu->failure, STATUS_UNCHECKED, FAULT_NONE, "out of host memory");
  }
  free(rows);
  return key->exact != NULL;
}

static bool mark(const gemm *job, const char *name, answer_key *key) {
  static float row[MAX_SIDE];
  device *gpu = job->session->gpu;
  const int64_t size = hr_dtype_bytes(job->dtype);
  /* The sums are exact, so this allows for the output's rounding twice over. */
  const double step = 2 * dtype_rounding_unit(job->dtype);
  for (int64_t i = 0; i < key->count; i++) {
    if (!gpu->read(gpu, row, job->output + sampled(i) * job->side * size, job->side * size)) {
      return false;
    }
    for (int64_t j = 0; j < key->count; j++, key->checked++) {
      const double found = element_load(job->dtype, (char *)row + sampled(j) * size);
      const double exact = key->exact[i * key->count + j];
      if (fabs(found - exact) <= step * fabs(exact) + 0x1p-12 || key->wrong++) continue;
      TEXT_SET(key->first, "%s gave %.6g at [%ld, %ld], and the answer is %.6g", name, found,
               sampled(i), sampled(j), exact);
    }
  }
  return true;
}

static bool test_dtype(card_session *self, hr_dtype dtype, check_id id, answer_key *key) {
  gemm job;
  double microseconds = 0;
  const bool ok =
      gemm_open(&job, self, dtype) && (key->exact || make_key(&job, key)) &&
      card_session_time_once(self, gemm_enqueue, &job, &microseconds) && /* loads its kernel */
      card_session_time(self, gemm_enqueue, &job, self->plan->rate_seconds, &microseconds) &&
      mark(&job, check_kinds[id].name, key);
  if (ok) {
    check_measure(&self->checks[id], gemm_tflops(&job, microseconds), "cuBLAS, %ld by %ld by %ld",
                  job.side, job.side, job.side);
  }
  gemm_close(&job);
  return ok;
}

bool gemm_test(card_session *self) {
  const hr_limits *limits = &self->gpu->info.limits;
  hr_reason why;
  if (blas_available(limits, &why) != HR_OK) {
    outcome_set(&self->gpu->failure, STATUS_UNSUPPORTED, FAULT_NONE, "%s", why.text);
    return false;
  }
  if (!limits->bf16_mma) {
    check_set(&self->checks[CHECK_GEMM_BF16], CHECK_NOT_APPLICABLE, "the card has no bf16");
  }
  answer_key key = {0};
  const bool ok = test_dtype(self, HR_F16, CHECK_GEMM_F16, &key) &&
                  (!limits->bf16_mma || test_dtype(self, HR_BF16, CHECK_GEMM_BF16, &key)) &&
                  test_dtype(self, HR_F32, CHECK_GEMM_F32, &key);
  if (ok || key.wrong) {
    check_measure(&self->checks[CHECK_GEMM_ANSWERS], (double)key.wrong,
                  "%ld entries, some from every tile, against float64%s%s", key.checked,
                  key.wrong ? "; " : "", key.first);
  }
  free(key.exact);
  return ok;
}
