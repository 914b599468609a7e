/* Devices, and their contexts. Each context has a simulator of its own. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_CONTEXT_H
#define HARNESS_DEVICES_CUDA_DRIVER_CONTEXT_H

#include <cuda.h>
#include <sys/queue.h>

#include "harness/sim/sim.h"
#include "kernels/api/hr_limits.h"

enum { CONTEXT_LIMITS = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1 };

typedef struct {
  hr_limits limits;
  sim_config config;
  CUuuid uuid;
  char bus_id[16];
  CUcontext primary; /* NULL until it is first asked for */
} driver_device;

/* It is never freed, so that a use after its end can be refused. */
struct CUctx_st {
  CUdevice ordinal;
  driver_device *device;
  const hr_limits *limits;
  int references;   /* 0 once it has been destroyed or released */
  sim_context *sim; /* NULL until a call needs it */
  CUresult sticky;  /* after a fault, every call that needs the device returns it */
  unsigned flags;
  size_t resource_limits[CONTEXT_LIMITS];
  CUfunc_cache cache_preference;
  uint64_t peers; /* a bit for each device that it has access to */

  void *regions; /* a search tree of its memory */
  uint64_t device_bytes, host_bytes;
  uint64_t graph_bytes, peak_graph_bytes; /* that graphs have allocated */
  LIST_HEAD(, CUmod_st) modules;
  LIST_HEAD(, CUstream_st) streams;
  CUstream legacy; /* the default stream */
  CUstream heir;   /* waits for the blocking streams that have been destroyed, in their place */
  CUstream lent;   /* one that the owner made on the simulator, whose handle is its queue */
  LIST_HEAD(, CUevent_st) events;
  TAILQ_HEAD(operation_list, operation) queued;
  size_t queued_calls; /* of those, how many are the program's host code */
  struct {
    uint64_t address, bytes;
    const char *name;
  } upload; /* see upload.h */
  CUcontext next;
};

extern CUcontext active;
extern CUcontext contexts; /* all that were ever made */

CUresult context_check_device(CUdevice device);
CUresult context_check_live(CUcontext context);

CUresult context_create(CUcontext *context, CUdevice device, unsigned flags);
/* Finds it, live or not. */
CUresult context_primary(CUcontext *context, CUdevice device);
/* Gives it a simulator, if it has none. */
CUresult context_open(CUcontext context);
/* Gives its simulator the sizes of the heap and the stack. */
void context_apply_limits(CUcontext context);
/* For a call that needs no context, but has to read PTX: if none is current, a spare is active. */
CUresult context_use_any(void);
/* Runs its queued work, so that no fault goes unseen, and then frees all that it holds. */
CUresult context_reset(CUcontext context);
/* Drops its memory and queued work, and leaves the simulator to the caller. Streams, events and
 * modules stay valid, and go on in the next simulator. */
void context_detach(CUcontext context);
/* Runs all its queued work. */
CUresult context_wait(CUcontext context);
/* Runs every context's. The program has not asked for that, so it orders no later work. */
void contexts_wait(void);

/* The calling thread's stack of contexts. */
CUcontext context_current(void);
CUresult context_push(CUcontext context);
CUcontext context_pop(void);

#endif
