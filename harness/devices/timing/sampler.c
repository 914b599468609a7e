#include "harness/devices/timing/sampler.h"

#include <math.h>
#include <stdatomic.h>

#include "kernels/common/images.h"

extern const image_set timing_flush_images, timing_blocker_images;

enum {
  BLOCKER_TRIES = 2,   /* the host may have been descheduled once */
  LONG_WORK_US = 1000, /* beside which launch overhead is small */
  GRAPH_SAMPLE_US = 200,
  MAX_REPLAYS = 32,
  FLUSH_THREADS = 256,
  FLUSH_LOAD_BYTES = 16,
};

static const hr_image *find_image(device *gpu, const image_set *set, const char *module) {
  const hr_image *image = NULL;
  hr_reason reason;
  const hr_status status = image_find(set, module, &gpu->info.limits, &image, &reason);
  if (status == HR_OK) return image;
  outcome_set(&gpu->failure, status == HR_NOT_BUILT ? STATUS_NOT_BUILT : STATUS_UNSUPPORTED,
              FAULT_NONE, "timing's %s kernel: %s", module, reason.text);
  return NULL;
}

static bool open_flush(sampler *self) {
  device *gpu = self->gpu;
  const hr_limits *limits = &gpu->info.limits;
  const uint64_t bytes = 2 * (uint64_t)limits->l2_bytes, loads = bytes / FLUSH_LOAD_BYTES;
  const hr_image *image = find_image(gpu, &timing_flush_images, "flush");
  if (!image || !gpu->alloc(gpu, bytes, "the L2 flush", &self->flush_buffer)) return false;
  hr_launch_init(&self->flush, image, "timing_flush",
                 limits->multiprocessors * limits->threads_per_multiprocessor / FLUSH_THREADS,
                 FLUSH_THREADS, 0);
  hr_launch_add(&self->flush, &self->flush_buffer, sizeof self->flush_buffer);
  hr_launch_add(&self->flush, &loads, sizeof loads);
  return gpu->api.fill(&gpu->api, gpu->stream, self->flush_buffer, 0, bytes) == HR_OK;
}

static bool open_blocker(sampler *self) {
  device *gpu = self->gpu;
  const hr_image *image = find_image(gpu, &timing_blocker_images, "blocker");
  if (!image) return false;
  void *flags = NULL;
  CUdeviceptr mapped = 0;
  if (!GPU_CALL(gpu, cuMemHostAlloc, &flags, sizeof(blocker_flags), CU_MEMHOSTALLOC_DEVICEMAP)) {
    return false;
  }
  self->flags = flags;
  if (!GPU_CALL(gpu, cuMemHostGetDevicePointer, &mapped, flags, 0)) return false;
  hr_launch_init(&self->blocker, image, "timing_blocker", 1, 1, 0);
  hr_launch_add(&self->blocker, &mapped, sizeof mapped);
  return true;
}

bool sampler_open(sampler *self, device *gpu) {
  hr_reason no_nvml; /* clocks are then reported as not known */
  *self = (sampler){.gpu = gpu, .card = monitor_find(&gpu->info, &no_nvml)};
  return GPU_CALL(gpu, cuEventCreate, &self->start, CU_EVENT_DEFAULT) &&
         GPU_CALL(gpu, cuEventCreate, &self->stop, CU_EVENT_DEFAULT) && open_flush(self) &&
         open_blocker(self);
}

void sampler_close(sampler *self) {
  device *gpu = self->gpu;
  if (self->start) GPU_RELEASE(gpu, cuEventDestroy, self->start);
  if (self->stop) GPU_RELEASE(gpu, cuEventDestroy, self->stop);
  if (self->flags) GPU_RELEASE(gpu, cuMemFreeHost, (void *)self->flags);
  gpu->free(gpu, self->flush_buffer);
}

static bool enqueue_job(device *gpu, const sampler_job *job) {
  if (!job->graph) return job->work->enqueue(job->work->data);
  for (int i = 0; i < job->replays; i++) {
    if (!GPU_CALL(gpu, cuGraphLaunch, job->graph, gpu->stream)) return false;
  }
  return true;
}

