/* A module's top level. Loading only finds the functions' bodies; each kernel is decoded when it is
 * first asked for, so a module of many kernels costs little.
 *
 * A module is one translation unit, or several that are linked. Those share the names that are
 * .visible, .weak or .extern, and each keeps the rest to itself. */
#ifndef HARNESS_SIM_PTX_MODULE_H
#define HARNESS_SIM_PTX_MODULE_H

#include "harness/sim/ptx/symbols.h"

typedef struct {
  uint32_t own, in_module;
} sim_file_numbers;

typedef struct sim_unit {
  const char *start;    /* in the module's text */
  sim_symbols *symbols; /* its private names; a lone unit's are in the module's table */
  sim_file_numbers *file_numbers;
  uint32_t file_count;
  struct sim_unit *next;
} sim_unit;

typedef struct {
  const char *name;
  sim_token header; /* the token after .entry or .func */
  bool is_kernel, has_body;
  sim_function *decoded;
  bool in_initializer;
  const sim_unit *unit;
} sim_definition;

typedef struct sim_relocation sim_relocation;

struct sim_module {
  sim_arena arena;
  const char *text;
  int target;         /* 90 for sm_90 and sm_90a */
  char target_suffix; /* 'a', 'f' or 0 */
  sim_symbols symbols;
  sim_unit *units;
  sim_relocation *relocations; /* initializers that name addresses */
  const char *why_undefined;   /* see sim_explain_undefined */
  sim_definition *functions;
  uint32_t function_count;
  uint64_t function_base; /* the first one's address; the others follow, one apart */
  const char **files;
  uint32_t file_count;
  sim_module *next;
};

typedef struct {
  sim_type type;
  uint32_t alignment, element_bytes;
  bool is_vector, is_managed;
} sim_declared_type;

/* What follows the state space in a declaration, up to the name. */
sim_declared_type sim_parse_type(sim_lexer *lexer);
/* The brackets after the name. Returns the variable's bytes: 0 for `[]`. */
uint64_t sim_parse_extent(sim_lexer *lexer, sim_declared_type type);

/* Where a declaration stands, and what precedes its state space. */
typedef struct {
  sim_context *context;
  sim_module *module;
  const sim_unit *unit;
  sim_symbols *scope;
  sim_linkage linkage;
} sim_declaration;

/* A whole declaration after .global, .const or .shared. The first two get device memory. */
void sim_parse_variables(sim_lexer *lexer, const sim_declaration *declaration, sim_space space);
/* Reads the initializers that name addresses again, now that every name has its final one. */
void sim_relocate(sim_lexer *lexer, sim_module *module);
/* Fails if no unit defines the variable. */
void sim_require_defined(sim_lexer *lexer, const sim_module *module, const sim_symbol *symbol,
                         uint32_t line);

/* A top-level name as the unit sees it. */
sim_symbol *sim_find_in_unit(const sim_module *module, const sim_unit *unit, sim_word name);
/* The module's number for the unit's .file number. */
uint32_t sim_file_number(const sim_unit *unit, uint32_t own);

sim_status sim_link_kernel(sim_context *context, sim_module *module, sim_definition *kernel);
void sim_free_function(sim_function *function);

#endif
