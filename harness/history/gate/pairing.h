/* Lines up the results of the two sides by series. */
#ifndef HARNESS_HISTORY_GATE_PAIRING_H
#define HARNESS_HISTORY_GATE_PAIRING_H

#include "harness/history/gate/select/duties.h"
#include "harness/history/gate/stats/slowdown.h"

typedef struct {
  store_address address; /* all 0 if this side has no result */
  result_status status;
  int first_time; /* a list in `times`, from 1; 0 ends it */
} pair_side;

typedef struct {
  pair_side base; /* its newest result */
  pair_side head; /* its worst */
  int index;
  int values;    /* the head's figures, from 1; 0 for none */
  uint32_t mode; /* the head's timing mode */
  float sample_noise;
  int device;        /* in the catalogue, of the head's time that was read last */
  uint8_t duty;      /* what it means if the head lacks it */
  bool base_is_read; /* its figures have been compared */
  bool lacks_time;   /* the newest base was timed, and the head was not, or in another mode */
} series_pair;

typedef struct {
  double log_time;
  int next;
  int16_t repeats; /* like cards in one run, which count as one time */
  int run;         /* the base's runs, and then the head's */
} time_link;

/* A figure that differs between two passing results. The head's is -1 if it lacks that figure. */
typedef struct {
  int pair;
  int figure;
  int64_t base;
  int64_t head;
} figure_change;

typedef struct {
  int pair_count;
  series_pair *pairs;
  int time_count;
  time_link *times;
  int change_count;
  figure_change *changes;
  bool *in_base; /* by device model */
  bool *in_head;
  const store_run *cut_run; /* a head run that finished, but has lost some of its pairs since */
  int64_t cut_pair_count;
  const store_run *slow_card; /* a head run whose card is far slower than another's, over all */
  double slow_card_percent;
  int unrepeated_count;   /* the head's failures that a later run of it passed */
  int64_t passing_run_id; /* one such run */
  int other_label_count;  /* the head's times that were taken for other experiments */
} pairing;

/* Free the pairing whether or not this succeeds. */
bool pairing_read(const gate_sides *sides, pairing *paired, diagnostic *error);
void pairing_free(pairing *paired);

bool pairing_still_fails(const series_pair *pair);

/* Writes a side's newest times, oldest first, and returns how many. */
int pairing_times(const pairing *paired, const pair_side *side, run_time *times);

#endif
