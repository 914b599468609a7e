/* The state of a running launch: host threads, clusters, blocks and warps. A cluster is what is
 * scheduled and ordered as one; in a launch without clusters, each block is its own. */
#ifndef HARNESS_SIM_MACHINE_MACHINE_H
#define HARNESS_SIM_MACHINE_MACHINE_H

#include <setjmp.h>
#include <stdio.h>

#include "harness/sim/checks/discards.h"
#include "harness/sim/checks/order.h"
#include "harness/sim/context/context.h"
#include "harness/sim/machine/schedule.h"

typedef struct sim_block sim_block;
typedef struct sim_fork sim_fork;
typedef struct sim_tensor_memory sim_tensor_memory;
typedef struct sim_kept_origin sim_kept_origin;
typedef struct sim_cell_members sim_cell_members;
typedef struct sim_recent_stores sim_recent_stores;
typedef uint32_t sim_vector[SIM_LANES];

struct sim_run {
  sim_context *context;
  const sim_function *function;
  const sim_kernel_call *call;
  uint32_t threads, block_warps; /* of a block */
  uint32_t blocks, warps;        /* of a cluster */
  uint64_t clusters;
  uint64_t grid_workspace; /* where a cooperative launch keeps its barrier */
  uint32_t dynamic_shared_base, shared_cells;
  uint16_t *declared_bytes; /* for each cell of shared memory, one bit a byte */
  sim_agents agents;
  bool parallel;
  bool overlaps;    /* with another launch; see checks/overlap.h */
  bool waits_first; /* a warp waited for the launches ahead before it let the dependent start */
  atomic_bool stopping;
  sim_schedule schedule;
  bool is_rerun; /* under a further schedule, whose counters and output are not kept */
  bool allows_doubt;
  atomic_bool doubted; /* see sim_doubt_schedule */
  _Atomic(sim_allocation *) used;
  _Atomic(sim_page *) pages;
  sim_counters *line_counts; /* see lines.h */
  sim_discards discards;
};

/* One host thread. A fault unwinds to it. */
struct sim_worker {
  sim_run *run;
  sim_counters counters;
  uint64_t extra_work; /* what slow instructions cost beyond their counters, in instructions */
  sim_order order;
  sim_arena arena;
  sim_cluster *clusters; /* all that it has built, running or not */
  sim_page *page;
  sim_allocation *to_watch;
  int visits_for_a_race;
  bool needs_order;        /* the launch must start again on one host thread */
  uint16_t *known_hazards; /* for each instruction, one bit a sim_status; NULL until the first */
  uint64_t *suppressions;  /* for each instruction, those that name it; see findings.c */
  uint32_t suppressions_used;
  struct sim_line_counter *lines; /* NULL unless they are counted; see lines.h */
  FILE *output;
  char *printed;
  size_t printed_bytes;
  struct sim_region **regions;  /* by instruction, once needed; see unwritten/region.h */
  struct sim_note_cache *notes; /* likewise; see unwritten/padding.c */
  sim_warp *early_reader; /* it faulted on unwritten memory, which another warp may yet write */
  uint64_t names;         /* given to unwritten values; see unwritten/sums.c */
  sim_status status;
  sim_text report;
  jmp_buf unwind;
};

typedef struct {
  sim_lanes unwritten;
  sim_lanes never_set; /* such lanes have no sim_taint: all their bits are unwritten */
} sim_mark;

typedef struct {
  uint64_t address; /* generic; 0 if the instruction made the value up */
  uint32_t pc;      /* 0 for a register that was never set, until it is read */
  uint32_t branch;  /* the doubtful one that passed it on, or 0 */
  uint16_t note;    /* of the context, if a kernel had copied it to global memory; else 0 */
  uint8_t members;  /* the sizes of those around it; see unwritten/members.h */
  bool computed;    /* it was more than copied, so it is not padding */
  bool stale;       /* it is no unwritten value, but a guess that a compare-and-swap has refuted */
  bool never_set;   /* `pc` read a register that was */
} sim_origin;

enum { SIM_SAMPLES = 4 };

/* About one word with unwritten bits; see unwritten/facts.h. All zeros say nothing. */
typedef struct {
  uint64_t name, known;          /* of a sum: its unwritten terms, and the total of the others */
  uint32_t low, below_top;       /* it is from `low` to UINT32_MAX - `below_top` */
  uint32_t other;                /* the other half of a 64-bit sum, if that is written */
  uint32_t samples[SIM_SAMPLES]; /* see unwritten/samples.h */
  bool other_is_written, has_samples;
  enum __attribute__((packed)) { SIM_WHOLE, SIM_LOWER_HALF, SIM_UPPER_HALF, SIM_XORED } part;
} sim_facts;

