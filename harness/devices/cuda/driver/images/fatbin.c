/* NVIDIA does not document the layout; tests/exec checks it against what nvcc writes. */
#include "harness/devices/cuda/driver/images/fatbin.h"

#include <limits.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "kernels/common/architectures.h"

#define FATBIN_MAGIC UINT32_C(0xba55ed50)

typedef struct __attribute__((packed)) {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t bytes;
} fatbin_header;

typedef struct __attribute__((packed)) {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t packed_bytes, options_offset;
  uint16_t minor, major;
  uint32_t cc, name_offset, name_bytes;
  uint64_t flags, reserved, unpacked_bytes;
} entry_header;

enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_ARCH_ONLY = 0x100000, FLAG_FAMILY = 0x200000 };

static const char *contents_of(const entry_header *entry) {
  return (const char *)entry + entry->header_bytes;
}

size_t fatbin_bytes(const void *fatbin) {
  fatbin_header header = {.magic = FATBIN_MAGIC};
  if (strncmp(fatbin, (const char *)&header, sizeof header.magic) != 0) return 0;
  memcpy(&header, fatbin, sizeof header);
  return header.header_bytes + header.bytes;
}

const char *fatbin_search(const char *start, const char *end) {
  const fatbin_header wanted = {FATBIN_MAGIC, 1, sizeof wanted, 0};
  for (; (start = memmem(start, end - start, &wanted, offsetof(fatbin_header, bytes))); start++) {
    const size_t room = end - start;
    if (room >= sizeof wanted && ((const fatbin_header *)start)->bytes <= room - sizeof wanted)
      return start;
  }
  return NULL;
}

bool fatbin_next(const void *fatbin, fatbin_image *image) {
  const fatbin_header *header = fatbin;
  if (header->magic != FATBIN_MAGIC) return false;
  const char *first = (const char *)fatbin + header->header_bytes;
  for (const entry_header *entry = image->entry;;) {
    const char *next = entry ? contents_of(entry) + entry->padded_bytes : first;
    if (next + sizeof *entry > first + header->bytes) return false;
    entry = (const entry_header *)next;
    const size_t room = first + header->bytes - next;
    if (entry->header_bytes < sizeof *entry || entry->header_bytes > room ||
        entry->padded_bytes > room - entry->header_bytes)
      return false;
    if (entry->kind != FATBIN_PTX && entry->kind != FATBIN_CUBIN && entry->kind != FATBIN_LTO)
      continue;
    *image = (fatbin_image){entry->kind, (int)entry->cc, 0, entry};
    if (entry->flags & FLAG_FAMILY) image->suffix = 'f';
    if (entry->flags & FLAG_ARCH_ONLY) image->suffix = 'a';
    return true;
  }
}

bool fatbin_runs_on(const fatbin_image *image, int cc) {
  /* Machine code never leaves its family. */
  const bool is_plain_cubin = image->kind == FATBIN_CUBIN && !image->suffix;
  return architecture_runs_target(cc, image->cc, (char)(is_plain_cubin ? 'f' : image->suffix));
}

static int preference(const fatbin_image *image) {
  return 3 * image->cc + (image->suffix != 0) + (image->suffix == 'a');
}

bool fatbin_choose(const void *fatbin, fatbin_kind kind, int cc, fatbin_image *chosen) {
  *chosen = (fatbin_image){0};
  for (fatbin_image image = {0}; fatbin_next(fatbin, &image);) {
    if (image.kind == kind && fatbin_runs_on(&image, cc) && preference(&image) > preference(chosen))
      *chosen = image;
  }
  return chosen->entry != NULL;
}

fatbin_names fatbin_list(const void *fatbin) {
  static const char *const prefixes[] = {
      [FATBIN_PTX] = "compute", [FATBIN_CUBIN] = "sm", [FATBIN_LTO] = "lto"};
  fatbin_names names = {""};
  size_t used = 0;
  for (fatbin_image image = {0}; fatbin_next(fatbin, &image) && used < sizeof names.text;) {
    used += snprintf(names.text + used, sizeof names.text - used, " %s_%d%.1s",
                     prefixes[image.kind], image.cc, &image.suffix);
  }
  return names;
}

const char *fatbin_sources(const fatbin_image *image, int *length) {
  const entry_header *entry = image->entry;
  const bool fits = (uint64_t)entry->name_offset + entry->name_bytes <= entry->header_bytes;
  *length = fits ? (int)entry->name_bytes : 0;
  return (const char *)entry + (fits ? entry->name_offset : 0);
}

char *fatbin_unpack(const fatbin_image *image, size_t *bytes) {
  const entry_header *entry = image->entry;
  const char *packed = contents_of(entry);
  *bytes = entry->flags & (FLAG_ZSTD | FLAG_LZ4) ? entry->unpacked_bytes : entry->padded_bytes;
  char *contents = calloc(1, *bytes + 1);
  if (!contents) return NULL;
  size_t done = *bytes;
  if (entry->flags & FLAG_ZSTD) {
    done = ZSTD_decompress(contents, *bytes, packed, entry->packed_bytes);
  } else if (entry->flags & FLAG_LZ4) { /* what --compress-mode=speed writes */
    const bool fits = *bytes <= INT_MAX && entry->packed_bytes <= INT_MAX;
    done = fits ? LZ4_decompress_safe(packed, contents, (int)entry->packed_bytes, (int)*bytes) : -1;
  } else {
    memcpy(contents, packed, *bytes);
  }
  if (done == *bytes) return contents;
  free(contents);
  return NULL;
}
