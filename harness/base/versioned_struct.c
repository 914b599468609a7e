#include "harness/base/versioned_struct.h"

#include <string.h>

bool versioned_struct_copy(void *known, size_t known_size, const void *given, size_t given_size) {
  memset(known, 0, known_size);
  memcpy(known, given, given_size < known_size ? given_size : known_size);
  for (size_t at = known_size; at < given_size; at++) {
    if (((const char *)given)[at]) return false;
  }
  return true;
}
