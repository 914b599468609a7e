/* What to change in a build whose program the simulator cannot run. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_IMAGES_ADVICE_H
#define HARNESS_DEVICES_CUDA_DRIVER_IMAGES_ADVICE_H

typedef struct {
  char text[640];
} build_advice;

/* For a fat binary with no PTX that a device of that capability can run. It says what is there. */
build_advice advice_for_missing_ptx(const void *fatbin, int cc);
/* For a program or library that has the static runtime. It also mends a lack of PTX there,
 * unless `cc` is 0. */
build_advice advice_for_static_runtime(const char *path, int cc);

#endif
