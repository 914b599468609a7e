/* The CSV of cudnn-frontend's attention and norm benchmarks. Times are medians, in milliseconds. */
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/tools/records.h"
#include "harness/history/exchange/tools/tools.h"

// clang-format off
static const record_setting settings[] = {
    {"config_name", NULL, true}, {"model_name", NULL, true}, {"norm_name", NULL, true},
    {"norm_type", NULL, true}, {"backend", NULL, true}, {"data_type", NULL, true},
    {"precision", NULL, true}, {"attn_mask", NULL, true}, {"profile_pass", NULL, true},
    {"batch_size", NULL, false}, {"q_seqlen", NULL, false}, {"kv_seqlen", NULL, false},
    {"num_q_heads", NULL, false}, {"num_kv_heads", NULL, false}, {"head_dim", NULL, false},
    {"head_dim_qk", NULL, false}, {"head_dim_vo", NULL, false}, {"N", NULL, false},
    {"C", NULL, false}, {"epsilon", "0", false}, {"has_bias", "0", false},
    {"is_causal", "0", false}, {"deterministic_bwd", "0", false},
    {"sliding_window_size", "0", false}, {0}};

/* Those of attention_inference. */
static const record_setting inference_settings[] = {
    {"config_name", NULL, true}, {"model_name", NULL, true}, {"phase", NULL, true},
    {"backend", NULL, true}, {"data_type", NULL, true}, {"kind", NULL, true},
    {"kv_cache_dtype", "", false}, {"batch_size", NULL, false}, {"q_tokens", NULL, false},
    {"kv_len", NULL, false}, {"num_q_heads", NULL, false}, {"num_kv_heads", NULL, false},
    {"head_dim_qk", NULL, false}, {"head_dim_vo", NULL, false},
    {"sliding_window_size", "0", false}, {"page_size", NULL, false}, {"kv_layout", "dense", false},
    {"kv_min_fill", "1", false}, {0}};

/* The mask and the sinks follow from the model, and only newer files have them. The backend's plan
 * changes with its release. Names that held these would not last. */
static const char *const inference_details[] = {"attn_mask", "has_sink", "backend_detail", NULL};

static const char *const others[] = {
    "time_ms", "tflops", "gbps", "fwd_time_ms", "bwd_time_ms", "forward_time", "backward_time",
    "fwd_tflops", "bwd_tflops", "fwd_tflops_per_sec", "bwd_tflops_per_sec", "fwd_gbps", "bwd_gbps",
    "max_diff", "num_iterations", "success", "error_message", "gpu_name", "cudnn_version",
    "cudnn_backend_version", "sol_pct", NULL};
// clang-format on

/* Where older files, whose rows hold both passes, have each figure. */
typedef struct {
  const char *name;
  const char *time[2];
  const char *tflops[2];
  const char *gbps;
} pass_columns;

static const pass_columns passes[] = {
    {"fwd", {"fwd_time_ms", "forward_time"}, {"fwd_tflops", "fwd_tflops_per_sec"}, "fwd_gbps"},
    {"bwd", {"bwd_time_ms", "backward_time"}, {"bwd_tflops", "bwd_tflops_per_sec"}, "bwd_gbps"}};

bool cudnn_is_header(const table_line *header) {
  return (table_find(header, "q_seqlen") >= 0 || table_find(header, "q_tokens") >= 0 ||
          table_find(header, "norm_type") >= 0) &&
         (table_find(header, "time_ms") >= 0 || table_find(header, passes[0].time[0]) >= 0 ||
          table_find(header, passes[0].time[1]) >= 0);
}

static const char *either(json_object *record, const char *const fields[2]) {
  return record_text(record, fields[0]) ?: record_text(record, fields[1]);
}

/* Adds a record in today's form for each pass that the row ran. */
static void split_passes(json_object *record, json_object *into) {
  if (record_get(record, "time_ms")) {
    json_object_array_add(into, json_object_get(record));
    return;
  }
  const char *ran = record_text(record, "profile_pass");
  for (int i = 0; i < COUNT_OF(passes); i++) {
    json_object *copy = NULL;
    if (ran && table_same_name(ran, passes[1 - i].name)) continue;
    json_object_deep_copy(record, &copy, NULL);
    record_set(copy, "profile_pass", passes[i].name);
    record_set(copy, "time_ms", either(record, passes[i].time));
    record_set(copy, "tflops", either(record, passes[i].tflops));
    record_set(copy, "gbps", record_text(record, passes[i].gbps));
    json_object_array_add(into, copy);
  }
}

/* A failed row names no card, but must meet its passing self in the gate. The oldest files have
 * the card only in their own names. */
