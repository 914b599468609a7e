#include "harness/result/fields.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"

static double tflops(const result *row) { return row->flops / row->timing.median_us / 1e6; }
static double gbps(const result *row) { return row->bytes / row->timing.median_us / 1e3; }
static double sample_count(const result *row) { return row->timing.sample_count; }

// clang-format off
#define AT(member) offsetof(result, member), sizeof(((result *)0)->member), NULL

/* Most fields have one name in the struct, in JSON and in SQL. */
#define DETAIL(name, type, null) {NULL, #name, #name, TABLE_DETAILS, type, null, AT(name)}
// NOLINTNEXTLINE(bugprone-macro-parentheses): `group` is a member's name
#define MEMBER(group, name, table, type, null) {#group, #name, #name, table, type, null, AT(group.name)}
#define DERIVED(group, key, null, derive) {#group, key, NULL, TABLE_OTHER, FIELD_DERIVED, null, 0, 0, derive}
#define COUNTER(index, name) \
  {"counters", #name, #name, TABLE_FIGURES, FIELD_INT64, NULL_IF_NO_COUNTERS, AT(counters.values[index])},

const result_field result_fields[] = {
    {NULL, "name", "name", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(name)},
    {NULL, "case", "axes", TABLE_OTHER, FIELD_AXES, NULL_NEVER, AT(case_json)},
    {NULL, "key", "key", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(key)},
    {NULL, "kernel", "kernel", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(kernel)},
    {NULL, "kernel_hash", "kernel_hash", TABLE_DETAILS, FIELD_TEXT, NULL_IF_ZERO, AT(kernel_hash)},
    {NULL, "device", "device", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(device.id)},
    {NULL, "device_name", "model", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(device.name)},
    {NULL, "device_uuid", "uuid", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(device.uuid)},
    {NULL, "driver", "driver", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(device.driver)},
    {NULL, "cc", "cc", TABLE_OTHER, FIELD_CC, NULL_NEVER, AT(device.cc)},
    {NULL, "simulated", "simulated", TABLE_OTHER, FIELD_BOOLEAN, NULL_NEVER, AT(device.simulated)},
    {NULL, "status", "status", TABLE_FIGURES, FIELD_STATUS, NULL_NEVER, AT(outcome.status)},
    {NULL, "fault", "fault", TABLE_DETAILS, FIELD_FAULT, NULL_IF_ZERO, AT(outcome.fault)},
    {NULL, "reason", "reason", TABLE_DETAILS, FIELD_TEXT, NULL_IF_ZERO, AT(outcome.reason)},
    DETAIL(error_over_tolerance, FIELD_REAL, NULL_IF_NAN),
    DETAIL(judged_share, FIELD_REAL, NULL_IF_ZERO),
    DETAIL(hazards, FIELD_LIST, NULL_IN_SQL_IF_ZERO),
    DETAIL(suppressed, FIELD_LIST, NULL_IN_SQL_IF_ZERO),
    DETAIL(ptx_target, FIELD_TEXT, NULL_IF_ZERO),

    MEMBER(resources, shared_bytes, TABLE_FIGURES, FIELD_INT32, NULL_IF_NO_RESOURCES),
    MEMBER(resources, shared_limit, TABLE_DETAILS, FIELD_INT32, NULL_IF_NO_RESOURCES),
    MEMBER(resources, registers, TABLE_FIGURES, FIELD_INT32, NULL_IF_NO_RESOURCES),
    MEMBER(resources, spill_bytes, TABLE_FIGURES, FIELD_INT32, NULL_IF_NO_RESOURCES),
    MEMBER(resources, tile, TABLE_DETAILS, FIELD_TEXT, NULL_IF_ZERO),
    MEMBER(resources, occupancy, TABLE_DETAILS, FIELD_REAL, NULL_IF_ZERO),
    MEMBER(resources, occupancy_bound, TABLE_DETAILS, FIELD_TEXT, NULL_IF_ZERO),
    MEMBER(resources, workspace_bytes, TABLE_DETAILS, FIELD_INT64, NULL_IF_ZERO),

    RESULT_COUNTERS(COUNTER)

    {NULL, "time_us", "time_us", TABLE_FIGURES, FIELD_REAL, NULL_IF_ZERO, AT(timing.median_us)},
    {"timing", "mode", "time_mode", TABLE_FIGURES, FIELD_TEXT, NULL_IF_ZERO, AT(timing.mode)},
    DERIVED(timing, "tflops", NULL_IF_ZERO, tflops),
    DERIVED(timing, "gbps", NULL_IF_ZERO, gbps),
    MEMBER(timing, speedup, TABLE_DETAILS, FIELD_REAL, NULL_IF_ZERO),
    MEMBER(timing, roofline_share, TABLE_DETAILS, FIELD_REAL, NULL_IF_ZERO),
    MEMBER(timing, peak_tflops, TABLE_DETAILS, FIELD_REAL, NULL_IF_ZERO),
    MEMBER(timing, peak_gbps, TABLE_DETAILS, FIELD_REAL, NULL_IF_ZERO),
    MEMBER(timing, noise, TABLE_FIGURES, FIELD_REAL, NULL_IF_NOT_TIMED),
    MEMBER(timing, clock_mhz, TABLE_DETAILS, FIELD_INT32, NULL_IF_ZERO),
    MEMBER(timing, throttle_reasons, TABLE_DETAILS, FIELD_INT64, NULL_IN_SQL_IF_ZERO),
    DERIVED(timing, "samples", NULL_NEVER, sample_count),
    MEMBER(timing, dropped_samples, TABLE_DETAILS, FIELD_INT32, NULL_IN_SQL_IF_ZERO),

    DETAIL(flops, FIELD_REAL, NULL_IN_SQL_IF_ZERO),
    DETAIL(bytes, FIELD_REAL, NULL_IN_SQL_IF_ZERO),
    DETAIL(kv_heads_per_rank, FIELD_INT64, NULL_IF_NO_CACHE),
    DETAIL(kv_cache_bytes_per_rank, FIELD_INT64, NULL_IF_NO_CACHE),
    DETAIL(reproducer, FIELD_TEXT, NULL_IF_ZERO),

    /* The case holds the seed, and an export adds the other three to a row's JSON. */
    {NULL, NULL, "seed", TABLE_DETAILS, FIELD_INT64, NULL_NEVER, AT(seed)},
    {NULL, NULL, "op", TABLE_OTHER, FIELD_TEXT, NULL_NEVER, AT(op)},
    {NULL, NULL, "position", TABLE_OTHER, FIELD_INT64, NULL_NEVER, AT(position)},
    {NULL, NULL, "samples_us", TABLE_DETAILS, FIELD_SAMPLES, NULL_IF_ZERO, AT(timing.sample_count)},
};
// clang-format on

const int result_field_count = COUNT_OF(result_fields);

const result_field *field_by_column(const char *column) {
  for (int i = 0; i < result_field_count; i++) {
    const result_field *field = &result_fields[i];
    if (field->column && strcmp(field->column, column) == 0) return field;
  }
  return NULL;
}

int64_t field_integer(const result_field *field, const result *row) {
  const void *value = field_value(field, row);
  return field->type == FIELD_INT64 ? *(const int64_t *)value : *(const int32_t *)value;
}

void field_set_integer(const result_field *field, result *row, int64_t value) {
  if (field->type == FIELD_INT64) {
    *(int64_t *)field_place(field, row) = value;
  } else {
    *(int32_t *)field_place(field, row) = (int32_t)value;
  }
}

bool field_is_null(const result_field *field, const result *row) {
  static const char zeros[sizeof(int64_t)];
  const void *value = field_value(field, row);
  const bool is_text = field->type == FIELD_TEXT || field->type == FIELD_LIST;
  switch (field->null) {
    case NULL_NEVER: return false;
    case NULL_IF_NAN: return isnan(*(const double *)value);
    case NULL_IF_NO_RESOURCES: return !row->resources.known || field_integer(field, row) < 0;
    case NULL_IF_NO_COUNTERS: return !row->counters.known || field_integer(field, row) < 0;
    case NULL_IF_NOT_TIMED: return row->timing.median_us <= 0;
    default: return memcmp(value, zeros, is_text ? 1 : field->size) == 0;
  }
}

const char *result_figure_name(int figure) {
#define NAME(index, name) [index] = #name,
  static const char *const names[FIGURE_COUNT] = {[FIGURE_SHARED_BYTES] = "shared_bytes",
                                                  [FIGURE_REGISTERS] = "registers",
                                                  [FIGURE_SPILL_BYTES] = "spill_bytes",
                                                  RESULT_COUNTERS(NAME)};
  return names[figure];
}

int64_t result_figure(const result *row, int figure) {
  const result_field *field = field_by_column(result_figure_name(figure));
  return field_is_null(field, row) ? -1 : field_integer(field, row);
}

void result_begin_figures(result *row) {
  result_resources *used = &row->resources;
  used->shared_bytes = used->registers = used->spill_bytes = -1;
  for (int i = 0; i < COUNTER_COUNT; i++) row->counters.values[i] = COUNTER_MISSING;
}

void result_end_figures(result *row) {
  result_resources *used = &row->resources;
  if (!used->known) used->shared_bytes = used->registers = used->spill_bytes = 0;
  for (int i = 0; i < COUNTER_COUNT; i++)
    row->counters.known |= row->counters.values[i] != COUNTER_MISSING;
  if (!row->counters.known) row->counters = (result_counters){0};
}
