#include "harness/sim/tensor_memory/access.h"

#include "harness/sim/checks/records.h"
#include "harness/sim/machine/memory.h"
#include "harness/sim/machine/report.h"

typedef enum { LOAD, STORE, ISSUED, FREE } access_kind;
enum { STATISTICS_INPUTS = 4 };               /* an address, and two registers */
enum { TOOK_STATISTICS = SIM_ACCESS_REPEAT }; /* marks a load; tensor memory has no repeats */

/* An access on its way through the cells of a patch. */
typedef struct {
  sim_warp *warp;
  sim_access access;
  const sim_block *block;
  sim_cell *cell;
  uint32_t lane, column; /* the first of the cell's */
} visit;

const sim_issuer *sim_find_issuer(const sim_warp *warp, uint32_t lane) {
  const sim_tensor_memory *memory = warp->block->tensor_memory;
  for (uint32_t i = 0; i < memory->issuer_count; i++) {
    if (memory->issuers[i].thread == warp->first_thread + lane) return &memory->issuers[i];
  }
  return NULL;
}

uint32_t sim_issuer_agent(const sim_warp *warp, const sim_issuer *issuer) {
  return warp->run->agents.issuer + warp->block->rank * SIM_ISSUERS +
         (uint32_t)(issuer - warp->block->tensor_memory->issuers);
}

uint32_t sim_fenced_agent(const sim_run *run, uint32_t issuer_agent) {
  return issuer_agent + run->blocks * SIM_ISSUERS;
}

sim_access sim_issue(sim_warp *warp, uint32_t lane) {
  sim_tensor_memory *memory = warp->block->tensor_memory;
  sim_issuer *issuer = (sim_issuer *)sim_find_issuer(warp, lane);
  if (!issuer) {
    if (memory->issuer_count == SIM_ISSUERS) {
      sim_fault(warp, lane, SIM_UNCHECKED,
                "the simulator follows the tcgen05 work of at most %d threads a block",
                SIM_ISSUERS);
    }
    issuer = &memory->issuers[memory->issuer_count++];
    *issuer = (sim_issuer){.thread = warp->first_thread + lane};
  }
  warp->cluster->progressed = true;
  sim_access access = sim_agent_access(warp, lane, sim_issuer_agent(warp, issuer), ++issuer->time,
                                       SIM_ACCESS_ASYNC | SIM_ACCESS_NEEDS_FENCE);
  access.own = sim_lane_bit(lane);
  return access;
}

static access_kind kind_of(const sim_run *run, const sim_record *record) {
  if (record->agent >= run->agents.issuer) return ISSUED;
  if (record->agent >= run->agents.tensor_store) return STORE;
  return record->agent >= run->agents.tensor_load ? LOAD : FREE;
}

/* Whether the thread knows `agent` to have reached the time of `earlier`. */
static bool knows(const visit *now, const sim_record *earlier, uint32_t agent) {
  sim_record stand_in = *earlier;
  stand_in.agent = (uint16_t)agent;
  return now->warp->views[now->access.lane].known->times[agent] >= earlier->time ||
         sim_comes_before(now->warp, &stand_in, &now->access, earlier->bytes);
}

static bool is_pipelined(const visit *now, const sim_record *earlier) {
  const sim_run *run = now->warp->run;
  return kind_of(run, earlier) == ISSUED && kind_of(run, &now->access.record) == ISSUED &&
         (earlier->agent == now->access.record.agent ||
          knows(now, earlier, sim_fenced_agent(run, earlier->agent)));
}

/* CUTLASS's attention hands two words a row to another warp, and takes the columns back, with
 * mbarriers and no tcgen05.wait on either side. */
