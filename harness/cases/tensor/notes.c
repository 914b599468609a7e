#include "harness/cases/tensor/notes.h"

#include <string.h>
#include <strings.h>

#include "harness/base/text.h"

static const char *const note_keys[] = {
    "source",   "format",     "note",      "notes",     "comment", "comments",   "description",
    "summary",  "title",      "name",      "author",    "license", "url",        "commit",
    "version",  "date",       "time",      "timestamp", "created", "created_at", "created_by",
    "producer", "generator",  "framework", "torch",     "host",    "device",     "gpu",
    "model",    "model_name", "layer",     "layer_idx", "step",    "$schema",    NULL};

bool is_note_key(const char *key) {
  const char *last_word = strrchr(key, '_');
  return text_find(note_keys, key) >= 0 || strncasecmp(key, "note_", strlen("note_")) == 0 ||
         (last_word && strcasecmp(last_word, "_version") == 0);
}