static void fill_in_cards(const import_source *source, json_object *records) {
  static const char before_card[] = "benchmark_results_";
  const size_t count = json_object_array_length(records);
  const char *card = NULL;
  for (size_t i = 0; !card && i < count; i++) {
    card = record_text(json_object_array_get_idx(records, i), "gpu_name");
  }
  char from_path[128] = "GPU";
  const char *named = strstr(basename(source->path), before_card);
  if (named) {
    named += strlen(before_card);
    TEXT_SET(from_path, "%.*s", (int)strcspn(named, "."), named);
    for (char *gap; (gap = strchr(from_path, '_'));) *gap = ' ';
  }
  if (!card && count) {
    card = from_path;
    source_note(source, "no row has a 'gpu_name', so its cases are on the device '%s'", card);
  }
  for (size_t i = 0; i < count; i++) {
    json_object *record = json_object_array_get_idx(records, i);
    if (!record_text(record, "gpu_name")) record_set(record, "gpu_name", card);
    card = record_text(record, "gpu_name");
  }
}

/* A traceback's cause is near its end: the last line that starts with an exception's name. */
static void read_failure(const char *message, result_outcome *outcome) {
  const int first_length = (int)strcspn(message, "\r\n");
  const char *cause = message + first_length + strspn(message + first_length, "\r\n");
  int length = (int)strnlen(cause, sizeof outcome->reason);
  for (const char *line = cause; *line; line += strspn(line, "\r\n")) {
    const size_t word = strcspn(line, ": \r\n");
    const size_t bytes = strcspn(line, "\r\n");
    if (word >= 5 && strncmp(line + word - 5, "Error", 5) == 0) cause = line, length = (int)bytes;
    line += bytes;
  }
  const bool refused = strstr(message, "cudnnGraphNotSupportedError");
  outcome_set(outcome, refused ? STATUS_UNSUPPORTED : STATUS_FAULT, FAULT_NONE, "%.*s%s%.*s",
              first_length, message, length ? " " : "", length, cause);
}

static bool read_figures(json_object *record, result *row, diagnostic *error) {
  double time_ms = 0, tflops = 0, gbps = 0;
  if (!record_figure(record, "time_ms", &time_ms, error) ||
      !record_figure(record, "tflops", &tflops, error) ||
      !record_figure(record, "gbps", &gbps, error)) {
    return false;
  }
  /* Before there was a 'success' column, a failure was a time of inf. */
  const char *time = record_text(record, "time_ms");
  if (time && table_same_name(time, "inf"))
    read_failure("it failed: its time is inf", &row->outcome);
  if (time_ms == 0) return true;
  row->timing.median_us = time_ms * 1e3;
  row->flops = tflops * time_ms * 1e9;
  row->bytes = gbps * time_ms * 1e6;
  /* Its profiler adds up kernels' times, which is not how our cold times are taken. */
  TEXT_SET(row->timing.mode, "profile");
  return true;
}

static bool read_record(import_source *source, json_object *record, result *row,
                        diagnostic *error) {
  const char *success = record_text(record, "success");
  TEXT_SET(row->kernel, "%s", record_text(record, "backend") ?: "cudnn");
  TEXT_SET(row->device.id, "gpu:0");
  TEXT_SET(row->device.name, "%s", record_text(record, "gpu_name") ?: "GPU");
  if (!record_get(record, "success") || record_is_true(record, "success")) {
    if (!read_figures(record, row, error)) return false;
  } else if (success && text_find((const char *[]){"false", "no", "0", NULL}, success) >= 0) {
    read_failure(record_text(record, "error_message") ?: "no reason given", &row->outcome);
  } else {
    return bad_input(error, "'success' is '%.40s', not True or False", success ? success : "");
  }
  char toolkit[64] = "";
  const char *version = record_text(record, "cudnn_backend_version");
  if (version) TEXT_SET(toolkit, "cuDNN %.*s", (int)strcspn(version, "."), version);
  const store_run run = {
      .source = "cudnn", .suite = record_text(record, "config_name"), .toolkit = toolkit};
  return source->run_id || source_begin_run(source, run, error);
}

bool cudnn_read(import_source *source, json_object *records, diagnostic *error) {
  record_layout layout = {settings, others, (const char *[]){NULL}, NULL, read_record};
  if (record_get(json_object_array_get_idx(records, 0), "q_tokens")) {
    layout.settings = inference_settings;
    layout.details = inference_details;
  }
  json_object *cases = json_object_new_array();
  fill_in_cards(source, records);
  for (size_t i = 0; i < json_object_array_length(records); i++) {
    split_passes(json_object_array_get_idx(records, i), cases);
  }
  const bool ok = records_add(source, &layout, cases, error);
  json_object_put(cases);
  return ok;
}
