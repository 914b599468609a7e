/* From what was written to the cases that it means. */
#ifndef HARNESS_CASES_SUITE_EXPAND_H
#define HARNESS_CASES_SUITE_EXPAND_H

#include "harness/cases/ops/op_table.h"
#include "harness/cases/suite/case_list.h"
#include "harness/cases/suite/suite.h"

/* Arguments narrow the suite; one for an axis that the suite never mentions sets that axis. With no
 * sweeps, they are a sweep by themselves. Finding no case is an error. */
bool expand_suite(const op_table *table, const suite *source, const setting_group *arguments,
                  case_list *cases, diagnostic *error);

/* Draws `count` cases from the ops' whole domains. Arguments fix axes; `seed` changes the draws. */
bool expand_random(const op_table *table, int count, const setting_group *arguments,
                   case_list *cases, diagnostic *error);

#endif
