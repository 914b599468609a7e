/* A plugin that adds an op, with its reference, and a kernel for it: a PTX module and a plan.
 *
 *   cc -shared -fPIC $(pkg-config --cflags headroom) plugin.c -o librmsnorm.so -lm
 *   headroom run op=rmsnorm head_dim=128,4096 --plugin librmsnorm.so
 */
#include <headroom/hr_kernel.h>
#include <headroom/hr_op.h>
#include <math.h>

enum { TOKENS, EPSILON }; /* the op's axes; the width of a row is head_dim */
enum { X, WEIGHT, OUT };  /* its tensors */

static hr_status describe(const hr_op_case *spec, hr_op_shape *shape, hr_reason *reason) {
  const int64_t rows = spec->batch * (int64_t)spec->axes[TOKENS];
  const int64_t width = spec->head_dim;
  (void)reason;
  shape->tensors[X] = (hr_op_tensor){"x", spec->dtype, 2, {rows, width}, .deviation = 3};
  shape->tensors[WEIGHT] =
      (hr_op_tensor){"weight", spec->dtype, 1, {width}, .mean = 1, .deviation = 0.25};
  shape->tensors[OUT] = (hr_op_tensor){"out", spec->dtype, 2, {rows, width}, .output = true};
  shape->flops = 4.0 * (double)rows * (double)width;
  return HR_OK;
}

static double reference(const hr_op_inputs *inputs, int tensor, int64_t row, double *expected) {
  const int64_t width = inputs->spec.head_dim;
  double mean_square = 0;
  double norm = 0;
  (void)tensor;
  for (int64_t i = 0; i < width; i++) {
    expected[i] = inputs->get(inputs, X, row * width + i);
    mean_square += expected[i] * expected[i] / (double)width;
  }
  for (int64_t i = 0; i < width; i++) {
    expected[i] *= inputs->get(inputs, WEIGHT, i) / sqrt(mean_square + inputs->spec.axes[EPSILON]);
    norm = hypot(norm, expected[i]);
  }
  /* Twice the rounding of the output, and f16's underflow. */
  return norm * (inputs->spec.dtype == HR_F16 ? 0x1p-10 : 0x1p-7) + 0x1p-25 * sqrt((double)width);
}

static const hr_op rmsnorm = {
    .size = sizeof(hr_op),
    .name = "rmsnorm",
    .axes = {[TOKENS] = {"tokens", .fallback = 16, .min = 1, .max = 1 << 24},
             [EPSILON] = {"epsilon", .fallback = 1e-6, .min = 1e-12, .max = 100, .real = true}},
    .describe = describe,
    .reference = reference,
};

extern const char rmsnorm_ptx[];
__asm__(".pushsection .rodata; rmsnorm_ptx: .incbin \"rmsnorm.ptx\"; .byte 0; .popsection");

static const hr_image image = {.size = sizeof(hr_image), .module = "rmsnorm", .ptx = rmsnorm_ptx};

static hr_status build(const hr_kernel *self, const void *given, const hr_limits *limits,
                       hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_op_problem *problem = given;
  const hr_tensor *tensors = problem->tensors;
  const int64_t rows = tensors[X].shape[0];
  (void)self, (void)limits, (void)workspace;
  if (problem->spec.dtype != HR_F16) return hr_refuse(reason, HR_UNSUPPORTED, "it has only f16");
  if (rows > HR_MAX_GRID_X) {
    return hr_refuse(reason, HR_UNSUPPORTED, "%ld rows; the limit is %d", rows, HR_MAX_GRID_X);
  }
  const uint64_t wide[] = {tensors[X].data, 2 * tensors[X].stride[0], tensors[WEIGHT].data,
                           tensors[OUT].data, 2 * tensors[OUT].stride[0]};
  const uint32_t width = (uint32_t)problem->spec.head_dim;
  const float epsilon = (float)problem->spec.axes[EPSILON];
  hr_launch *launch = hr_builder_add(plan, &image, "rmsnorm", (uint32_t)rows, 32, 0);
  for (int i = 0; i < 5; i++) hr_launch_add(launch, &wide[i], sizeof *wide);
  hr_launch_add(launch, &width, sizeof width);
  hr_launch_add(launch, &epsilon, sizeof epsilon);
  return HR_OK;
}

static const hr_kernel warp_per_row = {
    .size = sizeof(hr_kernel), .name = "rmsnorm_warp", .op = "rmsnorm", .build = build};

const hr_op *const headroom_ops[] = {&rmsnorm, NULL};
const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION,
                                   (const hr_kernel *const[]){&warp_per_row, NULL}};