static bool launch_own(device *gpu, const hr_launch *launch) {
  return gpu->api.launch(&gpu->api, gpu->stream, launch) == HR_OK;
}

static bool time_once(sampler *self, const sampler_job *job, double *microseconds) {
  device *gpu = self->gpu;
  self->flags->open = self->flags->gave_up = 0;
  atomic_thread_fence(memory_order_seq_cst);
  gpu->skips_hash = true;
  const bool queued = (job->graph || launch_own(gpu, &self->flush)) &&
                      (!job->blocked || launch_own(gpu, &self->blocker)) &&
                      GPU_CALL(gpu, cuEventRecord, self->start, gpu->stream) &&
                      enqueue_job(gpu, job) &&
                      GPU_CALL(gpu, cuEventRecord, self->stop, gpu->stream);
  gpu->skips_hash = false;
  self->flags->open = 1;
  atomic_thread_fence(memory_order_seq_cst);
  if (!queued) {
    GPU_RELEASE(gpu, cuStreamSynchronize, gpu->stream); /* the blocker must not outlive its flags */
    return false;
  }
  float milliseconds = 0;
  if (!gpu->synchronize(gpu) ||
      !GPU_CALL(gpu, cuEventElapsedTime, &milliseconds, self->start, self->stop)) {
    return false;
  }
  *microseconds = 1e3 * milliseconds / job->replays;
  return true;
}

bool sampler_take(sampler *self, sampler_job *job, sample *taken) {
  for (int tries = 1;; tries++) {
    if (!time_once(self, job, &taken->microseconds)) return false;
    if (!self->flags->gave_up) break;
    if (taken->microseconds >= LONG_WORK_US) {
      /* It has more launches than the driver queues, and does not need the blocker. */
      job->blocked = false;
    } else if (tries == BLOCKER_TRIES) {
      outcome_set(&self->gpu->failure, STATUS_FAULT, FAULT_DEADLOCK,
                  "it waited for the device while timing held the stream; `enqueue` must only "
                  "queue work. Under a tool that serializes launches, use --timing off");
      return false;
    }
  }
  taken->clock = monitor_read_clock(self->card);
  return true;
}

static bool capture(device *gpu, const timing_work *work, CUgraphExec *replayable) {
  if (!GPU_CALL(gpu, cuStreamBeginCapture, gpu->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)) {
    return false;
  }
  CUgraph graph = NULL;
  bool ok = work->enqueue(work->data);
  if (ok) {
    ok = GPU_CALL(gpu, cuStreamEndCapture, gpu->stream, &graph) &&
         GPU_CALL(gpu, cuGraphInstantiate, replayable, graph, 0);
  } else {
    GPU_RELEASE(gpu, cuStreamEndCapture, gpu->stream, &graph);
  }
  if (graph) GPU_RELEASE(gpu, cuGraphDestroy, graph);
  return ok;
}

bool sampler_prepare(sampler *self, const timing_work *work, timing_mode mode, sampler_job *job) {
  /* First runs load modules, allocate cuBLAS's pools and upload graphs. Each of those can wait for
   * the device, so they happen before the blocker is used. */
  *job = (sampler_job){.work = work, .replays = 1};
  double microseconds = 0;
  if (!time_once(self, job, &microseconds)) return false;
  if (mode == TIMING_GRAPH) {
    if (!capture(self->gpu, work, &job->graph) || !time_once(self, job, &microseconds)) {
      return false;
    }
    job->blocked = true;
    if (!time_once(self, job, &microseconds)) return false;
    job->replays =
        (int)ceil(GRAPH_SAMPLE_US / fmax(microseconds, 1.0 * GRAPH_SAMPLE_US / MAX_REPLAYS));
  }
  job->blocked = true;
  return true;
}

void sampler_finish(sampler *self, sampler_job *job) {
  if (job->graph) GPU_RELEASE(self->gpu, cuGraphExecDestroy, job->graph);
}
