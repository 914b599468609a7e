/* A plugin that defines a ragged, sharded recurrence. For each sequence and token, in order:
 *
 * state[head] = decay[token, head] * state[head] + x[token, head]
 * out[token]  = the sum of state[head] over the heads
 *
 * The state is updated in place. Ranks share out the heads, so their `out` is summed.
 *
 *   cc -shared -fPIC $(pkg-config --cflags headroom) plugin.c -o librecurrence.so -lm
 *   headroom run op=recurrence batch=5 ragged=true tp=1,2 --plugin librecurrence.so
 */
#include <headroom/hr_kernel.h>
#include <headroom/hr_op_definition.h>
#include <math.h>
#include <stdlib.h>

enum { HEADS, SEQ_LEN };                            /* the op's axes */
enum { X, DECAY, CU_SEQLENS, STATE, OUT, TENSORS }; /* its tensors */
enum { NORMAL, LONG_MEMORY };                       /* and its input patterns */

typedef struct {
  const int32_t *ends; /* of the sequences */
  int64_t heads, width;
} sizes;

static hr_status describe(hr_workload *load, hr_reason *reason) {
  const hr_case *spec = load->spec;
  const int64_t heads = (int64_t)spec->axes[HEADS];
  const int64_t width = spec->head_dim;
  const int32_t *ends =
      load->declare_sequences(load, CU_SEQLENS, "cu_seqlens", (int64_t)spec->axes[SEQ_LEN]);
  if (!ends) return hr_refuse(reason, HR_FAILED, "it has no sequences");
  const int64_t tokens = ends[spec->batch];
  const hr_tensor_spec tensors[] = {{.name = "x",
                                     .index = X,
                                     .dtype = spec->dtype,
                                     .rank = 3,
                                     .shape = {tokens, heads, width},
                                     .sharding = HR_SHARD_SPLIT,
                                     .head_axis = 1},
                                    {.name = "decay",
                                     .index = DECAY,
                                     .dtype = HR_F32,
                                     .rank = 2,
                                     .shape = {tokens, heads},
                                     .sharding = HR_SHARD_SPLIT,
                                     .head_axis = 1},
                                    {.name = "state",
                                     .index = STATE,
                                     .dtype = HR_F32,
                                     .rank = 3,
                                     .shape = {spec->batch, heads, width},
                                     .role = HR_TENSOR_IN_PLACE,
                                     .result_name = "final_state",
                                     .sharding = HR_SHARD_SPLIT,
                                     .head_axis = 1},
                                    {.name = "out",
                                     .index = OUT,
                                     .dtype = HR_F32,
                                     .rank = 2,
                                     .shape = {tokens, width},
                                     .role = HR_TENSOR_OUT,
                                     .summed = true}};
  for (size_t i = 0; i < sizeof tensors / sizeof *tensors; i++) hr_declare(load, &tensors[i], 1);
  *(sizes *)load->state = (sizes){ends, heads, width};
  load->flops = 3.0 * (double)tokens * (double)heads * (double)width;
  load->unit_count = spec->batch;
  return HR_OK;
}

/* The usual decays are seldom near 1, and under them a wrong state soon fades. */
static bool generate(const hr_workload *load) {
  load->fill_normal(load, X, 0, 1);
  load->fill_uniform(load, DECAY, load->spec->pattern == LONG_MEMORY ? 0.999 : 0, 1);
  load->fill_normal(load, STATE, 0, 4);
  return true;
}

