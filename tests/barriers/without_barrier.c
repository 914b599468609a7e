/* The prefill kernels with one barrier, wait or fence taken out of their PTX: number
 * $BARRIER_TO_REMOVE of the entry. The plan's tile quotes it; past the last one the plan refuses.
 */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/common/launch_plan.h"
#include "kernels/prefill/prefill.h"

static const struct {
  const char *opcode;
  int statements; /* a wait on an mbarrier goes with the branch that repeats it */
} barriers[] = {
    {"bar.sync", 1},
    {"barrier.sync", 1},
    {"bar.warp.sync", 1},
    {"cp.async.wait_", 1},
    {"cp.async.bulk.wait_group", 1},
    {"wgmma.wait_group", 1},
    {"wgmma.fence", 1},
    {"tcgen05.wait", 1},
    {"fence.proxy.async", 1},
    {"mbarrier.try_wait", 2},
};

static int statements_at(const char *at) {
  for (size_t i = 0; i < sizeof barriers / sizeof barriers[0]; i++) {
    if (strncmp(at, barriers[i].opcode, strlen(barriers[i].opcode)) == 0)
      return barriers[i].statements;
  }
  return 0;
}

/* Blanks the statement and keeps its newlines, so that reports give the original's lines. */
static bool remove_barrier(char *ptx, const char *entry, long index, hr_builder *plan) {
  char heading[128];
  (void)snprintf(heading, sizeof heading, ".entry %s(", entry);
  char *at = strstr(ptx, heading);
  const char *end = at ? strstr(at + 1, ".entry ") : NULL;
  for (; at && *at && at != end; at++) {
    int statements = statements_at(at);
    if (!statements || index-- > 0) continue;
    hr_builder_set_tile(plan, "%.*s", (int)strcspn(at, ";"), at);
    for (; statements; at++) {
      statements -= *at == ';';
      if (*at != '\n') *at = ' ';
    }
    return true;
  }
  return false;
}

/* A device caches an image by its address, so each stays until the plugin is unloaded. */
typedef struct changed_image {
  hr_image image;
  struct changed_image *next;
  char ptx[];
} changed_image;

static changed_image *images;

__attribute__((destructor)) static void free_images(void) {
  while (images) {
    changed_image *next = images->next;
    free(images);
    images = next;
  }
}

static hr_status plan_without(const hr_kernel *self, const void *problem, const hr_limits *limits,
                              hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_kernel *real = self->data;
  const char *index = getenv("BARRIER_TO_REMOVE");
  hr_limits small = *limits;
  small.multiprocessors = 1; /* so that a persistent block takes several tiles */
  const hr_status status = real->build(real, problem, &small, workspace, plan, reason);
  if (status != HR_OK || !index) return status;
  const launch_plan *made = launch_plan_of(plan);
  hr_launch *launch = &made->launches[made->launch_count - 1]->launch;
  const size_t bytes = strlen(launch->image->ptx) + 1;
  changed_image *changed = malloc(sizeof *changed + bytes);
  if (!changed) return hr_refuse(reason, HR_FAILED, "out of memory");
  *changed = (changed_image){*launch->image, images};
  images = changed;
  changed->image.ptx = memcpy(changed->ptx, launch->image->ptx, bytes);
  launch->image = &changed->image;
  if (remove_barrier(changed->ptx, launch->entry, strtol(index, NULL, 10), plan)) return HR_OK;
  return hr_refuse(reason, HR_UNSUPPORTED, "no more barriers");
}

#define WITHOUT_BARRIER(label, real)                                              \
  &(const hr_kernel) {                                                            \
    .size = sizeof(hr_kernel), .name = (label), .op = "prefill", .data = &(real), \
    .build = plan_without                                                         \
  }

static const hr_kernel *const kernels[] = {
    WITHOUT_BARRIER("prefill_mma", prefill_mma_kernel),
    WITHOUT_BARRIER("prefill_wgmma", prefill_wgmma_kernel),
    WITHOUT_BARRIER("prefill_tcgen05", prefill_tcgen05_kernel),
    NULL,
};

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
