#include "harness/history/gate/pairing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/history/gate/select/head.h"
#include "harness/history/gate/select/singles.h"

/* The mean over a run's cases. Like cards differ by a few percent. */
#define CARD_GAP_PERCENT 20.0

typedef struct {
  int64_t values[FIGURE_COUNT];
} figure_set;

typedef struct {
  const gate_sides *sides;
  pairing *paired;
  int *pair_of_series; /* from 1; 0 for none */
  int figure_set_count;
  figure_set *figure_sets; /* the head's */
  int compared_count;      /* of those */
  uint8_t *duties;
  bool head_is_simulated;
  int run;
  bool only_times;    /* of this run */
  int64_t pair_count; /* in this run so far */
  int64_t position;
  /* Of this run's times that a later run has on another card: how many, the sum of their
   * logarithms less that run's, and that run. */
  int card_count;
  double card_excess;
  int card_run;
  int new_failure_count;
  store_figures *new_failures; /* of this reproducer, in a case that the base lacks */
  bool out_of_memory;
} reader;

static void *checked(reader *from, void *added) {
  from->out_of_memory |= !added;
  return added;
}

static bool is_known(const reader *from, int64_t series_id) {
  return series_id >= 0 && series_id <= from->sides->catalog.last_series_id;
}

static series_pair *pair_for(reader *from, int64_t series_id) {
  pairing *paired = from->paired;
  if (!is_known(from, series_id)) return NULL;
  int *index = &from->pair_of_series[series_id];
  if (!*index && checked(from, ARRAY_PUSH(paired->pairs, paired->pair_count))) {
    paired->pairs[paired->pair_count - 1].index = paired->pair_count - 1;
    *index = paired->pair_count;
  }
  return *index ? &paired->pairs[*index - 1] : NULL;
}

/* Runs are read from the newest, so each goes to the front of its list. */
static void add_time(reader *from, pair_side *side, double time_us) {
  pairing *paired = from->paired;
  time_link *link = side->first_time ? &paired->times[side->first_time - 1] : NULL;
  if (!link || link->run != from->run) {
    link = checked(from, ARRAY_PUSH(paired->times, paired->time_count));
    if (!link) return;
    *link = (time_link){.next = side->first_time, .run = from->run};
    side->first_time = paired->time_count;
  }
  link->log_time += (log(time_us) - link->log_time) / ++link->repeats;
}

/* Of several results, the one that a side is judged by. */
static int weight(result_status status) {
  if (result_is_finding(status)) return 3;
  return status == STATUS_PASS ? 2 : status == STATUS_UNCHECKED;
}

static void set_if_worse(pair_side *side, const store_figures *figures) {
  if (side->address.run_id && weight(figures->status) <= weight(side->status)) return;
  side->address = figures->address;
  side->status = figures->status;
}

static bool has_values(const store_figures *figures) {
  for (int i = 0; i < FIGURE_COUNT; i++) {
    if (figures->values[i] >= 0) return true;
  }
  return false;
}

static const store_device *device_of(const reader *from, const store_figures *figures) {
  const int index = store_find_device(&from->sides->catalog, figures->device_id);
  return index < 0 ? NULL : &from->sides->catalog.devices[index];
}

static const store_run *head_run(const reader *from, int run) {
  return &from->sides->head.runs[run - from->sides->base.count]->about;
}

/* Runs of one commit under other labels may be other experiments, which must not dilute the last.
 * On another card they are other jobs. */
static bool joins_times(reader *from, const series_pair *pair, const store_figures *figures,
                        int device) {
  const time_link *later = &from->paired->times[pair->head.first_time - 1];
  if (figures->mode != pair->mode) return false;
  if (later->run == from->run) return true;
  if (device != pair->device) {
    from->card_count++;
    from->card_excess += log(figures->time_us) - later->log_time;
    from->card_run = later->run;
    return true;
  }
  const bool joins =
      from->sides->head_is_named ||
      store_same_text(head_run(from, later->run)->label, head_run(from, from->run)->label);
  from->paired->other_label_count += !joins;
  return joins;
}

static void note_slow_card(reader *from) {
  const double excess = from->card_count ? from->card_excess / from->card_count : 0;
  const double percent = 100 * expm1(fabs(excess));
  if (percent > fmax(CARD_GAP_PERCENT, from->paired->slow_card_percent)) {
    from->paired->slow_card = head_run(from, excess > 0 ? from->run : from->card_run);
    from->paired->slow_card_percent = percent;
  }
  from->card_count = 0;
  from->card_excess = 0;
}

static void count_unrepeated(pairing *paired, const pair_side *later,
                             const store_figures *figures) {
  const int64_t run_id = later->address.run_id;
  if (!run_id || run_id == figures->address.run_id || later->status != STATUS_PASS ||
      !result_is_finding(figures->status)) {
    return;
  }
  paired->unrepeated_count++;
  paired->passing_run_id = run_id;
}

