/* An op shaped like a backward pass, with 41 tensors. Its kernel only copies:
 *
 *   in0 .. in17 -> out0 .. out17;  doubled, which the forward pass makes from in0 -> dq;  k -> dk
 *
 * dq and dk are one projection, and dk is summed over the ranks that share a group. */
#include <headroom/hr_kernel.h>
#include <headroom/hr_op_definition.h>
#include <math.h>

enum { HEADS, GROUPS, WIDE, SIGN };
enum { PAIRS = 18, TOKENS = 3, MOST_WIDTH = 512 };
enum { DOUBLED = PAIRS, K, FIRST_OUT, DQ = FIRST_OUT + PAIRS, DK, TABLE, TENSORS };

static hr_tensor_spec by_heads(const hr_case *spec, const char *name, int index, int heads) {
  return (hr_tensor_spec){.name = name,
                          .index = index,
                          .dtype = HR_F32,
                          .rank = 3,
                          .shape = {TOKENS, (int64_t)spec->axes[heads], spec->head_dim},
                          .role = index >= FIRST_OUT ? HR_TENSOR_OUT : HR_TENSOR_IN,
                          .sharding = heads == GROUPS ? HR_SHARD_GROUPS : HR_SHARD_SPLIT,
                          .head_axis = 1};
}

static hr_status describe(hr_workload *load, hr_reason *reason) {
  const hr_case *spec = load->spec;
  if (spec->head_dim > MOST_WIDTH) return hr_refuse(reason, HR_UNSUPPORTED, "too wide");
  for (int i = 0; i < 2 * PAIRS; i++) {
    char *name = load->allocate(load, 16);
    if (!name) return HR_FAILED;
    snprintf(name, 16, "%s%d", i < PAIRS ? "in" : "out", i % PAIRS);
    const hr_tensor_spec one = by_heads(spec, name, i < PAIRS ? i : FIRST_OUT + i - PAIRS, HEADS);
    hr_declare(load, &one, 1);
  }
  hr_tensor_spec doubled = by_heads(spec, "doubled", DOUBLED, HEADS);
  doubled.role = HR_TENSOR_FROM_FORWARD;
  hr_declare(load, &doubled, 1);
  const hr_tensor_spec k = by_heads(spec, "k", K, GROUPS);
  hr_declare(load, &k, 1);
  hr_tensor_spec gradients[] = {by_heads(spec, "dq", DQ, HEADS), by_heads(spec, "dk", DK, GROUPS)};
  gradients[0].summed = gradients[1].summed = true;
  hr_declare(load, gradients, 2);
  static const int32_t table[] = {7};
  hr_declare(load,
             &(hr_tensor_spec){"table", TABLE, HR_I32, .rank = 1, .shape = {1}, .contents = table},
             1);
  load->unit_count = PAIRS + 2;
  return HR_OK;
}

static bool generate(const hr_workload *load) {
  for (int i = 0; i < PAIRS; i++) load->fill_normal(load, i, 0, 1);
  for (int64_t i = 0; i < TOKENS * (int64_t)load->spec->axes[GROUPS] * load->spec->head_dim; i++)
    load->write(load, K, i, 1, &(double){load->random(load, K, i)});
  return true;
}

static void read_row(const hr_workload *load, int tensor, int64_t row, double factor, double *to) {
  load->read(load, tensor, row * load->spec->head_dim, load->spec->head_dim, to);
  for (int64_t i = 0; i < load->spec->head_dim; i++) to[i] *= factor;
}

static bool forward(const hr_workload *load) {
  double values[MOST_WIDTH];
  for (int64_t row = 0; row < TOKENS * (int64_t)load->spec->axes[HEADS]; row++) {
    read_row(load, 0, row, 2, values);
    load->write(load, DOUBLED, row * load->spec->head_dim, load->spec->head_dim, values);
  }
  return true;
}

static int64_t unit_of(const hr_workload *load, int tensor, int64_t row) {
  (void)load, (void)row;
  return tensor - FIRST_OUT;
}