typedef struct {
  sim_vector bits;
  sim_facts facts[SIM_LANES];
  sim_origin origins[SIM_LANES];
} sim_taint;

typedef enum { SIM_HOLD_ACCUMULATOR, SIM_HOLD_SOURCE, SIM_HOLD_COPY } sim_hold_kind;

typedef struct {
  uint32_t wgmma, pc;
  sim_hold_kind kind;
} sim_hold;

/* A register's latest use, for the wgmma.fence that must follow it. */
typedef struct {
  uint32_t fences, pc; /* the first counts those that came before */
  bool is_result;      /* its value is a wgmma's */
} sim_touch;

/* The times at which each lane committed its latest groups of asynchronous work. */
enum { SIM_GROUP_DEPTH = 64, SIM_POLL_MEMORY = 8, SIM_BARRIERS = 16 };
typedef struct {
  sim_vector count;
  sim_vector times[SIM_GROUP_DEPTH];
} sim_groups;

typedef struct sim_call_frame sim_call_frame;
typedef struct sim_stack_block sim_stack_block;

typedef enum {
  SIM_RUNNABLE,
  SIM_AT_BARRIER,
  SIM_AT_CLUSTER_BARRIER,
  SIM_AT_WGMMA_FENCE,
  SIM_AT_WGMMA_WAIT,
  SIM_AT_SETMAXNREG,
  SIM_AT_TENSOR_MEMORY,
  SIM_AT_FAULT
} sim_wait;

struct sim_warp {
  sim_vector *slots;
  sim_mark *marks;
  const sim_instruction *op; /* the one that runs, or ran last */
  /* The active lanes run from `pc`; the other live ones stand at their own `lane_pc`. */
  uint32_t pc, rejoin_pc;
  sim_lanes active, live, gathering, yielded;
  bool reschedule, turn_over, inputs_unwritten;
  uint32_t wgmmas_issued, wgmmas_done, wgmma_fences, wgmmas_before_fence;
  uint32_t open_load; /* the time of its latest tcgen05.ld, until that is waited for or used */
  sim_worker *worker;
  sim_cluster *cluster;
  sim_block *block;
  const sim_run *run;
  uint32_t index, index_in_block;
  sim_vector lane_pc, depth;
  sim_taint *taints; /* NULL until one is needed */
  sim_hold *holds;
  sim_touch *touches;
  uint32_t *load_times, used_load; /* see tensor_memory/loaded.h */

  sim_wait wait;
  uint32_t awaited; /* a barrier, a wgmma, or a count of registers or columns */
  uint32_t registers, cluster_arrivals, cluster_waits;
  uint64_t recent_polls[SIM_POLL_MEMORY], polled_address;
  uint32_t poll_count, idle_polls, poll_pc;
  sim_lanes polling_lanes;
  uint8_t idle_barriers; /* so many more may belong to the loop in which it polled in vain */

  uint32_t time, converged_at;
  uint16_t first_thread, collective_agent, copy_agent;
  sim_lanes just_fenced, used_atomics;
  sim_lanes
      locking_lanes; /* they have taken the word in `locks`, by an exchange that they tested */
  uint64_t locks[SIM_LANES];
  bool launched_dependents, saw_cancel_refused;
  sim_lanes waited_lanes; /* for the launches ahead; the first did so at `waited_at` */
  uint32_t waited_at;
  sim_view views[SIM_LANES];
  uint64_t observations[SIM_LANES]; /* each lane's latest strong read; see sim_observe */
  sim_vector copies_done, bulk_read_time, bulk_read_pc, bulk_read_address;
  sim_lanes pipelining_lanes; /* they have waited for all but their latest bulk stores */
  sim_groups *copy_groups, *bulk_groups, *wgmma_groups;

  sim_call_frame *frames[SIM_LANES];
  sim_stack_block *stack_blocks[SIM_LANES]; /* the latest from alloca */
  uint8_t *local; /* for each lane, `local_bytes` of data and as many saying what is written */
  uint32_t local_bytes;
  sim_lanes raced_lanes; /* of the running load, in a probe */

  sim_fork *fork; /* the doubtful branch of which it runs a side, or NULL */
  uint64_t sides; /* counts those that it has begun or left */
  sim_recent_stores *recent_stores;
  uint8_t evidence[SIM_LANES]; /* a sim_evidence for each lane's latest global store */
  sim_kept_origin *local_origins;
  uint32_t local_origin_words;
  sim_cell_members *local_members;
  sim_origin last_read; /* of the unwritten memory that it read last */
};