static void read_head(const store_figures *figures, void *data) {
  reader *from = data;
  from->pair_count += !from->pair_count || figures->address.position != from->position;
  from->position = figures->address.position;
  const store_device *device = device_of(from, figures);
  const int64_t series_id = figures->address.series_id;
  if (!device || !is_known(from, series_id)) return;
  if (from->only_times && !from->pair_of_series[series_id]) return;
  series_pair *pair = pair_for(from, series_id);
  if (!pair) return;
  from->paired->in_head[device->model] = true;
  from->head_is_simulated |= device->identity.simulated;
  if (!from->only_times) count_unrepeated(from->paired, &pair->head, figures);
  if (!from->only_times) set_if_worse(&pair->head, figures);
  if (figures->status != STATUS_PASS) return;
  if (!pair->values && !from->only_times && has_values(figures)) {
    figure_set *set = checked(from, ARRAY_PUSH(from->figure_sets, from->figure_set_count));
    if (set) memcpy(set->values, figures->values, sizeof set->values);
    if (set) pair->values = from->figure_set_count;
  }
  if (figures->time_us <= 0) return;
  const int card = (int)(device - from->sides->catalog.devices);
  if (pair->head.first_time && !joins_times(from, pair, figures, card)) return;
  pair->device = card;
  pair->mode = figures->mode;
  pair->sample_noise = fmaxf(pair->sample_noise, (float)figures->noise);
  add_time(from, &pair->head, figures->time_us);
}

/* A reproducer may be of a shrunk case, or of an old failure, so it is read only where it breaks a
 * base's pass or is the first sign that a kernel fails. */
static void read_reproducer(const store_figures *figures, void *data) {
  reader *from = data;
  if (!result_is_finding(figures->status) || !is_known(from, figures->address.series_id)) return;
  const int index = from->pair_of_series[figures->address.series_id];
  series_pair *pair = index ? &from->paired->pairs[index - 1] : NULL;
  if (pair && pair->base.address.run_id) {
    if (pair->base.status == STATUS_PASS) set_if_worse(&pair->head, figures);
    return;
  }
  store_figures *added = checked(from, ARRAY_PUSH(from->new_failures, from->new_failure_count));
  if (added) *added = *figures;
}

static int64_t head_value(const reader *from, const series_pair *pair, int figure) {
  if (!pair->values) return -1;
  const int64_t *values = from->figure_sets[pair->values - 1].values;
  /* No kernel runs no instruction: the first release stored blank counters as 0. */
  return figure < COUNTER_COUNT && values[COUNTER_INSTRUCTIONS] == 0 ? -1 : values[figure];
}

static void compare_values(reader *from, series_pair *pair, const int64_t *base, bool is_due) {
  pairing *paired = from->paired;
  pair->base_is_read = true;
  from->compared_count += pair->values != 0;
  bool lacks[2] = {false, false}; /* counters, resources; one change stands for each */
  for (int i = 0; i < FIGURE_COUNT; i++) {
    const int64_t head = head_value(from, pair, i);
    bool *lack = &lacks[i >= COUNTER_COUNT];
    /* Work that moves to wgmma or tcgen05 is no more work; tensor_flops counts all of it. */
    if (base[i] < 0 || base[i] == head) continue;
    if (i == COUNTER_WGMMA_FLOPS || i == COUNTER_TCGEN05_FLOPS) continue;
    if (i < COUNTER_COUNT && base[COUNTER_INSTRUCTIONS] == 0) continue;
    if (head < 0 && (*lack || !is_due || pair->head.status != STATUS_PASS)) continue;
    *lack |= head < 0;
    figure_change *change = checked(from, ARRAY_PUSH(paired->changes, paired->change_count));
    if (change) *change = (figure_change){(int)(pair - paired->pairs), i, base[i], head};
  }
}

static void read_base(const store_figures *figures, void *data) {
  reader *from = data;
  const store_device *device = device_of(from, figures);
  if (!device) return;
  const duty owed =
      from->duties[(size_t)from->run * from->sides->catalog.device_count + device->model];
  const bool in_head = from->paired->in_head[device->model];
  if (!in_head && !owed) return;
  from->paired->in_base[device->model] = true;
  /* Which cards a job lands on is chance, but a simulated device is left out by choice. */
  if (!in_head && !(device->identity.simulated && from->head_is_simulated) &&
      !runs_contain(&from->sides->missed, from->sides->base.runs[from->run])) {
    return;
  }
  series_pair *pair = pair_for(from, figures->address.series_id);
  if (!pair) return;
  if (owed > pair->duty) pair->duty = owed;
  if (!pair->base.address.run_id || pair->base.address.run_id == figures->address.run_id) {
    set_if_worse(&pair->base, figures);
  }
  if (figures->status != STATUS_PASS || !pair->head.address.run_id) return;
  if (!pair->base_is_read && has_values(figures)) compare_values(from, pair, figures->values, owed);
  if (figures->time_us <= 0) return;
  if (!pair->head.first_time || figures->mode != pair->mode) {
    pair->lacks_time |= owed && pair->head.status == STATUS_PASS;
    return;
  }
  if (!pair->base.first_time) pair->sample_noise = fmaxf(pair->sample_noise, (float)figures->noise);
  add_time(from, &pair->base, figures->time_us);
}

