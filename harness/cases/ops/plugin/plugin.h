/* What the parts of a plugin's op share. */
#ifndef HARNESS_CASES_OPS_PLUGIN_PLUGIN_H
#define HARNESS_CASES_OPS_PLUGIN_PLUGIN_H

#include "harness/cases/ops/plugin_op.h"

static inline const plugin_op *plugin_op_of(const test_case *spec) {
  return (const plugin_op *)spec->op;
}

/* The workload's `state`. */
typedef struct {
  hr_case spec;
  int64_t unit_count;
  double reference_flops;
  void *own; /* the plugin's */
} plugin_state;

/* What a plugin is handed for one call. A larger struct may start with it. */
typedef struct {
  hr_workload api; /* first, so that the plugin's calls lead here */
  const workload *load;
} plugin_handle;

/* handle.c: the first has the calls that read, and the second also those that make inputs. */
plugin_handle plugin_handle_of(const workload *load);
plugin_handle plugin_writing_handle_of(const workload *load);

typedef struct {
  hr_file api; /* first, so that the plugin's calls lead here */
  const safetensors *file;
} plugin_file;

/* axes.c */
int plugin_count_names(const char *const *names); /* up to a NULL; NULL itself has none */
hr_case plugin_public_case(const test_case *spec);
plugin_file plugin_file_of(const safetensors *file);
double plugin_default_of(const test_case *spec, int index);
void plugin_draw(test_case *spec, op_dice *dice);
/* Sets the axes that a replay file gives, by its metadata or its tensors. */
bool plugin_read_axes(test_case *spec, const safetensors *file, diagnostic *error);

/* describe.c: for a started workload. `file` gives the sequences' lengths, and may be NULL. */
bool plugin_describe(workload *load, const safetensors *file, diagnostic *error);

/* judge.c. False: out of memory. */
bool plugin_judge(const workload *load, const judge_request *request, verdict *answer);

/* adapter.c */
hr_op_definition plugin_adapt(const hr_op *api);

#endif
