/* For tools that write one flat record for each case: a row of CSV, or a JSON object. A record is
 * a JSON object either way, and its fields are found as table_same_name finds columns. */
#ifndef HARNESS_HISTORY_EXCHANGE_TOOLS_RECORDS_H
#define HARNESS_HISTORY_EXCHANGE_TOOLS_RECORDS_H

#include "harness/history/exchange/table.h"

/* Takes over `record`, and remembers its line for messages. */
void records_append(json_object *records, json_object *record, int64_t line);
/* 0 if it is not known. */
int64_t record_line(json_object *record);

typedef bool records_reader(import_source *source, json_object *records, diagnostic *error);
bool records_read_table(table *from, records_reader *read, diagnostic *error);

/* NULL if the field is missing; record_text also if it is empty. */
json_object *record_get(json_object *record, const char *field);
const char *record_text(json_object *record, const char *field);
void record_set(json_object *record, const char *field, const char *text);
/* Whether it says true, yes or 1. */
bool record_is_true(json_object *record, const char *field);
/* Gives 0 for what tools write when they have no figure: nothing, zero or less, inf and nan. */
bool record_figure(json_object *record, const char *field, double *value, diagnostic *error);

/* A field that is part of a case's identity. */
typedef struct {
  const char *field;
  const char *usual; /* left out of the name at this value; for none, NULL, or "" if it is text */
  bool bare;         /* named by its value alone */
} record_setting;

typedef struct {
  char text[8192];
} record_name;

/* Each list ends with NULL. */
typedef struct {
  const record_setting *settings;
  const char *const *others;  /* the known fields that are not part of a name */
  const char *const *details; /* known, and part of a name only where records differ in no other */
  void (*start_name)(json_object *record, record_name *name); /* may be NULL */
  /* Fills in a row that has its name and axes, and begins a run if need be. */
  bool (*read)(import_source *source, json_object *record, result *row, diagnostic *error);
} record_layout;

/* Adds a result for each record. An unknown field is noted, and then serves as a detail. */
bool records_add(import_source *source, const record_layout *layout, json_object *records,
                 diagnostic *error);

#endif
