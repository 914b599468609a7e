#include "harness/sim/checks/history.h"

#include "harness/sim/checks/idioms.h"
#include "harness/sim/checks/records.h"
#include "harness/sim/checks/snapshots.h"
#include "harness/sim/machine/report.h"

/* An access to a cell, on its way to being recorded. */
typedef struct {
  sim_warp *warp;
  const sim_history *history;
  const sim_cell *cell;
  const sim_access *access;
} check;

/* The lanes of a record that touched `bytes`, some of which it must have. */
SIM_INLINE sim_lanes lanes_at(const sim_record *record, uint16_t bytes) {
  if (!record->lane_bytes || bytes == UINT16_MAX) return record->lanes;
  int shift = __builtin_ctz(record->lane_bytes);
  int lowest = __builtin_ctz(bytes) >> shift;
  int highest = (31 - __builtin_clz(bytes)) >> shift;
  return ((2U << highest) - (1U << lowest)) << sim_first_lane(record->lanes);
}

/* The lanes of `earlier` that touched `bytes`, and that the clock does not put before `access`. */
SIM_INLINE sim_lanes unordered_lanes(const sim_warp *warp, const sim_record *earlier,
                                     const sim_access *access, uint16_t bytes) {
  sim_lanes lanes = lanes_at(earlier, earlier->bytes & bytes);
  if (earlier->cluster != access->record.cluster) return lanes;
  sim_lanes own =
      earlier->lane_bytes && sim_same_places(earlier, &access->record) ? lanes : access->own;
  if (earlier->agent == warp->first_thread) {
    if (!(earlier->flags & SIM_ACCESS_WRITE) && earlier->time <= warp->converged_at) return 0;
    lanes &= ~own;
  } else if (earlier->agent == warp->collective_agent) {
    return 0;
  } else if (earlier->agent == warp->copy_agent &&
             earlier->time <= warp->copies_done[access->lane]) {
    lanes &= ~own;
  }
  const sim_view *view = &warp->views[access->lane];
  lanes = sim_unknown_lanes(view->known->times + earlier->agent, lanes, earlier->time);
  return lanes ? sim_lanes_beyond_weak_releases(warp, view, earlier, &access->record, lanes) : 0;
}

/* Those that fences and flags do not put before it either. */
static sim_lanes unsignalled_lanes(const check *now, const sim_record *earlier, uint16_t bytes,
                                   sim_certainty certainty) {
  sim_worker *worker = now->warp->worker;
  const sim_view *view = &now->warp->views[now->access->lane];
  const sim_lanes unordered = unordered_lanes(now->warp, earlier, now->access, bytes);
  const sim_certainty released = certainty == SIM_GLIMPSED ? SIM_SEEN : certainty;
  sim_lanes lanes =
      sim_search_snapshots(worker, sim_received(view, released), released, earlier, unordered);
  if (certainty == SIM_GLIMPSED && !(earlier->flags & SIM_ACCESS_WRITE) &&
      earlier->cluster != now->access->record.cluster)
    lanes = sim_search_snapshots(worker, sim_received(view, certainty), certainty, earlier, lanes);
  if (lanes != unordered) sim_doubt_schedule(worker->run);
  return lanes;
}

bool sim_comes_before(sim_warp *warp, const sim_record *earlier, const sim_access *access,
                      uint16_t bytes) {
  return !unsignalled_lanes(&(check){.warp = warp, .access = access}, earlier, bytes, SIM_SEEN);
}

static bool same_block(const sim_run *run, const sim_record *a, const sim_record *b) {
  return a->thread / SIM_LANES / run->block_warps == b->thread / SIM_LANES / run->block_warps;
}

/* Whether both are at least volatile, and each is within the other's scope. */
SIM_INLINE bool share_scope(const sim_run *run, const sim_record *a, const sim_record *b) {
  unsigned either = a->flags | b->flags;
  return (a->flags & b->flags & SIM_ACCESS_VOLATILE) &&
         (!(either & SIM_ACCESS_CLUSTER_SCOPE) || a->cluster == b->cluster) &&
         (!(either & SIM_ACCESS_BLOCK_SCOPE) || same_block(run, a, b));
}

