/* The speed targets, from a file such as scripts/bundled/targets.tsv. */
#ifndef HARNESS_RUN_RATIOS_TARGETS_H
#define HARNESS_RUN_RATIOS_TARGETS_H

#include "harness/cases/ops/case.h"
#include "harness/cases/suite/case_list.h"
#include "harness/cases/suite/suite.h"

/* What the `kernel` and `against` columns may hold besides a kernel's name. */
#define TARGET_PREFERRED "preferred"
#define TARGET_TWIN "op=" /* then an op, whose preferred kernel on a like case is the measure */
#define TARGET_COPY "copy"
#define TARGET_GEMM "gemm"

typedef struct {
  char work[128];
  setting_group cases; /* a case must have one of the values of each axis named here */
  int shapes;          /* how many such cases there should be */
  char kernel[64];
  char against[64];
  double ratio;
} speed_target;

typedef struct {
  int count;
  speed_target *items;
  case_list suite; /* where it has any, other cases do not count */
} target_list;

/* Fills a zeroed list, which needs targets_free even after a failure. A NULL path is the shipped
 * file. */
bool targets_read(const char *path, target_list *list, diagnostic *error);
/* Takes a suite's name or file. */
bool targets_limit_to_suite(target_list *list, const char *word, diagnostic *error);
bool targets_count_case(const target_list *list, const test_case *spec);
void targets_free(target_list *list);

/* Sets `*twin` if the target is measured against another op. False if there is no such op. */
bool target_twin_op(const speed_target *target, const op **twin, diagnostic *error);
bool target_covers(const speed_target *target, const test_case *spec);

/* Adds axis=value words, with spaces between them, as a target's cases and a case's key have. */
bool target_add_words(setting_group *group, const char *words, diagnostic *error);

#endif
