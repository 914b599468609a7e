#include "harness/sim/checks/overlap.h"

#include <stdlib.h>

#include "harness/sim/context/findings.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/ptx/module.h"

typedef struct {
  uint64_t cell;          /* its address over SIM_CELL_BYTES; 0 marks a free entry */
  uint16_t written, read; /* one bit a byte */
  /* The suppressions that do not name each of these writes, and each of these reads. */
  uint32_t missing_writes, missing_reads;
  /* The writer, or with none the reader. Each is NULL if there were several. */
  const sim_function *kernel;
  const sim_instruction *op;
} touched_cell;

/* A hash table with open addressing, at most half full. Its capacity is a power of two. */
struct sim_touched {
  size_t count, capacity;
  touched_cell cells[];
};

static touched_cell *find(sim_touched *table, uint64_t cell) {
  const size_t mask = table->capacity - 1;
  size_t at = (cell * UINT64_C(0x9E3779B97F4A7C15) >> 32) & mask;
  while (table->cells[at].cell && table->cells[at].cell != cell) at = (at + 1) & mask;
  return &table->cells[at];
}

static bool make_room(sim_touched **table) {
  sim_touched *old = *table;
  if (old && 2 * old->count < old->capacity) return true;
  const size_t capacity = old ? 2 * old->capacity : 1024;
  sim_touched *grown = calloc(1, sizeof *grown + capacity * sizeof(touched_cell));
  if (!grown) return false;
  grown->capacity = capacity;
  grown->count = old ? old->count : 0;
  for (size_t i = 0; old && i < old->capacity; i++) {
    if (old->cells[i].cell) *find(grown, old->cells[i].cell) = old->cells[i];
  }
  free(old);
  *table = grown;
  return true;
}

static bool record(sim_touched **table, touched_cell more) {
  if (!make_room(table)) return false;
  touched_cell *entry = find(*table, more.cell);
  (*table)->count += !entry->cell;
  if (!entry->cell || (more.written && !entry->written)) {
    entry->kernel = more.kernel;
    entry->op = more.op;
  } else if (more.written || !entry->written) {
    if (entry->kernel != more.kernel) entry->kernel = NULL;
    if (entry->op != more.op) entry->op = NULL;
  }
  entry->missing_writes |= more.missing_writes;
  entry->missing_reads |= more.missing_reads;
  entry->cell = more.cell;
  entry->written |= more.written;
  entry->read |= more.read;
  return true;
}

/* One thread's wait serves those that have since met it at a barrier. */
static bool has_waited(const sim_warp *warp, uint32_t lane) {
  if (warp->waited_lanes >> lane & 1) return true;
  const uint32_t *known = warp->views[lane].known->times;
  for (uint32_t i = 0; i < warp->run->warps; i++) {
    const sim_warp *other = &warp->cluster->warps[i];
    const sim_lanes lanes = other->waited_lanes;
    if (sim_unknown_lanes(known + other->first_thread, lanes, other->waited_at) != lanes)
      return true;
  }
  return false;
}

/* CUB asks for a dependent launch even of code that is too old to have griddepcontrol. */
static bool cannot_wait(const sim_function *kernel) { return kernel->module->target < 90; }

static void report_overlap(sim_warp *warp, const sim_access *access, uint64_t address, bool writes,
                           const touched_cell *ahead, bool was_written) {
  const bool is_hazard =
      cannot_wait(warp->run->function) && (!ahead->kernel || cannot_wait(ahead->kernel));
  if (is_hazard && sim_hazard_is_known(warp, SIM_RACE)) return;
  const bool is_named = ahead->kernel && was_written == (ahead->written != 0);
  sim_text text;
  sim_text_clear(&text);
  sim_text_add(&text, "a dependent launch %s ", writes ? "writes" : "reads");
  sim_describe_address(&text, warp, address);
  sim_text_add(&text, " before griddepcontrol.wait, and a launch ahead of it %s that",
               was_written ? "writes" : "reads");
  if (is_named) sim_text_add(&text, ": kernel %.200s", ahead->kernel->name);
  if (is_named && ahead->op) {
    sim_text_add(&text, ", ");
    sim_describe_instruction(&text, ahead->kernel, ahead->op);
  }
  if (is_hazard) {
    sim_hazard(warp, access->lane, SIM_RACE,
               "%s. Code for architectures before 9.0 cannot wait; compile it for this one",
               text.chars);
  } else if (access->record.flags & SIM_ACCESS_STRONG) {
    sim_fault(warp, access->lane, SIM_UNCHECKED,
              "the simulator cannot follow flags between launches: %s", text.chars);
  } else {
    sim_fault(warp, access->lane, SIM_RACE, "%s", text.chars);
  }
}

void sim_note_overlap(sim_warp *warp, const sim_access *access, uint64_t address, uint32_t bytes,
                      bool writes) {
  const sim_run *run = warp->run;
  const uint64_t cell = address / SIM_CELL_BYTES;
  const uint16_t mask = (uint16_t)(sim_low_bits(bytes) << address % SIM_CELL_BYTES);
  if (run->call->ahead) {
    const touched_cell *ahead = find(run->call->ahead, cell);
    const uint16_t conflicting = mask & (ahead->written | (writes ? ahead->read : 0));
    const uint32_t named = ~(ahead->missing_writes | (writes ? ahead->missing_reads : 0));
    if (conflicting && !has_waited(warp, access->lane) && !sim_race_is_suppressed(warp, named))
      report_overlap(warp, access, address, writes, ahead, mask & ahead->written);
  }
  /* Earlier reads are over by the time that the dependent starts. */
  if (!run->call->for_dependent || !(writes || warp->launched_dependents)) return;
  touched_cell touched = {.cell = cell, .kernel = run->function, .op = warp->op};
  *(writes ? &touched.written : &touched.read) = mask;
  *(writes ? &touched.missing_writes : &touched.missing_reads) =
      ~sim_suppressions_naming(warp, warp->op);
  if (!record(run->call->for_dependent, touched)) sim_out_of_memory(warp->worker);
}

void sim_wait_for_launches_ahead(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  if (!warp->waited_lanes) warp->waited_at = warp->time;
  warp->waited_lanes |= lanes;
  if (warp->run->overlaps && !warp->launched_dependents) warp->worker->run->waits_first = true;
}

void sim_launch_dependents(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op, (void)lanes;
  warp->launched_dependents = true;
}

bool sim_add_written_cell(sim_touched **table, const sim_config *config, uint64_t address,
                          uint16_t bytes, const sim_function *kernel, const sim_instruction *op) {
  return record(
      table, (touched_cell){.cell = address / SIM_CELL_BYTES,
                            .written = bytes,
                            .missing_writes = ~(op ? sim_suppressions_at(config, kernel, op) : 0),
                            .kernel = kernel,
                            .op = op});
}

bool sim_merge_touched(sim_touched **table, const sim_touched *more) {
  for (size_t i = 0; i < more->capacity; i++) {
    if (more->cells[i].cell && !record(table, more->cells[i])) return false;
  }
  return true;
}

bool sim_end_overlap(sim_run *run) {
  const sim_kernel_call *call = run->call;
  return !call->ahead || !call->for_dependent || run->waits_first ||
         sim_merge_touched(call->for_dependent, call->ahead);
}
