/* Branches and calls. Each lane has its own stack of calls, so lanes may meet anywhere. */
#include <stdlib.h>

#include "harness/sim/calls/builtins.h"
#include "harness/sim/calls/sites.h"
#include "harness/sim/calls/stack.h"
#include "harness/sim/checks/overlap.h"
#include "harness/sim/instructions/instructions.h"
#include "harness/sim/unwritten/doubt.h"

enum { MAX_CALL_DEPTH = 4096, CALL_WORK = 8 };

typedef struct {
  uint32_t value, unwritten;
} saved_word;

struct sim_call_frame {
  sim_call_frame *outer;
  const sim_instruction *call;
  const sim_routine *routine;
  uint32_t caller_frame;
  uint32_t site; /* of the call; if it is recursive, of the routine's first call */
  bool recursive;
  sim_origin *origins; /* of those of `saved` that are unwritten, in order */
  saved_word saved[];  /* if it is recursive, the routine's registers */
};

static void branch(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_jump(warp, lanes, op->targets[0]);
}

static void branch_by_index(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    uint32_t index = warp->slots[op->in[0]][lane];
    if (index >= op->target_count)
      sim_fault(warp, lane, SIM_TRAP, "index %u is past its %u targets", index, op->target_count);
    sim_jump(warp, sim_lane_bit(lane), op->targets[index]);
  }
}

const sim_routine *sim_current_routine(const sim_warp *warp, uint32_t lane) {
  return warp->frames[lane] ? warp->frames[lane]->routine : &warp->run->function->kernel;
}

const sim_instruction *sim_swap_site(const sim_warp *warp, uint32_t lane) {
  for (const sim_call_frame *frame = warp->frames[lane]; frame && warp->op->compares;
       frame = frame->outer) {
    if (frame->call->guess || frame->call->is_blind) return frame->call;
  }
  return warp->op;
}

uint32_t sim_site_of(const sim_warp *warp, uint32_t lane, uint32_t pc) {
  const sim_call_frame *frame = warp->frames[lane];
  return frame ? sim_find_site(warp->run->function, frame->site, pc) : pc;
}

void sim_free_frames(sim_warp *warp) {
  for (int lane = 0; lane < SIM_LANES; lane++) {
    while (warp->frames[lane]) {
      sim_call_frame *outer = warp->frames[lane]->outer;
      free(warp->frames[lane]);
      warp->frames[lane] = outer;
    }
    warp->depth[lane] = 0;
    if (warp->stack_blocks[lane]) sim_pop_stack(warp, lane, 0);
  }
}

/* One side of a call: where its parameters are, and the slots of those that are registers. */
typedef struct {
  const sim_parameter *parameters;
  const sim_slot *slots;
  uint32_t frame;
} side;

/* Registers go through `staged`, since a recursive call's two sides may be the same registers. */
static void stage(const sim_warp *warp, uint32_t lane, const sim_slot *slots, int count,
                  sim_word_copy *staged) {
  for (int i = 0; i < count; i++) staged[i] = sim_read_word(warp, slots[i], lane);
}

static sim_word_copy read_local(sim_warp *warp, uint32_t lane, uint32_t offset, uint32_t bytes) {
  const uint8_t *data = sim_local_bytes(warp, lane, offset);
  sim_word_copy word = {0};
  uint32_t written = UINT32_MAX;
  memcpy(&word.value, data, bytes);
  memcpy(&written, data + warp->local_bytes, bytes);
  word.unwritten = ~written;
  if (word.unwritten)
    word.origin = sim_origin_of_bytes(warp, lane, sim_window(SIM_LOCAL) | offset, &written, bytes);
  if (word.unwritten && bytes == 4)
    word.facts = sim_recall_facts(warp, lane, sim_window(SIM_LOCAL) | offset, &word);
  return word;
}

static void write_local(sim_warp *warp, uint32_t lane, uint32_t offset, uint32_t bytes,
                        const sim_word_copy *word) {
  uint8_t *data = sim_local_bytes(warp, lane, offset);
  uint32_t written = ~word->unwritten;
  memcpy(data, &word->value, bytes);
  memcpy(data + warp->local_bytes, &written, bytes);
  if (word->unwritten)
    sim_keep_origin(warp, lane, sim_window(SIM_LOCAL) | offset, &written, bytes, word->origin);
  if (word->unwritten && bytes == 4)
    sim_keep_facts(warp, lane, sim_window(SIM_LOCAL) | offset, word);
}

