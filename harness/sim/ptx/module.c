#include "harness/sim/ptx/module.h"

#include <stdlib.h>

#include "harness/sim/context/context.h"
#include "kernels/common/architectures.h"

enum { MAX_MODULE_BYTES = 1 << 30, FUNCTION_ADDRESSES = 1 << 20 };

static bool has_suffixed_form(long number, char suffix) {
  return number >= 100 || (number == 90 && suffix == 'a');
}

/* Linked units may differ, and the module takes the newest of their targets. */
static void parse_target(sim_lexer *lexer, sim_module *module, int cc) {
  sim_token token = lexer->token;
  char *end = NULL;
  long number =
      strncmp(token.word.start, "sm_", 3) == 0 ? strtol(token.word.start + 3, &end, 10) : 0;
  if (number < 10 || number > 999) sim_lex_unexpected(lexer, "a target such as sm_80");
  char suffix = 0;
  if (*end == 'a' || *end == 'f') suffix = *end++;
  if (end != token.word.start + token.word.length || (suffix && !has_suffixed_form(number, suffix)))
    sim_lex_unexpected(lexer, "a target such as sm_80");
  sim_lex_next(lexer);
  while (sim_lex_accept(lexer, ",")) sim_lex_name(lexer);
  if (!architecture_runs_target(cc, (int)number, suffix)) {
    sim_lex_fail(lexer, SIM_UNSUPPORTED_ARCH, token.line,
                 ".target %.*s does not run on compute capability %d.%d", token.word.length,
                 token.word.start, cc / 10, cc % 10);
  }
  if (suffix && number / 10 != cc / 10) number = cc; /* it has been renamed */
  if (number > module->target) module->target = (int)number;
  if (suffix && module->target_suffix != 'a') module->target_suffix = suffix;
}

static void parse_preamble(sim_lexer *lexer, sim_module *module, int cc) {
  sim_lex_expect(lexer, ".version");
  const sim_literal version = sim_lex_expression(lexer);
  if (version.type != SIM_F64) sim_lex_unexpected(lexer, "a version such as 8.0 before this");
  if (sim_f64(version.bits) < 2.3)
    sim_lex_fail(lexer, SIM_UNCHECKED, lexer->token.line,
                 "PTX before version 2.3 is not simulated");
  sim_lex_expect(lexer, ".target");
  parse_target(lexer, module, cc);
  uint32_t line = lexer->token.line;
  sim_lex_expect(lexer, ".address_size");
  uint64_t bits = sim_lex_integer(lexer, 64);
  if (bits != 64)
    sim_lex_fail(lexer, bits == 32 ? SIM_UNCHECKED : SIM_INVALID, line,
                 "only .address_size 64 is simulated");
}

static void skip_parentheses(sim_lexer *lexer) {
  if (!sim_lex_accept(lexer, "(")) return;
  while (!sim_lex_accept(lexer, ")")) {
    if (lexer->token.kind == SIM_TOKEN_END || sim_lex_at(lexer, "{"))
      sim_lex_unexpected(lexer, "')'");
    sim_lex_next(lexer);
  }
}

sim_symbol *sim_find_in_unit(const sim_module *module, const sim_unit *unit, sim_word name) {
  return sim_find_symbol(unit->symbols, name) ?: sim_find_symbol(&module->symbols, name);
}

/* The host also names private kernels and variables, which nvcc makes unique for it. */
static const sim_symbol *find_in_any_unit(const sim_module *module, const char *name) {
  const sim_word word = {name, (int)strlen(name)};
  const sim_symbol *symbol = sim_find_symbol(&module->symbols, word);
  for (const sim_unit *unit = module->units; unit && !symbol; unit = unit->next)
    symbol = sim_find_symbol(unit->symbols, word);
  return symbol;
}

static sim_symbol *find_or_declare(sim_lexer *lexer, const sim_declaration *declaration,
                                   sim_word name) {
  sim_module *module = declaration->module;
  sim_symbol *symbol = sim_find_symbol(declaration->scope, name);
  if (symbol && symbol->kind == SIM_SYMBOL_FUNCTION) return symbol;
  symbol = sim_declare(lexer, &module->arena, declaration->scope, name, SIM_SYMBOL_FUNCTION);
  module->functions = sim_lex_grow(lexer, &module->arena, module->functions, module->function_count,
                                   sizeof *module->functions);
  symbol->value = module->function_count++;
  module->functions[symbol->value].name = sim_lex_copy(lexer, &module->arena, name);
  return symbol;
}

