/* Finds the queued launches that may start before a kernel ends; see checks/overlap.h. */
#include <stdlib.h>

#include "harness/sim/checks/overlap.h"
#include "harness/sim/streams/uses.h"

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

void sim_forget_last_kernel(sim_stream *stream) {
  sim_drop_work(stream->ran_last);
  free(stream->touched);
  stream->ran_last = NULL;
  stream->touched = NULL;
}

static bool launches_dependents(const sim_function *function) {
  for (uint32_t i = 0; i < function->length; i++) {
    if (function->code[i].run == sim_launch_dependents) return true;
  }
  return false;
}

static bool add_page_writes(sim_touched **table, const sim_config *config, const sim_use *use,
                            uint64_t page_address) {
  const sim_function *kernel = use->work->kernel;
  const sim_instruction *op = use->pc == SIM_SEVERAL_PCS ? NULL : &kernel->code[use->pc];
  for (uint32_t cell = 0; cell < SIM_PAGE_BYTES / SIM_CELL_BYTES; cell++) {
    const uint16_t bytes = use->has_mask ? use->mask[cell] : UINT16_MAX;
    if (bytes && !sim_add_written_cell(table, config, page_address + cell * SIM_CELL_BYTES, bytes,
                                       kernel, op))
      return false;
  }
  return true;
}

/* What a kernel wrote, from the records that are kept for races between streams. */
static bool add_writes(sim_touched **table, const sim_context *context, const sim_work *kernel) {
  for (const sim_usage *usage = context->usages; usage; usage = usage->next) {
    for (uint64_t at = 0; usage->pages && at < usage->bytes; at += SIM_PAGE_BYTES) {
      for (const sim_use *use = usage->pages[at / SIM_PAGE_BYTES]; use; use = use->next) {
        if (use->work == kernel && use->kind & SIM_USE_WRITES &&
            !add_page_writes(table, &context->config, use, usage->base + at))
          return false;
      }
    }
  }
  return true;
}

/* Any launch may get a dependent later, but the full record of what it touches takes one host
 * thread. Only the writes matter of a kernel that neither overlaps the one before it nor lets
 * dependents start early, and those can be looked up when a dependent comes. */
static sim_status run_at_once(sim_context *context, sim_task *task) {
  sim_stream *stream = task->stream;
  sim_kernel_call *call = &task->kernel;
  if (call->dependent && stream->ran_last && !sim_work_is_observed(stream->ran_last)) {
    if (!stream->touched && !add_writes(&stream->touched, context, stream->ran_last))
      return sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
    call->ahead = stream->touched;
    stream->touched = NULL;
  }
  sim_forget_last_kernel(stream);
  if (call->ahead || launches_dependents(call->function)) call->for_dependent = &stream->touched;
  stream->ran_last = sim_keep_work(context->work);
  return sim_run_grid(context, call);
}

sim_status sim_run_before_dependents(sim_context *context, sim_task *task) {
  /* Older devices ignore the request for a dependent launch. */
  if (context->config.cc < 90) return sim_run_grid(context, &task->kernel);
  if (context->config.runs_at_once && context->work) return run_at_once(context, task);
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
