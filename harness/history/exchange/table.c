#include "harness/history/exchange/table.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_LINES_ABOVE_HEADER = 50, MAX_HEADER_BYTES = 1 << 16 };

static const char *skip_punctuation(const char *text) {
  while (*text && isascii(*text) && !isalnum((unsigned char)*text)) text++;
  return text;
}

bool table_same_name(const char *a, const char *b) {
  for (;; a++, b++) {
    a = skip_punctuation(a);
    b = skip_punctuation(b);
    if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
    if (!*a) return true;
  }
}

int table_find(const table_line *header, const char *name) {
  for (int i = 0; i < header->count; i++) {
    if (table_same_name(header->cells[i], name)) return i;
  }
  return -1;
}

bool table_needs_guard(const char *text) { return *text && strchr("=+-@\t\r'", *text); }

static char *next_line(char *line) {
  line += strcspn(line, "\r\n");
  return line + (*line != '\0') + (line[0] == '\r' && line[1] == '\n');
}

/* What libcsv's callbacks fill in. Cells are written over the text that has been read. */
typedef struct {
  table_line *line;
  char *free_space;
  const char *tail; /* ends the next cell as it stands; see take_stray_quote */
  size_t tail_bytes;
  bool ended;
  bool too_wide;
} line_builder;

static void add_cell(void *text, size_t bytes, void *data) {
  line_builder *to = data;
  to->too_wide |= to->line->count == TABLE_MAX_COLUMNS;
  if (to->too_wide) return;
  char *cell = to->free_space;
  memmove(cell + bytes, to->tail, to->tail_bytes);
  memcpy(cell, text, bytes);
  bytes += to->tail_bytes;
  cell[bytes] = '\0';
  to->free_space += bytes + 1;
  to->tail_bytes = 0;
  to->line->cells[to->line->count++] = cell + (*cell == '\'' && table_needs_guard(cell + 1));
}

static void end_line(int terminator, void *data) {
  (void)terminator;
  ((line_builder *)data)->ended = true;
}

static int is_space(unsigned char letter) { return letter == ' '; }

/* People type cells such as `5" disk` and `"fast" kernel`. Strict libcsv stops at them, and lenient
 * libcsv would run the second on into the next rows. So the rest of the cell is taken as typed. */
static void take_stray_quote(table *self, struct csv_parser *parser, line_builder *to) {
  char *end = self->next + strcspn(self->next, (const char[]){self->separator, '\r', '\n', '\0'});
  for (to->tail = self->next; to->tail[-1] == ' ';) to->tail--;
  to->tail_bytes = end - to->tail;
  while (to->tail[to->tail_bytes - 1] == ' ') to->tail_bytes--;
  to->ended = *end != self->separator;
  self->next = to->ended ? next_line(end) : end + 1;
  csv_fini(parser, add_cell, NULL, to);
}

/* libcsv gets one line of text at a time, so that it stops after one row and lines can be counted.
 */
static bool parse_line(table *self, struct csv_parser *parser, line_builder *to,
                       diagnostic *error) {
  const char *start = self->next;
  const char *end = start;
  while (!to->ended && !to->too_wide && *self->next) {
    if (end <= self->next) end = next_line(self->next);
    const size_t bytes = end - self->next;
    const bool has_newline = end[-1] == '\n';
    csv_set_blk_size(parser, end - start); /* or a long cell would grow 128 bytes at a time */
    const size_t taken = csv_parse(parser, self->next, bytes, add_cell, end_line, to);
    self->next += taken;
    if (taken == bytes) {
      self->lines_read += has_newline && !to->ended;
    } else if (csv_error(parser) == CSV_EPARSE) {
      take_stray_quote(self, parser, to);
    } else {
      return out_of_memory(error);
    }
  }
  if (csv_fini(parser, add_cell, NULL, to) != 0) return bad_input(error, "a quote is never closed");
  return !to->too_wide || bad_input(error, "more than %d columns", TABLE_MAX_COLUMNS);
}

static bool read_line(table *self, table_line *line, diagnostic *error) {
  line->count = 0;
  self->line = ++self->lines_read;
  struct csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
  csv_set_delim(&parser, self->separator);
  csv_set_space_func(&parser, is_space);
  line_builder builder = {.line = line, .free_space = self->next, .tail = ""};
  const bool ok = parse_line(self, &parser, &builder, error);
  csv_free(&parser);
  return ok;
}

