#include "harness/qualify/checks/card_session.h"

#include "harness/base/clock.h"
#include "harness/base/stats.h"
#include "kernels/common/images.h"
#include "reference/cublas/blas.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 4, MIN_SAMPLES = 3, MAX_SAMPLES = 4096 };

extern const image_set qualify_images;

static bool clear_faults(card_session *self) {
  device *gpu = self->gpu;
  return gpu->api.fill(&gpu->api, gpu->stream, self->faults, 0, sizeof(qualify_faults)) == HR_OK;
}

bool card_session_open(card_session *self, shared_card *on, const probe_task *task,
                       diagnostic *error) {
  hr_reason why;
  *self = (card_session){.shared = on, .checks = on->record.checks, .plan = &task->plan};
  if (image_find(&qualify_images, "qualify", &on->info.limits, &self->image, &why) != HR_OK) {
    return no_verdict(error, "the qualification kernels: %s", why.text);
  }
  /* A cold disk makes this slow, which must not look like a test that hung. */
  if (task->phase != PHASE_PEERS) blas_available(&on->info.limits, &why);
  device *gpu = self->gpu = device_open(&on->info, task->threads, error);
  if (!gpu) return false;
  const bool ok = gpu->alloc(gpu, sizeof(qualify_faults), "the fault record", &self->faults) &&
                  clear_faults(self) && gpu->synchronize(gpu) &&
                  (on->info.limits.simulated || sampler_open(&self->timer, gpu));
  /* The watcher reads the clocks; doing so here would leave the card idle between samples. */
  self->monitored = self->timer.card;
  self->timer.card = NULL;
  return ok || no_verdict(error, "%s", gpu->failure.reason);
}

void card_session_close(card_session *self) {
  if (!self->gpu) return;
  if (self->timer.gpu) sampler_close(&self->timer);
  if (self->faults) self->gpu->free(self->gpu, self->faults);
  self->gpu->close(self->gpu);
  *self = (card_session){0};
}

uint32_t card_session_blocks(const card_session *self) {
  return BLOCKS_PER_MULTIPROCESSOR * self->gpu->info.limits.multiprocessors;
}

bool card_session_launch(card_session *self, const char *entry, const void *params, size_t bytes) {
  hr_launch launch;
  hr_launch_init(&launch, self->image, entry, card_session_blocks(self), QUALIFY_THREADS, 0);
  hr_launch_add(&launch, params, bytes);
  return self->gpu->api.launch(&self->gpu->api, self->gpu->stream, &launch) == HR_OK;
}

bool card_session_write_pattern(card_session *self, hr_address data, uint64_t bytes,
                                qualify_pattern pattern) {
  const qualify_memory_params params = {data, bytes, data, 0, pattern};
  return card_session_launch(self, "qualify_write", &params, sizeof params);
}

bool card_session_verify_pattern(card_session *self, hr_address data, uint64_t bytes,
                                 qualify_pattern pattern, hr_address origin) {
  const qualify_memory_params params = {data, bytes, origin, self->faults, pattern};
  return card_session_launch(self, "qualify_verify", &params, sizeof params);
}

bool card_session_take_faults(card_session *self, qualify_faults *faults) {
  return self->gpu->read(self->gpu, faults, self->faults, sizeof *faults) &&
         (!faults->words || clear_faults(self));
}

bool card_session_time_once(card_session *self, bool (*enqueue)(void *), void *data,
                            double *microseconds) {
  const timing_work work = {.enqueue = enqueue, .data = data};
  sampler_job job = {.work = &work, .replays = 1};
  sample taken = {0};
  const bool ok = sampler_take(&self->timer, &job, &taken);
  *microseconds = taken.microseconds;
  return ok;
}

bool card_session_time(card_session *self, bool (*enqueue)(void *), void *data, double seconds,
                       double *microseconds) {
  double samples[MAX_SAMPLES];
  int count = 0;
  for (const double end = clock_seconds() + seconds;
       count < MIN_SAMPLES || (count < MAX_SAMPLES && clock_seconds() < end); count++) {
    if (!card_session_time_once(self, enqueue, data, &samples[count])) return false;
  }
  *microseconds = stats_median(samples + count / 2, count - count / 2);
  return true;
}
