/* Follows unwritten memory and registers, bit by bit. They may be read, moved, computed with and
 * branched on; the fault comes when they reach global memory, an address or a barrier. */
#ifndef HARNESS_SIM_UNWRITTEN_UNWRITTEN_H
#define HARNESS_SIM_UNWRITTEN_UNWRITTEN_H

#include "harness/sim/machine/machine.h"

enum { SIM_MAX_PLAIN_SLOTS = 12 }; /* of an instruction whose handler does not follow the bits */

static inline uint32_t sim_unwritten_bits(const sim_warp *warp, sim_slot slot, uint32_t lane) {
  const sim_mark *mark = &warp->marks[slot];
  if (!(mark->unwritten >> lane & 1)) return 0;
  return mark->never_set >> lane & 1 ? UINT32_MAX : warp->taints[slot].bits[lane];
}

/* One lane of a slot. */
typedef struct {
  uint32_t value, unwritten;
  sim_origin origin;
  sim_facts facts;
} sim_word_copy;

sim_word_copy sim_read_word(const sim_warp *warp, sim_slot slot, uint32_t lane);
void sim_write_word(sim_warp *warp, sim_slot slot, uint32_t lane, const sim_word_copy *word);
/* `bits` may be 0. */
void sim_set_unwritten(sim_warp *warp, sim_slot slot, uint32_t lane, uint32_t bits,
                       sim_origin origin);
/* Makes these slots wholly unwritten in one lane, as results of the value from `origin`. */
static inline void sim_set_computed_from(sim_warp *warp, const sim_slot *slots, uint32_t count,
                                         uint32_t lane, sim_origin origin) {
  origin.computed = true;
  for (uint32_t i = 0; i < count; i++) sim_set_unwritten(warp, slots[i], lane, UINT32_MAX, origin);
}
void sim_copy_lane(sim_warp *warp, sim_slot target, sim_slot source, uint32_t lane);
/* Runs an instruction that has unwritten inputs. `unsure` lanes have an unwritten guard. */
void sim_run_unwritten(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                       sim_lanes unsure);
/* If it is a branch to one of a list of targets, the lanes whose index is unwritten. */
sim_lanes sim_unsure_indexes(const sim_warp *warp, const sim_instruction *op, sim_lanes lanes);

sim_origin sim_origin_of(const sim_warp *warp, sim_slot slot, uint32_t lane);
/* The origin of the first unwritten lane among some slots. A computed one comes first. */
sim_origin sim_first_origin(const sim_warp *warp, const sim_slot *slots, int count,
                            sim_lanes lanes);
/* The origin of an unwritten byte that the current instruction reads, and of some bytes with a
 * `written` bit for each of theirs. */
sim_origin sim_read_origin(const sim_warp *warp, uint32_t lane, uint64_t address);
sim_origin sim_origin_of_bytes(const sim_warp *warp, uint32_t lane, uint64_t address,
                               const void *written, uint32_t bytes);
/* The origin of the unwritten bits that the current instruction stores at `address`. */
sim_origin sim_stored_origin(const sim_warp *warp, uint32_t lane, uint64_t address);
/* Records it for those of some bytes of shared or local memory that are not wholly `written`. */
void sim_keep_origin(sim_warp *warp, uint32_t lane, uint64_t address, const void *written,
                     uint32_t bytes, sim_origin origin);
/* The same for the facts about a word that was just stored or loaded there. */
void sim_keep_facts(sim_warp *warp, uint32_t lane, uint64_t address, const sim_word_copy *word);
sim_facts sim_recall_facts(sim_warp *warp, uint32_t lane, uint64_t address,
                           const sim_word_copy *word);
void sim_forget_local_origins(sim_warp *warp, uint32_t lane, uint32_t from, uint32_t end);

/* Parts of reports: the place that was first read, a clause that gives it, and a branch. */
void sim_describe_source(sim_text *text, const sim_warp *warp, sim_origin origin, bool with_offset);
void sim_describe_origin(sim_text *text, const sim_warp *warp, sim_origin origin);
void sim_describe_branch(sim_text *text, const sim_warp *warp, uint32_t pc);
_Noreturn void sim_unwritten_fault(sim_warp *warp, uint32_t lane, sim_origin origin,
                                   const char *destination);
_Noreturn void sim_unwritten_store(sim_warp *warp, uint32_t lane, sim_origin origin,
                                   uint64_t address);

#endif
