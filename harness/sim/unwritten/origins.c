/* Where unwritten bits come from. A register keeps an origin for each lane. Shared and local memory
 * keep one for each word in which unwritten bits were stored, and global memory keeps a note. */
#include "harness/sim/context/notes.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/doubt.h"
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/members.h"
#include "harness/sim/unwritten/unwritten.h"

enum { WORD_BYTES = 4, FIRST_LOCAL_WORDS = 64 };

struct sim_kept_origin {
  sim_origin origin;
  uint32_t generation; /* of the cluster; an older entry means nothing */
  uint8_t bytes;       /* one bit for each that it applies to */
  sim_facts facts;
  uint32_t value, unwritten; /* of the word that the facts are about; a store may change a part */
  uint64_t side;             /* of a doubtful branch, if they hold only there; else 0 */
};

sim_origin sim_origin_of(const sim_warp *warp, sim_slot slot, uint32_t lane) {
  return warp->marks[slot].never_set >> lane & 1
             ? (sim_origin){.pc = sim_current_site(warp), .never_set = true}
             : warp->taints[slot].origins[lane];
}

sim_origin sim_first_origin(const sim_warp *warp, const sim_slot *slots, int count,
                            sim_lanes lanes) {
  sim_origin first = {0};
  for (int i = count - 1; i >= 0; i--) {
    sim_lanes unwritten = warp->marks[slots[i]].unwritten & lanes;
    if (!unwritten) continue;
    sim_origin origin = sim_origin_of(warp, slots[i], sim_first_lane(unwritten));
    if (origin.computed || !first.computed) first = origin;
  }
  return first;
}

static size_t shared_word(const sim_warp *warp, uint32_t address) {
  uint32_t rank = sim_marked_rank(address);
  if (rank >= warp->run->blocks) rank = warp->block->rank;
  size_t start = (size_t)rank * warp->run->shared_cells * SIM_CELL_BYTES;
  return (start + sim_shared_offset(address)) / WORD_BYTES;
}

/* NULL if there is no room for the entry yet. */
static sim_kept_origin *find_entry(const sim_warp *warp, uint32_t lane, uint64_t address) {
  size_t word = (uint32_t)address / WORD_BYTES;
  if (address >> SIM_WINDOW_SHIFT == SIM_LOCAL)
    return word < warp->local_origin_words ? &warp->local_origins[word * SIM_LANES + lane] : NULL;
  if (!sim_is_shared(address) || !warp->cluster->shared_origins) return NULL;
  return &warp->cluster->shared_origins[shared_word(warp, (uint32_t)address)];
}

static sim_kept_origin *new_entries(sim_worker *worker, size_t count) {
  return sim_worker_allocate_zeroed(worker, count * sizeof(sim_kept_origin));
}

static void make_room(sim_warp *warp, uint64_t address) {
  if (sim_is_shared(address)) {
    size_t cells = (size_t)warp->run->blocks * warp->run->shared_cells;
    warp->cluster->shared_origins = new_entries(warp->worker, cells * SIM_CELL_BYTES / WORD_BYTES);
    return;
  }
  uint32_t words = warp->local_origin_words ? warp->local_origin_words : FIRST_LOCAL_WORDS;
  while (words <= (uint32_t)address / WORD_BYTES) words *= 2;
  sim_kept_origin *larger = new_entries(warp->worker, (size_t)words * SIM_LANES);
  for (size_t i = 0; warp->local_origins && i < (size_t)warp->local_origin_words * SIM_LANES; i++)
    larger[i] = warp->local_origins[i];
  warp->local_origins = larger;
  warp->local_origin_words = words;
}

