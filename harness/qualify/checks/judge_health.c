#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/qualify/checks/judge.h"

enum { REPLAYS_A_MINUTE = 8, THROTTLED_PERCENT = 1, MIN_LOAD_SAMPLES = 5 };

#define DEFAULT_SOURCE "Headroom's default"

static bool is_watched(check_id id) {
  return id <= CHECK_NVLINK || id == CHECK_THROTTLING || id == CHECK_TEMPERATURE;
}

static bool is_mig(const watch_log *log) { return log->before[HEALTH_MIG].value > 0; }

static void skip_for(check *found, nvmlReturn_t code) {
  check_set(found, CHECK_SKIPPED, "NVML gave no answer: %s",
            nvml.nvmlErrorString ? nvml.nvmlErrorString(code) : "an error");
}

/* Whether an item was read before and after. If not, settles the check. `absent` is why a card
 * might not have the item at all, or NULL if every card should. */
static bool was_read(const watch_log *log, health_item item, const char *absent, check *found) {
  const nvmlReturn_t before = log->before[item].code;
  if (before == NVML_ERROR_NOT_SUPPORTED && absent && !is_mig(log)) {
    check_set(found, CHECK_NOT_APPLICABLE, "%s", absent);
  } else if (before != NVML_SUCCESS) {
    skip_for(found, before);
  } else if (!log->finished || log->lost) {
    check_set(found, CHECK_SKIPPED, "it could not be read afterwards");
  } else if (log->after[item].code != NVML_SUCCESS) {
    skip_for(found, log->after[item].code);
  }
  return found->status == CHECK_PENDING;
}

static void measure_change(const watch_log *log, health_item item, double figure, check *found) {
  check_measure(found, figure, "%.0f before, %.0f after", log->before[item].value,
                log->after[item].value);
}

/* Measures how far a counter rose, over `divisor`. */
static void measure_rise(const watch_log *log, health_item item, double divisor, check *found) {
  const double rise = log->after[item].value - log->before[item].value;
  measure_change(log, item, rise >= 0 ? rise / divisor : NAN, found);
  if (rise >= 0) return;
  found->status = CHECK_SKIPPED;
  TEXT_APPEND(found->detail, "; the counter was reset during the run");
}

static void judge_identity(card *record, const watch_log *log) {
  check *found = &record->checks[CHECK_IDENTITY];
  TEXT_SET(record->serial, "%s", log->identity.serial);
  TEXT_SET(record->vbios, "%s", log->identity.vbios);
  record->power_limit = log->before[HEALTH_POWER_LIMIT].value;
  record->default_power_limit = log->before[HEALTH_DEFAULT_POWER_LIMIT].value;
  if (is_mig(log)) {
    check_set(found, CHECK_SKIPPED, "this is a MIG instance, so only a part of %s was tested",
              log->identity.uuid);
  } else if (strcmp(log->identity.uuid, record->identity.uuid) != 0) {
    check_set(found, CHECK_SKIPPED, "NVML has another UUID at this address, '%s'",
              log->identity.uuid);
  } else {
    check_set(found, CHECK_PASSED, "CUDA and NVML agree on its UUID");
  }
}

static void judge_processes(const watch_log *log, check *found) {
  if (!was_read(log, HEALTH_PROCESSES, NULL, found)) return;
  const double most = fmax(log->before[HEALTH_PROCESSES].value, log->after[HEALTH_PROCESSES].value);
  measure_change(log, HEALTH_PROCESSES, most, found);
  if (most == 0) return;
  /* That is no fault of the card's. */
  found->status = CHECK_SKIPPED;
  TEXT_APPEND(found->detail, "; stop them, since they hold memory and take time");
}

