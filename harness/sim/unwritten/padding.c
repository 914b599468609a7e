#include "harness/sim/unwritten/padding.h"

#include "harness/sim/checks/global.h"
#include "harness/sim/context/notes.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/from_host.h"
#include "harness/sim/unwritten/unwritten.h"

/* A compiler may copy a struct in several stores, in any order, and some may hold only padding.
 * Such a store waits for one with data this close to it, among this many of its warp's stores.
 * In a struct that may have whole members unused, the data may be further off. */
enum { NEAR_BYTES = 16, NEAR_OWN_BYTES = 64, RECENT_STORES = 32, MANY_PIECES = 8 };

typedef struct {
  uint32_t pc, bytes;
  sim_lanes with_data, waiting, own;
  uint64_t addresses[SIM_LANES];
} recent_store;

struct sim_recent_stores {
  uint64_t count;
  bool any_waited;
  recent_store stores[RECENT_STORES];
  sim_origin origins[RECENT_STORES][SIM_LANES]; /* of the waiting lanes */
};

struct sim_note_cache {
  uint32_t origin_pc;
  uint16_t note;
  uint8_t members;
};

static bool is_local(sim_origin origin) { return origin.address >> SIM_WINDOW_SHIFT == SIM_LOCAL; }

/* A register that was never set may be a struct's member. */
static bool is_never_set(sim_origin origin) { return !origin.pc || origin.never_set; }
static bool is_own(sim_origin origin) { return is_never_set(origin) || is_local(origin); }
/* Those of a thread's own struct may be unused, and so may the end of an array of characters. */
static bool may_lack_members(sim_origin origin) { return is_own(origin) || origin.members & 1; }

static bool has_data(const sim_piece *piece, uint32_t bytes, sim_origin origin) {
  const uint8_t *written = (const uint8_t *)piece->written;
  for (uint32_t i = 0; i < bytes; i++) {
    if (written[i] == UINT8_MAX || (written[i] && is_local(origin))) return true;
  }
  return false;
}

/* Only bit-fields write part of a byte, and they fill it from below. */
static bool is_copied(const sim_piece *piece, uint32_t bytes, sim_origin origin) {
  const uint8_t *written = (const uint8_t *)piece->written;
  for (uint32_t i = 0; i < bytes && !origin.note; i++) {
    if (written[i] & (written[i] + 1)) return false;
  }
  return !origin.computed;
}

/* Some bits of a word are set, and the others go back where they were. */
static bool is_put_back(uint64_t address, uint32_t bytes, sim_origin origin) {
  return !origin.computed && origin.address - address < bytes;
}

/* Code on vectors of three computes with the unused fourth part too, and stores the result in the
 * place that the part had in global memory. Under -G that is a store of its own. */
static bool is_fourth_part(const sim_instruction *op, uint64_t address, const sim_piece *piece,
                           sim_origin origin) {
  static const uint32_t three_of_four[] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, 0};
  const size_t first = address % SIM_CELL_BYTES / sizeof *three_of_four;
  return origin.computed && !origin.branch && !origin.stale && sim_is_global(origin.address) &&
         origin.address % SIM_CELL_BYTES == 3 * sizeof *three_of_four && sim_is_store(op) &&
         sim_bits(op->type) == 32 && first + op->count == SIM_COUNT(three_of_four) &&
         memcmp(piece->written, three_of_four + first, op->count * sizeof *three_of_four) == 0;
}

static bool is_past_a_filled_part(const sim_warp *warp, sim_origin origin) {
  const sim_allocation *source = sim_is_device_address(origin.address)
                                     ? sim_nearest_allocation(warp->run->context, origin.address)
                                     : NULL;
  return source && !source->is_heap && source->use == SIM_ONLY_READ &&
         (source->page_written[0] || source->written[0]);
}

/* The host's structs may have long unused parts, such as the rest of a string. Its stores are not
 * seen, so nothing tells those from missing elements. */
static bool is_left_by_host(const sim_warp *warp, sim_origin origin) {
  if (origin.computed || !sim_is_global(origin.address)) return false;
  const sim_allocation *source = sim_nearest_allocation(warp->run->context, origin.address);
  return source && sim_is_begun_by_host(source);
}

/* Padding has no floating-point type. */
static bool is_missing_element(const sim_instruction *op, sim_origin origin) {
  return sim_is_float(op->type) && !is_own(origin);
}

static sim_evidence evidence_among(uint32_t pieces, sim_origin origin) {
  if (!pieces) return SIM_ALL_ALIKE;
  return pieces < MANY_PIECES || is_own(origin) ? SIM_AMONG_FEW : SIM_AMONG_MANY;
}

