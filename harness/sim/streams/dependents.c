/* Finds the queued launches that may start before a kernel ends; see checks/overlap.h. */
#include <stdlib.h>

#include "harness/sim/checks/overlap.h"
#include "harness/sim/ptx/module.h"
#include "harness/sim/streams/queue.h"

/* An event that is recorded after a kernel lies after the kernel's follow-up too. */
static uint64_t last_serial_of(const sim_task *kernel) {
  const sim_task *last = kernel;
  while (last->next && sim_task_is_call(last->next, SIM_CALL_FOLLOW_UP)) last = last->next;
  return last->moment.at.serial;
}

/* Libraries such as CUB ask for a dependent launch whatever they were compiled for. */
static bool has_griddepcontrol(const sim_task *task) {
  return task->kernel.function->module->target >= 90;
}

/* That is the stream's first work to follow the kernel, unless a full wait holds it back. */
static sim_task *dependent_on(const sim_stream *stream, const sim_task *kernel) {
  const sim_position at = kernel->moment.at;
  if (stream != kernel->stream && !kernel->early) return NULL;
  bool has_early_wait = false;
  for (sim_task *task = stream->first; task; task = task->next) {
    if (!sim_moment_covers(&task->moment, at) || sim_task_is_call(task, SIM_CALL_FOLLOW_UP))
      continue;
    if (task->kind != SIM_TASK_WAIT) {
      const bool may_start = has_early_wait || (stream == kernel->stream && task->kernel.dependent);
      if (task->kind != SIM_TASK_KERNEL || !may_start) return NULL;
      return has_griddepcontrol(kernel) || has_griddepcontrol(task) ? task : NULL;
    }
    if (!sim_moment_covers(&task->awaited, at)) continue;
    if (!task->early) return NULL;
    has_early_wait |=
        task->awaited.at.stream == at.stream && task->awaited.at.serial <= last_serial_of(kernel);
  }
  return NULL;
}

sim_status sim_run_before_dependents(sim_context *context, sim_task *task) {
  sim_touched *touched = NULL;
  for (const sim_stream *stream = context->streams; stream; stream = stream->next) {
    if (dependent_on(stream, task)) task->kernel.for_dependent = &touched;
  }
  sim_status status = sim_run_grid(context, &task->kernel);
  for (const sim_stream *stream = context->streams; stream && touched && !status;
       stream = stream->next) {
    sim_task *dependent = dependent_on(stream, task);
    if (dependent && !sim_merge_touched(&dependent->kernel.ahead, touched))
      status = sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  }
  task->kernel.for_dependent = NULL;
  free(touched);
  return status;
}
