#include "harness/sim/unwritten/trigonometry.h"

/* The path for floats is inlined and reads a table; the one for doubles is a function. */
static const char float_limit[] = "0f47CE4780";
static const char float_table[] = "__cudart_i2opi_f";
static const char double_limit[] = "0d41E0000000000000";
static const char double_function[] = "__internal_trig_reduction_slowpathd";

static bool mentions(const sim_instruction *op, const char *word) {
  return op->run && memmem(op->text, strcspn(op->text, ";"), word, strlen(word));
}

/* The instruction that sets a branch's guard, past any `not`. */
static const sim_instruction *find_comparison(const sim_instruction *branch) {
  sim_slot wanted = branch->guard;
  const sim_instruction *op = branch - 1;
  for (; op->run; op--) {
    if (!op->out_count || op->out[0] != wanted) continue;
    if (op->in_count != 1) break;
    wanted = op->in[0];
  }
  return op;
}

static bool has_float_table(const sim_function *function, const sim_routine *routine) {
  for (uint32_t pc = routine->entry + 1; pc < function->length && function->code[pc].run; pc++) {
    if (mentions(&function->code[pc], float_table)) return true;
  }
  return false;
}

/* In a -G build the library's own code has no source lines, and stores by generic addresses. */
static bool may_belong(const sim_instruction *op) {
  if (sim_is_store(op))
    return op->space >= SIM_LOCAL || (op->space == SIM_GENERIC && !op->source.line);
  if (sim_is_load(op)) return op->space != SIM_SHARED && op->strength == SIM_WEAK;
  return !op->gather && (op->flow != SIM_FLOW_HANDLER || sim_transfer_of(op) == SIM_BRANCHES ||
                         mentions(op, double_function));
}

bool sim_is_argument_reduction(const sim_function *function, const sim_routine *routine,
                               uint32_t branch, const uint32_t *inside, uint32_t count) {
  if (!function->code[branch].guard) return false;
  const sim_instruction *comparison = find_comparison(&function->code[branch]);
  const bool of_float = mentions(comparison, float_limit);
  if (!of_float && !mentions(comparison, double_limit)) return false;
  bool has_path = false;
  for (uint32_t i = 0; i < count; i++) {
    const sim_instruction *op = &function->code[inside[i]];
    if (!may_belong(op) || mentions(op, of_float ? float_limit : double_limit)) return false;
    has_path |= of_float ? sim_is_store(op) : mentions(op, double_function);
  }
  return has_path && (!of_float || has_float_table(function, routine));
}
