#include "harness/base/text.h"
#include "harness/cli/beside.h"
#include "harness/cli/setup.h"
#include "harness/history/store/shrunk.h"
#include "harness/result/output/row_text.h"
#include "harness/result/result_json.h"
#include "harness/run/recording.h"
#include "harness/run/shrink.h"

enum { FEW_PAIRS = 12, MAX_SHRUNK = 8, MAX_SHARDS = 10000 };

static struct {
  const char *label, *shard;
  int resume, shrink;
} flags;

static struct poptOption options[] = {
    {"label", 0, POPT_ARG_STRING, &flags.label, 0, "name the run, for `gate`", "LABEL"},
    {"resume", 0, POPT_ARG_NONE, &flags.resume, 0,
     "continue the latest run of the same cases, commit, binary and plugins", NULL},
    {"shard", 0, POPT_ARG_STRING, &flags.shard, 0, "run part I of N parts of like cost", "I/N"},
    {"shrink", 0, POPT_ARG_NONE, &flags.shrink, 0,
     "reduce each kernel's first failure to its smallest case", NULL},
    COMMAND_INCLUDE(beside_option),
    COMMAND_INCLUDE(setup_case_options),
    COMMAND_INCLUDE(setup_device_options),
    COMMAND_INCLUDE(setup_kernel_options),
    COMMAND_INCLUDE(setup_timing_options),
    COMMAND_INCLUDE(command_db_option),
    POPT_TABLEEND};

static bool parse_shard(store_run *about, diagnostic *error) {
  char index[32];
  const char *text = flags.shard ? flags.shard : "1/1";
  const char *slash = strchr(text, '/');
  int64_t values[2];
  TEXT_SET(index, "%.*s", (int)strcspn(text, "/"), text);
  if (!slash || !text_to_integer(index, &values[0]) || !text_to_integer(slash + 1, &values[1]) ||
      values[0] < 1 || values[0] > values[1] || values[1] > MAX_SHARDS) {
    return bad_input(error, "--shard: '%.100s' is not I/N, with I from 1 to N and N at most %d",
                     text, MAX_SHARDS);
  }
  about->shard_index = (int32_t)values[0];
  about->shard_count = (int32_t)values[1];
  return true;
}

typedef struct {
  setup *work;
  sink *out;
  int failure_count;
  result failures[MAX_SHRUNK]; /* each kernel's first */
} readback;

static void take_row(const result *row, void *data) {
  readback *self = data;
  sink_add(self->out, row);
  beside_print(row, command_text_stream());
  setup_count_row(self->work, row);
  if (!result_is_finding(row->outcome.status) || self->failure_count == MAX_SHRUNK) return;
  for (int i = 0; i < self->failure_count; i++) {
    if (strcmp(self->failures[i].kernel, row->kernel) == 0 &&
        strcmp(self->failures[i].op, row->op) == 0)
      return;
  }
  self->failures[self->failure_count++] = *row;
}

static bool shrink_failures(const setup *work, readback *rows, store *db, int64_t run_id,
                            diagnostic *error) {
  json_object *shrunk = json_object_new_array();
  sink_set_json(rows->out, "shrunk", shrunk);
  for (int i = 0; i < rows->failure_count; i++) {
    const int64_t position = rows->failures[i].position;
    if (!shrink_failure(&work->pool, &rows->failures[i], error)) return false;
    fputs("\nThe smallest case that still fails:\n", command_text_stream());
    row_print(&rows->failures[i], command_text_stream());
    json_object_array_add(shrunk, result_to_json(&rows->failures[i]));
    if (!store_add_shrunk(db, run_id, position, &rows->failures[i], error)) return false;
  }
  return true;
}

static void announce(const setup *work) {
  FILE *out = command_text_stream();
  fprintf(out, "%s%s%d case%s on", work->name, *work->name ? ": " : "", work->cases.count,
          work->cases.count == 1 ? "" : "s");
  for (int i = 0; i < work->devices.count; i++) {
    const result_device *on = &work->devices.items[i].identity;
    fprintf(out, "%s %s", i ? "," : "", on->id);
    if (!on->simulated) fprintf(out, " (%s)", on->name);
  }
  fputc('\n', out);
  fflush(out);
}

/* So that the gate does not take this file for the whole. */
static json_object *shard_json(const store_run *about) {
  json_object *shard = json_object_new_object();
  json_set_integer(shard, "shard_index", about->shard_index);
  json_set_integer(shard, "shard_count", about->shard_count);
  json_set_text(shard, "cases_hash", about->cases_hash);
  return shard;
}

/* The rows are read back from the database, so that a resumed run is reported whole and in order.
 */
static bool run_and_report(setup *work, const store_run *about, sink *out, diagnostic *error) {
  static readback rows;
  int64_t run_id = 0;
  store *db = store_open(command_db_path(), STORE_WRITE, error);
  if (!db) return false;
  announce(work);
  setup_note_unused_options(work);
  rows.work = work;
  rows.out = out;
  bool ok = recording_run(&work->pool, db, *about, flags.resume, &run_id, error) &&
            store_each_result(db, run_id, take_row, &rows, error);
  if (ok) {
    beside_note_unused();
    setup_note_unused_kernels(work);
    /* Its cases may be in another shard. */
    if (about->shard_count == 1) setup_report_unused_plugins(work, out);
    if (about->shard_count > 1) sink_set_json(out, "shard", shard_json(about));
    sink_set_json(out, "run", json_object_new_int64(run_id));
    fprintf(command_text_stream(), "Stored as run %ld in %s\n", run_id, command_db_path());
    ok = !flags.shrink || shrink_failures(work, &rows, db, run_id, error);
  }
  store_close(db);
  return ok;
}

static exit_code run_cases(const char *const *arguments, diagnostic *error) {
  static setup work;
  char hash[32];
  store_run about = {.label = flags.label, .command = command_line(), .cases_hash = hash};
  bool ok = parse_shard(&about, error) && beside_parse(error) &&
            setup_from_arguments(&work, arguments, error);
  if (ok) recording_hash_cases(&work.pool, hash, sizeof hash);
  ok = ok && case_list_keep_shard(&work.cases, about.shard_index, about.shard_count, error);
  about.suite = *work.name ? work.name : NULL;

  const bool few = (int64_t)work.cases.count * work.devices.count <= FEW_PAIRS || beside_is_given();
  sink *out = ok ? setup_open_sink(work.name, few ? SINK_EVERY_ROW : SINK_SUMMARY, error) : NULL;
  ok = out && run_and_report(&work, &about, out, error);
  setup_free(&work);
  return sink_close(out, ok, error);
}

const command run_command = {
    .name = "run",
    .usage = "[SUITE] [axis=v1,v2 ...]",
    .summary = "Check kernels against the reference, time them on a GPU, and store the results",
    .example = "run op=prefill head_dim=64,128 q_heads=8 kv_heads=1,8 --device sim:8.6",
    .options = options,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = run_cases,
};
