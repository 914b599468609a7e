/* The lists of records that make up a cell's history. The newest is first. */
#ifndef HARNESS_SIM_CHECKS_RECORDS_H
#define HARNESS_SIM_CHECKS_RECORDS_H

#include "harness/sim/checks/history.h"

enum {
  SIM_MERGE_DEPTH = 6,  /* a warp's own access is nearly always among the latest */
  SIM_SPARE_READS = 48, /* a list that has grown by this many is rid of superseded records */
};

#define SIM_EACH_RECORD(record, history, first)                            \
  for (const sim_record *record = /* NOLINT(bugprone-macro-parentheses) */ \
       (first) ? &(history)->records[first] : NULL;                        \
       record; (record) = (record)->next ? &(history)->records[(record)->next] : NULL)

bool sim_grow_history(sim_history *history);
/* Keeps each agent's latest record of a kind, and only the latest few of other clusters. Returns
 * how many are left, up to INT16_MAX. */
int16_t sim_compact_records(sim_history *history, uint32_t *list, uint32_t cluster);
/* This, and the functions below that add a record, return false if the host has no memory. */
bool sim_add_atomic(sim_history *history, sim_cell *cell, const sim_record *record, uint16_t bytes);

SIM_INLINE bool sim_same_places(const sim_record *a, const sim_record *b) {
  return a->lane_bytes == b->lane_bytes && (!a->lane_bytes || a->lanes == b->lanes);
}

SIM_INLINE bool sim_same_kind(const sim_record *a, const sim_record *b, uint16_t bytes) {
  return a->agent == b->agent && a->bytes == bytes && a->flags == b->flags &&
         sim_same_places(a, b) && a->cluster == b->cluster;
}

SIM_INLINE bool sim_push_record(sim_history *history, uint32_t *list, const sim_record *record,
                                uint16_t bytes) {
  uint32_t index = history->spare;
  if (index) {
    history->spare = history->records[index].next;
  } else {
    if (history->record_count + 1 >= history->record_capacity && !sim_grow_history(history))
      return false;
    index = ++history->record_count;
  }
  sim_record *pushed = &history->records[index];
  *pushed = *record;
  pushed->bytes = bytes;
  pushed->next = *list;
  *list = index;
  return true;
}

SIM_INLINE void sim_drop_record(sim_history *history, uint32_t *link) {
  uint32_t index = *link;
  *link = history->records[index].next;
  history->records[index].next = history->spare;
  history->spare = index;
}

/* Only in the records that have all of `flags`. */
SIM_INLINE void sim_forget_bytes(sim_history *history, uint32_t *link, uint16_t bytes,
                                 uint16_t flags) {
  while (*link) {
    sim_record *record = &history->records[*link];
    if ((record->flags & flags) == flags) record->bytes &= ~bytes;
    if (record->bytes) {
      link = &record->next;
    } else {
      sim_drop_record(history, link);
    }
  }
}

SIM_INLINE bool sim_add_read(sim_history *history, sim_cell *cell, const sim_record *record,
                             uint16_t bytes) {
  uint32_t index = cell->reads;
  for (int depth = 0; index && depth < SIM_MERGE_DEPTH;
       depth++, index = history->records[index].next) {
    sim_record *read = &history->records[index];
    if (!sim_same_kind(read, record, bytes)) continue;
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
  if (++cell->read_excess > SIM_SPARE_READS)
    cell->read_excess = (int16_t)-sim_compact_records(history, &cell->reads, record->cluster);
  return sim_push_record(history, &cell->reads, record, bytes);
}

#endif
