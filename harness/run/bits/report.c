#include "harness/run/bits/report.h"

#include <stdarg.h>

#include "harness/base/text.h"

bits_report bits_report_open(FILE *text) {
  bits_report self = {.text = text, .root = json_object_new_object()};
  json_set_integer(self.root, "schema", 1);
  self.dot_products = json_add_array(self.root, "dot_products");
  self.outputs = json_add_array(self.root, "outputs");
  self.failed = json_add_array(self.root, "failed");
  self.not_run = json_add_array(self.root, "not_run");
  self.skipped = json_add_array(self.root, "skipped");
  return self;
}

void bits_report_free(bits_report *self) {
  json_object_put(self->root);
  *self = (bits_report){0};
}

void bits_print(const bits_report *self, const char *format, ...) {
  char line[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  text_write_line(self->text, line);
  fputc('\n', self->text);
  fflush(self->text);
}

static void add_note(const bits_report *self, json_object *list, const char *heading,
                     const char *device, const char *what, const char *reason) {
  bits_print(self, "%s: %s%s%s: %s", heading, what, device ? " on " : "", device ? device : "",
             reason);
  json_object *note = json_object_new_object();
  json_set_text(note, "device", device);
  json_set_text(note, "what", what);
  json_set_text(note, "reason", reason);
  json_object_array_add(list, note);
}

void bits_add_not_run(bits_report *self, const char *device, const char *what, const char *reason) {
  add_note(self, self->not_run, "not run", device, what, reason);
}

void bits_add_skipped(bits_report *self, const char *device, const char *what, const char *reason) {
  add_note(self, self->skipped, "skipped", device, what, reason);
}

void bits_add_outcome(bits_report *self, const char *device, const char *what,
                      const result_outcome *outcome) {
  if (result_is_finding(outcome->status)) {
    add_note(self, self->failed, result_status_names[outcome->status], device, what,
             outcome->reason);
  } else {
    bits_add_not_run(self, device, what, outcome->reason);
  }
}

exit_code bits_conclude(const bits_report *self) {
  const size_t outputs = json_object_array_length(self->outputs);
  const size_t failed = json_object_array_length(self->failed);
  const size_t not_run = json_object_array_length(self->not_run);
  char totals[256] = "";
  if (self->results) {
    TEXT_APPEND(totals, "%ld of %ld dot products differ, ", self->differing_results, self->results);
  }
  if (outputs) TEXT_APPEND(totals, "%zu outputs compared, ", outputs);
  bits_print(self, "%s%zu failed, %zu not run, %zu skipped", totals, failed, not_run,
             json_object_array_length(self->skipped));
  if (self->differing_results || failed) return EXIT_FINDING;
  return not_run || !(self->results || outputs) ? EXIT_NO_VERDICT : EXIT_PASS;
}

bits_hex bits_to_hex(uint64_t bits, int bytes) {
  bits_hex hex;
  TEXT_SET(hex.text, "0x%0*lx", 2 * bytes, bits);
  return hex;
}