/* Works on a copy, since a wrong separator would spoil the text. */
static bool starts_with_header(const char *text, char separator,
                               bool (*is_header)(const table_line *)) {
  char *copy = strndup(text, MAX_HEADER_BYTES);
  table trial = {.next = copy, .separator = separator};
  diagnostic ignored;
  const bool found = copy && read_line(&trial, &trial.header, &ignored) && is_header(&trial.header);
  free(copy);
  return found;
}

/* Excel's "sep=;", which may stand in quotes. 0 for any other line. */
static char stated_separator(const char *line) {
  line += *line == '"';
  return strncasecmp(line, "sep=", 4) == 0 && !strchr("\"\r\n ", line[4]) ? line[4] : '\0';
}

static void note_lines_above(const table *self, char *text) {
  for (int number = 1; text < self->next; text = next_line(text), number++) {
    const int length = (int)strcspn(text, "\r\n");
    if (stated_separator(text) || (int)strspn(text, " \t,;\"") >= length) continue;
    source_note(self->source, "line %d is above the header and was not read: %.*s", number,
                length < 200 ? length : 200, text);
  }
}

bool table_open(table *self, import_source *source, char *text,
                bool (*is_header)(const table_line *)) {
  *self = (table){.source = source, .next = text};
  char separators[] = ",;\t";
  for (int above = 0; *self->next && above <= MAX_LINES_ABOVE_HEADER; self->lines_read++) {
    const bool blank = strchr("\r\n", *self->next);
    if (stated_separator(self->next)) separators[0] = stated_separator(self->next);
    for (const char *separator = separators; !blank && *separator; separator++) {
      if (!starts_with_header(self->next, *separator, is_header)) continue;
      note_lines_above(self, text);
      self->separator = *separator;
      diagnostic ignored;
      return read_line(self, &self->header, &ignored);
    }
    above += !blank;
    self->next = next_line(self->next);
  }
  return false;
}

static const char *cell_under(const table *self, const char *name) {
  const int column = table_find(&self->header, name);
  return column >= 0 && column < self->row.count ? self->row.cells[column] : "";
}

/* As in files that were appended to each other. */
static bool repeats_header(const table *self) {
  for (int i = 0; i < self->row.count && i < self->header.count; i++) {
    if (!table_same_name(self->row.cells[i], self->header.cells[i])) return false;
  }
  return self->row.count == self->header.count;
}

static bool says_total(const char *cell) {
  return table_same_name(cell, "total") || table_same_name(cell, "totals") ||
         table_same_name(cell, "subtotal") || table_same_name(cell, "grand total");
}

/* A case may really be named "total": then an export gives its key, and a failure is never lost. */
static bool is_total(const table *self) {
  const char *name = cell_under(self, "name");
  for (int i = 0; !*name && i < self->row.count; i++) name = self->row.cells[i];
  if (!says_total(name)) return false;
  const char *key = cell_under(self, "key");
  const char *status = cell_under(self, "status");
  return (!*key || key == name) && (!*status || status == name || strcasecmp(status, "pass") == 0);
}

bool table_next(table *self, diagnostic *error) {
  table_line *row = &self->row;
  for (row->count = 0; !row->count && *self->next;) {
    if (!read_line(self, row, error)) return false;
    if (repeats_header(self)) row->count = 0;
    while (row->count && !*row->cells[row->count - 1]) row->count--;
    if (row->count == 1 && strcmp(row->cells[0], "```") == 0) row->count = 0; /* Markdown's fence */
    if (!is_total(self)) continue;
    source_note(self->source, "line %lld is a total, not a case", (long long)self->line);
    row->count = 0;
  }
  if (row->count > self->header.count) {
    return bad_input(error, "%d cells, but the header has %d", row->count, self->header.count);
  }
  for (int i = 0; i < row->count; i++) {
    if (*self->header.cells[i] || !*row->cells[i] || self->noted[i]) continue;
    self->noted[i] = true;
    source_note(self->source, "column %d has no name and was not read", i + 1);
  }
  while (row->count && row->count < self->header.count) row->cells[row->count++] = "";
  return true;
}
