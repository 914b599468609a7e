#include "harness/run/bits/recordings.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "harness/base/array.h"
#include "harness/base/file_guard.h"
#include "harness/base/text.h"
#include "harness/base/tsv.h"
#include "harness/cases/tensor/safetensors.h"

enum { MAX_ROWS = 1000000 };

enum { FILE_NAME, CC, INPUT, ACCUMULATOR, INSTRUCTION, COLUMN_COUNT };
static const char *const column_names[] = {"file", "cc", "input", "accumulator", "instruction"};

typedef struct {
  const char *folder;
  bool has_heading;
  int columns[COLUMN_COUNT];
  recording_list *list;
} reader;

static bool read_heading(reader *self, const tsv_row *row, diagnostic *error) {
  self->has_heading = true;
  for (int i = 0; i < COLUMN_COUNT; i++) {
    self->columns[i] = text_find(row->cells, column_names[i]);
    if (self->columns[i] < 0)
      return bad_input(error, "no tab-separated column is headed '%s'", column_names[i]);
  }
  return true;
}

/* `like` is the tensor whose rows it must have, if any. */
static const safetensors_entry *find_tensor(const safetensors *file, const char *name, int rank,
                                            const number_format *format,
                                            const safetensors_entry *like, diagnostic *error) {
  const safetensors_entry *entry = safetensors_find(file, name);
  if (!entry) {
    diagnostic_set(error, EXIT_BAD_INPUT, "it has no tensor '%s'", name);
  } else if (entry->type->kind != 'u' || entry->type->bytes != format->bytes) {
    diagnostic_set(error, EXIT_BAD_INPUT, "tensor '%s' is %s; the bits of %s are U%d", name,
                   entry->type->name, format->name, 8 * format->bytes);
  } else if (entry->rank != rank) {
    diagnostic_set(error, EXIT_BAD_INPUT, "tensor '%s' has %d dimensions; it needs %d", name,
                   entry->rank, rank);
  } else if (like && memcmp(entry->shape, like->shape, rank * sizeof *entry->shape) != 0) {
    diagnostic_set(error, EXIT_BAD_INPUT, "the shapes of '%s' and '%s' disagree", like->name, name);
  } else {
    return entry;
  }
  return NULL;
}

static const safetensors_entry *find_sums(const safetensors *file, char letter,
                                          const number_format *format, const safetensors_entry *a,
                                          diagnostic *error) {
  char name[16];
  TEXT_SET(name, "%c_%s", letter, format->name);
  return find_tensor(file, name, 1, format, a, error);
}

static bool take_tensors(const safetensors *file, recording *into, diagnostic *error) {
  const safetensors_entry *a = find_tensor(file, "a", 2, into->input, NULL, error);
  const safetensors_entry *b = a ? find_tensor(file, "b", 2, into->input, a, error) : NULL;
  const safetensors_entry *c = b ? find_sums(file, 'c', into->accumulator, a, error) : NULL;
  const safetensors_entry *d = c ? find_sums(file, 'd', into->accumulator, a, error) : NULL;
  if (!d) return false;
  if (!a->count || a->shape[0] > MAX_ROWS)
    return bad_input(error, "it must hold from 1 to %d dot products", MAX_ROWS);
  const size_t row_bytes = (size_t)a->shape[1] * into->input->bytes;
  if (row_bytes > DOT_BYTES) {
    TEXT_SET(into->not_understood, "no instruction takes %ld products of %s", a->shape[1],
             into->input->name);
    return true;
  }
  into->count = (int)a->shape[0];
  into->k = (int)a->shape[1];
  into->dots = calloc(into->count, sizeof *into->dots);
  into->results = calloc(into->count, sizeof *into->results);
  if (!into->dots || !into->results) return out_of_memory(error);
  for (int i = 0; i < into->count; i++) {
    memcpy(into->dots[i].a, (const char *)a->data + i * row_bytes, row_bytes);
    memcpy(into->dots[i].b, (const char *)b->data + i * row_bytes, row_bytes);
    into->dots[i].c = dot_get(c->data, into->accumulator, i);
    into->results[i] = dot_get(d->data, into->accumulator, i);
  }
  return true;
}

