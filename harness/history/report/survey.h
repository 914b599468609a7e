/* What the report shows of each series: the head's result, or else the newest. */
#ifndef HARNESS_HISTORY_REPORT_SURVEY_H
#define HARNESS_HISTORY_REPORT_SURVEY_H

#include "harness/base/json.h"
#include "harness/history/gate/gate.h"

/* Its texts belong to the survey, and equal ones share an address. An axis that it lacks is 0. */
typedef struct {
  store_address address;
  int age; /* of its run: the head's come first, and then the others from the newest */
  result_status status;
  const result_device *device; /* the first of the like ones */
  uint64_t case_hash;          /* with the device */
  const char *op;
  int op_rank; /* ops keep the order of the newest run */
  const char *kernel;
  const char *flavour; /* the kernel and its dtype */
  const char *variant; /* what its speed depends on, sizes apart */
  const char *mode;
  const char
      *stem; /* of a timed benchmark with no length or head dim, else NULL; see sweep_key.h */
  const char *heads_axis; /* what `heads` counts */
  int32_t heads;
  int32_t head_dim;
  int32_t shared_limit;
  double length;
  double error_over_tolerance;
  double time_us;
  double flops;
  double bytes;
  float peak_tflops;
  float peak_gbps;
  float figures[FIGURE_COUNT]; /* -1 where unknown */
} report_point;

typedef struct {
  store *db;
  store_catalog catalog;
  bool owns_db; /* else it is the gate's, as is the catalogue */
  int point_count;
  report_point *points;
  int64_t omitted;       /* series beyond the limit on points */
  int other_branch_runs; /* which are left out */
  json_object *texts;
  json_object *op_ranks;
} survey;

/* If the request names a head, the points are those runs' alone. Free the survey whether or not
 * this succeeds, and before the gate. */
bool survey_read(const gate_request *request, const gate_outcome *gate, survey *self,
                 diagnostic *error);
void survey_free(survey *self);

/* The survey's own copy of a text. */
const char *survey_intern(survey *self, const char *text);

#endif
