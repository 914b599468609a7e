/* The suites that are built into the binary, by name. */
#ifndef HARNESS_CASES_SUITE_SHIPPED_H
#define HARNESS_CASES_SUITE_SHIPPED_H

#include "harness/cases/suite/suite.h"

/* Reads a file, or, given a bare word that is no file, the shipped suite of that name. */
bool shipped_or_file_read(const char *word, suite *self, diagnostic *error);

#endif
