#include "harness/sim/unwritten/padding.h"

#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/unwritten.h"

/* A compiler may copy a struct in several stores, in any order, and some may hold only padding.
 * Such a store waits for one with data this close to it, among this many of its warp's stores. */
enum { NEAR_BYTES = 16, RECENT_STORES = 32 };

typedef struct {
  uint32_t pc, bytes;
  sim_lanes with_data, waiting;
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
};

static bool has_data(const sim_piece *piece, uint32_t bytes) {
  return memchr(piece->written, UINT8_MAX, bytes);
}

static bool is_copied(const sim_piece *piece, uint32_t bytes, sim_origin origin) {
  const uint8_t *written = (const uint8_t *)piece->written;
  for (uint32_t i = 0; i < bytes; i++) {
    if (written[i] && written[i] != UINT8_MAX) return false;
  }
  return !origin.computed;
}

/* Padding has no floating-point type. A register that was never set may be a struct's member. */
static bool is_missing_element(const sim_instruction *op, sim_origin origin) {
  return sim_is_float(op->type) && origin.pc;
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
    if (address < data + other->bytes + NEAR_BYTES && data < address + store->bytes + NEAR_BYTES)
      store->waiting &= ~sim_lane_bit(lane);
  }
}

static void require_excused(sim_warp *warp, size_t index, sim_lanes lanes) {
  const recent_store *store = &warp->recent_stores->stores[index];
  if (!(store->waiting & lanes)) return;
  uint32_t lane = sim_first_lane(store->waiting & lanes);
  warp->op = &warp->run->function->code[store->pc];
  sim_unwritten_store(warp, lane, warp->recent_stores->origins[index][lane],
                      store->addresses[lane]);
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
  store->waiting = 0;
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
    if (!sim_is_store(warp->op) || !is_copied(piece, request->bytes, origin))
      sim_unwritten_store(warp, lane, origin, address);
    if (has_data(piece, request->bytes)) continue;
    store->with_data &= ~sim_lane_bit(lane);
    if (origin.note) continue; /* it was taken for padding before */
    if (is_missing_element(warp->op, origin)) sim_unwritten_store(warp, lane, origin, address);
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
                           uint32_t bytes) {
  sim_origin origin = warp->last_read;
  if (!is_copied(piece, bytes, origin) || !(origin.note || has_data(piece, bytes)))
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
    size_t bytes = function->length * sizeof *worker->notes;
    worker->notes = memset(sim_worker_allocate(worker, bytes), 0, bytes);
  }
  struct sim_note_cache *cached = &worker->notes[sim_current_pc(warp)];
  if (cached->note && cached->origin_pc == origin.pc) return cached->note;
  sim_text text;
  sim_text_clear(&text);
  sim_text_add(&text, "kernel %.200s copied it to global memory at ", function->name);
  sim_describe_instruction(&text, function, warp->op);
  sim_text_add(&text, ", from ");
  sim_describe_source(&text, warp, origin, false);
  *cached = (struct sim_note_cache){origin.pc, sim_intern_note(warp->run->context, text.chars)};
  if (!cached->note) sim_out_of_memory(worker);
  return cached->note;
}

uint8_t *sim_accept_unwritten(sim_warp *warp, const sim_access *access, uint64_t address,
                              sim_piece *piece, uint32_t bytes) {
  sim_origin origin = sim_stored_origin(warp, access->lane, address);
  origin.computed |= access->record.flags & SIM_ACCESS_ATOMIC && !sim_is_store(warp->op);
  for (size_t i = 0; i < SIM_COUNT(piece->data); i++) piece->data[i] |= ~piece->written[i];
  if (!sim_is_global(address)) {
    sim_keep_origin(warp, access->lane, address, piece->written, bytes, origin);
    return NULL;
  }
  sim_allocation *allocation = sim_nearest_allocation(warp->run->context, address);
  if (allocation->on_host) return NULL; /* the host may write there unseen */
  uint64_t offset = address - allocation->base;
  allocation->notes[offset / SIM_NOTED_BYTES] = origin.note ? origin.note : note_for(warp, origin);
  allocation->has_notes = true;
  sim_track_each_byte(allocation, offset);
  return allocation->written + offset;
}
