/* The compiled modules that the `cuda_images` build rule embeds. */
#ifndef KERNELS_COMMON_IMAGES_H
#define KERNELS_COMMON_IMAGES_H

#include "kernels/api/hr_device.h"

typedef struct {
  const char *name;
  int head_dim; /* the --head_dims value that selects it, or 0 */
} image_module;

typedef struct {
  const hr_image *images; /* what was built, oldest architecture first; ends with a zeroed row */
  const image_module *modules; /* what could be built; ends likewise */
  const char *head_dims;       /* the build's flags */
  const char *archs;
  const char *all_archs;
} image_set;

/* What code was compiled for: sm_100a is {100, 'a'}. A `cc` of 0 is a target that is not known. */
typedef struct {
  int cc;
  char suffix; /* 'a' for that architecture alone, 'f' for its family, or 0 */
} code_target;

code_target ptx_target(const char *ptx);
/* The one that it names, or else its PTX's. False for a name that is not a target's. */
bool image_target(const hr_image *image, code_target *target);
bool target_runs_on(code_target target, int cc);
/* Whether the image is for one architecture or family, and `cc` is not of it. */
bool image_excludes(const hr_image *image, int cc);

/* Finds the module's image for a device. HR_NOT_BUILT gives the flag that would build it. */
hr_status image_find(const image_set *set, const char *module, const hr_limits *limits,
                     const hr_image **image, hr_reason *reason);

typedef struct {
  int registers;
  int spill_bytes; /* stores and loads */
  int static_shared_bytes;
} image_resources;

/* Reads one entry's figures from the ptxas report. Returns false where the image has none. */
bool image_resources_of(const hr_image *image, const char *entry, image_resources *resources);

#endif
