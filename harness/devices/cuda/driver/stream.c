#include "harness/devices/cuda/driver/stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "harness/devices/cuda/driver/graphs/capture.h"
#include "harness/devices/cuda/driver/owner.h"
#include "harness/devices/cuda/driver/upload.h"

/* A host function may be waiting for the thread that polls, so that gets longer to release it. */
enum { DEFERRED_QUERIES = 3, DEFERRED_QUERIES_WITH_HOST_CODE = 200 };

struct CUstream_st stream_recorder;

static operation *recorded;
static unsigned long long last_id = STREAM_LENT_ID;

/* Created streams are numbered from 1. */
static bool open_queue(CUstream stream) {
  if (stream->queue) return true;
  stream->queue = sim_create_stream(active->sim);
  char name[40] = "the legacy stream";
  if (stream != active->legacy) {
    snprintf(name, sizeof name, "%sstream #%llu", stream->thread ? "per-thread " : "",
             stream->id - STREAM_LENT_ID);
  }
  if (stream->queue) sim_name_stream(stream->queue, name);
  return stream->queue != NULL;
}

static bool open_legacy_stream(void) {
  if (!active->legacy) active->legacy = calloc(1, sizeof *active->legacy);
  if (active->legacy) active->legacy->id = STREAM_LEGACY_ID;
  return active->legacy && open_queue(active->legacy);
}

/* The simulator must know of a stream before it is used, for the work that may race with it. */
static CUstream new_stream(unsigned flags, int priority, uint64_t thread) {
  CUstream stream = malloc(sizeof *stream);
  if (!stream) return NULL;
  *stream =
      (struct CUstream_st){.flags = flags, .priority = priority, .id = ++last_id, .thread = thread};
  if (!open_legacy_stream() || !open_queue(stream)) {
    free(stream);
    return NULL;
  }
  LIST_INSERT_HEAD(&active->streams, stream, link);
  return stream;
}

