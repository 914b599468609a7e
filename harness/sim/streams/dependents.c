/* Finds the queued launches that may start before a kernel ends; see checks/overlap.h. */
#include <stdlib.h>

#include "harness/sim/checks/overlap.h"
#include "harness/sim/streams/queue.h"

/* An event that is recorded after a kernel lies after the kernel's follow-up too. */
static uint64_t last_serial_of(const sim_task *kernel) {
  const sim_task *last = kernel;
  while (last->next && sim_task_is_call(last->next, SIM_CALL_FOLLOW_UP)) last = last->next;
  return last->moment.at.serial;
}

/* That is the stream's first work to follow the kernel, unless a full wait holds it back. */
static sim_task *dependent_on(const sim_stream *stream, const sim_task *kernel) {
  const sim_position at = kernel->moment.at;
  bool has_early_wait = false;
  for (sim_task *task = stream->first; task; task = task->next) {
    if (task->kind != SIM_TASK_WAIT) {
      if (!sim_moment_covers(&task->moment, at) || sim_task_is_call(task, SIM_CALL_FOLLOW_UP))
        continue;
      const bool may_start = has_early_wait || (stream == kernel->stream && task->kernel.dependent);
      return task->kind == SIM_TASK_KERNEL && may_start ? task : NULL;
    }
    if (!sim_moment_covers(&task->awaited, at)) continue;
    if (!task->early) return NULL;
    has_early_wait |=
        task->awaited.at.stream == at.stream && task->awaited.at.serial <= last_serial_of(kernel);
  }
  return NULL;
}

/* Only an early event lets other streams hold dependents. */
static const sim_stream *next_stream(const sim_task *kernel, const sim_stream *stream) {
  return kernel->early ? stream->next : NULL;
}

sim_status sim_run_before_dependents(sim_context *context, sim_task *task) {
  /* Older devices ignore the request for a dependent launch. */
  if (context->config.cc < 90) return sim_run_grid(context, &task->kernel);
  const sim_stream *first = task->early ? context->streams : task->stream;
  sim_touched *touched = NULL;
  for (const sim_stream *stream = first; stream; stream = next_stream(task, stream)) {
    if (dependent_on(stream, task)) task->kernel.for_dependent = &touched;
  }
  sim_status status = sim_run_grid(context, &task->kernel);
  for (const sim_stream *stream = first; stream && touched && !status;
       stream = next_stream(task, stream)) {
    sim_task *dependent = dependent_on(stream, task);
    if (dependent && !sim_merge_touched(&dependent->kernel.ahead, touched))
      status = sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  }
  task->kernel.for_dependent = NULL;
  free(touched);
  return status;
}
