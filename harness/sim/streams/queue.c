#include "harness/sim/streams/queue.h"

#include <stdio.h>
#include <stdlib.h>

#include "harness/sim/streams/uses.h"

static sim_stream *add_stream(sim_context *context, uint64_t number, const char *name) {
  sim_stream *stream = malloc(sizeof *stream);
  if (!stream) return NULL;
  *stream = (sim_stream){.end.at.stream = number, .next = context->streams};
  sim_name_stream(stream, name);
  return context->streams = stream;
}

/* NULL without memory. */
static sim_stream *resolve(sim_context *context, sim_stream *stream) {
  if (!stream && !context->default_stream)
    context->default_stream = add_stream(context, 0, "the default stream");
  return stream ? stream : context->default_stream;
}

static sim_status refuse_for_memory(sim_context *context) {
  return context->fault ? context->fault : sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
}

static sim_status enqueue(sim_context *context, sim_stream *handle, sim_task task) {
  sim_stream *stream = resolve(context, handle);
  sim_task *queued = context->fault || !stream ? NULL : malloc(sizeof *queued);
  if (!queued) {
    free(task.kernel.parameters);
    sim_drop_moment(&task.awaited);
    return refuse_for_memory(context);
  }
  *queued = task;
  stream->end.at.serial = ++context->last_serial;
  queued->moment = task.kind == SIM_TASK_WAIT ? (sim_moment){.at = stream->end.at}
                                              : sim_copy_moment(&stream->end);
  queued->stream = stream;
  *(stream->first ? &stream->last->next : &stream->first) = queued;
  stream->last = queued;
  queued->older = context->newest_task;
  *(queued->older ? &queued->older->newer : &context->oldest_task) = context->newest_task = queued;
  if (!sim_task_is_call(queued, SIM_CALL_FOLLOW_UP))
    stream->last_kernel = task.kind == SIM_TASK_KERNEL ? queued : NULL;
  return SIM_OK;
}

const sim_task *sim_next_work(const sim_stream *stream) {
  const sim_task *task = stream->first;
  while (task && task->kind == SIM_TASK_WAIT) task = task->next;
  return task;
}

sim_task *sim_take_task(sim_context *context, sim_stream *stream) {
  sim_task *task = stream->first;
  stream->first = task->next;
  *(task->older ? &task->older->newer : &context->oldest_task) = task->newer;
  *(task->newer ? &task->newer->older : &context->newest_task) = task->older;
  if (stream->last_kernel == task) stream->last_kernel = NULL;
  return task;
}

void sim_free_task(sim_task *task) {
  sim_drop_moment(&task->moment);
  sim_drop_moment(&task->awaited);
  free(task->kernel.parameters);
  free(task->kernel.ahead);
  free(task);
}

void sim_tidy_streams(sim_context *context, bool drop_tasks) {
  for (sim_stream **link = &context->streams; *link;) {
    sim_stream *stream = *link;
    while (drop_tasks && stream->first) sim_free_task(sim_take_task(context, stream));
    if (stream->first || !stream->destroyed) {
      link = &stream->next;
      continue;
    }
    *link = stream->next;
    sim_drop_moment(&stream->end);
    sim_forget_last_kernel(stream);
    free(stream);
  }
}

sim_status sim_queue_kernel(sim_context *context, sim_stream *stream, const sim_kernel_call *call) {
  return enqueue(context, stream, (sim_task){SIM_TASK_KERNEL, .kernel = *call});
}

sim_status sim_fill(sim_context *context, sim_stream *stream, uint64_t address, uint8_t value,
                    uint64_t bytes) {
  if (context->fault || !bytes) return context->fault;
  if (context->running) return sim_fill_now(context, address, value, bytes);
  if (!sim_holds(context, address, bytes)) return SIM_INVALID;
  return enqueue(context, stream,
                 (sim_task){SIM_TASK_FILL, .host = {"a fill", .addresses = {address}},
                            .value = value, .bytes = bytes});
}