SIM_INLINE bool may_meet(const sim_run *run, const sim_record *a, const sim_record *b) {
  return sim_are_for_each_other(a->flags, b->flags) && share_scope(run, a, b);
}

/* Whether the access follows `middle` on those of `bytes` that it touched. Where its lanes all
 * touched the same bytes, following any one of them is enough. */
static bool follows(const check *now, const sim_record *middle, uint16_t bytes,
                    sim_certainty certainty) {
  sim_lanes lanes = unsignalled_lanes(now, middle, bytes, certainty);
  return middle->lane_bytes ? !lanes : lanes != middle->lanes;
}

/* A reader may follow any one of several threads that stored the same value. */
static bool follows_repeat(const check *now, uint16_t bytes, sim_certainty certainty) {
  SIM_EACH_RECORD(middle, now->history, now->cell->reads) {
    if ((middle->flags & SIM_ACCESS_REPEAT) && (middle->bytes & bytes) &&
        follows(now, middle, bytes, certainty))
      bytes &= ~middle->bytes;
    if (!bytes) return true;
  }
  return false;
}

static bool observes(const sim_record *record) {
  return (record->flags & SIM_ACCESS_STRONG) &&
         (!(record->flags & SIM_ACCESS_WRITE) || (record->flags & SIM_ACCESS_RETURNS));
}

/* Whether the warp has met since its atomic, whose result has then come back. */
static bool has_returned(const sim_warp *warp, const sim_record *atomic) {
  return atomic->cluster == (uint32_t)warp->cluster->index && atomic->agent == warp->first_thread &&
         atomic->time <= warp->converged_at;
}

/* Whether the access follows a strong read that saw `earlier`, or saw a write that came after it.
 * This is how the block that draws the last ticket may reset the counter. */
static bool follows_observer(const check *now, const sim_record *earlier, uint16_t bytes,
                             sim_certainty certainty) {
  uint16_t observed = 0;
  SIM_EACH_RECORD(middle, now->history, now->cell->atomics) {
    if (!(middle->bytes & bytes)) continue;
    if (middle == earlier) {
      if (!(earlier->flags & SIM_ACCESS_RETURNS)) return false;
      /* Its last lane saw the others. */
      const sim_lanes lanes = unsignalled_lanes(now, earlier, bytes, certainty);
      return (earlier->lanes & ~lanes) > lanes || has_returned(now->warp, earlier);
    }
    if (observes(middle) && share_scope(now->warp->run, middle, earlier) &&
        (has_returned(now->warp, middle) || follows(now, middle, bytes, certainty)))
      observed |= middle->bytes;
    if ((earlier->flags | middle->flags) & SIM_ACCESS_WRITE) bytes &= ~(observed & middle->bytes);
    if (!bytes) return true;
  }
  return false;
}

static bool is_ordered(const check *now, const sim_record *earlier, uint16_t bytes,
                       sim_certainty certainty) {
  if (!unsignalled_lanes(now, earlier, bytes, certainty)) return true;
  if (!(now->access->record.flags & SIM_ACCESS_WRITE) && !(earlier->flags & SIM_ACCESS_UPDATE) &&
      follows_repeat(now, bytes, certainty))
    return true;
  if (!(earlier->flags & SIM_ACCESS_VOLATILE) || !follows_observer(now, earlier, bytes, certainty))
    return false;
  sim_doubt_schedule(now->warp->worker->run);
  return true;
}

static void report_hazard(const check *now, const sim_record *earlier, uint16_t bytes,
                          const char *relation, const char *reason) {
  sim_warp *warp = now->warp;
  if (sim_hazard_is_known(warp, SIM_RACE)) return;
  const sim_lanes lanes = unsignalled_lanes(now, earlier, bytes, SIM_ACQUIRED);
  const sim_function *function = warp->run->function;
  sim_text other;
  sim_text_clear(&other);
  sim_describe_thread(&other, warp->run, earlier->cluster,
                      earlier->thread + (uint32_t)sim_first_lane(lanes));
  sim_text_add(&other, ", ");
  sim_describe_instruction(&other, function, &function->code[earlier->pc]);
  sim_hazard(warp, now->access->lane, SIM_RACE, "its %s %s the %s by %s%s",
             sim_access_name(&now->access->record), relation, sim_access_name(earlier), other.chars,
             reason);
}