static void pass(sim_warp *warp, uint32_t lane, uint32_t count, side from,
                 const sim_word_copy *staged, side to) {
  for (uint32_t i = 0; i < count; i++) {
    sim_parameter source = from.parameters[i];
    sim_parameter target = to.parameters[i];
    uint32_t bytes = source.bytes < target.bytes ? source.bytes : target.bytes;
    for (uint32_t at = 0; at < bytes; at += 4) {
      uint32_t size = bytes - at < 4 ? bytes - at : 4;
      sim_word_copy word = source.in_register
                               ? staged[source.offset + at / 4]
                               : read_local(warp, lane, from.frame + source.offset + at, size);
      if (target.in_register) {
        sim_write_word(warp, to.slots[target.offset + at / 4], lane, &word);
      } else {
        write_local(warp, lane, to.frame + target.offset + at, size, &word);
      }
    }
  }
}

static const sim_routine *find_callee(sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  const sim_function *function = warp->run->function;
  uint64_t address = sim_wide_input(warp, op->in, lane);
  uint64_t index = address - function->module->function_base;
  if (index >= function->routine_count && address >> SIM_WINDOW_SHIFT == SIM_FUNCTION_WINDOW) {
    sim_fault(warp, lane, SIM_UNCHECKED,
              "0x%lx is no function of this module; link the two with -rdc=true", address);
  }
  if (index >= function->routine_count)
    sim_fault(warp, lane, SIM_TRAP, "0x%lx is not a function", address);
  const sim_routine *routine = &function->routines[index];
  if (!routine->linked) return routine;
  const sim_signature *takes = function->code[routine->entry].signature;
  if (takes->argument_count != op->signature->argument_count ||
      takes->result_count < op->signature->result_count) {
    char name[SIM_NAME_BYTES];
    sim_readable_name(routine->name, name, sizeof name);
    sim_fault(warp, lane, SIM_TRAP, "the call does not match the parameters of '%s'", name);
  }
  return routine;
}

static uint64_t argument_value(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                               uint32_t index) {
  const sim_parameter *argument = &op->signature->arguments[index];
  uint64_t value = 0;
  for (uint32_t at = 0; at < argument->bytes && at < sizeof value; at += 4) {
    uint32_t size = argument->bytes - at < 4 ? argument->bytes - at : 4;
    sim_word_copy word =
        argument->in_register
            ? sim_read_word(warp, op->in[argument->offset + at / 4], lane)
            : read_local(warp, lane, warp->slots[SIM_SLOT_FRAME][lane] + argument->offset + at,
                         size);
    if (word.unwritten & sim_low_bits(8 * size))
      sim_unwritten_fault(warp, lane, word.origin, "an argument of a built-in function");
    value |= (uint64_t)word.value << 8 * at;
  }
  return value;
}

static void call_external(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                          const char *name) {
  const sim_signature *signature = op->signature;
  sim_builtin *builtin = sim_find_builtin(warp, lane, name);
  uint64_t arguments[SIM_BUILTIN_ARGUMENTS] = {0};
  sim_require_no_doubt(warp, lane);
  for (uint32_t i = 0; i < signature->argument_count && i < SIM_COUNT(arguments); i++)
    arguments[i] = argument_value(warp, op, lane, i);
  const uint64_t value = builtin(warp, lane, arguments);
  const sim_word_copy result[] = {{.value = (uint32_t)value}, {.value = (uint32_t)(value >> 32)}};
  pass(warp, lane, signature->result_count > 0, (side){.parameters = &(sim_parameter){0, 8, true}},
       result, (side){signature->results, op->out, warp->slots[SIM_SLOT_FRAME][lane]});
}

static void push_frame(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                       const sim_routine *routine) {
  const sim_call_frame *same = warp->frames[lane];
  while (same && same->routine != routine) same = same->outer;
  const bool recursive = same;
  uint32_t saved = recursive ? routine->end_slot - routine->first_slot : 0;
  uint32_t unwritten = 0;
  for (uint32_t i = 0; i < saved; i++)
    unwritten += warp->marks[routine->first_slot + i].unwritten >> lane & 1;
  sim_call_frame *frame =
      malloc(sizeof *frame + saved * sizeof(saved_word) + unwritten * sizeof(sim_origin));
  if (!frame) sim_out_of_memory(warp->worker);
  *frame = (sim_call_frame){warp->frames[lane],
                            op,
                            routine,
                            warp->slots[SIM_SLOT_FRAME][lane],
                            same ? same->site : sim_site_of(warp, lane, sim_current_pc(warp)),
                            recursive,
                            (sim_origin *)(frame->saved + saved)};
  for (uint32_t i = 0, kept = 0; i < saved; i++) {
    sim_word_copy word = sim_read_word(warp, routine->first_slot + i, lane);
    frame->saved[i] = (saved_word){word.value, word.unwritten};
    if (word.unwritten) frame->origins[kept++] = word.origin;
  }
  warp->frames[lane] = frame;
  warp->depth[lane]++;
  warp->worker->extra_work += CALL_WORK + saved / 4;
}

