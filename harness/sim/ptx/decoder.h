/* Turns one statement into one instruction. Each family's decoder takes the modifiers that it
 * knows and then the operands, in order; a modifier left over makes the kernel unchecked. */
#ifndef HARNESS_SIM_PTX_DECODER_H
#define HARNESS_SIM_PTX_DECODER_H

#include "harness/sim/ptx/module.h"

typedef enum {
  SIM_OPERAND_REGISTER,
  SIM_OPERAND_LITERAL,
  SIM_OPERAND_SYMBOL,
  SIM_OPERAND_SINK,
  SIM_OPERAND_NAME,    /* undeclared so far: a label or a special register */
  SIM_OPERAND_VECTOR,  /* {a, b} */
  SIM_OPERAND_LIST,    /* (a, b) */
  SIM_OPERAND_ADDRESS, /* [a + offset] or [a, {x, y}] */
} sim_operand_kind;

typedef struct sim_operand {
  sim_operand_kind kind;
  sim_word name;
  bool negated, after_bar; /* !p, and the p of d|p */
  sim_slot slot;
  sim_type type;
  sim_literal literal;
  int64_t offset;
  const sim_symbol *symbol;
  struct sim_operand *items, *next;
  int count;
} sim_operand;

typedef struct sim_fixup {
  sim_word label;
  uint32_t line, *target;
  int depth;
  struct sim_fixup *next;
} sim_fixup;

enum { SIM_MAX_MODIFIERS = 16, SIM_PRESET_BUCKETS = 4096 };

typedef struct {
  sim_lexer lexer;
  sim_context *context;
  sim_module *module;
  const sim_unit *unit;
  sim_function *function;
  sim_routine *routine;
  sim_arena scratch; /* lasts until the kernel is linked */
  sim_symbols symbols;
  sim_fixup *fixups;
  uint32_t *labels, label_count;
  uint32_t preset_cache[SIM_PRESET_BUCKETS];
  const sim_symbol **shared_symbols;
  sim_location source, outermost;
  const sim_inlined_call *call;
  struct sim_inlined_place **inlined_places; /* see location.c */
  bool wants_pointer_targets;
  bool *wanted; /* the module's functions that something calls */

  sim_instruction *op;
  sim_word opcode, modifiers[SIM_MAX_MODIFIERS];
  int modifier_count, address_count;
  sim_operand *operand; /* the next one */
  sim_operand operand_pool[SIM_MAX_OPERAND_SLOTS];
  int operands_used;
  sim_slot in[SIM_MAX_OPERAND_SLOTS], out[SIM_MAX_OPERAND_SLOTS];
} sim_decoder;

typedef void sim_decode_function(sim_decoder *decoder);

enum { SIM_ANY_LATER_TARGET = 999 };

#define SIM_TYPE_BIT(type) (UINT64_C(1) << (type))
enum {
  SIM_WORDS = SIM_TYPE_BIT(SIM_B16) | SIM_TYPE_BIT(SIM_B32) | SIM_TYPE_BIT(SIM_B64),
  SIM_UNSIGNED = SIM_TYPE_BIT(SIM_U16) | SIM_TYPE_BIT(SIM_U32) | SIM_TYPE_BIT(SIM_U64),
  SIM_SIGNED = SIM_TYPE_BIT(SIM_S16) | SIM_TYPE_BIT(SIM_S32) | SIM_TYPE_BIT(SIM_S64),
  SIM_INTEGERS = SIM_UNSIGNED | SIM_SIGNED,
  SIM_INTEGERS_32 = SIM_TYPE_BIT(SIM_U32) | SIM_TYPE_BIT(SIM_S32),
  SIM_INTEGERS_64 = SIM_TYPE_BIT(SIM_U64) | SIM_TYPE_BIT(SIM_S64),
  SIM_BYTES = SIM_TYPE_BIT(SIM_B8) | SIM_TYPE_BIT(SIM_U8) | SIM_TYPE_BIT(SIM_S8),
  SIM_FLOATS = SIM_TYPE_BIT(SIM_F32) | SIM_TYPE_BIT(SIM_F64),
  SIM_HALVES = SIM_TYPE_BIT(SIM_F16) | SIM_TYPE_BIT(SIM_BF16) | SIM_TYPE_BIT(SIM_F16X2) |
               SIM_TYPE_BIT(SIM_BF16X2),
  SIM_FP8 = SIM_TYPE_BIT(SIM_E4M3) | SIM_TYPE_BIT(SIM_E5M2),
  SIM_SCALARS = SIM_WORDS | SIM_INTEGERS | SIM_FLOATS,
};