static void find_function(sim_lexer *lexer, const sim_declaration *declaration, bool is_kernel) {
  sim_token header = lexer->token;
  if (!is_kernel) skip_parentheses(lexer);
  sim_symbol *symbol = find_or_declare(lexer, declaration, sim_lex_name(lexer));
  sim_definition *function = &declaration->module->functions[symbol->value];
  skip_parentheses(lexer);
  while (!sim_lex_at(lexer, "{")) {
    if (sim_lex_accept(lexer, ";")) return;
    if (lexer->token.kind == SIM_TOKEN_END) sim_lex_unexpected(lexer, "a body or ';'");
    if (sim_word_is(sim_lex_next(lexer).word, ".pragma")) sim_lex_skip_statement(lexer);
  }
  const bool is_weak = declaration->linkage == SIM_WEAK_LINK;
  if (function->has_body &&
      (function->unit == declaration->unit || (!is_weak && symbol->linkage != SIM_WEAK_LINK)))
    sim_lex_fail(lexer, SIM_INVALID, header.line, "'%s' is defined twice", function->name);
  if (!function->has_body || !is_weak) {
    symbol->linkage = declaration->linkage;
    function->header = header;
    function->is_kernel = is_kernel;
    function->has_body = true;
    function->unit = declaration->unit;
  }
  sim_lex_skip_braces(lexer);
}

static sim_symbol *need_function(sim_lexer *lexer, const sim_module *module, const sim_unit *unit) {
  sim_symbol *symbol = sim_find_in_unit(module, unit, lexer->token.word);
  if (!symbol || symbol->kind != SIM_SYMBOL_FUNCTION) sim_lex_unexpected(lexer, "a function");
  sim_lex_next(lexer);
  return symbol;
}

static void parse_alias(sim_lexer *lexer, const sim_module *module, const sim_unit *unit) {
  sim_symbol *alias = need_function(lexer, module, unit);
  sim_lex_expect(lexer, ",");
  alias->value = need_function(lexer, module, unit)->value;
  sim_lex_expect(lexer, ";");
}

/* LLVM writes a byte outside ASCII as a backslash and three octal digits. */
static const char *copy_path(sim_lexer *lexer, sim_module *module) {
  const sim_word quoted = lexer->token.word;
  char *path = sim_lex_allocate(lexer, &module->arena, quoted.length);
  char *next = path;
  for (const char *at = quoted.start + 1; *at != '"'; at++) {
    if (*at == '\\' && (at[1] == '2' || at[1] == '3') && strspn(at + 1, "01234567") >= 3) {
      *next++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
      at += 3;
    } else {
      *next++ = *at;
    }
  }
  return path;
}

static void parse_file(sim_lexer *lexer, sim_module *module, sim_unit *unit) {
  const uint32_t own = (uint32_t)sim_lex_integer(lexer, UINT32_MAX);
  if (lexer->token.kind != SIM_TOKEN_STRING) sim_lex_unexpected(lexer, "a file name");
  const char *path = copy_path(lexer, module);
  uint32_t index = unit == module->units ? module->file_count : 0;
  while (index < module->file_count && strcmp(module->files[index], path) != 0) index++;
  if (index == module->file_count) {
    module->files = sim_lex_grow(lexer, &module->arena, module->files, module->file_count++,
                                 sizeof *module->files);
    module->files[index] = path;
  }
  unit->file_numbers = sim_lex_grow(lexer, &module->arena, unit->file_numbers, unit->file_count,
                                    sizeof *unit->file_numbers);
  unit->file_numbers[unit->file_count++] = (sim_file_numbers){own, index};
  sim_lex_skip_line(lexer);
}

uint32_t sim_file_number(const sim_unit *unit, uint32_t own) {
  for (uint32_t i = 0; i < unit->file_count; i++) {
    if (unit->file_numbers[i].own == own) return unit->file_numbers[i].in_module;
  }
  return UINT32_MAX;
}

static sim_linkage parse_linkage(sim_lexer *lexer) {
  if (sim_lex_accept(lexer, ".visible")) return SIM_VISIBLE;
  if (sim_lex_accept(lexer, ".extern")) return SIM_EXTERN;
  return sim_lex_accept(lexer, ".weak") || sim_lex_accept(lexer, ".common") ? SIM_WEAK_LINK
                                                                            : SIM_PRIVATE;
}