static bool read_run(reader *from, const store_entry *run, bool with_values,
                     store_figures_visitor *visit, diagnostic *error) {
  return store_each_figures(from->sides->db, run->about.id, with_values, visit, from, error) &&
         (!from->out_of_memory || out_of_memory(error));
}

static bool read_heads(reader *from, diagnostic *error) {
  const gate_sides *sides = from->sides;
  for (int i = sides->head.count - 1; i >= 0; i--) {
    const store_entry *run = sides->head.runs[i];
    from->run = sides->base.count + i;
    from->only_times = head_is_repeated(&sides->catalog, &sides->head, run);
    from->pair_count = 0;
    if (!read_run(from, run, true, read_head, error)) return false;
    note_slow_card(from);
    if (run->about.finished_at && from->pair_count < run->about.pair_count) {
      from->paired->cut_run = &run->about;
      from->paired->cut_pair_count = from->pair_count;
    }
  }
  return true;
}

/* Counters and resources take time to read, and older runs seldom have any that are still needed.
 */
static bool read_bases(reader *from, diagnostic *error) {
  const gate_sides *sides = from->sides;
  const size_t models = sides->catalog.device_count;
  for (from->run = sides->base.count - 1; from->run >= 0; from->run--) {
    bool with_values = from->compared_count < from->figure_set_count;
    for (size_t i = 0; i < models; i++) with_values |= from->duties[from->run * models + i];
    if (!read_run(from, sides->base.runs[from->run], with_values, read_base, error)) return false;
  }
  return true;
}

static bool read_reproducers(reader *from, diagnostic *error) {
  const run_set *set = &from->sides->reproducers;
  for (int i = 0; i < set->count; i++) {
    if (!read_run(from, set->runs[i], false, read_reproducer, error)) return false;
    while (from->new_failure_count) {
      const store_figures *failure = &from->new_failures[--from->new_failure_count];
      bool is_new = false;
      if (!singles_failure_is_new(from->sides, from->paired, set->runs[i], failure->address,
                                  &is_new, error)) {
        return false;
      }
      series_pair *pair = is_new ? pair_for(from, failure->address.series_id) : NULL;
      if (pair) set_if_worse(&pair->head, failure);
    }
    if (from->out_of_memory) return out_of_memory(error);
  }
  return true;
}

/* A refusal is one row for the whole case, whichever kernels used to pass it. */
static bool spread_refusals(const reader *from, diagnostic *error) {
  enum { MAX_KERNELS = 64 };
  series_pair *pairs = from->paired->pairs;
  bool any_missing = false;
  for (int i = 0; i < from->paired->pair_count; i++) any_missing |= !pairs[i].head.address.run_id;
  for (int i = 0; any_missing && i < from->paired->pair_count; i++) {
    const pair_side *refused = &pairs[i].head;
    if (!refused->address.run_id || !result_is_refusal(refused->status)) continue;
    int64_t siblings[MAX_KERNELS];
    int count = MAX_KERNELS;
    if (!store_sibling_series(from->sides->db, refused->address.series_id, siblings, &count,
                              error)) {
      return false;
    }
    for (int j = 0; j < count; j++) {
      const int other = from->pair_of_series[siblings[j]];
      if (other && !pairs[other - 1].head.address.run_id) pairs[other - 1].head = *refused;
    }
  }
  return true;
}

bool pairing_read(const gate_sides *sides, pairing *paired, diagnostic *error) {
  const int models = sides->catalog.device_count + 1;
  *paired =
      (pairing){.in_base = calloc(models, sizeof(bool)), .in_head = calloc(models, sizeof(bool))};
  reader from = {.sides = sides,
                 .paired = paired,
                 .pair_of_series = calloc(sides->catalog.last_series_id + 1, sizeof(int)),
                 .duties = duties_find(sides)};
  const bool allocated = paired->in_base && paired->in_head && from.pair_of_series && from.duties;
  const bool ok = (allocated || out_of_memory(error)) && read_heads(&from, error) &&
                  read_bases(&from, error) && read_reproducers(&from, error) &&
                  spread_refusals(&from, error);
  free(from.pair_of_series);
  free(from.figure_sets);
  free(from.duties);
  free(from.new_failures);
  return ok;
}

void pairing_free(pairing *paired) {
  free(paired->pairs);
  free(paired->times);
  free(paired->changes);
  free(paired->in_base);
  free(paired->in_head);
}

bool pairing_still_fails(const series_pair *pair) {
  return result_is_finding(pair->base.status) && result_is_finding(pair->head.status);
}

int pairing_times(const pairing *paired, const pair_side *side, run_time *times) {
  int surplus = -STEPS_MAX_RUNS;
  for (int at = side->first_time; at; at = paired->times[at - 1].next) surplus++;
  int count = 0;
  for (int at = side->first_time; at; at = paired->times[at - 1].next) {
    const time_link *link = &paired->times[at - 1];
    if (surplus-- <= 0) times[count++] = (run_time){link->log_time, link->run};
  }
  return count;
}
