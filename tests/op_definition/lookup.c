/* An op with all the optional members, whose only output is in place:
 *
 *   sum[sequence] += pool[pages[sequence]] */
#include <headroom/hr_kernel.h>
#include <headroom/hr_op_definition.h>
#include <math.h>

enum { HEADS, POOL_PAGES };
enum { POOL, PAGES, SUM, TENSORS };
enum { MOST_WIDTH = 512 };

typedef struct {
  const int32_t *pages;
} lookup_state;

static double derive(const hr_case *spec, int32_t axis) {
  return axis == POOL_PAGES ? (double)spec->batch * spec->axes[HEADS] : NAN;
}

static void draw(hr_case *spec, hr_dice *dice) {
  spec->head_dim = 4 * dice->roll_length(dice, 1, 3);
  if (isnan(spec->axes[HEADS])) spec->axes[HEADS] = (double)dice->roll(dice, 20, 22);
  if (dice->roll(dice, 0, 1)) spec->axes[POOL_PAGES] = 1000 * spec->axes[HEADS];
}

static hr_status read_axes(hr_case *spec, const hr_file *file, hr_reason *reason) {
  const hr_tensor pool = file->tensor(file, "pool");
  const hr_tensor pages = file->tensor(file, "pages");
  if (pool.rank != 3 || pages.rank != 1 || pages.dtype != HR_I32)
    return hr_refuse(reason, HR_UNSUPPORTED, "it needs a pool and its pages");
  spec->batch = pages.shape[0];
  spec->axes[POOL_PAGES] = (double)pool.shape[0];
  spec->axes[HEADS] = (double)pool.shape[1];
  spec->head_dim = pool.shape[2];
  return HR_OK;
}

static hr_status describe(hr_workload *load, hr_reason *reason) {
  const hr_case *spec = load->spec;
  const int64_t size = (int64_t)spec->axes[POOL_PAGES];
  const int64_t heads = (int64_t)spec->axes[HEADS];
  int32_t *live = load->allocate(load, spec->batch * sizeof *live);
  if (!live || spec->head_dim > MOST_WIDTH) return hr_refuse(reason, HR_UNSUPPORTED, "too large");
  for (int64_t i = 0; i < spec->batch; i++) live[i] = (int32_t)((i + 1) * size / spec->batch - 1);
  const int32_t *pages =
      load->file ? (const int32_t *)load->file->tensor(load->file, "pages").data : live;
  const hr_tensor_spec tensors[] = {
      {"pool", POOL, HR_F32, .rank = 3, .shape = {size, heads, spec->head_dim},
       .sharding = HR_SHARD_SPLIT, .head_axis = 1, .live_rows = live,
       .live_row_count = spec->batch},
      {"pages", PAGES, HR_I32, .rank = 1, .shape = {spec->batch}, .contents = pages},
      {"sum", SUM, HR_F32, HR_TENSOR_IN_PLACE, 3, .shape = {spec->batch, heads, spec->head_dim},
       .result_name = "new_sum", .sharding = HR_SHARD_SPLIT, .head_axis = 1}};
  for (int i = 0; i < TENSORS; i++) hr_declare(load, &tensors[i], 1);
  *(lookup_state *)load->state = (lookup_state){pages};
  load->unit_count = spec->batch;
  return HR_OK;
}

static bool generate(const hr_workload *load) {
  load->fill_normal(load, POOL, 0, 1);
  load->fill_normal(load, SUM, 0, 1);
  return true;
}

static int64_t unit_of(const hr_workload *load, int tensor, int64_t row) {
  (void)tensor;
  return row / (int64_t)load->spec->axes[HEADS];
}

static bool reference(const hr_workload *load, int64_t sequence) {
  const int64_t heads = (int64_t)load->spec->axes[HEADS];
  const int64_t width = load->spec->head_dim;
  const int64_t page = ((const lookup_state *)load->state)->pages[sequence];
  double sum[MOST_WIDTH];
  double term[MOST_WIDTH];
  for (int64_t head = 0; head < heads; head++) {
    load->read(load, SUM, (sequence * heads + head) * width, width, sum);
    load->read(load, POOL, (page * heads + head) * width, width, term);
    for (int64_t i = 0; i < width; i++) sum[i] += term[i];
    load->expect(load, SUM, sequence * heads + head, sum, 1e-4);
  }
  return true;
}

static const hr_op_definition lookup = {
    .size = sizeof(hr_op_definition),
    .name = "lookup",
    .axes = {{"heads", .fallback = 2, .min = 1, .max = 64, .sharding = HR_SHARD_SPLIT},
             {"pool_pages", .fallback = 1, .min = 1, .max = INT32_MAX}},
    .tensor_count = TENSORS,
    .state_bytes = sizeof(lookup_state),
    .describe = describe,
    .generate = generate,
    .unit_of = unit_of,
    .reference = reference,
    .concurrent_reference = true,
    .derive = derive,
    .draw = draw,
    .read_axes = read_axes,
};

/* A block adds a head's row, and a thread an element. */
static const char add_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry add(.param .align 8 .b8 from[16], .param .align 8 .b8 to[16]) {\n"
    "  .reg .u32 %i, %head, %step; .reg .u64 %at; .reg .f32 %term, %sum;\n"
    "  mov.u32 %i, %tid.x; mov.u32 %head, %ctaid.x;\n"
    "  ld.param.u64 %at, [from]; mad.wide.u32 %at, %i, 4, %at;\n"
    "  ld.param.u32 %step, [from + 8]; mad.wide.u32 %at, %head, %step, %at;\n"
    "  ld.global.f32 %term, [%at];\n"
    "  ld.param.u64 %at, [to]; mad.wide.u32 %at, %i, 4, %at;\n"
    "  ld.param.u32 %step, [to + 8]; mad.wide.u32 %at, %head, %step, %at;\n"
    "  ld.global.f32 %sum, [%at]; add.f32 %sum, %sum, %term; st.global.f32 [%at], %sum;\n}\n";

static const hr_image image = {.size = sizeof(hr_image), .module = "add", .ptx = add_ptx};

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  (void)self, (void)problem, (void)limits, (void)reason;
  return HR_OK;
}

static void add_rows(hr_launch *launch, const hr_tensor *tensor, int64_t outermost) {
  const int64_t offset = outermost * tensor->stride[0];
  const uint64_t words[] = {tensor->data + 4 * offset, 4 * tensor->stride[1]};
  hr_launch_add(launch, words, sizeof words);
}

static hr_status enqueue(const hr_kernel *self, const void *given, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  const hr_problem *problem = given;
  const hr_case *spec = problem->spec;
  (void)self, (void)workspace, (void)reason;
  hr_status status = HR_OK;
  for (int64_t i = 0; status == HR_OK && i < spec->batch; i++) {
    hr_launch launch;
    hr_launch_init(&launch, &image, "add", (uint32_t)spec->axes[HEADS], (uint32_t)spec->head_dim,
                   0);
    add_rows(&launch, &problem->tensors[POOL], ((const lookup_state *)problem->state)->pages[i]);
    add_rows(&launch, &problem->tensors[SUM], i);
    status = device->launch(device, stream, &launch);
  }
  return status;
}

static const hr_kernel adder = {.size = sizeof(hr_kernel),
                                .name = "adder",
                                .op = "lookup",
                                .supports = supports,
                                .enqueue = enqueue};

const hr_op_definition *const headroom_op_definitions[] = {&lookup, NULL};
const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION,
                                   (const hr_kernel *const[]){&adder, NULL}};
