#include "harness/history/report/past/lineage.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/git.h"
#include "harness/history/gate/select/mainline.h"

enum { OFF_THE_LINE = INT_MAX };

static const char *hash_of(const run_set *side) {
  const char *commit = side->count ? runs_newest(side)->commit : NULL;
  return commit && git_is_hash(commit) ? commit : NULL;
}

/* From each of the side's first parents to how far back it is; NULL if git does not know it. */
static json_object *read_depths(const run_set *side) {
  git_commit *commits = hash_of(side) ? calloc(MAINLINE_MAX_COMMITS, sizeof *commits) : NULL;
  const int count = commits ? git_first_parents(hash_of(side), commits, MAINLINE_MAX_COMMITS) : 0;
  json_object *depths = count ? json_object_new_object() : NULL;
  for (int i = 0; i < count; i++) json_set_integer(depths, commits[i].text, i);
  free(commits);
  return depths;
}

static int depth_of(json_object *depths, const store_run *run) {
  json_object *depth = run->commit ? json_get(depths, run->commit) : NULL;
  return depth ? json_object_get_int(depth) : OFF_THE_LINE;
}

static json_object *choose_line(const gate_sides *sides) {
  json_object *of_head = read_depths(&sides->head);
  bool holds_base = false;
  for (int i = 0; i < sides->base.count; i++) {
    holds_base |= depth_of(of_head, &sides->base.runs[i]->about) != OFF_THE_LINE;
  }
  json_object *of_base = holds_base ? NULL : read_depths(&sides->base);
  if (!of_base) return of_head;
  json_object_put(of_head);
  return of_base;
}

static bool comes_before_head(const gate_sides *sides, json_object *depths,
                              const store_entry *run) {
  const store_run *about = &run->about;
  const bool is_on_line = depth_of(depths, about) != OFF_THE_LINE;
  if (runs_contain(&sides->head, run)) return false;
  if (runs_contain(&sides->base, run))
    return is_on_line || !depths || !about->commit || !git_is_hash(about->commit) ||
           store_same_text(about->commit, runs_newest(&sides->base)->commit);
  if (runs_contain(&sides->reproducers, run)) return false;
  if (depths) {
    return is_on_line && !about->dirty &&
           !store_same_text(about->commit, runs_newest(&sides->head)->commit);
  }
  return sides->base.count && run < sides->base.runs[0] &&
         store_same_text(about->label, sides->base.runs[0]->about.label);
}

/* Git's order comes before time, since a bisection runs old commits late. */
static int oldest_first(const void *a, const void *b, void *depths) {
  const store_entry *left = *(const store_entry *const *)a;
  const store_entry *right = *(const store_entry *const *)b;
  const int left_depth = depth_of(depths, &left->about);
  const int right_depth = depth_of(depths, &right->about);
  return left_depth != right_depth ? (left_depth > right_depth ? -1 : 1) : (int)(left - right);
}

bool lineage_find(const gate_sides *sides, run_set *line, diagnostic *error) {
  const store_catalog *catalog = &sides->catalog;
  line->runs = calloc(catalog->run_count, sizeof(const store_entry *));
  if (!line->runs) return out_of_memory(error);
  json_object *depths = choose_line(sides);
  for (int i = 0; i < catalog->run_count; i++) {
    if (comes_before_head(sides, depths, &catalog->runs[i]))
      line->runs[line->count++] = &catalog->runs[i];
  }
  qsort_r(line->runs, line->count, sizeof(const store_entry *), oldest_first, depths);
  json_object_put(depths);
  line->first_current = line->count;
  for (int i = 0; i < sides->head.count; i++) line->runs[line->count++] = sides->head.runs[i];
  return true;
}

json_object *lineage_other_branches(const run_set *head) {
  char *text = hash_of(head) ? GIT_OUTPUT("rev-list", "--all", "--not", hash_of(head), "--") : NULL;
  json_object *commits = text ? json_object_new_object() : NULL;
  for (char *rest = text, *commit; (commit = strsep(&rest, "\n"));) {
    if (*commit) json_set_bool(commits, commit, true);
  }
  free(text);
  return commits;
}
