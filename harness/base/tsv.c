#include "harness/base/tsv.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"

enum { MAX_FILE_BYTES = 1 << 20 };

static char *trim(char *cell) {
  while (isspace((unsigned char)*cell)) cell++;
  char *end = cell + strlen(cell);
  while (end > cell && isspace((unsigned char)end[-1])) *--end = '\0';
  return cell;
}

/* Within quotes, a doubled quote stands for one. */
static char *unquote(char *cell) {
  const size_t length = strlen(cell);
  if (length < 2 || cell[0] != '"' || cell[length - 1] != '"') return cell;
  char *kept = cell;
  for (size_t i = 1; i < length - 1; i += cell[i] == '"' ? 2 : 1) *kept++ = cell[i];
  *kept = '\0';
  return cell;
}

static bool visit_line(char *text, int line, tsv_visitor *visit, void *data, diagnostic *error) {
  tsv_row row = {.line = line};
  for (int column = 0; text; column++) {
    const char *cell = trim(unquote(trim(strsep(&text, "\t"))));
    if (column == 0 && *cell == '#') return true;
    if (!*cell) continue;
    if (column >= TSV_MAX_CELLS) return bad_input(error, "more than %d columns", TSV_MAX_CELLS);
    while (row.count < column) row.cells[row.count++] = "";
    row.cells[row.count++] = cell;
  }
  return !row.count || visit(&row, data, error);
}

bool tsv_parse(const char *name, const char *text, tsv_visitor *visit, void *data,
               diagnostic *error) {
  bool ok = true;
  for (int line = 1; ok && *text; line++) {
    const size_t length = strcspn(text, "\r\n");
    char *copy = strndup(text, length);
    if (!copy) return out_of_memory(error);
    ok = visit_line(copy, line, visit, data, error) || failed_at(error, "%s:%d", name, line);
    free(copy);
    text += length;
    text += *text == '\r';
    text += *text == '\n';
  }
  return ok;
}

bool tsv_read(const char *path, tsv_visitor *visit, void *data, diagnostic *error) {
  file_contents contents;
  if (!file_read_text(path, MAX_FILE_BYTES, &contents, error)) return false;
  const bool ok = strlen(contents.data) == contents.bytes
                      ? tsv_parse(path, contents.data, visit, data, error)
                      : bad_input(error, "%s: it holds a NUL byte; save it as UTF-8 text", path);
  free(contents.data);
  return ok;
}
