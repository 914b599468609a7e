/* The inside of a context, shared by the files that implement sim.h. */
#ifndef HARNESS_SIM_CONTEXT_CONTEXT_H
#define HARNESS_SIM_CONTEXT_CONTEXT_H

#include "harness/sim/base/text.h"
#include "harness/sim/context/allocation.h"

typedef struct sim_heap sim_heap;           /* see heap.h */
typedef struct sim_note sim_note;           /* see notes.h */
typedef struct sim_page_copy sim_page_copy; /* see checks/global.h */
typedef struct sim_task sim_task;           /* see streams/queue.h */
typedef struct sim_work sim_work;           /* see streams/work.h */
typedef struct sim_touched sim_touched;     /* see checks/overlap.h */

struct sim_context {
  sim_config config;
  sim_status fault;
  sim_text message;
  sim_counters counters;
  sim_reruns reruns;
  atomic_bool interrupted;
  uint64_t *findings; /* the keys of those that were announced; see findings.h */
  size_t finding_count;
  char *faulted_kernel;
  sim_note *notes;
  uint16_t note_count;
  sim_allocation **allocations; /* by sim_allocation_index; NULL once freed */
  size_t allocation_count, allocation_capacity;
  size_t newest_allocation;         /* its index */
  sim_allocation *host_allocations; /* those of them that lie at host addresses */
  uint64_t allocated_bytes;
  uint64_t grid_workspace; /* of the latest cooperative launch */
  sim_heap *heap;          /* NULL until a kernel calls malloc */
  uint64_t heap_limit, stack_limit;
  bool is_undoable;
  sim_page_copy *undo; /* newest first */
  sim_module *modules;
  sim_stream *streams, *default_stream;
  sim_event *events;
  sim_task *oldest_task, *newest_task; /* of all streams */
  uint64_t last_serial, last_stream;
  uint64_t settled_serial; /* the host has seen the end of every task up to it */
  bool running;            /* a task is, so waits return at once */
  bool seeks_race;         /* after a fault, other streams run on to show its cause */
  /* For races between streams. */
  sim_work *work;            /* the running task's, if it may have one */
  sim_work *unobserved;      /* what has run, though the host has not waited for it */
  uint64_t unobserved_count; /* all that has ever been on that list */
  sim_usage *usages;
  uint64_t predicted_serial, users_of_any_memory; /* see streams/users.c */
};

typedef struct {
  const sim_function *function;
  uint32_t grid[3], block[3], cluster[3], dynamic_shared_bytes, registers;
  bool has_clusters, cooperative, dependent;
  uint8_t *parameters;
  sim_touched *ahead;          /* by the launches that this one may overlap, or NULL */
  sim_touched **for_dependent; /* gets what this one touches, if a dependent one is queued */
} sim_kernel_call;

/* Sets the message and returns `status`. */
sim_status sim_refuse(sim_context *context, sim_status status, const char *format, ...)
    SIM_PRINTF(3);
void sim_add_counters(sim_counters *total, const sim_counters *part);
void sim_discard_module(sim_context *context, sim_module *module);
/* Takes over the call's parameters. */
sim_status sim_queue_kernel(sim_context *context, sim_stream *stream, const sim_kernel_call *call);
void sim_discard_queues(sim_context *context);
/* The most blocks of this launch that the device runs at once. */
uint64_t sim_resident_blocks(const sim_config *config, const sim_kernel_call *call);
sim_status sim_run_grid(sim_context *context, const sim_kernel_call *call);

#endif
