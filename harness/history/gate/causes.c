/* Findings of one kind in one op are a group. A group that no conditions account for is split where
 * some do account for a good part of it. Counters that grew in the very same results are joined. */
#include "harness/history/gate/causes.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/gate/conditions.h"
#include "harness/history/store/shrunk.h"

/* With more results, reading every case would take longer than the gate itself. */
enum { MAX_EXPLAINED_PAIRS = 20000 };
enum { MAX_PIECES = 4, FEW_FINDINGS = 3, SPARED_PER_FINDING = 3 };

typedef struct {
  axes_row axes; /* first, so that a row leads back to its sample */
  double flops;
  int failure; /* its status and fault */
  int change;  /* in the group at hand, from 1 */
} sample;

typedef struct {
  gate_outcome *outcome;
  const pairing *paired;
  axes_table table;
  sample *samples;        /* by pair; NULL if there are too many */
  const axes_row **space; /* for two lists of rows */
  int *tally;             /* by axis value */
  diagnostic *error;
} finder;

static bool read_samples(finder *self) {
  const pairing *paired = self->paired;
  self->samples = calloc(paired->pair_count, sizeof *self->samples);
  self->space = calloc(2 * (size_t)paired->pair_count, sizeof *self->space);
  if (!self->samples || !self->space) return out_of_memory(self->error);
  for (int i = 0; i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    /* A refusal stands for several kernels, and a baseline's rows have no `case`. */
    const bool ran = pair->head.address.run_id && !result_is_refusal(pair->head.status);
    const store_address address =
        ran || !pair->base.address.run_id ? pair->head.address : pair->base.address;
    result row;
    sample *out = &self->samples[i];
    if (!store_read_case(self->outcome->sides.db, address, &row, self->error) ||
        !axes_add(&self->table, &row, &out->axes, self->error)) {
      return false;
    }
    out->flops = row.flops;
    out->failure = (int)pair->head.status + STATUS_COUNT * (int)row.outcome.fault;
  }
  self->tally = calloc(self->table.value_count + 1, sizeof *self->tally);
  return self->tally || out_of_memory(self->error);
}

static gate_cause *add_cause(finder *self, const conditions *found) {
  gate_outcome *outcome = self->outcome;
  gate_cause *cause = ARRAY_APPEND(outcome->causes, outcome->cause_count, self->error);
  if (!cause) return NULL;
  *cause = (gate_cause){.example = -1, .unaffected_count = found ? found->others : -1};
  if (found && *found->text) cause->where = strdup(found->text);
  return cause;
}

/* The example is the smallest case that broke, or else the gravest change. */
static void join(finder *self, int index) {
  gate_outcome *outcome = self->outcome;
  gate_cause *cause = &outcome->causes[outcome->cause_count - 1];
  gate_change *change = &outcome->changes[index];
  change->cause = outcome->cause_count - 1;
  bool is_better = cause->example < 0 || index < cause->example;
  if (cause->example >= 0 && self->samples && change->metric == METRIC_STATUS) {
    const double own = self->samples[change->pair].flops;
    const double other = self->samples[outcome->changes[cause->example].pair].flops;
    if (own != other) is_better = own < other;
  }
  if (is_better) cause->example = index;
  cause->result_count++;
}

/* A few findings with nothing in common, or other tools' benchmarks, are best seen one by one. */
static bool add_rows(finder *self, row_list rows, const conditions *found) {
  const bool has_op = *axes_value(&self->table, rows.rows[0]->values[AXES_OP])->text;
  const bool is_group =
      rows.count > 1 && (*found->text || (rows.count > FEW_FINDINGS && (has_op || !found->others)));
  for (int i = 0; i < rows.count; i++) {
    if ((!i || !is_group) && !add_cause(self, is_group ? found : NULL)) return false;
    join(self, ((const sample *)rows.rows[i])->change - 1);
  }
  return true;
}

/* Moves the rows that have an axis value to the front, and returns those. */
static row_list with_value(const finder *self, row_list list, int value) {
  const int axis = axes_value(&self->table, value)->axis;
  int kept = 0;
  for (int i = 0; i < list.count; i++) {
    const axes_row *row = list.rows[i];
    if (row->values[axis] != value) continue;
    list.rows[i] = list.rows[kept];
    list.rows[kept++] = row;
  }
  return (row_list){kept, list.rows};
}

