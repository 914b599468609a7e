/* One function: its parameters, its attributes and its nested scopes. */
#include "harness/sim/instructions/instructions.h"

enum { MAX_PARAMETER_BYTES = 32764, MAX_FRAME_BYTES = 512 << 10 };

static sim_symbol *declare(sim_decoder *decoder, sim_word name, sim_symbol_kind kind) {
  return sim_declare(&decoder->lexer, &decoder->scratch, &decoder->symbols, name, kind);
}

static sim_symbol *declare_register(sim_decoder *decoder, sim_declared_type type) {
  sim_lexer *lexer = &decoder->lexer;
  if (type.is_vector)
    sim_lex_fail(lexer, SIM_UNCHECKED, lexer->token.line,
                 "the simulator does not know vector registers");
  sim_word name = sim_lex_name(lexer);
  bool range = sim_lex_accept(lexer, "<");
  sim_symbol *symbol =
      declare(decoder, name, range ? SIM_SYMBOL_REGISTER_RANGE : SIM_SYMBOL_REGISTER);
  symbol->type = type.type;
  symbol->size = range ? sim_lex_integer(lexer, UINT32_MAX) : 1;
  if (range) sim_lex_expect(lexer, ">");
  symbol->value = sim_new_slots(decoder, symbol->size * (uint64_t)sim_slots_of(type.type));
  return symbol;
}

/* Places a kernel parameter, or a variable of the function's frame. */
static sim_symbol *declare_placed(sim_decoder *decoder, sim_declared_type type, sim_space space) {
  sim_lexer *lexer = &decoder->lexer;
  uint32_t *end =
      space == SIM_PARAM ? &decoder->function->parameter_bytes : &decoder->routine->frame_bytes;
  uint32_t limit = space == SIM_PARAM ? MAX_PARAMETER_BYTES : MAX_FRAME_BYTES;
  sim_symbol *symbol = declare(decoder, sim_lex_name(lexer), SIM_SYMBOL_VARIABLE);
  symbol->space = space;
  symbol->type = type.type;
  symbol->size = sim_parse_extent(lexer, type);
  symbol->value = sim_align_up(*end, type.alignment);
  if (symbol->value + symbol->size > limit) {
    sim_lex_fail(lexer, SIM_LAUNCH_LIMIT, lexer->token.line, "%s %lu bytes; the limit is %u",
                 space == SIM_PARAM ? "the parameters need" : "local memory needs",
                 symbol->value + symbol->size, limit);
  }
  *end = (uint32_t)(symbol->value + symbol->size);
  if (space == SIM_LOCAL) decoder->routine->local_bytes = *end;
  return symbol;
}

/* The entry instruction writes the arguments that are registers, and reads such results. */
static sim_parameter parse_register_parameter(sim_decoder *decoder, bool is_result) {
  const sim_symbol *symbol = declare_register(decoder, sim_parse_type(&decoder->lexer));
  if (symbol->kind != SIM_SYMBOL_REGISTER) sim_malformed(decoder, "a parameter is one register");
  sim_parameter parameter = {is_result ? decoder->op->in_count : decoder->op->out_count,
                             sim_bytes(symbol->type), true};
  for (int i = 0; i < sim_slots_of(symbol->type); i++) {
    (is_result ? sim_add_input : sim_add_output)(decoder, (sim_slot)symbol->value + (sim_slot)i);
  }
  return parameter;
}

static uint32_t parse_parameters(sim_decoder *decoder, sim_space space, bool are_results,
                                 sim_parameter **parameters) {
  sim_lexer *lexer = &decoder->lexer;
  uint32_t count = 0;
  if (!sim_lex_accept(lexer, "(") || sim_lex_accept(lexer, ")")) return 0;
  do {
    *parameters =
        sim_lex_grow(lexer, &decoder->function->arena, *parameters, count, sizeof **parameters);
    if (space == SIM_FRAME && sim_lex_accept(lexer, ".reg")) {
      (*parameters)[count++] = parse_register_parameter(decoder, are_results);
    } else {
      sim_lex_expect(lexer, ".param");
      const sim_symbol *symbol = declare_placed(decoder, sim_parse_type(lexer), space);
      (*parameters)[count++] =
          (sim_parameter){(uint32_t)symbol->value, (uint32_t)symbol->size, false};
    }
  } while (sim_lex_accept(lexer, ","));
  sim_lex_expect(lexer, ")");
  return count;
}

