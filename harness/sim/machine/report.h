/* Fault reports. Each names the kernel, the block, the thread and the line, and then the cause. */
#ifndef HARNESS_SIM_MACHINE_REPORT_H
#define HARNESS_SIM_MACHINE_REPORT_H

#include "harness/sim/machine/machine.h"

/* NULL if the location is none. */
const char *sim_source_path(const sim_module *module, sim_location location);
void sim_quote_instruction(sim_text *text, const sim_instruction *op);
/* The inlined calls within the outermost one, from the outside in. */
void sim_describe_calls(sim_text *text, const sim_module *module, const sim_inlined_call *call);
void sim_describe_instruction(sim_text *text, const sim_function *function,
                              const sim_instruction *op);
void sim_describe_thread(sim_text *text, const sim_run *run, uint64_t cluster, uint32_t thread);
/* A generic address, as a buffer and an offset. */
void sim_describe_address(sim_text *text, const sim_warp *warp, uint64_t address);

/* Such as "read" or "atomic update". */
const char *sim_access_name(const sim_record *record);

/* Starts a report on the warp's current instruction; the caller adds the cause and unwinds. */
sim_text *sim_begin_report(sim_warp *warp, uint32_t lane);
_Noreturn void sim_unwind(sim_worker *worker, sim_status status);
/* Starts the launch again on one host thread, unless it is on one. */
void sim_require_order(sim_worker *worker);
_Noreturn void sim_fault(sim_warp *warp, uint32_t lane, sim_status status, const char *format, ...)
    SIM_PRINTF(4);
/* Announces a hazard, once for each kernel, line and `fault_if_pedantic`, and returns. It unwinds
 * instead when pedantic, or to run the launch again on one host thread. */
void sim_hazard(sim_warp *warp, uint32_t lane, sim_status fault_if_pedantic, const char *format,
                ...) SIM_PRINTF(4);
/* Whether sim_hazard would do nothing, for callers whose arguments cost something to make. */
bool sim_hazard_is_known(const sim_warp *warp, sim_status fault_if_pedantic);
/* Whether the user has suppressed a fault at this instruction, or at `other`, which may be NULL.
 * The caller then goes on as if there were none. It may unwind, as sim_hazard does. */
bool sim_is_suppressed(sim_warp *warp, sim_status status, const sim_instruction *other);
/* The suppressions that name one of this kernel's instructions, a bit each. */
uint32_t sim_suppressions_naming(sim_warp *warp, const sim_instruction *op);
/* Like sim_is_suppressed, for a race with another kernel, whose side these suppressions name. */
bool sim_race_is_suppressed(sim_warp *warp, uint32_t other_side);
/* Whether a race at this instruction would be suppressed. */
bool sim_races_are_suppressed(const sim_warp *warp);
/* A fault after which the launch can soundly go on: this returns if the user has suppressed it.
 * `other` is the other side of a race, or NULL. */
void sim_suppressible_fault(sim_warp *warp, uint32_t lane, sim_status status,
                            const sim_instruction *other, const char *format, ...) SIM_PRINTF(5);
_Noreturn void sim_out_of_memory(sim_worker *worker);
/* Of lanes that read together, one that did not make the earlier access itself. */
uint32_t sim_racing_lane(const sim_access *access, const sim_conflict *conflict);
void sim_describe_conflict(sim_text *text, const sim_warp *warp, const sim_access *access,
                           uint64_t cell_address, const sim_conflict *conflict);
_Noreturn void sim_report_conflict(sim_warp *warp, const sim_access *access, uint64_t cell_address,
                                   const sim_conflict *conflict);
_Noreturn void sim_report_deadlock(sim_cluster *cluster);

#endif
