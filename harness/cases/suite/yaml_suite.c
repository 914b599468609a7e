#include "harness/cases/suite/yaml_suite.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/base/yaml_text.h"
#include "harness/cases/ops/case.h"
#include "harness/devices/backends/catalog.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_SCALAR_BYTES = 256 };

enum { NAME, CC, TOLERANCE, SWEEPS };
static const char *const keys[] = {"name", "cc", "tolerance", "sweeps", NULL};

typedef struct {
  yaml_document_t *document;
  int document_count;
  suite *suite;
  int line; /* of the node last reached, which is where an error lies */
  diagnostic *error;
} reader;

static yaml_node_t *reach(reader *self, int index) {
  yaml_node_t *node = yaml_document_get_node(self->document, index);
  self->line = (int)node->start_mark.line + 1;
  return node;
}

static bool read_scalar(reader *self, int index, const char *what, const char **text) {
  const yaml_node_t *node = reach(self, index);
  if (node->type != YAML_SCALAR_NODE)
    return bad_input(self->error, "%.100s must be a single value", what);
  if (node->data.scalar.length > MAX_SCALAR_BYTES) {
    return bad_input(self->error, "%.100s is longer than %d bytes", what, MAX_SCALAR_BYTES);
  }
  *text = (const char *)node->data.scalar.value;
  return true;
}

typedef struct {
  const int *begin, *end;
} node_list;

/* A list's items, or the node itself where it is no list. */
static node_list items_of(reader *self, const int *index) {
  const yaml_node_t *node = reach(self, *index);
  if (node->type != YAML_SEQUENCE_NODE) return (node_list){index, index + 1};
  return (node_list){node->data.sequence.items.start, node->data.sequence.items.top};
}

typedef bool pair_reader(reader *self, const char *key, const int *value, void *target);

static bool read_mapping(reader *self, int index, const char *what, pair_reader *read,
                         void *target) {
  const yaml_node_t *node = reach(self, index);
  if (node->type != YAML_MAPPING_NODE)
    return bad_input(self->error, "%s must be a mapping of `key: value`", what);
  setting_group seen = {0};
  bool ok = true;
  for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
       ok && pair < node->data.mapping.pairs.top; pair++) {
    const char *key = NULL;
    const setting *once =
        read_scalar(self, pair->key, "a key", &key) ? group_add(&seen, key, 0, self->error) : NULL;
    ok = once && read(self, once->name, &pair->value, target);
  }
  group_free(&seen);
  return ok;
}

static bool read_setting(reader *self, const char *key, const int *value, void *group) {
  setting *added = group_add(group, key, self->line, self->error);
  if (!added) return false;
  const node_list items = items_of(self, value);
  for (const int *item = items.begin; item < items.end; item++) {
    const char *text = NULL;
    if (!read_scalar(self, *item, key, &text) || !setting_add_value(added, text, self->error))
      return false;
  }
  return added->count > 0 || bad_input(self->error, "%.100s has an empty list", key);
}

static bool read_rows(reader *self, const int *value, group_list *rows) {
  const node_list items = items_of(self, value);
  for (const int *item = items.begin; item < items.end; item++) {
    reach(self, *item);
    setting_group *row = group_list_add(rows, self->line, self->error);
    if (!row || !read_mapping(self, *item, "a row of each or exclude", read_setting, row))
      return false;
    if (row->count == 0) return bad_input(self->error, "a row of each or exclude is empty");
  }
  return true;
}

static bool read_as(reader *self, int index, const axis *kind, double *value) {
  const char *text = NULL;
  return read_scalar(self, index, kind->name, &text) && axis_parse(kind, text, value, self->error);
}

static bool read_flag(reader *self, const char *key, int index, bool *flag) {
  double value = 0;
  if (!read_as(self, index, &(axis){.name = key, .kind = AXIS_BOOLEAN}, &value)) return false;
  *flag = value != 0;
  return true;
}

static bool read_sweep_key(reader *self, const char *key, const int *value, void *target) {
  sweep *added = target;
  if (strcmp(key, "each") == 0) return read_rows(self, value, &added->each);
  if (strcmp(key, "exclude") == 0) return read_rows(self, value, &added->exclude);
  if (strcmp(key, "gpu_only") == 0) return read_flag(self, key, *value, &added->gpu_only);
  if (strcmp(key, "overridable") == 0) return read_flag(self, key, *value, &added->overridable);
  if (strcmp(key, "gpu_memory_gb") == 0) {
    const axis size = {.name = key, .kind = AXIS_REAL, .max = 1e6};
    return read_as(self, *value, &size, &added->gpu_memory_gb);
  }
  return read_setting(self, key, value, &added->settings);
}

static bool read_sweeps(reader *self, const int *value) {
  const node_list items = items_of(self, value);
  for (const int *item = items.begin; item < items.end; item++) {
    sweep *added = suite_add_sweep(self->suite, self->error);
    if (!added) return false;
    reach(self, *item);
    added->settings.line = self->line;
    if (!read_mapping(self, *item, "a sweep", read_sweep_key, added)) return false;
  }
  return true;
}

static bool read_ccs(reader *self, const int *value) {
  const node_list items = items_of(self, value);
  if (items.end - items.begin > SUITE_MAX_CCS)
    return bad_input(self->error, "cc lists more than %d", SUITE_MAX_CCS);
  int *cc = self->suite->ccs;
  for (const int *item = items.begin; item < items.end; item++) {
    const char *text = NULL;
    if (!read_scalar(self, *item, "cc", &text) || !catalog_parse_cc(text, cc++, self->error))
      return false;
  }
  return true;
}

static bool read_suite_key(reader *self, const char *key, const int *value, void *unused) {
  static const axis factor = {.name = "tolerance", .kind = AXIS_REAL, .min = 0.01, .max = 1000};
  const char *name = NULL;
  (void)unused;
  switch (text_find(keys, key)) {
    case CC: return read_ccs(self, value);
    case TOLERANCE: return read_as(self, *value, &factor, &self->suite->tolerance);
    case SWEEPS: return read_sweeps(self, value);
    case NAME:
      if (!read_scalar(self, *value, key, &name)) return false;
      TEXT_SET(self->suite->name, "%s", name);
      return true;
    default:
      diagnostic_set(self->error, EXIT_BAD_INPUT, "unknown key '%.100s'", key);
      text_append_suggestion(self->error->text, sizeof self->error->text, keys, key);
      return false;
  }
}

static bool read_document(yaml_document_t *document, void *data, diagnostic *error) {
  reader *self = data;
  if (self->document_count++) {
    return bad_input(error, "a second YAML document; a file holds one suite");
  }
  self->document = document;
  return read_mapping(self, 1, "a suite", read_suite_key, NULL);
}

bool yaml_suite_parse(const char *origin, const char *text, size_t bytes, suite *self,
                      diagnostic *error) {
  reader state = {.suite = self, .error = error};
  self->origin = origin;
  if (!yaml_text_read(text, bytes, &(yaml_text_reader){keys, read_document, &state, &state.line},
                      error)) {
    return failed_at(error, "%s:%d", origin, state.line);
  }
  return self->count > 0 || bad_input(error, "%s:1: the suite has no sweeps", origin);
}

bool yaml_suite_read(const char *path, suite *self, diagnostic *error) {
  file_contents contents;
  if (!file_read_text(path, MAX_FILE_BYTES, &contents, error)) return false;
  const bool ok = yaml_suite_parse(path, contents.data, contents.bytes, self, error);
  free(contents.data);
  return ok;
}
