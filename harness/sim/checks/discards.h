/* Racing loads whose values are discarded, as when an index is clamped to a row's last element.
 *
 * A race with an ordinary load does not end the launch at once. The launch is probed: it runs with
 * the racing loads giving unwritten values, which fault if they reach anything. A load that came
 * before the write is known to race only afterwards, so a probe repeats until it finds no more of
 * those. The launch then runs once more, with such races as hazards if the last probe had no fault.
 */
#ifndef HARNESS_SIM_CHECKS_DISCARDS_H
#define HARNESS_SIM_CHECKS_DISCARDS_H

#include "harness/sim/checks/history.h"

typedef struct sim_run sim_run;

typedef struct {
  enum { SIM_UNPROBED, SIM_WANTS_PROBE, SIM_PROBING, SIM_ALL_DISCARDED, SIM_SOME_USED } stage;
  void *suspects;                /* a search tree of the loads that a later write raced with */
  uint32_t known, added, probes; /* the second counts the suspects that this probe has found */
} sim_discards;

/* These return whether an access may go on despite its conflict. A write must be noted again. */
bool sim_excuse_read(sim_warp *warp, const sim_access *access, uint64_t address,
                     const sim_conflict *conflict);
bool sim_excuse_write(sim_warp *warp, const sim_access *access, uint64_t address,
                      const sim_conflict *conflict, sim_history *history, sim_cell *cell);
/* In a probe, the lanes whose load of `bytes` at their address will race. */
sim_lanes sim_suspect_lanes(const sim_warp *warp, sim_lanes lanes, const uint64_t *addresses,
                            uint32_t bytes);
/* After an attempt that ended so: whether the launch must be undone and run again. */
bool sim_continues_probing(sim_run *run, sim_status status);
void sim_forget_discards(sim_discards *discards);

#endif
