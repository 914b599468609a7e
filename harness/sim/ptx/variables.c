/* Variable declarations and their initializers. */
#include "harness/sim/context/context.h"
#include "harness/sim/ptx/module.h"

enum { MAX_ALIGNMENT = 1 << 16, MAX_RANK = 8 };
#define MAX_VARIABLE_BYTES (UINT64_C(1) << 36)

static uint32_t parse_alignment(sim_lexer *lexer) {
  uint32_t alignment = (uint32_t)sim_lex_integer(lexer, MAX_ALIGNMENT);
  if (!alignment || (alignment & (alignment - 1))) {
    sim_lex_fail(lexer, SIM_INVALID, lexer->token.line, "alignment %u is no power of two",
                 alignment);
  }
  return alignment;
}

/* `.ptr .global .align 16` describes what a parameter points to, and not the parameter. */
static void skip_pointer_attributes(sim_lexer *lexer) {
  while (lexer->token.kind == SIM_TOKEN_DIRECTIVE) {
    if (sim_word_is(sim_lex_next(lexer).word, ".align")) parse_alignment(lexer);
  }
}

sim_declared_type sim_parse_type(sim_lexer *lexer) {
  sim_declared_type result = {0};
  uint32_t elements = 1;
  while (lexer->token.kind == SIM_TOKEN_DIRECTIVE) {
    sim_word word = lexer->token.word;
    if (sim_lex_accept(lexer, ".align")) {
      result.alignment = parse_alignment(lexer);
    } else if (sim_lex_accept(lexer, ".ptr")) {
      skip_pointer_attributes(lexer);
    } else if (sim_lex_accept(lexer, ".attribute")) {
      sim_lex_expect(lexer, "(");
      sim_lex_expect(lexer, ".managed");
      result.is_managed = true;
      sim_lex_expect(lexer, ")");
    } else if (sim_lex_accept(lexer, ".v2") || sim_lex_accept(lexer, ".v4")) {
      elements = (uint32_t)(word.start[2] - '0');
    } else {
      result.type = sim_type_named(word.start + 1, (size_t)word.length - 1);
      if (!result.type) break;
      sim_lex_next(lexer);
    }
  }
  if (!result.type) sim_lex_unexpected(lexer, "a type");
  result.is_vector = elements > 1;
  result.element_bytes = elements * sim_bytes(result.type);
  if (!result.alignment) result.alignment = result.element_bytes;
  return result;
}

uint64_t sim_parse_extent(sim_lexer *lexer, sim_declared_type type) {
  uint64_t bytes = type.element_bytes;
  while (sim_lex_accept(lexer, "[")) {
    bytes *= sim_lex_at(lexer, "]")
                 ? 0
                 : sim_lex_integer(lexer, MAX_VARIABLE_BYTES / (bytes ? bytes : 1));
    sim_lex_expect(lexer, "]");
  }
  return bytes;
}

typedef struct {
  sim_lexer *lexer;
  sim_module *module;
  const sim_unit *unit;
  sim_type type;
  bool is_final; /* every unit has been read */
  bool names_address;
  uint8_t *bytes;
  size_t count;
} initializer;

struct sim_relocation {
  sim_token start;
  const sim_unit *unit;
  sim_type type;
  uint8_t *target;
  sim_relocation *next;
};

void sim_require_defined(sim_lexer *lexer, const sim_module *module, const sim_symbol *symbol,
                         uint32_t line) {
  if (symbol->linkage != SIM_EXTERN || symbol->kind != SIM_SYMBOL_VARIABLE ||
      symbol->space == SIM_SHARED)
    return;
  sim_lex_fail(lexer, SIM_UNCHECKED, line, "no PTX defines the variable '%.*s'%s%s",
               symbol->name.length, symbol->name.start, module->why_undefined ? ": " : "",
               module->why_undefined ?: "");
}

static uint64_t parse_address(initializer *values) {
  sim_lexer *lexer = values->lexer;
  bool generic = sim_lex_accept(lexer, "generic");
  if (generic) sim_lex_expect(lexer, "(");
  const sim_symbol *symbol = sim_find_in_unit(values->module, values->unit, lexer->token.word);
  if (!symbol) sim_lex_unexpected(lexer, "a declared name");
  if (values->is_final) sim_require_defined(lexer, values->module, symbol, lexer->token.line);
  values->names_address = true;
  sim_lex_next(lexer);
  if (generic) sim_lex_expect(lexer, ")");
  uint64_t address =
      symbol->value + (sim_lex_at(lexer, "+") ? sim_lex_integer(lexer, UINT64_MAX) : 0);
  if (symbol->kind == SIM_SYMBOL_FUNCTION) {
    values->module->functions[symbol->value].in_initializer = true;
    address += values->module->function_base;
  }
  return address;
}

