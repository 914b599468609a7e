/* Sets of runs: those that a user names, and the latest. */
#ifndef HARNESS_HISTORY_GATE_SELECT_RUNS_H
#define HARNESS_HISTORY_GATE_SELECT_RUNS_H

#include "harness/history/store/history.h"

typedef struct {
  int count;
  const store_entry **runs; /* into a catalogue, oldest first; the owner frees the array */
  int first_current;        /* the runs before this one only add history */
  bool names_commit;        /* the user named a commit, and not only labels and runs */
  bool names_label;
  char text[400]; /* how they were chosen */
} run_set;

bool runs_add(run_set *set, const store_entry *run, diagnostic *error);
bool runs_contain(const run_set *set, const store_entry *run);
bool runs_have_suite(const run_set *set, const char *suite);
const store_run *runs_newest(const run_set *set);

/* Keeps the runs for which `keep` is true. It sees the set as it was. */
typedef bool runs_filter(const store_entry *run, const run_set *set, const void *data);
bool runs_keep(run_set *set, runs_filter *keep, const void *data, diagnostic *error);

/* `names` is a label, a run's id or uid, a commit, or a comma list of them. None is no verdict. */
bool runs_named(const store_catalog *catalog, const char *names, run_set *set, diagnostic *error);

/* Adds the other shards of those in the set. */
bool runs_add_shards(const store_catalog *catalog, run_set *set, diagnostic *error);

/* Of the runs in `among`, the latest that is no reproducer and those that are one piece of work
 * with it: its shards, the files imported with it, and the runs just before it on other devices. */
bool runs_latest_among(const store_catalog *catalog, const run_set *among, run_set *set,
                       diagnostic *error);
/* The same, of all runs. */
bool runs_latest(const store_catalog *catalog, run_set *set, diagnostic *error);

#endif
