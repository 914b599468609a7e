/* Keeps the session's record of each kernel of a program, from which `exec` makes its rows. */
#ifndef HARNESS_DEVICES_CUDA_EXEC_LIBRARIES_TALLY_H
#define HARNESS_DEVICES_CUDA_EXEC_LIBRARIES_TALLY_H

#include "harness/devices/cuda/driver/operation.h"
#include "harness/devices/cuda/exec/session.h"

/* These two take a kernel's launch. The second comes right after it has run, and before any other.
 */
void tally_queued(exec_session *session, const operation *work);
void tally_finished(exec_session *session, const operation *work);
/* Takes a copy that has just been made. */
void tally_copied(exec_session *session, const operation *work);

/* A config's `notify`. */
void tally_finding(const sim_finding *finding, void *session);
void tally_report(exec_session *session, sim_status status, const char *text);

#endif
