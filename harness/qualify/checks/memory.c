/* The pattern and address test. Each pass writes all the memory before it reads any back, so that
 * two addresses that lead to one cell are found, and the cache cannot stand in for the memory. */
#include <math.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/qualify/checks/card_session.h"

enum {
  CHUNK_BYTES = 1 << 30,
  SIMULATED_BYTES = 1 << 20,
  MIN_PASSES = 8,
  MIN_COVERED_PERCENT = 70, /* leaves room for the driver, and for a desktop on a small card */
  CONTROL_BYTES = 4096,
};

typedef struct {
  hr_address data;
  uint64_t bytes;
} chunk;

typedef struct {
  int count;
  chunk *chunks;
  uint64_t bytes, free_bytes, total_bytes;
} claim;

/* Each pattern is followed by its inverse. After the first four, random data alternates with a bit
 * that walks through each byte. */
static qualify_pattern pattern_of(int pass, const char **name) {
  const int index = pass / 2;
  const uint64_t inverse = pass % 2 ? UINT64_MAX : 0;
  if (index == 0) {
    *name = "address";
    return (qualify_pattern){inverse, PATTERN_ADDRESS, 0};
  }
  if (index % 2 && index != 1) {
    *name = "random";
    return (qualify_pattern){inverse, PATTERN_RANDOM, index};
  }
  *name = index == 1 ? "zeros and ones" : index == 2 ? "checkerboard" : "walking bit";
  const uint64_t byte = index == 1 ? 0 : index == 2 ? 0x55 : 1 << (index / 2 % 8);
  return (qualify_pattern){byte * 0x0101010101010101 ^ inverse, PATTERN_CONSTANT, 0};
}

static bool claim_memory(card_session *self, claim *held) {
  device *gpu = self->gpu;
  size_t free_bytes = SIMULATED_BYTES, total_bytes = SIMULATED_BYTES;
  if (!gpu->info.limits.simulated && !GPU_CALL(gpu, cuMemGetInfo, &free_bytes, &total_bytes)) {
    return false;
  }
  held->free_bytes = free_bytes;
  held->total_bytes = total_bytes;
  const uint64_t wanted = (free_bytes * 9 / 10 / 16 + 1) * 16;
  while (held->bytes < wanted) {
    chunk next = {.bytes = wanted - held->bytes < CHUNK_BYTES ? wanted - held->bytes : CHUNK_BYTES};
    if (!gpu->alloc(gpu, next.bytes, "the memory test", &next.data)) return false;
    chunk *added = ARRAY_PUSH(held->chunks, held->count);
    if (!added) {
      gpu->free(gpu, next.data);
      outcome_set(&gpu->failure, STATUS_UNCHECKED, FAULT_NONE, "out of host memory");
      return false;
    }
    *added = next;
    held->bytes += next.bytes;
  }
  return true;
}

static bool run_pass(card_session *self, const claim *held, qualify_pattern pattern,
                     qualify_faults *faults) {
  for (const chunk *at = held->chunks; at < held->chunks + held->count; at++) {
    if (!card_session_write_pattern(self, at->data, at->bytes, pattern)) return false;
  }
  for (const chunk *at = held->chunks; at < held->chunks + held->count; at++) {
    if (!card_session_verify_pattern(self, at->data, at->bytes, pattern, at->data)) return false;
  }
  return card_session_take_faults(self, faults);
}

static uint64_t offset_of(const claim *held, hr_address address) {
  uint64_t before = 0;
  for (const chunk *at = held->chunks; at < held->chunks + held->count; at++) {
    if (address - at->data < at->bytes) return before + address - at->data;
    before += at->bytes;
  }
  return before;
}

/* A check that cannot find a wrong word would pass any card, so it is shown some. */
static bool run_control(card_session *self, const chunk *first, qualify_pattern written) {
  const uint64_t bytes = first->bytes < CONTROL_BYTES ? first->bytes : CONTROL_BYTES;
  qualify_faults faults;
  written.mask = ~written.mask;
  if (!card_session_verify_pattern(self, first->data, bytes, written, first->data) ||
      !card_session_take_faults(self, &faults)) {
    return false;
  }
  if (faults.words == bytes / 8) return true;
  outcome_set(&self->gpu->failure, STATUS_UNCHECKED, FAULT_NONE,
              "the test cannot be trusted: it found %llu of %lu words that were wrong on purpose",
              faults.words, bytes / 8);
  return false;
}

static void report_clean(card_session *self, const claim *held, int passes) {
  check *found = &self->checks[CHECK_MEMORY];
  if (self->gpu->info.limits.simulated) {
    check_measure(found, 0, "%d passes, over a sample", passes);
    return;
  }
  const double bytes = (double)held->bytes, covered = 100 * bytes / (double)held->total_bytes;
  const bool large = held->bytes >= 1 << 30;
  check_measure(found, 0, "%d passes over %.3g %s, %.0f%% of free memory and %.0f%% of the card's",
                passes, ldexp(bytes, large ? -30 : -20), large ? "GiB" : "MiB",
                100 * bytes / fmax((double)held->free_bytes, bytes), floor(covered));
  if (covered >= MIN_COVERED_PERCENT) return;
  found->status = CHECK_SKIPPED;
  TEXT_APPEND(found->detail, "; a pass needs %d%%, so stop what holds the rest",
              MIN_COVERED_PERCENT);
}

static bool run_passes(card_session *self, const claim *held, double end) {
  check *found = &self->checks[CHECK_MEMORY];
  const char *name = NULL;
  int pass = 0;
  for (; pass < MIN_PASSES || clock_seconds() < end; pass++) {
    qualify_faults faults;
    if (!run_pass(self, held, pattern_of(pass, &name), &faults)) return false;
    if (!faults.words) continue;
    check_measure(found, (double)faults.words,
                  "pass %d (%s) read bits 0x%016llx wrong, last in the word at offset 0x%lx",
                  pass + 1, name, faults.bits, offset_of(held, faults.last_address));
    return true;
  }
  if (!run_control(self, held->chunks, pattern_of(pass - 1, &name))) return false;
  report_clean(self, held, pass);
  return true;
}

bool memory_test(card_session *self) {
  claim held = {0};
  const bool simulated = self->gpu->info.limits.simulated;
  const double end = clock_seconds() + (simulated ? 0 : self->plan->memory_seconds);
  const bool ok = claim_memory(self, &held) && run_passes(self, &held, end);
  for (int i = 0; i < held.count; i++) self->gpu->free(self->gpu, held.chunks[i].data);
  free(held.chunks);
  return ok;
}
