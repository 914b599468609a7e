#include "harness/result/result_json.h"

#include <math.h>

#include "harness/base/text.h"

static void set_figure(json_object *object, const char *key, double value) {
  json_set_real(object, key, value > 0 ? value : NAN);
}

static void set_count(json_object *object, const char *key, int64_t value) {
  json_object_object_add(object, key, value >= 0 ? json_object_new_int64(value) : NULL);
}

static json_object *resources_json(const result_resources *resources) {
  if (!resources->known) return NULL;
  json_object *object = json_object_new_object();
  set_count(object, "shared_bytes", resources->shared_bytes);
  set_count(object, "shared_limit", resources->shared_limit);
  set_count(object, "registers", resources->registers);
  set_count(object, "spill_bytes", resources->spill_bytes);
  json_set_text(object, "tile", resources->tile);
  set_figure(object, "occupancy", resources->occupancy);
  json_set_text(object, "occupancy_bound", resources->occupancy_bound);
  return object;
}

static json_object *counters_json(const result_counters *counters) {
  if (!counters->known) return NULL;
  json_object *object = json_object_new_object();
  for (int i = 0; i < COUNTER_COUNT; i++) {
    set_count(object, result_counter_names[i], (int64_t)counters->values[i]);
  }
  return object;
}

static json_object *timing_json(const result *row) {
  const result_timing *timing = &row->timing;
  if (timing->median_us <= 0) return NULL;
  json_object *object = json_object_new_object();
  json_set_text(object, "mode", timing->mode);
  set_figure(object, "tflops", row->flops / timing->median_us / 1e6);
  set_figure(object, "gbps", row->bytes / timing->median_us / 1e3);
  set_figure(object, "speedup", timing->speedup);
  set_figure(object, "roofline_share", timing->roofline_share);
  set_figure(object, "peak_tflops", timing->peak_tflops);
  set_figure(object, "peak_gbps", timing->peak_gbps);
  json_set_real(object, "noise", timing->noise);
  set_figure(object, "clock_mhz", timing->clock_mhz);
  json_set_integer(object, "throttle_reasons", (int64_t)timing->throttle_reasons);
  json_set_integer(object, "samples", timing->sample_count);
  json_set_integer(object, "dropped_samples", timing->dropped_samples);
  return object;
}

json_object *result_to_json(const result *row) {
  char cc[16] = "";
  if (row->device.cc) TEXT_SET(cc, "%d.%d", row->device.cc / 10, row->device.cc % 10);
  json_object *object = json_object_new_object();
  json_set_text(object, "name", row->name);
  json_object_object_add(object, "case", json_tokener_parse(row->case_json));
  json_set_text(object, "key", row->key);
  json_set_text(object, "kernel", row->kernel);
  json_set_text(object, "kernel_hash", row->kernel_hash);
  json_set_text(object, "device", row->device.id);
  json_set_text(object, "device_name", row->device.name);
  json_set_text(object, "device_uuid", row->device.uuid);
  json_set_text(object, "driver", row->device.driver);
  json_set_text(object, "cc", cc);
  json_set_bool(object, "simulated", row->device.simulated);
  json_set_text(object, "status", result_status_names[row->outcome.status]);
  json_set_text(object, "fault", result_fault_names[row->outcome.fault]);
  json_set_text(object, "reason", row->outcome.reason);
  json_set_real(object, "error_over_tolerance", row->error_over_tolerance);
  set_figure(object, "judged_share", row->judged_share);
  json_object_object_add(object, "resources", resources_json(&row->resources));
  json_object_object_add(object, "counters", counters_json(&row->counters));
  set_figure(object, "time_us", row->timing.median_us);
  json_object_object_add(object, "timing", timing_json(row));
  json_set_real(object, "flops", row->flops);
  json_set_real(object, "bytes", row->bytes);
  if (row->kv_heads_per_rank) {
    json_set_integer(object, "kv_heads_per_rank", row->kv_heads_per_rank);
    json_set_integer(object, "kv_cache_bytes_per_rank", row->kv_cache_bytes_per_rank);
  }
  json_set_text(object, "reproducer", row->reproducer);
  return object;
}
