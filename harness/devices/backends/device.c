#include "harness/devices/backends/device.h"

#include "harness/base/text.h"
#include "harness/devices/backends/gpu.h"
#include "harness/devices/backends/simulated.h"
#include "kernels/common/images.h"
#include "kernels/common/launch_plan.h"

enum { FIRST_CC_WITH_CLUSTERS = 90 }; /* and with dependent launch */

/* An older device keeps the ordinary order, and its blocks are clusters of one. */
static bool fit_attributes(device *self, const char *entry, hr_launch_attributes *attributes) {
  uint32_t *cluster = attributes->cluster;
  const int cc = self->info.limits.cc;
  if (cluster[0] || cluster[1] || cluster[2]) {
    for (int i = 0; i < 3; i++) cluster[i] = cluster[i] ? cluster[i] : 1;
  }
  if (cc >= FIRST_CC_WITH_CLUSTERS) return true;
  if (cluster[0] > 1 || cluster[1] > 1 || cluster[2] > 1) {
    outcome_set(&self->failure, STATUS_FAULT, FAULT_UNSUPPORTED_ARCH,
                "kernel %s: clusters need compute capability 9.0; this is %d.%d", entry, cc / 10,
                cc % 10);
    return false;
  }
  memset(cluster, 0, sizeof attributes->cluster);
  attributes->dependent = 0;
  return true;
}

static hr_status launch_with(hr_device *api, hr_stream stream, const hr_launch *launch,
                             const hr_launch_attributes *given) {
  device *self = (device *)api;
  hr_launch_attributes attributes = {.size = sizeof attributes};
  hr_reason reason;
  if (given && !launch_attributes_read(given, &attributes, &reason)) {
    outcome_set(&self->failure, STATUS_UNCHECKED, FAULT_NONE, "%s", reason.text);
    return HR_FAILED;
  }
  const bool ok = fit_attributes(self, launch->entry, &attributes) &&
                  self->launch(self, stream, launch, &attributes);
  return ok ? HR_OK : HR_FAILED;
}

static hr_status launch_plainly(hr_device *api, hr_stream stream, const hr_launch *launch) {
  return launch_with(api, stream, launch, NULL);
}

hr_device device_api(const device *self, device_fill *fill) {
  return (hr_device){sizeof(hr_device), &self->info.limits, launch_plainly, fill, launch_with};
}

device *device_open(const device_info *info, int threads, diagnostic *error) {
  return info->limits.simulated ? simulated_open(info, threads, error) : gpu_open(info, error);
}

bool device_check_target(device *self, const hr_image *image) {
  const int cc = self->info.limits.cc;
  code_target target;
  if (!image_target(image, &target)) {
    outcome_set(&self->failure, STATUS_UNCHECKED, FAULT_NONE,
                "the image's target is '%s', and not one such as sm_80, sm_90a or sm_100f",
                image->target);
    return false;
  }
  if (!image_excludes(image, cc)) return true;
  outcome_set(&self->failure, STATUS_FAULT, FAULT_UNSUPPORTED_ARCH,
              "the module's target sm_%d%c does not run on compute capability %d.%d", target.cc,
              target.suffix, cc / 10, cc % 10);
  return false;
}

void device_note_image(device *self, const hr_image *image) {
  if (self->skips_hash || (self->code_hash && image == self->last_image)) return;
  const char *code = image->ptx ? image->ptx : image->cubin;
  const size_t bytes = image->ptx ? strlen(code) : (size_t)(image->cubin_end - code);
  self->code_hash = text_hash(self->code_hash ? self->code_hash : TEXT_HASH_START, code, bytes);
  self->last_image = image;
}
