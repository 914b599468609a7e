/* A folder of dot products as real cards computed them. docs/bits.md gives the format. */
#ifndef HARNESS_RUN_BITS_RECORDINGS_H
#define HARNESS_RUN_BITS_RECORDINGS_H

#include "harness/run/bits/dot.h"

/* One file with one of its accumulators. */
typedef struct {
  char file[256];
  char not_understood[256]; /* why it cannot be run; unless empty, the rest is not set */
  int cc;
  instruction_family family;
  const number_format *input, *accumulator;
  int k;
  int count;
  dot_product *dots;
  uint32_t *results;
} recording;

typedef struct {
  int count;
  recording *items;
} recording_list;

/* Fills a zeroed list, which needs recordings_free even after a failure. */
bool recordings_read(const char *folder, recording_list *list, diagnostic *error);
void recordings_free(recording_list *list);

#endif