static uint32_t parse_extents(sim_lexer *lexer, uint32_t extents[3]) {
  int count = 0;
  extents[1] = extents[2] = 1;
  do extents[count++] = (uint32_t)sim_lex_integer(lexer, 1024);
  while (count < 3 && sim_lex_accept(lexer, ","));
  return extents[0] * extents[1] * extents[2];
}

static void parse_attribute(sim_decoder *decoder) {
  sim_lexer *lexer = &decoder->lexer;
  sim_function *function = decoder->function;
  sim_token token = lexer->token;
  uint32_t extents[3];
  if (sim_lex_accept(lexer, ".reqntid")) {
    parse_extents(lexer, function->required_block);
  } else if (sim_lex_accept(lexer, ".maxntid")) {
    function->max_threads = parse_extents(lexer, extents);
  } else if (sim_lex_accept(lexer, ".maxnreg")) {
    function->max_registers = (uint32_t)sim_lex_integer(lexer, UINT16_MAX);
  } else if (sim_lex_accept(lexer, ".minnctapersm") || sim_lex_accept(lexer, ".maxnctapersm")) {
    sim_lex_integer(lexer, UINT32_MAX);
  } else if (sim_lex_accept(lexer, ".reqnctapercluster")) {
    parse_extents(lexer, function->required_cluster);
  } else if (sim_lex_accept(lexer, ".maxclusterrank")) {
    function->max_cluster_blocks = (uint32_t)sim_lex_integer(lexer, UINT32_MAX);
  } else if (sim_lex_accept(lexer, ".explicitcluster")) {
    function->needs_cluster = true;
  } else if (sim_lex_accept(lexer, ".pragma")) {
    sim_lex_skip_statement(lexer);
  } else if (!sim_lex_accept(lexer, ".noreturn")) {
    if (token.kind != SIM_TOKEN_DIRECTIVE) sim_lex_unexpected(lexer, "'{'");
    sim_lex_fail(lexer, SIM_UNCHECKED, token.line, "the simulator does not know %.*s",
                 token.word.length, token.word.start);
  }
}

static void parse_directive(sim_decoder *decoder) {
  sim_lexer *lexer = &decoder->lexer;
  sim_word word = lexer->token.word;
  const sim_declaration local = {decoder->context, decoder->module, decoder->unit,
                                 &decoder->symbols, SIM_PRIVATE};
  if (sim_lex_accept(lexer, ".loc")) {
    sim_parse_location(decoder);
  } else if (sim_lex_accept(lexer, ".pragma")) {
    sim_lex_skip_statement(lexer);
  } else if (sim_lex_accept(lexer, ".shared") ||
             (sim_lex_accept(lexer, ".extern") && sim_lex_accept(lexer, ".shared"))) {
    sim_parse_variables(lexer, &local, SIM_SHARED);
  } else if (sim_lex_accept(lexer, ".global") || sim_lex_accept(lexer, ".const")) {
    sim_parse_variables(lexer, &local, sim_word_is(word, ".const") ? SIM_CONST : SIM_GLOBAL);
  } else if (sim_lex_accept(lexer, ".reg") || sim_lex_accept(lexer, ".local") ||
             sim_lex_accept(lexer, ".param")) {
    sim_declared_type type = sim_parse_type(lexer);
    do {
      if (sim_word_is(word, ".reg")) {
        declare_register(decoder, type);
      } else {
        declare_placed(decoder, type, sim_word_is(word, ".local") ? SIM_LOCAL : SIM_FRAME);
      }
    } while (sim_lex_accept(lexer, ","));
    sim_lex_expect(lexer, ";");
  } else {
    sim_lex_unexpected(lexer, "a declaration or an instruction");
  }
}

static void parse_branch_targets(sim_decoder *decoder, sim_symbol *symbol) {
  sim_lexer *lexer = &decoder->lexer;
  sim_token first = lexer->token;
  do {
    sim_lex_name(lexer);
    symbol->size++;
  } while (sim_lex_accept(lexer, ","));
  symbol->kind = SIM_SYMBOL_TARGETS;
  symbol->targets = sim_keep(decoder, symbol->size * sizeof *symbol->targets);
  lexer->token = first;
  for (uint64_t i = 0; i < symbol->size; i++) {
    sim_refer_to_label(decoder, sim_lex_name(lexer), &symbol->targets[i]);
    sim_lex_expect(lexer, i + 1 < symbol->size ? "," : ";");
  }
}