static void call(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_word_copy staged[SIM_MAX_OPERAND_SLOTS];
  SIM_EACH_LANE(lane, lanes) {
    const sim_routine *routine = find_callee(warp, op, lane);
    if (!routine->linked) {
      call_external(warp, op, lane, routine->name);
      continue;
    }
    const sim_instruction *entry = &warp->run->function->code[routine->entry];
    uint32_t caller_frame = warp->slots[SIM_SLOT_FRAME][lane];
    uint32_t frame = sim_next_frame(warp, lane);
    if (frame + routine->frame_bytes > SIM_MAX_STACK_BYTES || warp->depth[lane] == MAX_CALL_DEPTH) {
      sim_fault(warp, lane, SIM_OUT_OF_BOUNDS, "the stack overflows at %u calls and %u bytes",
                warp->depth[lane], frame + routine->frame_bytes);
    }
    sim_reserve_local(warp, sim_lane_bit(lane), frame, frame + routine->frame_bytes);
    push_frame(warp, op, lane, routine);
    stage(warp, lane, op->in, op->in_count, staged);
    pass(warp, lane, op->signature->argument_count,
         (side){op->signature->arguments, op->in, caller_frame}, staged,
         (side){entry->signature->arguments, entry->out, frame});
    warp->slots[SIM_SLOT_FRAME][lane] = frame;
    sim_jump(warp, sim_lane_bit(lane), routine->entry + 1);
  }
}

static void restore_registers(sim_warp *warp, uint32_t lane, const sim_call_frame *frame) {
  const sim_origin *origin = frame->origins;
  const saved_word *saved = frame->saved;
  for (sim_slot slot = frame->routine->first_slot; slot < frame->routine->end_slot;
       slot++, saved++) {
    sim_word_copy word = {.value = saved->value,
                          .unwritten = saved->unwritten,
                          .origin = saved->unwritten ? *origin++ : (sim_origin){0}};
    sim_write_word(warp, slot, lane, &word);
  }
}

static void return_from_call(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  const sim_instruction *code = warp->run->function->code;
  sim_word_copy staged[SIM_MAX_OPERAND_SLOTS];
  SIM_EACH_LANE(lane, lanes) {
    sim_call_frame *frame = warp->frames[lane];
    const sim_routine *routine = frame->routine;
    const sim_instruction *entry = &code[routine->entry];
    const sim_instruction *site = frame->call;
    stage(warp, lane, entry->in, entry->in_count, staged);
    if (frame->recursive) restore_registers(warp, lane, frame);
    pass(warp, lane, site->signature->result_count,
         (side){entry->signature->results, entry->in, warp->slots[SIM_SLOT_FRAME][lane]}, staged,
         (side){site->signature->results, site->out, frame->caller_frame});
    sim_pop_stack(warp, lane, warp->slots[SIM_SLOT_FRAME][lane]);
    warp->slots[SIM_SLOT_FRAME][lane] = frame->caller_frame;
    warp->frames[lane] = frame->outer;
    warp->depth[lane]--;
    free(frame);
    sim_jump(warp, sim_lane_bit(lane), (uint32_t)(site - code) + 1);
  }
}

static void exit_thread(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  sim_exit_lanes(warp, lanes);
}

static void trap(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  sim_fault(warp, sim_first_lane(lanes), SIM_TRAP, "the kernel trapped");
}

sim_transfer sim_transfer_of(const sim_instruction *op) {
  if (op->run == branch || op->run == branch_by_index) return SIM_BRANCHES;
  if (op->run == call) return SIM_CALLS;
  if (op->run == return_from_call) return SIM_RETURNS;
  if (op->run == exit_thread) return SIM_EXITS;
  return op->run == trap ? SIM_TRAPS : SIM_GOES_ON;
}

static void end_block(sim_decoder *decoder, sim_handler *run) {
  sim_take(decoder, "uni");
  decoder->op->ends_block = true;
  sim_effect(decoder, run);
}

