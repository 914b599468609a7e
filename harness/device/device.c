#include "harness/device/device.h"

#include "harness/base/text.h"
#include "harness/device/gpu.h"
#include "harness/device/simulated.h"

device *device_open(const device_info *info, int threads, diagnostic *error) {
  return info->limits.simulated ? simulated_open(info, threads, error) : gpu_open(info, error);
}

void device_note_image(device *self, const hr_image *image) {
  if (self->skips_hash || (self->code_hash && image == self->last_image)) return;
  const char *code = image->ptx ? image->ptx : image->cubin;
  const size_t bytes = image->ptx ? strlen(code) : (size_t)(image->cubin_end - code);
  self->code_hash = text_hash(self->code_hash ? self->code_hash : TEXT_HASH_START, code, bytes);
  self->last_image = image;
}