static const char *const weak_orders[SIM_CERTAINTIES] = {
    [SIM_SEEN] =
        " only through a flag that was read with no acquire: put a fence of its scope after that "
        "read",
    [SIM_GLIMPSED] =
        " only through a flag that was stored with no release: put a fence before that store"};

/* CUTLASS's kernels for pairs set up one mbarrier after their last fence. */
static bool follows_unfenced_initialization(const check *now, const sim_record *earlier) {
  const unsigned initialization = SIM_ACCESS_MBARRIER | SIM_ACCESS_WRITE;
  const uint16_t arrived = now->warp->run->agents.arrived;
  const uint32_t *times = now->warp->views[now->access->lane].known->times;
  return arrived && (earlier->flags & initialization) == initialization &&
         earlier->time <= times[arrived + earlier->agent / SIM_LANES];
}

/* For an access that the clock does not put after `earlier`. Returns the lanes that race. */
static sim_lanes look_further(check now, const sim_record *earlier, uint16_t bytes) {
  bytes &= earlier->bytes;
  const sim_record *later = &now.access->record;
  const sim_idiom idiom = sim_idiom_of(now.warp->run->function, earlier, later,
                                       share_scope(now.warp->run, earlier, later),
                                       now.history != &now.warp->cluster->history);
  if (idiom.is_sound) return 0;
  for (sim_certainty certainty = SIM_ACQUIRED; certainty < SIM_CERTAINTIES; certainty++) {
    if (!is_ordered(&now, earlier, bytes, certainty)) continue;
    if (certainty != SIM_ACQUIRED)
      report_hazard(&now, earlier, bytes, "follows", weak_orders[certainty]);
    return 0;
  }
  if (follows_unfenced_initialization(&now, earlier)) {
    report_hazard(&now, earlier, bytes, "follows",
                  " only through a relaxed barrier: put fence.mbarrier_init before that");
    return 0;
  }
  if (idiom.hazard) {
    report_hazard(&now, earlier, bytes, "races with", idiom.hazard);
    return 0;
  }
  if (sim_is_suppressed(now.warp, SIM_RACE, &now.warp->run->function->code[earlier->pc])) return 0;
  return unsignalled_lanes(&now, earlier, bytes, SIM_SEEN);
}

SIM_INLINE bool may_race(check now, const sim_record *earlier, uint16_t bytes) {
  return (earlier->bytes & bytes) && !may_meet(now.warp->run, earlier, &now.access->record) &&
         unordered_lanes(now.warp, earlier, now.access, bytes);
}

