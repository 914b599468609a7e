/* The record of which tasks have used an allocation, and the search in it for a race; see work.h.
 */
#ifndef HARNESS_SIM_STREAMS_USES_H
#define HARNESS_SIM_STREAMS_USES_H

#include "harness/sim/streams/work.h"

enum {
  SIM_USE_WRITES = 1,
  SIM_USE_ATOMIC = 2,
  SIM_USE_PUBLISHES = 4, /* an atomic write after a fence */
  SIM_USE_KINDS = 8,
  SIM_SEVERAL_PCS = UINT32_MAX,
};

/* What one instruction of a task did to one page, or to some unknown part of an allocation. */
struct sim_use {
  sim_use *next;
  sim_use *next_new;
  sim_work *work;
  uint32_t pc;
  uint8_t kind;
  bool has_mask;   /* or else it stands for every byte */
  uint16_t mask[]; /* one bit a byte */
};

struct sim_usage {
  sim_usage *next, **link; /* the second is what points here */
  size_t index;            /* the allocation's, which may have been freed */
  uint64_t base, bytes;
  uint64_t users;              /* see users.c */
  sim_work *allocator, *freer; /* if they were tasks, and might race */
  _Atomic(sim_use *) rough;    /* uses whose bytes were not recorded */
  _Atomic(sim_use *) *pages;   /* NULL until bytes are */
  /* For each kind of use, the latest task that is known to need no more checks or records. */
  atomic_uint_fast64_t done_for[SIM_USE_KINDS];
  const char *name; /* as the allocation's */
  char own_name[];
};

/* The running task's access to a range within one allocation. */
typedef struct {
  sim_allocation *allocation;
  uint64_t offset, bytes;
  uint8_t kind;
  uint32_t pc;
  const uint8_t *stored; /* what a plain write stores: tasks may store the same in any order */
  bool repeats;          /* `stored` is one byte, for all */
} sim_range_access;

typedef struct {
  sim_status status; /* SIM_UNCHECKED if the two tasks may be ordered, or use different bytes */
  const char *doubt;
  const sim_work *work;
  const char *action;
  uint32_t pc;
  uint64_t offset;
} sim_stream_conflict;

/* A race that the host may have prevented, by waiting for a host function. */
static inline bool sim_is_stream_hazard(const sim_work *running, const sim_stream_conflict *found) {
  return found->status == SIM_RACE && found->work &&
         running->at.serial > found->work->called_back_at;
}

/* NULL without memory. */
sim_usage *sim_usage_of(sim_context *context, sim_allocation *allocation);
/* Checks and records an access. The status is SIM_OK, SIM_NO_MEMORY, or that of a conflict. */
sim_stream_conflict sim_note_use(sim_context *context, const sim_range_access *access);
/* The use of an allocation that the running task does not follow, if there is one. */
sim_stream_conflict sim_find_any_use(const sim_context *context, const sim_usage *usage);
/* A task that follows this one follows those before it too, so their records may go. */
void sim_replace_older_uses(sim_work *work);
void sim_forget_uses(sim_context *context);
/* For an allocation that is about to go, with no task that frees it. */
void sim_forget_usage(sim_context *context, sim_usage *usage);

static inline const char *sim_use_name(unsigned kind) {
  if (kind & SIM_USE_ATOMIC) return kind & SIM_USE_WRITES ? "atomic write" : "atomic read";
  return kind & SIM_USE_WRITES ? "write" : "read";
}

/* These run as part of the current task. */
sim_status sim_fill_now(sim_context *context, uint64_t address, uint8_t value, uint64_t bytes);
sim_status sim_copy_now(sim_context *context, uint64_t target, uint64_t source, uint64_t bytes);

#endif
