/* One instruction statement: its guard, its opcode and its modifiers. */
#include <stdio.h>
#include <stdlib.h>

#include "harness/sim/instructions/instructions.h"
#include "harness/sim/machine/report.h"

static _Noreturn void fail(sim_decoder *decoder, sim_status status, const char *cause) {
  sim_text text;
  sim_text_clear(&text);
  sim_quote_instruction(&text, decoder->op);
  sim_lex_fail(&decoder->lexer, status, decoder->op->line, "%s: %s", text.chars, cause);
}

void sim_unknown(sim_decoder *decoder) {
  fail(decoder, SIM_UNCHECKED, "the simulator does not know this instruction");
}

void sim_malformed(sim_decoder *decoder, const char *format, ...) {
  sim_text cause;
  sim_text_clear(&cause);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(&cause, format, arguments);
  va_end(arguments);
  fail(decoder, SIM_INVALID, cause.chars);
}

void sim_refuse_target(sim_decoder *decoder, const char *needed) {
  char cause[128];
  (void)snprintf(cause, sizeof cause, "needs %s, but the module's .target is sm_%d%.1s", needed,
                 decoder->module->target, &decoder->module->target_suffix);
  fail(decoder, SIM_UNSUPPORTED_ARCH, cause);
}

static _Noreturn void lacks(sim_decoder *decoder, int target, const char *suffix) {
  char needed[32];
  (void)snprintf(needed, sizeof needed, "sm_%d%s", target, suffix);
  sim_refuse_target(decoder, needed);
}

void sim_require_target(sim_decoder *decoder, int target) {
  if (decoder->module->target < target) lacks(decoder, target, " or later");
}

void sim_require_specific_target(sim_decoder *decoder, int lowest, int highest) {
  const sim_module *module = decoder->module;
  if (!module->target_suffix || module->target < lowest || module->target > highest)
    lacks(decoder, lowest, "a");
}

static void drop_modifier(sim_decoder *decoder, int index) {
  sim_word *at = &decoder->modifiers[index];
  memmove(at, at + 1, (size_t)(--decoder->modifier_count - index) * sizeof *at);
}

bool sim_has(const sim_decoder *decoder, const char *modifier) {
  for (int i = 0; i < decoder->modifier_count; i++) {
    if (sim_word_is(decoder->modifiers[i], modifier)) return true;
  }
  return false;
}

int sim_take_one(sim_decoder *decoder, const char *choices) {
  for (int i = 0; i < decoder->modifier_count; i++) {
    const char *at = choices;
    for (int choice = 0; *at; choice++) {
      sim_word word = {at, 0};
      while (*at && *at != ' ') at++;
      word.length = (int)(at - word.start);
      if (sim_same_word(word, decoder->modifiers[i])) {
        drop_modifier(decoder, i);
        return choice;
      }
      at += *at == ' ';
    }
  }
  return -1;
}

int sim_need_one(sim_decoder *decoder, const char *choices) {
  int choice = sim_take_one(decoder, choices);
  if (choice < 0) sim_unknown(decoder);
  return choice;
}

bool sim_take(sim_decoder *decoder, const char *modifier) {
  return sim_take_one(decoder, modifier) >= 0;
}
void sim_need(sim_decoder *decoder, const char *modifier) { sim_need_one(decoder, modifier); }

static sim_type find_type(const sim_decoder *decoder, int *index) {
  for (*index = 0; *index < decoder->modifier_count; ++*index) {
    sim_word word = decoder->modifiers[*index];
    sim_type type = sim_type_named(word.start, (size_t)word.length);
    if (type) return type;
  }
  return SIM_NO_TYPE;
}

sim_type sim_peek_type(const sim_decoder *decoder) {
  int index = 0;
  return find_type(decoder, &index);
}

sim_type sim_need_type(sim_decoder *decoder, uint64_t allowed) {
  int index = 0;
  sim_type type = find_type(decoder, &index);
  if (!(allowed & SIM_TYPE_BIT(type))) sim_unknown(decoder);
  drop_modifier(decoder, index);
  return type;
}

bool sim_take_rounding(sim_decoder *decoder) {
  int rounding = sim_take_one(decoder, "rn rz rm rp");
  if (rounding >= 0) decoder->op->rounding = rounding;
  return rounding >= 0;
}

sim_space sim_take_space(sim_decoder *decoder) {
  static const sim_space spaces[] = {SIM_GENERIC, SIM_GLOBAL, SIM_SHARED, SIM_SHARED, SIM_SHARED,
                                     SIM_LOCAL,   SIM_CONST,  SIM_PARAM,  SIM_PARAM,  SIM_PARAM};
  if (sim_has(decoder, "shared::cluster")) sim_require_target(decoder, 90);
  return spaces[1 + sim_take_one(decoder,
                                 "global shared shared::cta shared::cluster local const param "
                                 "param::entry param::func")];
}

