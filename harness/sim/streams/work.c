#include "harness/sim/streams/work.h"

#include <stdlib.h>

#include "harness/sim/streams/uses.h"

enum { WORK_BETWEEN_SWEEPS = 256 };

/* Whether some queued work does not follow the task. */
static bool has_rivals(const sim_context *context, const sim_task *task) {
  for (const sim_stream *stream = context->streams; stream; stream = stream->next) {
    const sim_task *next = sim_next_work(stream);
    if (next && !sim_moment_covers(&next->moment, task->moment.at)) return true;
  }
  return false;
}

/* Work whose records have all been replaced can race with nothing, so a host that never waits
 * need not fill memory with it. */
static void drop_unrecorded_work(sim_context *context) {
  for (sim_work **link = &context->unobserved; *link;) {
    sim_work *work = *link;
    if (work->references > 1) {
      link = &work->next_unobserved;
      continue;
    }
    *link = work->next_unobserved;
    sim_drop_work(work);
  }
}

sim_status sim_begin_work(sim_context *context, const sim_task *task, bool observed) {
  if (sim_task_is_call(task, SIM_CALL_FOLLOW_UP) || sim_task_is_call(task, SIM_CALL_PROGRAM))
    return SIM_OK;
  /* What the host does not wait for may also race with tasks that are not queued yet. */
  const bool records = !observed || has_rivals(context, task);
  if (!records && !context->usages) return SIM_OK;
  const char *name = task->host.name ? task->host.name : "";
  const size_t name_bytes = strlen(name) + 1;
  sim_work *work =
      !records || sim_predict_users(context) ? malloc(sizeof *work + name_bytes) : NULL;
  if (!work) return sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  *work = (sim_work){.references = 1,
                     .at = task->moment.at,
                     .moment = &task->moment,
                     .seen_at = observed ? context->last_serial : UINT64_MAX,
                     .shown_at = UINT64_MAX,
                     .called_back_at = UINT64_MAX,
                     .kernel = task->kernel.function,
                     .records = records};
  memcpy(work->stream_name, task->stream->name, sizeof work->stream_name);
  memcpy(work->name, name, name_bytes);
  if (!observed) {
    if (++context->unobserved_count % WORK_BETWEEN_SWEEPS == 0) drop_unrecorded_work(context);
    work->next_unobserved = context->unobserved;
    context->unobserved = sim_keep_work(work);
  }
  context->work = work;
  return SIM_OK;
}

/* The host may learn of the task's end from a flag that it set. Whether that had happened by the
 * next launch depends on how long the host paused, so it orders nothing. */
static void hint_to_host(sim_context *context, const sim_task *task) {
  for (sim_work *work = context->unobserved; work; work = work->next_unobserved) {
    uint64_t *at =
        sim_task_is_call(task, SIM_CALL_PROGRAM) ? &work->called_back_at : &work->shown_at;
    if (*at == UINT64_MAX && sim_moment_covers(&task->moment, work->at)) *at = context->last_serial;
  }
}

void sim_end_work(sim_context *context, const sim_task *task) {
  sim_work *work = context->work;
  context->work = NULL;
  if (sim_task_is_call(task, SIM_CALL_PROGRAM) || (work && work->wrote_host))
    hint_to_host(context, task);
  if (!work) return;
  sim_replace_older_uses(work);
  work->moment = NULL;
  sim_drop_work(work);
}

void sim_show_host(sim_context *context, const sim_moment *moment) {
  for (sim_work **link = &context->unobserved; *link;) {
    sim_work *work = *link;
    if (moment && !sim_moment_covers(moment, work->at)) {
      link = &work->next_unobserved;
      continue;
    }
    *link = work->next_unobserved;
    work->seen_at = context->last_serial;
    sim_drop_work(work);
  }
}

sim_work *sim_keep_work(sim_work *work) {
  work->references++;
  return work;
}

void sim_drop_work(sim_work *work) {
  if (work && !--work->references) free(work);
}
