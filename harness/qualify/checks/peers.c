#include "harness/qualify/checks/peers.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"

static int failing_partners(const check *pairs, int count, int index) {
  int partners = 0;
  for (int other = 0; other < count; other++) {
    partners += pairs[index * count + other].status == CHECK_FAILED ||
                pairs[other * count + index].status == CHECK_FAILED;
  }
  return partners;
}

/* A failure outweighs a skip, which outweighs the slowest copy. */
static bool is_worse(const check *pair, const check *worst) {
  if (!worst) return true;
  if (pair->status != worst->status) return pair->status < worst->status;
  return pair->figure < worst->figure || (isnan(worst->figure) && !isnan(pair->figure));
}

static bool are_alike(const shared_card *a, const shared_card *b) {
  return strcmp(a->info.identity.name, b->info.identity.name) == 0;
}

check peers_sum_up(const check *pairs, const shared_card *shared_cards, int count, int index) {
  const check *worst = NULL;
  int copies = 0, through_host = 0;
  for (int i = 0; i < count * count; i++) {
    const int from = i / count, to = i % count, other = from + to - index;
    if ((from != index && to != index) || pairs[i].status == CHECK_PENDING) continue;
    if (failing_partners(pairs, count, other) > 1 && failing_partners(pairs, count, index) == 1) {
      continue;
    }
    copies++;
    const bool verified = pairs[i].status == CHECK_MEASURED;
    through_host += verified && isnan(pairs[i].figure);
    /* A model's floor is for copies with its like, and not with the card that drives a display. */
    if (verified && !are_alike(&shared_cards[from], &shared_cards[to])) continue;
    if (is_worse(&pairs[i], worst)) worst = &pairs[i];
  }
  check sum = check_pending();
  if (!copies) {
    check_set(&sum, CHECK_SKIPPED, "no other sound card was left to copy with");
    return sum;
  }
  if (!worst || (worst->status == CHECK_MEASURED && isnan(worst->figure))) {
    check_set(&sum, CHECK_PASSED,
              "%d copies verified, %d through the host; it has no direct access to its own model",
              copies, through_host);
    return sum;
  }
  const char *from = shared_cards[(worst - pairs) / count].info.identity.id;
  const char *to = shared_cards[(worst - pairs) % count].info.identity.id;
  if (worst->status != CHECK_MEASURED) {
    check_set(&sum, worst->status, "%s to %s: %s", from, to, worst->detail);
  } else {
    check_measure(&sum, worst->figure,
                  "%d copies verified, %d through the host; the slowest direct one was %s to %s",
                  copies, through_host, from, to);
  }
  return sum;
}

static bool takes_part(const shared_card *on) {
  for (int id = 0; id < CHECK_COUNT; id++) {
    const check *found = &on->record.checks[id];
    const bool wrong = check_kinds[id].bound == BOUND_ZERO && found->figure > 0;
    if (found->status == CHECK_FAILED || wrong) return false;
  }
  return !on->info.limits.simulated && !on->watch.lost;
}

/* One pair at a time, so that pairs do not share links, and all in one process. */
static void copy_between_all(supervisor *parent, check *pairs) {
  const double end = schedule_end(&parent->plan, PHASE_PEERS);
  for (int i = 0; i < parent->count * parent->count; i++) {
    const assignment job = {&parent->probes[0], i / parent->count, i % parent->count};
    shared_card *from = &parent->shared_cards[job.card];
    from->peer_copy = check_pending();
    if (job.card != job.peer && takes_part(from) && takes_part(&parent->shared_cards[job.peer])) {
      supervisor_run(parent, PHASE_PEERS, &job, 1, end);
    }
    pairs[i] = from->peer_copy;
  }
  supervisor_stop_all(parent, parent->probes, PHASE_PEERS);
}

void peers_run(supervisor *parent) {
  static check pairs[CATALOG_MAX_DEVICES * CATALOG_MAX_DEVICES];
  int cards = 0;
  for (int i = 0; i < parent->count; i++) cards += !parent->shared_cards[i].info.limits.simulated;
  if (cards > 1) copy_between_all(parent, pairs);
  for (int i = 0; i < parent->count; i++) {
    shared_card *on = &parent->shared_cards[i];
    check *found = &on->record.checks[CHECK_PEER_COPY];
    if (cards < 2 || on->info.limits.simulated) {
      check_set(found, CHECK_NOT_APPLICABLE, "it needs two cards");
    } else if (!takes_part(on)) {
      check_set(found, CHECK_SKIPPED, "the card had already failed");
    } else {
      *found = peers_sum_up(pairs, parent->shared_cards, parent->count, i);
    }
  }
}
