/* Gates on seeded, made-up timings, to measure false alarms and detection. */
#ifndef HARNESS_HISTORY_GATE_STATS_STUDY_MADE_UP_H
#define HARNESS_HISTORY_GATE_STATS_STUDY_MADE_UP_H

typedef struct {
  const char *name;
  int cases; /* up to 100 */
  int base_runs;
  int head_runs;
  double spread;        /* of the logarithms of the cases' noise, whose median is 0.7% */
  double outlier_share; /* of (case, run) times, which are 3% to 30% slow */
  double slowdown;      /* planted in one case */
  double run_noise;     /* shared by all cases of a run */
  double bad_run;       /* one base run is this much slower throughout */
  double step;          /* every case got this much faster halfway through the base */
  double decades;       /* that the cases' durations span, from 10 us */
  double hop_share;     /* of cases, which are 20% slower in a third of their runs */
  double slow_hosts;    /* the share of runs in which short cases are about 35% slower */
} made_up_setting;

typedef struct {
  double false_alarms;     /* the share of unchanged gates with any alarm */
  double doubts;           /* the share of unchanged gates with no alarm and no verdict */
  double found;            /* the share of changed gates that name the slow case */
  double found_detectable; /* the same, for a new head as slow as the gate said it could detect */
} made_up_rates;

made_up_rates made_up_measure(const made_up_setting *setting, int gates);

#endif
