/* Other tools put a sweep's parameters in a benchmark's name: "sort/1024/threads:4",
 * "copy T=U8 Elements=2^20", "test_sum[f16-4096]" or "test_fib_20". This reads them back. */
#ifndef HARNESS_HISTORY_REPORT_SWEEP_KEY_H
#define HARNESS_HISTORY_REPORT_SWEEP_KEY_H

#include <stddef.h>

/* Of the part that all the cases of a sweep share: "sort", "copy", "test_sum" or "test_fib". */
size_t sweep_stem_length(const char *key);

enum { SWEEP_MAX_WORDS = 24 };

typedef struct {
  char text[64]; /* "threads:4" */
  char axis[48]; /* "threads", or "argument 1" for a bare number; "" if it holds no number */
  double number;
} sweep_word;

/* Reads the words after the stem, and returns how many. */
int sweep_read_words(const char *key, sweep_word words[SWEEP_MAX_WORDS]);

#endif
