/* An op whose axes say how its kernel is planned. Each of `launches` launches adds the size of its
 * cluster to what the one before it left in the workspace, and the last writes the output. */
#include "kernels/api/hr_kernel.h"
#include "kernels/api/hr_op.h"

enum { LAUNCHES, CLUSTER, DEPENDENT, MISTAKE };
enum { X, OUT };
enum {
  NONE,
  LATER_ATTRIBUTE_SET,
  LATER_ATTRIBUTE_UNSET,
  FOREIGN_LAUNCH,
  NO_IMAGE,
  OLDER_ATTRIBUTES
};
enum { BLOCKS = 48 };

static hr_status describe(const hr_op_case *spec, hr_op_shape *shape, hr_reason *reason) {
  (void)spec, (void)reason;
  shape->tensors[X] = (hr_op_tensor){"x", HR_F32, 1, {BLOCKS}, .deviation = 1};
  shape->tensors[OUT] = (hr_op_tensor){"out", HR_F32, 1, {BLOCKS}, .output = true};
  shape->flops = BLOCKS;
  return HR_OK;
}

static double reference(const hr_op_inputs *inputs, int tensor, int64_t row, double *expected) {
  const double added = inputs->spec.axes[LAUNCHES] * inputs->spec.axes[CLUSTER];
  (void)tensor, (void)row;
  for (int i = 0; i < BLOCKS; i++) expected[i] = inputs->get(inputs, X, i) + added;
  return 0.01;
}

static const hr_op chain = {
    .size = sizeof(hr_op),
    .name = "chain",
    .axes = {[LAUNCHES] = {"launches", 1, 1, 1000},
             [CLUSTER] = {"cluster", 1, 1, 48},
             [DEPENDENT] = {"dependent", 0, 0, 1},
             [MISTAKE] = {"mistake", NONE, NONE, OLDER_ATTRIBUTES}},
    .describe = describe,
    .reference = reference,
};

#define PTX(target, before)                                                          \
  ".version 8.8\n.target " target                                                    \
  "\n.address_size 64\n"                                                             \
  ".visible .entry step(.param .u64 from, .param .u64 to) {\n"                       \
  ".reg .u64 %d<3>; .reg .u32 %r<2>; .reg .f32 %f<2>;\n"                             \
  "ld.param.u64 %d0, [from]; ld.param.u64 %d1, [to]; mov.u32 %r0, %ctaid.x;\n"       \
  "mul.wide.u32 %d2, %r0, 4; add.u64 %d0, %d0, %d2; add.u64 %d1, %d1, %d2;\n" before \
  "cvt.rn.f32.u32 %f1, %r1; ld.global.f32 %f0, [%d0]; add.f32 %f0, %f0, %f1;\n"      \
  "st.global.f32 [%d1], %f0; ret; }\n"
#define HOPPER(before) PTX("sm_90", "mov.u32 %r1, %cluster_nctarank;\n" before)
#define PORTABLE PTX("sm_80", "mov.u32 %r1, 1;\n")

static void set_attributes(hr_builder *plan, hr_launch *launch, const double *axes) {
  static hr_launch foreign;
  struct {
    hr_launch_attributes known;
    uint64_t later;
  } attributes = {{.cluster = {(uint32_t)axes[CLUSTER]}, .dependent = (uint32_t)axes[DEPENDENT]},
                  axes[MISTAKE] == LATER_ATTRIBUTE_SET};
  switch ((int)axes[MISTAKE]) {
    case LATER_ATTRIBUTE_SET:
    case LATER_ATTRIBUTE_UNSET: attributes.known.size = sizeof attributes; break;
    case OLDER_ATTRIBUTES: attributes.known.size = offsetof(hr_launch_attributes, dependent); break;
    case FOREIGN_LAUNCH: launch = &foreign; break;
    case NO_IMAGE: launch->image = NULL; break;
    default: break;
  }
  if (attributes.known.size) {
    plan->set_attributes(plan, launch, &attributes.known);
  } else {
    hr_builder_set_attributes(plan, launch, attributes.known);
  }
}

static hr_status build(const hr_kernel *self, const void *given, const hr_limits *limits,
                       hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_op_problem *problem = given;
  const int count = (int)problem->spec.axes[LAUNCHES];
  (void)limits, (void)reason;
  hr_builder_set_workspace(plan, sizeof(float) * BLOCKS * count, 0);
  hr_builder_set_tile(plan, "%d steps", count);
  hr_launch *first = NULL;
  hr_address from = problem->tensors[X].data;
  for (int i = 0; i < count; i++) {
    const hr_address to =
        i + 1 < count ? workspace + sizeof(float) * BLOCKS * i : problem->tensors[OUT].data;
    hr_launch *launch = hr_builder_add(plan, self->data, "step", i ? BLOCKS : 0, 1, 0);
    hr_launch_add(launch, &from, sizeof from);
    hr_launch_add(launch, &to, sizeof to);
    set_attributes(plan, launch, problem->spec.axes);
    first = i ? first : launch;
    from = to;
  }
  if (first) first->grid[0] = BLOCKS; /* a launch stays where it is, however many follow */
  return HR_OK;
}

#define KERNEL(label, code, named_target)                                                      \
  &(const hr_kernel) {                                                                         \
    .size = sizeof(hr_kernel), .name = (label), .op = "chain", .build = build,                 \
    .data = &(const hr_image){                                                                 \
        .size = sizeof(hr_image), .module = (label), .ptx = (code), .target = (named_target)}, \
  }

static const hr_kernel *const kernels[] = {
    KERNEL("waits", HOPPER("griddepcontrol.launch_dependents; griddepcontrol.wait;\n"), NULL),
    KERNEL("never_waits", HOPPER(""), NULL),
    KERNEL("portable", PORTABLE, NULL),
    KERNEL("exact", PORTABLE, "sm_100a"),
    KERNEL("family", PORTABLE, "sm_100f"),
    KERNEL("misnamed", PORTABLE, "100a"),
    NULL,
};

const hr_op *const headroom_ops[] = {&chain, NULL};
const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