static bool passes_statistics(const visit *now, const sim_record *store) {
  const sim_warp *warp = now->warp;
  const sim_warp *storer = &warp->cluster->warps[store->thread / SIM_LANES];
  if (warp->run->function->code[store->pc].in_count > STATISTICS_INPUTS || storer == warp ||
      !knows(now, store, storer->collective_agent))
    return false;
  if (kind_of(warp->run, &now->access.record) == LOAD) return true;
  SIM_EACH_RECORD(read, &warp->cluster->history, now->cell->reads) {
    if ((read->flags & TOOK_STATISTICS) && (read->bytes & store->bytes)) return true;
  }
  return false;
}

/* Whether a warp stores over its own load, whose registers it has used. */
static bool works_in_place(const visit *now, const sim_record *earlier) {
  const sim_warp *warp = now->warp;
  return kind_of(warp->run, &now->access.record) == STORE &&
         earlier->agent == sim_load_agent(warp) && earlier->time <= warp->used_load;
}

/* Where the loaded values have been used, CUTLASS's attention leaves out tcgen05.wait::ld before
 * it stores over them, and CuTe's tutorials before they free the columns. Its examples also free a
 * pair's columns with no word between the two blocks. */
static bool is_only_hazard(const visit *now, const sim_record *earlier) {
  const sim_warp *warp = now->warp;
  const access_kind kind = kind_of(warp->run, &now->access.record);
  if (kind == FREE && now->block != warp->block) return true;
  if (kind_of(warp->run, earlier) == STORE) return passes_statistics(now, earlier);
  if (kind_of(warp->run, earlier) != LOAD) return false;
  const sim_warp *loader = &warp->cluster->warps[earlier->thread / SIM_LANES];
  if (works_in_place(now, earlier)) return true;
  if (earlier->flags & TOOK_STATISTICS) return knows(now, earlier, loader->collective_agent);
  return kind == FREE && knows(now, earlier, sim_use_agent(loader));
}

static void report(const visit *now, const sim_record *earlier, uint16_t columns) {
  static const char *const waits[] = {[LOAD] = "a tcgen05.wait::ld",
                                      [STORE] = "a tcgen05.wait::st",
                                      [ISSUED] = "a wait for the mbarrier of a tcgen05.commit"};
  sim_warp *warp = now->warp;
  const sim_function *function = warp->run->function;
  const sim_instruction *other = &function->code[earlier->pc];
  const bool only_hazard = is_only_hazard(now, earlier);
  if (only_hazard ? sim_hazard_is_known(warp, SIM_RACE) : sim_is_suppressed(warp, SIM_RACE, other))
    return;
  sim_text text;
  sim_text_clear(&text);
  const sim_record *later = &now->access.record;
  sim_text_add(&text, "its %s of %s",
               kind_of(warp->run, later) == FREE ? "release" : sim_access_name(later),
               now->block == warp->block ? "" : "the peer's ");
  sim_describe_address(&text, warp,
                       sim_tensor_address(now->lane, now->column + __builtin_ctz(columns)));
  sim_text_add(&text, " races with the %s by ", sim_access_name(earlier));
  sim_describe_thread(&text, warp->run, earlier->cluster, earlier->thread);
  sim_text_add(&text, ", ");
  sim_describe_instruction(&text, function, other);
  sim_text_add(&text, ": this thread is not ordered after %s that follows it",
               waits[kind_of(warp->run, earlier)]);
  if (!only_hazard) sim_fault(warp, now->access.lane, SIM_RACE, "%s", text.chars);
  sim_hazard(warp, now->access.lane, SIM_RACE, "%s", text.chars);
}

/* Returns whether it found a hazard, or a race that is suppressed. */
static bool check_list(const visit *now, uint32_t list, uint16_t columns) {
  bool found = false;
  SIM_EACH_RECORD(earlier, &now->warp->cluster->history, list) {
    if (!(earlier->bytes & columns) || is_pipelined(now, earlier) ||
        knows(now, earlier, earlier->agent))
      continue;
    report(now, earlier, earlier->bytes & columns);
    /* That hazard stands for all the loads that the warp has used. */
    if (works_in_place(now, earlier))
      sim_lanes_learn(now->warp, now->warp->live, earlier->agent, now->warp->used_load);
    found = true;
  }
  return found;
}