static bool read_file(const char *folder, recording *into, diagnostic *error) {
  char path[PATH_MAX];
  TEXT_SET(path, "%s/%s", folder, into->file);
  safetensors file;
  if (!safetensors_read(path, &file, error)) return false;
  const bool ok = take_tensors(&file, into, error) || failed_at(error, "%s", path);
  safetensors_free(&file);
  return ok;
}

/* A spreadsheet saves 9.0 as 9. */
static bool parse_cc(const char *text, int *cc, diagnostic *error) {
  double value = 0;
  if (!text_to_real(text, &value) || value < 1 || value >= 50)
    return bad_input(error, "cc: '%.100s' is not a compute capability, such as 8.6", text);
  *cc = (int)lround(10 * value);
  return true;
}

static bool identify(const char *const *cells, recording *into) {
  const int family = text_find(instruction_family_names, cells[INSTRUCTION]);
  into->input = format_find(cells[INPUT]);
  into->accumulator = format_find(cells[ACCUMULATOR]);
  for (int i = 0; i < tensor_instruction_count; i++) {
    const tensor_instruction *known = &tensor_instructions[i];
    if ((int)known->family == family && known->input == into->input &&
        known->accumulator == into->accumulator) {
      into->family = known->family;
      return true;
    }
  }
  TEXT_SET(into->not_understood, "%.40s of %.40s into %.40s is not a known instruction",
           cells[INSTRUCTION], cells[INPUT], cells[ACCUMULATOR]);
  return false;
}

static bool read_row(const tsv_row *row, void *data, diagnostic *error) {
  reader *self = data;
  if (!self->has_heading) return read_heading(self, row, error);
  const char *cells[COLUMN_COUNT];
  for (int i = 0; i < COLUMN_COUNT; i++) {
    cells[i] = row->cells[self->columns[i]];
    if (!cells[i] || !*cells[i]) return bad_input(error, "%s: it is empty", column_names[i]);
  }
  recording *added = ARRAY_APPEND(self->list->items, self->list->count, error);
  if (!added || !parse_cc(cells[CC], &added->cc, error)) return false;
  TEXT_SET(added->file, "%s", cells[FILE_NAME]);
  return !identify(cells, added) || read_file(self->folder, added, error);
}

static int is_tensor_file(const struct dirent *entry) {
  const char *extension = strrchr(entry->d_name, '.');
  return entry->d_name[0] != '.' && extension && strcasecmp(extension, ".safetensors") == 0;
}

static bool add_if_unlisted(const char *file, recording_list *list, diagnostic *error) {
  for (int i = 0; i < list->count; i++) {
    if (strcmp(list->items[i].file, file) == 0) return true;
  }
  recording *added = ARRAY_APPEND(list->items, list->count, error);
  if (!added) return false;
  TEXT_SET(added->file, "%s", file);
  TEXT_SET(added->not_understood, "index.tsv does not list it");
  return true;
}

static bool add_unlisted(const char *folder, recording_list *list, diagnostic *error) {
  struct dirent **entries = NULL;
  const int count = scandir(folder, &entries, is_tensor_file, alphasort);
  bool ok = count >= 0 || bad_input(error, "%s: %m", folder);
  for (int i = 0; i < count; i++) {
    ok = ok && add_if_unlisted(entries[i]->d_name, list, error);
    free(entries[i]);
  }
  free((void *)entries);
  return ok;
}

/* No output may replace a recording, even one that is not read. */
static bool guard_files(const char *folder, const recording_list *list, diagnostic *error) {
  for (int i = 0; i < list->count; i++) {
    char path[PATH_MAX];
    TEXT_SET(path, "%s/%s", folder, list->items[i].file);
    if (!file_guard_check_input(path, error)) return false;
  }
  return true;
}

bool recordings_read(const char *folder, recording_list *list, diagnostic *error) {
  char index[PATH_MAX];
  TEXT_SET(index, "%s/index.tsv", folder);
  reader self = {.folder = folder, .list = list};
  return tsv_read(index, read_row, &self, error) &&
         (list->count > 0 || bad_input(error, "%s: it lists no recording", index)) &&
         add_unlisted(folder, list, error) && guard_files(folder, list, error);
}

void recordings_free(recording_list *list) {
  for (int i = 0; i < list->count; i++) {
    free(list->items[i].dots);
    free(list->items[i].results);
  }
  free(list->items);
  *list = (recording_list){0};
}
