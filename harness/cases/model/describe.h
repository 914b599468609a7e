/* A model's layers, needs and fit, as JSON and as text. */
#ifndef HARNESS_CASES_MODEL_DESCRIBE_H
#define HARNESS_CASES_MODEL_DESCRIBE_H

#include <stdio.h>

#include "harness/cases/model/fit.h"

const char *layer_kind_name(layer_kind kind);

/* describe_json.c. The first makes an object with `layers` and `not_understood`; the rest add to
 * one. */
json_object *model_to_json(const model *self);
void needs_add_json(json_object *to, model_load load, const model_needs *needs);
void fit_add_json(json_object *to, const model_fit *fit, double memory);
void answer_add_json(json_object *to, fit_answer answer);

/* describe_text.c. It prints the layers from their JSON, so that both use the same names. */
void model_print(const model *self, const char *name, FILE *out);
void needs_print(const model *self, model_load load, const model_needs *needs, FILE *out);
/* One line, without its end. */
void fit_append_verdict(char *text, size_t size, const model_needs *needs, const model_fit *fit,
                        double memory);
void fit_print_limits(const model *self, const model_fit *fit, FILE *out);

extern const char MODEL_NOT_COUNTED[];

#endif
