#include "harness/qualify/profile.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/file.h"
#include "harness/base/text.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_MODELS = 16, MAX_LIMITS = 100000 };

extern const char *const qualify_profiles[];

typedef struct {
  profile *into;
  const char *origin;
  int line;
  int model_count;
  const char *models[MAX_MODELS]; /* of the section being read */
} reader;

bool profile_add(profile *self, const profile_limit *limit, diagnostic *error) {
  if (self->count == MAX_LIMITS) return bad_input(error, "more than %d limits", MAX_LIMITS);
  profile_limit *added = ARRAY_APPEND(self->limits, self->count, error);
  if (added) *added = *limit;
  return added != NULL;
}

static char *trim(char *text) {
  while (isspace((unsigned char)*text)) text++;
  for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) *--end = 0;
  return text;
}

static bool read_heading(reader *self, char *text, diagnostic *error) {
  char *end = text + strlen(text) - 1;
  if (*end != ']') return bad_input(error, "a heading ends with ]");
  *end = '\0';
  self->model_count = 0;
  for (char *rest = text + 1, *model; (model = strsep(&rest, "|"));) {
    if (self->model_count == MAX_MODELS) return bad_input(error, "over %d models", MAX_MODELS);
    self->models[self->model_count++] = model = trim(model);
    if (!*model) return bad_input(error, "a model's name is empty");
  }
  return true;
}

static bool find_adjustable(const char *name, check_id *id, diagnostic *error) {
  const int found = check_find(name);
  *id = found;
  if (found >= 0) {
    return check_kinds[found].bound >= BOUND_CEILING ||
           bad_input(error, "%s has no limit that a profile may set", name);
  }
  const char *names[CHECK_COUNT + 1] = {0};
  for (int i = 0, count = 0; i < CHECK_COUNT; i++) {
    if (check_kinds[i].bound >= BOUND_CEILING) names[count++] = check_kinds[i].name;
  }
  diagnostic_set(error, EXIT_BAD_INPUT, "unknown check '%.60s'", name);
  text_append_suggestion(error->text, sizeof error->text, names, name);
  return false;
}

static bool read_limit(reader *self, char *text, const char *source, diagnostic *error) {
  char *names = strsep(&text, "=");
  profile_limit limit = {0};
  if (!text) return bad_input(error, "expected [MODEL], or CHECK = NUMBER # SOURCE");
  if (!self->model_count) return bad_input(error, "a limit comes before any [MODEL] heading");
  if (!text_to_real(text, &limit.value) || !isfinite(limit.value) || limit.value < 0) {
    return bad_input(error, "'%.40s' is not a number of 0 or more", trim(text));
  }
  if (*source) {
    TEXT_SET(limit.source, "%s", source);
  } else {
    TEXT_SET(limit.source, "%s:%d", self->origin, self->line);
  }
  for (char *name; (name = strsep(&names, ","));) {
    if (!find_adjustable(trim(name), &limit.check, error)) return false;
    for (int i = 0; i < self->model_count; i++) {
      TEXT_SET(limit.model, "%s", self->models[i]);
      if (!profile_add(self->into, &limit, error)) return false;
    }
  }
  return true;
}

static bool read_line(reader *self, char *line, diagnostic *error) {
  char *text = trim(strsep(&line, "#"));
  if (!*text) return true;
  return *text == '[' ? read_heading(self, text, error)
                      : read_limit(self, text, line ? trim(line) : "", error);
}

bool profile_add_text(profile *self, const char *origin, const char *text, diagnostic *error) {
  reader state = {.into = self, .origin = origin};
  const int before = self->count;
  char *copy = strdup(text);
  if (!copy) return out_of_memory(error);
  bool ok = true;
  for (char *rest = copy, *line; ok && (line = strsep(&rest, "\n"));) {
    state.line++;
    ok = read_line(&state, line, error) || failed_at(error, "%s:%d", origin, state.line);
  }
  free(copy);
  return ok && (self->count > before || bad_input(error, "%s sets no limit", origin));
}

bool profile_add_file(profile *self, const char *path, diagnostic *error) {
  file_contents file;
  if (!file_read_text(path, MAX_FILE_BYTES, &file, error)) return false;
  const bool ok = strlen(file.data) == file.bytes
                      ? profile_add_text(self, path, file.data, error)
                      : bad_input(error, "%s holds NUL bytes; save it as UTF-8", path);
  free(file.data);
  return ok;
}

bool profile_add_built_in(profile *self, diagnostic *error) {
  const int before = self->count;
  for (const char *const *text = qualify_profiles; *text; text++) {
    if (!profile_add_text(self, "a file in profiles/", *text, error)) return false;
  }
  for (int i = before; i < self->count; i++) self->limits[i].built_in = true;
  return true;
}

const profile_limit *profile_find(const profile *self, const char *model, check_id id) {
  for (int i = self->count - 1; i >= 0; i--) {
    const profile_limit *limit = &self->limits[i];
    if (limit->check == id && strcasecmp(limit->model, model) == 0) return limit;
  }
  return NULL;
}

void profile_write(const profile *self, FILE *out) {
  for (int i = 0; i < self->count; i++) {
    const profile_limit *limit = &self->limits[i];
    if (i == 0 || strcmp(limit->model, limit[-1].model) != 0) {
      fputs(i ? "\n[" : "[", out);
      text_write_line(out, limit->model);
      fputs("]\n", out);
    }
    fprintf(out, "%s = %.5g  # ", check_kinds[limit->check].name, limit->value);
    text_write_line(out, limit->source);
    fputc('\n', out);
  }
}
