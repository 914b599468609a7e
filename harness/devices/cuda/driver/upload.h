/* A synchronous copy from pageable memory returns once its bytes are staged. A non-blocking stream
 * may not yet see them on the device. The next such copy waits for it, so a context has one at
 * most. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_UPLOAD_H
#define HARNESS_DEVICES_CUDA_DRIVER_UPLOAD_H

#include "harness/devices/cuda/driver/stream.h"

/* After the host has waited for that work. */
void upload_note(const operation *work);
/* After any wait, by the host or by a stream, that may have covered it. */
static inline void upload_forget(void) { active->upload.bytes = 0; }
/* A hazard if the work is given an address that the upload may not have reached. */
CUresult upload_check(CUstream stream, const operation *work);

#endif
