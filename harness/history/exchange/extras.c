#include "harness/history/exchange/extras.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "harness/base/text.h"

#define IS_ONE_OF(word, ...) (text_find((const char *const[]){__VA_ARGS__, NULL}, word) >= 0)

/* A name in small letters, with '_' between its words: "Max Error" and "maxError" are max_error. */
typedef struct {
  char text[128];
} words;

static words words_of(const char *name) {
  words result = {""};
  size_t used = 0;
  unsigned char before = '\0';
  for (; *name && used < sizeof result.text - 2; before = *name++) {
    const unsigned char letter = *name;
    if (isascii(letter) && !isalnum(letter)) continue;
    const bool starts_word =
        (isascii(before) && !isalnum(before)) || (islower(before) && isupper(letter));
    if (used && starts_word) result.text[used++] = '_';
    result.text[used++] = (char)tolower(letter);
  }
  return result;
}

static const char *last_word(const words *name) {
  const char *gap = strrchr(name->text, '_');
  return gap ? gap + 1 : name->text;
}

/* Whether it differs between repeats of one case: a remark, a repeat's number or a measurement.
 * When in doubt it is a setting, since averaging two cases can hide a slowdown. */
static bool is_remark(words name) {
  if (IS_ONE_OF(name.text, "index", "unnamed_0", "run", "run_id", "sample", "min", "max", "gb_s",
                "tflop_s")) {
    return true;
  }
  char *gap = strrchr(name.text, '_');
  if (gap && IS_ONE_OF(gap + 1, "ns", "us", "ms", "s", "c", "w", "pct", "percent", "id", "index",
                       "number")) {
    *gap = '\0';
  }
  return IS_ONE_OF(last_word(&name), "note", "notes", "comment", "comments", "remark", "remarks",
                   "owner", "author", "date", "datetime", "timestamp", "at", "run", "rep", "repeat",
                   "repetition", "trial", "attempt", "iter", "iteration", "time", "times",
                   "latency", "duration", "elapsed", "mean", "median", "std", "stdev", "stddev",
                   "noise", "gbps", "gflops", "tflops", "throughput", "bandwidth", "speedup",
                   "temp", "temperature", "power", "err", "error", "diff");
}

/* "FAILED", or "Error: no memory", under any name. */
static bool is_word_of_failure(const char *value) {
  char start[32];
  TEXT_SET(start, "%.*s", (int)strcspn(value, ":("), value);
  return IS_ONE_OF(words_of(start).text, "wrong", "fault", "timeout", "timed_out", "fail", "failed",
                   "failure", "error", "crash", "crashed", "incorrect", "mismatch", "oom");
}

static bool denies_success(const words *name, const char *value) {
  double number = 1;
  const bool is_zero = text_to_real(value, &number) && number == 0;
  const bool is_false = IS_ONE_OF(value, "false", "no", "n", "f");
  /* Under these a 0 may be an exit code, a sum or the number of a pass. */
  if (IS_ONE_OF(name->text, "pass", "status", "result", "check", "verdict")) return is_false;
  return (is_false || is_zero) &&
         (IS_ONE_OF(name->text, "valid", "is_valid", "match", "matches") ||
          IS_ONE_OF(last_word(name), "passed", "ok", "success", "successful", "succeeded",
                    "correct", "correctness", "verified", "allclose"));
}

static bool reports_error(const words *name, const char *value) {
  const char *last = last_word(name);
  if (!IS_ONE_OF(last, "error", "errors", "fault", "faults", "fail", "failed", "failure",
                 "failures", "exception", "crashed", "wrong", "mismatches") &&
      !IS_ONE_OF(name->text, "error_message", "error_msg", "error_occurred", "error_code",
                 "exit_code", "return_code", "returncode", "timed_out")) {
    return false;
  }
  double number = 0;
  /* A number under "error" is a distance from the right answer, not a count. */
  if (text_to_real(value, &number)) return number != 0 && strcmp(last, "error") != 0;
  return isalpha((unsigned char)value[strspn(value, "[\" ")]) &&
         !IS_ONE_OF(words_of(value).text, "false", "no", "n", "f", "none", "null", "nan", "na",
                    "n_a", "ok", "success", "cuda_success", "no_error");
}

bool extra_says_failure(const char *name, const char *value) {
  const words heading = words_of(name);
  return is_word_of_failure(value) || denies_success(&heading, value) ||
         reports_error(&heading, value);
}

json_object *extra_plain_value(const char *text) {
  double number = 0;
  if (IS_ONE_OF(text, "true", "yes")) return json_object_new_int(1);
  if (IS_ONE_OF(text, "false", "no")) return json_object_new_int(0);
  if (strpbrk(text, "xX") || !text_to_real(text, &number)) return json_object_new_string(text);
  if (number == floor(number) && fabs(number) < 1e15) return json_object_new_int64((int64_t)number);
  char digits[32] = "";
  text_append_real(digits, sizeof digits, number);
  return json_object_new_double_s(number, digits);
}

void extras_add(row_extras *extras, const char *name, const char *value) {
  words heading = words_of(name);
  if (extra_says_failure(name, value))
    TEXT_SET(extras->failure, "'%.60s' says '%.60s'", name, value);
  if (IS_ONE_OF(heading.text, "unit", "units", "time_unit") && IS_ONE_OF(value, "ns", "ms", "s")) {
    TEXT_SET(extras->other_unit, "'%.60s' says '%s'", name, value);
  }
  if (!*heading.text || is_remark(heading)) return;
  if (!extras->settings) extras->settings = json_object_new_object();
  /* Two headings may have the same words, as "n" and "N" do. */
  if (json_get(extras->settings, heading.text)) {
    TEXT_SET(heading.text, "%.100s_%d", words_of(name).text,
             json_object_object_length(extras->settings) + 1);
  }
  json_object_object_add(extras->settings, heading.text, extra_plain_value(value));
}
