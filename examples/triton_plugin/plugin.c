/* A plugin that wraps a Triton kernel, compiled ahead of time.
 *
 *   python3 attention.py
 *   cc -shared -fPIC $(pkg-config --cflags headroom) plugin.c attention.c -o libtriton_attention.so
 *   headroom run smoke op=prefill --plugin libtriton_attention.so
 */
#include <headroom/hr_attention.h>
#include <headroom/hr_kernel.h>

/* From attention.c, which attention.py writes. */
extern const char attention_ptx[];
extern const int attention_dim, attention_rows, attention_threads, attention_shared_bytes,
    attention_parameters;

static const hr_image image = {
    .size = sizeof(hr_image), .module = "attention", .ptx = attention_ptx};

static bool is_packed(const hr_tensor *tensor) {
  return tensor->dtype == HR_F16 && tensor->shape[2] == attention_dim &&
         tensor->stride[1] == attention_dim &&
         tensor->stride[0] == tensor->shape[1] * attention_dim;
}

static const char *obstacle(const hr_prefill_problem *p, const hr_limits *limits) {
  const hr_attention_options *options = &p->options;
  if (!limits->cp_async) return "it needs cp.async";
  if (!is_packed(&p->q) || !is_packed(&p->k) || !is_packed(&p->v) || !is_packed(&p->out) ||
      p->lse.stride[0] != p->q.shape[1]) {
    return "it takes only packed f16 tensors of the head dim that it was compiled for";
  }
  if (options->window || options->softcap != 0 || hr_present(&options->sinks) ||
      hr_present(&options->alibi_slopes)) {
    return "it has no window, softcap, sinks or ALiBi";
  }
  if (p->batch > HR_MAX_GRID_YZ || p->q.shape[1] > HR_MAX_GRID_YZ)
    return "it takes at most 65535 sequences and heads";
  return NULL;
}

static hr_status build(const hr_kernel *self, const void *problem, const hr_limits *limits,
                       hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_prefill_problem *p = problem;
  (void)self, (void)workspace;
  if (obstacle(p, limits)) return hr_refuse(reason, HR_UNSUPPORTED, "%s", obstacle(p, limits));
  if (p->max_q_len == 0) return HR_OK;

  const uint32_t tiles = (p->max_q_len + attention_rows - 1) / attention_rows;
  hr_launch *launch =
      hr_builder_add(plan, &image, "attention", tiles, attention_threads, attention_shared_bytes);
  launch->grid[1] = (uint32_t)p->q.shape[1];
  launch->grid[2] = (uint32_t)p->batch;
  const hr_address pointers[] = {p->q.data,           p->k.data,   p->v.data,
                                 p->out.data,         p->lse.data, p->cu_seqlens_q.data,
                                 p->cu_seqlens_k.data};
  const int32_t integers[] = {(int32_t)p->q.shape[1], (int32_t)p->k.shape[1], p->options.causal};
  const hr_address no_scratch = 0;
  for (int i = 0; i < 7; i++) hr_launch_add(launch, &pointers[i], sizeof *pointers);
  for (int i = 0; i < 3; i++) hr_launch_add(launch, &integers[i], sizeof *integers);
  hr_launch_add(launch, &p->options.scale, sizeof(float));
  while ((int)launch->argument_count < attention_parameters)
    hr_launch_add(launch, &no_scratch, sizeof no_scratch);
  return HR_OK;
}

static const hr_kernel wrapped = {
    .size = sizeof(hr_kernel), .name = "triton_attention", .op = "prefill", .build = build};

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION,
                                   (const hr_kernel *const[]){&wrapped, NULL}};