/* It returns only if the kernel may be moving a whole buffer that is partly filled. */
static void refuse_as_padding(sim_warp *warp, uint32_t lane, sim_origin origin, uint64_t address) {
  if (origin.computed || !is_past_a_filled_part(warp, origin))
    sim_unwritten_store(warp, lane, origin, address);
  if (sim_hazard_is_known(warp, SIM_UNINITIALIZED)) return;
  sim_text source;
  sim_text_clear(&source);
  sim_describe_origin(&source, warp, origin);
  sim_hazard(warp, lane, SIM_UNINITIALIZED, "it copies an unwritten part of a buffer%s",
             source.chars);
}

/* An instruction that stores again and again walks an array, unless it copies byte by byte. */
static bool may_share_a_struct(const sim_warp *warp, const recent_store *a, const recent_store *b) {
  const sim_instruction *op = &warp->run->function->code[a->pc];
  return a->pc != b->pc || a->bytes == 1 || op->count * sim_bytes(op->type) > a->bytes;
}

static void excuse(const sim_warp *warp, recent_store *store, const recent_store *other) {
  if (!store->waiting || !may_share_a_struct(warp, store, other)) return;
  SIM_EACH_LANE(lane, store->waiting & other->with_data) {
    uint64_t address = store->addresses[lane];
    uint64_t data = other->addresses[lane];
    uint32_t near = store->own >> lane & 1 ? NEAR_OWN_BYTES : NEAR_BYTES;
    if (address >= data + other->bytes + near || data >= address + store->bytes + near) continue;
    store->waiting &= ~sim_lane_bit(lane);
    store->with_data |= store->own & sim_lane_bit(lane); /* the struct goes on from here */
  }
}

static void require_excused(sim_warp *warp, size_t index, sim_lanes lanes) {
  recent_store *store = &warp->recent_stores->stores[index];
  const sim_instruction *running = warp->op;
  SIM_EACH_LANE(lane, store->waiting & lanes) {
    const uint64_t address = store->addresses[lane];
    warp->op = &warp->run->function->code[store->pc];
    refuse_as_padding(warp, lane, warp->recent_stores->origins[index][lane], address);
    const sim_allocation *target = sim_nearest_allocation(warp->run->context, address);
    uint16_t *note = &target->notes[(address - target->base) / SIM_NOTED_BYTES];
    __atomic_fetch_or(note, sim_with_evidence(0, SIM_NO_PADDING), __ATOMIC_RELAXED);
  }
  store->waiting &= ~lanes;
  warp->op = running;
}

static uint64_t oldest(const sim_recent_stores *recent) {
  return recent->count > RECENT_STORES ? recent->count - RECENT_STORES : 0;
}

static size_t remember(sim_warp *warp, const sim_request *request) {
  if (!warp->recent_stores) {
    warp->recent_stores = sim_worker_allocate(warp->worker, sizeof *warp->recent_stores);
    warp->recent_stores->count = 0;
    warp->recent_stores->any_waited = false;
  }
  sim_recent_stores *recent = warp->recent_stores;
  size_t index = recent->count % RECENT_STORES;
  if (recent->count++ >= RECENT_STORES) require_excused(warp, index, SIM_ALL_LANES);
  recent_store *store = &recent->stores[index];
  store->pc = sim_current_pc(warp);
  store->bytes = request->bytes;
  store->with_data = request->global;
  store->waiting = store->own = 0;
  memcpy(store->addresses, request->addresses, sizeof store->addresses);
  return index;
}

void sim_check_global_stores(sim_warp *warp, const sim_request *request, sim_lanes spoiled) {
  size_t index = remember(warp, request);
  sim_recent_stores *recent = warp->recent_stores;
  recent_store *store = &recent->stores[index];
  SIM_EACH_LANE(lane, spoiled & request->global) {
    const sim_piece *piece = &request->pieces[lane];
    uint64_t address = request->addresses[lane];
    sim_origin origin = sim_stored_origin(warp, lane, address);
    warp->evidence[lane] = evidence_among(__builtin_popcount(request->global & ~spoiled), origin);
    if (sim_is_store(warp->op) && is_put_back(address, request->bytes, origin)) continue;
    const bool is_fourth =
        warp->evidence[lane] == SIM_ALL_ALIKE && is_fourth_part(warp->op, address, piece, origin);
    if (!is_fourth && (!sim_is_store(warp->op) || !is_copied(piece, request->bytes, origin)))
      sim_unwritten_store(warp, lane, origin, address);
    if (is_left_by_host(warp, origin)) {
      warp->evidence[lane] = SIM_ALL_ALIKE;
      continue;
    }
    if (has_data(piece, request->bytes, origin)) continue;
    store->with_data &= ~sim_lane_bit(lane);
    if (!is_fourth && origin.note) continue; /* it was taken for padding before */
    if (!is_fourth && is_missing_element(warp->op, origin)) {
      refuse_as_padding(warp, lane, origin, address);
      warp->evidence[lane] = SIM_NO_PADDING;
      continue;
    }
    if (may_lack_members(origin)) store->own |= sim_lane_bit(lane);
    store->waiting |= sim_lane_bit(lane);
    recent->origins[index][lane] = origin;
    recent->any_waited = true;
  }
  for (uint64_t i = oldest(recent); recent->any_waited && i + 1 < recent->count; i++) {
    excuse(warp, store, &recent->stores[i % RECENT_STORES]);
    excuse(warp, &recent->stores[i % RECENT_STORES], store);
  }
}

