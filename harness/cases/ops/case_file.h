/* A case with its own inputs, in a safetensors file. docs/replay.md gives the format. */
#ifndef HARNESS_CASES_OPS_CASE_FILE_H
#define HARNESS_CASES_OPS_CASE_FILE_H

#include "harness/cases/ops/op_table.h"

/* Describes, allocates and fills a zeroed workload, whose expected tensors stay in `file`. Where
 * all that the kernels take in 16 bits is F32 or F64, it is rounded to the metadata's `dtype`, or
 * else to the type that changes it less. */
bool case_file_load(const op_table *ops, const safetensors *file, workload *load,
                    diagnostic *error);
/* The same, but rounds all that the kernels take in 16 bits to `dtype`. */
bool case_file_load_as(const op_table *ops, const safetensors *file, hr_dtype dtype, workload *load,
                       diagnostic *error);

/* Computes what the file leaves to the op's forward pass. False: out of memory. */
bool case_file_complete_forward(const safetensors *file, const workload *load);

/* Only describes the workload. Of the tensors' data, that reads just lengths and page tables. */
bool case_file_describe(const op_table *ops, const safetensors *file, workload *load,
                        diagnostic *error);
bool case_file_check_shape(const safetensors_entry *entry, const hr_tensor_spec *spec,
                           diagnostic *error);

/* The file's tensor of this index, if it is an input that has to be rounded; else NULL. */
const safetensors_entry *case_file_rounded(const safetensors *file, const workload *load,
                                           int tensor_index);
/* The largest relative L2 change that rounding to `dtype` makes to one of those. */
double case_file_rounding_error(const safetensors *file, const workload *load, hr_dtype dtype);

/* Adds the workload's outputs to a file. */
bool case_file_add_outputs(const workload *load, safetensors *file, diagnostic *error);

/* The rest are for an op's describe_file. */

/* The tensor, if the file has it with this rank, else NULL. */
const safetensors_entry *case_file_tensor(const safetensors *file, const char *name, int rank,
                                          diagnostic *error);
/* The same for an I32 tensor. */
const safetensors_entry *case_file_integers(const safetensors *file, const char *name, int rank,
                                            diagnostic *error);
/* Sets a dtype axis from a tensor, or to the case's `dtype` if that is already set. */
bool case_file_set_dtype(const safetensors_entry *entry, test_case *spec, int index,
                         diagnostic *error);
/* Sets an axis from the metadata of the same name, if there is any. */
bool case_file_set_axis(const safetensors *file, test_case *spec, int index, diagnostic *error);
/* Copies cumulative lengths that must start at 0, never fall, and end at `total`. Gives the
 * longest, and marks the case as ragged unless all are equal. */
bool case_file_cumulative_lengths(const safetensors_entry *entry, int64_t total, workload *load,
                                  const int32_t **copy, int64_t *longest, diagnostic *error);

#endif