static bool reference(const hr_workload *load, int64_t unit) {
  const hr_case *spec = load->spec;
  const int output = FIRST_OUT + (int)unit;
  const double holders = fmax(spec->ranks / spec->axes[GROUPS], 1);
  double values[MOST_WIDTH];
  for (int64_t row = 0; row < TOKENS * (int64_t)spec->axes[output == DK ? GROUPS : HEADS]; row++) {
    if (output == DQ) read_row(load, 0, row, 2, values);
    if (output == DK) read_row(load, K, row, holders, values);
    if (output < DQ) read_row(load, (int)unit, row, 1, values);
    load->expect(load, output, row, values, 1e-5);
  }
  return true;
}

static const hr_op_definition copies = {
    .size = sizeof(hr_op_definition),
    .name = "copies",
    .axes = {{"heads", .fallback = 4, .min = 1, .max = 64, .sharding = HR_SHARD_SPLIT},
             {"groups", .fallback = 2, .min = 1, .max = 64, .sharding = HR_SHARD_GROUPS},
             {"wide", .kind = HR_AXIS_BOOLEAN},
             {"sign", HR_AXIS_CHOICE, .choices = (const char *const[]){"plus", "minus", NULL}}},
    .tensor_count = TENSORS,
    .describe = describe,
    .generate = generate,
    .forward = forward,
    .unit_of = unit_of,
    .reference = reference,
};

/* A block copies a row, and a thread an element. */
static const char copy_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry copy(.param .align 8 .b8 from[24], .param .align 8 .b8 to[24]) {\n"
    "  .reg .u32 %i, %token, %head, %value, %step; .reg .u64 %at;\n"
    "  mov.u32 %i, %tid.x; mov.u32 %token, %ctaid.x; mov.u32 %head, %ctaid.y;\n"
    "  ld.param.u64 %at, [from]; mad.wide.u32 %at, %i, 4, %at;\n"
    "  ld.param.u32 %step, [from + 8]; mad.wide.u32 %at, %token, %step, %at;\n"
    "  ld.param.u32 %step, [from + 16]; mad.wide.u32 %at, %head, %step, %at;\n"
    "  ld.global.u32 %value, [%at];\n"
    "  ld.param.u64 %at, [to]; mad.wide.u32 %at, %i, 4, %at;\n"
    "  ld.param.u32 %step, [to + 8]; mad.wide.u32 %at, %token, %step, %at;\n"
    "  ld.param.u32 %step, [to + 16]; mad.wide.u32 %at, %head, %step, %at;\n"
    "  st.global.u32 [%at], %value;\n}\n";

static const hr_image image = {.size = sizeof(hr_image), .module = "copy", .ptx = copy_ptx};

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  (void)self, (void)problem, (void)limits, (void)reason;
  return HR_OK;
}

static hr_status enqueue(const hr_kernel *self, const void *given, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  const hr_problem *problem = given;
  (void)self, (void)workspace, (void)reason;
  hr_status status = HR_OK;
  for (int i = 0; status == HR_OK && i < FIRST_OUT; i++) {
    const hr_tensor *ends[] = {&problem->tensors[i], &problem->tensors[FIRST_OUT + i]};
    hr_launch launch;
    hr_launch_init(&launch, &image, "copy", TOKENS, (uint32_t)problem->spec->head_dim, 0);
    launch.grid[1] = (uint32_t)ends[1]->shape[1];
    for (int side = 0; side < 2; side++) {
      const hr_tensor *end = ends[side];
      const uint64_t words[] = {end->data, 4 * end->stride[0], 4 * end->stride[1]};
      hr_launch_add(&launch, words, sizeof words);
    }
    status = device->launch(device, stream, &launch);
  }
  return status;
}

static const hr_kernel copier = {.size = sizeof(hr_kernel),
                                 .name = "copier",
                                 .op = "copies",
                                 .supports = supports,
                                 .enqueue = enqueue};

const hr_op_definition *const headroom_op_definitions[] = {&copies, NULL};
const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION,
                                   (const hr_kernel *const[]){&copier, NULL}};
