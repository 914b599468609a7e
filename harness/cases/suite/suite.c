#include "harness/cases/suite/suite.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"

sweep *suite_add_sweep(suite *self, diagnostic *error) {
  return ARRAY_APPEND(self->sweeps, self->count, error);
}

setting_group *group_list_add(group_list *self, int line, diagnostic *error) {
  setting_group *added = ARRAY_APPEND(self->items, self->count, error);
  if (added) added->line = line;
  return added;
}

const setting *group_find(const setting_group *self, const char *name) {
  for (int i = 0; i < self->count; i++) {
    if (strcmp(self->items[i].name, name) == 0) return &self->items[i];
  }
  return NULL;
}

static bool has_room_for(const setting_group *self, const char *name, diagnostic *error) {
  if (!name) return out_of_memory(error);
  if (group_find(self, name)) return bad_input(error, "%.100s is given twice", name);
  return self->count < GROUP_MAX_SETTINGS || bad_input(error, "more settings than any op has axes");
}

setting *group_add(setting_group *self, const char *name, int line, diagnostic *error) {
  char *plain = strdup(name);
  for (char *at = plain; at && *at; at++)
    *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
  setting *added =
      has_room_for(self, plain, error) ? ARRAY_APPEND(self->items, self->count, error) : NULL;
  if (added) {
    *added = (setting){.name = plain, .line = line};
  } else {
    free(plain);
  }
  return added;
}

bool setting_add_value(setting *self, const char *text, diagnostic *error) {
  text += strspn(text, " \t");
  size_t length = strlen(text);
  while (length && isspace((unsigned char)text[length - 1])) length--;
  if (!length) return bad_input(error, "%.100s has an empty value", self->name);
  char **value = ARRAY_APPEND(self->values, self->count, error);
  return value && ((*value = strndup(text, length)) || out_of_memory(error));
}

bool group_add_argument(setting_group *self, const char *argument, diagnostic *error) {
  char *copy = strdup(argument);
  if (!copy) return out_of_memory(error);
  char *rest = copy;
  setting *added = group_add(self, strsep(&rest, "="), 0, error);
  bool ok = added != NULL;
  while (ok && rest) ok = setting_add_value(added, strsep(&rest, ","), error);
  free(copy);
  return ok;
}

static void setting_free(const setting *self) {
  for (int i = 0; i < self->count; i++) free(self->values[i]);
  free(self->values);
  free(self->name);
}

void group_remove(setting_group *self, const char *name) {
  const setting *found = group_find(self, name);
  if (!found) return;
  setting_free(found);
  self->items[found - self->items] = self->items[--self->count];
}

void group_free(setting_group *self) {
  for (int i = 0; i < self->count; i++) setting_free(&self->items[i]);
  free(self->items);
  *self = (setting_group){0};
}

static void group_list_free(group_list *self) {
  for (int i = 0; i < self->count; i++) group_free(&self->items[i]);
  free(self->items);
}

void suite_free(suite *self) {
  for (int i = 0; i < self->count; i++) {
    group_free(&self->sweeps[i].settings);
    group_list_free(&self->sweeps[i].each);
    group_list_free(&self->sweeps[i].exclude);
  }
  free(self->sweeps);
  *self = (suite){0};
}
