/* The stored results that ratios are made of: ours and the peers', from GPUs, of one commit. */
#ifndef HARNESS_RUN_RATIOS_MEASUREMENTS_H
#define HARNESS_RUN_RATIOS_MEASUREMENTS_H

#include "harness/history/store/store.h"

typedef struct {
  const char *ours, *peers; /* labels; "bench" also stands for "bench@COMMIT" */
  const char *commit;       /* its start is enough; NULL is that of our latest run */
} measurement_choice;

typedef struct {
  int card;  /* an index into the set's cards */
  int order; /* a later result has a higher one */
  bool ours;
  char key[512];
  char name[256];
  char kernel[64];
  char kernel_hash[24];
  result_status status;
  char mode[8];
  double time_us;    /* these three are 0 where not measured */
  double copy_share; /* of the ceilings of the result's own run */
  double gemm_share;
} measurement;

typedef struct {
  char commit[256]; /* empty where the runs name none */
  int card_count;
  result_device *cards;
  int count;
  measurement *items;     /* by card, then key, then order */
  int other_commits_runs; /* the runs with these labels that were left out */
  int simulated_results;  /* left out too */
} measurement_set;

/* Fills a zeroed set, which needs measurements_free even after a failure. */
bool measurements_read(store *db, const measurement_choice *choice, measurement_set *set,
                       diagnostic *error);
void measurements_free(measurement_set *set);

#endif
