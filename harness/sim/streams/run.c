/* Runs queued tasks. A wait runs just the work that it depends on, and nothing else. */
#include <stdlib.h>

#include "harness/sim/streams/uses.h"

enum { TASKS_FOR_A_RACE = 64 };

static void run_tasks(sim_context *context, const sim_position *limit, bool observed);

static sim_status run_work(sim_context *context, sim_task *task) {
  const sim_host_call *host = &task->host;
  switch (task->kind) {
    case SIM_TASK_KERNEL: return sim_run_before_dependents(context, task);
    case SIM_TASK_FILL: return sim_fill_now(context, host->addresses[0], task->value, task->bytes);
    case SIM_TASK_COPY:
      return sim_copy_now(context, host->addresses[0], host->addresses[1], task->bytes);
    default: return host->call(host->data);
  }
}

/* Whether the task keeps a dependent launch from overlapping the stream's last kernel. */
static bool ends_overlap(const sim_task *task) {
  const sim_work *kernel = task->stream->ran_last;
  if (!kernel || task->kind == SIM_TASK_KERNEL) return false;
  return task->kind == SIM_TASK_WAIT ? sim_moment_covers(&task->awaited, kernel->at)
                                     : !sim_task_is_call(task, SIM_CALL_FOLLOW_UP);
}

static void run_task(sim_context *context, sim_task *task, bool observed) {
  if (ends_overlap(task)) sim_forget_last_kernel(task->stream);
  if (task->kind == SIM_TASK_WAIT) {
    run_tasks(context, &task->awaited.at, observed);
    return;
  }
  const sim_status status = sim_begin_work(context, task, observed);
  context->fault = status ? status : run_work(context, task);
  sim_end_work(context, task);
}

/* The stream whose first task is oldest, of those whose next work does not follow `position`. */
static sim_stream *oldest_rival(const sim_context *context, sim_position position) {
  for (const sim_task *task = context->oldest_task; task; task = task->newer) {
    const sim_task *work = task == task->stream->first ? sim_next_work(task->stream) : NULL;
    if (work && !sim_moment_covers(&work->moment, position)) return task->stream;
  }
  return NULL;
}

/* When a wait is missing, the reader may run first and find unwritten memory. The race is the
 * cause, so other streams get the chance to show it. */
static void look_for_race(sim_context *context, sim_position reader) {
  const sim_text report = context->message;
  char *faulted_kernel = context->faulted_kernel;
  context->faulted_kernel = NULL;
  context->fault = SIM_OK;
  context->seeks_race = true;
  for (int i = 0; i < TASKS_FOR_A_RACE && !context->fault; i++) {
    sim_stream *stream = oldest_rival(context, reader);
    if (!stream || sim_task_is_call(stream->first, SIM_CALL_PROGRAM)) break;
    sim_task *task = sim_take_task(context, stream);
    run_task(context, task, true);
    sim_free_task(task);
  }
  context->seeks_race = false;
  if (context->fault == SIM_RACE && context->faulted_kernel) {
    free(faulted_kernel);
    return;
  }
  free(context->faulted_kernel);
  context->faulted_kernel = faulted_kernel;
  if (context->fault == SIM_RACE) return;
  context->fault = SIM_UNINITIALIZED;
  context->message = report;
}

static sim_stream *next_stream(const sim_context *context, const sim_position *limit) {
  const sim_task *oldest = context->oldest_task;
  if (!oldest || (limit && oldest->moment.at.serial > limit->serial)) return NULL;
  if (!limit || oldest->moment.at.stream == limit->stream) return oldest->stream;
  sim_stream *stream = context->streams;
  while (stream && stream->end.at.stream != limit->stream) stream = stream->next;
  return stream && stream->first && stream->first->moment.at.serial <= limit->serial ? stream
                                                                                     : NULL;
}

static void run_tasks(sim_context *context, const sim_position *limit, bool observed) {
  for (sim_stream *stream = NULL; !context->fault && (stream = next_stream(context, limit));) {
    sim_task *task = sim_take_task(context, stream);
    run_task(context, task, observed);
    if (context->fault == SIM_UNINITIALIZED && task->kind == SIM_TASK_KERNEL &&
        !context->seeks_race)
      look_for_race(context, task->moment.at);
    sim_free_task(task);
  }
}

static bool has_work(const sim_context *context) {
  const sim_stream *stream = context->streams;
  while (stream && !sim_next_work(stream)) stream = stream->next;
  return stream != NULL;
}

/* Runs all that `end` covers, or with NULL everything. */
static sim_status run_up_to(sim_context *context, const sim_moment *end, bool observed) {
  if (context->running) return context->fault;
  context->running = true;
  run_tasks(context, end ? &end->at : NULL, observed);
  context->running = false;
  sim_tidy_streams(context, context->fault);
  if (observed) sim_show_host(context, end);
  if (context->fault || (!context->unobserved && !has_work(context))) {
    sim_forget_uses(context);
    context->settled_serial = context->last_serial;
  }
  return context->fault;
}

sim_status sim_synchronize(sim_context *context) { return run_up_to(context, NULL, true); }

sim_status sim_synchronize_stream(sim_context *context, sim_stream *stream) {
  if (!stream) stream = context->default_stream;
  return stream ? run_up_to(context, &stream->end, true) : context->fault;
}

sim_status sim_synchronize_event(sim_context *context, sim_event *event) {
  return run_up_to(context, &event->recorded, true);
}

sim_status sim_advance(sim_context *context, sim_stream *stream) {
  return run_up_to(context, stream ? &stream->end : NULL, false);
}
