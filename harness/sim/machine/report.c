#include "harness/sim/machine/report.h"

#include "harness/sim/checks/global.h"
#include "harness/sim/checks/idioms.h"
#include "harness/sim/context/heap.h"
#include "harness/sim/ptx/module.h"
#include "harness/sim/tensor_memory/memory.h"

enum { MAX_QUOTED = 100, MAX_PATH_SHOWN = 200, CALLS_SHOWN = 4 };

void sim_quote_instruction(sim_text *text, const sim_instruction *op) {
  char quoted[MAX_QUOTED + 1];
  size_t length = 0;
  const char *at = op->text;
  for (; *at && *at != ';' && length < MAX_QUOTED; at++) {
    bool blank = *at <= ' ' || *at > '~';
    if (!blank || (length && quoted[length - 1] != ' ')) quoted[length++] = blank ? ' ' : *at;
  }
  sim_text_add(text, "`%.*s%s`", (int)length, quoted, *at && *at != ';' ? "..." : "");
}

const char *sim_source_path(const sim_module *module, sim_location location) {
  return location.line && location.file < module->file_count ? module->files[location.file] : NULL;
}

/* A long path loses its start. */
static void add_source(sim_text *text, const char *before, const char *path, uint32_t line) {
  const size_t length = strlen(path);
  const size_t skipped = length > MAX_PATH_SHOWN ? length - MAX_PATH_SHOWN : 0;
  sim_text_add(text, "%s%s%s:%u", before, skipped ? "..." : "", path + skipped, line);
}

/* A library's own calls lie deepest, so those are the ones left out. */
void sim_describe_calls(sim_text *text, const sim_module *module, const sim_inlined_call *call) {
  while (call && call->depth > CALLS_SHOWN) call = call->outer;
  if (!call || !call->outer) return;
  sim_describe_calls(text, module, call->outer);
  const char *path = sim_source_path(module, call->at) ?: "?";
  sim_text_add(text, "%s%.48s:%u", call->depth > 1 ? ", " : "", basename(path), call->at.line);
}

void sim_describe_instruction(sim_text *text, const sim_function *function,
                              const sim_instruction *op) {
  const char *path = sim_source_path(function->module, op->source);
  const char *outer = sim_source_path(function->module, op->outermost);
  sim_text_add(text, "PTX line %u ", op->line);
  if (path) {
    add_source(text, "(", path, op->source.line);
    if (outer && (outer != path || op->outermost.line != op->source.line))
      add_source(text, op->is_called ? ", called at " : ", inlined at ", outer, op->outermost.line);
    if (outer && op->call && op->call->outer) {
      sim_text_add(text, " through ");
      sim_describe_calls(text, function->module, op->call);
    }
    sim_text_add(text, ") ");
  }
  sim_quote_instruction(text, op);
}

void sim_describe_thread(sim_text *text, const sim_run *run, uint64_t cluster, uint32_t thread) {
  const uint32_t *extents = run->call->block;
  uint32_t id[3];
  sim_block_id(run, cluster, thread / SIM_LANES / run->block_warps, id);
  thread %= run->block_warps * SIM_LANES;
  sim_text_add(text, "block (%u,%u,%u), thread (%u,%u,%u)", id[0], id[1], id[2],
               thread % extents[0], thread / extents[0] % extents[1],
               thread / extents[0] / extents[1]);
}

static void add_buffer(sim_text *text, const char *space, const char *name, uint64_t bytes,
                       uint64_t offset) {
  char plain[SIM_NAME_BYTES];
  sim_readable_name(name, plain, sizeof plain);
  sim_text_add(text, "%s '%s' (%lu bytes) at offset %ld", space, plain, bytes, (int64_t)offset);
}

/* Names the last variable that starts at or, by a few bytes, just after the address. */
static void describe_shared(sim_text *text, const sim_warp *warp, uint32_t address) {
  const sim_run *run = warp->run;
  const sim_function *function = run->function;
  uint32_t rank = sim_marked_rank(address);
  if (run->blocks > 1 && rank < SIM_MAX_CLUSTER_BLOCKS) {
    if (rank != warp->block->rank) sim_text_add(text, "rank %u's ", rank);
    address = sim_shared_offset(address);
  }
  sim_shared_variable nearest = {"dynamic", run->dynamic_shared_base,
                                 run->call->dynamic_shared_bytes};
  int64_t reach = (int32_t)address + INT64_C(64);
  bool has_dynamic = nearest.bytes || !function->shared_count;
  for (uint32_t i = function->shared_count; i > 0 && (!has_dynamic || reach < nearest.address);
       i--) {
    nearest = function->shared[i - 1];
    has_dynamic = true;
  }
  add_buffer(text, "shared", nearest.name, nearest.bytes,
             (uint64_t)((int32_t)address - (int64_t)nearest.address));
}