bool sim_take_ordering(sim_decoder *decoder) {
  int ordering = sim_take_one(decoder, "relaxed acquire release acq_rel sc");
  int scope = sim_take_one(decoder, "cta cluster gpu sys");
  if (scope == 1) sim_require_target(decoder, 90);
  decoder->op->releases = ordering >= 2;
  decoder->op->acquires = ordering == 1 || ordering > 2;
  decoder->op->scope = scope == 0   ? SIM_BLOCK_SCOPE
                       : scope == 1 ? SIM_CLUSTER_SCOPE
                                    : SIM_DEVICE_SCOPE;
  return ordering >= 0;
}

bool sim_take_cache_hints(sim_decoder *decoder) {
  if (!decoder->modifier_count) return false;
  sim_take(decoder, "ca cg cs lu cv wb wt");
  sim_take(decoder,
           "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate");
  sim_take(decoder, "L2::evict_normal L2::evict_first L2::evict_last");
  if (sim_take_one(decoder, "L2::64B L2::128B L2::256B") == 2) sim_require_target(decoder, 80);
  bool has_policy = sim_take(decoder, "L2::cache_hint");
  if (has_policy) sim_require_target(decoder, 80);
  return has_policy;
}

static uint16_t parse_extent(const char **at, char letter) {
  if (**at != letter) return 0;
  char *end = NULL;
  unsigned long extent = strtoul(*at + 1, &end, 10);
  *at = end;
  return extent <= 256 ? (uint16_t)extent : 0;
}

void sim_need_shape(sim_decoder *decoder) {
  sim_matrix_shape *shape = &decoder->op->shape;
  for (int i = 0; i < decoder->modifier_count; i++) {
    const char *at = decoder->modifiers[i].start;
    shape->m = parse_extent(&at, 'm');
    shape->n = parse_extent(&at, 'n');
    shape->k = parse_extent(&at, 'k');
    if (shape->m && shape->n && shape->k &&
        at == decoder->modifiers[i].start + decoder->modifiers[i].length) {
      drop_modifier(decoder, i);
      return;
    }
  }
  sim_unknown(decoder);
}

void *sim_keep(sim_decoder *decoder, size_t bytes) {
  return sim_lex_allocate(&decoder->lexer, &decoder->function->arena, bytes);
}

void sim_begin_instruction(sim_decoder *decoder) {
  sim_function *function = decoder->function;
  function->code = sim_lex_grow(&decoder->lexer, &decoder->scratch, function->code,
                                function->length, sizeof *function->code);
  decoder->op = &function->code[function->length++];
  *decoder->op = (sim_instruction){.text = decoder->lexer.token.word.start,
                                   .line = decoder->lexer.token.line,
                                   .source = decoder->source,
                                   .outermost = decoder->outermost,
                                   .call = decoder->call};
  decoder->modifier_count = decoder->address_count = decoder->operands_used = 0;
  decoder->operand = NULL;
}

void sim_end_instruction(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  op->in = sim_keep(decoder, (size_t)(op->in_count + op->out_count) * sizeof(sim_slot));
  op->out = op->in + op->in_count;
  memcpy(op->in, decoder->in, op->in_count * sizeof(sim_slot));
  memcpy(op->out, decoder->out, op->out_count * sizeof(sim_slot));
}

static void split_opcode(sim_decoder *decoder, sim_word word) {
  const char *end = word.start + word.length;
  const char *dot = memchr(word.start, '.', (size_t)word.length);
  decoder->opcode = (sim_word){word.start, (int)((dot ? dot : end) - word.start)};
  while (dot) {
    const char *start = dot + 1;
    dot = memchr(start, '.', (size_t)(end - start));
    if (start == (dot ? dot : end)) sim_malformed(decoder, "a modifier is empty");
    if (decoder->modifier_count == SIM_MAX_MODIFIERS) sim_malformed(decoder, "too many modifiers");
    decoder->modifiers[decoder->modifier_count++] =
        (sim_word){start, (int)((dot ? dot : end) - start)};
  }
}

static void parse_guard(sim_decoder *decoder) {
  decoder->op->guard_negated = sim_lex_accept(&decoder->lexer, "!");
  uint32_t index = 0;
  const sim_symbol *symbol =
      sim_find_numbered(&decoder->symbols, sim_lex_name(&decoder->lexer), &index);
  if (!symbol || symbol->kind > SIM_SYMBOL_REGISTER_RANGE || symbol->type != SIM_PRED) {
    sim_malformed(decoder, "the guard is not a declared predicate");
  }
  decoder->op->guard = (sim_slot)symbol->value + index;
}

void sim_decode_statement(sim_decoder *decoder) {
  sim_begin_instruction(decoder);
  if (sim_lex_accept(&decoder->lexer, "@")) parse_guard(decoder);
  split_opcode(decoder, sim_lex_name(&decoder->lexer));
  if (decoder->opcode.start[0] < 'a') sim_malformed(decoder, "expected an opcode");
  sim_parse_operands(decoder);
  sim_decode_opcode(decoder);
  if (decoder->modifier_count) sim_unknown(decoder);
  if (decoder->operand) sim_malformed(decoder, "too many operands");
  sim_end_instruction(decoder);
}
