/* Suites in YAML. docs/suites.md gives the format. */
#ifndef HARNESS_CASES_SUITE_YAML_SUITE_H
#define HARNESS_CASES_SUITE_YAML_SUITE_H

#include <stddef.h>

#include "harness/cases/suite/suite.h"

/* Both fill a zeroed suite, which needs suite_free even after a failure. */
bool yaml_suite_parse(const char *origin, const char *text, size_t bytes, suite *self,
                      diagnostic *error);
bool yaml_suite_read(const char *path, suite *self, diagnostic *error);

#endif
