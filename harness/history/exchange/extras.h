/* The columns or keys of a row that are not Headroom's. One may be a remark, which is harmless; a
 * setting, such as a size, that tells rows of one name apart; or a sign that the row failed. */
#ifndef HARNESS_HISTORY_EXCHANGE_EXTRAS_H
#define HARNESS_HISTORY_EXCHANGE_EXTRAS_H

#include "harness/base/json.h"

typedef struct {
  const char *kind;      /* "column" or "key", for messages */
  json_object *settings; /* name to text, in the file's order; NULL if none. The caller frees it. */
  char failure[192];     /* as in "'Passed' says 'False'"; empty if nothing says that it failed */
  char other_unit[192];  /* the same for a unit of time other than microseconds */
} row_extras;

void extras_add(row_extras *extras, const char *name, const char *value);

bool extra_says_failure(const char *name, const char *value);

/* One spelling for a value that tools write as True or 1, and as 128 or 128.000. A new object. */
json_object *extra_plain_value(const char *text);

#endif
