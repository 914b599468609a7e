/* JUnit XML, written as it comes. */
#ifndef HARNESS_RESULT_JUNIT_H
#define HARNESS_RESULT_JUNIT_H

#include <stdint.h>
#include <stdio.h>

typedef enum { JUNIT_PASSED, JUNIT_FAILURE, JUNIT_ERROR, JUNIT_SKIPPED, JUNIT_KINDS } junit_kind;

typedef struct {
  const char *group; /* the classname */
  const char *name;
  junit_kind kind;
  const char *type; /* these three are for a case that did not pass */
  const char *message;
  const char *details;
} junit_case;

/* `counts` is by kind. */
void junit_begin(FILE *stream, const char *suite, const int64_t counts[JUNIT_KINDS]);
void junit_add(FILE *stream, const junit_case *item);
/* `warnings` may be NULL. */
void junit_add_with_warnings(FILE *stream, const junit_case *item, const char *warnings);
void junit_end(FILE *stream);

/* Writes text that stays text in XML and HTML, inside an attribute or an element. */
void xml_write_text(FILE *stream, const char *text);

#endif