void sim_check_global_copy(sim_warp *warp, uint32_t lane, uint64_t address, const sim_piece *piece,
                           uint32_t bytes, uint32_t earlier) {
  sim_origin origin = warp->last_read;
  warp->evidence[lane] = evidence_among(earlier, origin);
  if (!is_copied(piece, bytes, origin) || !(origin.note || has_data(piece, bytes, origin)))
    sim_unwritten_store(warp, lane, origin, address);
}

void sim_settle_stores(sim_warp *warp, sim_lanes lanes) {
  sim_recent_stores *recent = warp->recent_stores;
  for (uint64_t i = oldest(recent); recent->any_waited && i < recent->count; i++)
    require_excused(warp, i % RECENT_STORES, lanes);
  if (lanes != warp->live) return;
  recent->count = 0;
  recent->any_waited = false;
}

/* It leaves the offset out, so that it holds for every thread. */
static uint16_t note_for(sim_warp *warp, sim_origin origin) {
  sim_worker *worker = warp->worker;
  const sim_function *function = warp->run->function;
  if (!worker->notes) {
    worker->notes = sim_worker_allocate_zeroed(worker, function->length * sizeof *worker->notes);
  }
  struct sim_note_cache *cached = &worker->notes[sim_current_pc(warp)];
  if (cached->note && cached->origin_pc == origin.pc && cached->members == origin.members)
    return cached->note;
  sim_text text;
  sim_text_clear(&text);
  sim_text_add(&text, "kernel %.200s copied it to global memory at ", function->name);
  sim_describe_instruction(&text, function, warp->op);
  sim_text_add(&text, ", from ");
  sim_describe_source(&text, warp, origin, false);
  const sim_note note = {text.chars, function->symbol, sim_suppressions_naming(warp, warp->op),
                         origin.members, is_never_set(origin) && !sim_is_float(warp->op->type)};
  *cached =
      (struct sim_note_cache){origin.pc, sim_intern_note(warp->run->context, note), origin.members};
  if (!cached->note) sim_out_of_memory(worker);
  return cached->note;
}

static bool lacks_a_float(const sim_instruction *op, const sim_piece *piece, uint32_t bytes) {
  static const uint64_t none = 0;
  if (!sim_is_store(op) || !sim_is_float(op->type)) return false;
  for (uint32_t at = 0; at < bytes; at += sim_bytes(op->type)) {
    if (memcmp((const uint8_t *)piece->written + at, &none, sim_bytes(op->type)) == 0) return true;
  }
  return false;
}

/* A later copy may pick structs out or mix them with others, so it adds nothing against them. */
static sim_evidence weigh(const sim_warp *warp, uint32_t lane, sim_origin origin) {
  const sim_evidence before = sim_evidence_of(origin.note);
  const sim_evidence now = origin.computed ? SIM_NO_PADDING : warp->evidence[lane];
  if (!origin.note || now == SIM_NO_PADDING) return now;
  return before == SIM_NO_PADDING || before < now ? before : now;
}

uint8_t *sim_accept_unwritten(sim_warp *warp, const sim_access *access, uint64_t address,
                              sim_piece *piece, uint32_t bytes) {
  sim_origin origin = sim_stored_origin(warp, access->lane, address);
  if (sim_is_global(address) && is_fourth_part(warp->op, address, piece, origin))
    origin =
        (sim_origin){.address = origin.address, .pc = origin.pc}; /* a new gap, with no members */
  origin.computed |= access->record.flags & SIM_ACCESS_ATOMIC && !sim_is_store(warp->op);
  for (size_t i = 0; i < SIM_COUNT(piece->data); i++) piece->data[i] |= ~piece->written[i];
  if (!sim_is_global(address)) {
    sim_keep_origin(warp, access->lane, address, piece->written, bytes, origin);
    return NULL;
  }
  sim_allocation *allocation = sim_nearest_allocation(warp->run->context, address);
  uint64_t offset = address - allocation->base;
  if (lacks_a_float(warp->op, piece, bytes)) origin.members = 0; /* padding has no type */
  const uint16_t note = origin.note ?: note_for(warp, origin);
  allocation->notes[offset / SIM_NOTED_BYTES] =
      sim_with_evidence(note, weigh(warp, access->lane, origin));
  allocation->has_notes = true;
  sim_track_each_byte(allocation, offset);
  return allocation->written + offset;
}