static void parse_declaration(sim_lexer *lexer, sim_context *context, sim_module *module,
                              sim_unit *unit) {
  const sim_linkage linkage = parse_linkage(lexer);
  const sim_declaration declaration = {context, module, unit,
                                       linkage ? &module->symbols : unit->symbols, linkage};
  sim_token token = lexer->token;
  if (sim_lex_accept(lexer, ".entry") || sim_lex_accept(lexer, ".func")) {
    find_function(lexer, &declaration, sim_word_is(token.word, ".entry"));
  } else if (sim_lex_accept(lexer, ".global")) {
    sim_parse_variables(lexer, &declaration, SIM_GLOBAL);
  } else if (sim_lex_accept(lexer, ".const")) {
    sim_parse_variables(lexer, &declaration, SIM_CONST);
  } else if (sim_lex_accept(lexer, ".shared")) {
    sim_parse_variables(lexer, &declaration, SIM_SHARED);
  } else if (sim_lex_accept(lexer, ".file")) {
    parse_file(lexer, module, unit);
  } else if (sim_lex_accept(lexer, ".section")) {
    sim_lex_next(lexer);
    sim_lex_skip_braces(lexer);
  } else if (sim_lex_accept(lexer, ".pragma")) {
    sim_lex_skip_statement(lexer);
  } else if (sim_lex_accept(lexer, ".alias")) {
    parse_alias(lexer, module, unit);
  } else if (sim_lex_at(lexer, ".tex")) {
    sim_lex_fail(lexer, SIM_UNCHECKED, token.line, "the simulator does not know .tex");
  } else {
    sim_lex_unexpected(lexer, "a declaration");
  }
}

static sim_unit *parse_unit(sim_lexer *lexer, sim_context *context, sim_module *module,
                            sim_unit **link, bool is_linked) {
  sim_unit *unit = *link = sim_lex_allocate(lexer, &module->arena, sizeof *unit);
  unit->start = lexer->token.word.start;
  unit->symbols =
      is_linked ? sim_lex_allocate(lexer, &module->arena, sizeof *unit->symbols) : &module->symbols;
  parse_preamble(lexer, module, context->config.cc);
  while (lexer->token.kind != SIM_TOKEN_END && !(is_linked && sim_lex_accept(lexer, SIM_UNIT_MARK)))
    parse_declaration(lexer, context, module, unit);
  return unit;
}

static const char *keep_text(sim_lexer *lexer, sim_module *module, const char *ptx, size_t bytes) {
  while (bytes && !ptx[bytes - 1]) bytes--;
  if (bytes > MAX_MODULE_BYTES)
    sim_lex_fail(lexer, SIM_INVALID, 1, "the module is larger than 1 GiB");
  const char *zero = bytes ? memchr(ptx, 0, bytes) : NULL;
  if (zero) {
    uint32_t line = 1;
    for (const char *at = ptx; at < zero; at++) line += *at == '\n';
    sim_lex_fail(lexer, SIM_INVALID, line, "byte 0x00 is not PTX text");
  }
  return sim_lex_copy(lexer, &module->arena, (sim_word){bytes ? ptx : "", (int)bytes});
}

static void parse_module(sim_lexer *lexer, sim_context *context, sim_module *module,
                         const char *ptx, size_t bytes) {
  if (setjmp(lexer->unwind)) return;
  module->text = keep_text(lexer, module, ptx, bytes);
  sim_lex_start(lexer, module->text);
  const bool is_linked = sim_lex_accept(lexer, SIM_UNIT_MARK);
  sim_unit **link = &module->units;
  do link = &parse_unit(lexer, context, module, link, is_linked)->next;
  while (lexer->token.kind != SIM_TOKEN_END);
  sim_relocate(lexer, module);
}

void sim_discard_module(sim_context *context, sim_module *module) {
  sim_module **link = &context->modules;
  while (*link != module) link = &(*link)->next;
  *link = module->next;
  sim_free_owned(context, module);
  for (uint32_t i = 0; i < module->function_count; i++)
    sim_free_function(module->functions[i].decoded);
  sim_arena_free(&module->arena);
  free(module);
}

sim_status sim_load_module(sim_context *context, const char *ptx, size_t bytes,
                           sim_module **module) {
  *module = NULL;
  if (context->fault) return context->fault;
  sim_module *loaded = calloc(1, sizeof *loaded);
  if (!loaded) return sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  loaded->next = context->modules;
  /* Each has addresses of its own, so that a pointer from another is not taken for one of them. */
  const uint32_t offset =
      loaded->next ? (uint32_t)loaded->next->function_base + FUNCTION_ADDRESSES : 0;
  loaded->function_base = (uint64_t)SIM_FUNCTION_WINDOW << SIM_WINDOW_SHIFT | offset;
  context->modules = loaded;
  sim_lexer lexer = {.message = &context->message};
  parse_module(&lexer, context, loaded, ptx, bytes);
  if (lexer.status) {
    sim_discard_module(context, loaded);
  } else {
    *module = loaded;
  }
  return lexer.status;
}

void sim_unload_module(sim_context *context, sim_module *module) {
  if (!module) return;
  (void)sim_synchronize(context); /* a fault stays with the context */
  sim_discard_module(context, module);
}

void sim_explain_undefined(sim_module *module, const char *why) { module->why_undefined = why; }

