/* The memory that `headroom exec` shares with the runtime in each of the program's processes. */
#ifndef HARNESS_DEVICES_CUDA_EXEC_SESSION_H
#define HARNESS_DEVICES_CUDA_EXEC_SESSION_H

#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "harness/result/footprint.h"
#include "harness/sim/sim.h"
#include "kernels/api/hr_limits.h"

/* Holds the path of a file to map. */
#define EXEC_SESSION_VARIABLE "HEADROOM_EXEC_SESSION"

typedef struct {
  sim_status status; /* SIM_OK for none */
  char text[2048];
} exec_report;

/* A hazard, or a finding that was suppressed. */
typedef struct {
  atomic_bool is_whole; /* its process may be killed while it writes */
  uint64_t kernel_hash; /* the kernel's `name_hash`, or 0 */
  int suppression;      /* an index, or -1 for a hazard */
  char message[2048];
} exec_finding;

/* One instruction's counters. Long paths lose their start. */
typedef struct {
  char file[192], caller_file[192];
  char instruction[SIM_QUOTED_BYTES], through[SIM_THROUGH_BYTES];
  uint32_t line, caller_line, ptx_line;
  sim_counters counters;
} exec_line;

enum { EXEC_MAX_FINDINGS = 1024 };

/* One kernel's launches in one process. */
typedef struct {
  char name[1024];    /* mangled, and perhaps cut short */
  uint64_t name_hash; /* of the whole */
  pid_t process;
  uint64_t code_hash;
  footprint queued;
  int64_t finished;
  sim_counters counters;          /* summed over the finished launches */
  exec_report report;             /* the first that names it */
  int64_t first_line, line_count; /* of the session's lines: one for each of its instructions */
} exec_kernel;

typedef struct {
  hr_limits limits;
  sim_config config;
  sim_suppression suppressions[SIM_MAX_SUPPRESSIONS];
  bool hashes_results;
  struct stat error_stream; /* Headroom's own */

  int start_error; /* the errno that kept the program from starting */
  atomic_bool faulted, unchecked;
  atomic_long unfinished; /* kernels that are queued and have not run */
  /* The first report from a process whose standard error leads somewhere else. */
  atomic_bool has_unseen_report;
  char unseen_report[8192];

  atomic_uint suppressions_used; /* one bit each */
  atomic_int finding_count;      /* passes the limit where some found no room */
  exec_finding findings[EXEC_MAX_FINDINGS];
  atomic_uint_fast64_t results_hash; /* of all that was copied to the host, in any order */

  /* The rest is for rows. Without them the capacity is 0. */
  atomic_bool has_other_report;
  exec_report other_report; /* the first that names none of the kernels */
  int kernel_capacity;
  atomic_int kernel_count; /* passes the capacity where some found no room */
  int64_t line_capacity;
  atomic_int_fast64_t line_count; /* likewise */
  exec_kernel kernels[];          /* and after them, the lines */
} exec_session;

static inline exec_line *exec_lines(const exec_session *session) {
  return (exec_line *)(session->kernels + session->kernel_capacity);
}

static inline void exec_add_counters(sim_counters *total, const sim_counters *more) {
  uint64_t sums[sizeof *total / sizeof(uint64_t)];
  uint64_t terms[sizeof *total / sizeof(uint64_t)];
  memcpy(sums, total, sizeof sums);
  memcpy(terms, more, sizeof terms);
  for (size_t i = 0; i < sizeof sums / sizeof *sums; i++) sums[i] += terms[i];
  memcpy(total, sums, sizeof sums);
}

#endif