/* Errors. All quote the statement. */
_Noreturn void sim_unknown(sim_decoder *decoder);
_Noreturn void sim_malformed(sim_decoder *decoder, const char *format, ...) SIM_PRINTF(2);
void sim_require_target(sim_decoder *decoder, int target);
/* An `a` or `f` target of one of those architectures. */
void sim_require_specific_target(sim_decoder *decoder, int lowest, int highest);
_Noreturn void sim_refuse_target(sim_decoder *decoder, const char *needed);

/* Modifiers. `choices` is a list such as "lo hi wide"; the result is an index, or -1. */
bool sim_has(const sim_decoder *decoder, const char *modifier);
bool sim_take(sim_decoder *decoder, const char *modifier);
void sim_need(sim_decoder *decoder, const char *modifier);
int sim_take_one(sim_decoder *decoder, const char *choices);
int sim_need_one(sim_decoder *decoder, const char *choices);
sim_type sim_peek_type(const sim_decoder *decoder);
sim_type sim_need_type(sim_decoder *decoder, uint64_t allowed);
bool sim_take_rounding(sim_decoder *decoder);
sim_space sim_take_space(sim_decoder *decoder);
/* Takes .relaxed, .acquire, .gpu and the like. Returns whether there was an ordering. */
bool sim_take_ordering(sim_decoder *decoder);
/* Takes cache operators and hints. Returns whether a cache policy operand follows. */
bool sim_take_cache_hints(sim_decoder *decoder);
void sim_need_shape(sim_decoder *decoder);

/* Operands. */
const sim_operand *sim_next_operand(sim_decoder *decoder);
void sim_add_input(sim_decoder *decoder, sim_slot slot);
void sim_add_output(sim_decoder *decoder, sim_slot slot);
void sim_add_constant(sim_decoder *decoder, uint64_t value, sim_type type);
void sim_use_input(sim_decoder *decoder, const sim_operand *operand, sim_type type);
void sim_use_output(sim_decoder *decoder, const sim_operand *operand, sim_type type);
void sim_input(sim_decoder *decoder, sim_type type);
void sim_output(sim_decoder *decoder, sim_type type);
/* The p of d|p, or the sink when there is none. */
void sim_second_output(sim_decoder *decoder);
/* A vector of `count`; one element needs no braces. */
const sim_operand *sim_need_vector(sim_decoder *decoder, int count);
void sim_input_vector(sim_decoder *decoder, sim_type type, int count);
void sim_output_vector(sim_decoder *decoder, sim_type type, int count);
int64_t sim_immediate(sim_decoder *decoder, int64_t lowest, int64_t highest);
/* Adds two inputs and an offset. Returns the operand, and settles SIM_PARAM or SIM_FRAME. */
const sim_operand *sim_address(sim_decoder *decoder, sim_space *space);
/* Adds two inputs for a variable or function, and returns what must be added to them. */
int64_t sim_use_symbol(sim_decoder *decoder, const sim_operand *operand);
void sim_refer_to_label(sim_decoder *decoder, sim_word label, uint32_t *target);
/* What follows `.loc`. */
void sim_parse_location(sim_decoder *decoder);
void sim_want_pointer_targets(sim_decoder *decoder);
/* Marks the inputs so far as ones that must be written. */
void sim_end_control_inputs(sim_decoder *decoder);
/* Moves the last input to the front. */
void sim_promote_last_input(sim_decoder *decoder);

/* Between the parser's own files. */
void sim_begin_instruction(sim_decoder *decoder);
void sim_end_instruction(sim_decoder *decoder);
void sim_decode_statement(sim_decoder *decoder);
void sim_parse_operands(sim_decoder *decoder);
void sim_parse_routine(sim_decoder *decoder, const sim_definition *definition,
                       sim_routine *routine);
sim_slot sim_new_slots(sim_decoder *decoder, uint64_t count);
sim_slot sim_preset_slot(sim_decoder *decoder, uint32_t value, uint16_t special);
void sim_renumber_slots(sim_decoder *decoder);
void sim_find_intents(sim_decoder *decoder);
void *sim_keep(sim_decoder *decoder, size_t bytes);

static inline int sim_slots_of(sim_type type) { return ((int)sim_bits(type) + 31) / 32; }

#endif
