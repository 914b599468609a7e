/* Turns operands into slots. */
#include "harness/sim/machine/special.h"
#include "harness/sim/ptx/decoder.h"

enum {
  MAX_SLOTS = 1 << 21,
  MAX_SHARED_BYTES = 1 << 24,
  SHARED_GAP = 128,     /* between variables, so that an overrun is seen; it keeps their banks */
  MAX_SHARED_GAPS = 64, /* all must stay below the 256 KB that a wgmma descriptor reaches */
};

sim_slot sim_new_slots(sim_decoder *decoder, uint64_t count) {
  sim_function *function = decoder->function;
  if (count > MAX_SLOTS - function->slot_count) {
    sim_lex_fail(&decoder->lexer, SIM_INVALID, decoder->lexer.token.line, "more than %d registers",
                 MAX_SLOTS);
  }
  function->slot_count += (sim_slot)count;
  return function->slot_count - (sim_slot)count;
}

sim_slot sim_preset_slot(sim_decoder *decoder, uint32_t value, uint16_t special) {
  if (!value && !special) return SIM_SLOT_ZERO;
  sim_function *function = decoder->function;
  uint32_t *cached =
      &decoder->preset_cache[((value + special) * 2654435761U >> 16) % SIM_PRESET_BUCKETS];
  if (!*cached || function->presets[*cached - 1].value != value ||
      function->presets[*cached - 1].special != special) {
    function->presets = sim_lex_grow(&decoder->lexer, &function->arena, function->presets,
                                     function->preset_count, sizeof *function->presets);
    function->presets[function->preset_count++] =
        (sim_preset){sim_new_slots(decoder, 1), value, special};
    *cached = function->preset_count;
  }
  return function->presets[*cached - 1].slot;
}

const sim_operand *sim_next_operand(sim_decoder *decoder) {
  const sim_operand *operand = decoder->operand;
  if (!operand) {
    if (decoder->modifier_count) sim_unknown(decoder);
    sim_malformed(decoder, "too few operands");
  }
  decoder->operand = operand->next;
  return operand;
}

/* An operand of the wrong form may be right for a modifier that the simulator does not know. */
static _Noreturn void wrong_operand(sim_decoder *decoder, const sim_operand *operand,
                                    const char *expected) {
  if (operand->kind == SIM_OPERAND_NAME) {
    if (sim_is_unmodelled_special(operand->name)) sim_unknown(decoder);
    sim_malformed(decoder, "'%.*s' is not declared", operand->name.length, operand->name.start);
  }
  if (decoder->modifier_count) sim_unknown(decoder);
  sim_malformed(decoder, "expected %s", expected);
}

void sim_add_input(sim_decoder *decoder, sim_slot slot) {
  if (decoder->op->in_count == SIM_MAX_OPERAND_SLOTS) sim_malformed(decoder, "too many operands");
  decoder->in[decoder->op->in_count++] = slot;
}

void sim_add_output(sim_decoder *decoder, sim_slot slot) {
  if (decoder->op->out_count == SIM_MAX_OPERAND_SLOTS) sim_malformed(decoder, "too many operands");
  decoder->out[decoder->op->out_count++] = slot;
}

void sim_add_constant(sim_decoder *decoder, uint64_t value, sim_type type) {
  for (int i = 0; i < sim_slots_of(type); i++, value >>= 32) {
    sim_add_input(decoder, sim_preset_slot(decoder, (uint32_t)value, 0));
  }
}

static void check_register(sim_decoder *decoder, const sim_operand *operand, sim_type type) {
  if (operand->kind != SIM_OPERAND_REGISTER || operand->offset)
    wrong_operand(decoder, operand, "a register");
  if ((operand->type == SIM_PRED) != (type == SIM_PRED) ||
      sim_bits(operand->type) < sim_bits(type)) {
    if (decoder->modifier_count) sim_unknown(decoder);
    sim_malformed(decoder, "'%.*s' is .%s, where .%s is needed", operand->name.length,
                  operand->name.start, sim_types[operand->type].name, sim_types[type].name);
  }
}