static bool parse_label(sim_decoder *decoder) {
  sim_lexer *lexer = &decoder->lexer;
  sim_token name = lexer->token;
  if (name.kind != SIM_TOKEN_NAME) return false;
  const char *after = name.word.start + name.word.length;
  if (after[strspn(after, " \t")] != ':') return false;
  sim_symbol *symbol = declare(decoder, sim_lex_name(lexer), SIM_SYMBOL_LABEL);
  sim_lex_expect(lexer, ":");
  symbol->value = decoder->function->length;
  if (sim_lex_accept(lexer, ".branchtargets")) {
    parse_branch_targets(decoder, symbol);
  } else if (sim_lex_accept(lexer, ".callprototype") || sim_lex_accept(lexer, ".calltargets")) {
    sim_lex_skip_statement(lexer);
  }
  return true;
}

/* A label may be used before it appears, so references wait until its scope closes. */
static void resolve_labels(sim_decoder *decoder) {
  int depth = decoder->symbols.depth;
  for (sim_fixup **link = &decoder->fixups; *link && (*link)->depth == depth;) {
    sim_fixup *fixup = *link;
    const sim_symbol *symbol = sim_find_symbol(&decoder->symbols, fixup->label);
    if (symbol && symbol->depth == depth && symbol->kind == SIM_SYMBOL_LABEL) {
      *fixup->target = (uint32_t)symbol->value;
      decoder->labels = sim_lex_grow(&decoder->lexer, &decoder->scratch, decoder->labels,
                                     decoder->label_count, sizeof *decoder->labels);
      decoder->labels[decoder->label_count++] = *fixup->target;
      *link = fixup->next;
    } else {
      fixup->depth--;
      link = &fixup->next;
    }
  }
}

static void parse_scope(sim_decoder *decoder) {
  sim_lexer *lexer = &decoder->lexer;
  sim_lex_descend(lexer);
  decoder->symbols.depth++;
  while (!sim_lex_accept(lexer, "}")) {
    if (sim_lex_accept(lexer, "{")) {
      parse_scope(decoder);
    } else if (lexer->token.kind == SIM_TOKEN_DIRECTIVE) {
      parse_directive(decoder);
    } else if (!sim_lex_accept(lexer, ";") && !parse_label(decoder)) {
      sim_decode_statement(decoder);
    }
  }
  resolve_labels(decoder);
  sim_close_scope(&decoder->symbols);
  lexer->depth--;
}

static void parse_header(sim_decoder *decoder, bool is_kernel) {
  sim_signature *signature =
      is_kernel ? &decoder->function->signature : sim_keep(decoder, sizeof *signature);
  sim_begin_instruction(decoder);
  if (!is_kernel)
    signature->result_count = parse_parameters(decoder, SIM_FRAME, true, &signature->results);
  sim_lex_name(&decoder->lexer);
  signature->argument_count =
      parse_parameters(decoder, is_kernel ? SIM_PARAM : SIM_FRAME, false, &signature->arguments);
  decoder->routine->local_bytes =
      decoder->routine->frame_bytes; /* a parameter's address is local */
  decoder->op->signature = signature;
  sim_end_instruction(decoder);
  while (!sim_lex_accept(&decoder->lexer, "{")) parse_attribute(decoder);
}

void sim_parse_routine(sim_decoder *decoder, const sim_definition *definition,
                       sim_routine *routine) {
  routine->name = definition->name;
  routine->linked = true;
  routine->entry = decoder->function->length;
  decoder->routine = routine;
  decoder->unit = definition->unit;
  decoder->source = decoder->outermost = (sim_location){0};
  decoder->call = NULL;
  decoder->lexer.token = definition->header;
  decoder->symbols.depth++;
  parse_header(decoder, definition->is_kernel);
  parse_scope(decoder);
  sim_close_scope(&decoder->symbols);
  const sim_fixup *missing = decoder->fixups;
  if (missing) {
    sim_lex_fail(&decoder->lexer, SIM_INVALID, missing->line, "there is no label '%.*s'",
                 missing->label.length, missing->label.start);
  }
  sim_begin_instruction(decoder); /* running off the end returns */
  decoder->op->text = "ret;";
  sim_decode_return(decoder);
  sim_end_instruction(decoder);
  routine->frame_bytes = (uint32_t)sim_align_up(routine->frame_bytes, 64);
}
