#include "harness/sim/checks/idioms.h"

static const sim_idiom race = {0};
static const sim_idiom harmless_peek = {
    .hazard =
        ": the read only decides whether to write there, which is harmless if a stale value "
        "is; read it with cuda::atomic_ref to say so"};
static const sim_idiom unsure_peek = {
    .hazard =
        ": the read decides whether to make an atomic, and a stale value would let more threads "
        "in; test the atomic's result in the same way, or read it with cuda::atomic_ref"};
static const sim_idiom unsure_guess = {
    .hazard =
        ": the read looks like a compare-and-swap's guess, but nothing shows that the swap is "
        "repeated until its result equals its guess; read it with cuda::atomic_ref if it is"};
static const sim_idiom unordered_volatile = {
    .hazard =
        ": volatile orders nothing; add the barrier, or use cuda::atomic_ref if the two are meant "
        "to meet"};

/* The store may be for a thread that waits with the atomic. The load may be of a signal to stop, or
 * of the best bound so far. */
static bool may_be_meant(const sim_instruction *op, bool writes, const sim_instruction *atomic,
                         bool is_global) {
  return writes ? atomic->update == SIM_EXCHANGES || atomic->spins
                : op->polls || (is_global && atomic->update == SIM_BOUNDS);
}

static sim_idiom peek_beside_atomic(const sim_function *function, const sim_instruction *load,
                                    const sim_instruction *atomic, bool share_scope) {
  switch (load->peek) {
    case SIM_PEEK_AND_STORE: return harmless_peek;
    case SIM_PEEK_RECHECKED: return share_scope ? (sim_idiom){.is_sound = true} : harmless_peek;
    case SIM_PEEK_UNSURE: return unsure_peek;
    case SIM_GUESS_BY_REFERENCE: return atomic->compares ? unsure_guess : race;
    case SIM_GUESS_UNSURE: return unsure_guess;
    case SIM_PEEK_UNCHECKED: /* it is wrong once two threads may be let in together */
      return function->code[load->guarded_atomic].text == atomic->text ? race : unsure_peek;
    default: return race;
  }
}

sim_idiom sim_idiom_of(const sim_function *function, const sim_record *a, const sim_record *b,
                       bool share_scope, bool is_global) {
  const sim_instruction *first = &function->code[a->pc];
  const sim_instruction *second = &function->code[b->pc];
  const bool writes = a->flags & SIM_ACCESS_WRITE;
  if (!(b->flags & SIM_ACCESS_WRITE) || (a->flags & ~b->flags & SIM_ACCESS_UPDATE))
    return writes ? sim_idiom_of(function, b, a, share_scope, is_global) : race;
  if (!(b->flags & SIM_ACCESS_UPDATE)) {
    if (writes) return race;
    if (first->peek == SIM_PEEK_AND_STORE && second->peek == SIM_PEEK_AND_STORE)
      return harmless_peek;
    return share_scope && first->peek && first->polls && function->spins ? unordered_volatile
                                                                         : race;
  }
  if (a->flags & SIM_ACCESS_UPDATE || sim_is_blind_swap(b->flags)) return race;
  if (first->peek && !writes) return peek_beside_atomic(function, first, second, share_scope);
  return share_scope && may_be_meant(first, writes, second, is_global) ? unordered_volatile : race;
}

const char *sim_misused_idiom(const sim_function *function, const sim_record *a,
                              const sim_record *b) {
  if (sim_is_blind_swap(a->flags) || sim_is_blind_swap(b->flags))
    return "a compare-and-swap whose result is ignored loses its update when it fails";
  if (!((a->flags | b->flags) & SIM_ACCESS_UPDATE)) return NULL;
  switch (function->code[a->flags & SIM_ACCESS_UPDATE ? b->pc : a->pc].peek) {
    case SIM_PEEK_UNCHECKED:
      return "several threads may pass the test on that read before any has made its atomic; "
             "test the atomic's result";
    case SIM_GUESS_TESTED_ONCE:
      return "that read decides on a compare-and-swap loop, which may then replace a newer value "
             "untested; make the test inside the loop";
    case SIM_GUESS_UNCHECKED:
      return "that read is a compare-and-swap's guess, and the swap is not repeated until its "
             "result equals its guess";
    default: return NULL;
  }
}
