#include "harness/history/exchange/source.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "harness/base/text.h"
#include "harness/history/exchange/row.h"
#include "harness/history/store/cards.h"
#include "harness/history/store/lines.h"

void source_note(const import_source *source, const char *format, ...) {
  FILE *notes = source->into->notes;
  if (!notes) return;
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(notes, "note: %s: ", source->path);
  text_write_line(notes, text);
  fputc('\n', notes);
}

void source_note_unread(import_source *source, const char *kind, const char *name) {
  if (json_get(source->noted, name)) return;
  json_set_bool(source->noted, name, true);
  source_note(source, "unknown %s '%.100s' was not read", kind, name);
}

bool source_failed_at(const import_source *source, int64_t line, diagnostic *error) {
  if (error->code != EXIT_BAD_INPUT) return false;
  return line ? failed_at(error, "%s:%" PRId64, source->path, line)
              : failed_at(error, "%s", source->path);
}

static uint64_t hash_word(uint64_t hash, const char *word) {
  return word ? text_hash(hash, word, strlen(word) + 1) : text_hash(hash, "", 1);
}

/* The files of one command share their time, which is how the gate knows them for one batch. */
static bool begin_batch(importer *into, diagnostic *error) {
  if (into->in_batch) return true;
  if (!into->db) into->db = store_open(into->db_path, STORE_WRITE, error);
  into->in_batch = into->db && store_begin_batch(into->db, error);
  struct timespec now;
  struct tm calendar;
  clock_gettime(CLOCK_REALTIME, &now);
  strftime(into->started_at, sizeof into->started_at, "%FT%T", gmtime_r(&now.tv_sec, &calendar));
  TEXT_APPEND(into->started_at, ".%06ldZ", now.tv_nsec / 1000);
  return into->in_batch;
}

bool import_finish(importer *into, bool ok, diagnostic *error) {
  if (into->in_batch) ok = store_end_batch(into->db, ok, error);
  into->in_batch = false;
  return ok;
}

static bool replace(const char **own, const char *given) {
  if (!given || (*own && strcmp(*own, given) == 0)) return false;
  *own = given;
  return true;
}

bool source_begin_run(import_source *source, store_run run, diagnostic *error) {
  importer *into = source->into;
  if (!source_end_run(source, error) || !begin_batch(into, error)) return false;
  source->run_is_restored = run.uid && run.started_at;
  if (!run.commit && !into->commit && !source->run_is_restored) {
    run.commit = into->checkout_commit;
    run.dirty = into->checkout_dirty;
    run.edits = into->checkout_edits;
  }
  /* The same results under another label or commit are another run. */
  const bool relabelled = replace(&run.label, into->label);
  const bool moved = replace(&run.commit, into->commit);
  char uid[24];
  if (relabelled || moved || !run.uid) {
    const uint64_t origin =
        run.uid ? hash_word(TEXT_HASH_START, run.uid) : source->hash ^ source->run_hash;
    TEXT_SET(uid, "%016" PRIx64, hash_word(hash_word(origin, run.label), run.commit));
    run.uid = uid;
  }
  if (!run.started_at) run.started_at = into->started_at;
  if (!run.command) run.command = into->command;
  if (!run.source) run.source = "headroom";
  if (!run.host) run.host = "";
  source->cases_hash = 0;
  source->position = -1;
  source->next_position = 0;
  into->run_count++;
  return store_begin_run(into->db, &run, &source->run_id, error);
}

bool source_end_run(import_source *source, diagnostic *error) {
  const int64_t run_id = source->run_id;
  source->run_id = 0;
  if (!run_id || source->run_is_restored) return true;
  char cases_hash[32];
  TEXT_SET(cases_hash, "import-%016" PRIx64, source->cases_hash);
  return store_set_cases_hash(source->into->db, run_id, cases_hash, error) &&
         store_finish_run(source->into->db, run_id, error);
}

/* Neighbouring rows of one case and device, by different kernels, are one pair. */
static bool starts_pair(import_source *source, result *row) {
  const uint64_t pair = hash_word(hash_word(TEXT_HASH_START, row->key), row->device.id);
  const uint64_t kernel = hash_word(hash_word(pair, row->kernel), row->device.name);
  source->cases_hash += kernel;
  if (row->position < 0) {
    const bool same =
        source->position >= 0 && pair == source->pair_hash && kernel != source->first_kernel_hash;
    row->position = same ? source->position : source->next_position;
  }
  if (row->position == source->position) return false;
  source->position = row->position;
  source->pair_hash = pair;
  source->first_kernel_hash = kernel;
  if (row->position >= source->next_position) source->next_position = row->position + 1;
  return true;
}

bool source_add(import_source *source, result *row, bool skipped, diagnostic *error) {
  importer *into = source->into;
  const bool counts = starts_pair(source, row);
  const int64_t before = store_added_count(into->db);
  if (!store_add_results(into->db, source->run_id, row, 1, error)) return false;
  const bool known = store_added_count(into->db) == before;
  source->row_count++;
  if (skipped) {
    source_note(source, "skipped %s, as %s: %s", row->name,
                result_status_names[row->outcome.status], row->outcome.reason);
  }
  if (!counts) return true;
  into->known += known;
  *(known || skipped ? &into->skipped : &into->imported) += 1;
  return true;
}

static bool add_card(import_source *source, json_object *record, diagnostic *error) {
  importer *into = source->into;
  const int64_t before = store_added_count(into->db);
  if (!store_add_card(into->db, source->run_id, record, error)) return false;
  const bool known = store_added_count(into->db) == before;
  source->row_count++;
  into->known += known;
  *(known ? &into->skipped : &into->imported) += 1;
  return true;
}

bool source_add_row(import_source *source, json_object *object, result *row, diagnostic *error) {
  json_object *about = json_get(object, "run");
  const uint64_t run_hash = hash_word(TEXT_HASH_START, about ? json_line(about) : NULL);
  if (!source->run_id || run_hash != source->run_hash) {
    store_run run;
    source->run_hash = run_hash;
    if (!run_from_json(about, &run, error) || !source_begin_run(source, run, error)) return false;
  }
  if (!row) return add_card(source, json_get(object, "card"), error);
  return source_add(source, row, false, error) &&
         store_add_lines(source->into->db, source->run_id, row, json_get(object, "lines"), error);
}
