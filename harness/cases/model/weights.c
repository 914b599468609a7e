/* The size of a model's weights. */
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "harness/base/text.h"
#include "harness/cases/model/load.h"

enum { MAX_INDEX_BYTES = 256 << 20 };
static const double MAX_WEIGHT_BYTES = 0x1p60;

bool weights_parse(const char *text, double *bytes, diagnostic *error) {
  static const char *const units[] = {"",   "B",   "KB", "KiB", "MB", "MiB",
                                      "GB", "GiB", "TB", "TiB", NULL};
  char digits[64], unit[16] = "", extra = 0;
  const size_t length = strspn(text, "0123456789.eE+ ");
  TEXT_SET(digits, "%.*s", (int)length, text);
  const bool one_word = sscanf(text + length, "%15s %c", unit, &extra) < 2;
  const int found = text_find(units, unit), power = found / 2;
  double number = 0;
  if (one_word && found >= 0 && length < sizeof digits && text_to_real(digits, &number)) {
    *bytes = round(number * pow(found % 2 ? 1024 : 1000, power));
    /* "70" or "70B" is meant as gigabytes or billions of parameters, and would fit any card. */
    const bool lacks_unit = power == 0 && number > 0 && number < 1e6;
    if (!lacks_unit && *bytes >= 0 && *bytes <= MAX_WEIGHT_BYTES) return true;
  }
  return bad_input(error, "--weights: '%.100s' is not a size such as 812GB or 140GiB", text);
}

static bool read_index(const char *path, double *bytes, diagnostic *error) {
  json_object *index = json_read_file(path, MAX_INDEX_BYTES, error);
  if (!index) return false;
  const char *total = json_get_text(json_get(index, "metadata"), "total_size");
  const bool ok = total && text_to_real(total, bytes) && *bytes > 0 && *bytes <= MAX_WEIGHT_BYTES;
  json_object_put(index);
  return ok || bad_input(error, "%s: it has no metadata.total_size in bytes; give --weights", path);
}

bool weights_beside(const char *config_path, double *bytes, diagnostic *error) {
  const int folder = (int)(basename(config_path) - config_path);
  char path[PATH_MAX];
  struct stat file;
  TEXT_SET(path, "%.*smodel.safetensors.index.json", folder, config_path);
  if (stat(path, &file) == 0) return read_index(path, bytes, error);
  *bytes = NAN;
  return true;
}
