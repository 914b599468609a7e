/* The CUDA driver API on the simulator. This is what all its calls share.
 *
 * calls/ has the API's entry points, and the files here do their work. One lock covers every call.
 * While a call holds it, `active` is the context that the call works in. What differs between the
 * libraries that are built on this is in owner.h. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_DRIVER_H
#define HARNESS_DEVICES_CUDA_DRIVER_DRIVER_H

#include <cuda.h>

#include "harness/devices/cuda/driver/context.h"

/* The runtime tells these two causes apart, by these numbers. The driver API calls both invalid. */
#define DRIVER_BAD_EXTENTS ((CUresult)9)
#define DRIVER_BAD_PITCH ((CUresult)12)

typedef struct {
  bool initialized;
  bool exiting;
  bool in_callback;
  uint64_t calls;
  const char *call;                    /* the one that the program made, for reports */
  const char *(*error_name)(CUresult); /* in that call's API */
  char refusal[1024];                  /* why the latest launch or copy was refused */
  CUresult refused_with;
  sim_status ptx_status; /* why the latest CUDA_ERROR_INVALID_PTX was given */
  sim_status unnoticed;  /* of a refused <<<>>> launch whose error nobody has asked for */
  char unnoticed_refusal[1024];
} driver_state;

/* Linked under another name, since the library also holds the `driver` of backends/driver.h. */
extern driver_state driver __asm__("simulated_driver");

typedef enum {
  NEEDS_NOTHING,
  NEEDS_INIT,
  NEEDS_CONTEXT,
  NEEDS_WORKING_CONTEXT, /* one with no fault */
} driver_needs;

/* The body of an API call, which runs under the lock if the call's needs are met. */
#define DRIVER_ENTRY(needs, body) driver_leave(__func__, driver_enter(__func__, needs) ?: (body))
#define DRIVER_CALL(body) DRIVER_ENTRY(NEEDS_WORKING_CONTEXT, body)
#define DRIVER_QUERY(body) DRIVER_ENTRY(NEEDS_INIT, body)

/* These nest, so that one call can be made of others. */
CUresult driver_enter(const char *call, driver_needs needs);
CUresult driver_leave(const char *call, CUresult error);
/* For work that is no API call. The lock is recursive. */
void driver_lock(void);
void driver_unlock(void);

/* A number for the calling thread, never 0. */
uint64_t driver_thread(void);
/* Set for the length of a _ptsz or _ptds call, in which stream 0 is the thread's own. */
extern _Thread_local bool driver_per_thread_call;

/* A card's error for the status of queued work. A fault is reported, and sticks. */
CUresult driver_check(sim_status status);
/* Reports that the program cannot be checked any further. */
__attribute__((format(printf, 1, 2))) CUresult driver_give_up(const char *format, ...);
/* The same, for a call or a use of one. */
CUresult driver_lacks(const char *what);
/* Keeps the reason for an error that a card gives too, but does not explain. */
__attribute__((format(printf, 2, 3))) CUresult driver_refuse(CUresult error, const char *format,
                                                             ...);
/* The fault that such a refusal is, if it goes unhandled. */
sim_status driver_refusal_fault(void);
/* NULL for a number that is no error of the driver's. */
const char *driver_error_name(CUresult error);
const char *driver_error_meaning(CUresult error);

static inline CUresult driver_require(bool valid) {
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Stores a call's result, unless the caller passed NULL for it. */
#define DRIVER_ANSWER(target, value) \
  ((target) ? (*(target) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
/* For a result that the caller may do without. */
#define DRIVER_OFFER(target, value) ((target) ? (*(target) = (value), CUDA_SUCCESS) : CUDA_SUCCESS)

#endif
