/* Floors and ceilings by card model, each with its source. docs/qualification.md has the format. */
#ifndef HARNESS_QUALIFY_PROFILE_H
#define HARNESS_QUALIFY_PROFILE_H

#include <stdio.h>

#include "harness/base/diagnostic.h"
#include "harness/qualify/check.h"

typedef struct {
  char model[128];
  check_id check;
  double value;
  bool built_in;
  char source[sizeof((check *)0)->source];
} profile_limit;

/* A zeroed one is empty. A later limit overrides an earlier one. Free `limits`. */
typedef struct {
  int count;
  profile_limit *limits;
} profile;

bool profile_add(profile *self, const profile_limit *limit, diagnostic *error);
bool profile_add_text(profile *self, const char *origin, const char *text, diagnostic *error);
bool profile_add_file(profile *self, const char *path, diagnostic *error);
/* The files in profiles/, as they were at the build. */
bool profile_add_built_in(profile *self, diagnostic *error);

/* NULL where there is none. The model's letter case does not matter. */
const profile_limit *profile_find(const profile *self, const char *model, check_id id);

void profile_write(const profile *self, FILE *out);

#endif
