/* Any bytes, as a file to import and as the gate's policy. */
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/text.h"
#include "harness/history/exchange/import.h"
#include "harness/history/gate/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static store *db;
  diagnostic error;
  if (!db) db = store_open_scratch(&error);
  const int file = memfd_create("input", 0);
  if (write(file, data, size) == (ssize_t)size) {
    char path[32];
    TEXT_SET(path, "/proc/self/fd/%d", file);
    importer into = {.db = db};
    import_file(&into, path, &error);
    import_finish(&into, false, &error);
    gate_policy policy;
    policy_read(path, &policy, &error);
    policy_free(&policy);
  }
  close(file);
  return 0;
}
