/* Stand-ins for the CUDA driver, cuBLAS and NVML, for tests alone. They are one library under
 * three names, so they share this state. The driver is the one that `exec` uses, and this is its
 * owner. README.md lists their settings. */
#ifndef TESTS_STANDIN_STANDIN_H
#define TESTS_STANDIN_STANDIN_H

#include <cuda.h>
#include <stdio.h>

#include "harness/devices/cuda/driver/owner.h"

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
  driver_device device;
  int index;        /* among all cards, as NVML counts them */
  unsigned samples; /* elapsed times read so far */
  double clock_us;  /* synthetic */
  int queued;       /* calls that have queued work since the last wait */
  int handles;      /* its live graphs and cuBLAS handles, which the driver does not list */
} standin_card;

/* NULL past the last. The first is by physical index, the second by CUDA ordinal. */
standin_card *standin_card_at(int index);
driver_device *standin_visible_device(CUdevice ordinal);
static inline standin_card *standin_active_card(void) { return (standin_card *)active->device; }
/* The clock for the card's `sample`th timed sample. */
int standin_mhz(unsigned sample);

/* calls.c */

/* Runs all queued work, for a call that may wait for the device, such as one that loads code. */
CUresult standin_wait(void);

/* work.c */

CUresult standin_queuing(operation *work, CUstream stream);
CUresult standin_queued(const operation *work, CUstream stream);
sim_status standin_finished(const operation *work);
/* Advances the synthetic clock by the time of this much work. */
void standin_spend(double flops, double bytes);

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

bool standin_is_idle(void);
/* Does a copy or fill at once, on the list of writes. */
void idle_transfer(const operation *work);
/* Drops the lists of memory that has been freed. */
void idle_sweep(void);

/* watcher.c */

void standin_count_sample(const standin_card *card);
void standin_wait_for_watcher(const char *entry);

/* nvml.c */

int standin_enter_nvml(const char *call);
/* Gives NVML's answer for `item`: what STANDIN_NVML_<item> says, or else `usual`. */
int standin_reading(const standin_card *card, const char *item, unsigned usual, unsigned *value);

#endif
