/* What --model adds to `plan` and `run`, beside the cases' rows. */
#ifndef HARNESS_RUN_COMMANDS_MODEL_WORK_H
#define HARNESS_RUN_COMMANDS_MODEL_WORK_H

#include "harness/cases/model/load.h"
#include "harness/devices/backends/catalog.h"
#include "harness/result/output/sink.h"
#include "harness/run/library/headroom.h"

typedef struct {
  char *path;
  model model;
  bool training;
  double weights; /* of --weights; NAN if not given */
  load_list loads;
} model_work;

/* Reads the model into `*self`, which needs model_work_free even after a failure, and adds its
 * sweeps to `to`. Removes the arguments that only the loads can use. */
bool model_work_open(model_work **self, const hr_options *given, const device_list *devices,
                     setting_group *arguments, suite *to, diagnostic *error);
void model_work_free(model_work *self);

/* Lists the layers, and names what no case covers, which leaves no verdict. Gives the JSON's
 * `model`, which the sink owns. */
json_object *model_work_report_layers(const model_work *self, sink *out, FILE *text);
/* The same, and then says whether each load fits each card. */
bool model_work_report_fit(const model_work *self, const device_list *devices, sink *out,
                           FILE *text, diagnostic *error);

#endif
