#include "harness/exchange/table.h"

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

/* Unquotes one cell in place. Returns the character that ended it, or '"' if it never ended. */
static char read_cell(table *self, char **cell) {
  char *from = self->next + strspn(self->next, " ");
  char *to = *cell = from;
  bool quoted = *from == '"';
  const bool bare = !quoted;
  for (from += quoted;
       *from && (quoted || !(*from == self->separator || *from == '\r' || *from == '\n')); from++) {
    self->lines_read += *from == '\n';
    if (quoted && *from == '"' && from[1] != '"') {
      quoted = false;
      continue;
    }
    from += quoted && *from == '"';
    *to++ = *from;
  }
  const char end = *from;
  self->next = from + (end != '\0') + (end == '\r' && from[1] == '\n');
  while (bare && to > *cell && to[-1] == ' ') to--;
  *to = '\0';
  if (**cell == '\'' && table_needs_guard(*cell + 1)) ++*cell;
  return quoted ? '"' : end;
}

static bool read_line(table *self, table_line *line, diagnostic *error) {
  line->count = 0;
  self->line = ++self->lines_read;
  char end = self->separator;
  while (end == self->separator && line->count < TABLE_MAX_COLUMNS) {
    end = read_cell(self, &line->cells[line->count++]);
  }
  if (end == '"') return bad_input(error, "a quote is never closed");
  if (end == self->separator) return bad_input(error, "more than %d columns", TABLE_MAX_COLUMNS);
  return true;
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

static char *next_line(char *line) {
  line += strcspn(line, "\r\n");
  return line + (*line != '\0') + (line[0] == '\r' && line[1] == '\n');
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
