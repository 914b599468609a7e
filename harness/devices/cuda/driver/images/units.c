#include "harness/devices/cuda/driver/images/units.h"

#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/images/fatbin.h"
#include "harness/sim/sim.h"

bool units_add_ptx(linked_units *units, const char *ptx, size_t bytes) {
  static const char mark[] = SIM_UNIT_MARK " ";
  bytes = strnlen(ptx, bytes);
  char *text = realloc(units->text, units->bytes + strlen(mark) + bytes + sizeof "\n");
  if (!text) return false;
  char *end = mempcpy(stpcpy(text + units->bytes, mark), ptx, bytes);
  units->bytes = stpcpy(end, end[-1] == '\n' ? "" : "\n") - text;
  units->text = text;
  return true;
}

bool units_is_device_runtime(const void *fatbin) {
  static const char mark[] = "__CNPRT_VERSION_NUMBER__";
  fatbin_image image = {0};
  size_t bytes = 0;
  char *contents = fatbin_next(fatbin, &image) ? fatbin_unpack(&image, &bytes) : NULL;
  const bool found = contents && memmem(contents, bytes, mark, strlen(mark));
  free(contents);
  return found;
}

bool units_add_fatbin(linked_units *units, const void *fatbin, int cc) {
  if (units_is_device_runtime(fatbin)) return true;
  fatbin_image image;
  if (!fatbin_choose(fatbin, FATBIN_PTX, cc, &image)) {
    if (!units->left_out) units->left_out = fatbin;
    return true;
  }
  size_t bytes = 0;
  char *ptx = fatbin_unpack(&image, &bytes);
  const bool added = ptx && units_add_ptx(units, ptx, bytes);
  free(ptx);
  return added;
}