static uint64_t parse_value(initializer *values) {
  sim_lexer *lexer = values->lexer;
  if (lexer->token.kind == SIM_TOKEN_NAME) return parse_address(values);
  sim_literal literal = sim_lex_expression(lexer);
  if (literal.bits && sim_lex_accept(lexer, "(")) { /* 0xff00(name) picks a byte of an address */
    uint64_t address = parse_address(values);
    sim_lex_expect(lexer, ")");
    return (address & literal.bits) >> __builtin_ctzll(literal.bits);
  }
  if (literal.type == SIM_S64 && (values->type == SIM_F32 || values->type == SIM_F64)) {
    literal = (sim_literal){SIM_F64, sim_f64_bits((double)(int64_t)literal.bits)};
  }
  return sim_literal_as(literal, values->type);
}

static void parse_values(initializer *values) {
  sim_lexer *lexer = values->lexer;
  if (sim_lex_accept(lexer, "{")) {
    sim_lex_descend(lexer);
    do parse_values(values);
    while (sim_lex_accept(lexer, ","));
    sim_lex_expect(lexer, "}");
    lexer->depth--;
    return;
  }
  size_t size = sim_bytes(values->type);
  uint64_t value[2] = {parse_value(values), 0};
  values->bytes = sim_lex_grow(lexer, &values->module->arena, values->bytes, values->count, size);
  memcpy(values->bytes + values->count++ * size, value, size);
}

void sim_relocate(sim_lexer *lexer, sim_module *module) {
  for (const sim_relocation *next = module->relocations; next; next = next->next) {
    initializer values = {lexer, module, next->unit, next->type, .is_final = true};
    lexer->token = next->start;
    parse_values(&values);
    memcpy(next->target, values.bytes, values.count * sim_bytes(next->type));
  }
}

static void place_on_device(sim_lexer *lexer, const sim_declaration *declaration,
                            sim_symbol *symbol, bool is_managed) {
  sim_context *context = declaration->context;
  sim_module *module = declaration->module;
  uint32_t line = lexer->token.line;
  initializer values = {lexer, module, declaration->unit, .type = symbol->type};
  const char *name = sim_lex_copy(lexer, &module->arena, symbol->name);
  /* Its address comes first, since an initializer may name the variable itself. */
  symbol->value = sim_next_address(context);
  const bool is_initialized = sim_lex_accept(lexer, "=");
  const sim_token start = lexer->token;
  if (is_initialized) parse_values(&values);
  uint64_t given = values.count * sim_bytes(symbol->type);
  if (!symbol->size) symbol->size = given;
  if (given > symbol->size)
    sim_lex_fail(lexer, SIM_INVALID, line, "'%s' has too many initial values", name);
  sim_allocation *allocation = is_managed
                                   ? sim_new_host_allocation(context, NULL, symbol->size, name)
                                   : sim_new_allocation(context, symbol->size, name);
  if (!allocation)
    sim_lex_fail(lexer, SIM_NO_MEMORY, line, "no memory for the %lu bytes of '%s'", symbol->size,
                 name);
  symbol->value = allocation->base;
  allocation->owner = module;
  allocation->read_only = symbol->space == SIM_CONST;
  if (given) memcpy(allocation->data, values.bytes, given);
  sim_mark_written(allocation, 0, symbol->size);
  if (!values.names_address) return;
  sim_relocation *added = sim_lex_allocate(lexer, &module->arena, sizeof *added);
  *added = (sim_relocation){start, values.unit, values.type, allocation->data, module->relocations};
  module->relocations = added;
}

/* The symbol that a declaration defines, or NULL if an earlier declaration stands. */
static sim_symbol *symbol_to_define(sim_lexer *lexer, const sim_declaration *declaration,
                                    sim_word name, sim_space space) {
  const sim_linkage linkage = declaration->linkage;
  sim_symbol *earlier = linkage ? sim_find_symbol(declaration->scope, name) : NULL;
  const bool links = earlier && earlier->kind == SIM_SYMBOL_VARIABLE && earlier->linkage &&
                     earlier->space == space &&
                     (linkage != SIM_VISIBLE || earlier->linkage != SIM_VISIBLE);
  if (links) return linkage > earlier->linkage ? earlier : NULL;
  return sim_declare(lexer, &declaration->module->arena, declaration->scope, name,
                     SIM_SYMBOL_VARIABLE);
}

void sim_parse_variables(sim_lexer *lexer, const sim_declaration *declaration, sim_space space) {
  sim_declared_type type = sim_parse_type(lexer);
  do {
    sim_symbol *symbol = symbol_to_define(lexer, declaration, sim_lex_name(lexer), space);
    const uint64_t size = sim_parse_extent(lexer, type);
    if (!symbol) {
      initializer unused = {lexer, declaration->module, declaration->unit, .type = type.type};
      if (sim_lex_accept(lexer, "=")) parse_values(&unused);
      continue;
    }
    symbol->linkage = declaration->linkage;
    symbol->space = space;
    symbol->type = type.type;
    symbol->alignment = type.alignment;
    symbol->size = size;
    if (space != SIM_SHARED && symbol->linkage != SIM_EXTERN)
      place_on_device(lexer, declaration, symbol, type.is_managed);
  } while (sim_lex_accept(lexer, ","));
  sim_lex_expect(lexer, ";");
}
