#include "harness/cases/model/load.h"

#include <math.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/cases/ops/case.h"

enum { DEFAULT_LENGTH = 8192, MAX_LOADS = 100000 };

static const axis length_axis = {.name = "kv_len", .max = INT32_MAX};
static const axis format_axis = {
    .name = "kv_dtype",
    .kind = AXIS_CHOICE,
    .choices = (const char *const[]){"f16", "bf16", "e4m3", "e5m2", "packed", NULL}};
static const cache_format formats[] = {CACHE_16_BIT, CACHE_16_BIT, CACHE_8_BIT, CACHE_8_BIT,
                                       CACHE_PACKED};

bool loads_read(const model *of, const setting_group *arguments, load_list *loads,
                diagnostic *error) {
  enum { TP_AT, BATCH_AT, LENGTH_AT, FORMAT_AT, AXIS_COUNT };
  const axis *axes[] = {&tp_axis, &batch_axis, &length_axis, &format_axis};
  const setting *given[] = {group_find(arguments, "tp"), group_find(arguments, "batch"),
                            group_find(arguments, "kv_len")
                                ?: group_find(arguments, "seq_len") ?: group_find(arguments, "q_len"),
                            group_find(arguments, "kv_dtype")};
  double count = 1;
  for (int i = 0; i < AXIS_COUNT; i++) count *= given[i] ? given[i]->count : 1;
  if (count > MAX_LOADS) {
    return bad_input(error,
                     "tp, batch, kv_len and kv_dtype have %.0f combinations; the limit is %d",
                     count, MAX_LOADS);
  }
  for (int number = 0; number < count; number++) {
    double values[] = {1, 1, fmin(DEFAULT_LENGTH, of->context ?: DEFAULT_LENGTH), 0};
    for (int i = AXIS_COUNT - 1, rest = number; i >= 0; i--) {
      if (!given[i]) continue;
      if (!axis_parse(axes[i], given[i]->values[rest % given[i]->count], &values[i], error))
        return false;
      rest /= given[i]->count;
    }
    model_load *added = ARRAY_APPEND(loads->items, loads->count, error);
    if (!added) return false;
    *added = (model_load){values[TP_AT], values[BATCH_AT], values[LENGTH_AT],
                          formats[(int)values[FORMAT_AT]]};
  }
  return true;
}
