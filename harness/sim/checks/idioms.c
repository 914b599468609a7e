#include "harness/sim/checks/idioms.h"

static const sim_idiom race = {0};
static const sim_idiom peek = {
    .hazard =
        ": the read only decides whether to write there, which is harmless if a stale value "
        "is; read it with cuda::atomic_ref to say so"};

static sim_idiom volatile_beside_atomic(const sim_instruction *op, bool writes,
                                        const sim_instruction *atomic, bool is_global) {
  if (op->peek == SIM_PEEK_AND_UPDATE) return (sim_idiom){.is_sound = true};
  /* The store may be for a thread that waits with the atomic. The load may be of a signal to stop,
   * or of the best bound so far. */
  const bool may_be_meant = writes ? atomic->update == SIM_EXCHANGES || atomic->spins
                                   : op->polls || (is_global && atomic->update == SIM_BOUNDS);
  if (!may_be_meant) return race;
  return (sim_idiom){.hazard =
                         ": volatile orders nothing; add the barrier, or use "
                         "cuda::atomic_ref if the two are meant to meet"};
}

sim_idiom sim_idiom_of(const sim_function *function, const sim_record *a, const sim_record *b,
                       bool share_scope, bool is_global) {
  const sim_instruction *first = &function->code[a->pc];
  const sim_instruction *second = &function->code[b->pc];
  if ((a->flags ^ b->flags) & SIM_ACCESS_WRITE && first->peek == SIM_PEEK_AND_STORE &&
      second->peek == SIM_PEEK_AND_STORE)
    return peek;
  if (a->flags & SIM_ACCESS_UPDATE) {
    return b->flags & SIM_ACCESS_UPDATE ? race
                                        : sim_idiom_of(function, b, a, share_scope, is_global);
  }
  if (!(b->flags & SIM_ACCESS_UPDATE) || sim_is_blind_swap(b->flags)) return race;
  const bool writes = a->flags & SIM_ACCESS_WRITE;
  if (share_scope) return volatile_beside_atomic(first, writes, second, is_global);
  return first->peek && !writes ? peek : race;
}
