#include "harness/run/bits/format.h"

#include <strings.h>

#include "harness/base/text.h"

const number_format format_f32 = {"f32", 4, 8, 23, 0, true};
const number_format format_tf32 = {"tf32", 4, 8, 10, 13, true};
const number_format format_f16 = {"f16", 2, 5, 10, 0, true};
const number_format format_bf16 = {"bf16", 2, 8, 7, 0, true};
const number_format format_e4m3 = {"e4m3", 1, 4, 3, 0, false};
const number_format format_e5m2 = {"e5m2", 1, 5, 2, 0, true};

const number_format *format_find(const char *name) {
  static const number_format *const all[] = {&format_f32,  &format_tf32, &format_f16,
                                             &format_bf16, &format_e4m3, &format_e5m2};
  for (int i = 0; i < COUNT_OF(all); i++) {
    if (strcasecmp(all[i]->name, name) == 0) return all[i];
  }
  return NULL;
}