static void judge_memory_errors(const watch_log *log, check *checks) {
  static const char no_ecc[] = "the card has no ECC, or it is off";
  if (was_read(log, HEALTH_ECC_UNCORRECTED, no_ecc, &checks[CHECK_ECC_UNCORRECTED])) {
    const double most =
        fmax(log->before[HEALTH_ECC_UNCORRECTED].value, log->after[HEALTH_ECC_UNCORRECTED].value);
    measure_change(log, HEALTH_ECC_UNCORRECTED, most, &checks[CHECK_ECC_UNCORRECTED]);
  }
  if (was_read(log, HEALTH_ECC_CORRECTED, no_ecc, &checks[CHECK_ECC_CORRECTED])) {
    measure_rise(log, HEALTH_ECC_CORRECTED, 1, &checks[CHECK_ECC_CORRECTED]);
    check_limit(&checks[CHECK_ECC_CORRECTED], 0, DEFAULT_SOURCE);
  }
  check *rows = &checks[CHECK_REMAPPED_ROWS];
  if (!was_read(log, HEALTH_ROWS_PENDING, "the card does not remap or retire memory", rows)) return;
  if (log->after[HEALTH_ROWS_FAILED].value > 0) {
    check_set(rows, CHECK_FAILED, "a remapping has failed");
  } else if (log->after[HEALTH_ROWS_PENDING].value > 0) {
    check_set(rows, CHECK_FAILED, "bad memory awaits remapping; reset the card, and test it again");
  } else if (log->before[HEALTH_ROWS_REMAPPED].code == NVML_ERROR_NOT_SUPPORTED) {
    check_set(rows, CHECK_PASSED, "no page awaits retirement");
  } else if (was_read(log, HEALTH_ROWS_FAILED, NULL, rows) &&
             was_read(log, HEALTH_ROWS_REMAPPED, NULL, rows)) {
    measure_rise(log, HEALTH_ROWS_REMAPPED, 1, rows);
  }
}

static void judge_xids(const watch_log *log, check *found) {
  if (log->xid_count) {
    check_measure(found, (double)log->xid_count, "Xid");
    for (int i = 0; i < log->xid_count && i < WATCH_MAX_XIDS; i++) {
      TEXT_APPEND(found->detail, "%s %lu", i ? "," : "", log->xids[i]);
    }
    TEXT_APPEND(found->detail, "; the kernel's log has more");
  } else if (log->xid_code != NVML_SUCCESS) {
    skip_for(found, log->xid_code);
  } else if (!log->finished) {
    check_set(found, CHECK_SKIPPED, "they were not watched to the end");
  } else {
    check_measure(found, 0, "none during the run");
  }
}

/* Whether a sensor answered under load. If not, settles the check. */
static bool was_read_under_load(const card *record, const watch_log *log, health_item item,
                                double figure, check *found) {
  if (!was_read(log, item, NULL, found)) return false;
  if (isnan(record->load_start)) {
    check_set(found, CHECK_SKIPPED, "the card was never under load");
  } else if (isnan(figure)) {
    check_set(found, CHECK_SKIPPED, "NVML gave no reading under load");
  }
  return found->status == CHECK_PENDING;
}

/* A link below NVML's maximum may be as designed: an L4 is often wired at x8, and a GB10 reports
 * generation 1 x1 for a link that it does not use. Only a profile can say that it is too slow. */
static void compare_with_maximum(check *found, double most) {
  if (found->figure >= most && most > 0) {
    check_limit(found, most, "the most that NVML gives for this card and slot");
  } else if (most > 0) {
    TEXT_APPEND(found->detail, ", of a possible %.0f", most);
  }
}

/* An idle link slows down to save power, so it is judged under load. */
static void judge_pcie(card *record, const watch_log *log) {
  check *width = &record->checks[CHECK_PCIE_WIDTH];
  check *generation = &record->checks[CHECK_PCIE_GENERATION];
  check *replays = &record->checks[CHECK_PCIE_REPLAYS];
  const double highest = log->highest[HEALTH_PCIE_GENERATION];
  if (was_read_under_load(record, log, HEALTH_PCIE_WIDTH, log->width_under_load, width)) {
    check_measure(width, log->width_under_load, "x%.0f under load", log->width_under_load);
    compare_with_maximum(width, log->before[HEALTH_PCIE_MAX_WIDTH].value);
  }
  if (was_read_under_load(record, log, HEALTH_PCIE_GENERATION, highest, generation)) {
    check_measure(generation, highest, "the highest seen");
    compare_with_maximum(generation, log->before[HEALTH_PCIE_MAX_GENERATION].value);
  }
  if (was_read(log, HEALTH_PCIE_REPLAYS, NULL, replays)) {
    measure_rise(log, HEALTH_PCIE_REPLAYS, fmax(record->seconds / 60, 1), replays);
    check_limit(replays, REPLAYS_A_MINUTE, DEFAULT_SOURCE);
  }
}

