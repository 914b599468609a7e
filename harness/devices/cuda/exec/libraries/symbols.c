#include "harness/devices/cuda/exec/libraries/symbols.h"

#include <string.h>

#include "harness/devices/cuda/runtime/runtime.h"

int symbols_missing(const char *name) {
  if (strncmp(name, "cuda", 4) == 0) return RUNTIME_QUERY(driver_lacks(name));
  return DRIVER_ENTRY(NEEDS_NOTHING, driver_lacks(name));
}
