/* cuBLAS, on CBLAS. */
#include <cblas.h>
#include <cublas_v2.h>
#include <stdlib.h>

#include "reference/element.h"
#include "tests/standin/standin.h"

struct cublasContext {
  CUcontext context;
  CUstream stream;
  uint64_t workspace, workspace_bytes;
  bool warm;
  LIST_ENTRY(cublasContext) link;
};

static LIST_HEAD(, cublasContext) handles;

/* Column-major, as stored. */
typedef struct {
  uint64_t address;
  hr_dtype dtype;
  int64_t rows, columns, leading, stride;
  bool transposed;
} matrix;

typedef struct {
  matrix a, b, c;
  int64_t depth, batch;
  float alpha, beta;
  uint64_t workspace, workspace_bytes;
} product;

static int lock(void) {
  driver_lock();
  driver.calls++;
  active = context_current();
  return 0;
}

static void unlock(const int *unused) {
  (void)unused;
  driver_unlock();
}

/* Holds the driver's lock until the function returns. */
#define LOCK() __attribute__((cleanup(unlock), unused)) const int held = lock()
#define ENTER(handle) \
  LOCK();             \
  TRY(enter(__func__, handle))

static cublasStatus_t enter(const char *call, cublasHandle_t handle) {
  TRY(standin_called(call));
  /* A handle works only in the context that made it. */
  cublasHandle_t known = LIST_FIRST(&handles);
  while (known && known != handle) known = LIST_NEXT(known, link);
  REQUIRE(known && known->context == active && active->sim, CUBLAS_STATUS_NOT_INITIALIZED);
  return active->sticky ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

static bool is_allocated(uint64_t address, uint64_t bytes) {
  return sim_is_device_address(address) && sim_holds(active->sim, address, bytes);
}

const char *cublasGetStatusName(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return "CUBLAS_STATUS_ALLOC_FAILED";
  return status == CUBLAS_STATUS_EXECUTION_FAILED ? "CUBLAS_STATUS_EXECUTION_FAILED" : "a failure";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  LOCK();
  TRY(standin_called(__func__));
  REQUIRE(active && !context_open(active), CUBLAS_STATUS_NOT_INITIALIZED);
  if (active->sticky || standin_wait()) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = calloc(1, sizeof **handle);
  if (!*handle) abort();
  (*handle)->context = active;
  LIST_INSERT_HEAD(&handles, *handle, link);
  standin_active_card()->handles++;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  ENTER(handle);
  LIST_REMOVE(handle, link);
  free(handle);
  standin_active_card()->handles--;
  return standin_wait() ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  ENTER(handle);
  handle->stream = stream;
  handle->workspace = handle->workspace_bytes = 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
  ENTER(handle);
  const uint64_t address = (uintptr_t)workspace;
  REQUIRE(address % 256 == 0 && is_allocated(address, bytes), CUBLAS_STATUS_INVALID_VALUE);
  handle->workspace = address;
  handle->workspace_bytes = bytes;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  ENTER(handle);
  REQUIRE((mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == CUBLAS_DEFAULT_MATH,
          CUBLAS_STATUS_INVALID_VALUE);
  return CUBLAS_STATUS_SUCCESS;
}

/* Moves one entry of the batch between the device and dense floats. */
static sim_status transfer(const matrix *stored, int64_t entry, float *values, bool store) {
  const int64_t size = hr_dtype_bytes(stored->dtype), bytes = stored->rows * size;
  char *raw = malloc(bytes);
  sim_status status = raw ? SIM_OK : SIM_NO_MEMORY;
  for (int64_t j = 0; j < stored->columns && !status; j++, values += stored->rows) {
    const uint64_t column = stored->address + (entry * stored->stride + j * stored->leading) * size;
    if (store) {
      for (int64_t i = 0; i < stored->rows; i++) {
        element_store(stored->dtype, raw + i * size, values[i]);
      }
      status = sim_write(active->sim, column, raw, bytes);
    } else {
      status = sim_read(active->sim, raw, column, bytes);
      for (int64_t i = 0; i < stored->rows && !status; i++) {
        values[i] = (float)element_load(stored->dtype, raw + i * size);
      }
    }
  }
  free(raw);
  return status;
}

static int64_t count_of(const matrix *stored) { return stored->rows * stored->columns; }

static sim_status multiply_entry(const product *job, int64_t entry, float *a) {
  float *b = a + count_of(&job->a), *c = b + count_of(&job->b);
  TRY(transfer(&job->a, entry, a, false));
  TRY(transfer(&job->b, entry, b, false));
  if (job->beta != 0) TRY(transfer(&job->c, entry, c, false));
  cblas_sgemm(CblasColMajor, job->a.transposed ? CblasTrans : CblasNoTrans,
              job->b.transposed ? CblasTrans : CblasNoTrans, job->c.rows, job->c.columns,
              job->depth, job->alpha, a, job->a.rows, b, job->b.rows, job->beta, c, job->c.rows);
  if (standin_has(standin_active_card(), "wrong_gemm")) cblas_sscal(count_of(&job->c), 1.01F, c, 1);
  if (standin_suffers(standin_active_card(), "unsteady_gemm")) c[count_of(&job->c) / 2] += 1;
  return transfer(&job->c, entry, c, true);
}

static sim_status multiply(void *payload) {
  const product *job = payload;
  const int64_t count = count_of(&job->a) + count_of(&job->b) + count_of(&job->c);
  standin_spend(2 * (double)(job->batch * count_of(&job->c) * job->depth),
                (double)(job->batch * count * hr_dtype_bytes(job->a.dtype)));
  if (standin_is_idle()) return SIM_OK;
  /* Spoils both ends of the workspace, in case the caller keeps something there. */
  const uint64_t junk = UINT64_MAX;
  TRY(sim_write(active->sim, job->workspace, &junk, 8));
  TRY(sim_write(active->sim, job->workspace + job->workspace_bytes - 8, &junk, 8));
  float *values = calloc(count, sizeof *values);
  sim_status status = values ? SIM_OK : SIM_NO_MEMORY;
  for (int64_t i = 0; i < job->batch && !status; i++) status = multiply_entry(job, i, values);
  free(values);
  return status;
}

static cublasStatus_t describe(const void *data, cudaDataType type, cublasOperation_t operation,
                               int64_t rows, int64_t columns, int64_t leading, int64_t stride,
                               int64_t batch, matrix *stored) {
  REQUIRE(
      type == CUDA_R_16F || type == CUDA_R_32F || (type == CUDA_R_16BF && active->limits->cc >= 80),
      CUBLAS_STATUS_NOT_SUPPORTED);
  const bool transposed = operation != CUBLAS_OP_N;
  const hr_dtype dtype = type == CUDA_R_16F ? HR_F16 : type == CUDA_R_32F ? HR_F32 : HR_BF16;
  *stored = (matrix){
      (uintptr_t)data, dtype,     transposed ? columns : rows, transposed ? rows : columns, leading,
      stride,          transposed};
  const int64_t size = hr_dtype_bytes(dtype);
  const int64_t span = (batch - 1) * stride + (stored->columns - 1) * leading + stored->rows;
  REQUIRE(leading >= stored->rows, CUBLAS_STATUS_INVALID_VALUE);
  REQUIRE(stored->address % size == 0, CUBLAS_STATUS_INVALID_VALUE);
  REQUIRE(is_allocated(stored->address, span * size), CUBLAS_STATUS_EXECUTION_FAILED);
  /* Legal, but cuBLAS would leave its fastest kernels, and a baseline must be fair. */
  if (size == 2) {
    REQUIRE(stored->address % 16 == 0 && leading % 8 == 0 && stride % 8 == 0,
            CUBLAS_STATUS_SUCCESS);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_operation,
                                          cublasOperation_t b_operation, int m, int n, int k,
                                          const void *alpha, const void *a, cudaDataType a_type,
                                          int a_leading, long long a_stride, const void *b,
                                          cudaDataType b_type, int b_leading, long long b_stride,
                                          const void *beta, void *c, cudaDataType c_type,
                                          int c_leading, long long c_stride, int batch,
                                          cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  ENTER(handle);
  REQUIRE(m > 0 && n > 0 && k > 0 && batch > 0 && alpha && beta, CUBLAS_STATUS_INVALID_VALUE);
  REQUIRE(compute == CUBLAS_COMPUTE_32F && algorithm == CUBLAS_GEMM_DEFAULT && a_type == b_type &&
              (c_type == a_type || c_type == CUDA_R_32F),
          CUBLAS_STATUS_NOT_SUPPORTED);
  REQUIRE(batch == 1 || c_stride >= (long long)c_leading * (n - 1) + m,
          CUBLAS_STATUS_INVALID_VALUE);
  /* Without one, cuBLAS allocates inside the timed or captured work. */
  REQUIRE(handle->workspace_bytes >= 16384, CUBLAS_STATUS_ALLOC_FAILED);
  product job = {.depth = k,
                 .batch = batch,
                 .alpha = *(const float *)alpha,
                 .beta = *(const float *)beta,
                 .workspace = handle->workspace,
                 .workspace_bytes = handle->workspace_bytes};
  TRY(describe(a, a_type, a_operation, m, k, a_leading, a_stride, batch, &job.a));
  TRY(describe(b, b_type, b_operation, k, n, b_leading, b_stride, batch, &job.b));
  TRY(describe(c, c_type, CUBLAS_OP_N, m, n, c_leading, c_stride, batch, &job.c));
  /* The first product loads a kernel. */
  if (!handle->warm && standin_wait()) return CUBLAS_STATUS_EXECUTION_FAILED;
  handle->warm = true;
  const operation work = {OPERATION_TASK, __func__, .task = multiply, .data = &job,
                          .data_bytes = sizeof job};
  return stream_submit(handle->stream, &work) ? CUBLAS_STATUS_EXECUTION_FAILED
                                              : CUBLAS_STATUS_SUCCESS;
}
