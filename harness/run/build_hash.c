#include "harness/run/build_hash.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

#include "harness/base/hash.h"

#define ADD_VALUE(hash, value) (*(hash) = hash_bytes(*(hash), &(value), sizeof(value)))

static void add_text(uint64_t *hash, const char *text) {
  *hash = hash_bytes(*hash, text ?: "", text ? strlen(text) : 0);
}

static bool add_file(uint64_t *hash, const char *path, diagnostic *error) {
  char chunk[1 << 16];
  FILE *file = fopen(path, "rbe");
  for (size_t bytes; file && (bytes = fread(chunk, 1, sizeof chunk, file));)
    *hash = hash_bytes(*hash, chunk, bytes);
  const bool ok =
      (file && !ferror(file)) || no_verdict(error, "cannot read %s: %s", path, strerror(errno));
  if (file) fclose(file);
  return ok;
}

/* The loader lists libraries in the order of loading, so the first plugin is followed by the others
 * and by all that they need. */
static bool add_plugins(uint64_t *hash, const char *first_path, diagnostic *error) {
  char *absolute = realpath(first_path, NULL);
  void *first = absolute ? dlopen(absolute, RTLD_NOW | RTLD_NOLOAD) : NULL;
  free(absolute);
  const struct link_map *library = NULL;
  if (!first || dlinfo(first, RTLD_DI_LINKMAP, &library) != 0)
    return no_verdict(error, "plugin %s has been moved since it was loaded", first_path);
  bool ok = true;
  for (; ok && library; library = library->l_next) ok = add_file(hash, library->l_name, error);
  dlclose(first);
  return ok;
}

bool build_hash_of(const pool *work, const store_run *about, uint64_t *hash, diagnostic *error) {
  const run_options *options = work->options;
  *hash = 0;
  add_text(hash, about->commit);
  add_text(hash, about->edits); /* a plugin may read its kernel from the checkout as it runs */
  ADD_VALUE(hash, options->plugin_tolerance);
  ADD_VALUE(hash, options->reference_flops);
  add_text(hash, options->witnesses);
  ADD_VALUE(hash, options->simulation.pedantic);
  ADD_VALUE(hash, options->simulation.schedules);
  for (int i = 0; i < options->simulation.suppression_count; i++)
    add_text(hash, options->simulation.suppression_texts[i]);
  ADD_VALUE(hash, options->timing.min_seconds);
  ADD_VALUE(hash, options->timing.max_seconds);
  for (int i = 0; i < work->cases->count; i++) ADD_VALUE(hash, work->cases->items[i].gpu_only);
  for (int i = 0; i < work->devices->count; i++) {
    const result_device *card = &work->devices->items[i].identity;
    add_text(hash, card->name);
    add_text(hash, card->uuid);
    add_text(hash, card->driver);
  }
  if (options->python.known) add_text(hash, options->python.imports_stamp);
  int first = 0;
  while (first < options->plugin_count && python_is_plugin(options->plugins[first])) first++;
  return add_file(hash, work->program, error) &&
         (first == options->plugin_count || add_plugins(hash, options->plugins[first], error));
}
