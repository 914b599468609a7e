#include "harness/run/commands/reporter.h"

#include <limits.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/store/lines.h"
#include "harness/run/recording.h"

sink *destination_open_sink(const destination *self, const char *suite, sink_style style,
                            diagnostic *error) {
  sink_options options = self->sink;
  options.style = style;
  options.name = *suite ? suite : "headroom";
  if (!self->label || self->db_path) return sink_open(&options, error);
  diagnostic_set(error, EXIT_BAD_INPUT, "--label needs --db; without it nothing is stored");
  return NULL;
}

bool reporter_open(reporter *self, const destination *to, const char *suite, sink_style style,
                   diagnostic *error) {
  self->to = *to;
  self->suite = suite;
  self->out = destination_open_sink(to, suite, style, error);
  if (!self->out || !to->db_path) return self->out != NULL;
  self->db = store_open(to->db_path, STORE_WRITE, error);
  return self->db != NULL;
}

void reporter_set_file(reporter *self, const char *path) {
  self->file = path;
  sink_set_file(self->out, path);
}

void reporter_add(reporter *self, const result *row) {
  sink_add(self->out, row);
  self->row_count++;
  reporter_store_only(self, row);
}

void reporter_store_only(reporter *self, const result *row) {
  if (!self->db) return;
  result *kept = ARRAY_PUSH(self->kept, self->kept_count);
  self->lost_row |= !kept;
  if (!kept) return;
  *kept = *row;
  if (!self->file) return;
  char key[sizeof row->key + sizeof " file=" + PATH_MAX];
  TEXT_SET(key, "%s file=%s", row->key, self->file);
  result_set_identity(kept->key, sizeof kept->key, key);
}

static bool store_rows(reporter *self, diagnostic *error) {
  const store_run about = {
      .label = self->to.label, .suite = self->suite, .command = self->to.command};
  int64_t run_id = 0;
  if (self->lost_row) return out_of_memory(error);
  if (!recording_store(self->db, about, self->kept, self->kept_count, &run_id, error) ||
      !store_add_spooled_lines(self->db, run_id, self->to.sink.lines_path, error)) {
    return false;
  }
  sink_set_json(self->out, "run", json_object_new_int64(run_id));
  fprintf(self->to.sink.text, "Stored as run %ld in %s\n", run_id, self->to.db_path);
  return true;
}

exit_code reporter_close(reporter *self, bool complete, diagnostic *error) {
  const bool ok = complete && (!self->db || store_rows(self, error));
  store_close(self->db);
  free(self->kept);
  return sink_close(self->out, ok, error);
}