void sim_keep_origin(sim_warp *warp, uint32_t lane, uint64_t address, const void *written,
                     uint32_t bytes, sim_origin origin) {
  for (uint32_t i = 0; i < bytes; i++) {
    if (((const uint8_t *)written)[i] == UINT8_MAX) continue;
    if (!find_entry(warp, lane, address + i)) make_room(warp, address + i);
    sim_kept_origin *entry = find_entry(warp, lane, address + i);
    bool joins =
        entry->generation == warp->cluster->generation && entry->origin.computed == origin.computed;
    uint8_t covered = (joins ? entry->bytes : 0) | 1U << (address + i) % WORD_BYTES;
    *entry = (sim_kept_origin){
        .origin = origin, .generation = warp->cluster->generation, .bytes = covered};
  }
}

static bool may_have_facts(uint64_t address) {
  const uint64_t window = address >> SIM_WINDOW_SHIFT;
  return address % WORD_BYTES == 0 && (window == SIM_LOCAL || window == SIM_SHARED);
}

/* Local memory is put back after each side of a doubtful branch, and its entries are not. */
static uint64_t present_side(const sim_warp *warp) { return warp->fork ? warp->sides : 0; }

void sim_keep_facts(sim_warp *warp, uint32_t lane, uint64_t address, const sim_word_copy *word) {
  if (!may_have_facts(address) || (warp->fork && sim_is_shared(address))) return;
  if (!find_entry(warp, lane, address)) make_room(warp, address);
  sim_kept_origin *entry = find_entry(warp, lane, address);
  if (entry->generation != warp->cluster->generation)
    *entry = (sim_kept_origin){.generation = warp->cluster->generation};
  entry->facts = word->facts;
  entry->side = present_side(warp);
  entry->value = word->value & ~word->unwritten;
  entry->unwritten = word->unwritten;
}

sim_facts sim_recall_facts(sim_warp *warp, uint32_t lane, uint64_t address,
                           const sim_word_copy *word) {
  if (!may_have_facts(address)) return (sim_facts){0};
  const sim_kept_origin *entry = find_entry(warp, lane, address);
  const bool is_known = entry && entry->generation == warp->cluster->generation &&
                        entry->facts.name && entry->unwritten == word->unwritten &&
                        entry->value == (word->value & ~word->unwritten);
  if (is_known && entry->side == present_side(warp)) return entry->facts;
  if (warp->fork) { /* older facts may not hold on a loop's later turns, but samples prove nothing
                     */
    sim_facts facts = {.has_samples = is_known && entry->facts.has_samples};
    if (is_known) memcpy(facts.samples, entry->facts.samples, sizeof facts.samples);
    return facts;
  }
  sim_word_copy named = *word;
  named.facts = (sim_facts){.name = sim_new_name(warp->worker)};
  sim_keep_facts(warp, lane, address, &named);
  return named.facts;
}

void sim_forget_local_origins(sim_warp *warp, uint32_t lane, uint32_t from, uint32_t end) {
  for (size_t word = from / WORD_BYTES; word * WORD_BYTES < end && word < warp->local_origin_words;
       word++)
    warp->local_origins[word * SIM_LANES + lane] = (sim_kept_origin){0};
}

sim_origin sim_read_origin(const sim_warp *warp, uint32_t lane, uint64_t address) {
  const sim_kept_origin *entry = find_entry(warp, lane, address);
  if (entry && entry->generation == warp->cluster->generation &&
      entry->bytes >> address % WORD_BYTES & 1)
    return entry->origin;
  sim_origin origin = {.pc = sim_current_site(warp),
                       .address = address,
                       .members = sim_members_near(warp, lane, address)};
  const sim_allocation *allocation =
      sim_is_device_address(address) ? sim_nearest_allocation(warp->run->context, address) : NULL;
  if (allocation && allocation->has_notes)
    origin.note = allocation->notes[(address - allocation->base) / SIM_NOTED_BYTES];
  return origin;
}

