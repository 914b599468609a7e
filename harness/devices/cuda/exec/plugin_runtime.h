/* Lets plugins that are written against the CUDA runtime run on simulated devices. A process has
 * one runtime, the real one or ours, so ours serves only processes whose devices are all simulated.
 */
#ifndef HARNESS_DEVICES_CUDA_EXEC_PLUGIN_RUNTIME_H
#define HARNESS_DEVICES_CUDA_EXEC_PLUGIN_RUNTIME_H

#include "harness/devices/backends/device.h"

/* Comes before the first plugin is opened. */
bool plugin_runtime_load(diagnostic *error);
/* Refuses an opened plugin whose runtime is its own, and so cannot be replaced. */
bool plugin_runtime_check(const char *path, void *library, diagnostic *error);
/* Whether an opened plugin has been bound to NVIDIA's runtime, and so needs a GPU. */
bool plugin_runtime_is_real(void *library);

/* The rest do nothing unless it is loaded. This one names the device that plugins are asked about.
 */
void plugin_runtime_select(const device_info *info);
/* Plugins keep what they learn of a device in statics, so another kind needs a new process. */
bool plugin_runtime_can_serve(const device_info *info);

/* These two bracket an enqueue. The second runs its work, adds it to the device's `launched` and
 * `code_hash`, and may set its `failure`. */
void plugin_runtime_begin(device *on);
void plugin_runtime_end(device *on, bool failed);
/* Comes before the device is closed. */
void plugin_runtime_release(device *on);

#endif
