#include "harness/history/report/sections/tally.h"

#include "harness/base/text.h"
#include "harness/history/report/plot.h"

tally_kind tally_kind_of(result_status status) {
  if (status == STATUS_PASS) return TALLY_PASSED;
  if (result_is_finding(status)) return TALLY_FAILED;
  return result_is_refusal(status) ? TALLY_REFUSED : TALLY_UNCHECKED;
}

tally_look tally_look_of(const tally *self) {
  static const char *const names[] = {"failed", "unchecked", "refused", "passed"};
  const int *counts = self->counts;
  tally_look look = {"plain", PLOT_GREY, PLOT_INK, "–", ""};
  if (counts[TALLY_FAILED]) {
    look = (tally_look){"bad", PLOT_VERMILION, "#FFFFFF", "", ""};
    TEXT_SET(look.sign, "✗ %d", counts[TALLY_FAILED]);
  } else if (counts[TALLY_UNCHECKED]) {
    look = (tally_look){"unsure", PLOT_YELLOW, PLOT_INK, "", ""};
    TEXT_SET(look.sign, "? %d", counts[TALLY_UNCHECKED]);
  } else if (counts[TALLY_PASSED] && counts[TALLY_REFUSED]) {
    look = (tally_look){"part", PLOT_SKY, PLOT_INK, "", ""};
    TEXT_SET(look.sign, "%d/%d", counts[TALLY_PASSED],
             counts[TALLY_PASSED] + counts[TALLY_REFUSED]);
  } else if (counts[TALLY_PASSED]) {
    look = (tally_look){"good", PLOT_BLUE, "#FFFFFF", "", ""};
    TEXT_SET(look.sign, "✓ %d", counts[TALLY_PASSED]);
  }
  for (int i = 0; i < TALLY_KINDS; i++) {
    if (counts[i]) TEXT_APPEND(look.words, "%s%d %s", *look.words ? ", " : "", counts[i], names[i]);
  }
  return look;
}
