/* When resting, warming up and sampling have each gone on for long enough. */
#ifndef HARNESS_DEVICES_TIMING_STOPPING_H
#define HARNESS_DEVICES_TIMING_STOPPING_H

#include <stdbool.h>

typedef struct {
  double min_seconds; /* of device time in the samples */
  double max_seconds; /* of wall time */
} stopping_rule;

/* Zero picks a default, which then gives way to the other limit. */
stopping_rule stopping_rule_of(double min_seconds, double max_seconds);

/* A running mean and variance. Start from zeros. */
typedef struct {
  int count;
  double mean;
  double squares; /* of the distances from the mean */
} stopping_tally;

void stopping_add(stopping_tally *tally, double value);

/* The standard deviation over the mean; 0 for fewer than two values. */
double stopping_noise(const stopping_tally *tally);

/* `kept` holds microseconds, and `dropped` counts the samples that it does not. */
bool stopping_done(const stopping_rule *rule, const stopping_tally *kept, int dropped,
                   double wall_seconds);

/* Warming up goes in rounds, and ends once their means agree and `min_seconds` have passed.
 * Start from zeros. */
typedef struct {
  double round_start;
  stopping_tally microseconds, mhz;
  double last_microseconds, last_mhz;
  int steady_rounds;
} stopping_warmup;

/* Takes one more sample, which ended `wall_seconds` into the warm-up. */
bool stopping_warm(const stopping_rule *rule, stopping_warmup *warmup, double microseconds,
                   double mhz, double wall_seconds);

/* The pause before a warm-up. A card is faster after one, so every kernel gets it. */
double stopping_rest_seconds(const stopping_rule *rule);

#endif
