#include "harness/sim/checks/discards.h"

#include <search.h>
#include <stdlib.h>

#include "harness/sim/checks/records.h"
#include "harness/sim/machine/report.h"

/* A true race has very many suspects, and one of the first shows it. So a probe stops early. */
enum { FIRST_SUSPECTS = 256, GROWTH = 8, MAX_PROBES = 24 };

/* A warp's loads from one cell at one time. They are not told apart by their instructions, since
 * the history keeps one record for them all. */
typedef struct {
  struct {
    uint64_t cell, cluster;
    uint32_t thread, time;
  } key;
  uint16_t bytes[SIM_LANES];
} suspect;

static int compare(const void *a, const void *b) { return memcmp(a, b, sizeof((suspect){0}).key); }

/* One whose result no instruction names is there for its own sake: a compiler would remove it. */
static bool may_be_discarded(const sim_warp *warp, const sim_record *record) {
  const sim_instruction *op = &warp->run->function->code[record->pc];
  return op->is_load && op->result_is_read && op->strength == SIM_WEAK &&
         !(record->flags & SIM_ACCESS_WRITE);
}

static bool excuses(sim_warp *warp, const sim_access *access, uint64_t address,
                    const sim_conflict *conflict) {
  sim_discards *discards = &warp->worker->run->discards;
  const sim_record *write =
      access->record.flags & SIM_ACCESS_WRITE ? &access->record : &conflict->earlier;
  const bool is_replica = warp->run->function->code[write->pc].has_owner &&
                          conflict->earlier.cluster == access->record.cluster;
  if (conflict->kind != SIM_UNORDERED || (warp->run->context->config.pedantic && !is_replica) ||
      warp->worker->visits_for_a_race)
    return false;
  if (discards->stage == SIM_UNPROBED) {
    sim_require_order(warp->worker);
    discards->stage = SIM_WANTS_PROBE;
  }
  if (discards->stage == SIM_ALL_DISCARDED && !is_replica && !sim_hazard_is_known(warp, SIM_RACE)) {
    sim_text text;
    sim_text_clear(&text);
    sim_describe_conflict(&text, warp, access, address - address % SIM_CELL_BYTES, conflict);
    sim_hazard(warp, sim_racing_lane(access, conflict), SIM_RACE,
               "%s: the value that is read is discarded; guard the read as its use is", text.chars);
  }
  return discards->stage == SIM_PROBING || discards->stage == SIM_ALL_DISCARDED;
}

bool sim_excuse_read(sim_warp *warp, const sim_access *access, uint64_t address,
                     const sim_conflict *conflict) {
  const sim_record *write = &conflict->earlier;
  if (!may_be_discarded(warp, &access->record) || !excuses(warp, access, address, conflict))
    return false;
  /* Lanes read together, and the one that wrote may be among them. */
  const bool is_own_warp =
      write->cluster == access->record.cluster && write->agent == warp->first_thread;
  const sim_lanes others = access->record.lanes & ~(is_own_warp ? write->lanes : 0);
  if (sim_is_probing(warp)) warp->raced_lanes |= others ?: access->record.lanes;
  return true;
}

static void add_suspects(sim_worker *worker, const sim_record *read, uint64_t address) {
  sim_discards *discards = &worker->run->discards;
  suspect *fresh = malloc(sizeof *fresh);
  if (!fresh) sim_out_of_memory(worker);
  *fresh = (suspect){.key = {address / SIM_CELL_BYTES, read->cluster, read->thread, read->time}};
  suspect **node = tsearch(fresh, &discards->suspects, compare);
  if (!node || *node != fresh) free(fresh);
  if (!node) sim_out_of_memory(worker);
  SIM_EACH_LANE(lane, read->lanes)(*node)->bytes[lane] |= read->bytes;
  discards->added += (uint32_t)__builtin_popcount(read->lanes);
  if (discards->added > FIRST_SUSPECTS + (uint64_t)GROWTH * discards->known)
    sim_unwind(worker, SIM_OK);
}

/* Returns whether the list had the record. */
static bool forget_read(sim_history *history, uint32_t *link, const sim_record *read) {
  for (; *link; link = &history->records[*link].next) {
    sim_record *old = &history->records[*link];
    if (old->cluster != read->cluster || old->agent != read->agent || old->time != read->time ||
        old->pc != read->pc || !(old->bytes & read->bytes) || !(old->lanes & read->lanes))
      continue;
    if (old->lane_bytes) {
      old->bytes &= ~read->bytes;
    } else {
      old->lanes &= ~read->lanes;
    }
    if (!old->bytes || !old->lanes) sim_drop_record(history, link);
    return true;
  }
  return false;
}

bool sim_excuse_write(sim_warp *warp, const sim_access *access, uint64_t address,
                      const sim_conflict *conflict, sim_history *history, sim_cell *cell) {
  const sim_record *read = &conflict->earlier;
  if (!may_be_discarded(warp, read) || !excuses(warp, access, address, conflict)) return false;
  if (sim_is_probing(warp)) add_suspects(warp->worker, read, address);
  return forget_read(history, &cell->reads, read);
}

sim_lanes sim_suspect_lanes(const sim_warp *warp, sim_lanes lanes, const uint64_t *addresses,
                            uint32_t bytes) {
  sim_lanes found = 0;
  suspect wanted = {.key = {UINT64_MAX, warp->cluster->index, warp->first_thread, warp->time}};
  suspect *const *node = NULL;
  SIM_EACH_LANE(lane, lanes) {
    if (wanted.key.cell != addresses[lane] / SIM_CELL_BYTES) {
      wanted.key.cell = addresses[lane] / SIM_CELL_BYTES;
      node = tfind(&wanted, &warp->run->discards.suspects, compare);
    }
    if (node && (*node)->bytes[lane] >> addresses[lane] % SIM_CELL_BYTES & sim_low_bits(bytes))
      found |= sim_lane_bit(lane);
  }
  return found;
}

bool sim_continues_probing(sim_run *run, sim_status status) {
  sim_discards *discards = &run->discards;
  if (discards->stage == SIM_WANTS_PROBE) {
    discards->stage = SIM_PROBING;
    return true;
  }
  if (discards->stage != SIM_PROBING) return false;
  if (status || ++discards->probes == MAX_PROBES) {
    discards->stage = SIM_SOME_USED;
  } else if (!discards->added) {
    discards->stage = SIM_ALL_DISCARDED;
  }
  discards->known += discards->added;
  discards->added = 0;
  return true;
}

void sim_forget_discards(sim_discards *discards) {
  tdestroy(discards->suspects, free);
  *discards = (sim_discards){0};
}