/* Shared variables are placed when first named, since ptxas drops the unused ones. */
static uint32_t shared_address(sim_decoder *decoder, const sim_symbol *symbol) {
  sim_function *function = decoder->function;
  uint32_t count = function->shared_count;
  for (uint32_t i = 0; i < count; i++) {
    if (decoder->shared_symbols[i] == symbol) return function->shared[i].address;
  }
  if (function->shared_end + symbol->size > MAX_SHARED_BYTES) {
    sim_lex_fail(&decoder->lexer, SIM_LAUNCH_LIMIT, decoder->op->line,
                 "static shared memory needs over %lu bytes; no device has %d", symbol->size,
                 MAX_SHARED_BYTES);
  }
  uint32_t address = (uint32_t)sim_align_up(function->shared_end, symbol->alignment);
  decoder->shared_symbols = sim_lex_grow(&decoder->lexer, &decoder->scratch,
                                         decoder->shared_symbols, count, sizeof(sim_symbol *));
  function->shared = sim_lex_grow(&decoder->lexer, &function->arena, function->shared, count,
                                  sizeof *function->shared);
  decoder->shared_symbols[count] = symbol;
  function->shared[function->shared_count++] =
      (sim_shared_variable){sim_lex_copy(&decoder->lexer, &function->arena, symbol->name), address,
                            (uint32_t)symbol->size};
  function->shared_end = (uint32_t)sim_align_up(address + symbol->size, 16) +
                         (count < MAX_SHARED_GAPS ? SHARED_GAP : 0);
  function->static_shared_bytes =
      (uint32_t)(sim_align_up(function->static_shared_bytes, symbol->alignment) + symbol->size);
  return address;
}

/* The address is `*base` plus the result. */
static uint64_t locate(sim_decoder *decoder, const sim_operand *operand, sim_slot *base) {
  const sim_symbol *symbol = operand->symbol;
  uint64_t address = symbol->value;
  *base = SIM_SLOT_ZERO;
  if (symbol->kind == SIM_SYMBOL_FUNCTION) {
    address += decoder->module->function_base;
  } else if (symbol->kind != SIM_SYMBOL_VARIABLE) {
    wrong_operand(decoder, operand, "a variable");
  } else if (symbol->space == SIM_LOCAL || symbol->space == SIM_FRAME) {
    *base = SIM_SLOT_FRAME;
  } else if (symbol->space == SIM_SHARED && !symbol->size) {
    *base = SIM_SLOT_DYNAMIC_SHARED;
  } else if (symbol->space == SIM_SHARED) {
    *base = SIM_SLOT_OWN_SHARED;
    address = shared_address(decoder, symbol);
  } else {
    sim_require_defined(&decoder->lexer, decoder->module, symbol, decoder->op->line);
  }
  return address + (uint64_t)operand->offset;
}

int64_t sim_use_symbol(sim_decoder *decoder, const sim_operand *operand) {
  sim_slot base = SIM_SLOT_ZERO;
  uint64_t offset = locate(decoder, operand, &base);
  sim_add_input(decoder, base);
  sim_add_input(decoder, SIM_SLOT_ZERO);
  return (int64_t)offset;
}

static void add_low_word(sim_decoder *decoder, sim_slot slot, sim_type type) {
  sim_add_input(decoder, slot);
  for (int i = 1; i < sim_slots_of(type); i++) sim_add_input(decoder, SIM_SLOT_ZERO);
}

static void use_symbol_value(sim_decoder *decoder, const sim_operand *operand, sim_type type) {
  sim_slot base = SIM_SLOT_ZERO;
  uint64_t offset = locate(decoder, operand, &base);
  if (base == SIM_SLOT_ZERO || base == SIM_SLOT_OWN_SHARED) {
    sim_add_constant(decoder, offset, type);
  } else if (offset) {
    sim_unknown(decoder);
  } else {
    add_low_word(decoder, base, type);
  }
}

void sim_use_input(sim_decoder *decoder, const sim_operand *operand, sim_type type) {
  uint16_t special = operand->kind == SIM_OPERAND_NAME ? sim_special_named(operand->name) : 0;
  if (operand->negated && type != SIM_PRED)
    sim_malformed(decoder, "only a predicate can be negated");
  if (operand->kind == SIM_OPERAND_VECTOR && operand->count == 1) {
    sim_use_input(decoder, operand->items, type);
  } else if (operand->kind == SIM_OPERAND_LITERAL) {
    sim_add_constant(decoder, sim_literal_as(operand->literal, type), type);
  } else if (operand->kind == SIM_OPERAND_SYMBOL) {
    use_symbol_value(decoder, operand, type);
  } else if (special) {
    add_low_word(decoder, sim_preset_slot(decoder, 0, special), type);
  } else {
    check_register(decoder, operand, type);
    if (operand->negated) decoder->op->negated |= (uint8_t)(1U << (decoder->op->in_count & 7));
    for (int i = 0; i < sim_slots_of(type); i++)
      sim_add_input(decoder, operand->slot + (sim_slot)i);
  }
}

void sim_use_output(sim_decoder *decoder, const sim_operand *operand, sim_type type) {
  if (operand->kind == SIM_OPERAND_VECTOR && operand->count == 1) operand = operand->items;
  bool sink = operand->kind == SIM_OPERAND_SINK;
  if (!sink) check_register(decoder, operand, type);
  for (int i = 0; i < sim_slots_of(type); i++)
    sim_add_output(decoder, sink ? SIM_SLOT_SINK : operand->slot + (sim_slot)i);
}

