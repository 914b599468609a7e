#include "harness/run/check/witness.h"

#include <strings.h>

#include "harness/base/text.h"

static bool is_baseline(const kernel *self) { return self->api->role == HR_ROLE_BASELINE; }

/* Kernels of one origin share code, and so may share a fault. */
static bool are_independent(const kernel *a, const kernel *b) {
  return is_baseline(a) != is_baseline(b) || a->from_plugin != b->from_plugin;
}

/* Higher is better, and 0 will not do. */
static int trust_in(const kernel *other, const witness_search *search, const kernel *candidate) {
  if (*search->witnesses) return other != candidate && registry_selects(search->witnesses, other);
  if (!are_independent(other, candidate)) return 0;
  const bool selected = registry_selects(search->names, other);
  if (other->from_plugin) return selected || is_baseline(other);
  if (is_baseline(other)) return 4;
  return selected ? 3 : other->api->role == HR_ROLE_KERNEL ? 2 : 0;
}

const kernel *witness_choose(witness *self, const witness_search *search, const kernel *candidate) {
  const registry *all = search->kernels;
  const kernel *best = NULL;
  int best_trust = 0;
  int refused_trust = 0;
  TEXT_SET(self->absence, "%s has no independent kernel to compare them with", candidate->api->op);
  for (const kernel *other = all->items; other < all->items + all->count; other++) {
    const int trust = trust_in(other, search, candidate);
    if (trust <= best_trust || strcasecmp(other->api->op, candidate->api->op) != 0) {
      continue;
    }
    launch_plan plan;
    hr_reason reason;
    const hr_status status =
        kernel_supports(other, search->problem, search->limits, &plan, &reason);
    launch_plan_free(&plan);
    if (status == HR_OK) {
      best = other;
      best_trust = trust;
    } else if (trust > refused_trust) {
      refused_trust = trust;
      TEXT_SET(self->absence, "%s cannot run to be compared: %s", other->api->name, reason.text);
    }
  }
  return best;
}

void witness_keep(witness *self, const kernel *ran, workload *whole) {
  self->kernel = workload_swap_outputs(whole, &self->outputs) ? ran : NULL;
  if (!self->kernel) TEXT_SET(self->absence, "the host has no memory for a second output");
}

void witness_free(witness *self) { workload_free_spare(&self->outputs); }
