#include "harness/result/output/line_text.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/result/lines.h"

enum { ALL_SHOWN = 40, SHOWN_BY_EACH_MEASURE = 12 };

static const struct {
  const char *heading, *counter;
} columns[] = {{"bank conflicts", "shared_bank_conflicts"},
               {"wavefronts", "shared_wavefronts"},
               {"sectors read", "global_read_sectors"},
               {"sectors written", "global_write_sectors"},
               {"instructions", "instructions"}};

static bool is_among_worst(json_object *lines, size_t index, line_measure measure) {
  const int64_t own = line_amount(json_object_array_get_idx(lines, index), measure);
  int ahead = 0;
  for (size_t i = 0; own && ahead < SHOWN_BY_EACH_MEASURE && i < json_object_array_length(lines);
       i++) {
    const int64_t other = line_amount(json_object_array_get_idx(lines, i), measure);
    ahead += other > own || (other == own && i < index);
  }
  return own && ahead < SHOWN_BY_EACH_MEASURE;
}

static bool is_shown(json_object *lines, size_t index) {
  bool shown = json_object_array_length(lines) <= ALL_SHOWN;
  for (line_measure measure = 0; !shown && measure < LINE_MEASURES; measure++)
    shown = is_among_worst(lines, index, measure);
  return shown;
}

static bool has_several_kernels(json_object *lines) {
  const char *first = json_get_text(json_object_array_get_idx(lines, 0), "kernel");
  for (size_t i = 1; i < json_object_array_length(lines); i++) {
    if (strcmp(json_get_text(json_object_array_get_idx(lines, i), "kernel"), first) != 0)
      return true;
  }
  return false;
}

static void print_amounts(const int64_t *amounts, FILE *out) {
  for (int i = 0; i < COUNT_OF(columns); i++)
    fprintf(out, "  %*ld", (int)strlen(columns[i].heading), amounts[i]);
}

static void print_place(json_object *line, bool names_kernel, FILE *out) {
  char place[LINE_PLACE_BYTES];
  line_describe_place(line, place, sizeof place);
  fputs("  ", out);
  text_write_line(out, place);
  const char *kernel = json_get_text(line, "kernel");
  if (names_kernel) fprintf(out, ", in %.*s", (int)strcspn(kernel, "<"), kernel);
  fputc('\n', out);
}

void lines_print(json_object *lines, FILE *out) {
  const bool names_kernels = has_several_kernels(lines);
  int64_t rest[COUNT_OF(columns)] = {0};
  int rest_count = 0;
  for (int i = 0; i < COUNT_OF(columns); i++) fprintf(out, "  %s", columns[i].heading);
  fputs("  line\n", out);
  for (size_t index = 0; index < json_object_array_length(lines); index++) {
    json_object *line = json_object_array_get_idx(lines, index);
    int64_t amounts[COUNT_OF(columns)];
    for (int i = 0; i < COUNT_OF(columns); i++) amounts[i] = line_counter(line, columns[i].counter);
    if (is_shown(lines, index)) {
      print_amounts(amounts, out);
      print_place(line, names_kernels, out);
    } else {
      for (int i = 0; i < COUNT_OF(columns); i++) rest[i] += amounts[i];
      rest_count++;
    }
  }
  if (!rest_count) return;
  print_amounts(rest, out);
  fprintf(out, "  %d other lines, which --json gives\n", rest_count);
}
