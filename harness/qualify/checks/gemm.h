/* A square cuBLAS product whose answer the host can work out for itself. */
#ifndef HARNESS_QUALIFY_CHECKS_GEMM_H
#define HARNESS_QUALIFY_CHECKS_GEMM_H

#include "harness/qualify/checks/card_session.h"

typedef struct {
  card_session *session;
  hr_dtype dtype;
  int64_t side;
  uint64_t matrix_bytes;
  hr_address memory; /* two inputs, `output`, `spare`, and the workspace */
  hr_address output;
  hr_address spare;
} gemm;

/* Needs gemm_close even after a failure. */
bool gemm_open(gemm *self, card_session *on, hr_dtype dtype);
void gemm_close(gemm *self);

/* `self` is a gemm. */
bool gemm_enqueue(void *self);
double gemm_tflops(const gemm *self, double microseconds);

#endif