sim_origin sim_origin_of_bytes(const sim_warp *warp, uint32_t lane, uint64_t address,
                               const void *written, uint32_t bytes) {
  sim_origin first = {0};
  bool found = false;
  for (uint32_t i = 0; i < bytes && !first.computed; i++) {
    if (((const uint8_t *)written)[i] == UINT8_MAX) continue;
    sim_origin origin = sim_read_origin(warp, lane, address + i);
    if (!found || origin.computed) first = origin;
    found = true;
  }
  return first;
}

sim_origin sim_stored_origin(const sim_warp *warp, uint32_t lane, uint64_t address) {
  const sim_instruction *op = warp->op;
  if (warp->fork && sim_is_shared(address)) return *sim_doubt_of(warp);
  if (!warp->inputs_unwritten) return warp->last_read;
  sim_lanes unwritten = 0;
  for (int i = 0; i < op->in_count; i++) unwritten |= warp->marks[op->in[i]].unwritten;
  /* A matrix store takes its data from other lanes. */
  return sim_first_origin(warp, op->in, op->in_count,
                          unwritten >> lane & 1 ? sim_lane_bit(lane) : warp->live);
}

void sim_describe_source(sim_text *text, const sim_warp *warp, sim_origin origin,
                         bool with_offset) {
  const sim_function *function = warp->run->function;
  if (!origin.pc) {
    sim_text_add(text, "a register that was never set");
    return;
  }
  if (origin.never_set) {
    sim_text_add(text, "a register that was never set, read at ");
  } else if (!origin.address && function->code[origin.pc].gather == SIM_GATHER_MASK) {
    sim_text_add(text, "a lane that has exited or is not in the mask, read at ");
  } else if (origin.address) {
    sim_text place;
    sim_text_clear(&place);
    sim_describe_address(&place, warp, origin.address);
    const char *offset = with_offset ? NULL : strstr(place.chars, " at offset");
    sim_text_add(text, "%.*s, read at ",
                 (int)(offset ? (size_t)(offset - place.chars) : place.length), place.chars);
  }
  sim_describe_instruction(text, function, &function->code[origin.pc]);
}

void sim_describe_origin(sim_text *text, const sim_warp *warp, sim_origin origin) {
  sim_text_add(text, "; it comes from ");
  sim_describe_source(text, warp, origin, true);
  if (origin.note) sim_add_note(text, warp->run->context, origin.note);
}

void sim_describe_branch(sim_text *text, const sim_warp *warp, uint32_t pc) {
  const sim_instruction *op = &warp->run->function->code[pc];
  sim_text_add(text, "%s at ",
               op->guard && sim_transfer_of(op) != SIM_BRANCHES ? "the guard" : "a branch");
  sim_describe_instruction(text, warp->run->function, op);
}

void sim_unwritten_fault(sim_warp *warp, uint32_t lane, sim_origin origin,
                         const char *destination) {
  sim_text *report = sim_begin_report(warp, lane);
  if (origin.stale) {
    const sim_function *function = warp->run->function;
    sim_text_add(report,
                 "a stale value reaches %s; it is a compare-and-swap loop's first guess, from ",
                 destination);
    sim_describe_instruction(report, function, &function->code[origin.pc]);
    sim_text_add(report, ", which raced with another thread's update: use what the swap returns");
    sim_unwind(warp->worker, SIM_RACE);
  }
  sim_text_add(report, "an unwritten value reaches %s", destination);
  if (origin.branch) {
    sim_text_add(report, ", by way of ");
    sim_describe_branch(report, warp, origin.branch);
  }
  sim_describe_origin(report, warp, origin);
  if (origin.address) warp->worker->early_reader = warp;
  sim_unwind(warp->worker, SIM_UNINITIALIZED);
}

void sim_unwritten_store(sim_warp *warp, uint32_t lane, sim_origin origin, uint64_t address) {
  sim_text destination;
  sim_text_clear(&destination);
  sim_describe_address(&destination, warp, address);
  sim_unwritten_fault(warp, lane, origin, destination.chars);
}
