#include "harness/sim/checks/history.h"

#include <stdlib.h>

#include "harness/sim/machine/machine.h"

enum {
  MERGE_DEPTH = 6,       /* a warp's own read is nearly always among the latest */
  FIRST_READ_LIMIT = 48, /* a list this long is rid of superseded reads */
  OTHER_CLUSTERS_KEPT = 24,
  SEEN_SLOTS = 256,
};

/* The lanes of a record that touched `bytes`, some of which it must have. */
SIM_INLINE sim_lanes lanes_at(const sim_record *record, uint16_t bytes) {
  if (!record->lane_bytes || bytes == UINT16_MAX) return record->lanes;
  int shift = __builtin_ctz(record->lane_bytes);
  int lowest = __builtin_ctz(bytes) >> shift;
  int highest = (31 - __builtin_clz(bytes)) >> shift;
  return ((2U << highest) - (1U << lowest)) << sim_first_lane(record->lanes);
}

SIM_INLINE bool same_places(const sim_record *a, const sim_record *b) {
  return a->lane_bytes == b->lane_bytes && (!a->lane_bytes || a->lanes == b->lanes);
}

/* The lanes of `earlier` that touched `bytes` and are not known to come before `access`. */
SIM_INLINE sim_lanes unordered_lanes(sim_warp *warp, const sim_record *earlier,
                                     const sim_access *access, uint16_t bytes) {
  const sim_view *view = &warp->views[access->lane];
  sim_lanes lanes = lanes_at(earlier, earlier->bytes & bytes);
  sim_lanes own =
      earlier->lane_bytes && same_places(earlier, &access->record) ? lanes : access->own;
  if (earlier->cluster == access->record.cluster) {
    if (earlier->agent == warp->first_thread) {
      if (!(earlier->flags & SIM_ACCESS_WRITE) && earlier->time <= warp->converged_at) return 0;
      lanes &= ~own;
    } else if (earlier->agent == warp->collective_agent) {
      return 0;
    } else if (earlier->agent == warp->copy_agent &&
               earlier->time <= warp->copies_done[access->lane]) {
      lanes &= ~own;
    }
    lanes = sim_unknown_lanes(view->known->times + earlier->agent, lanes, earlier->time);
    if (lanes) lanes = sim_lanes_beyond_weak_releases(warp, view, earlier, &access->record, lanes);
  }
  return lanes && view->acquired
             ? sim_search_snapshots(warp->worker, view->acquired, earlier, lanes)
             : lanes;
}

bool sim_comes_before(sim_warp *warp, const sim_record *earlier, const sim_access *access,
                      uint16_t bytes) {
  return !unordered_lanes(warp, earlier, access, bytes);
}

/* Two accesses that are meant to meet: an atomic or a flag, and at least a volatile. */
SIM_INLINE bool may_meet(const sim_record *a, const sim_record *b) {
  unsigned either = a->flags | b->flags;
  return (a->flags & b->flags & SIM_ACCESS_VOLATILE) && (either & SIM_ACCESS_STRONG) &&
         (a->cluster == b->cluster || !(either & SIM_ACCESS_CLUSTER_SCOPE));
}

SIM_INLINE sim_lanes racing_lanes(sim_warp *warp, const sim_record *earlier,
                                  const sim_access *access, uint16_t bytes) {
  if (!(earlier->bytes & bytes) || may_meet(earlier, &access->record)) return 0;
  return unordered_lanes(warp, earlier, access, bytes);
}

static bool found(sim_conflict *conflict, sim_conflict_kind kind, const sim_record *earlier,
                  sim_lanes lanes, uint16_t bytes) {
  *conflict = (sim_conflict){kind, *earlier};
  conflict->earlier.lanes = lanes;
  if (earlier->lane_bytes && lanes)
    bytes &= UINT16_MAX << (sim_first_lane(lanes) - sim_first_lane(earlier->lanes)) *
                               earlier->lane_bytes;
  if (earlier->bytes & bytes) conflict->earlier.bytes &= bytes;
  return false;
}

