/* Events. They order work, and measure time only by an owner's clock. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_EVENT_H
#define HARNESS_DEVICES_CUDA_DRIVER_EVENT_H

#include "harness/devices/cuda/driver/stream.h"

CUresult event_create(CUevent *handle, unsigned flags);
CUresult event_check_handle(CUevent handle);
CUresult event_record(CUevent event, CUstream handle);
CUresult event_elapsed(float *milliseconds, CUevent start, CUevent end);
/* These three take a checked event, and a resolved stream. */
CUresult event_destroy(CUevent event);
CUresult event_make_wait(CUstream stream, CUevent event);
CUresult event_synchronize(CUevent event);

void events_end_capture(CUgraph graph);
void events_detach(void);

#endif
