/* A task that has started, as the check for races between streams remembers it.
 *
 * Tasks run one at a time, so a race changes no result here. Instead, a task leaves a record of the
 * memory that it used (uses.h), and later ones that do not follow it must not conflict with that. A
 * task follows another through streams and events (moment.h), or if it was queued after the host
 * had seen the other end. A task that every queued one follows needs no record, so a program with
 * one stream keeps none. */
#ifndef HARNESS_SIM_STREAMS_WORK_H
#define HARNESS_SIM_STREAMS_WORK_H

#include "harness/sim/streams/queue.h"

typedef struct sim_use sim_use;

struct sim_work {
  size_t references;
  sim_position at;
  const sim_moment *moment; /* while it runs */
  uint64_t seen_at;         /* tasks with a later serial follow it, by way of the host */
  /* The host may have learned of its end without a call, before it queued later tasks than these:
   * from memory that was written, or from a host function. */
  uint64_t shown_at, called_back_at;
  const sim_function *kernel;
  bool records;           /* some task that does not follow it may yet run */
  atomic_bool wrote_host; /* memory that the host may be polling */
  atomic_bool heard_flag; /* one that another stream's kernel set after a fence */
  sim_use *new_uses;      /* while it runs */
  sim_work *next_unobserved;
  char stream_name[SIM_STREAM_NAME_BYTES];
  char name[]; /* if it is no kernel */
};

static inline bool sim_work_follows(const sim_work *running, const sim_work *earlier) {
  return running->at.serial > earlier->seen_at || sim_moment_covers(running->moment, earlier->at);
}

static inline bool sim_work_is_observed(const sim_work *work) {
  return work->seen_at != UINT64_MAX;
}

/* Sets the context's `work`, or leaves it NULL if the task can race with nothing. It is `observed`
 * if the host is waiting for it. */
sim_status sim_begin_work(sim_context *context, const sim_task *task, bool observed);
void sim_end_work(sim_context *context, const sim_task *task);
/* The host has seen the end of all that `moment` covers, or with NULL of everything. */
void sim_show_host(sim_context *context, const sim_moment *moment);
sim_work *sim_keep_work(sim_work *work);
void sim_drop_work(sim_work *work);

/* Notes on each allocation which streams have queued tasks that may use it. False without memory.
 */
bool sim_predict_users(sim_context *context);
/* Whether a queued task of another stream than the running one's may use the allocation. */
bool sim_has_other_users(const sim_context *context, const sim_allocation *allocation);

#endif
