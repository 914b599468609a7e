/* Runs a few lines of PTX as the body of a kernel, for the simulator's tests. The body may use:
 *
 *   %t, %b             the thread's and the block's x
 *   %in, %out, %zeros  buffers of SNIPPET_WORDS words: word i holds i; never written; all zero
 *   %own               the thread's word of %out, counted across blocks
 *   tile, %s           SNIPPET_TILE_BYTES of shared memory, and the thread's word of it
 *   bar                two mbarriers
 *   %map               the address of a tensor map
 *   %first             true in thread 0
 *   %r<160>, %d<40>, %h<8>, %p<8>
 */
#ifndef HARNESS_SIM_TESTING_SNIPPET_H
#define HARNESS_SIM_TESTING_SNIPPET_H

#include "harness/sim/sim.h"

enum { SNIPPET_WORDS = 8192, SNIPPET_TILE_BYTES = 8192, SNIPPET_FIRST_LINE = 20 };

/* Waits for phase parity PARITY of the first mbarrier. */
#define SNIPPET_WAIT(parity) \
  "{ again: mbarrier.try_wait.parity.shared.b64 %p7, [bar], " #parity "; @!%p7 bra again; }\n"

typedef struct {
  const char *body;
  const char *declarations;                                /* at the module's top level */
  const char *target;                                      /* "90a" by default */
  int cc;                                                  /* the target's by default */
  uint32_t threads, blocks, cluster, dynamic_shared_bytes; /* one block of 32 by default */
  bool cooperative;
  bool pedantic;
  const sim_suppression *suppression;
  uint32_t schedule, registers;
  int host_threads;
  bool has_padding; /* unwritten bytes may be left in %out */
  bool downloads;   /* %out is judged as a program's copy to the host is */
  uint64_t instruction_budget;
  const uint32_t *input; /* SNIPPET_WORDS of it */
  sim_tensor_map map;    /* its address is SNIPPET_IN or SNIPPET_OUT */
  void (*patch)(const sim_function *function);
} snippet_kernel;

enum { SNIPPET_IN, SNIPPET_OUT };

typedef struct {
  sim_status status;
  char message[2048], printed[256];
  char hazards[4096]; /* one a line */
  sim_counters counters;
  uint32_t out[SNIPPET_WORDS];
} snippet_result;

sim_config snippet_config(int cc);
/* The result lasts until the next run. */
const snippet_result *snippet_run(snippet_kernel kernel);
/* With no hazard. */
const snippet_result *snippet_passes(snippet_kernel kernel);
/* `parts` are texts that the report must hold, separated by `|`. */
void snippet_faults(snippet_kernel kernel, sim_status status, const char *parts);
/* The kernel passes with a hazard that holds `parts`, and faults when pedantic. */
void snippet_hazard(snippet_kernel kernel, sim_status fault_if_pedantic, const char *parts);
/* The kernel passes, and faults once `right` is replaced by `wrong`. */
void snippet_twins(snippet_kernel kernel, const char *right, const char *wrong, sim_status status,
                   const char *parts);

/* An instruction that sets %r1, %d1, %h1 or %p1. */
typedef struct {
  const char *text;
  uint64_t expected;
} snippet_value;

void snippet_values(const snippet_value *values, size_t count);
#define SNIPPET_VALUES(...)                            \
  snippet_values((const snippet_value[]){__VA_ARGS__}, \
                 sizeof((const snippet_value[]){__VA_ARGS__}) / sizeof(snippet_value))

/* The result is the caller's to free. */
char *snippet_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