void sim_input(sim_decoder *decoder, sim_type type) {
  sim_use_input(decoder, sim_next_operand(decoder), type);
}
void sim_output(sim_decoder *decoder, sim_type type) {
  sim_use_output(decoder, sim_next_operand(decoder), type);
}

void sim_second_output(sim_decoder *decoder) {
  if (decoder->operand && decoder->operand->after_bar) {
    sim_output(decoder, SIM_PRED);
  } else {
    sim_add_output(decoder, SIM_SLOT_SINK);
  }
}

const sim_operand *sim_need_vector(sim_decoder *decoder, int count) {
  const sim_operand *operand = sim_next_operand(decoder);
  bool braced = operand->kind == SIM_OPERAND_VECTOR;
  if ((braced ? operand->count : 1) != count) {
    if (decoder->modifier_count) sim_unknown(decoder);
    sim_malformed(decoder, "expected a vector of %d", count);
  }
  return braced ? operand->items : operand;
}

void sim_input_vector(sim_decoder *decoder, sim_type type, int count) {
  const sim_operand *item = sim_need_vector(decoder, count);
  for (int i = 0; i < count; i++, item = item->next) sim_use_input(decoder, item, type);
}

void sim_output_vector(sim_decoder *decoder, sim_type type, int count) {
  const sim_operand *item = sim_need_vector(decoder, count);
  for (int i = 0; i < count; i++, item = item->next) sim_use_output(decoder, item, type);
}

int64_t sim_immediate(sim_decoder *decoder, int64_t lowest, int64_t highest) {
  const sim_operand *operand = sim_next_operand(decoder);
  if (operand->kind != SIM_OPERAND_LITERAL || operand->literal.type != SIM_S64)
    wrong_operand(decoder, operand, "an integer constant");
  int64_t value = (int64_t)operand->literal.bits;
  if (value < lowest || value > highest)
    sim_malformed(decoder, "%ld is outside %ld to %ld", value, lowest, highest);
  return value;
}

static uint64_t use_named_address(sim_decoder *decoder, const sim_operand *base, sim_space *space) {
  uint64_t offset = (uint64_t)sim_use_symbol(decoder, base);
  sim_space declared = base->symbol->space;
  if (*space == SIM_GENERIC)
    return offset + sim_window(declared == SIM_FRAME ? SIM_LOCAL : declared);
  if (*space == SIM_PARAM && declared == SIM_FRAME) *space = SIM_FRAME;
  if (*space != declared)
    sim_malformed(decoder, "'%.*s' is in another state space", base->name.length, base->name.start);
  return offset;
}

const sim_operand *sim_address(sim_decoder *decoder, sim_space *space) {
  const sim_operand *operand = sim_next_operand(decoder);
  if (operand->kind != SIM_OPERAND_ADDRESS || !operand->count)
    wrong_operand(decoder, operand, "an address");
  const sim_operand *base = operand->items;
  uint64_t offset = (uint64_t)base->offset;
  if (base->kind == SIM_OPERAND_SYMBOL) {
    offset = use_named_address(decoder, base, space);
  } else if (base->kind == SIM_OPERAND_LITERAL) {
    sim_add_constant(decoder, base->literal.bits, SIM_B64);
  } else if (base->kind == SIM_OPERAND_REGISTER && base->type != SIM_PRED) {
    if (*space == SIM_PARAM && decoder->routine != &decoder->function->kernel) *space = SIM_FRAME;
    sim_add_input(decoder, base->slot);
    sim_add_input(decoder, sim_bits(base->type) == 64 ? base->slot + 1 : SIM_SLOT_ZERO);
  } else {
    wrong_operand(decoder, base, "an address");
  }
  decoder->op->offsets[decoder->address_count++] = (int64_t)offset;
  return operand;
}

void sim_refer_to_label(sim_decoder *decoder, sim_word label, uint32_t *target) {
  sim_fixup *fixup = sim_lex_allocate(&decoder->lexer, &decoder->scratch, sizeof *fixup);
  *fixup = (sim_fixup){label, decoder->op->line, NULL, decoder->symbols.depth, decoder->fixups};
  fixup->target = target;
  decoder->fixups = fixup;
}

void sim_end_control_inputs(sim_decoder *decoder) {
  decoder->op->control_inputs = (uint8_t)decoder->op->in_count;
}

void sim_promote_last_input(sim_decoder *decoder) {
  size_t others = decoder->op->in_count - 1U;
  sim_slot last = decoder->in[others];
  memmove(decoder->in + 1, decoder->in, others * sizeof last);
  decoder->in[0] = last;
  decoder->op->negated = (uint8_t)(decoder->op->negated << 1);
}
