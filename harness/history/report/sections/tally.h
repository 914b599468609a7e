/* Results counted by their outcome, and how a cell of them looks. */
#ifndef HARNESS_HISTORY_REPORT_SECTIONS_TALLY_H
#define HARNESS_HISTORY_REPORT_SECTIONS_TALLY_H

#include "harness/result/result.h"

/* The gravest first. */
typedef enum { TALLY_FAILED, TALLY_UNCHECKED, TALLY_REFUSED, TALLY_PASSED, TALLY_KINDS } tally_kind;

typedef struct {
  int counts[TALLY_KINDS];
} tally;

tally_kind tally_kind_of(result_status status);
static inline void tally_add(tally *self, result_status status) {
  self->counts[tally_kind_of(status)]++;
}

typedef struct {
  const char *style; /* a class of style.css */
  const char *colour;
  const char *ink;
  char sign[32];  /* "✓ 12" */
  char words[96]; /* "12 passed, 1 refused" */
} tally_look;

tally_look tally_look_of(const tally *self);

#endif