SIM_INLINE sim_lanes racing_lanes(check now, const sim_record *earlier, uint16_t bytes) {
  return may_race(now, earlier, bytes) ? look_further(now, earlier, bytes) : 0;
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

/* Whether the access's scope leaves out some thread that can reach this memory. */
static bool is_narrow(check now) {
  const bool shared = now.history == &now.warp->cluster->history;
  return now.access->record.flags & (shared ? SIM_ACCESS_BLOCK_SCOPE : SIM_ACCESS_CLUSTER_SCOPE);
}

/* The cell's atomics, or 0 if the access is meant to meet them all. */
SIM_INLINE uint32_t atomics_to_check(check now) {
  const bool meets_all = now.cell->atomics && (now.access->record.flags & SIM_ACCESS_STRONG) &&
                         !now.cell->has_lesser_atomics && !is_narrow(now);
  return meets_all ? 0 : now.cell->atomics;
}

static bool add_atomic(check now, sim_history *history, sim_cell *cell, uint16_t bytes) {
  cell->has_lesser_atomics |= is_narrow(now) || !(now.access->record.flags & SIM_ACCESS_STRONG);
  return sim_add_atomic(history, cell, &now.access->record, bytes);
}

SIM_INLINE bool check_read(check now, const sim_record *write, uint16_t bytes,
                           sim_conflict *conflict) {
  if (!(write->bytes & bytes)) return true;
  if (now.access->record.flags & SIM_ACCESS_READ_ONLY)
    return sim_is_suppressed(now.warp, SIM_RACE, &now.warp->run->function->code[write->pc]) ||
           found(conflict, SIM_INCOHERENT, write, lanes_at(write, write->bytes & bytes), bytes);
  sim_lanes lanes = racing_lanes(now, write, bytes);
  return !lanes || found(conflict, SIM_UNORDERED, write, lanes, bytes);
}

bool sim_note_read(sim_warp *warp, sim_history *history, sim_cell *cell, const sim_access *access,
                   uint16_t bytes, sim_conflict *conflict) {
  const check now = {warp, history, cell, access};
  SIM_EACH_RECORD(write, history, cell->writes) {
    if (!check_read(now, write, bytes, conflict)) return false;
  }
  const uint32_t atomics = atomics_to_check(now);
  SIM_EACH_RECORD(atomic, history, atomics) {
    if ((atomic->flags & SIM_ACCESS_WRITE) && !check_read(now, atomic, bytes, conflict))
      return false;
  }
  const bool added = access->record.flags & SIM_ACCESS_VOLATILE
                         ? add_atomic(now, history, cell, bytes)
                         : sim_add_read(history, cell, &access->record, bytes);
  return added || found(conflict, SIM_HISTORY_FULL, &access->record, 0, 0);
}

/* Two stores of the same value do not race. `repeated` gains the bytes where that is why. */
SIM_INLINE bool check_write(check now, const sim_record *earlier, uint16_t bytes, uint16_t changed,
                            uint16_t *repeated, sim_conflict *conflict) {
  if (!may_race(now, earlier, bytes)) return true;
  const bool both_store = (earlier->flags & SIM_ACCESS_WRITE) &&
                          !((earlier->flags | now.access->record.flags) & SIM_ACCESS_UPDATE);
  const uint16_t contested = both_store ? changed : bytes;
  const sim_lanes lanes = racing_lanes(now, earlier, contested);
  if (lanes) return found(conflict, SIM_UNORDERED, earlier, lanes, contested);
  const uint16_t same = earlier->bytes & bytes & ~contested;
  if (same && !(earlier->flags & SIM_ACCESS_REPEAT) &&
      !is_ordered(&now, earlier, same, SIM_ACQUIRED))
    *repeated |= same;
  return true;
}

/* A plain write has been checked against the whole history of its bytes, and so can stand for it.
 * An atomic cannot: others may meet it, and yet race with what came before. */
SIM_INLINE bool record_write(check now, sim_history *history, sim_cell *cell, uint16_t bytes) {
  const sim_record *record = &now.access->record;
  if ((record->flags & (SIM_ACCESS_STRONG | SIM_ACCESS_MBARRIER)) == SIM_ACCESS_STRONG)
    return add_atomic(now, history, cell, bytes);
  if (record->flags & SIM_ACCESS_SUPPRESSED) {
    sim_forget_bytes(history, &cell->writes, bytes, SIM_ACCESS_SUPPRESSED);
    return sim_push_record(history, &cell->writes, record, bytes);
  }
  sim_forget_bytes(history, &cell->writes, bytes, 0);
  sim_forget_bytes(history, &cell->reads, bytes, 0);
  sim_forget_bytes(history, &cell->atomics, bytes, 0);
  if (!cell->reads) cell->read_excess = 0;
  return sim_push_record(history, &cell->writes, record, bytes);
}

bool sim_note_write(sim_warp *warp, sim_history *history, sim_cell *cell, const sim_access *access,
                    uint16_t bytes, uint16_t changed, sim_conflict *conflict) {
  const check now = {warp, history, cell, access};
  const uint32_t lists[] = {cell->writes, atomics_to_check(now), cell->reads};
  uint16_t repeated = 0;
  for (size_t i = 0; i < SIM_COUNT(lists); i++) {
    SIM_EACH_RECORD(earlier, history, lists[i]) {
      if (!check_write(now, earlier, bytes, changed, &repeated, conflict)) return false;
    }
  }
  bool added = true;
  if (repeated) {
    sim_record repeat = access->record;
    repeat.flags |= SIM_ACCESS_REPEAT;
    added = sim_add_read(history, cell, &repeat, repeated);
    bytes &= ~repeated;
  }
  if (added && bytes) added = record_write(now, history, cell, bytes);
  return added || found(conflict, SIM_HISTORY_FULL, &access->record, 0, 0);
}