/* A unit is a sequence, so the reference takes each token once. */
static int64_t unit_of(const hr_workload *load, int tensor, int64_t row) {
  const sizes *size = load->state;
  if (tensor == STATE) return row / size->heads;
  int64_t low = 0;
  for (int64_t high = load->spec->batch; high - low > 1;) {
    const int64_t middle = (low + high) / 2;
    if (size->ends[middle] <= row) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

/* Each step rounds a state to float32 at most twice, and earlier errors decay with it. Adding the
 * heads and the ranks then rounds at most once for each. */
static bool reference(const hr_workload *load, int64_t sequence) {
  const sizes *size = load->state;
  const int64_t heads = size->heads;
  const int64_t width = size->width;
  const double unit = load->rounding_unit(HR_F32);
  double *state = calloc((heads + 2) * width + heads, sizeof *state);
  if (!state) return false;
  double *x = state + heads * width;
  double *out = x + width;
  double *errors = out + width; /* a bound on each head's */
  load->read(load, STATE, sequence * heads * width, heads * width, state);

  for (int64_t token = size->ends[sequence]; token < size->ends[sequence + 1]; token++) {
    double tolerance = 0;
    for (int64_t head = 0; head < heads; head++) {
      double decay = 0;
      double squares = 0;
      load->read(load, DECAY, token * heads + head, 1, &decay);
      load->read(load, X, (token * heads + head) * width, width, x);
      for (int64_t i = 0; i < width; i++) {
        double *value = &state[head * width + i];
        squares += pow(fabs(decay * *value) + fabs(x[i]), 2);
        *value = decay * *value + x[i];
        out[i] = head ? out[i] + *value : *value;
      }
      errors[head] = fabs(decay) * errors[head] + 2 * unit * sqrt(squares) +
                     load->underflow_unit(HR_F32) * sqrt((double)width);
      tolerance += errors[head] + (double)(heads + load->spec->ranks) * unit * sqrt(squares);
    }
    load->expect(load, OUT, token, out, tolerance);
  }
  for (int64_t head = 0; head < heads; head++)
    load->expect(load, STATE, sequence * heads + head, state + head * width, errors[head]);
  free(state);
  return true;
}

static const hr_op_definition recurrence = {
    .size = sizeof(hr_op_definition),
    .name = "recurrence",
    .axes = {[HEADS] = {"heads", .fallback = 4, .min = 1, .max = 4096, .sharding = HR_SHARD_SPLIT},
             [SEQ_LEN] = {"seq_len", .fallback = 32, .min = 0, .max = 1 << 30}},
    .patterns = (const char *const[]){[NORMAL] = "normal", [LONG_MEMORY] = "long_memory", NULL},
    .ragged = true,
    .tensor_count = TENSORS,
    .state_bytes = sizeof(sizes),
    .describe = describe,
    .generate = generate,
    .unit_of = unit_of,
    .reference = reference,
};

extern const char recurrence_ptx[];
__asm__(".pushsection .rodata; recurrence_ptx: .incbin \"recurrence.ptx\"; .byte 0; .popsection");

static const hr_image image = {
    .size = sizeof(hr_image), .module = "recurrence", .ptx = recurrence_ptx};

/* A tensor's address, and the strides in bytes of its first two axes. */
static void add_tensor(hr_launch *launch, const hr_tensor *tensor) {
  const int64_t bytes = hr_dtype_bytes(tensor->dtype);
  const uint64_t words[] = {tensor->data, tensor->stride[0] * bytes, tensor->stride[1] * bytes};
  hr_launch_add(launch, words, sizeof words);
}

static hr_status build(const hr_kernel *self, const void *given, const hr_limits *limits,
                       hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_problem *problem = given;
  const hr_case *spec = problem->spec;
  (void)self, (void)limits, (void)workspace, (void)reason;
  const uint32_t numbers[] = {(uint32_t)spec->axes[HEADS], (uint32_t)spec->head_dim,
                              spec->dtype == HR_BF16};
  hr_launch *launch = hr_builder_add(plan, &image, "recurrence", (uint32_t)spec->batch, 64, 0);
  for (int i = 0; i < TENSORS; i++) add_tensor(launch, &problem->tensors[i]);
  hr_launch_add(launch, numbers, sizeof numbers);
  return HR_OK;
}

static const hr_kernel thread_per_channel = {
    .size = sizeof(hr_kernel), .name = "recurrence_thread", .op = "recurrence", .build = build};

const hr_op_definition *const headroom_op_definitions[] = {&recurrence, NULL};
const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION,
                                   (const hr_kernel *const[]){&thread_per_channel, NULL}};
