#include "harness/qualify/fleet/fleet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/stats.h"
#include "harness/base/text.h"
#include "harness/history/gate/select/runs.h"
#include "harness/history/store/cards.h"
#include "harness/qualify/fleet/nodes.h"

bool fleet_is_slow(double share) { return share <= 1 - FLEET_SLOW_PERCENT / 100.0 + 1e-9; }

double fleet_baseline(double *values, int count) {
  stats_sort(values, count);
  int first = 0;
  while (fleet_is_slow(values[first] / values[(first + count) / 2])) first++;
  return values[(first + count) / 2];
}

typedef struct {
  fleet *into;
  json_object *seen; /* by UUID, or else by host and device */
} reader;

/* Runs come newest first, so a card that is known already has a later record. */
static bool take_record(json_object *object, void *data, diagnostic *error) {
  static card record;
  const reader *from = data;
  fleet *self = from->into;
  char name[512];
  card_from_json(object, &record);
  TEXT_SET(name, "%s", record.identity.uuid);
  if (!*name) TEXT_SET(name, "%s\n%s", record.host, record.identity.id);
  if (json_get(from->seen, name)) return true;
  json_set_bool(from->seen, name, true);
  if (self->count == FLEET_MAX_CARDS) {
    return bad_input(error, "more than %d cards; name fewer runs", FLEET_MAX_CARDS);
  }
  fleet_card *added = ARRAY_APPEND(self->cards, self->count, error);
  if (added) added->record = malloc(sizeof record);
  if (!added || !added->record) return out_of_memory(error);
  *added->record = record;
  added->verdict = card_verdict_of(&record);
  self->synthetic |= record.synthetic;
  return true;
}

static int by_kind(const void *left, const void *right) {
  const card *a = ((const fleet_card *)left)->record, *b = ((const fleet_card *)right)->record;
  int order = strcmp(card_origin(a), card_origin(b));
  if (!order) order = strcmp(a->identity.name, b->identity.name);
  return order ? order : strcmp(a->level, b->level);
}

static int by_score(const void *left, const void *right) {
  const fleet_card *a = left, *b = right;
  const double first = fmax(a->score, -1), second = fmax(b->score, -1);
  if (first != second) return first > second ? -1 : 1;
  const int order = strverscmp(a->record->host, b->record->host);
  return order ? order : strverscmp(a->record->identity.id, b->record->identity.id);
}

/* A speed counts unless other processes had a share of the card. */
static double speed_of(const fleet_card *one, check_id id) {
  const check *checks = one->record->checks;
  const bool counts = check_kinds[id].bound == BOUND_RATE && checks[id].figure > 0 &&
                      !(checks[CHECK_OTHER_PROCESSES].figure > 0);
  return counts ? checks[id].figure : NAN;
}

/* Cards that failed set no baseline. */
static double baseline_of(const fleet_group *group, check_id id, double *values) {
  int count = 0;
  for (const fleet_card *one = group->cards; one < group->cards + group->count; one++) {
    if (one->verdict != VERDICT_FAIL && speed_of(one, id) > 0) values[count++] = speed_of(one, id);
  }
  return count ? fleet_baseline(values, count) : NAN;
}

static void rank_group(fleet_group *group, double *scratch) {
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    group->baselines[id] = baseline_of(group, id, scratch);
  }
  for (fleet_card *one = group->cards; one < group->cards + group->count; one++) {
    one->score = NAN;
    for (check_id id = 0; id < CHECK_COUNT; id++) {
      one->shares[id] = speed_of(one, id) / group->baselines[id];
      one->score = fmin(one->score, one->shares[id]);
    }
    one->slow = fleet_is_slow(one->score);
  }
  qsort(group->cards, group->count, sizeof *group->cards, by_score);
  for (int i = 0; i < group->count && !isnan(group->cards[i].score); i++) {
    group->cards[i].rank = i + 1;
  }
}

static bool rank_all(fleet *self, diagnostic *error) {
  static double scratch[FLEET_MAX_CARDS];
  qsort(self->cards, self->count, sizeof *self->cards, by_kind);
  for (int start = 0, end = 0; start < self->count; start = end) {
    while (end < self->count && by_kind(&self->cards[start], &self->cards[end]) == 0) end++;
    fleet_group *group = ARRAY_APPEND(self->groups, self->group_count, error);
    if (!group) return false;
    group->cards = &self->cards[start];
    group->count = end - start;
    rank_group(group, scratch);
  }
  return true;
}

bool fleet_read(fleet *self, store *db, const char *runs, diagnostic *error) {
  store_catalog catalog;
  run_set named = {0};
  reader from = {self, json_object_new_object()};
  bool ok = store_read_catalog(db, &catalog, error) &&
            (!runs || runs_named(&catalog, runs, &named, error));
  for (int i = (runs ? named.count : catalog.run_count) - 1; ok && i >= 0; i--) {
    const store_entry *run = runs ? named.runs[i] : &catalog.runs[i];
    ok = store_each_card(db, run->about.id, take_record, &from, error);
  }
  json_object_put(from.seen);
  free(named.runs);
  store_free_catalog(&catalog);
  if (ok && !self->count) return no_verdict(error, "no run of `qualify` among those runs");
  return ok && rank_all(self, error) && fleet_find_short_nodes(self, error);
}

void fleet_free(fleet *self) {
  for (int i = 0; i < self->count; i++) free(self->cards[i].record);
  free(self->cards);
  free(self->groups);
  free(self->nodes);
}

bool fleet_add_floors(const fleet *self, int percent, const char *origin, profile *limits,
                      diagnostic *error) {
  const int before = limits->count;
  for (const fleet_group *group = self->groups; group < self->groups + self->group_count; group++) {
    const card *first = group->cards->record;
    for (check_id id = 0; id < CHECK_COUNT; id++) {
      profile_limit limit = {.check = id, .value = group->baselines[id] * percent / 100};
      if (isnan(limit.value)) continue;
      TEXT_SET(limit.model, "%s", first->identity.name);
      TEXT_SET(limit.source, "%d%% of %s %s, %s at level %s in %s", percent,
               check_number_text(group->baselines[id]).text, check_kinds[id].unit,
               card_origin(first), first->level, origin);
      if (!profile_add(limits, &limit, error)) return false;
    }
  }
  return limits->count > before ||
         no_verdict(error, "%s has no speeds from a card that did not fail", origin);
}

fleet_tally fleet_count(const fleet *self) {
  fleet_tally tally = {0};
  for (const fleet_card *one = self->cards; one < self->cards + self->count; one++) {
    tally.failed += one->verdict == VERDICT_FAIL;
    tally.slow += one->verdict != VERDICT_FAIL && one->slow;
    tally.inconclusive += one->verdict == VERDICT_INCONCLUSIVE && !one->slow;
    tally.passed += one->verdict == VERDICT_PASS && !one->slow;
  }
  for (int i = 0; i < self->node_count; i++) tally.silent_nodes += self->nodes[i].silent;
  return tally;
}

card_verdict fleet_verdict(const fleet *self) {
  const fleet_tally tally = fleet_count(self);
  if (tally.failed || tally.slow || self->node_count) return VERDICT_FAIL;
  return tally.inconclusive ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}
