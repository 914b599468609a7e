/* A quick hash for large contents, such as a binary. It tells a change, and resists no forger. */
#ifndef HARNESS_BASE_HASH_H
#define HARNESS_BASE_HASH_H

#include <string.h>

#include "harness/base/random.h"

/* Start from 0, and pass the result back in to go on. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes) {
  const char *next = data;
  uint64_t word = 0;
  for (size_t i = 0; i < bytes / sizeof word; i++, next += sizeof word) {
    memcpy(&word, next, sizeof word);
    hash = random_bits(hash, word);
  }
  word = 0;
  memcpy(&word, next, bytes % sizeof word);
  return random_bits(random_bits(hash, word), bytes);
}

#endif
