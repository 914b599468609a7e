#include "harness/sim/machine/lines.h"

#include <stdlib.h>

#include "harness/sim/machine/report.h"
#include "harness/sim/ptx/module.h"

enum { COUNTERS = sizeof(sim_counters) / sizeof(uint64_t) };

struct sim_line_counter {
  uint32_t pc;
  sim_counters charged; /* the worker's totals when that instruction began */
  sim_counters *counts;
};

void sim_begin_lines(sim_worker *worker) {
  if (!worker->run->context->config.counts_lines) return;
  struct sim_line_counter *lines = sim_worker_allocate(worker, sizeof *lines);
  *lines = (struct sim_line_counter){
      .counts = calloc(worker->run->function->site_end, sizeof *lines->counts)};
  if (!lines->counts) sim_out_of_memory(worker);
  worker->lines = lines;
}

/* The total of instructions grows only at the end of a warp's turn, so it is left out. */
static void charge(sim_worker *worker) {
  struct sim_line_counter *lines = worker->lines;
  lines->charged.instructions = worker->counters.instructions;
  uint64_t *line = (uint64_t *)&lines->counts[lines->pc];
  for (int i = 0; i < COUNTERS; i++)
    line[i] += ((uint64_t *)&worker->counters)[i] - ((uint64_t *)&lines->charged)[i];
  lines->charged = worker->counters;
}

void sim_enter_line(const sim_warp *warp, bool issued) {
  struct sim_line_counter *lines = warp->worker->lines;
  charge(warp->worker);
  lines->pc = sim_current_site(warp);
  lines->counts[lines->pc].instructions += issued;
}

/* Takes over `counts`. */
static void add_counts(sim_counters **total, sim_counters *counts, uint32_t length) {
  if (!*total) {
    *total = counts;
    return;
  }
  for (uint32_t pc = 0; counts && pc < length; pc++) sim_add_counters(&(*total)[pc], &counts[pc]);
  free(counts);
}

void sim_merge_lines(sim_worker *worker) {
  if (!worker->lines) return;
  charge(worker);
  add_counts(&worker->run->line_counts, worker->lines->counts, worker->run->function->site_end);
}

void sim_end_lines(sim_run *run, bool stands) {
  if (stands) {
    add_counts(&((sim_function *)run->function)->line_counts, run->line_counts,
               run->function->site_end);
  } else {
    free(run->line_counts);
  }
  run->line_counts = NULL;
}

static sim_line describe(const sim_function *function, uint32_t pc, sim_text *quoted,
                         sim_text *through) {
  const sim_instruction *op = &function->code[pc];
  sim_text_clear(quoted);
  sim_quote_instruction(quoted, op);
  sim_text_clear(through);
  sim_describe_calls(through, function->module, op->call);
  const bool inlined = memcmp(&op->source, &op->outermost, sizeof op->source) != 0;
  return (sim_line){
      .kernel = function->name,
      .index = pc,
      .kernel_length = function->site_end,
      .ptx_line = op->line,
      .instruction = quoted->chars,
      .through = through->chars,
      .file = sim_source_path(function->module, op->source),
      .line = op->source.line,
      .caller_file = inlined ? sim_source_path(function->module, op->outermost) : NULL,
      .caller_line = op->outermost.line,
      .counters = function->line_counts[pc]};
}

void sim_take_lines(sim_context *context, void (*visit)(const sim_line *line, void *data),
                    void *data) {
  for (const sim_module *module = context->modules; module; module = module->next) {
    for (uint32_t i = 0; i < module->function_count; i++) {
      sim_function *function = module->functions[i].decoded;
      if (!function || !function->line_counts) continue;
      for (uint32_t pc = 0; visit && pc < function->site_end; pc++) {
        if (!function->line_counts[pc].instructions) continue;
        sim_text quoted;
        sim_text through;
        const sim_line line = describe(function, pc, &quoted, &through);
        visit(&line, data);
      }
      free(function->line_counts);
      function->line_counts = NULL;
    }
  }
}
