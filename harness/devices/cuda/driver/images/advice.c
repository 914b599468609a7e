#include "harness/devices/cuda/driver/images/advice.h"

#include <stdio.h>

#include "harness/devices/cuda/driver/images/fatbin.h"
#include "harness/devices/cuda/driver/images/mapped_file.h"
#include "harness/devices/cuda/driver/images/units.h"

typedef struct {
  char text[64];
} nvcc_flag;

/* The PTX to add is that of the code which the card would run, since the source may not compile
 * for any other architecture. */
static nvcc_flag flag_for_ptx(const void *fatbin, int cc) {
  fatbin_image image;
  if (!fatbin_choose(fatbin, FATBIN_CUBIN, cc, &image) &&
      !fatbin_choose(fatbin, FATBIN_LTO, cc, &image))
    image.cc = cc;
  nvcc_flag flag;
  snprintf(flag.text, sizeof flag.text, "-gencode arch=compute_%d%.1s,code=compute_%d%.1s",
           image.cc, &image.suffix, image.cc, &image.suffix);
  return flag;
}

build_advice advice_for_missing_ptx(const void *fatbin, int cc) {
  build_advice advice;
  snprintf(advice.text, sizeof advice.text,
           "no PTX for compute capability %d.%d, only%s. The simulator runs PTX, which -arch=sm_%d "
           "embeds. To add it under nvcc, make or CMake, build again from clean after\n"
           "  export NVCC_APPEND_FLAGS='%s'",
           cc / 10, cc % 10, fatbin_list(fatbin).text, cc, flag_for_ptx(fatbin, cc).text);
  return advice;
}

/* Empty if some of the file's code has PTX for the device. */
static nvcc_flag flag_for_file(const char *path, int cc) {
  nvcc_flag flag = {""};
  mapped_file file;
  if (!cc || !mapped_file_open(&file, path)) return flag;
  const char *end = file.data + file.bytes;
  for (const char *at = file.data; (at = fatbin_search(at, end)); at += fatbin_bytes(at)) {
    fatbin_image image = {0};
    if (!fatbin_next(at, &image) || units_is_device_runtime(at)) continue;
    if (fatbin_choose(at, FATBIN_PTX, cc, &image)) {
      flag.text[0] = '\0';
      break;
    }
    if (!flag.text[0]) flag = flag_for_ptx(at, cc);
  }
  mapped_file_close(file);
  return flag;
}

build_advice advice_for_static_runtime(const char *path, int cc) {
  const nvcc_flag ptx = flag_for_file(path, cc);
  build_advice advice;
  snprintf(advice.text, sizeof advice.text,
           "the static CUDA runtime linked in, which needs a GPU%s; link it with nvcc -cudart "
           "shared. With no change to the project, build again from clean after\n"
           "  export NVCC_APPEND_FLAGS='-cudart shared%s%s'\n"
           "and under CMake also configure with\n"
           "  -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared\n"
           "Where the project itself names cudart_static, name cudart instead",
           ptx.text[0] ? ", and no PTX for this device" : "", ptx.text[0] ? " " : "", ptx.text);
  return advice;
}
