/* What `plan`, `run` and `replay` do once their options are read. Each gives the exit code. */
#ifndef HARNESS_RUN_COMMANDS_COMMANDS_H
#define HARNESS_RUN_COMMANDS_COMMANDS_H

#include "harness/run/commands/handle.h"
#include "harness/run/commands/reporter.h"

exit_code plan_cases(const hr_handle *work, const destination *to, diagnostic *error);

typedef struct {
  int32_t shard_index, shard_count; /* from 1; the handle keeps only that shard's cases */
  bool resume, shrink;              /* these two need a database */
  bool prints_every_row;            /* even of many cases */
  bool from_command_line;           /* it shows progress, and offers --resume */
} run_request;

exit_code run_cases(hr_handle *work, const run_request *request, const destination *to,
                    diagnostic *error);

typedef struct {
  const char *const *paths; /* at least one, and then NULL */
  const char *cast;         /* these two may be NULL */
  const char *out_path;
} replay_request;

exit_code replay_files(hr_handle *work, const replay_request *request, const destination *to,
                       diagnostic *error);

#endif
