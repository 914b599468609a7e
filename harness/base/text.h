/* Text in fixed buffers. What does not fit is cut at a character boundary. */
#ifndef HARNESS_BASE_TEXT_H
#define HARNESS_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

__attribute__((format(printf, 3, 4))) void text_append(char *text, size_t size, const char *format,
                                                       ...);
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
#define TEXT_SET(array, ...) ((array)[0] = '\0', TEXT_APPEND(array, __VA_ARGS__))

/* Appends the fewest digits that read back the same. */
void text_append_real(char *text, size_t size, double value);

/* Appends a space, unless the text is empty, and then `word` as a shell reads it back. */
void text_append_shell_word(char *text, size_t size, const char *word);

/* The bytes of the UTF-8 character at `text`, or 0 if none starts there. U+FFFE and U+FFFF count as
 * none, since XML cannot hold them. */
int text_character_bytes(const char *text);

#define TEXT_REPLACEMENT "\xEF\xBF\xBD" /* U+FFFD, which stands for a byte that is no UTF-8 */

/* Writes one character, or TEXT_REPLACEMENT for one byte. Returns how many bytes it took. */
int text_write_character(FILE *stream, const char *text);

/* Writes someone's text with its control characters as spaces, so that it stays on its line. */
void text_write_line(FILE *stream, const char *text);

/* The index of `word` in a NULL-terminated list, in any letter case, or -1. */
int text_find(const char *const *names, const char *word);

/* Appends "; did you mean 'x'?" for a near miss, else "; choose from a, b, c". */
void text_append_suggestion(char *text, size_t size, const char *const *names, const char *word);

/* Whole-string conversions; blanks round the number are allowed. */
bool text_to_integer(const char *text, int64_t *value);
bool text_to_real(const char *text, double *value);

/* Writes few digits that read back as `value`, and returns how many. */
enum { TEXT_FLOAT_BYTES = 17 };
int text_from_float(char text[static TEXT_FLOAT_BYTES], float value);

/* FNV-1a. Start from TEXT_HASH_START, and pass the result back in to go on. */
#define TEXT_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t text_hash(uint64_t hash, const void *data, size_t bytes);

#endif
