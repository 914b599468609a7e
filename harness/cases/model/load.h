/* What a model is asked to hold, from the arguments, and how large its weights are. */
#ifndef HARNESS_CASES_MODEL_LOAD_H
#define HARNESS_CASES_MODEL_LOAD_H

#include "harness/cases/model/model.h"
#include "harness/cases/suite/suite.h"

typedef enum { CACHE_16_BIT, CACHE_8_BIT, CACHE_PACKED } cache_format;

typedef struct {
  double tp, batch, length;
  cache_format format;
} model_load;

typedef struct {
  int count;
  model_load *items;
} load_list;

/* One load for each combination of tp, batch, length and kv_dtype. Free `items`. */
bool loads_read(const model *of, const setting_group *arguments, load_list *loads,
                diagnostic *error);

/* Reads a size such as "812GB" or "140 GiB". */
bool weights_parse(const char *text, double *bytes, diagnostic *error);
/* From the safetensors index beside the config. NAN if there is none. */
bool weights_beside(const char *config_path, double *bytes, diagnostic *error);

#endif
