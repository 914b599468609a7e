/* A sweep's `exclude` rows for one op, indexed so that a case meets few of them. */
#ifndef HARNESS_CASES_SUITE_EXCLUSIONS_H
#define HARNESS_CASES_SUITE_EXCLUSIONS_H

#include "harness/cases/suite/selection.h"

typedef struct exclusions exclusions;

/* NULL on failure. `origin` is the suite's path, for messages. */
exclusions *exclusions_make(const op_table *table, const group_list *rows, const op *of,
                            const char *origin, diagnostic *error);
void exclusions_free(exclusions *self);

/* Adds the look-ups and comparisons that it took to `steps`. Rows that differ only in several lists
 * at once still have to be tried in turn. */
bool exclusions_match(const exclusions *self, const test_case *spec, int64_t *steps);

#endif
