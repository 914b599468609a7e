#include "harness/cases/ops/plugin/plugin.h"

bool plugin_copy_struct(void *known, size_t known_size, const void *given, size_t given_size) {
  memset(known, 0, known_size);
  memcpy(known, given, given_size < known_size ? given_size : known_size);
  for (size_t at = known_size; at < given_size; at++) {
    if (((const char *)given)[at]) return false;
  }
  return true;
}
