/* Streams, and the tasks that wait on them to be run. */
#ifndef HARNESS_SIM_STREAMS_QUEUE_H
#define HARNESS_SIM_STREAMS_QUEUE_H

#include "harness/sim/context/context.h"
#include "harness/sim/streams/moment.h"

enum { SIM_STREAM_NAME_BYTES = 40 };

struct sim_stream {
  sim_moment end; /* of its latest task. The default stream is number 0 */
  sim_task *first, *last;
  sim_task *last_kernel; /* if it is queued, and only its follow-up lies behind it */
  /* Where launches run at once: its latest work, if that is a kernel, and what it is known to have
   * touched. See dependents.c. */
  sim_work *ran_last;
  sim_touched *touched;
  bool destroyed; /* it stays until its tasks have run */
  char name[SIM_STREAM_NAME_BYTES];
  sim_stream *next;
};

struct sim_event {
  sim_moment recorded;
  bool early; /* it may fire when its kernel lets dependents start */
  sim_event *next;
};

typedef enum {
  SIM_TASK_KERNEL,
  SIM_TASK_FILL,
  SIM_TASK_COPY,
  SIM_TASK_CALL,
  SIM_TASK_WAIT
} sim_task_kind;

struct sim_task {
  sim_task_kind kind;
  sim_moment moment; /* a wait needs no past */
  sim_stream *stream;
  sim_kernel_call kernel;
  sim_host_call host; /* a fill or a copy has only a name and addresses here */
  uint64_t bytes;
  uint8_t value;
  sim_moment awaited;
  bool early;              /* a kernel that has an early event, or a wait for such an event */
  sim_task *next;          /* on its stream */
  sim_task *older, *newer; /* on any */
};

static inline bool sim_task_is_call(const sim_task *task, sim_call_kind kind) {
  return task->kind == SIM_TASK_CALL && task->host.kind == kind;
}

/* The stream's first task that is no wait, or NULL. */
const sim_task *sim_next_work(const sim_stream *stream);
sim_task *sim_take_task(sim_context *context, sim_stream *stream);
void sim_free_task(sim_task *task);
/* Frees the destroyed streams that are empty; with `drop_tasks` all are emptied first. */
void sim_tidy_streams(sim_context *context, bool drop_tasks);

/* Runs a kernel, and tells the queued launches that may overlap it what it touched. */
sim_status sim_run_before_dependents(sim_context *context, sim_task *task);
/* The stream's next launch cannot overlap the kernel that it ran last. */
void sim_forget_last_kernel(sim_stream *stream);

#endif
