/* Events. They order work, and measure time only by an owner's clock. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_EVENT_H
#define HARNESS_DEVICES_CUDA_DRIVER_EVENT_H

#include "harness/devices/cuda/driver/stream.h"

typedef enum {
  EVENT_PLAIN,
  EVENT_EXTERNAL, /* in a capture, it becomes a node and not an edge */
  EVENT_EARLY,    /* a kernel that waits for it is a dependent launch of the one before it */
} event_use;

CUresult event_create(CUevent *handle, unsigned flags);
CUresult event_check_handle(CUevent handle);
CUresult event_record(CUevent event, CUstream handle, event_use use);
CUresult event_elapsed(float *milliseconds, CUevent start, CUevent end);
/* The rest take a checked event, and a resolved stream. */
CUresult event_destroy(CUevent event);
CUresult event_make_wait(CUstream stream, CUevent event, event_use use);
CUresult event_synchronize(CUevent event);
CUresult event_query(CUevent event);
/* On the stream's own queue, or on one of its branches. */
CUresult event_record_on(CUevent event, CUstream stream, sim_stream *queue, bool early);
CUresult event_wait_on(CUevent event, CUstream stream, sim_stream *queue);

void events_end_capture(const capture *ended);
void events_detach(void);

#endif
