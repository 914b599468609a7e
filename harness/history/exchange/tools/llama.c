/* llama-bench's records. Each is a case, and its time is for all of its tokens. */
#include <string.h>

#include "harness/base/git.h"
#include "harness/base/text.h"
#include "harness/history/exchange/row.h"
#include "harness/history/exchange/tools/records.h"
#include "harness/history/exchange/tools/tools.h"

/* With the tool's defaults, so that a case keeps its name when a release gains an option. */
// clang-format off
static const record_setting settings[] = {
    {"backends", NULL, true}, {"n_prompt", "0", false}, {"n_gen", "0", false},
    {"n_depth", "0", false}, {"n_threads", NULL, false}, {"n_batch", "2048", false},
    {"n_ubatch", "512", false}, {"cpu_mask", "0x0", false}, {"cpu_strict", "0", false},
    {"poll", "50", false}, {"type_k", "f16", false}, {"type_v", "f16", false},
    {"f16_kv", "1", false}, {"n_gpu_layers", "-1", false}, {"n_cpu_moe", "0", false},
    {"split_mode", "layer", false}, {"main_gpu", "0", false}, {"no_kv_offload", "0", false},
    {"flash_attn", "-1", false}, {"mul_mat_q", "1", false}, {"low_vram", "0", false},
    {"devices", "auto", false}, {"tensor_split", "0", false},
    {"tensor_buft_overrides", "none", false}, {"defrag_thold", "-1", false},
    {"use_mmap", "1", false}, {"use_direct_io", "0", false}, {"load_mode", "auto", false},
    {"lazy_mode", "auto", false}, {"embeddings", "0", false}, {"no_op_offload", "0", false},
    {"no_host", "0", false}, {"repack", "1", false}, {"fit_target", "0", false},
    {"fit_min_ctx", "0", false}, {0}};

static const char *const others[] = {
    "build_commit", "build_number", "cpu_info", "gpu_info", "model_n_params", "test_time",
    "avg_ns", "stddev_ns", "avg_ts", "stddev_ts", "samples_ns", "samples_ts",
    "cuda", "opencl", "vulkan", "kompute", "metal", "sycl", "rpc", "gpu_blas", "blas", NULL};
// clang-format on

static const char *const details[] = {"model_filename", "model_type", "model_size", NULL};

bool llama_is_header(const table_line *header) {
  return table_find(header, "n_prompt") >= 0 && table_find(header, "n_gen") >= 0 &&
         (table_find(header, "avg_ns") >= 0 || table_find(header, "avg_ts") >= 0);
}

bool llama_is_record(json_object *object) {
  return json_get(object, "n_prompt") && json_get(object, "n_gen") &&
         (json_get(object, "avg_ns") || json_get(object, "avg_ts") ||
          json_get(object, "samples_ns"));
}

/* Gives older releases' records today's spelling. They had a flag for each backend. */
static void modernize(json_object *record) {
  static const char *const flags[] = {"CUDA", "OpenCL", "Vulkan", "Kompute", "Metal", "SYCL", NULL};
  const char *layers = record_text(record, "n_gpu_layers");
  if (layers && strcmp(layers, "99") == 0) record_set(record, "n_gpu_layers", "-1"); /* all */
  if (record_text(record, "backends")) return;
  const char *const *flag = flags;
  while (*flag && !record_is_true(record, *flag)) flag++;
  record_set(record, "backends", *flag ? *flag : record_is_true(record, "blas") ? "BLAS" : "CPU");
}

/* A folder differs between machines, but several models' files may share a name: hence the size. */
static void start_name(json_object *record, record_name *name) {
  const char *model = record_text(record, "model_type") ?: "model";
  const char *path = record_text(record, "model_filename");
  if (path) model = basename(path);
  if (strrchr(model, '\\')) model = strrchr(model, '\\') + 1;
  TEXT_SET(name->text, "%s", model);
  const char *parameters = record_text(record, "model_n_params");
  double count = 0;
  if (parameters && text_to_real(parameters, &count))
    TEXT_APPEND(name->text, " %.2fB", count / 1e9);
}

static bool read_time(json_object *record, result *row, diagnostic *error) {
  double mean_ns = 0, deviation_ns = 0, rate = 0, rate_deviation = 0, prompt = 0, generated = 0;
  if (!record_figure(record, "avg_ns", &mean_ns, error) ||
      !record_figure(record, "stddev_ns", &deviation_ns, error) ||
      !record_figure(record, "avg_ts", &rate, error) ||
      !record_figure(record, "stddev_ts", &rate_deviation, error) ||
      !record_figure(record, "n_prompt", &prompt, error) ||
      !record_figure(record, "n_gen", &generated, error)) {
    return false;
  }
  if (prompt + generated == 0) return bad_input(error, "it has neither 'n_prompt' nor 'n_gen'");
  const bool has_rate = rate > 1e-100;
  const bool by_rate = has_rate && !record_get(record, "avg_ns");
  row->timing.median_us = by_rate ? 1e6 * (prompt + generated) / rate : mean_ns / 1e3;
  /* The rates come first, since the tool's squares of nanoseconds overflow from a few seconds. */
  row->timing.noise = has_rate ? rate_deviation / rate : mean_ns >= 1 ? deviation_ns / mean_ns : 0;
  if (!row_read_samples(row, record_get(record, "samples_ns"), 1e-3, error)) return false;
  if (row->timing.median_us > 0) TEXT_SET(row->timing.mode, "real");
  return true;
}

static void read_device(json_object *record, result_device *device) {
  const char *card = record_text(record, "gpu_info");
  const char *backend = record_text(record, "backends");
  const bool on_cpu = !card && text_find((const char *[]){"CPU", "BLAS", NULL}, backend) >= 0;
  TEXT_SET(device->id, on_cpu ? "cpu" : "gpu:0");
  const char *name = card ? card : record_text(record, "cpu_info");
  result_set_identity(device->name, sizeof device->name, name ? name : on_cpu ? "CPU" : "GPU");
}

/* A file that several builds appended to holds a run for each. */
static bool follow_build(import_source *source, json_object *record, diagnostic *error) {
  const char *commit = record_text(record, "build_commit") ?: "";
  const uint64_t build = text_hash(TEXT_HASH_START, commit, strlen(commit));
  if (source->run_id && build == source->run_hash) return true;
  store_run run = {.source = "llama-bench", .suite = "llama-bench"};
  git_commit whole;
  if (tools_is_commit(commit)) run.commit = git_resolve(commit, &whole) ? whole.text : commit;
  source->run_hash = source->row_count; /* a build that comes back is another run */
  const bool ok = source_begin_run(source, run, error);
  source->run_hash = build;
  return ok;
}

static bool read_record(import_source *source, json_object *record, result *row,
                        diagnostic *error) {
  TEXT_SET(row->kernel, "%s", record_text(record, "backends"));
  read_device(record, &row->device);
  return read_time(record, row, error) && follow_build(source, record, error);
}

bool llama_read(import_source *source, json_object *records, diagnostic *error) {
  static const record_layout layout = {settings, others, details, start_name, read_record};
  for (size_t i = 0; i < json_object_array_length(records); i++) {
    json_object *record = json_object_array_get_idx(records, i);
    if (!json_object_is_type(record, json_type_object)) {
      return bad_input(error, "%s: result %zu is not an object", source->path, i + 1);
    }
    modernize(record);
  }
  return records_add(source, &layout, records, error);
}
