/* Notes that say where the unwritten bytes came from which kernels copied to global memory. */
#ifndef HARNESS_SIM_CONTEXT_NOTES_H
#define HARNESS_SIM_CONTEXT_NOTES_H

#include "harness/sim/context/context.h"

/* What the store that copied them says about whether they are padding. The more lanes stored only
 * data with the same instruction, the more they look like the end of an array. */
typedef enum { SIM_ALL_ALIKE, SIM_AMONG_FEW, SIM_AMONG_MANY, SIM_NO_PADDING } sim_evidence;

/* A note's number holds an index, counted from 1, and then the evidence. */
enum { SIM_EVIDENCE_SHIFT = 14, SIM_LAST_NOTE = (1 << SIM_EVIDENCE_SHIFT) - 1 };

struct sim_note {
  const char *text, *kernel;
  uint32_t suppressions; /* those that name the store */
  uint8_t members;       /* the sizes of those around the bytes; see unwritten/members.h */
  bool from_register;    /* which has none around it, so the memory that it went to must tell */
};

static inline sim_evidence sim_evidence_of(uint16_t note) { return note >> SIM_EVIDENCE_SHIFT; }
static inline uint16_t sim_with_evidence(uint16_t note, sim_evidence evidence) {
  return (uint16_t)((note & SIM_LAST_NOTE) | evidence << SIM_EVIDENCE_SHIFT);
}

/* It copies the texts. 0 means that there was no memory for them. */
uint16_t sim_intern_note(sim_context *context, sim_note note);
sim_note sim_find_note(const sim_context *context, uint16_t note);
void sim_add_note(sim_text *text, const sim_context *context, uint16_t note);
void sim_free_notes(sim_context *context);

#endif