/* The axis value that picks out the largest part that conditions account for, or 0. */
static int best_piece(finder *self, row_list affected, row_list others) {
  memset(self->tally, 0, (self->table.value_count + 1) * sizeof *self->tally);
  for (int i = 0; i < affected.count; i++) {
    for (int axis = 0; axis < self->table.axis_count; axis++) {
      self->tally[affected.rows[i]->values[axis]]++;
    }
  }
  int best = 0;
  int largest = affected.count / MAX_PIECES > 1 ? affected.count / MAX_PIECES - 1 : 1;
  for (int value = 1; value <= self->table.value_count; value++) {
    const int count = self->tally[value];
    if (count <= largest || count == affected.count) continue;
    if (conditions_find(&self->table, with_value(self, affected, value), others).others) continue;
    best = value;
    largest = count;
  }
  return best;
}

/* An error near the tolerance fails only some of the cases that have it, and is still one cause. */
static bool is_fair_account(const conditions *found, row_list affected) {
  return !found->others || (*found->text && found->others <= SPARED_PER_FINDING * affected.count);
}

static bool explain(finder *self, row_list affected, row_list others) {
  for (int pieces = 0;; pieces++) {
    conditions found = conditions_find(&self->table, affected, others);
    const bool may_split = pieces < MAX_PIECES && !is_fair_account(&found, affected);
    const int value = may_split ? best_piece(self, affected, others) : 0;
    if (!value) return add_rows(self, affected, &found);
    const row_list piece = with_value(self, affected, value);
    found = conditions_find(&self->table, piece, others);
    if (!add_rows(self, piece, &found)) return false;
    affected = (row_list){affected.count - piece.count, affected.rows + piece.count};
  }
}

static bool is_alike(const finder *self, const gate_change *a, const gate_change *b) {
  if (a->metric != b->metric || !self->samples) return a->metric == b->metric;
  const sample *left = &self->samples[a->pair];
  const sample *right = &self->samples[b->pair];
  return left->axes.values[AXES_OP] == right->axes.values[AXES_OP] &&
         left->failure == right->failure;
}

/* Whether a result could have shown such a change. */
static bool is_evidence(const series_pair *pair, int metric) {
  if (!pair->head.address.run_id || pair->head.status != STATUS_PASS) return false;
  if (metric == METRIC_TIME) return pair->base.first_time;
  return metric > METRIC_TIME || (pair->values && pair->base_is_read);
}

static bool group_from(finder *self, int first) {
  const gate_outcome *outcome = self->outcome;
  const gate_change *leader = &outcome->changes[first];
  const int pair_count = self->paired->pair_count;
  row_list affected = {0, self->space};
  row_list others = {0, self->space + pair_count};
  for (int i = 0; i < pair_count; i++) self->samples[i].change = 0;
  for (int i = 0; i < outcome->change_count; i++) {
    const gate_change *change = &outcome->changes[i];
    if (change->role == ROLE_IMPROVEMENT || !is_alike(self, leader, change)) continue;
    self->samples[change->pair].change = i + 1;
    if (change->role != ROLE_FINDING) continue;
    affected.rows[affected.count++] = &self->samples[change->pair].axes;
  }
  const int op = self->samples[leader->pair].axes.values[AXES_OP];
  for (int i = 0; i < pair_count; i++) {
    const sample *other = &self->samples[i];
    if (other->change || other->axes.values[AXES_OP] != op) continue;
    if (is_evidence(&self->paired->pairs[i], leader->metric)) {
      others.rows[others.count++] = &other->axes;
    }
  }
  return !affected.count || explain(self, affected, others);
}

static bool group_unexplained(finder *self, int first) {
  const gate_outcome *outcome = self->outcome;
  const int findings = outcome->role_counts[ROLE_FINDING];
  int count = 0;
  for (int i = first; i < findings; i++) {
    count += outcome->changes[i].metric == outcome->changes[first].metric;
  }
  for (int i = first; i < findings; i++) {
    if (outcome->changes[i].metric != outcome->changes[first].metric) continue;
    if ((i == first || count <= GATE_SHOWN_CAUSES) && !add_cause(self, NULL)) return false;
    join(self, i);
  }
  return true;
}

typedef struct {
  uint64_t pairs; /* a hash of its results, if it is of counters or resources; else 0 */
  int cause;
} signature;

static int by_pairs(const void *a, const void *b) {
  const signature *left = a;
  const signature *right = b;
  if (left->pairs != right->pairs) return left->pairs < right->pairs ? -1 : 1;
  return left->cause - right->cause;
}

