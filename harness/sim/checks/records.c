#include "harness/sim/checks/records.h"

#include <stdlib.h>

enum {
  SPARE_ATOMICS = 12,
  OTHER_READS_KEPT = 24,  /* of other clusters, for a cell */
  OTHER_ATOMICS_KEPT = 3, /* of other clusters, for each address in a cell */
  SEEN_SLOTS = 256,
};

bool sim_grow_history(sim_history *history) {
  uint32_t capacity = history->record_capacity ? 2 * history->record_capacity : 64;
  sim_record *larger =
      capacity ? realloc(history->records, (size_t)capacity * sizeof *larger) : NULL;
  if (!larger) return false;
  history->records = larger;
  history->record_capacity = capacity;
  return true;
}

int16_t sim_compact_records(sim_history *history, uint32_t *list, uint32_t cluster) {
  struct {
    const sim_record *latest;
    sim_lanes lanes;
  } seen[SEEN_SLOTS] = {0};
  uint32_t other_atomics[SIM_CELL_BYTES] = {0};
  uint32_t other_reads = 0;
  uint32_t kept = 0;
  for (uint32_t *link = list; *link;) {
    sim_record *record = &history->records[*link];
    size_t slot =
        ((record->agent * 65537U + record->bytes + record->flags * 257U) * 2654435761U >> 16) %
        SEEN_SLOTS;
    if (!seen[slot].latest) seen[slot].latest = record;
    if (sim_same_kind(seen[slot].latest, record, record->bytes) &&
        record->time <= seen[slot].latest->time) {
      record->lanes &= ~seen[slot].lanes; /* lanes side by side go all or none */
      seen[slot].lanes |= record->lanes;
    }
    bool stays = record->lanes;
    if (stays && record->cluster != cluster) {
      const bool is_atomic =
          (record->flags & SIM_ACCESS_WRITE) && (record->flags & SIM_ACCESS_STRONG);
      stays = is_atomic ? other_atomics[__builtin_ctz(record->bytes)]++ < OTHER_ATOMICS_KEPT
                        : other_reads++ < OTHER_READS_KEPT;
    }
    if (stays) {
      kept++;
      link = &record->next;
    } else {
      sim_drop_record(history, link);
    }
  }
  return (int16_t)(kept < INT16_MAX ? kept : INT16_MAX);
}

/* Whether `record` is the same instruction's, for lanes above those of `last`. */
static bool continues(const sim_record *last, const sim_record *record) {
  return last->time == record->time && last->pc == record->pc &&
         last->lanes < (record->lanes & -record->lanes);
}

/* The list keeps the order in which the accesses took effect, and so do the lanes of a record. */
bool sim_add_atomic(sim_history *history, sim_cell *cell, const sim_record *record,
                    uint16_t bytes) {
  bool is_last = true;
  uint32_t *link = &cell->atomics;
  for (int depth = 0; *link && depth < SIM_MERGE_DEPTH; depth++) {
    sim_record *old = &history->records[*link];
    if (sim_same_kind(old, record, bytes)) {
      if (is_last && continues(old, record)) {
        old->lanes |= record->lanes;
        return true;
      }
      if (!(old->lanes & ~record->lanes) && old->time <= record->time) {
        sim_drop_record(history, link);
        return sim_push_record(history, &cell->atomics, record, bytes);
      }
    }
    is_last &= !(old->bytes & bytes);
    link = &old->next;
  }
  if (++cell->atomic_excess > SPARE_ATOMICS) {
    cell->atomic_excess =
        (int16_t)(-sim_compact_records(history, &cell->atomics, record->cluster) / 2);
  }
  return sim_push_record(history, &cell->atomics, record, bytes);
}
