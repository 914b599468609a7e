/* The cases of a run, in order, each once. */
#ifndef HARNESS_CASES_SUITE_CASE_LIST_H
#define HARNESS_CASES_SUITE_CASE_LIST_H

#include "harness/cases/ops/op.h"

enum { CASE_LIST_LIMIT = 1000000 };

typedef struct {
  test_case spec;
  bool gpu_only;
} listed_case;

/* A zeroed one is empty. */
typedef struct {
  int count;
  listed_case *items;
  int *slots;          /* a hash table of indices + 1, to find repeats */
  int too_large_count; /* cases that the suite leaves out on a GPU with too little memory */
} case_list;

/* Takes a complete case. One that is listed already is dropped. */
bool case_list_add(case_list *self, const test_case *spec, bool gpu_only, diagnostic *error);
void case_list_free(case_list *self);

/* Keeps part `index` (from 1) of `count` parts of about equal estimated cost. The parts depend on
 * the cases alone. Nothing can be added afterwards. */
bool case_list_keep_shard(case_list *self, int index, int count, diagnostic *error);

#endif
