#include "harness/result/junit.h"

#include <string.h>

#include "harness/base/text.h"

void xml_write_text(FILE *stream, const char *text) {
  while (text && *text) {
    if (strchr("<>&\"'\n\t\r", *text)) {
      fprintf(stream, "&#%d;", *text++);
    } else {
      /* XML cannot hold the other control characters. */
      text += text_write_character(stream, (unsigned char)*text < ' ' ? "?" : text);
    }
  }
}

static void write_attribute(FILE *stream, const char *name, const char *value) {
  fprintf(stream, " %s=\"", name);
  xml_write_text(stream, value);
  fputc('"', stream);
}

void junit_begin(FILE *stream, const char *suite, const int64_t counts[JUNIT_KINDS]) {
  int64_t tests = 0;
  for (int kind = 0; kind < JUNIT_KINDS; kind++) tests += counts[kind];
  fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite", stream);
  write_attribute(stream, "name", suite);
  fprintf(stream, " tests=\"%ld\" failures=\"%ld\" errors=\"%ld\" skipped=\"%ld\">\n", tests,
          counts[JUNIT_FAILURE], counts[JUNIT_ERROR], counts[JUNIT_SKIPPED]);
}

static void write_verdict(FILE *stream, const junit_case *item) {
  static const char *const elements[] = {NULL, "failure", "error", "skipped"};
  fprintf(stream, "<%s", elements[item->kind]);
  if (item->kind != JUNIT_SKIPPED) write_attribute(stream, "type", item->type);
  write_attribute(stream, "message", item->message);
  fputc('>', stream);
  xml_write_text(stream, item->details);
  fprintf(stream, "</%s>", elements[item->kind]);
}

void junit_add(FILE *stream, const junit_case *item) {
  junit_add_with_warnings(stream, item, NULL);
}

void junit_add_with_warnings(FILE *stream, const junit_case *item, const char *warnings) {
  fputs("<testcase", stream);
  write_attribute(stream, "classname", item->group);
  write_attribute(stream, "name", item->name);
  if (item->kind == JUNIT_PASSED && !warnings) {
    fputs("/>\n", stream);
    return;
  }
  fputc('>', stream);
  if (item->kind != JUNIT_PASSED) write_verdict(stream, item);
  if (warnings) {
    fputs("<system-err>", stream);
    xml_write_text(stream, warnings);
    fputs("</system-err>", stream);
  }
  fputs("</testcase>\n", stream);
}

void junit_end(FILE *stream) { fputs("</testsuite>\n</testsuites>\n", stream); }
