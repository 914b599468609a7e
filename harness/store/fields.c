#include "harness/store/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"

typedef enum { TEXT, BOOLEAN, INT32, INT64, REAL, STATUS, FAULT, SAMPLES } field_type;

/* When a field is stored as NULL. */
typedef enum { NEVER, IF_ZERO, IF_NAN, IF_NO_RESOURCES, IF_NO_COUNTERS, IF_NOT_TIMED } null_rule;

struct store_field {
  const char *name;
  field_type type;
  null_rule null;
  size_t offset;
  size_t size;
};

#define AT(member) offsetof(result, member), sizeof(((result *)0)->member)

static const store_field fields[] = {
    {"position", INT64, NEVER, AT(position)},
    {"op", TEXT, NEVER, AT(op)},
    {"name", TEXT, NEVER, AT(name)},
    {"key", TEXT, NEVER, AT(key)},
    {"axes", TEXT, NEVER, AT(case_json)},
    {"seed", INT64, NEVER, AT(seed)},
    {"kernel", TEXT, NEVER, AT(kernel)},
    {"kernel_hash", TEXT, IF_ZERO, AT(kernel_hash)},
    {"device", TEXT, NEVER, AT(device.id)},
    {"model", TEXT, NEVER, AT(device.name)},
    {"uuid", TEXT, NEVER, AT(device.uuid)},
    {"driver", TEXT, NEVER, AT(device.driver)},
    {"cc", INT32, NEVER, AT(device.cc)},
    {"simulated", BOOLEAN, NEVER, AT(device.simulated)},
    {"status", STATUS, NEVER, AT(outcome.status)},
    {"fault", FAULT, IF_ZERO, AT(outcome.fault)},
    {"reason", TEXT, IF_ZERO, AT(outcome.reason)},
    {"error_over_tolerance", REAL, IF_NAN, AT(error_over_tolerance)},
    {"judged_share", REAL, IF_ZERO, AT(judged_share)},
    {"flops", REAL, IF_ZERO, AT(flops)},
    {"bytes", REAL, IF_ZERO, AT(bytes)},
    {"kv_heads_per_rank", INT64, IF_ZERO, AT(kv_heads_per_rank)},
    {"kv_cache_bytes_per_rank", INT64, IF_ZERO, AT(kv_cache_bytes_per_rank)},
    {"reproducer", TEXT, IF_ZERO, AT(reproducer)},
    {"shared_bytes", INT32, IF_NO_RESOURCES, AT(resources.shared_bytes)},
    {"shared_limit", INT32, IF_NO_RESOURCES, AT(resources.shared_limit)},
    {"registers", INT32, IF_NO_RESOURCES, AT(resources.registers)},
    {"spill_bytes", INT32, IF_NO_RESOURCES, AT(resources.spill_bytes)},
    {"tile", TEXT, IF_ZERO, AT(resources.tile)},
    {"occupancy", REAL, IF_ZERO, AT(resources.occupancy)},
    {"occupancy_bound", TEXT, IF_ZERO, AT(resources.occupancy_bound)},
    {"instructions", INT64, IF_NO_COUNTERS, AT(counters.values[COUNTER_INSTRUCTIONS])},
    {"tensor_flops", INT64, IF_NO_COUNTERS, AT(counters.values[COUNTER_TENSOR_FLOPS])},
    {"wgmma_flops", INT64, IF_NO_COUNTERS, AT(counters.values[COUNTER_WGMMA_FLOPS])},
    {"global_read_sectors", INT64, IF_NO_COUNTERS,
     AT(counters.values[COUNTER_GLOBAL_READ_SECTORS])},
    {"global_write_sectors", INT64, IF_NO_COUNTERS,
     AT(counters.values[COUNTER_GLOBAL_WRITE_SECTORS])},
    {"shared_wavefronts", INT64, IF_NO_COUNTERS, AT(counters.values[COUNTER_SHARED_WAVEFRONTS])},
    {"shared_bank_conflicts", INT64, IF_NO_COUNTERS,
     AT(counters.values[COUNTER_SHARED_BANK_CONFLICTS])},
    {"time_us", REAL, IF_ZERO, AT(timing.median_us)},
    {"time_mode", TEXT, IF_ZERO, AT(timing.mode)},
    {"noise", REAL, IF_NOT_TIMED, AT(timing.noise)},
    {"speedup", REAL, IF_ZERO, AT(timing.speedup)},
    {"roofline_share", REAL, IF_ZERO, AT(timing.roofline_share)},
    {"peak_tflops", REAL, IF_ZERO, AT(timing.peak_tflops)},
    {"peak_gbps", REAL, IF_ZERO, AT(timing.peak_gbps)},
    {"clock_mhz", INT32, IF_ZERO, AT(timing.clock_mhz)},
    {"dropped_samples", INT32, IF_ZERO, AT(timing.dropped_samples)},
    {"throttle_reasons", INT64, IF_ZERO, AT(timing.throttle_reasons)},
    {"samples_us", SAMPLES, IF_ZERO, AT(timing.sample_count)},
};

static const store_field *find_field(const char *name) {
  for (int i = 0; i < COUNT_OF(fields); i++) {
    if (strcmp(fields[i].name, name) == 0) return &fields[i];
  }
  return NULL;
}

void fields_resolve(store_statement *statement) {
  for (int i = 0; i < STORE_MAX_COLUMNS; i++) {
    const char *parameter = sqlite3_bind_parameter_name(statement->handle, i + 1);
    const char *column = sqlite3_column_name(statement->handle, i);
    statement->parameters[i] = parameter ? find_field(parameter + 1) : NULL;
    statement->columns[i] = column ? find_field(column) : NULL;
  }
}

