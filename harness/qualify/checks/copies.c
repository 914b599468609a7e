/* Copies within a card, to and from the host, and between cards: each is timed, then verified. */
#include <math.h>

#include "harness/base/text.h"
#include "harness/qualify/checks/card_session.h"

static const qualify_pattern contents = {0, PATTERN_RANDOM, 1};

typedef struct {
  card_session *from, *to;
  hr_address source, target;
  uint64_t bytes;
  uint64_t *host;
} copy_job;

/* Far more than the cache holds, within `most`. */
static uint64_t copy_bytes(const card_session *on, int64_t most) {
  const hr_limits *limits = &on->gpu->info.limits;
  const double wanted = fmin(32 * (double)limits->l2_bytes, (double)limits->memory_bytes / 16);
  return (uint64_t)fmin(wanted, (double)most) / 4096 * 4096;
}

static bool prepare(copy_job *job) {
  device *from = job->from->gpu, *to = job->to->gpu;
  return from->alloc(from, job->bytes, "a copy's source", &job->source) &&
         to->alloc(to, job->bytes, "a copy's target", &job->target) &&
         card_session_write_pattern(job->from, job->source, job->bytes, contents) &&
         to->api.fill(&to->api, to->stream, job->target, 0, job->bytes) == HR_OK &&
         from->synchronize(from) && to->synchronize(to);
}

static void release(const copy_job *job) {
  job->from->gpu->free(job->from->gpu, job->source);
  job->to->gpu->free(job->to->gpu, job->target);
}

static void settle(check *found, const copy_job *job, uint64_t wrong_words, double gbps,
                   const char *how) {
  if (wrong_words) {
    check_set(found, CHECK_FAILED, "the copy arrived with %lu of %lu words wrong", wrong_words,
              job->bytes / 8);
  } else {
    check_measure(found, gbps, "verified copies of %.4g MiB%s", (double)job->bytes / (1 << 20),
                  how);
  }
}

static bool verify_target(const copy_job *job, qualify_faults *faults) {
  return card_session_verify_pattern(job->to, job->target, job->bytes, contents, job->source) &&
         card_session_take_faults(job->to, faults);
}

static bool enqueue_on_device(void *data) {
  const copy_job *job = data;
  device *gpu = job->from->gpu;
  return GPU_CALL(gpu, cuMemcpyDtoDAsync, job->target, job->source, job->bytes, gpu->stream);
}

bool copies_test_device(card_session *self) {
  copy_job job = {self, self, .bytes = copy_bytes(self, 2L << 30)};
  double microseconds = 0;
  qualify_faults faults;
  const bool ok =
      prepare(&job) &&
      card_session_time(self, enqueue_on_device, &job, self->plan->rate_seconds, &microseconds) &&
      verify_target(&job, &faults);
  if (ok) {
    settle(&self->checks[CHECK_DEVICE_COPY], &job, faults.words,
           2 * (double)job.bytes / microseconds / 1e3, "; reads and writes both count");
  }
  release(&job);
  return ok;
}

static bool enqueue_to_host(void *data) {
  const copy_job *job = data;
  device *gpu = job->from->gpu;
  return GPU_CALL(gpu, cuMemcpyDtoHAsync, job->host, job->source, job->bytes, gpu->stream);
}

static bool enqueue_from_host(void *data) {
  const copy_job *job = data;
  device *gpu = job->from->gpu;
  return GPU_CALL(gpu, cuMemcpyHtoDAsync, job->target, job->host, job->bytes, gpu->stream);
}

static bool cross_both_ways(card_session *self, copy_job *job) {
  /* Cards take turns at this, so each turn is short. */
  const double seconds = self->plan->rate_seconds / 4, kilobytes = (double)job->bytes / 1e3;
  double microseconds = 0;
  if (!card_session_time(self, enqueue_to_host, job, seconds, &microseconds)) return false;
  uint64_t wrong_words = 0;
  for (uint64_t i = 0; i < job->bytes / 8; i++) {
    const uint64_t expected = qualify_word(contents, job->source + 8 * i);
    if (job->host[i] == expected) continue;
    job->host[i] = expected; /* so that the way back is judged by itself */
    wrong_words++;
  }
  settle(&self->checks[CHECK_DEVICE_TO_HOST], job, wrong_words, kilobytes / microseconds,
         " to pinned memory");
  qualify_faults faults;
  if (!card_session_time(self, enqueue_from_host, job, seconds, &microseconds) ||
      !verify_target(job, &faults)) {
    return false;
  }
  settle(&self->checks[CHECK_HOST_TO_DEVICE], job, faults.words, kilobytes / microseconds,
         " from pinned memory");
  return true;
}

bool copies_test_host(card_session *self) {
  copy_job job = {self, self, .bytes = copy_bytes(self, 128 << 20)};
  void *host = NULL;
  health_move_near(self->monitored); /* memory on the far socket would be slower */
  bool ok = prepare(&job) && GPU_CALL(self->gpu, cuMemHostAlloc, &host, job.bytes, 0);
  job.host = host;
  ok = ok && cross_both_ways(self, &job);
  if (host) GPU_RELEASE(self->gpu, cuMemFreeHost, host);
  release(&job);
  return ok;
}

static gpu_device *gpu_of(const card_session *on) { return (gpu_device *)on->gpu; }

static bool enqueue_to_peer(void *data) {
  const copy_job *job = data;
  device *gpu = job->from->gpu;
  return GPU_CALL(gpu, cuMemcpyPeerAsync, job->target, gpu_of(job->to)->context, job->source,
                  gpu_of(job->from)->context, job->bytes, gpu->stream);
}

static bool grant_access(card_session *from, card_session *to, bool *granted) {
  int possible = 0;
  if (!GPU_CALL(from->gpu, cuDeviceCanAccessPeer, &possible, gpu_of(from)->handle,
                gpu_of(to)->handle)) {
    return false;
  }
  *granted = possible && GPU_CALL(from->gpu, cuCtxEnablePeerAccess, gpu_of(to)->context, 0);
  return *granted || !possible;
}

bool copies_test_peer(card_session *from, card_session *to) {
  copy_job job = {from, to, .bytes = copy_bytes(from, (int64_t)copy_bytes(to, 256 << 20))};
  bool forward = false, backward = false;
  double microseconds = 0;
  qualify_faults faults;
  const bool ok = grant_access(from, to, &forward) && grant_access(to, from, &backward) &&
                  prepare(&job) &&
                  card_session_time(from, enqueue_to_peer, &job, from->plan->rate_seconds / 20,
                                    &microseconds) &&
                  verify_target(&job, &faults);
  if (ok) {
    /* Without access the driver goes through the host, which is verified but has no peer speed. */
    settle(&from->shared->peer_copy, &job, faults.words,
           forward ? (double)job.bytes / microseconds / 1e3 : NAN, "");
  }
  release(&job);
  /* A card without NVSwitch has room for only eight peers. */
  if (forward) GPU_RELEASE(from->gpu, cuCtxDisablePeerAccess, gpu_of(to)->context);
  if (backward) GPU_RELEASE(to->gpu, cuCtxDisablePeerAccess, gpu_of(from)->context);
  return ok;
}
