/* The values in a launch file: kernel arguments, counts and tensors' names. */
#ifndef HARNESS_RUN_LAUNCH_ARGUMENTS_H
#define HARNESS_RUN_LAUNCH_ARGUMENTS_H

#include "harness/cases/tensor/safetensors.h"
#include "kernels/api/hr_launch.h"

/* Where the argument names a tensor, sets `tensor`; its address goes in the argument's first 8
 * bytes. */
bool arguments_add(json_object *item, const safetensors *tensors, hr_launch *launch,
                   const safetensors_entry **tensor, diagnostic *error);

/* Of an argument that was added: how far into its tensor it points. */
bool arguments_read_offset(json_object *item, const safetensors_entry *tensor, uint64_t *bytes,
                           diagnostic *error);

bool arguments_find_tensor(json_object *object, const char *key, const safetensors *tensors,
                           const safetensors_entry **tensor, diagnostic *error);

/* Whole numbers from 0 to `max`. */
bool arguments_read_count(json_object *value, const char *key, uint64_t max, uint64_t *count,
                          diagnostic *error);
bool arguments_read_list(json_object *object, const char *key, uint64_t max, int capacity,
                         uint64_t *values, int *count, diagnostic *error);

#endif
