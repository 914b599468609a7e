/* Streams and events. A wait runs just the work that it depends on, and nothing else. */
#include <stdlib.h>

#include "harness/sim/context/context.h"

struct sim_stream {
  uint64_t id; /* 0 is the default stream */
  sim_stream *next;
};

/* Everything queued on a stream up to a task. */
typedef struct {
  uint64_t stream, serial;
} position;

struct sim_event {
  position recorded;
  sim_event *next;
};

typedef enum { TASK_KERNEL, TASK_FILL, TASK_COPY, TASK_CALL, TASK_WAIT } task_kind;

struct sim_task {
  task_kind kind;
  position at, awaited;
  sim_kernel_call kernel;
  uint64_t target, source, bytes;
  uint8_t value;
  sim_status (*call)(void *data);
  void *data;
  sim_task *next;
};

static position end_of(const sim_context *context, const sim_stream *stream) {
  return (position){stream ? stream->id : 0, context->last_serial};
}

static sim_status enqueue(sim_context *context, const sim_stream *stream, sim_task task) {
  sim_task *queued = context->fault ? NULL : malloc(sizeof *queued);
  if (!queued) {
    free(task.kernel.parameters);
    return context->fault ? context->fault
                          : sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  }
  *queued = task;
  context->last_serial++;
  queued->at = end_of(context, stream);
  *(context->first_task ? &context->last_task->next : &context->first_task) = queued;
  context->last_task = queued;
  return SIM_OK;
}

static void free_task(sim_task *task) {
  free(task->kernel.parameters);
  free(task->kernel.ahead);
  free(task);
}

static void drop_tasks(sim_context *context) {
  while (context->first_task) {
    sim_task *next = context->first_task->next;
    free_task(context->first_task);
    context->first_task = next;
  }
}

/* Unlinks the oldest task of `limit`'s stream, or with NULL of any. */
static sim_task *take_task(sim_context *context, const position *limit) {
  sim_task *previous = NULL;
  for (sim_task *task = context->first_task; task; previous = task, task = task->next) {
    if (limit && task->at.serial > limit->serial) break;
    if (limit && task->at.stream != limit->stream) continue;
    *(previous ? &previous->next : &context->first_task) = task->next;
    if (context->last_task == task) context->last_task = previous;
    return task;
  }
  return NULL;
}

static sim_status run_transfer(sim_context *context, const sim_task *task) {
  sim_allocation *target = NULL;
  sim_allocation *source = NULL;
  sim_status status = sim_find_range(context, task->target, task->bytes, &target);
  if (status) return status;
  if (task->kind == TASK_FILL) {
    sim_fill_range(target, task->target - target->base, task->value, task->bytes);
    return SIM_OK;
  }
  status = sim_find_range(context, task->source, task->bytes, &source);
  if (!status)
    sim_copy_range(target, task->target - target->base, source, task->source - source->base,
                   task->bytes);
  return status;
}

static sim_status run_kernel(sim_context *context, sim_task *task) {
  sim_task *next = task->next;
  while (next && next->at.stream != task->at.stream) next = next->next;
  if (next && next->kernel.dependent) task->kernel.for_dependent = &next->kernel.ahead;
  return sim_run_grid(context, &task->kernel);
}

static void run_tasks(sim_context *context, const position *limit) {
  for (sim_task *task = NULL; !context->fault && (task = take_task(context, limit));
       free_task(task)) {
    switch (task->kind) {
      case TASK_KERNEL: context->fault = run_kernel(context, task); break;
      case TASK_CALL: context->fault = task->call(task->data); break;
      case TASK_WAIT: run_tasks(context, &task->awaited); break;
      default: context->fault = run_transfer(context, task);
    }
  }
}

static sim_status wait_for(sim_context *context, const position *limit) {
  if (context->running) return context->fault;
  context->running = true;
  run_tasks(context, limit);
  context->running = false;
  if (context->fault) drop_tasks(context);
  return context->fault;
}

sim_status sim_synchronize(sim_context *context) { return wait_for(context, NULL); }

sim_status sim_synchronize_stream(sim_context *context, sim_stream *stream) {
  position end = end_of(context, stream);
  return wait_for(context, &end);
}

sim_status sim_queue_kernel(sim_context *context, sim_stream *stream, const sim_kernel_call *call) {
  return enqueue(context, stream, (sim_task){.kind = TASK_KERNEL, .kernel = *call});
}

sim_status sim_fill(sim_context *context, sim_stream *stream, uint64_t address, uint8_t value,
                    uint64_t bytes) {
  if (context->fault || !bytes) return context->fault;
  sim_allocation *allocation = NULL;
  sim_status status = sim_find_range(context, address, bytes, &allocation);
  if (status) return status;
  return enqueue(context, stream,
                 (sim_task){.kind = TASK_FILL, .target = address, .value = value, .bytes = bytes});
}

sim_status sim_copy(sim_context *context, sim_stream *stream, uint64_t target, uint64_t source,
                    uint64_t bytes) {
  if (context->fault || !bytes) return context->fault;
  sim_allocation *allocation = NULL;
  sim_status status = sim_find_range(context, target, bytes, &allocation);
  if (!status) status = sim_find_range(context, source, bytes, &allocation);
  if (status) return status;
  return enqueue(context, stream,
                 (sim_task){.kind = TASK_COPY, .target = target, .source = source, .bytes = bytes});
}

sim_status sim_call(sim_context *context, sim_stream *stream, sim_status (*call)(void *data),
                    void *data) {
  return enqueue(context, stream, (sim_task){.kind = TASK_CALL, .call = call, .data = data});
}

sim_stream *sim_create_stream(sim_context *context) {
  sim_stream *stream = malloc(sizeof *stream);
  if (!stream) return NULL;
  *stream = (sim_stream){++context->last_stream, context->streams};
  return context->streams = stream;
}

void sim_destroy_stream(sim_context *context, sim_stream *stream) {
  if (!stream) return;
  sim_stream **link = &context->streams;
  while (*link != stream) link = &(*link)->next;
  *link = stream->next;
  free(stream);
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
  free(event);
}

sim_status sim_record_event(sim_context *context, sim_stream *stream, sim_event *event) {
  event->recorded = end_of(context, stream);
  return context->fault;
}

sim_status sim_wait_event(sim_context *context, sim_stream *stream, sim_event *event) {
  return enqueue(context, stream, (sim_task){.kind = TASK_WAIT, .awaited = event->recorded});
}

sim_status sim_synchronize_event(sim_context *context, sim_event *event) {
  position recorded = event->recorded;
  return wait_for(context, &recorded);
}

void sim_discard_queues(sim_context *context) {
  drop_tasks(context);
  while (context->streams) sim_destroy_stream(context, context->streams);
  while (context->events) sim_destroy_event(context, context->events);
}
