#include "harness/history/report/sweep_key.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "harness/base/text.h"

#define SEPARATORS " /[]<>,"

size_t sweep_stem_length(const char *key) {
  const char *test = strstr(key, "::"); /* pytest's names start with a path */
  const size_t path = test && test < key + strcspn(key, " [<") ? test - key : 0;
  const size_t length = path + strcspn(key + path, SEPARATORS);
  size_t digits = length;
  while (digits > 0 && isdigit((unsigned char)key[digits - 1])) digits--;
  return !key[length] && digits > 1 && digits < length && key[digits - 1] == '_' ? digits - 1
                                                                                 : length;
}

static bool read_number(const char *text, double *number) {
  const bool is_power = strncmp(text, "2^", 2) == 0;
  if (!text_to_real(is_power ? text + 2 : text, number)) return false;
  if (is_power) *number = exp2(*number);
  return isfinite(*number);
}

int sweep_read_words(const char *key, sweep_word words[SWEEP_MAX_WORDS]) {
  const char *at = key + sweep_stem_length(key);
  const char *separators = *at == '[' ? SEPARATORS "-" : SEPARATORS;
  int count = 0;
  int bare = 0;
  if (*at == '_') at++;
  while (*(at += strspn(at, separators)) && count < SWEEP_MAX_WORDS) {
    const int length = (int)strcspn(at, separators);
    sweep_word *word = &words[count++];
    *word = (sweep_word){0};
    TEXT_SET(word->text, "%.*s", length, at);
    at += length;
    const char *sign = strpbrk(word->text, "=:");
    if (!read_number(sign ? sign + 1 : word->text, &word->number)) continue;
    if (sign) TEXT_SET(word->axis, "%.*s", (int)(sign - word->text), word->text);
    if (!sign) TEXT_SET(word->axis, "argument %d", ++bare);
  }
  return count;
}
