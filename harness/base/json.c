#include "harness/base/json.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/text.h"

static int line_at(const char *text, size_t offset) {
  int line = 1;
  for (size_t i = 0; i < offset; i++) line += text[i] == '\n';
  return line;
}

json_object *json_parse(const char *name, const char *text, size_t bytes, diagnostic *error) {
  json_tokener *tokener = bytes < INT_MAX ? json_tokener_new() : NULL;
  if (!tokener) {
    diagnostic_set(error, EXIT_BAD_INPUT, "%s: too large to read as JSON", name);
    return NULL;
  }
  json_object *root = json_tokener_parse_ex(tokener, text, (int)bytes);
  const enum json_tokener_error status = json_tokener_get_error(tokener);
  const size_t end = json_tokener_get_parse_end(tokener);
  json_tokener_free(tokener);
  if (root && end >= bytes) return root;

  const char *cause = json_tokener_error_desc(status);
  if (status == json_tokener_continue) cause = "it ends too early";
  if (status == json_tokener_success) cause = root ? "more text follows its end" : "it is null";
  if (memchr(text, 0, bytes)) cause = "it holds NUL bytes; save it as UTF-8";
  diagnostic_set(error, EXIT_BAD_INPUT, "%s:%d: not valid JSON: %s", name,
                 line_at(text, end < bytes ? end : bytes), cause);
  json_object_put(root);
  return NULL;
}

json_object *json_read_file(const char *path, size_t limit, diagnostic *error) {
  file_contents contents;
  if (!file_read_text(path, limit, &contents, error)) return NULL;
  json_object *root = json_parse(path, contents.data, contents.bytes, error);
  free(contents.data);
  return root;
}

json_object *json_get(json_object *object, const char *key) {
  json_object *member = NULL;
  json_object_object_get_ex(object, key, &member);
  return member;
}

const char *json_get_text(json_object *object, const char *key) {
  return json_object_get_string(json_get(object, key));
}

json_object *json_member(json_object *object, const char *key, json_type type) {
  json_object *member = json_get(object, key);
  return json_object_is_type(member, type) ? member : NULL;
}

void json_set_text(json_object *object, const char *key, const char *text) {
  json_object_object_add(object, key, text && *text ? json_object_new_string(text) : NULL);
}

void json_set_real(json_object *object, const char *key, double value) {
  char digits[32] = "";
  text_append_real(digits, sizeof digits, value);
  json_object_object_add(object, key,
                         isfinite(value) ? json_object_new_double_s(value, digits) : NULL);
}

void json_set_integer(json_object *object, const char *key, int64_t value) {
  json_object_object_add(object, key, json_object_new_int64(value));
}

void json_set_bool(json_object *object, const char *key, bool value) {
  json_object_object_add(object, key, json_object_new_boolean(value));
}

json_object *json_add_array(json_object *object, const char *key) {
  json_object *array = json_object_new_array();
  json_object_object_add(object, key, array);
  return array;
}

static bool is_utf8(const char *text) {
  for (int bytes = 1; *text && bytes; text += bytes) {
    bytes = (unsigned char)*text < 0x80 ? 1 : text_character_bytes(text);
  }
  return !*text;
}

const char *json_line(json_object *object) {
  const char *line = json_object_to_json_string_ext(
      object, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
  if (!line || is_utf8(line)) return line;
  /* json-c passes any bytes through, and JSON must be UTF-8. */
  char *mended = NULL;
  size_t bytes = 0;
  FILE *stream = open_memstream(&mended, &bytes);
  if (!stream) return NULL;
  while (*line) line += text_write_character(stream, line);
  fclose(stream);
  json_object_set_userdata(object, mended, json_object_free_userdata);
  return mended;
}

bool json_write_file(const char *path, json_object *object, diagnostic *error) {
  file_output output;
  if (!file_create(path, &output, error)) return false;
  fprintf(output.stream, "%s\n", json_line(object));
  return file_commit(&output, error);
}
