/* Renumbers the slots. Compilers name thousands of registers, nearly all of which live and die
 * within one basic block; letting those share slots keeps a warp in the host's cache, and makes a
 * block quick to start. */
#include "harness/sim/ptx/decoder.h"

typedef struct {
  uint32_t block; /* the basic block that first names it, counted from 1 */
  uint32_t last_use;
  sim_slot packed;
  bool lasting, assigned;
} slot_use;

typedef struct {
  sim_function *function;
  slot_use *uses;
  sim_slot next, *spare;
  uint32_t spare_count;
} packer;

static void note_use(slot_use *use, uint32_t block, uint32_t pc, bool overwrites) {
  if (use->block ? use->block != block : !overwrites) use->lasting = true;
  use->block = block;
  use->last_use = pc;
}

static uint32_t guess_count(const sim_instruction *op) { return op->guess ? op->guess->count : 0; }

static void find_lifetimes(packer *pack, const bool *is_label) {
  uint32_t block = 1;
  for (uint32_t pc = 0; pc < pack->function->length; pc++) {
    const sim_instruction *op = &pack->function->code[pc];
    block += is_label[pc];
    note_use(&pack->uses[op->guard], block, pc, false);
    for (int i = 0; i < op->in_count + op->out_count; i++) {
      note_use(&pack->uses[op->in[i]], block, pc, i >= op->in_count && !op->guard);
      if (op->is_wgmma) pack->uses[op->in[i]].lasting = true; /* it holds them until its wait */
    }
    for (uint32_t i = 0; i < guess_count(op); i++) pack->uses[op->guess->slots[i]].lasting = true;
    block += op->ends_block;
  }
}

static void assign(slot_use *use, sim_slot packed) {
  use->packed = packed;
  use->assigned = use->lasting = true;
}

/* Each routine's lasting registers lie together, so that a recursive call can save them. */
static void place_lasting(packer *pack) {
  sim_function *function = pack->function;
  sim_routine *routine = &function->kernel;
  for (uint32_t pc = 0; pc < function->length; pc++) {
    const sim_instruction *op = &function->code[pc];
    for (uint32_t i = 0; !op->run && i < function->routine_count; i++) {
      if (function->routines[i].linked && function->routines[i].entry == pc)
        routine = &function->routines[i];
    }
    if (!op->run) routine->first_slot = pack->next;
    for (int i = -1; i < op->in_count + op->out_count; i++) {
      slot_use *use = &pack->uses[i < 0 ? op->guard : op->in[i]];
      if (use->lasting && !use->assigned) assign(use, pack->next++);
    }
    routine->end_slot = pack->next;
  }
}

static void rename_slots(packer *pack, uint32_t pc) {
  sim_instruction *op = &pack->function->code[pc];
  int count = op->in_count + op->out_count;
  for (uint32_t i = 0; i < guess_count(op); i++)
    op->guess->slots[i] = pack->uses[op->guess->slots[i]].packed;
  for (int i = op->in_count; i < count; i++) {
    slot_use *use = &pack->uses[op->in[i]];
    if (use->assigned) continue;
    use->packed = pack->spare_count ? pack->spare[--pack->spare_count] : pack->next++;
    use->assigned = true;
  }
  for (int i = -1; i < count; i++) {
    sim_slot *slot = i < 0 ? &op->guard : &op->in[i];
    slot_use *use = &pack->uses[*slot];
    *slot = use->packed;
    if (!use->lasting && use->last_use == pc) {
      pack->spare[pack->spare_count++] = use->packed;
      use->lasting = true; /* freed once, though it may be named twice */
    }
  }
}

void sim_renumber_slots(sim_decoder *decoder) {
  sim_function *function = decoder->function;
  packer pack = {.function = function};
  pack.uses = sim_lex_allocate(&decoder->lexer, &decoder->scratch,
                               function->slot_count * sizeof *pack.uses);
  pack.spare = sim_lex_allocate(&decoder->lexer, &decoder->scratch,
                                function->slot_count * sizeof *pack.spare);
  bool *is_label = sim_lex_allocate(&decoder->lexer, &decoder->scratch, function->length);
  for (uint32_t i = 0; i < decoder->label_count; i++) is_label[decoder->labels[i]] = true;
  find_lifetimes(&pack, is_label);
  for (; pack.next < SIM_FIXED_SLOTS; pack.next++) assign(&pack.uses[pack.next], pack.next);
  for (uint32_t i = 0; i < function->preset_count; i++) {
    assign(&pack.uses[function->presets[i].slot], pack.next);
    function->presets[i].slot = pack.next++;
  }
  function->first_register = pack.next;
  place_lasting(&pack);
  for (uint32_t pc = 0; pc < function->length; pc++) rename_slots(&pack, pc);
  function->slot_count = pack.next;
}
