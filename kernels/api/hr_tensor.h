/* A strided view of memory. */
#ifndef HR_TENSOR_H
#define HR_TENSOR_H

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t hr_address;

typedef enum { HR_F16, HR_BF16, HR_E4M3, HR_F32, HR_F64, HR_I32, HR_I64, HR_U8, HR_E5M2 } hr_dtype;

enum { HR_MAX_RANK = 5 };

typedef struct {
  hr_address data; /* while only planning, just the offset into an aligned buffer */
  hr_dtype dtype;
  int32_t rank; /* 0: the tensor is absent */
  int64_t shape[HR_MAX_RANK];
  int64_t stride[HR_MAX_RANK]; /* in elements */
} hr_tensor;

static inline bool hr_present(const hr_tensor *tensor) { return tensor->rank > 0; }

static inline int hr_dtype_bytes(hr_dtype dtype) {
  static const int bytes[] = {2, 2, 1, 4, 8, 4, 8, 1, 1};
  return bytes[dtype];
}

static inline bool hr_dtype_is_fp8(hr_dtype dtype) { return dtype == HR_E4M3 || dtype == HR_E5M2; }

static inline const char *hr_dtype_name(hr_dtype dtype) {
  static const char *const names[] = {"f16", "bf16", "e4m3", "f32", "f64",
                                      "i32", "i64",  "u8",   "e5m2"};
  return names[dtype];
}

#endif
