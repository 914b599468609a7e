#include "harness/sim/calls/sites.h"

#include <pthread.h>
#include <stdatomic.h>

#include "harness/sim/ptx/module.h"

enum { FEWEST_SITES = 1 << 10, MOST_SITES = 1 << 18, SITES_AN_INSTRUCTION = 4, DEEPEST_CALL = 128 };

typedef struct {
  uint32_t caller, pc;
  _Atomic uint32_t site; /* 0 while the entry is free; set last, since lookups take no lock */
} entry;

struct sim_sites {
  uint32_t count, table_size;
  entry table[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

uint32_t sim_site_capacity(const sim_function *function) {
  bool has_calls = false;
  for (uint32_t i = 0; i < function->routine_count; i++) has_calls |= function->routines[i].linked;
  if (!has_calls || !function->module->file_count) return 0;
  uint32_t capacity = FEWEST_SITES;
  while (capacity < MOST_SITES && capacity / SITES_AN_INSTRUCTION < function->length) capacity *= 2;
  return capacity;
}

bool sim_start_sites(sim_function *function, uint32_t capacity) {
  function->site_end = function->length + capacity;
  if (!capacity) return true;
  function->sites =
      sim_arena_zeroed(&function->arena, sizeof *function->sites + 2 * sizeof(entry) * capacity);
  if (function->sites) function->sites->table_size = 2 * capacity;
  return function->sites;
}

static entry *find_entry(struct sim_sites *sites, uint32_t caller, uint32_t pc, uint32_t *site) {
  for (uint32_t i = (caller * 0x9e3779b1 >> 8) + pc * 7;; i++) {
    entry *candidate = &sites->table[i & (sites->table_size - 1)];
    *site = candidate->site;
    if (!*site || (candidate->caller == caller && candidate->pc == pc)) return candidate;
  }
}

/* The calls that `inlined` lists, inside that of `caller`. NULL if the host has no memory. */
static const sim_inlined_call *join_calls(sim_arena *arena, const sim_instruction *caller,
                                          const sim_inlined_call *inlined) {
  const sim_inlined_call *outer =
      inlined ? join_calls(arena, caller, inlined->outer) : caller->call;
  if (inlined && !outer) return NULL;
  if (outer && outer->depth >= DEEPEST_CALL) return outer;
  sim_inlined_call *call = sim_arena_raw(arena, sizeof *call);
  if (call) {
    *call = (sim_inlined_call){inlined ? inlined->at : caller->source, outer,
                               outer ? outer->depth + 1 : 0};
  }
  return call;
}

/* An instruction with no line, as those of CUDA's own functions are, takes that of its call. */
static uint32_t add_site(sim_function *function, uint32_t caller, uint32_t pc) {
  const uint32_t index = function->length + function->sites->count;
  if (index == function->site_end) return 0;
  const sim_instruction *call = &function->code[caller];
  sim_instruction site = function->code[pc];
  site.outermost = call->outermost;
  site.is_called = true;
  site.call = site.source.line ? join_calls(&function->arena, call, site.call) : call->call;
  if (!site.source.line) site.source = call->source;
  function->code[index] = site;
  function->sites->count++;
  return index;
}

uint32_t sim_find_site(const sim_function *function, uint32_t caller, uint32_t pc) {
  if (!function->sites || pc >= function->length || !function->code[caller].source.line) return pc;
  uint32_t site = 0;
  find_entry(function->sites, caller, pc, &site);
  if (site) return site;
  pthread_mutex_lock(&lock);
  entry *place = find_entry(function->sites, caller, pc, &site);
  if (!site) {
    place->caller = caller;
    place->pc = pc;
    place->site = site = add_site((sim_function *)function, caller, pc);
  }
  pthread_mutex_unlock(&lock);
  return site ?: pc;
}
