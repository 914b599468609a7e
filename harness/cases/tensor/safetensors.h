/* Files in the safetensors format. */
#ifndef HARNESS_CASES_TENSOR_SAFETENSORS_H
#define HARNESS_CASES_TENSOR_SAFETENSORS_H

#include "harness/base/json.h"
#include "kernels/api/hr_tensor.h"

typedef struct {
  const char *name;
  int bytes;
  char kind;    /* 'f'loat, 'i'nteger or 'u'nsigned */
  int hr_dtype; /* -1 where kernels have no such type */
} safetensors_type;

const safetensors_type *safetensors_type_of(hr_dtype dtype);

enum { SAFETENSORS_MAX_RANK = 8 };

typedef struct {
  const char *name;
  const safetensors_type *type;
  int rank;
  int64_t shape[SAFETENSORS_MAX_RANK];
  int64_t count;
  void *data; /* dense, aligned, and owned by the file */
} safetensors_entry;

/* A zeroed one is empty, and ready for safetensors_add. */
typedef struct {
  int count;
  safetensors_entry *entries;
  json_object *header; /* owns the names of what was read */
} safetensors;

/* After a failure there is nothing to free. */
bool safetensors_parse(const char *bytes, size_t size, safetensors *file, diagnostic *error);
bool safetensors_read(const char *path, safetensors *file, diagnostic *error);
void safetensors_free(safetensors *file);

safetensors_entry *safetensors_find(const safetensors *file, const char *name);
/* NULL where the key is absent. */
const char *safetensors_metadata(const safetensors *file, const char *key);

static inline size_t safetensors_bytes(const safetensors_entry *entry) {
  return (size_t)entry->count * entry->type->bytes;
}

/* Adds a dense copy of a host view. `name` must outlive the file. */
bool safetensors_add(safetensors *file, const char *name, const hr_tensor *view, diagnostic *error);
bool safetensors_write(const safetensors *file, const char *path, diagnostic *error);

#endif
