/* A GPU or a simulated one, behind one set of calls. */
#ifndef HARNESS_DEVICES_BACKENDS_DEVICE_H
#define HARNESS_DEVICES_BACKENDS_DEVICE_H

#include "harness/base/diagnostic.h"
#include "harness/result/footprint.h"
#include "harness/result/result.h"
#include "kernels/api/hr_device.h"

/* What is known of a device without opening it. */
typedef struct {
  result_device identity;
  hr_limits limits;
  int32_t ordinal;    /* the driver's, for a GPU */
  bool is_named_card; /* simulated, with a real card's memory */
} device_info;

typedef struct device device;

/* A call that returns false, like one of `api` that returns HR_FAILED, has set `failure`. */
struct device {
  hr_device api; /* first, so that the calls that kernels make can find the rest */
  device_info info;
  hr_stream stream; /* the one that kernels are handed; it does not wait for the default stream */
  result_outcome failure;
  bool poisoned;      /* a failure has left the device unusable in this process */
  bool bad_launch;    /* the failure lies in the launch's PTX, entry name or arguments */
  uint64_t code_hash; /* of the images launched since it was last set to 0 */
  bool skips_hash;    /* while timing, where hashing would slow the queueing */
  const hr_image *last_image;
  footprint launched; /* since it was last cleared; only the simulator keeps it */

  /* Behind `api`'s two launch calls, which have checked the attributes and fitted them to `cc`. */
  bool (*launch)(device *self, hr_stream stream, const hr_launch *launch,
                 const hr_launch_attributes *attributes);
  /* Aligned to 256 bytes. `name` appears in fault reports. Too little memory is `unsupported`. */
  bool (*alloc)(device *self, uint64_t bytes, const char *name, hr_address *address);
  void (*free)(device *self, hr_address address);
  /* These two are ordered after the work on `stream`, and are complete when they return. */
  bool (*write)(device *self, hr_address target, const void *source, uint64_t bytes);
  bool (*read)(device *self, void *target, hr_address source, uint64_t bytes);
  /* Only queues the work on `stream`. NULL on the simulator. */
  bool (*copy)(device *self, hr_address target, hr_address source, uint64_t bytes);
  /* Waits for `stream`. */
  bool (*synchronize)(device *self);
  /* The totals since the previous call. NULL on a GPU. */
  void (*take_counters)(device *self, result_counters *counters);
  void (*close)(device *self);
};

/* `threads` is how many host threads a simulated device may use. Returns NULL on failure. */
device *device_open(const device_info *info, int threads, diagnostic *error);

/* For the backends: makes `api`. */
typedef hr_status device_fill(hr_device *api, hr_stream stream, hr_address target, uint8_t value,
                              uint64_t bytes);
hr_device device_api(const device *self, device_fill *fill);

/* For the backends: whether the image's target is understood and allows this device. */
bool device_check_target(device *self, const hr_image *image);

/* For the backends: adds a launched image to `code_hash`. */
void device_note_image(device *self, const hr_image *image);

#endif
