/* What a card can do at best, measured: a large copy and a large cuBLAS product of random data. */
#ifndef HARNESS_DEVICES_TIMING_CEILINGS_H
#define HARNESS_DEVICES_TIMING_CEILINGS_H

#include "harness/devices/timing/series.h"

/* Counts the bytes read and the bytes written. */
bool ceiling_copy_gbps(sampler *source, const stopping_rule *rule, double *gbps);

/* In bf16, or f16 on a card without it. 0 on a machine with no cuBLAS. */
bool ceiling_gemm_tflops(sampler *source, const stopping_rule *rule, double *tflops);

#endif