/* Joins the causes that have the same results, and orders all by their gravest findings. */
static bool join_and_order(gate_outcome *outcome, diagnostic *error) {
  const int count = outcome->cause_count;
  signature *signatures = calloc(count, sizeof *signatures);
  int *joined_to = calloc(2 * (size_t)count, sizeof *joined_to);
  gate_cause *ordered = calloc(count, sizeof *ordered);
  const bool ok = signatures && joined_to && ordered;
  const int findings = ok ? outcome->role_counts[ROLE_FINDING] : 0;
  for (int i = 0; i < findings; i++) {
    const gate_change *change = &outcome->changes[i];
    signatures[change->cause].cause = change->cause;
    if (change->metric >= METRIC_TIME) continue;
    signatures[change->cause].pairs += text_hash(TEXT_HASH_START, &change->pair, sizeof(int));
  }
  if (ok) qsort(signatures, count, sizeof *signatures, by_pairs);
  for (int i = 0; ok && i < count; i++) {
    const bool same = i && signatures[i].pairs && signatures[i].pairs == signatures[i - 1].pairs;
    const int cause = signatures[i].cause;
    joined_to[cause] = same ? joined_to[signatures[i - 1].cause] : cause;
    if (same) free(outcome->causes[cause].where);
  }
  int kept = 0;
  for (int i = 0; i < findings; i++) {
    const int cause = joined_to[outcome->changes[i].cause];
    int *place = &joined_to[count + cause]; /* from 1 */
    if (!*place) {
      ordered[kept] = outcome->causes[cause];
      *place = ++kept;
    }
    outcome->changes[i].cause = *place - 1;
  }
  free(signatures);
  free(joined_to);
  free(ok ? outcome->causes : ordered);
  if (!ok) return out_of_memory(error);
  outcome->causes = ordered;
  outcome->cause_count = kept;
  return true;
}

/* Each cause's findings become a list, the gravest first. */
static void link_findings(gate_outcome *outcome) {
  for (int i = 0; i < outcome->cause_count; i++) outcome->causes[i].first = -1;
  for (int i = outcome->role_counts[ROLE_FINDING] - 1; i >= 0; i--) {
    gate_cause *cause = &outcome->causes[outcome->changes[i].cause];
    outcome->changes[i].next = cause->first;
    cause->first = i;
  }
}

static bool attach_shrunk(store_address failure, const result *smallest, void *data,
                          diagnostic *error) {
  gate_outcome *outcome = data;
  for (int i = 0; i < outcome->role_counts[ROLE_FINDING]; i++) {
    const gate_change *change = &outcome->changes[i];
    gate_cause *cause = &outcome->causes[change->cause];
    if (change->metric != METRIC_STATUS || change->address.series_id != failure.series_id) continue;
    if (!cause->shrunk) cause->shrunk = malloc(sizeof *cause->shrunk);
    if (!cause->shrunk) return out_of_memory(error);
    *cause->shrunk = *smallest;
  }
  return true;
}

static bool attach_all_shrunk(gate_outcome *outcome, const run_set *set, diagnostic *error) {
  for (int i = 0; i < set->count; i++) {
    const int64_t run_id = set->runs[i]->about.id;
    if (!store_each_shrunk(outcome->sides.db, run_id, attach_shrunk, outcome, error)) return false;
  }
  return true;
}

bool causes_find(gate_outcome *outcome, const pairing *paired, diagnostic *error) {
  const int findings = outcome->role_counts[ROLE_FINDING];
  if (!findings) return true;
  finder self = {.outcome = outcome, .paired = paired, .error = error};
  bool ok = findings == 1 || paired->pair_count > MAX_EXPLAINED_PAIRS || read_samples(&self);
  for (int i = 0; i < findings; i++) outcome->changes[i].cause = -1;
  for (int i = 0; ok && i < findings; i++) {
    if (outcome->changes[i].cause >= 0) continue;
    ok = self.samples ? group_from(&self, i) : group_unexplained(&self, i);
  }
  axes_free(&self.table);
  free(self.samples);
  free(self.space);
  free(self.tally);
  if (!ok || !join_and_order(outcome, error)) {
    causes_free(outcome);
    return false;
  }
  link_findings(outcome);
  return attach_all_shrunk(outcome, &outcome->sides.head, error) &&
         attach_all_shrunk(outcome, &outcome->sides.reproducers, error);
}

void causes_free(gate_outcome *outcome) {
  for (int i = 0; i < outcome->cause_count; i++) {
    free(outcome->causes[i].where);
    free(outcome->causes[i].shrunk);
  }
  free(outcome->causes);
  outcome->causes = NULL;
  outcome->cause_count = 0;
}
