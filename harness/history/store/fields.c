#include "harness/history/store/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"

void fields_write_insert(char *sql, size_t size, field_table table, const char *start,
                         const char *values, const char *end) {
  *sql = '\0';
  text_append(sql, size, "%s", start);
  for (int i = 0; i < result_field_count; i++) {
    if (result_fields[i].table == table) text_append(sql, size, ", %s", result_fields[i].column);
  }
  text_append(sql, size, ") VALUES (%s", values);
  for (int i = 0; i < result_field_count; i++) {
    if (result_fields[i].table == table) text_append(sql, size, ", :%s", result_fields[i].column);
  }
  text_append(sql, size, ")%s", end);
}

void fields_resolve(store_statement *statement) {
  for (int i = 0; i < STORE_MAX_COLUMNS; i++) {
    const char *parameter = sqlite3_bind_parameter_name(statement->handle, i + 1);
    const char *column = sqlite3_column_name(statement->handle, i);
    statement->parameters[i] = parameter ? field_by_column(parameter + 1) : NULL;
    statement->columns[i] = column ? field_by_column(column) : NULL;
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

static void bind_field(sqlite3_stmt *handle, int index, const result_field *field,
                       const result *row) {
  const void *value = field_value(field, row);
  if (field_is_null(field, row)) {
    sqlite3_bind_null(handle, index);
    return;
  }
  switch (field->type) {
    case FIELD_AXES:
    case FIELD_LIST:
    case FIELD_TEXT: sqlite3_bind_text(handle, index, value, -1, SQLITE_STATIC); break;
    case FIELD_BOOLEAN: sqlite3_bind_int(handle, index, *(const bool *)value); break;
    case FIELD_CC:
    case FIELD_INT32: sqlite3_bind_int(handle, index, *(const int32_t *)value); break;
    case FIELD_INT64: sqlite3_bind_int64(handle, index, *(const int64_t *)value); break;
    case FIELD_REAL: sqlite3_bind_double(handle, index, *(const double *)value); break;
    case FIELD_STATUS:
      sqlite3_bind_text(handle, index, result_status_names[row->outcome.status], -1, SQLITE_STATIC);
      break;
    case FIELD_FAULT:
      sqlite3_bind_text(handle, index, result_fault_names[row->outcome.fault], -1, SQLITE_STATIC);
      break;
    case FIELD_SAMPLES: bind_samples(handle, index, &row->timing); break;
    case FIELD_DERIVED: break;
  }
}

void fields_bind(store_statement *statement, const result *row) {
  const int count = sqlite3_bind_parameter_count(statement->handle);
  for (int i = 0; i < count; i++) {
    const result_field *field = statement->parameters[i];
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

static void read_field(sqlite3_value *column, const result_field *field, result *row) {
  void *value = field_place(field, row);
  const bool is_text = sqlite3_value_type(column) == SQLITE_TEXT || field->type == FIELD_TEXT;
  const char *text = is_text ? (const char *)sqlite3_value_text(column) : NULL;
  if (!text) text = "";
  switch (field->type) {
    case FIELD_AXES:
    case FIELD_LIST:
    case FIELD_TEXT: memcpy(value, text, strnlen(text, field->size - 1)); break;
    case FIELD_BOOLEAN: *(bool *)value = sqlite3_value_int(column); break;
    case FIELD_CC:
    case FIELD_INT32: *(int32_t *)value = sqlite3_value_int(column); break;
    case FIELD_INT64: *(int64_t *)value = sqlite3_value_int64(column); break;
    case FIELD_REAL: *(double *)value = sqlite3_value_double(column); break;
    case FIELD_STATUS: row->outcome.status = fields_status(text); break;
    case FIELD_FAULT: row->outcome.fault = read_fault(text); break;
    case FIELD_SAMPLES: read_samples(text, &row->timing); break;
    case FIELD_DERIVED: break;
  }
  row->resources.known |= field->null == NULL_IF_NO_RESOURCES;
}

void fields_read(const store_statement *statement, result *row) {
  memset(row, 0, sizeof *row);
  row->error_over_tolerance = NAN;
  result_begin_figures(row);
  const int count = sqlite3_column_count(statement->handle);
  for (int i = 0; i < count; i++) {
    const result_field *field = statement->columns[i];
    sqlite3_value *column = field ? sqlite3_column_value(statement->handle, i) : NULL;
    if (column && sqlite3_value_type(column) != SQLITE_NULL) read_field(column, field, row);
  }
  result_end_figures(row);
}
