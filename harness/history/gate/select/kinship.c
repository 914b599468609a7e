#include "harness/history/gate/select/kinship.h"

#include <string.h>

bool kinship_same_code(const store_run *a, const store_run *b) {
  return a->commit && (!a->dirty || (a->edits && b->edits)) && store_same_checkout(a, b);
}

bool kinship_other_code(const store_run *a, const store_run *b) {
  return !store_same_checkout(a, b);
}

static int shared_devices(const store_catalog *catalog, const store_entry *wide,
                          const store_entry *run) {
  int count = 0;
  for (int i = 0; i < run->device_count; i++) {
    bool found = false;
    for (int j = 0; j < wide->device_count; j++) {
      found |= catalog->devices[run->devices[i]].model == catalog->devices[wide->devices[j]].model;
    }
    count += found;
  }
  return count;
}

bool kinship_shares_device(const store_catalog *catalog, const store_entry *wide,
                           const store_entry *run) {
  return shared_devices(catalog, wide, run) > 0;
}

bool kinship_covers_devices(const store_catalog *catalog, const store_entry *wide,
                            const store_entry *run) {
  return shared_devices(catalog, wide, run) == run->device_count;
}

bool kinship_is_single_case(const store_run *run) {
  return run->pair_count == 1 && run->shard_count == 1 && !run->suite && !run->label &&
         strcmp(run->source, "run") == 0;
}

bool kinship_is_of_files(const store_run *run) {
  return store_same_text(run->suite, "launch") || store_same_text(run->suite, "exec") ||
         store_same_text(run->suite, "replay");
}

/* A printed reproducer names its kernel. One that is typed need not, but then follows a suite. */
bool kinship_is_reproducer(const store_run *run, const store_run *wide) {
  return kinship_is_single_case(run) && !kinship_is_single_case(wide) &&
         (wide->suite || (run->command && strstr(run->command, " --kernel")));
}
