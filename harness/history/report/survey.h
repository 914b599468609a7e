/* What the report shows, from one pass over the database: each series' newest result, and its past.
 */
#ifndef HARNESS_HISTORY_REPORT_SURVEY_H
#define HARNESS_HISTORY_REPORT_SURVEY_H

#include "harness/base/json.h"
#include "harness/history/gate/select/runs.h"

/* Its texts belong to the survey, and equal ones share an address. An axis that it lacks is 0. */
typedef struct {
  store_address address;
  int run; /* an index into the catalogue */
  result_status status;
  const result_device *device; /* the first of the like ones */
  uint64_t case_hash;          /* with the device */
  const char *op;
  int op_rank; /* ops keep the order of the newest run */
  const char *kernel;
  const char *flavour; /* the kernel and its dtype */
  const char *variant; /* what its speed depends on, sizes apart */
  const char *mode;
  const char *heads_axis; /* what `heads` counts */
  int32_t heads;
  int32_t head_dim;
  int32_t shared_bytes;
  int32_t shared_limit;
  double length;
  double error_over_tolerance;
  double time_us;
  double flops;
  double bytes;
  float peak_tflops;
  float peak_gbps;
} report_point;

typedef struct {
  double value; /* the log of the time; for a simulated result, a digest of its figures */
  int64_t position;
  int run;
  int next; /* the next newer one, from 1; 0 ends the list */
} past_result;

typedef struct {
  int oldest; /* into `past`, from 1 */
  uint32_t mode;
  int16_t count;
  bool timed;
  int shown_run; /* whose results are its points, from 1 */
} series_past;

typedef struct {
  store *db;
  store_catalog catalog;
  int point_count;
  report_point *points;
  int64_t omitted; /* series beyond the limit on points */
  int past_count;
  past_result *past;
  series_past *series; /* by series id */
  json_object *texts;
  json_object *op_ranks;
} survey;

/* With `head`, the points are those runs' alone. Free the survey whether or not this succeeds. */
bool survey_read(const char *db_path, const char *head, survey *self, diagnostic *error);
void survey_free(survey *self);

#endif