static bool is_null(const store_field *field, const result *row, const void *value) {
  static const char zeros[sizeof(int64_t)];
  switch (field->null) {
    case IF_ZERO: return memcmp(value, zeros, field->type == TEXT ? 1 : field->size) == 0;
    case IF_NAN: return isnan(*(const double *)value);
    case IF_NO_RESOURCES: return !row->resources.known || *(const int32_t *)value < 0;
    case IF_NO_COUNTERS: return !row->counters.known || *(const uint64_t *)value == COUNTER_MISSING;
    case IF_NOT_TIMED: return row->timing.median_us <= 0;
    default: return false;
  }
}

static void bind_samples(sqlite3_stmt *handle, int index, const result_timing *timing) {
  char text[RESULT_MAX_SAMPLES * TEXT_FLOAT_BYTES + 2];
  int used = 0;
  for (int i = 0; i < timing->sample_count && i < RESULT_MAX_SAMPLES; i++) {
    const float sample = isfinite(timing->samples_us[i]) ? timing->samples_us[i] : 0;
    text[used++] = i ? ',' : '[';
    used += text_from_float(text + used, sample);
  }
  text[used++] = ']';
  sqlite3_bind_text(handle, index, text, used, SQLITE_TRANSIENT);
}

static void bind_field(sqlite3_stmt *handle, int index, const store_field *field,
                       const result *row) {
  const void *value = (const char *)row + field->offset;
  if (is_null(field, row, value)) {
    sqlite3_bind_null(handle, index);
    return;
  }
  switch (field->type) {
    case TEXT: sqlite3_bind_text(handle, index, value, -1, SQLITE_STATIC); break;
    case BOOLEAN: sqlite3_bind_int(handle, index, *(const bool *)value); break;
    case INT32: sqlite3_bind_int(handle, index, *(const int32_t *)value); break;
    case INT64: sqlite3_bind_int64(handle, index, *(const int64_t *)value); break;
    case REAL: sqlite3_bind_double(handle, index, *(const double *)value); break;
    case STATUS:
      sqlite3_bind_text(handle, index, result_status_names[row->outcome.status], -1, SQLITE_STATIC);
      break;
    case FAULT:
      sqlite3_bind_text(handle, index, result_fault_names[row->outcome.fault], -1, SQLITE_STATIC);
      break;
    case SAMPLES: bind_samples(handle, index, &row->timing); break;
  }
}

void fields_bind(store_statement *statement, const result *row) {
  const int count = sqlite3_bind_parameter_count(statement->handle);
  for (int i = 0; i < count; i++) {
    const store_field *field = statement->parameters[i];
    if (field) bind_field(statement->handle, i + 1, field, row);
  }
}

result_status fields_status(const char *name) {
  const int status = name ? text_find(result_status_names, name) : -1;
  return status < 0 ? STATUS_UNCHECKED : (result_status)status;
}

static result_fault read_fault(const char *name) {
  const int fault = text_find(result_fault_names, name);
  return fault < 0 ? FAULT_NONE : (result_fault)fault;
}

static void read_samples(const char *text, result_timing *timing) {
  while ((*text == '[' || *text == ',') && timing->sample_count < RESULT_MAX_SAMPLES) {
    char *end = NULL;
    const float sample = strtof(text + 1, &end);
    if (end == text + 1) break;
    timing->samples_us[timing->sample_count++] = sample;
    text = end;
  }
}

static void read_field(sqlite3_value *column, const store_field *field, result *row) {
  void *value = (char *)row + field->offset;
  const bool is_text = field->type == TEXT || field->type >= STATUS;
  const char *text = is_text ? (const char *)sqlite3_value_text(column) : NULL;
  if (!text) text = "";
  switch (field->type) {
    case TEXT: memcpy(value, text, strnlen(text, field->size - 1)); break;
    case BOOLEAN: *(bool *)value = sqlite3_value_int(column); break;
    case INT32: *(int32_t *)value = sqlite3_value_int(column); break;
    case INT64: *(int64_t *)value = sqlite3_value_int64(column); break;
    case REAL: *(double *)value = sqlite3_value_double(column); break;
    case STATUS: row->outcome.status = fields_status(text); break;
    case FAULT: row->outcome.fault = read_fault(text); break;
    case SAMPLES: read_samples(text, &row->timing); break;
  }
  row->resources.known |= field->null == IF_NO_RESOURCES;
  row->counters.known |= field->null == IF_NO_COUNTERS;
}

void fields_read(const store_statement *statement, result *row) {
  memset(row, 0, sizeof *row);
  row->error_over_tolerance = NAN;
  result_resources *used = &row->resources;
  used->shared_bytes = used->registers = used->spill_bytes = -1;
  for (int i = 0; i < COUNTER_COUNT; i++) row->counters.values[i] = COUNTER_MISSING;
  const int count = sqlite3_column_count(statement->handle);
  for (int i = 0; i < count; i++) {
    const store_field *field = statement->columns[i];
    sqlite3_value *column = field ? sqlite3_column_value(statement->handle, i) : NULL;
    if (column && sqlite3_value_type(column) != SQLITE_NULL) read_field(column, field, row);
  }
  if (!used->known) used->shared_bytes = used->registers = used->spill_bytes = 0;
  if (!row->counters.known) row->counters = (result_counters){0};
}