const char *sim_kernel_name(const sim_module *module, int index) {
  for (uint32_t i = 0; i < module->function_count; i++) {
    if (module->functions[i].is_kernel && index-- == 0) return module->functions[i].name;
  }
  return NULL;
}

static sim_status refuse_entry(sim_context *context, const sim_module *module, const char *entry) {
  sim_refuse(context, SIM_INVALID, "the module has no kernel '%s'; it has", entry);
  int listed = 0;
  for (; listed < 8 && sim_kernel_name(module, listed); listed++) {
    char name[SIM_NAME_BYTES];
    sim_readable_name(sim_kernel_name(module, listed), name, sizeof name);
    sim_text_add(&context->message, "%s '%s'", listed ? "," : "", name);
  }
  if (!listed) sim_text_add(&context->message, " none");
  if (sim_kernel_name(module, listed)) sim_text_add(&context->message, " and more");
  return SIM_INVALID;
}

static bool same_but_for_spaces(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, " ");
    b += strspn(b, " ");
    if (*a != *b || !*a) return *a == *b;
  }
}

static bool is_called(const char *symbol, const char *entry, bool in_a_namespace) {
  char name[SIM_NAME_BYTES];
  sim_readable_name(symbol, name, sizeof name);
  if (!in_a_namespace) return same_but_for_spaces(name, entry);
  const char *arguments = name + strcspn(name, "<");
  for (const char *at = name; (at = strstr(at, "::")) && at < arguments; at += 2) {
    if (same_but_for_spaces(at + 2, entry)) return true;
  }
  return false;
}

static sim_status find_by_readable_name(sim_context *context, sim_module *module, const char *entry,
                                        bool in_a_namespace, sim_definition **kernel) {
  for (uint32_t i = 0; i < module->function_count; i++) {
    sim_definition *candidate = &module->functions[i];
    if (!candidate->is_kernel || !is_called(candidate->name, entry, in_a_namespace)) continue;
    if (*kernel) {
      return sim_refuse(context, SIM_INVALID,
                        "several kernels are called '%s'; give a symbol, such as '%s' or '%s'",
                        entry, (*kernel)->name, candidate->name);
    }
    *kernel = candidate;
  }
  if (*kernel) return SIM_OK;
  return in_a_namespace ? refuse_entry(context, module, entry)
                        : find_by_readable_name(context, module, entry, true, kernel);
}

sim_status sim_find_function(sim_context *context, sim_module *module, const char *entry,
                             const sim_function **function) {
  *function = NULL;
  if (context->fault) return context->fault;
  const sim_symbol *symbol = find_in_any_unit(module, entry);
  const bool is_symbol =
      symbol && symbol->kind == SIM_SYMBOL_FUNCTION && module->functions[symbol->value].is_kernel;
  sim_definition *kernel = is_symbol ? &module->functions[symbol->value] : NULL;
  sim_status status =
      kernel ? SIM_OK : find_by_readable_name(context, module, entry, false, &kernel);
  if (status || !kernel) return status;
  if (!kernel->decoded) status = sim_link_kernel(context, module, kernel);
  *function = kernel->decoded;
  return status;
}

sim_status sim_find_variable(sim_context *context, const sim_module *module, const char *name,
                             uint64_t *address, uint64_t *bytes) {
  const sim_symbol *symbol = find_in_any_unit(module, name);
  if (!symbol || symbol->kind != SIM_SYMBOL_VARIABLE || symbol->space == SIM_SHARED ||
      symbol->linkage == SIM_EXTERN) {
    return sim_refuse(context, SIM_INVALID, "the module has no variable '%s'", name);
  }
  *address = symbol->value;
  *bytes = symbol->size;
  return SIM_OK;
}

const char *sim_function_name(const sim_function *function) { return function->name; }

int sim_function_target(const sim_function *function, char *suffix) {
  *suffix = function->module->target_suffix;
  return function->module->target;
}

int sim_parameter_count(const sim_function *function) {
  return (int)function->signature.argument_count;
}

size_t sim_parameter_bytes(const sim_function *function, int index) {
  return index >= 0 && index < sim_parameter_count(function)
             ? function->signature.arguments[index].bytes
             : 0;
}

size_t sim_static_shared_bytes(const sim_function *function) {
  return function->static_shared_bytes;
}

void sim_required_cluster(const sim_function *function, uint32_t cluster[3]) {
  memcpy(cluster, function->required_cluster, sizeof function->required_cluster);
}

size_t sim_parameter_offset(const sim_function *function, int index) {
  return function->signature.arguments[index].offset;
}

size_t sim_local_frame_bytes(const sim_function *function) { return function->kernel.local_bytes; }

uint32_t sim_thread_bound(const sim_function *function) {
  const uint32_t *required = function->required_block;
  return required[0] ? required[0] * required[1] * required[2] : function->max_threads;
}
