#include "harness/sim/calls/builtins.h"

#include "harness/sim/checks/global.h"
#include "harness/sim/context/heap.h"
#include "harness/sim/machine/memory.h"
#include "harness/sim/machine/print.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/ptx/module.h"

enum { HEAP_WORK = 20, FREED_BYTE = 0xdb };

/* All blocks share the heap, so they must use it in order. */
static void begin_heap_call(sim_worker *worker) {
  worker->extra_work += HEAP_WORK;
  sim_require_order(worker);
}

static uint64_t allocate_aligned(sim_warp *warp, uint32_t lane, const uint64_t arguments[4]) {
  const uint64_t alignment = arguments[1];
  uint64_t address = 0;
  begin_heap_call(warp->worker);
  if (!alignment || alignment & (alignment - 1))
    sim_fault(warp, lane, SIM_TRAP, "alignment %lu is no power of two", alignment);
  if (!sim_heap_allocate(warp->run->context, arguments[0],
                         alignment > SIM_HEAP_ALIGNMENT ? alignment : SIM_HEAP_ALIGNMENT, &address))
    sim_fault(warp, lane, SIM_UNCHECKED, "the simulator has run out of fresh addresses for malloc");
  return address;
}

static uint64_t allocate(sim_warp *warp, uint32_t lane, const uint64_t arguments[4]) {
  return allocate_aligned(warp, lane, (const uint64_t[4]){arguments[0], SIM_HEAP_ALIGNMENT});
}

/* Freeing counts as a write, and so races with any access that is not ordered before it. */
static void overwrite(sim_warp *warp, uint32_t lane, const sim_allocation *memory,
                      const sim_heap_block *block) {
  const sim_access access = sim_thread_access(warp, lane, SIM_ACCESS_WRITE);
  sim_piece piece;
  memset(piece.data, FREED_BYTE, sizeof piece.data);
  memset(piece.written, UINT8_MAX, sizeof piece.written);
  for (uint64_t at = 0; at < block->bytes; at += SIM_CELL_BYTES) {
    const uint64_t address = block->address + at;
    /* The first write has the heap watched; a page with no history is then one not touched. */
    if (at && !memory->pages[(address - memory->base) / SIM_PAGE_BYTES]) continue;
    const uint64_t rest = block->bytes - at;
    sim_write_piece(warp, &access, address, rest < SIM_CELL_BYTES ? (uint32_t)rest : SIM_CELL_BYTES,
                    &piece);
  }
  sim_leave_page(warp->worker);
}

static uint64_t release(sim_warp *warp, uint32_t lane, const uint64_t arguments[4]) {
  const sim_context *context = warp->run->context;
  const uint64_t address = arguments[0];
  if (!address) return 0;
  begin_heap_call(warp->worker);
  const sim_allocation *memory = sim_nearest_allocation(context, address);
  sim_heap_block *block =
      memory && memory->is_heap ? sim_heap_nearest(context->heap, address) : NULL;
  const bool was_allocated = block && block->address == address;
  if (!was_allocated || block->is_freed) {
    sim_text *report = sim_begin_report(warp, lane);
    sim_text_add(report,
                 was_allocated ? "a second free: " : "free of what malloc did not return: ");
    sim_describe_address(report, warp, address);
    sim_unwind(warp->worker, SIM_TRAP);
  }
  overwrite(warp, lane, memory, block);
  sim_heap_release(context->heap, block);
  return 0;
}

/* The handle of a graph's condition is the address of its value. */
static uint64_t set_condition(sim_warp *warp, uint32_t lane, const uint64_t arguments[4]) {
  const uint64_t address = sim_generic_address(warp, lane, SIM_GLOBAL, arguments[0]);
  const sim_access access = sim_thread_access(warp, lane, SIM_ACCESS_WRITE);
  const sim_piece value = {.data = {(uint32_t)arguments[1]}, .written = {UINT32_MAX}};
  sim_require_alignment(warp, lane, address, sizeof(uint32_t));
  sim_write_piece(warp, &access, address, sizeof(uint32_t), &value);
  sim_leave_page(warp->worker);
  return 0;
}

static uint64_t print(sim_warp *warp, uint32_t lane, const uint64_t arguments[4]) {
  return sim_print(warp, lane, arguments[0], arguments[1]);
}

static uint64_t fail_assertion(sim_warp *warp, uint32_t lane, const uint64_t arguments[4]) {
  sim_fail_assertion(warp, lane, arguments);
}

static _Noreturn void refuse(sim_warp *warp, uint32_t lane, const char *symbol) {
  const char *why = warp->run->function->module->why_undefined;
  char name[SIM_NAME_BYTES];
  sim_readable_name(symbol, name, sizeof name);
  if (strncmp(symbol, "__cudaCDP", 9) == 0 || strncmp(symbol, "cuda", 4) == 0) {
    sim_fault(
        warp, lane, SIM_UNCHECKED,
        "it calls %s, and launches and other runtime calls from device code are not simulated",
        name);
  }
  if (why) sim_fault(warp, lane, SIM_UNCHECKED, "no PTX defines the function '%s': %s", name, why);
  sim_fault(warp, lane, SIM_UNCHECKED, "the simulator does not know the function '%s'", name);
}

sim_builtin *sim_find_builtin(sim_warp *warp, uint32_t lane, const char *name) {
  static const struct {
    const char *name;
    sim_builtin *run;
  } builtins[] = {
      {"vprintf", print},   {"__assertfail", fail_assertion},
      {"malloc", allocate}, {"__cuda_syscall_aligned_malloc", allocate_aligned},
      {"free", release},    {"cudaGraphSetConditional", set_condition},
  };
  for (size_t i = 0; i < SIM_COUNT(builtins); i++) {
    if (strcmp(name, builtins[i].name) == 0) return builtins[i].run;
  }
  refuse(warp, lane, name);
}
