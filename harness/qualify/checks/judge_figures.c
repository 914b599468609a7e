#include <math.h>

#include "harness/base/text.h"
#include "harness/qualify/checks/judge.h"

enum { STEADY_PERCENT = 80 };

static void judge_without_limit(check *found, check_id id) {
  switch (id) {
    case CHECK_HOST_TO_DEVICE:
    case CHECK_DEVICE_TO_HOST:
    case CHECK_PEER_COPY:
      found->status = CHECK_PASSED; /* the data was right */
      TEXT_APPEND(found->detail,
                  "; the speed depends on the machine, and no profile gives a floor");
      break;
    case CHECK_PCIE_WIDTH:
    case CHECK_PCIE_GENERATION:
      found->status = CHECK_NOT_APPLICABLE;
      TEXT_APPEND(found->detail, "; it may be wired so, and no profile gives a floor");
      break;
    case CHECK_TEMPERATURE:
      found->status = CHECK_NOT_APPLICABLE;
      TEXT_APPEND(found->detail, "; the card gives no threshold, so only throttling is judged");
      break;
    default:
      found->status = CHECK_SKIPPED;
      TEXT_APPEND(found->detail, "; this model has no floor: give --profile or --known-good");
  }
}

/* A link that should be there and gave no figure has not met its floor. */
static void require_figure(card *record, check_id id, const profile *limits) {
  check *found = &record->checks[id];
  const profile_limit *given = profile_find(limits, record->identity.name, id);
  const bool settled = found->status == CHECK_PASSED || found->status == CHECK_NOT_APPLICABLE;
  if (!settled || !isnan(found->figure) || !given || given->value == 0) return;
  found->status = CHECK_SKIPPED;
  TEXT_APPEND(found->detail, "; so the floor of %g was not tested (%s)", given->value,
              given->source);
}

static void judge_figure(card *record, check_id id, const profile *limits) {
  check *found = &record->checks[id];
  const profile_limit *given = profile_find(limits, record->identity.name, id);
  if (isinf(found->figure)) {
    found->figure = NAN;
    check_set(found, CHECK_SKIPPED, "the card's clock gave the work no time");
    return;
  }
  if (check_kinds[id].bound == BOUND_ZERO) check_limit(found, 0, "");
  if (id == CHECK_STEADINESS) check_limit(found, STEADY_PERCENT, "Headroom's default");
  if (given) check_limit(found, given->value, given->source);
  if (isnan(found->limit)) {
    judge_without_limit(found, id);
    return;
  }
  const bool met =
      check_has_floor(id) ? found->figure >= found->limit : found->figure <= found->limit;
  found->status = met ? CHECK_PASSED : CHECK_FAILED;
  const bool is_speed = check_kinds[id].bound == BOUND_RATE || id == CHECK_STEADINESS;
  if (!met && is_speed && record->checks[CHECK_OTHER_PROCESSES].figure > 0) {
    found->status = CHECK_SKIPPED;
    TEXT_APPEND(found->detail, "; below its floor, but other processes were on the card");
  } else if (!met && is_speed && record->power_limit < record->default_power_limit) {
    TEXT_APPEND(found->detail, "; its power limit is %.0f W, of a default %.0f W",
                record->power_limit, record->default_power_limit);
  }
  if (id == CHECK_NVLINK && found->figure == 0 && found->limit == 0) {
    check_set(found, CHECK_NOT_APPLICABLE, "no link is connected");
  }
}

void judge_figures(card *record, const profile *limits, int like_cards) {
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    check *found = &record->checks[id];
    if (found->status == CHECK_PENDING) check_set(found, CHECK_SKIPPED, "it did not run");
    if (found->status == CHECK_MEASURED) judge_figure(record, id, limits);
    if (isnan(found->figure) || isnan(found->limit)) check_limit(found, NAN, "");
  }
  if (like_cards < 2) return;
  require_figure(record, CHECK_NVLINK, limits);
  require_figure(record, CHECK_PEER_COPY, limits);
}
