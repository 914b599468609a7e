/* The keys that a replay or launch file may hold for its readers alone. Any other key that Headroom
 * does not know may change the answer, so it leaves the file without a verdict. */
#ifndef HARNESS_CASES_TENSOR_NOTES_H
#define HARNESS_CASES_TENSOR_NOTES_H

#include <stdbool.h>

/* docs/replay.md lists them. */
bool is_note_key(const char *key);

#endif