static bool grow(sim_history *history) {
  uint32_t capacity = history->record_capacity ? 2 * history->record_capacity : 64;
  sim_record *larger =
      capacity ? realloc(history->records, (size_t)capacity * sizeof *larger) : NULL;
  if (!larger) return false;
  history->records = larger;
  history->record_capacity = capacity;
  return true;
}

SIM_INLINE bool push(sim_history *history, uint32_t *list, const sim_record *record, uint16_t bytes,
                     sim_conflict *conflict) {
  uint32_t index = history->spare;
  if (index) {
    history->spare = history->records[index].next;
  } else {
    if (history->record_count + 1 >= history->record_capacity && !grow(history)) {
      return found(conflict, SIM_HISTORY_FULL, record, 0, 0);
    }
    index = ++history->record_count;
  }
  sim_record *pushed = &history->records[index];
  *pushed = *record;
  pushed->bytes = bytes;
  pushed->next = *list;
  *list = index;
  return true;
}

SIM_INLINE void drop(sim_history *history, uint32_t *link) {
  uint32_t index = *link;
  *link = history->records[index].next;
  history->records[index].next = history->spare;
  history->spare = index;
}

SIM_INLINE bool same_kind(const sim_record *a, const sim_record *b, uint16_t bytes) {
  return a->agent == b->agent && a->bytes == bytes && a->flags == b->flags && same_places(a, b) &&
         a->cluster == b->cluster;
}

/* Keeps each agent's latest read, and only the latest few reads of other blocks. */
static void compact_reads(sim_history *history, sim_cell *cell, uint32_t cluster) {
  struct {
    const sim_record *latest;
    sim_lanes lanes;
  } seen[SEEN_SLOTS] = {0};
  uint32_t kept = 0;
  uint32_t others = 0;
  for (uint32_t *link = &cell->reads; *link;) {
    sim_record *read = &history->records[*link];
    size_t slot = ((read->agent * 65537U + read->bytes) * 2654435761U >> 16) % SEEN_SLOTS;
    if (!seen[slot].latest) seen[slot].latest = read;
    if (same_kind(seen[slot].latest, read, read->bytes) && read->time <= seen[slot].latest->time) {
      read->lanes &= ~seen[slot].lanes; /* lanes side by side go all or none */
      seen[slot].lanes |= read->lanes;
    }
    if (!read->lanes || (read->cluster != cluster && ++others > OTHER_CLUSTERS_KEPT)) {
      drop(history, link);
    } else {
      kept++;
      link = &read->next;
    }
  }
  cell->read_count = 0;
  cell->read_limit = (uint16_t)(kept < UINT16_MAX / 2 ? kept : UINT16_MAX / 2);
}

SIM_INLINE bool add_read(sim_history *history, sim_cell *cell, const sim_record *record,
                         uint16_t bytes, sim_conflict *conflict) {
  uint32_t index = cell->reads;
  for (int depth = 0; index && depth < MERGE_DEPTH; depth++, index = history->records[index].next) {
    sim_record *read = &history->records[index];
    if (!same_kind(read, record, bytes)) continue;
    if (!(read->lanes & ~record->lanes) && read->time <= record->time) {
      read->time = record->time;
      read->pc = record->pc;
      read->thread = record->thread;
    } else if (read->time != record->time) {
      continue;
    }
    read->lanes |= record->lanes;
    return true;
  }
  if (++cell->read_count > cell->read_limit + FIRST_READ_LIMIT)
    compact_reads(history, cell, record->cluster);
  return push(history, &cell->reads, record, bytes, conflict);
}

/* Whether `access` follows a middle access that stands in for `write`. That is a read of a flag
 * which saw the write, or, for a reader, another thread's store of the same value. */
