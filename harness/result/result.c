#include "harness/result/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "harness/base/text.h"

const char *const result_status_names[] = {
    "pass", "wrong", "fault", "timeout", "unsupported", "not-built", "unchecked", "planned", NULL};

const char *const result_fault_names[] = {
    "",         "out-of-bounds", "misaligned",       "uninitialized", "race",
    "deadlock", "launch-limit",  "unsupported-arch", "crash",         NULL};

void outcome_set(result_outcome *outcome, result_status status, result_fault fault,
                 const char *format, ...) {
  char reason[2 * sizeof outcome->reason];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  outcome->status = status;
  outcome->fault = fault;
  TEXT_SET(outcome->reason, "%s", reason);
}

void result_set_identity(char *field, size_t size, const char *text) {
  enum { HASH_LENGTH = 17 };
  const size_t length = strlen(text);
  *field = '\0';
  text_append(field, length < size ? size : size - HASH_LENGTH, "%s", text);
  if (length >= size) text_append(field, size, "~%016lx", text_hash(TEXT_HASH_START, text, length));
}
