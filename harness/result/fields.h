/* The one table of a result's fields. JSON, CSV, SQL, the gate and the report all follow it.
 *
 * A new field takes a member of `result`, a row of the table, and a migration that adds its column
 * to its SQL table and to the view `results`. A new counter takes a line of RESULT_COUNTERS in
 * place of the first two. */
#ifndef HARNESS_RESULT_FIELDS_H
#define HARNESS_RESULT_FIELDS_H

#include "harness/result/result.h"

typedef enum {
  FIELD_TEXT,
  FIELD_INT32,
  FIELD_INT64,
  FIELD_REAL,
  FIELD_BOOLEAN,
  FIELD_STATUS,
  FIELD_FAULT,
  FIELD_CC,      /* 86, which JSON gives as "8.6" */
  FIELD_AXES,    /* the text of a JSON object */
  FIELD_LIST,    /* of texts; see list.h */
  FIELD_SAMPLES, /* all of them; the member is their count */
  FIELD_DERIVED, /* worked out from others, so it is written but never read or stored */
} field_type;

/* When a field has no value, and is null. */
typedef enum {
  NULL_NEVER,
  NULL_IF_ZERO,
  NULL_IN_SQL_IF_ZERO, /* JSON gives the 0, or the empty list */
  NULL_IF_NAN,
  NULL_IF_NO_CACHE, /* JSON then leaves the key out */
  NULL_IF_NO_RESOURCES,
  NULL_IF_NO_COUNTERS,
  NULL_IF_NOT_TIMED,
} null_rule;

typedef enum {
  TABLE_OTHER,   /* it says which result this is, and has a place of its own; or it is not stored */
  TABLE_FIGURES, /* what runs are compared by */
  TABLE_DETAILS,
} field_table;

typedef struct {
  const char *group;  /* the JSON object that holds it, or NULL for the row itself */
  const char *key;    /* NULL if a row's JSON lacks it */
  const char *column; /* NULL if it is not stored */
  field_table table;
  field_type type;
  null_rule null;
  size_t offset, size;
  double (*derive)(const result *row);
} result_field;

/* In the order of a row's JSON. */
extern const result_field result_fields[];
extern const int result_field_count;

/* NULL if no field is stored under that name. */
const result_field *field_by_column(const char *column);

static inline const void *field_value(const result_field *field, const result *row) {
  return (const char *)row + field->offset;
}

static inline void *field_place(const result_field *field, result *row) {
  return (char *)row + field->offset;
}

/* Of a field of the type FIELD_INT32, FIELD_INT64 or FIELD_CC. */
int64_t field_integer(const result_field *field, const result *row);
void field_set_integer(const result_field *field, result *row, int64_t value);

/* As SQL has it. */
bool field_is_null(const result_field *field, const result *row);

/* The figures without noise, which the gate compares and the report plots: the counters, in their
 * own order, and then these. */
enum { FIGURE_SHARED_BYTES = COUNTER_COUNT, FIGURE_REGISTERS, FIGURE_SPILL_BYTES, FIGURE_COUNT };

const char *result_figure_name(int figure);
/* -1 if the row lacks it. */
int64_t result_figure(const result *row, int figure);

/* A reader calls the first, sets the fields that it finds, and then calls the second. */
void result_begin_figures(result *row);
void result_end_figures(result *row);

#endif