void sim_describe_address(sim_text *text, const sim_warp *warp, uint64_t address) {
  const sim_run *run = warp->run;
  const sim_allocation *allocation = sim_nearest_allocation(run->context, address);
  uint64_t window = address >> SIM_WINDOW_SHIFT;
  if (allocation && allocation->is_heap) {
    sim_describe_heap_address(text, run->context->heap, address);
  } else if (allocation && allocation->dormant_bytes) {
    add_buffer(text, "global", allocation->name, allocation->dormant_bytes,
               address - allocation->base);
    sim_text_add(text, ", which is freed or not yet allocated");
  } else if (allocation) {
    add_buffer(text, allocation->read_only ? "constant" : "global", allocation->name,
               allocation->bytes, address - allocation->base);
  } else if (window == SIM_SHARED) {
    describe_shared(text, warp, (uint32_t)address);
  } else if (window == SIM_TENSOR_WINDOW) {
    sim_text_add(text, "tensor memory at lane %u, column %u", sim_lane_of((uint32_t)address),
                 sim_column_of((uint32_t)address));
  } else if (window == SIM_LOCAL) {
    sim_text_add(text, "local memory at offset %d", (int32_t)address);
  } else if (window == SIM_PARAM) {
    sim_text_add(text, "the parameters (%u bytes) at offset %d", run->function->parameter_bytes,
                 (int32_t)address);
  } else {
    bool freed = sim_allocation_index(address) < run->context->allocation_count;
    sim_text_add(text, "address 0x%lx, %s", address,
                 freed ? "in a freed allocation" : "in no allocation");
  }
}

sim_text *sim_begin_report(sim_warp *warp, uint32_t lane) {
  sim_text *text = &warp->worker->report;
  sim_text_clear(text);
  sim_text_add(text, "kernel %.200s, ", warp->run->function->name);
  sim_describe_thread(text, warp->run, warp->cluster->index, warp->first_thread + lane);
  sim_text_add(text, ", ");
  const sim_function *function = warp->run->function;
  sim_describe_instruction(text, function,
                           &function->code[sim_site_of(warp, lane, sim_current_pc(warp))]);
  sim_text_add(text, ": ");
  return text;
}

void sim_unwind(sim_worker *worker, sim_status status) {
  sim_leave_page(worker);
  worker->status = status;
  worker->run->stopping = true;
  longjmp(worker->unwind, 1);
}

void sim_require_order(sim_worker *worker) {
  if (!worker->run->parallel) return;
  worker->needs_order = true;
  sim_unwind(worker, SIM_OK);
}

void sim_fault(sim_warp *warp, uint32_t lane, sim_status status, const char *format, ...) {
  sim_text *text = sim_begin_report(warp, lane);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(text, format, arguments);
  va_end(arguments);
  sim_unwind(warp->worker, status);
}

void sim_out_of_memory(sim_worker *worker) {
  sim_text_clear(&worker->report);
  sim_text_add(&worker->report, "kernel %.200s: out of host memory", worker->run->function->name);
  sim_unwind(worker, SIM_NO_MEMORY);
}

const char *sim_access_name(const sim_record *record) {
  if (record->flags & SIM_ACCESS_ASYNC)
    return record->flags & SIM_ACCESS_WRITE ? "asynchronous write" : "asynchronous read";
  if (record->flags & SIM_ACCESS_UPDATE) return "atomic update";
  return record->flags & SIM_ACCESS_WRITE ? "write" : "read";
}

static const char *missing_order(const sim_function *function, const sim_access *access,
                                 const sim_conflict *conflict) {
  if (conflict->kind == SIM_INCOHERENT)
    return "the read-only cache is not coherent with the kernel's own writes, whatever orders them";
  const char *misuse = sim_misused_idiom(function, &conflict->earlier, &access->record);
  if (misuse) return misuse;
  if (sim_are_for_each_other(conflict->earlier.flags, access->record.flags))
    return "the scope of one leaves out the other's thread";
  if (conflict->earlier.cluster != access->record.cluster)
    return "no fence and atomic order the two blocks";
  if (conflict->earlier.flags & SIM_ACCESS_ASYNC)
    return "this thread is not ordered after a wait for it";
  return "no barrier lies between them";
}

uint32_t sim_racing_lane(const sim_access *access, const sim_conflict *conflict) {
  sim_lanes others = access->record.lanes & ~conflict->earlier.lanes;
  bool together = access->record.lanes & (access->record.lanes - 1);
  return together && others ? (uint32_t)sim_first_lane(others) : access->lane;
}

void sim_describe_conflict(sim_text *text, const sim_warp *warp, const sim_access *access,
                           uint64_t cell_address, const sim_conflict *conflict) {
  const sim_record *earlier = &conflict->earlier;
  const sim_function *function = warp->run->function;
  sim_text_add(text, "its %s of ", sim_access_name(&access->record));
  sim_describe_address(text, warp, cell_address + (uint64_t)__builtin_ctz(earlier->bytes));
  sim_text_add(text, " races with the %s by ", sim_access_name(earlier));
  sim_describe_thread(text, warp->run, earlier->cluster,
                      earlier->thread + (uint32_t)sim_first_lane(earlier->lanes));
  sim_text_add(text, ", ");
  sim_describe_instruction(text, function, &function->code[earlier->pc]);
}

void sim_report_conflict(sim_warp *warp, const sim_access *access, uint64_t cell_address,
                         const sim_conflict *conflict) {
  if (conflict->kind == SIM_HISTORY_FULL) sim_out_of_memory(warp->worker);
  sim_text *text = sim_begin_report(warp, sim_racing_lane(access, conflict));
  sim_describe_conflict(text, warp, access, cell_address, conflict);
  sim_text_add(text, ": %s", missing_order(warp->run->function, access, conflict));
  sim_unwind(warp->worker, SIM_RACE);
}
