#include "harness/cli/reporter.h"

#include <limits.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/cli/beside.h"
#include "harness/run/recording.h"

static const char *db_path;
static const char *label;

struct poptOption reporter_options[] = {
    {"db", 0, POPT_ARG_STRING, &db_path, 0, "store the rows here as a run (default: nowhere)",
     "FILE"},
    {"label", 0, POPT_ARG_STRING, &label, 0, "name that run, for `gate`", "LABEL"},
    COMMAND_INCLUDE(beside_option),
    POPT_TABLEEND};

bool reporter_is_wanted(void) {
  return db_path || label || command_json_path() || setup_junit_path() || beside_is_given();
}

bool reporter_open(reporter *self, const char *suite, sink_style style, diagnostic *error) {
  if (label && !db_path)
    return bad_input(error, "--label needs --db; without it nothing is stored");
  if (!beside_parse(error)) return false;
  self->suite = suite;
  self->out = setup_open_sink(suite, style, error);
  if (!self->out || !db_path) return self->out != NULL;
  self->db = store_open(db_path, STORE_WRITE, error);
  return self->db != NULL;
}

void reporter_set_file(reporter *self, const char *path) {
  self->file = path;
  sink_set_file(self->out, path);
}

void reporter_add(reporter *self, const result *row) {
  sink_add(self->out, row);
  beside_print(row, command_text_stream());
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
  const store_run about = {.label = label, .suite = self->suite, .command = command_line()};
  int64_t run_id = 0;
  if (self->lost_row) return out_of_memory(error);
  if (!recording_store(self->db, about, self->kept, self->kept_count, &run_id, error)) return false;
  sink_set_json(self->out, "run", json_object_new_int64(run_id));
  fprintf(command_text_stream(), "Stored as run %ld in %s\n", run_id, db_path);
  return true;
}

exit_code reporter_close(reporter *self, bool complete, diagnostic *error) {
  if (complete) beside_note_unused();
  const bool ok = complete && (!self->db || store_rows(self, error));
  store_close(self->db);
  free(self->kept);
  return sink_close(self->out, ok, error);
}