static void decode_branch(sim_decoder *decoder) {
  const sim_operand *label = sim_next_operand(decoder);
  if (!label->name.length) sim_malformed(decoder, "expected a label");
  decoder->op->targets = sim_keep(decoder, sizeof *decoder->op->targets);
  decoder->op->target_count = 1;
  sim_refer_to_label(decoder, label->name, decoder->op->targets);
  end_block(decoder, branch);
}

static void decode_indexed_branch(sim_decoder *decoder) {
  sim_need(decoder, "idx");
  sim_input(decoder, SIM_U32);
  const sim_symbol *list = sim_next_operand(decoder)->symbol;
  if (!list || list->kind != SIM_SYMBOL_TARGETS)
    sim_malformed(decoder, "expected a .branchtargets list");
  decoder->op->targets = list->targets;
  decoder->op->target_count = (uint32_t)list->size;
  end_block(decoder, branch_by_index);
}

static uint32_t decode_parameters(sim_decoder *decoder, bool are_results,
                                  sim_parameter **parameters) {
  if (!decoder->operand || decoder->operand->kind != SIM_OPERAND_LIST) return 0;
  const sim_operand *list = sim_next_operand(decoder);
  sim_parameter *parameter = *parameters =
      sim_keep(decoder, (size_t)list->count * sizeof *parameter);
  for (const sim_operand *item = list->items; item; item = item->next, parameter++) {
    if (item->kind == SIM_OPERAND_SYMBOL && item->symbol->space == SIM_FRAME) {
      *parameter =
          (sim_parameter){(uint32_t)item->symbol->value, (uint32_t)item->symbol->size, false};
      continue;
    }
    sim_type type = item->kind == SIM_OPERAND_REGISTER ? item->type
                    : item->literal.type == SIM_F32    ? SIM_F32
                                                       : SIM_B64;
    *parameter = (sim_parameter){are_results ? decoder->op->out_count : decoder->op->in_count,
                                 sim_bytes(type), true};
    (are_results ? sim_use_output : sim_use_input)(decoder, item, type);
  }
  return (uint32_t)list->count;
}

static void decode_call(sim_decoder *decoder) {
  sim_signature *signature = sim_keep(decoder, sizeof *signature);
  sim_take(decoder, "uni");
  signature->result_count = decode_parameters(decoder, true, &signature->results);
  const sim_operand *target = sim_next_operand(decoder);
  bool direct = target->kind == SIM_OPERAND_SYMBOL && target->symbol->kind == SIM_SYMBOL_FUNCTION;
  sim_use_input(decoder, target, SIM_B64);
  end_block(decoder, call);
  signature->argument_count = decode_parameters(decoder, false, &signature->arguments);
  decoder->op->signature = signature;
  if (direct) {
    decoder->wanted[target->symbol->value] = true;
  } else {
    sim_want_pointer_targets(decoder);
    sim_next_operand(decoder);
  }
}

void sim_decode_return(sim_decoder *decoder) {
  end_block(decoder,
            decoder->routine == &decoder->function->kernel ? exit_thread : return_from_call);
}
static void decode_exit(sim_decoder *decoder) { end_block(decoder, exit_thread); }
static void decode_trap(sim_decoder *decoder) { end_block(decoder, trap); }

static void decode_sleep(sim_decoder *decoder) {
  sim_input(decoder, sim_need_type(decoder, SIM_TYPE_BIT(SIM_U32)));
  sim_effect(decoder, sim_run_nothing);
}

static void decode_dependent_launch(sim_decoder *decoder) {
  sim_require_target(decoder, 90);
  const bool waits = sim_need_one(decoder, "launch_dependents wait") == 1;
  sim_effect(decoder, waits ? sim_wait_for_launches_ahead : sim_launch_dependents);
}

const sim_opcode sim_control_opcodes[] = {
    {"bra", decode_branch, 0},         /* go to a label */
    {"brx", decode_indexed_branch, 0}, /* go to one of a list of labels */
    {"call", decode_call, 0},          /* call a function, by name or by address */
    {"ret", sim_decode_return, 0},     /* return; from a kernel, exit */
    {"exit", decode_exit, 0},          /* end the thread */
    {"trap", decode_trap, 0},          /* end the kernel with an error */
    {"brkpt", decode_trap, 0},         /* the same, with no debugger */
    {"nanosleep", decode_sleep, 0},    /* nothing, since there is no time */
    {"griddepcontrol", decode_dependent_launch,
     0}, /* let the next launch start, or wait for the last */
    {0},
};
