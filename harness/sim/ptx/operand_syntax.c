/* Reads a statement's operands into a list, whatever its opcode. */
#include "harness/sim/ptx/decoder.h"

static sim_operand *parse_operand(sim_decoder *decoder);

static void parse_name(sim_decoder *decoder, sim_operand *operand) {
  sim_lexer *lexer = &decoder->lexer;
  operand->name = sim_lex_next(lexer).word;
  uint32_t index = 0;
  const sim_symbol *symbol = sim_find_numbered(&decoder->symbols, operand->name, &index);
  if (!symbol) symbol = sim_find_in_unit(decoder->module, decoder->unit, operand->name);
  operand->symbol = symbol;
  if (!symbol || symbol->kind == SIM_SYMBOL_LABEL) {
    operand->kind = sim_word_is(operand->name, "_") ? SIM_OPERAND_SINK : SIM_OPERAND_NAME;
  } else if (symbol->kind <= SIM_SYMBOL_REGISTER_RANGE) {
    operand->kind = SIM_OPERAND_REGISTER;
    operand->type = symbol->type;
    operand->slot = (sim_slot)symbol->value + index * (uint32_t)sim_slots_of(symbol->type);
  } else {
    operand->kind = SIM_OPERAND_SYMBOL;
    if (sim_lex_accept(lexer, "[")) { /* array[3] */
      operand->offset = (int64_t)(sim_lex_integer(lexer, UINT32_MAX) * sim_bytes(symbol->type));
      sim_lex_expect(lexer, "]");
    }
  }
  if (sim_lex_at(lexer, "+") || sim_lex_at(lexer, "-"))
    operand->offset = (int64_t)sim_lex_integer(lexer, UINT64_MAX);
}

static sim_operand *parse_list(sim_decoder *decoder, const char *closer, int *count) {
  sim_lexer *lexer = &decoder->lexer;
  sim_operand *first = NULL;
  if (sim_lex_accept(lexer, closer)) return NULL;
  bool after_bar = false;
  for (sim_operand **link = &first;; link = &(*link)->next) {
    *link = parse_operand(decoder);
    (*link)->after_bar = after_bar;
    ++*count;
    after_bar = sim_lex_accept(lexer, "|");
    if (!after_bar && !sim_lex_accept(lexer, ",")) break;
  }
  sim_lex_expect(lexer, closer);
  return first;
}

static bool accept_negation(sim_lexer *lexer) {
  sim_token bang = lexer->token;
  if (!sim_lex_accept(lexer, "!")) return false;
  if (lexer->token.kind == SIM_TOKEN_NAME) return true;
  lexer->token = bang;
  return false;
}

static sim_operand *parse_operand(sim_decoder *decoder) {
  sim_lexer *lexer = &decoder->lexer;
  if (decoder->operands_used == SIM_MAX_OPERAND_SLOTS) sim_malformed(decoder, "too many operands");
  sim_operand *operand = &decoder->operand_pool[decoder->operands_used++];
  *operand = (sim_operand){.negated = accept_negation(lexer), .name = {"", 0}};
  if (lexer->token.kind == SIM_TOKEN_NAME && !sim_lex_at(lexer, "WARP_SZ")) {
    parse_name(decoder, operand);
  } else if (sim_lex_accept(lexer, "{")) {
    operand->kind = SIM_OPERAND_VECTOR;
    operand->items = parse_list(decoder, "}", &operand->count);
  } else if (sim_lex_accept(lexer, "[")) {
    operand->kind = SIM_OPERAND_ADDRESS;
    operand->items = parse_list(decoder, "]", &operand->count);
  } else if (sim_word_is(decoder->opcode, "call") && sim_lex_accept(lexer, "(")) {
    operand->kind = SIM_OPERAND_LIST;
    operand->items = parse_list(decoder, ")", &operand->count);
  } else {
    operand->kind = SIM_OPERAND_LITERAL;
    operand->literal = sim_lex_expression(lexer);
  }
  return operand;
}

void sim_parse_operands(sim_decoder *decoder) {
  int count = 0;
  decoder->operand = parse_list(decoder, ";", &count);
}