static void judge_nvlink(const watch_log *log, int like_cards, check *found) {
  if (like_cards < 2) {
    check_set(found, CHECK_NOT_APPLICABLE, "it needs two cards of one model");
  } else if (was_read(log, HEALTH_NVLINKS_UP, "the card has no NVLink", found)) {
    measure_change(log, HEALTH_NVLINKS_UP, log->after[HEALTH_NVLINKS_UP].value, found);
    check_limit(found, log->before[HEALTH_NVLINKS_UP].value, "the links that were up at the start");
  }
}

static void judge_throttling(const watch_log *log, check *found) {
  if (!was_read(log, HEALTH_CLOCK_REASONS, NULL, found)) return;
  if (log->load_samples < MIN_LOAD_SAMPLES || log->load_samples < log->unanswered_samples) {
    check_set(found, CHECK_SKIPPED, "only %ld samples were taken under load", log->load_samples);
    if (log->unanswered_samples) {
      TEXT_APPEND(found->detail, "; NVML did not answer %ld more", log->unanswered_samples);
    }
    return;
  }
  /* A change of clocks can show as one sample of slowdown. */
  const int64_t throttled = log->throttled_samples > 1 ? log->throttled_samples : 0;
  check_measure(found, 100.0 * (double)throttled / (double)log->load_samples,
                "%ld of %ld samples under load", log->throttled_samples, log->load_samples);
  check_limit(found, THROTTLED_PERCENT, DEFAULT_SOURCE);
  if (throttled) TEXT_APPEND(found->detail, ", from %.1f s on", log->throttled_from);
  monitor_append_slowdowns(log->throttle_reasons, found->detail, sizeof found->detail);
}

static void judge_temperature(const card *record, const watch_log *log, check *found) {
  if (!was_read_under_load(record, log, HEALTH_CELSIUS, log->highest[HEALTH_CELSIUS], found))
    return;
  measure_change(log, HEALTH_CELSIUS, log->highest[HEALTH_CELSIUS], found);
  /* Cards that report margins in place of thresholds give 0, or a negative number, here. */
  const double slowdown = log->before[HEALTH_SLOWDOWN_CELSIUS].value;
  if (slowdown >= 60 && slowdown <= 150)
    check_limit(found, slowdown, "the card's slowdown threshold");
}

void judge_health(card *record, const watch_log *log, int like_cards) {
  check *checks = record->checks;
  if (!log->begun) {
    for (check_id id = 0; id < CHECK_COUNT; id++) {
      if (is_watched(id)) check_set(&checks[id], CHECK_SKIPPED, "%s", log->trouble);
    }
    if (log->lost) checks[CHECK_PRESENCE].status = CHECK_FAILED;
    return;
  }
  if (log->lost) {
    check_set(&checks[CHECK_PRESENCE], CHECK_FAILED, "%s", log->trouble);
  } else if (!log->finished) {
    check_set(&checks[CHECK_PRESENCE], CHECK_SKIPPED, "NVML stopped answering");
  } else {
    check_set(&checks[CHECK_PRESENCE], CHECK_PASSED, "it answered NVML from start to end");
  }
  judge_identity(record, log);
  judge_processes(log, &checks[CHECK_OTHER_PROCESSES]);
  judge_memory_errors(log, checks);
  judge_xids(log, &checks[CHECK_XID]);
  judge_pcie(record, log);
  judge_nvlink(log, like_cards, &checks[CHECK_NVLINK]);
  judge_throttling(log, &checks[CHECK_THROTTLING]);
  judge_temperature(record, log, &checks[CHECK_TEMPERATURE]);
}
