#include "harness/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void text_append(char *text, size_t size, const char *format, ...) {
  const size_t used = strlen(text);
  va_list arguments;
  va_start(arguments, format);
  const int wanted = vsnprintf(text + used, size - used, format, arguments);
  va_end(arguments);
  if (wanted < 0 || used + (size_t)wanted < size) return;
  size_t end = size - 1;
  while (end > used && (text[end - 1] & 0xC0) == 0x80) end--;
  if (end > used && (text[end - 1] & 0x80)) text[end - 1] = '\0';
}

void text_append_real(char *text, size_t size, double value) {
  char digits[32];
  for (int precision = 15; precision <= 17; precision++) {
    snprintf(digits, sizeof digits, "%.*g", precision, value);
    if (strtod(digits, NULL) == value) break;
  }
  text_append(text, size, "%s", digits);
}

void text_append_shell_word(char *text, size_t size, const char *word) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@";
  if (*text) text_append(text, size, " ");
  if (*word && !word[strspn(word, plain)]) {
    text_append(text, size, "%s", word);
    return;
  }
  text_append(text, size, "'");
  for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1) {
    text_append(text, size, "%.*s'\\''", (int)(quote - word), word);
  }
  text_append(text, size, "%s'", word);
}

int text_character_bytes(const char *text) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  const unsigned char *at = (const unsigned char *)text;
  if (*at < 0x80) return 1;
  if (*at < 0xC0 || *at >= 0xF8) return 0;
  const int bytes = *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
  uint32_t code = *at & 0x7FU >> bytes;
  for (int i = 1; i < bytes; i++) {
    if ((at[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (at[i] & 0x3F);
  }
  const bool reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
  return code >= least[bytes] && code <= 0x10FFFF && !reserved ? bytes : 0;
}

int text_write_character(FILE *stream, const char *text) {
  const int bytes = text_character_bytes(text);
  if (!bytes) fputs(TEXT_REPLACEMENT, stream);
  for (int i = 0; i < bytes; i++) fputc(text[i], stream);
  return bytes ? bytes : 1;
}

void text_write_line(FILE *stream, const char *text) {
  while (*text) text += text_write_character(stream, iscntrl((unsigned char)*text) ? " " : text);
}

int text_find(const char *const *names, const char *word) {
  for (int i = 0; names[i]; i++) {
    if (strcasecmp(names[i], word) == 0) return i;
  }
  return -1;
}

static int least(int a, int b) { return a < b ? a : b; }

enum { LONGEST_NAME = 63 };

static int edit_distance(const char *name, const char *word) {
  int row[LONGEST_NAME + 1];
  const int length = (int)strnlen(name, LONGEST_NAME);
  for (int j = 0; j <= length; j++) row[j] = j;
  for (int i = 0; i < LONGEST_NAME && word[i]; i++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= length; j++) {
      const bool same = tolower((unsigned char)word[i]) == tolower((unsigned char)name[j - 1]);
      const int replaced = diagonal + !same;
      diagonal = row[j];
      row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

void text_append_suggestion(char *text, size_t size, const char *const *names, const char *word) {
  const char *nearest = NULL;
  int shortest = least(3, (int)strnlen(word, LONGEST_NAME) / 2 + 1);
  for (int i = 0; names[i]; i++) {
    const int distance = edit_distance(names[i], word);
    if (distance < shortest || (distance == shortest && !nearest && distance < 3)) {
      shortest = distance;
      nearest = names[i];
    }
  }
  if (nearest) text_append(text, size, "; did you mean '%s'?", nearest);
  for (int i = 0; names[i]; i++) {
    const char *lead = nearest ? " Choose from" : "; choose from";
    text_append(text, size, "%s %s", i ? "," : lead, names[i]);
  }
}

static bool only_blanks(const char *text) { return !text[strspn(text, " \t\r\n")]; }

bool text_to_integer(const char *text, int64_t *value) {
  char *end = NULL;
  errno = 0;
  *value = strtoll(text, &end, 10);
  return end != text && errno == 0 && only_blanks(end);
}

bool text_to_real(const char *text, double *value) {
  char *end = NULL;
  *value = strtod(text, &end);
  return end != text && isfinite(*value) && only_blanks(end);
}

int text_from_float(char text[static TEXT_FLOAT_BYTES], float value) {
  const int length = snprintf(text, TEXT_FLOAT_BYTES, "%.7g", value);
  return strtof(text, NULL) == value ? length : snprintf(text, TEXT_FLOAT_BYTES, "%.9g", value);
}

uint64_t text_hash(uint64_t hash, const void *data, size_t bytes) {
  const unsigned char *byte = data;
  for (size_t i = 0; i < bytes; i++) hash = (hash ^ byte[i]) * UINT64_C(0x100000001b3);
  return hash;
}
