/* Reads what the database holds. */
#ifndef HARNESS_HISTORY_STORE_HISTORY_H
#define HARNESS_HISTORY_STORE_HISTORY_H

#include "harness/history/store/store.h"
#include "harness/result/fields.h"

typedef struct {
  int64_t id;
  int model; /* like devices share it: it is the index of the first of them */
  result_device identity;
} store_device;

typedef struct {
  store_run about;  /* absent texts are NULL */
  char *build_hash; /* apart, so that a copy of the run is never resumed */
  int device_count;
  int *devices;     /* indices into the catalogue's */
  int whole;        /* the shards of one whole share it: it is the index of the first of them */
  bool is_complete; /* it has finished, and so have all the other shards of its whole */
} store_entry;

bool store_is_finished(const store_run *run);
/* NULL equals only NULL. */
bool store_same_text(const char *a, const char *b);

/* Every run and device, without their results. */
typedef struct {
  int run_count;
  store_entry *runs; /* oldest first */
  int device_count;
  store_device *devices; /* by rising id */
  int64_t last_series_id;
} store_catalog;

/* A database with no run is no verdict. Free the catalogue whether or not this succeeds. */
bool store_read_catalog(store *db, store_catalog *catalog, diagnostic *error);
void store_free_catalog(store_catalog *catalog);
/* An index into `devices`, or -1. */
int store_find_device(const store_catalog *catalog, int64_t device_id);

typedef struct {
  int64_t results, passed, failed, refused, unchecked, pairs_done;
} store_tally;

bool store_tally_run(store *db, int64_t run_id, store_tally *tally, diagnostic *error);

/* Names one result. A series is one case, by one kernel, on like devices. */
typedef struct {
  int64_t run_id;
  int64_t position;
  int64_t series_id;
} store_address;

/* The part of a result that runs are compared by; much quicker to read than the whole. */
typedef struct {
  store_address address;
  int64_t device_id;
  result_status status;
  double time_us; /* 0 if not measured */
  double noise;
  uint32_t mode;                /* a hash of the timing mode */
  int64_t values[FIGURE_COUNT]; /* -1 where unknown */
} store_figures;

typedef void store_figures_visitor(const store_figures *figures, void *data);
/* Without `with_values`, all of `values` are unknown, and reading is quicker still. */
bool store_each_figures(store *db, int64_t run_id, bool with_values, store_figures_visitor *visit,
                        void *data, diagnostic *error);

/* The series of the same case on like devices, by any kernel. `count` comes in as the capacity. */
bool store_sibling_series(store *db, int64_t series_id, int64_t *siblings, int *count,
                          diagnostic *error);

/* Sets `marks[series_id]` for the run's results that have hazards or suppressions. */
bool store_mark_warned_series(store *db, int64_t run_id, bool *marks, int64_t mark_count,
                              diagnostic *error);

bool store_read_result(store *db, store_address address, result *row, diagnostic *error);
/* Quicker: only its op, key, axes, FLOPs, kernel, device and fault. */
bool store_read_case(store *db, store_address address, result *row, diagnostic *error);
/* Likewise: its op, key, axes, kernel and status, and the figures that the report plots. */
bool store_read_plotted(store *db, store_address address, result *row, diagnostic *error);

#endif
