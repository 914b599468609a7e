/* The calls that a kernel may make on a device. Each queues work and returns at once. */
#ifndef HR_DEVICE_H
#define HR_DEVICE_H

#include "hr_launch.h"
#include "hr_limits.h"
#include "hr_status.h"

/* On a GPU, a CUstream of the primary context, which is current. */
typedef void *hr_stream;

typedef struct hr_device hr_device;

/* After HR_FAILED the device holds the cause; a kernel only has to pass the status on. */
struct hr_device {
  size_t size;
  const hr_limits *limits;
  hr_status (*launch)(hr_device *device, hr_stream stream, const hr_launch *launch);
  hr_status (*fill)(hr_device *device, hr_stream stream, hr_address target, uint8_t value,
                    uint64_t bytes);
  /* A plugin that may be loaded by release 0.1.0 first asks HR_HAS(device, launch_with). */
  hr_status (*launch_with)(hr_device *device, hr_stream stream, const hr_launch *launch,
                           const hr_launch_attributes *attributes);
};

#endif