static bool is_ordered_indirectly(sim_warp *warp, const sim_history *history, const sim_cell *cell,
                                  const sim_access *access, const sim_record *write,
                                  uint16_t bytes) {
  unsigned middle_kinds = (write->flags & SIM_ACCESS_VOLATILE ? SIM_ACCESS_STRONG : 0) |
                          (access->record.flags & SIM_ACCESS_WRITE ? 0 : SIM_ACCESS_REPEAT);
  bytes &= write->bytes;
  for (uint32_t index = cell->reads; index && bytes; index = history->records[index].next) {
    const sim_record *middle = &history->records[index];
    if (!(middle->flags & middle_kinds) ||
        (!(middle->flags & SIM_ACCESS_REPEAT) && !may_meet(middle, write)))
      continue;
    if (!(middle->bytes & bytes)) continue;
    /* Where its lanes all touched the same bytes, following any one of them is enough. Where each
     * touched bytes of its own, the access must follow them all. */
    sim_lanes unordered = unordered_lanes(warp, middle, access, bytes);
    if (middle->lane_bytes ? !unordered : unordered != middle->lanes) bytes &= ~middle->bytes;
  }
  return !bytes;
}

bool sim_note_read(sim_warp *warp, sim_history *history, sim_cell *cell, const sim_access *access,
                   uint16_t bytes, sim_conflict *conflict) {
  for (uint32_t index = cell->writes; index; index = history->records[index].next) {
    const sim_record *write = &history->records[index];
    if (!(write->bytes & bytes)) continue;
    if (write->cluster < access->record.cluster && may_meet(write, &access->record))
      warp->cluster->saw_earlier_flag = true;
    sim_lanes lanes = racing_lanes(warp, write, access, bytes);
    if (lanes && !is_ordered_indirectly(warp, history, cell, access, write, bytes)) {
      return found(conflict, SIM_UNORDERED, write, lanes, bytes);
    }
  }
  return add_read(history, cell, &access->record, bytes, conflict);
}

SIM_INLINE void forget(sim_history *history, uint32_t *link, uint16_t bytes) {
  while (*link) {
    sim_record *record = &history->records[*link];
    record->bytes &= ~bytes;
    if (record->bytes) {
      link = &record->next;
    } else {
      drop(history, link);
    }
  }
}

static bool may_reuse(const sim_warp *warp, const sim_record *read) {
  return warp->run->context->config.allows_unfenced_reuse && warp->cluster->saw_earlier_flag &&
         read->cluster < warp->cluster->index && !(read->flags & SIM_ACCESS_REPEAT);
}

bool sim_note_write(sim_warp *warp, sim_history *history, sim_cell *cell, const sim_access *access,
                    uint16_t bytes, uint16_t changed, sim_conflict *conflict) {
  uint16_t repeated = 0;
  for (uint32_t index = cell->writes; index; index = history->records[index].next) {
    const sim_record *write = &history->records[index];
    sim_lanes lanes = racing_lanes(warp, write, access, bytes);
    if (!lanes || ((write->flags & SIM_ACCESS_VOLATILE) &&
                   is_ordered_indirectly(warp, history, cell, access, write, bytes)))
      continue;
    if (write->bytes & changed) return found(conflict, SIM_UNORDERED, write, lanes, changed);
    repeated |= write->bytes & bytes;
  }
  for (uint32_t index = cell->reads; index; index = history->records[index].next) {
    const sim_record *read = &history->records[index];
    uint16_t contested = read->flags & SIM_ACCESS_REPEAT ? changed : bytes;
    sim_lanes lanes = racing_lanes(warp, read, access, contested);
    if (lanes && !may_reuse(warp, read))
      return found(conflict, SIM_UNORDERED, read, lanes, contested);
  }
  if (repeated) {
    sim_record repeat = access->record;
    repeat.flags |= SIM_ACCESS_REPEAT;
    if (!add_read(history, cell, &repeat, repeated, conflict)) return false;
    bytes &= ~repeated;
    if (!bytes) return true;
  }
  forget(history, &cell->writes, bytes);
  forget(history, &cell->reads, bytes);
  if (!cell->reads) cell->read_count = cell->read_limit = 0;
  return push(history, &cell->writes, &access->record, bytes, conflict);
}
