/* What the context has announced, and findings that belong to no warp. */
#ifndef HARNESS_SIM_CONTEXT_FINDINGS_H
#define HARNESS_SIM_CONTEXT_FINDINGS_H

#include "harness/sim/context/context.h"

/* Findings with the same key are announced once. `kernel` may be NULL. */
uint64_t sim_finding_key(sim_status kind, const char *kernel, uint64_t place);
bool sim_was_announced(const sim_context *context, uint64_t key);
void sim_announce(sim_context *context, uint64_t key, const sim_finding *finding);

/* The config's suppressions that name this instruction, one bit each. */
uint32_t sim_suppressions_at(const sim_config *config, const sim_function *function,
                             const sim_instruction *op);
/* Those of them that are of a finding's kind. */
uint32_t sim_suppressions_for(const sim_config *config, uint32_t named, sim_status kind,
                              bool is_hazard);
/* Announces that these have matched in a kernel. */
void sim_announce_suppressed(sim_context *context, uint32_t matched, sim_status kind,
                             const char *kernel);

/* Sets the message and the context's fault, and returns `status`. Not for use inside a launch. */
sim_status sim_context_fault(sim_context *context, sim_status status, const char *format, ...)
    SIM_PRINTF(3);
/* The same when pedantic. Otherwise it announces a hazard, once for each `kernel` and `format`,
 * and returns SIM_OK. `kernel` may be NULL, and is not added to the message. */
sim_status sim_context_hazard(sim_context *context, sim_status fault_if_pedantic,
                              const char *kernel, const char *format, ...) SIM_PRINTF(4);

#endif
