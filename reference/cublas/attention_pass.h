/* Cuts attention into passes over units, each within a budget of memory. */
#ifndef REFERENCE_CUBLAS_ATTENTION_PASS_H
#define REFERENCE_CUBLAS_ATTENTION_PASS_H

#include "reference/cublas/attention_job.h"

typedef struct {
  int64_t first_unit, units;
  int64_t queries, keys;         /* the most in a unit, which all are padded to */
  int64_t tile_queries;          /* scores are held for this many queries at a time */
  int64_t least_lead, most_lead; /* of kv_len - q_len, over the units */
  hr_address q, k, v, out, row_factors, scores, probabilities;
  hr_address dout, dp, ds, dq, dk,
      dv; /* in the backward pass, in place of `out` and `row_factors` */
  hr_address end;
} attention_pass;

/* Moves on to the next pass, with buffers from `workspace`. Start from zeros; false at the end. */
bool attention_next_pass(const attention_job *job, int64_t budget, hr_address workspace,
                         attention_pass *pass);
/* Refuses a job with so many units that even counting its passes would be slow. */
hr_status attention_check_units(const attention_job *job, hr_reason *reason);
/* The most that any pass needs. */
uint64_t attention_temporary_bytes(const attention_job *job, const hr_limits *limits);

/* Packs one of the job's inputs, or unpacks its `out`. */
void attention_copy(baseline_queue *queue, const attention_job *job, const attention_pass *pass,
                    const attention_view *view, hr_address packed);
/* The tile of queries that starts at `first`, and the keys that any of them can see. */
attention_softmax_params attention_tile_of(const attention_job *job, const attention_pass *pass,
                                           int64_t first);

#endif