sim_status sim_copy(sim_context *context, sim_stream *stream, uint64_t target, uint64_t source,
                    uint64_t bytes) {
  if (context->fault || !bytes) return context->fault;
  if (context->running) return sim_copy_now(context, target, source, bytes);
  if (!sim_holds(context, target, bytes) || !sim_holds(context, source, bytes)) return SIM_INVALID;
  return enqueue(
      context, stream,
      (sim_task){SIM_TASK_COPY, .host = {"a copy", .addresses = {target, source}}, .bytes = bytes});
}

sim_status sim_call(sim_context *context, sim_stream *stream, const sim_host_call *call) {
  return enqueue(context, stream, (sim_task){SIM_TASK_CALL, .host = *call});
}

sim_stream *sim_create_stream(sim_context *context) {
  return add_stream(context, ++context->last_stream, "a stream");
}

void sim_name_stream(sim_stream *stream, const char *name) {
  snprintf(stream->name, sizeof stream->name, "%s", name);
}

void sim_destroy_stream(sim_context *context, sim_stream *stream) {
  if (!stream) return;
  stream->destroyed = true;
  if (!context->running && !stream->first) sim_tidy_streams(context, false);
}

sim_event *sim_create_event(sim_context *context) {
  sim_event *event = malloc(sizeof *event);
  if (!event) return NULL;
  *event = (sim_event){.next = context->events};
  return context->events = event;
}

void sim_destroy_event(sim_context *context, sim_event *event) {
  if (!event) return;
  sim_event **link = &context->events;
  while (*link != event) link = &(*link)->next;
  *link = event->next;
  sim_drop_moment(&event->recorded);
  free(event);
}

sim_status sim_record_event(sim_context *context, sim_stream *stream, sim_event *event) {
  stream = resolve(context, stream);
  if (!stream) return refuse_for_memory(context);
  sim_drop_moment(&event->recorded);
  event->recorded = sim_copy_moment(&stream->end);
  event->early = false;
  return context->fault;
}

sim_status sim_record_early_event(sim_context *context, sim_stream *stream, sim_event *event) {
  const sim_status status = sim_record_event(context, stream, event);
  if (status) return status;
  sim_task *kernel = resolve(context, stream)->last_kernel;
  if (kernel) event->early = kernel->early = true;
  return SIM_OK;
}

sim_status sim_wait_event(sim_context *context, sim_stream *stream, sim_event *event) {
  stream = resolve(context, stream);
  if (!stream) return refuse_for_memory(context);
  const sim_position awaited = event->recorded.at;
  if (awaited.serial <= context->settled_serial ||
      (awaited.stream == stream->end.at.stream && !event->early))
    return context->fault;
  if (!sim_join_moment(&stream->end, &event->recorded, context->settled_serial))
    return refuse_for_memory(context);
  return enqueue(context, stream,
                 (sim_task){SIM_TASK_WAIT, .awaited = sim_copy_moment(&event->recorded),
                            .early = event->early});
}

bool sim_event_covers(const sim_context *context, const sim_event *event,
                      const sim_stream *stream) {
  return stream->end.at.serial <= context->settled_serial ||
         sim_moment_covers(&event->recorded, stream->end.at);
}

static bool is_pending(const sim_context *context, const sim_moment *moment) {
  for (const sim_stream *stream = context->streams; stream; stream = stream->next) {
    const sim_task *task = sim_next_work(stream);
    if (task && sim_moment_covers(moment, task->moment.at)) return true;
  }
  return false;
}

bool sim_stream_is_pending(const sim_context *context, const sim_stream *stream) {
  return is_pending(context, &stream->end);
}

bool sim_event_is_pending(const sim_context *context, const sim_event *event) {
  return is_pending(context, &event->recorded);
}

void sim_discard_queues(sim_context *context) {
  for (sim_stream *stream = context->streams; stream; stream = stream->next)
    stream->destroyed = true;
  sim_tidy_streams(context, true);
  while (context->events) sim_destroy_event(context, context->events);
  sim_forget_uses(context);
}
