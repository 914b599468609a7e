/* Offers each mutant as a kernel: the real plan, with the changed module in place of the real one.
 */
#include <assert.h>

#include "kernels/common/launch_plan.h"
#include "tests/planted/mutant.h"

enum { MAX_MUTANTS = 256 };

static hr_kernel kernels[MAX_MUTANTS];
static const hr_kernel *listed[MAX_MUTANTS + 1];

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, listed};

static hr_status plan_mutant(const hr_kernel *self, const void *problem, const hr_limits *limits,
                             hr_address workspace, hr_builder *builder, hr_reason *reason) {
  const mutant *own = self->data;
  const hr_status status = own->real->build(own->real, problem, limits, workspace, builder, reason);
  if (status != HR_OK) return status;
  const launch_plan *plan = launch_plan_of(builder);
  bool replaced = false;
  for (int i = 0; i < plan->launch_count; i++) {
    const hr_image *real = plan->launches[i]->launch.image;
    if (strcmp(real->module, own->image.module) == 0 && real->cc >= own->image.cc) {
      plan->launches[i]->launch.image = &own->image;
      replaced = true;
    }
  }
  /* One that takes the real kernel's name must go on running all of its cases. */
  if (replaced || strcmp(own->name, own->real->name) == 0) return HR_OK;
  return hr_refuse(reason, HR_UNSUPPORTED, "the case does not use %s", own->image.module);
}

__attribute__((constructor)) static void list_mutants(void) {
  for (int i = 0; mutants[i].name; i++) {
    assert(i < MAX_MUTANTS);
    kernels[i] = *mutants[i].real;
    kernels[i].name = mutants[i].name;
    kernels[i].data = &mutants[i];
    kernels[i].build = plan_mutant;
    listed[i] = &kernels[i];
  }
}
