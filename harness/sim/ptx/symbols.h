/* Names in nested scopes. */
#ifndef HARNESS_SIM_PTX_SYMBOLS_H
#define HARNESS_SIM_PTX_SYMBOLS_H

#include "harness/sim/ptx/lexer.h"
#include "harness/sim/ptx/program.h"

typedef enum {
  SIM_SYMBOL_REGISTER,
  SIM_SYMBOL_REGISTER_RANGE,
  SIM_SYMBOL_VARIABLE,
  SIM_SYMBOL_FUNCTION,
  SIM_SYMBOL_LABEL,
  SIM_SYMBOL_TARGETS,
} sim_symbol_kind;

/* A top-level definition replaces a weaker one of the same name. */
typedef enum { SIM_PRIVATE, SIM_EXTERN, SIM_WEAK_LINK, SIM_VISIBLE } sim_linkage;

typedef struct sim_symbol {
  sim_word name;
  sim_symbol_kind kind;
  sim_linkage linkage;
  sim_type type;
  sim_space space;
  int depth;
  uint64_t value; /* a first slot, an address, a function's index or an instruction's */
  uint64_t size;  /* bytes, registers or targets; 0 for dynamic shared memory */
  uint32_t alignment;
  uint32_t *targets;
  struct sim_symbol *same_hash, *previous;
} sim_symbol;

enum { SIM_SYMBOL_BUCKETS = 1024 };

typedef struct {
  sim_symbol *buckets[SIM_SYMBOL_BUCKETS];
  sim_symbol *latest;
  int depth;
} sim_symbols;

/* Fails if the innermost scope has the name already. */
sim_symbol *sim_declare(sim_lexer *lexer, sim_arena *arena, sim_symbols *symbols, sim_word name,
                        sim_symbol_kind kind);
sim_symbol *sim_find_symbol(const sim_symbols *symbols, sim_word name);
/* Also finds %r7 in %r<10>, and then sets `index`. */
sim_symbol *sim_find_numbered(const sim_symbols *symbols, sim_word name, uint32_t *index);
void sim_close_scope(sim_symbols *symbols);

#endif
