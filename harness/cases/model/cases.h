/* A model's layers as a suite. */
#ifndef HARNESS_CASES_MODEL_CASES_H
#define HARNESS_CASES_MODEL_CASES_H

#include "harness/cases/model/model.h"
#include "harness/cases/suite/suite.h"
#include "harness/devices/backends/catalog.h"

/* Lengths are those of serving where all `devices` are GPUs, and short otherwise. The dtype is the
 * model's where all of them have it. Both are soft settings. `training` adds backward passes. */
bool model_add_sweeps(const model *from, bool training, const device_list *devices,
                      const setting_group *arguments, suite *to, diagnostic *error);

/* Whether some op is the layer's backward pass. */
bool layer_has_backward(const layer_shape *self);

#endif