typedef struct {
  uint32_t arrived, expected; /* threads; 0 expects all that have not exited */
  uint32_t waiting;           /* one bit a warp */
  uint32_t votes, voters;
  uint32_t first_pc, first_thread; /* of the first arrival */
  bool polled;
  sim_view view;
} sim_barrier;

/* A warp's latest access to another block's shared memory. */
typedef struct {
  uint32_t time, pc;
  sim_lanes lanes;
  uint32_t address;
  uint32_t cluster_arrivals; /* that the warp had made */
  uint32_t issuer, issued;   /* for a tcgen05.commit, the agent and the time of its work */
  bool writes;
} sim_visit;

typedef struct {
  uint32_t address;
  bool valid;
  bool copies_unseen; /* its last phase waited for copies, and no wait has failed on it since */
  bool has_copies;
  uint16_t agent;
  uint32_t expected, phase, seen_phase;
  uint32_t epoch; /* counts phases across re-initializations, as its copies' time */
  int64_t pending, pending_bytes;
  sim_view gathering, completed;
  sim_view peers_gathering, peers_completed; /* what only a wait of .cluster scope acquires */
  /* The latest arrival or copy from another block. A copy `writes`. */
  sim_visit visit;
  uint32_t visitor, visited_phase;
} sim_mbarrier;

struct sim_block {
  uint32_t rank, id[3];
  sim_warp *warps;
  uint32_t live_warps, spare_registers;
  sim_barrier barriers[SIM_BARRIERS];
  sim_visit *visits; /* by each of the cluster's warps */
  struct sim_acquired_map *acquired_maps;
  sim_cell_members *members;        /* of its shared memory; NULL until it stores there */
  sim_tensor_memory *tensor_memory; /* NULL in a kernel that uses none */
};

struct sim_cluster {
  sim_worker *worker;
  sim_cluster *next;
  bool running;
  uint32_t place; /* among those that its worker has built */
  uint64_t index;
  sim_block *blocks;
  sim_warp *warps;
  uint32_t live_blocks;
  uint32_t cancelled; /* other clusters, whose work it took */
  uint8_t *shared,
      *shared_written; /* of all its blocks; the second has a bit for each bit of the first */
  sim_kept_origin *shared_origins;
  sim_history history;
  uint32_t generation;
  uint32_t phase; /* of its barrier */
  sim_view arriving, arrived;
  sim_mbarrier *mbarriers;
  uint32_t mbarrier_count, mbarrier_capacity, copy_barriers;
  uint64_t instructions, work, clock;
  uint32_t idle_rounds, polls;
  bool progressed, surely_waiting;
};

typedef enum { SIM_CLUSTER_DONE, SIM_CLUSTER_BUSY, SIM_CLUSTER_POLLING } sim_cluster_state;

sim_cluster *sim_start_cluster(sim_worker *worker, uint64_t index);
/* Runs it for a while, or gives each of its warps one turn. */
sim_cluster_state sim_run_cluster(sim_cluster *cluster, bool one_round);
void sim_free_clusters(sim_worker *worker);
void *sim_worker_allocate(sim_worker *worker, size_t bytes);
void *sim_worker_allocate_zeroed(sim_worker *worker, size_t bytes);
/* Makes each lane's local memory at least this large, and unwritten from `from` on. */
void sim_reserve_local(sim_warp *warp, sim_lanes lanes, uint32_t from, uint32_t bytes);
void sim_free_frames(sim_warp *warp);
/* The call around the lane's atomic that has a guess or is blind, or else the atomic itself. */
const sim_instruction *sim_swap_site(const sim_warp *warp, uint32_t lane);
const sim_routine *sim_current_routine(const sim_warp *warp, uint32_t lane);

/* What an instruction does to a lane's program counter. */
typedef enum {
  SIM_GOES_ON,
  SIM_BRANCHES,
  SIM_CALLS,
  SIM_RETURNS,
  SIM_EXITS,
  SIM_TRAPS
} sim_transfer;
sim_transfer sim_transfer_of(const sim_instruction *op);
/* Whether it is an `ld`, or an `st`. */
bool sim_is_load(const sim_instruction *op);
bool sim_is_store(const sim_instruction *op);

/* Runs a warp until it waits, yields or has run that many instructions. */
void sim_run_warp(sim_warp *warp, uint32_t instructions);
void sim_execute(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);
void sim_jump(sim_warp *warp, sim_lanes lanes, uint32_t target);
void sim_exit_lanes(sim_warp *warp, sim_lanes lanes);
void sim_suspend(sim_warp *warp, sim_wait wait, uint32_t awaited);
/* A read that may be part of a spin. It yields if it repeats, or if it is known to have `failed`.
 */
