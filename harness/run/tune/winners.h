/* Picks the fastest variant for each card model, kernel and size, and keeps the table of them. */
#ifndef HARNESS_RUN_TUNE_WINNERS_H
#define HARNESS_RUN_TUNE_WINNERS_H

#include <stdio.h>

#include "harness/base/diagnostic.h"
#include "harness/result/result.h"

typedef struct {
  char slot[256]; /* the table's first three cells, each followed by its tab */
  char variant[64];
  int timed;      /* cases */
  double log_sum; /* of their times */
  bool failed;
} winners_entry;

/* A zeroed one is empty. The caller frees `entries`. */
typedef struct {
  int count;
  winners_entry *entries;
} winners;

/* Takes the result of a kernel named KERNEL/dSIZE_SHAPE, and ignores any other. */
bool winners_add(winners *self, const result *row, diagnostic *error);

/* The geometric mean of its times. */
double winners_mean_us(const winners_entry *entry);

/* Whether it is the fastest of those that passed, and were timed on, all of their slot's cases. */
bool winners_won(const winners *self, const winners_entry *entry);

/* Writes `table` with the winners in place of its lines for the same slots. */
void winners_write(const winners *self, const char *table, FILE *out);

#endif
