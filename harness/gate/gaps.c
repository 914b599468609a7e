#include "harness/gate/gaps.h"

#include <limits.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/git.h"
#include "harness/base/text.h"
#include "harness/gate/edits.h"
#include "harness/gate/head.h"
#include "harness/gate/kinship.h"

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

typedef struct {
  const store_run *head; /* its oldest run */
  const char *inputs[3]; /* the gate's own, which may be tracked too */
  char edited[PATH_MAX];
} edit_search;

static bool is_newer(const char *path, const store_run *run) {
  edit_time modified;
  return edits_time_of(path, &modified) ? strcmp(modified.text, run->started_at) > 0 : !run->dirty;
}

static void note_edit(const char *path, void *data) {
  edit_search *search = data;
  for (int i = 0; i < COUNT_OF(search->inputs); i++) {
    if (search->inputs[i] && file_is_same(path, search->inputs[i])) return;
  }
  if (is_newer(path, search->head)) TEXT_SET(search->edited, "%s", path);
}

/* After an edit that does not build, `run` stores nothing, and the run before it is the latest. */
static bool is_up_to_date(const gate_request *request, const gate_outcome *outcome,
                          diagnostic *why) {
  edit_search search = {.head = &outcome->sides.head.runs[0]->about,
                        .inputs = {request->db_path, request->base, outcome->policy.path}};
  if (request->head || !search.head->commit) return true;
  git_each_changed_file(note_edit, &search);
  return !*search.edited ||
         no_verdict(why,
                    "%.200s was changed after the head ran; run again, or name the run with --head",
                    search.edited);
}

static bool has_complete_run(const run_set *set) {
  for (int i = 0; i < set->count; i++) {
    if (set->runs[i]->is_complete) return true;
  }
  return false;
}

bool gaps_sides_are_sound(const gate_request *request, const gate_outcome *outcome,
                          const pairing *paired, diagnostic *why) {
  const gate_sides *sides = &outcome->sides;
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
  return is_up_to_date(request, outcome, why);
}