/* A write has been checked against all that came before, and so can stand for it. */
static void visit_cell(const visit *now, uint16_t columns) {
  sim_cell *cell = now->cell;
  sim_history *history = &now->warp->cluster->history;
  sim_record record = now->access.record;
  const access_kind kind = kind_of(now->warp->run, &record);
  if (check_list(now, cell->writes, columns) && kind == LOAD) record.flags |= TOOK_STATISTICS;
  if (!(record.flags & SIM_ACCESS_WRITE)) {
    if (!sim_add_read(history, cell, &record, columns)) sim_out_of_memory(now->warp->worker);
    return;
  }
  check_list(now, cell->reads, columns);
  if (kind == FREE) return;
  const uint16_t suppressed = record.flags & SIM_ACCESS_SUPPRESSED;
  if (!suppressed) sim_forget_bytes(history, &cell->reads, columns, 0);
  if (!cell->reads) cell->read_excess = 0;
  sim_forget_bytes(history, &cell->writes, columns, suppressed);
  if (!sim_push_record(history, &cell->writes, &record, columns))
    sim_out_of_memory(now->warp->worker);
}

static void check_bounds(const visit *now, sim_patch patch) {
  const uint32_t allocated = patch.block->tensor_memory->allocated;
  if (patch.column + patch.columns <= SIM_COLUMNS &&
      !(sim_units_of(patch.column, patch.columns) & ~allocated))
    return;
  uint32_t column = patch.column;
  while (column < SIM_COLUMNS && allocated >> column / SIM_COLUMN_UNIT & 1) column++;
  sim_fault(
      now->warp, now->access.lane, SIM_OUT_OF_BOUNDS,
      "out-of-bounds %s of tensor memory: column %u is not among the %d that %s has allocated",
      now->access.record.flags & SIM_ACCESS_WRITE ? "write" : "read", column,
      __builtin_popcount(allocated) * SIM_COLUMN_UNIT,
      patch.block == now->warp->block ? "the block" : "its peer");
}

static void visit_patch(sim_warp *warp, const sim_access *access, sim_patch patch, uint16_t flags) {
  visit now = {.warp = warp, .access = *access, .block = patch.block};
  now.access.record.flags |= flags;
  check_bounds(&now, patch);
  const uint32_t end = patch.column + patch.columns;
  for (uint32_t half = 0; half < 2; half++) {
    if (!(patch.lanes >> half * SIM_HALF_QUARTER & SIM_LOWER_LANES)) continue;
    now.lane = patch.quarter * SIM_LANES + half * SIM_HALF_QUARTER;
    sim_cell *cells = patch.block->tensor_memory->cells[now.lane / SIM_HALF_QUARTER];
    for (uint32_t at = patch.column; at < end; at = now.column + SIM_CELL_BYTES) {
      now.column = at - at % SIM_CELL_BYTES;
      now.cell = &cells[at / SIM_CELL_BYTES];
      visit_cell(&now, (uint16_t)(sim_low_bits(end - now.column) & ~sim_low_bits(at - now.column)));
    }
  }
}

void sim_read_patch(sim_warp *warp, const sim_access *access, sim_patch patch) {
  visit_patch(warp, access, patch, 0);
}

void sim_write_patch(sim_warp *warp, const sim_access *access, sim_patch patch) {
  visit_patch(warp, access, patch, SIM_ACCESS_WRITE);
}

void sim_check_unused(sim_warp *warp, sim_block *block, uint32_t column, uint32_t columns) {
  const sim_access access = sim_agent_access(warp, 0, warp->collective_agent, warp->time, 0);
  for (uint32_t quarter = 0; quarter < SIM_QUARTERS; quarter++)
    sim_write_patch(warp, &access, (sim_patch){block, quarter, SIM_ALL_LANES, column, columns});
}