void sim_poll(sim_warp *warp, sim_lanes lanes, uint64_t address, bool failed);
/* Runs the instructions whose lanes have all arrived. */
void sim_release_gathered(sim_warp *warp);
sim_lanes sim_ready_lanes(const sim_warp *warp, const sim_instruction *op, sim_lanes arrived);

void sim_release_full_barriers(sim_warp *exited);
void sim_release_cluster_barrier(sim_cluster *cluster);
bool sim_finish_cluster_wait(sim_warp *warp);
bool sim_finish_wgmma_fence(sim_warp *warp);
bool sim_finish_wgmma_wait(sim_warp *warp);
bool sim_finish_setmaxnreg(sim_warp *warp);
void sim_check_bulk_reads_done(sim_warp *warp);
void sim_drop_mbarrier_views(sim_worker *worker, sim_mbarrier *barrier);
sim_mbarrier *sim_find_mbarrier(const sim_warp *warp, uint32_t address);
void sim_block_id(const sim_run *run, uint64_t cluster, uint32_t rank, uint32_t id[3]);

/* The same place in the shared memory of the block with that rank. */
static inline uint64_t sim_address_in_block(const sim_run *run, uint64_t address, uint32_t rank) {
  return sim_with_top_byte(address, run->blocks > 1 ? SIM_RANK_MARK + rank : 0);
}

/* The block that a shared address is in. */
static inline uint32_t sim_rank_of(const sim_warp *warp, uint64_t address) {
  return (uint32_t)address >> SIM_RANK_SHIFT ? sim_marked_rank(address) : warp->block->rank;
}

/* A shared address that means the same to every block of the cluster. */
static inline uint32_t sim_cluster_address(const sim_warp *warp, uint32_t address) {
  return (uint32_t)sim_with_top_byte(address, SIM_RANK_MARK + sim_rank_of(warp, address));
}

/* The lowest runs first. Lanes inside a call are thus back before their callers go on. */
static inline uint64_t sim_priority(const sim_warp *warp, uint32_t lane) {
  return (uint64_t)~warp->depth[lane] << 32 | warp->lane_pc[lane];
}

static inline uint32_t sim_current_pc(const sim_warp *warp) {
  return (uint32_t)(warp->op - warp->run->function->code);
}

/* The index to record or report for a lane's instruction; see calls/sites.h. */
uint32_t sim_site_of(const sim_warp *warp, uint32_t lane, uint32_t pc);

/* Lanes that run together have nearly always come by the same calls, so one stands for all. */
static inline uint32_t sim_current_site(const sim_warp *warp) {
  const uint32_t pc = sim_current_pc(warp);
  if (__builtin_expect(!warp->run->function->sites, 1)) return pc;
  return sim_site_of(warp, sim_first_lane(warp->active ?: warp->live ?: 1), pc);
}

/* Two accesses are ordered by a flag or a ticket, which under another schedule they may not be.
 * The launch stops, to be tried backwards, unless it has been. */
static inline void sim_doubt_schedule(sim_run *run) {
  if (run->allows_doubt && run->discards.stage != SIM_PROBING) run->doubted = run->stopping = true;
}

static inline bool sim_is_probing(const sim_warp *warp) {
  return warp->run->discards.stage == SIM_PROBING;
}

/* The whole warp is at one instruction, so its earlier reads have returned. */
static inline void sim_converge(sim_warp *warp, sim_lanes lanes) {
  if (lanes == warp->live) warp->converged_at = warp->time++;
}

SIM_INLINE uint64_t sim_wide_input(const sim_warp *warp, const sim_slot *slots, uint32_t lane) {
  return warp->slots[slots[0]][lane] | (uint64_t)warp->slots[slots[1]][lane] << 32;
}

extern const sim_vector sim_lane_bits;

SIM_INLINE void sim_put(sim_warp *warp, sim_slot slot, const uint32_t *restrict values,
                        sim_lanes lanes) {
  uint32_t *restrict target = warp->slots[slot];
  if (lanes == SIM_ALL_LANES) {
    for (int i = 0; i < SIM_LANES; i++) target[i] = values[i];
    return;
  }
  for (int i = 0; i < SIM_LANES; i++) {
    uint32_t chosen = lanes & sim_lane_bits[i] ? UINT32_MAX : 0;
    target[i] = (values[i] & chosen) | (target[i] & ~chosen);
  }
}

/* The lanes in which a predicate holds. */
sim_lanes sim_true_lanes(const sim_warp *warp, sim_slot slot);

#endif
