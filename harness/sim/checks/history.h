/* The latest accesses to a piece of memory, against which each new one is checked for a race. */
#ifndef HARNESS_SIM_CHECKS_HISTORY_H
#define HARNESS_SIM_CHECKS_HISTORY_H

#include "harness/sim/ptx/program.h"

enum { SIM_CELL_BYTES = 16 };

enum {
  SIM_ACCESS_WRITE = 1,
  SIM_ACCESS_VOLATILE = 2,
  SIM_ACCESS_STRONG = 4,        /* with SIM_ACCESS_VOLATILE: an atomic, or a flag */
  SIM_ACCESS_CLUSTER_SCOPE = 8, /* or a narrower one */
  SIM_ACCESS_ASYNC = 16,
  SIM_ACCESS_NEEDS_FENCE = 32, /* goes through a proxy; see proxy.h */
  SIM_ACCESS_REPEAT = 64,      /* wrote what another thread had just written */
  SIM_ACCESS_MBARRIER = 128,
  SIM_ACCESS_BLOCK_SCOPE = 256,  /* in a cluster of several blocks */
  SIM_ACCESS_UPDATE = 512,       /* a write that depends on the old value */
  SIM_ACCESS_RETURNS = 1024,     /* an update that gives its thread the old value */
  SIM_ACCESS_READ_ONLY = 2048,   /* through the cache that is not coherent */
  SIM_ACCESS_SUPPRESSED = 32768, /* its races go unreported, so it can stand for no other access */
  SIM_ACCESS_ATOMIC = SIM_ACCESS_VOLATILE | SIM_ACCESS_STRONG,
};

/* Whether two accesses may meet, if their scopes allow: atomics and flags do, and a volatile access
 * meets a flag. */
SIM_INLINE bool sim_are_for_each_other(unsigned a, unsigned b) {
  return (a & b & SIM_ACCESS_STRONG) ||
         ((a & b & SIM_ACCESS_VOLATILE) &&
          ((a | b) & (SIM_ACCESS_STRONG | SIM_ACCESS_UPDATE)) == SIM_ACCESS_STRONG);
}

SIM_INLINE bool sim_is_blind_swap(unsigned flags) {
  return (flags & (SIM_ACCESS_UPDATE | SIM_ACCESS_STRONG)) == SIM_ACCESS_UPDATE;
}

/* Agents `agent + lane`, for each of `lanes`, made an access at their time `time`. */
typedef struct {
  uint32_t next;
  uint32_t cluster, time, pc;
  sim_lanes lanes;
  uint16_t agent;
  uint16_t thread; /* plus the lane, for the report */
  uint16_t bytes;  /* one bit for each of the cell's */
  uint16_t flags;
  /* If not 0, the lanes lie side by side and fill the cell, with this many bytes each. */
  uint8_t lane_bytes;
} sim_record;

typedef struct {
  sim_record record;
  uint32_t lane; /* whose knowledge orders it */
  sim_lanes own; /* that lane's bit, if its own earlier accesses come before this one */
} sim_access;

typedef struct {
  /* Lists of records. Repeated writes are among the reads; the atomics are the strong writes and
   * volatile reads since the last plain write. */
  uint32_t writes, reads, atomics;
  int16_t read_excess, atomic_excess; /* how far those lists have grown; see records.h */
  uint32_t generation : 31;           /* lets a cluster start without clearing its shared memory */
  bool has_lesser_atomics : 1;        /* of a narrow scope, or merely volatile */
} sim_cell;

typedef struct {
  sim_cell *cells;
  sim_record *records; /* index 0 ends a list */
  uint32_t record_count, record_capacity, spare;
} sim_history;

typedef enum {
  SIM_NO_CONFLICT,
  SIM_UNORDERED,
  SIM_INCOHERENT, /* a read-only load of what the kernel has written */
  SIM_HISTORY_FULL
} sim_conflict_kind;

typedef struct {
  sim_conflict_kind kind;
  sim_record earlier;
} sim_conflict;

bool sim_comes_before(sim_warp *warp, const sim_record *earlier, const sim_access *access,
                      uint16_t bytes);

/* These return false and fill `conflict`, or record the access. `changed` marks the bytes that get
 * a new value: threads may store equal values without ordering. */
bool sim_note_read(sim_warp *warp, sim_history *history, sim_cell *cell, const sim_access *access,
                   uint16_t bytes, sim_conflict *conflict);
bool sim_note_write(sim_warp *warp, sim_history *history, sim_cell *cell, const sim_access *access,
                    uint16_t bytes, uint16_t changed, sim_conflict *conflict);

#endif
