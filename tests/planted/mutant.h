/* A real kernel with one of its modules rebuilt from changed sources. */
#ifndef TESTS_PLANTED_MUTANT_H
#define TESTS_PLANTED_MUTANT_H

#include "kernels/decode/decode.h"
#include "kernels/delta/delta.h"
#include "kernels/mla/mla.h"
#include "kernels/paged_prefill/paged_prefill.h"
#include "kernels/prefill/prefill.h"
#include "kernels/prefill_backward/prefill_backward.h"
#include "kernels/sparse_mla/sparse_mla.h"
#include "kernels/ssd/ssd.h"
#include "kernels/ssd_backward/ssd_backward.h"

typedef struct {
  const hr_kernel *real;
  const char *name;
  hr_image image;
} mutant;

extern const mutant mutants[]; /* ends with a zeroed row */

#endif
