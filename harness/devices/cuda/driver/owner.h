/* What differs between the libraries that are built on the driver: for a program under `exec`, for
 * plugins within Headroom, for Python, and the tests' stand-in. Each defines `owner`. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_OWNER_H
#define HARNESS_DEVICES_CUDA_DRIVER_OWNER_H

#include "harness/devices/cuda/driver/stream.h"

typedef struct {
  /* NULL past the last. */
  driver_device *(*device)(CUdevice ordinal);
  /* A fault, or with SIM_UNCHECKED the reason why nothing more can be checked. */
  void (*report)(sim_status status, const char *text);

  /* The rest may be NULL. One that returns an error makes the call fail with it. */

  /* Something worth knowing that changes no verdict. */
  void (*note)(const char *text);
  int (*version)(void); /* the newest CUDA that it runs; by default the toolkit's */
  CUresult (*entering)(const char *call, driver_needs needs);
  void (*leaving)(const char *call, CUresult error);
  CUresult (*creating_context)(void);
  CUresult (*resetting)(CUcontext context);
  /* May give PTX, for the driver to free, to load in place of the image. */
  CUresult (*loading)(const void *image, char **ptx);

  /* Work is about to be queued, and may be changed; has been queued; has run. */
  CUresult (*queuing)(operation *work, CUstream stream);
  CUresult (*queued)(const operation *work, CUstream stream);
  sim_status (*finished)(const operation *work);
  /* The host is about to wait for a queue's work, or with NULL for all. */
  sim_status (*waiting)(const sim_stream *queue);
  /* May change the answers of cuMemGetInfo and cuTensorMapEncodeTiled. */
  void (*telling_memory)(size_t *available, size_t *total);
  void (*encoded)(CUtensorMap *map);
  /* The active context's time. Without it, events measure nothing. */
  double (*microseconds)(void);
} driver_owner;

extern const driver_owner owner;

#define OWNER_ASK(hook, ...) (owner.hook ? owner.hook(__VA_ARGS__) : 0)
#define OWNER_TELL(hook, ...) (owner.hook ? owner.hook(__VA_ARGS__) : (void)0)

#endif