CUresult stream_create(CUstream *handle, unsigned flags, int priority) {
  if (!handle || flags & ~CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
  *handle = new_stream(flags, MAX(MIN(priority, 0), STREAM_GREATEST_PRIORITY), 0);
  return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static bool belongs_to(CUcontext context, CUstream handle) {
  CUstream stream = LIST_FIRST(&context->streams);
  while (stream && stream != handle) stream = LIST_NEXT(stream, link);
  return stream != NULL;
}

static CUresult check_handle(CUstream handle) {
  if (belongs_to(active, handle)) return CUDA_SUCCESS;
  for (CUcontext other = contexts; other; other = other->next) {
    if (other->references && belongs_to(other, handle))
      return driver_lacks("using a stream while another context is current");
  }
  return CUDA_ERROR_INVALID_HANDLE;
}

static CUstream threads_stream(void) {
  CUstream stream = LIST_FIRST(&active->streams);
  while (stream && stream->thread != driver_thread()) stream = LIST_NEXT(stream, link);
  return stream ?: new_stream(0, 0, driver_thread());
}

CUresult stream_resolve(CUstream *stream) {
  if (*stream == &stream_recorder) return CUDA_SUCCESS;
  CUstream handle = *stream ?: driver_per_thread_call ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (!open_legacy_stream()) return CUDA_ERROR_OUT_OF_MEMORY;
  if (handle == CU_STREAM_PER_THREAD) {
    handle = threads_stream();
    if (!handle) return CUDA_ERROR_OUT_OF_MEMORY;
  } else if (handle == CU_STREAM_LEGACY) {
    handle = active->legacy;
  } else if (active->lent && (sim_stream *)handle == active->lent->queue) {
    handle = active->lent;
  } else {
    const CUresult error = check_handle(handle);
    if (error) return error;
  }
  *stream = handle;
  return open_queue(handle) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* `waited` is how many of the leader's steps the follower has waited for already. */
static CUresult follow(CUstream follower, CUstream leader, uint64_t *waited) {
  if (*waited == leader->steps || !leader->queue) return CUDA_SUCCESS;
  *waited = leader->steps;
  sim_event *event = sim_create_event(active->sim);
  if (!event) return CUDA_ERROR_OUT_OF_MEMORY;
  const sim_status status = sim_record_event(active->sim, leader->queue, event)
                                ?: sim_wait_event(active->sim, follower->queue, event);
  sim_destroy_event(active->sim, event);
  if (leader->enqueue > follower->enqueue) follower->enqueue = leader->enqueue;
  return driver_check(status);
}

CUresult stream_step(CUstream stream) {
  stream->steps++;
  if (stream->flags & CU_STREAM_NON_BLOCKING) return CUDA_SUCCESS;
  if (stream != active->legacy) return follow(stream, active->legacy, &stream->legacy_steps);
  CUstream heir = active->heir;
  CUresult error = capture_check_implicit(stream)
                       ?: heir ? follow(stream, heir, &heir->steps_joined)
                               : CUDA_SUCCESS;
  for (CUstream other = LIST_FIRST(&active->streams); other && !error;
       other = LIST_NEXT(other, link)) {
    if (!(other->flags & CU_STREAM_NON_BLOCKING))
      error = follow(stream, other, &other->steps_joined);
  }
  return error;
}

operation *stream_take_recorded(void) {
  operation *taken = recorded;
  recorded = NULL;
  return taken;
}

CUresult stream_queue(CUstream stream, sim_stream *queue, const operation *work) {
  operation admitted = *work;
  const CUresult error = upload_check(stream, work) ?: OWNER_ASK(queuing, &admitted, stream) ?: operation_queue(&admitted, queue) ?: OWNER_ASK(queued, &admitted, stream);
  if (error || !admitted.blocking) return error;
  const CUresult failure = stream_wait(queue);
  if (!failure) upload_note(work);
  return failure;
}

CUresult stream_submit(CUstream handle, const operation *work) {
  if (handle == &stream_recorder)
    return (recorded = operation_clone(work)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  CUstream stream = handle;
  const CUresult error = stream_resolve(&stream);
  if (error) return error;
  if (stream->capture) return capture_work(stream, work);
  return stream_step(stream) ?: stream_queue(stream, stream->queue, work);
}

CUresult stream_pass(CUstream handle) {
  CUstream stream = handle;
  return stream_resolve(&stream) ?: stream->capture ? CUDA_SUCCESS : stream_step(stream);
}

sim_stream *stream_branch(CUstream stream, size_t index) {
  if (index < stream->branch_count) return stream->branches[index];
  sim_stream **branches = reallocarray(stream->branches, index + 1, sizeof(sim_stream *));
  if (!branches) return NULL;
  stream->branches = branches;
  branches[index] = sim_create_stream(active->sim);
  if (!branches[index]) return NULL;
  sim_name_stream(branches[index], "a branch of a graph");
  return branches[stream->branch_count++];
}

CUresult stream_wait(sim_stream *queue) {
  upload_forget();
  const sim_status status = OWNER_ASK(waiting, queue);
  if (status) return driver_check(status);
  return driver_check(queue ? sim_synchronize_stream(active->sim, queue)
                            : sim_synchronize(active->sim));
}

static CUresult check_awaitable(CUstream stream) {
  if (stream->capture)
    return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return capture_check_implicit(stream) ?: capture_check_unsafe_call();
}

CUresult stream_synchronize(CUstream handle) {
  CUstream stream = handle;
  return stream_resolve(&stream) ?: check_awaitable(stream) ?: stream_step(stream) ?: stream_wait(stream->queue);
}

bool stream_defers_query(unsigned *queries, bool is_pending) {
  const unsigned limit = active->queued_calls ? DEFERRED_QUERIES_WITH_HOST_CODE : DEFERRED_QUERIES;
  *queries = is_pending && *queries < limit ? *queries + 1 : 0;
  return *queries;
}

static bool has_pending_work(CUstream stream) {
  return stream->queue && sim_stream_is_pending(active->sim, stream->queue);
}

/* With the work that it would wait for, by the legacy stream's rule. */
static bool is_pending(CUstream stream) {
  if (has_pending_work(stream)) return true;
  if (stream->flags & CU_STREAM_NON_BLOCKING) return false;
  if (stream != active->legacy) return has_pending_work(active->legacy);
  CUstream other = LIST_FIRST(&active->streams);
  while (other && (other->flags & CU_STREAM_NON_BLOCKING || !has_pending_work(other)))
    other = LIST_NEXT(other, link);
  return other || (active->heir && has_pending_work(active->heir));
}

CUresult stream_query(CUstream handle) {
  CUstream stream = handle;
  return stream_resolve(&stream) ?: check_awaitable(stream) ?: stream_defers_query(&stream->queries, is_pending(stream)) ? CUDA_ERROR_NOT_READY : stream_synchronize(handle);
}

CUstream streams_first(void) { return active->lent ?: LIST_FIRST(&active->streams); }

CUstream streams_next(CUstream stream) {
  return stream == active->lent ? LIST_FIRST(&active->streams) : LIST_NEXT(stream, link);
}

static void detach(CUstream stream) {
  stream->queue = NULL;
  free(stream->branches);
  stream->branches = NULL;
  stream->branch_count = 0;
}

void streams_detach(void) {
  upload_forget();
  if (active->legacy) detach(active->legacy);
  if (active->heir) detach(active->heir);
  for (CUstream stream = streams_first(); stream; stream = streams_next(stream)) detach(stream);
}

/* Its work still comes before the legacy stream's next, but not before that of other streams. */
static CUresult bequeath(CUstream stream) {
  if (stream->flags & CU_STREAM_NON_BLOCKING) return CUDA_SUCCESS;
  if (!active->heir) active->heir = calloc(1, sizeof *active->heir);
  CUstream heir = active->heir;
  if (heir && !heir->queue) heir->queue = sim_create_stream(active->sim);
  if (!heir || !heir->queue) return CUDA_ERROR_OUT_OF_MEMORY;
  heir->steps++;
  return follow(heir, stream, &stream->steps_joined);
}

CUresult stream_destroy(CUstream stream) {
  CUresult error = check_handle(stream) ?: stream_resolve(&stream) ?: capture_leave(stream);
  if (error) return error;
  error = bequeath(stream);
  for (size_t i = 0; i < stream->branch_count; i++)
    sim_destroy_stream(active->sim, stream->branches[i]);
  sim_destroy_stream(active->sim, stream->queue);
  detach(stream);
  LIST_REMOVE(stream, link);
  free(stream);
  return error;
}
