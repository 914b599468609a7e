/* What one kernel did with one case on one device. Plain data, so that it crosses a pipe whole. */
#ifndef HARNESS_RESULT_RESULT_H
#define HARNESS_RESULT_RESULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  STATUS_PASS,
  STATUS_WRONG,
  STATUS_FAULT,
  STATUS_TIMEOUT,
  STATUS_UNSUPPORTED,
  STATUS_NOT_BUILT,
  STATUS_UNCHECKED,
  STATUS_PLANNED,
  STATUS_COUNT,
} result_status;

typedef enum {
  FAULT_NONE,
  FAULT_OUT_OF_BOUNDS,
  FAULT_MISALIGNED,
  FAULT_UNINITIALIZED,
  FAULT_RACE,
  FAULT_DEADLOCK,
  FAULT_LAUNCH_LIMIT,
  FAULT_UNSUPPORTED_ARCH,
  FAULT_CRASH,
} result_fault;

/* Each has this name in sim_counters, and in every file and table. */
#define RESULT_COUNTERS(X)                                \
  X(COUNTER_INSTRUCTIONS, instructions)                   \
  X(COUNTER_TENSOR_FLOPS, tensor_flops)                   \
  X(COUNTER_WGMMA_FLOPS, wgmma_flops)                     \
  X(COUNTER_GLOBAL_READ_SECTORS, global_read_sectors)     \
  X(COUNTER_GLOBAL_WRITE_SECTORS, global_write_sectors)   \
  X(COUNTER_SHARED_WAVEFRONTS, shared_wavefronts)         \
  X(COUNTER_SHARED_BANK_CONFLICTS, shared_bank_conflicts) \
  X(COUNTER_TCGEN05_FLOPS, tcgen05_flops)

#define RESULT_COUNTER_INDEX(index, name) index,
typedef enum { RESULT_COUNTERS(RESULT_COUNTER_INDEX) COUNTER_COUNT } result_counter;

/* The names in files and databases, by enum value; each list ends with NULL. No fault is "". */
extern const char *const result_status_names[];
extern const char *const result_fault_names[];

typedef struct {
  result_status status;
  result_fault fault;
  char reason[2048];
} result_outcome;

/* Each figure is the largest over the op's launches. */
typedef struct {
  bool known;
  int32_t shared_bytes; /* -1 if an imported row left it out */
  int32_t shared_limit;
  int32_t registers; /* -1 with no ptxas report, and so is spill_bytes */
  int32_t spill_bytes;
  char tile[64];
  double occupancy; /* of the launch with the most shared memory: its warps over the limit */
  char occupancy_bound[16];
  int64_t workspace_bytes; /* of the whole plan */
} result_resources;

/* The value of a counter that an imported row left out; -1 as a signed number. */
#define COUNTER_MISSING UINT64_MAX

typedef struct {
  bool known;
  uint64_t values[COUNTER_COUNT];
} result_counters;

enum { RESULT_MAX_SAMPLES = 1000 };

/* Only ever measured. A figure that was not is 0. */
typedef struct {
  double median_us;
  double noise;   /* standard deviation over mean */
  char mode[8];   /* "cold" or "graph"; never compare across modes */
  double speedup; /* the baseline's median over this one */
  double roofline_share;
  double peak_tflops; /* the ceilings measured in the same run */
  double peak_gbps;
  int32_t clock_mhz; /* median while sampling */
  int32_t dropped_samples;
  uint64_t throttle_reasons; /* NVML's bits, over all samples */
  int32_t sample_count;
  float samples_us[RESULT_MAX_SAMPLES];
} result_timing;

typedef struct {
  char id[24];    /* "gpu:0", "sim:8.6" or "sim:h100-sxm" */
  char name[128]; /* the model; devices with the same name are alike */
  char uuid[48];  /* empty for a simulated device */
  char driver[48];
  int32_t cc; /* 86 for 8.6; 0 for none */
  bool simulated;
} result_device;

typedef struct {
  int64_t position; /* of its (case, device) pair in the run; the rows of a pair share it */
  char op[32];
  char name[256];
  char key[512];        /* the case's identity: axis=value words, less those at their defaults */
  char case_json[1024]; /* every axis, as a JSON object */
  int64_t seed;
  char kernel[64];      /* empty where no kernel exists for the op */
  char kernel_hash[24]; /* of the code that was launched */
  char ptx_target[16];  /* the newest that the simulator ran, such as "sm_90a" */
  result_device device;
  result_outcome outcome;
  double error_over_tolerance; /* NaN where nothing was compared, or the output held a NaN */
  double judged_share;         /* of the output's rows, those held to float64; 0 if none was */
  double flops;                /* useful work, from the real lengths and masks */
  double bytes;
  int64_t kv_heads_per_rank; /* 0 for ops with no cache */
  int64_t kv_cache_bytes_per_rank;
  char reproducer[1024];
  char hazards[4096];    /* these two are lists; see list.h */
  char suppressed[2048]; /* the suppressions that matched */
  result_resources resources;
  result_counters counters;
  result_timing timing;
} result;

static inline bool result_is_finding(result_status status) {
  return status == STATUS_WRONG || status == STATUS_FAULT || status == STATUS_TIMEOUT;
}

static inline bool result_is_refusal(result_status status) {
  return status == STATUS_UNSUPPORTED || status == STATUS_NOT_BUILT;
}

/* Sets a field that identifies a row. Text that is too long ends in a hash of the whole, so that
 * different texts stay different. */
void result_set_identity(char *field, size_t size, const char *text);

__attribute__((format(printf, 4, 5))) void outcome_set(result_outcome *outcome,
                                                       result_status status, result_fault fault,
                                                       const char *format, ...);

#endif
