/* Many cards' records: like cards ranked, and the cards and nodes that need attention. */
#ifndef HARNESS_QUALIFY_FLEET_FLEET_H
#define HARNESS_QUALIFY_FLEET_FLEET_H

#include "harness/history/store/store.h"
#include "harness/qualify/card.h"
#include "harness/qualify/profile.h"

enum { FLEET_SLOW_PERCENT = 5, FLEET_MAX_CARDS = 20000 };

typedef struct {
  card *record;
  card_verdict verdict;
  double shares[CHECK_COUNT]; /* each speed over its baseline; NaN for the rest */
  double score;               /* the lowest share; NaN with none */
  int rank;                   /* from 1; 0 with no score */
  bool slow;
  bool has_page;
} fleet_card;

/* Like cards: one model, at one level. */
typedef struct {
  fleet_card *cards; /* by rank */
  int count;
  double baselines[CHECK_COUNT]; /* NaN where no card has the speed */
} fleet_group;

typedef struct {
  char name[128];
  char problem[96];
  bool silent;
} fleet_node;

/* A zeroed one is empty. */
typedef struct {
  int count;
  fleet_card *cards; /* group by group */
  int group_count;
  fleet_group *groups;
  int host_count;
  int node_count;
  fleet_node *nodes; /* those that sent nothing, or fewer cards than their like */
  bool synthetic;    /* some of it is */
} fleet;

/* Takes each card's latest record from the runs named, or from all. Then ranks them. */
bool fleet_read(fleet *self, store *db, const char *runs, diagnostic *error);
/* Notes each node that sent nothing. `path` lists the names. */
bool fleet_expect_nodes(fleet *self, const char *path, diagnostic *error);
void fleet_free(fleet *self);

/* The median, taken again without the values that it finds slow until there are none. With an even
 * count it is the upper one, so that of two cards the slower is held to the faster. Sorts. */
double fleet_baseline(double *values, int count);
bool fleet_is_slow(double share);

/* Adds floors at `percent` of each group's baselines. `origin` says whose they are. */
bool fleet_add_floors(const fleet *self, int percent, const char *origin, profile *limits,
                      diagnostic *error);

typedef struct {
  int passed, failed, slow, inconclusive, silent_nodes;
} fleet_tally;

/* Each card counts once: as failed, else slow, else inconclusive, else passed. */
fleet_tally fleet_count(const fleet *self);
card_verdict fleet_verdict(const fleet *self);

/* "fail", "slow", "inconclusive" or "pass", and what lies behind it. */
const char *fleet_card_state(const fleet_card *one);
void fleet_append_causes(const fleet_card *one, char *text, size_t size);

void fleet_print(const fleet *self, FILE *out);
bool fleet_write_json(const fleet *self, const char *path, diagnostic *error);
/* Writes `folder`/index.html, and pages for up to `pages` cards, those that need attention first.
 */
bool fleet_write_page(fleet *self, const char *folder, int pages, diagnostic *error);

#endif
