/* How two runs are related: by their code, their devices and their cases. */
#ifndef HARNESS_HISTORY_GATE_SELECT_KINSHIP_H
#define HARNESS_HISTORY_GATE_SELECT_KINSHIP_H

#include "harness/history/store/history.h"

/* Whether the two are known to have run the same code, or known not to. Often neither is known. */
bool kinship_same_code(const store_run *a, const store_run *b);
bool kinship_other_code(const store_run *a, const store_run *b);

/* Whether `wide` has results on a device like some, or like every, device of `run`. */
bool kinship_shares_device(const store_catalog *catalog, const store_entry *wide,
                           const store_entry *run);
bool kinship_covers_devices(const store_catalog *catalog, const store_entry *wide,
                            const store_entry *run);

/* One case on one device, with no suite or label. */
bool kinship_is_single_case(const store_run *run);

/* Whether its suite is only a command's name, so that two such runs are unrelated jobs. */
bool kinship_is_of_files(const store_run *run);

/* Whether `run` looks like a reproducer of one of the results of `wide`. */
bool kinship_is_reproducer(const store_run *run, const store_run *wide);

#endif
