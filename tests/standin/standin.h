/* Stand-ins for the CUDA driver, cuBLAS and NVML, for tests alone. They are one library under
 * three names, so they share this state. README.md lists their settings. */
#ifndef TESTS_STANDIN_STANDIN_H
#define TESTS_STANDIN_STANDIN_H

#include <cuda.h>
#include <stdio.h>

#include "harness/sim/sim.h"

/* settings.c */

const char *standin_text(const char *variable, const char *otherwise);
double standin_number(const char *variable, double otherwise);
__attribute__((format(printf, 1, 2))) void standin_log(const char *format, ...);
/* Logs a call, and returns the error to inject into it, or 0. */
int standin_called(const char *call);
/* Reports a broken precondition on standard error, where tests look for it, and returns `code`. */
static inline int standin_misuse(int code, const char *call, const char *rule) {
  fprintf(stderr, "stand-in misuse: %s needs %s\n", call, rule);
  return code;
}

#define REQUIRE(condition, code) \
  if (!(condition)) return standin_misuse(code, __func__, #condition)
#define TRY(call)                \
  do {                           \
    const int failure = (call);  \
    if (failure) return failure; \
  } while (0)

/* cards.c */

enum { STANDIN_DEFAULT_MHZ = 1000 };

typedef struct {
  sim_config config;
  int index; /* among all cards, as NVML counts them */
  char bus_id[16];
  CUuuid uuid;
  unsigned samples; /* elapsed times read so far */
} standin_card;

/* NULL past the last. The first is by physical index, the second by CUDA ordinal. */
standin_card *standin_card_at(int index);
standin_card *standin_visible_card(int ordinal);
/* The clock for the card's `sample`th timed sample. */
int standin_mhz(unsigned sample);

/* context.c */

typedef enum {
  OBJECT_MEMORY,
  OBJECT_HOST_MEMORY,
  OBJECT_MODULE,
  OBJECT_STREAM,
  OBJECT_EVENT,
  OBJECT_GRAPH,
  OBJECT_GRAPH_EXEC,
  OBJECT_CUBLAS,
  /* The caller need not give these back. */
  OBJECT_FUNCTION,
  OBJECT_WORK,
} standin_kind;

/* Every handle starts with this. */
typedef struct standin_object {
  standin_kind kind;
  struct standin_object *next;
} standin_object;

struct CUctx_st {
  standin_card *card;
  sim_context *sim;
  int references;
  CUresult lasting_error;
  standin_object *objects;
  CUstream capturing;
  uint32_t peers;  /* a bit for each card that it has access to */
  int queued;      /* since the device was last waited for */
  double clock_us; /* synthetic */
};

extern _Thread_local CUcontext standin_current;

/* Begins a call that needs a current, healthy context. */
#define ENTER() TRY(standin_enter(__func__))
CUresult standin_enter(const char *call);

void *standin_new(standin_kind kind, size_t bytes);
/* Whether the current context has such an object. */
bool standin_owns(const void *handle, standin_kind kind);
void standin_delete(void *handle);

/* The driver's code for a status; a kernel's fault lasts. */
CUresult standin_result(sim_status status);
/* Runs all queued work. Calls that may wait for the device, such as loading code, use it too. */
CUresult standin_wait(void);

/* memory.c */

bool standin_allocated(CUdeviceptr address, uint64_t bytes);
/* Mapped host memory has a twin in the simulator, which these two keep in step round a kernel. */
sim_status standin_push_host_memory(void *unused);
sim_status standin_pull_host_memory(void);

/* faults.c */

/* Whether STANDIN_FAULTS gives the card this fault; for the second, and whether it has set in. */
bool standin_has(const standin_card *card, const char *fault);
bool standin_suffers(const standin_card *card, const char *fault);
/* How many times longer than usual the current card takes. */
double standin_slowdown(void);
/* Returns a faulty copy of the PTX, which the caller frees, or NULL to use it as it is. */
char *standin_spoil_ptx(const char *ptx);
sim_status standin_after_launch(const char *entry, const void *parameters);

/* idle.c */

typedef struct idle_write idle_write;

bool standin_is_idle(void);
/* Notes an upload or, without a `source`, a fill. */
void idle_add(idle_write **writes, uint64_t start, uint64_t bytes, const void *source,
              uint8_t value);
void idle_read(const idle_write *writes, uint64_t start, uint64_t bytes, char *target);
void idle_free(idle_write *writes);

/* watcher.c */

void standin_count_sample(const standin_card *card);
void standin_wait_for_watcher(const char *entry);

/* nvml.c */

int standin_enter_nvml(const char *call);
/* Gives NVML's answer for `item`: what STANDIN_NVML_<item> says, or else `usual`. */
int standin_reading(const standin_card *card, const char *item, unsigned usual, unsigned *value);

/* streams.c */

typedef sim_status standin_step(sim_stream *stream, void *payload);

/* Copies `payload`, and queues `step` on the stream or adds it to the graph being captured. */
CUresult standin_submit(CUstream stream, standin_step *step, const void *payload, size_t bytes);
/* For queued host code: advances the synthetic clock by the time of this much work. */
void standin_spend(double flops, double bytes);

#endif
