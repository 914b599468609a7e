#include "harness/result/output/warnings.h"

#include "harness/base/text.h"
#include "harness/result/list.h"

static void write_warning(FILE *out, const char *kind, const char *text) {
  fprintf(out, "%s: ", kind);
  text_write_line(out, text);
  fputc('\n', out);
}

static void warn_once(json_object **printed, const char *key, const char *kind, const char *text) {
  if (json_get(*printed, key)) return;
  if (!*printed) *printed = json_object_new_object();
  json_set_bool(*printed, key, true);
  fflush(stdout);
  write_warning(stderr, kind, text);
}

void warn_of_hazard(warning_log *self, const char *message) {
  char key[32];
  TEXT_SET(key, "%lx", result_hazard_key(message));
  warn_once(&self->hazards, key, "hazard", message);
}

void warn_of_suppression(warning_log *self, const char *text) {
  warn_once(&self->suppressions, text, "suppressed", text);
}

bool warned_of_suppression(const warning_log *self, const char *text) {
  return json_get(self->suppressions, text);
}

static void warn_of_each(warning_log *self, const char *list,
                         void (*warn)(warning_log *self, const char *text)) {
  if (!*list) return;
  json_object *items = result_list_read(list);
  for (size_t i = 0; i < json_object_array_length(items); i++)
    warn(self, result_list_item(items, i));
  json_object_put(items);
}

void warn_of_row(warning_log *self, const result *row) {
  warn_of_each(self, row->hazards, warn_of_hazard);
  warn_of_each(self, row->suppressed, warn_of_suppression);
}

void warning_log_free(warning_log *self) {
  json_object_put(self->hazards);
  json_object_put(self->suppressions);
}

static void write_each(FILE *out, const char *kind, const char *list) {
  json_object *items = result_list_read(list);
  for (size_t i = 0; i < json_object_array_length(items); i++)
    write_warning(out, kind, result_list_item(items, i));
  json_object_put(items);
}

char *warnings_text(const result *row) {
  char *text = NULL;
  size_t bytes = 0;
  FILE *out = *row->hazards || *row->suppressed ? open_memstream(&text, &bytes) : NULL;
  if (!out) return NULL;
  write_each(out, "hazard", row->hazards);
  write_each(out, "suppressed", row->suppressed);
  fclose(out);
  return text;
}
