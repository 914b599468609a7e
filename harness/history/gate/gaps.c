#include "harness/history/gate/gaps.h"

#include "harness/history/gate/select/head.h"
#include "harness/history/gate/select/kinship.h"

enum { MAX_SHARDS = 10000 }; /* as for `run`; a file may claim any number */

/* Whether `other` finished some of the work that `run` is a part of, with code that counts. */
static bool stands_in(const gate_sides *sides, const store_entry *other, const store_entry *run) {
  if (!store_is_finished(&other->about)) return false;
  if (other->whole == run->whole) return true;
  return run->about.cases_hash && store_same_text(other->about.cases_hash, run->about.cases_hash) &&
         (other > run || kinship_same_code(&other->about, &run->about)) &&
         (run->about.shard_count > 1 || kinship_covers_devices(&sides->catalog, other, run));
}

static bool is_shard_done(const gate_sides *sides, const store_entry *run, int shard) {
  for (int i = 0; i < sides->head.count; i++) {
    const store_entry *other = sides->head.runs[i];
    const bool same_part =
        other->about.shard_count == run->about.shard_count && other->about.shard_index == shard;
    if ((same_part || other->about.shard_count == 1) && stands_in(sides, other, run)) return true;
  }
  return false;
}

static bool is_made_up_for(const gate_sides *sides, const store_entry *run, diagnostic *why) {
  const store_run *about = &run->about;
  if (!is_shard_done(sides, run, about->shard_index)) {
    return no_verdict(why, "the head's run of %.19s did not finish; `run --resume` completes it",
                      about->started_at);
  }
  int lacking = 1;
  while (lacking <= about->shard_count && is_shard_done(sides, run, lacking)) lacking++;
  if (lacking > about->shard_count) return true;
  int done = 0;
  for (int shard = 1; shard <= about->shard_count && shard <= MAX_SHARDS; shard++) {
    done += is_shard_done(sides, run, shard);
  }
  return no_verdict(why,
                    "the head has only %d of its %d shards, and lacks shard %d; `merge` the rest",
                    done, about->shard_count, lacking);
}

bool gaps_head_is_complete(const gate_sides *sides, diagnostic *why) {
  const run_set *head = &sides->head;
  for (int i = head->count - 1; i >= 0; i--) {
    const store_entry *run = head->runs[i];
    if (run->is_complete || head_is_repeated(&sides->catalog, head, run)) continue;
    if (!is_made_up_for(sides, run, why)) return false;
  }
  return true;
}

/* Whether a base run, nearer than the one that has this failure, might have shown it mended. */
static bool is_outdated_failure(const gate_sides *sides, const series_pair *pair) {
  const run_set *base = &sides->base;
  int at = base->count - 1;
  while (base->runs[at]->about.id != pair->base.address.run_id) at--;
  const store_entry *failed = base->runs[at];
  while (++at < base->count) {
    const store_entry *run = base->runs[at];
    if ((!run->is_complete || run->about.suite) && !kinship_is_of_files(&run->about) &&
        store_same_text(run->about.suite, failed->about.suite) &&
        !kinship_same_code(&run->about, &failed->about) &&
        kinship_covers_devices(&sides->catalog, run, failed)) {
      return true;
    }
  }
  return false;
}

static bool has_complete_run(const run_set *set) {
  for (int i = 0; i < set->count; i++) {
    if (set->runs[i]->is_complete) return true;
  }
  return false;
}

bool gaps_sides_are_sound(const gate_sides *sides, const pairing *paired, diagnostic *why) {
  if (paired->cut_run) {
    return no_verdict(why, "the head lacks results: a run of %lld pairs has only %lld of them",
                      (long long)paired->cut_run->pair_count, (long long)paired->cut_pair_count);
  }
  if (*sides->doubt) {
    return no_verdict(why, "the base may be a commit of the same pull request: %s", sides->doubt);
  }
  const bool base_is_cut = !has_complete_run(&sides->base);
  for (int i = 0; base_is_cut && i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    if (pair->base.address.run_id || pair->head.status != STATUS_PASS) continue;
    return no_verdict(why, "the base did not finish or lacks a shard, so some cases have no base");
  }
  for (const series_pair *pair = paired->pairs; pair < paired->pairs + paired->pair_count; pair++) {
    if (!pairing_still_fails(pair) || !is_outdated_failure(sides, pair)) continue;
    return no_verdict(why,
                      "a case fails that the nearest base lacks, and only the older run %lld shows "
                      "it failing before; run the base again",
                      (long long)pair->base.address.run_id);
  }
  if (paired->slow_card) {
    return no_verdict(why,
                      "the head's cards disagree: run %lld is %.0f%% slower than on a like card. "
                      "Gate each with --head, or `qualify` them",
                      (long long)paired->slow_card->id, paired->slow_card_percent);
  }
  return !*sides->stale || no_verdict(why, "%s", sides->stale);
}
