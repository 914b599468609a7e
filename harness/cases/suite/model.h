/* A model's config as a suite. */
#ifndef HARNESS_CASES_SUITE_MODEL_H
#define HARNESS_CASES_SUITE_MODEL_H

#include "harness/cases/suite/suite.h"
#include "harness/devices/backends/catalog.h"

/* Lengths are those of serving where all `devices` are GPUs, and short otherwise. The dtype is the
 * model's where all of them have it. Both are soft settings. `training` adds backward passes. */
bool model_read(const char *path, bool training, const device_list *devices, suite *self,
                diagnostic *error);

#endif
