/* What the user asks of the simulator beyond its usual checks. Plain data, so that a worker gets it
 * whole. A zeroed one asks for nothing. */
#ifndef HARNESS_DEVICES_BACKENDS_SIMULATION_H
#define HARNESS_DEVICES_BACKENDS_SIMULATION_H

#include "harness/base/diagnostic.h"
#include "harness/result/line_spool.h"
#include "harness/sim/sim.h"

enum { SIMULATION_MAX_SCHEDULES = 1000, SIMULATION_SUPPRESSION_BYTES = 512 };

typedef struct {
  bool pedantic;
  int schedules; /* 0 stands for 1 */
  int suppression_count;
  sim_suppression suppressions[SIM_MAX_SUPPRESSIONS];
  char suppression_texts[SIM_MAX_SUPPRESSIONS][SIMULATION_SUPPRESSION_BYTES];
  char lines_path[LINE_SPOOL_PATH_BYTES]; /* empty unless lines are counted */
  char words[1024]; /* the options that bear on a verdict, as a reproducer has them */
} simulation_options;

/* Takes KIND:KERNEL@FILE:LINE or KIND:KERNEL@PTX_LINE. See docs/faults.md. */
bool simulation_add_suppression(simulation_options *self, const char *text, diagnostic *error);
/* Takes a file that has one on each line, and comments after #. */
bool simulation_read_suppressions(simulation_options *self, const char *path, diagnostic *error);

/* Schedules count from 0 here, and from 1 for people. Lines are counted in the first only. */
void simulation_configure(const simulation_options *self, int schedule, sim_config *config);
/* Lists it among the row's hazards, or the suppressions that matched. */
void simulation_add_finding(const simulation_options *self, const sim_finding *finding,
                            result *row);
/* Puts the schedule before the reason, if there are several. */
void simulation_name_schedule(const simulation_options *self, int schedule,
                              result_outcome *outcome);

#endif
