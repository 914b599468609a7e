#include "harness/base/json_keys.h"

#include <stdlib.h>
#include <string.h>

/* The end of the string, comment or single character that starts at `at`. json-c also takes
 * comments and single quotes. */
static const char *skip_token(const char *at, const char *end) {
  if (*at == '"' || *at == '\'') {
    const char quote = *at++;
    while (at < end && *at != quote) at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at + (at < end);
  }
  if (*at != '/' || end - at < 2) return at + 1;
  const char *closer = at[1] == '*' ? "*/" : "\n";
  const char *found = memmem(at + 2, end - at - 2, closer, strlen(closer));
  return found ? found + strlen(closer) : end;
}

static bool add_key(json_object *keys, const char *quoted, size_t bytes, diagnostic *error) {
  char *key = strndup(quoted + 1, bytes - 2);
  if (!key) return out_of_memory(error);
  const bool is_new = !json_object_object_get_ex(keys, key, NULL) ||
                      bad_input(error, "the key \"%.100s\" is given twice", key);
  json_object_object_add(keys, key, NULL);
  free(key);
  return is_new;
}

bool json_keys_are_unique(const char *text, size_t bytes, int *line, diagnostic *error) {
  const char *end = text + bytes;
  json_object *open[JSON_TOKENER_DEFAULT_DEPTH]; /* the keys so far of each object around `at` */
  int depth = 0;
  *line = 1;
  const char *string = NULL;
  size_t string_bytes = 0;
  bool ok = true;
  for (const char *at = text, *next; ok && at < end; at = next) {
    next = skip_token(at, end);
    if (*at == '"' || *at == '\'') {
      string = at;
      string_bytes = next - at;
    } else if (*at == '{' && depth < JSON_TOKENER_DEFAULT_DEPTH) {
      open[depth++] = json_object_new_object();
    } else if (*at == '}' && depth) {
      json_object_put(open[--depth]);
    } else if (*at == ':' && depth && string_bytes >= 2) {
      ok = add_key(open[depth - 1], string, string_bytes, error);
    }
    while (ok && at < next) *line += *at++ == '\n';
  }
  while (depth) json_object_put(open[--depth]);
  return ok;
}

json_object *json_parse_unique(const char *name, const char *text, size_t bytes,
                               diagnostic *error) {
  json_object *root = json_parse(name, text, bytes, error);
  int line = 0;
  if (!root || json_keys_are_unique(text, bytes, &line, error)) return root;
  diagnostic_prefix(error, "%s:%d", name, line);
  json_object_put(root);
  return NULL;
}
