#include "harness/sim/machine/memory.h"

#include <emmintrin.h>

#include "harness/sim/calls/stack.h"
#include "harness/sim/checks/global.h"
#include "harness/sim/checks/overlap.h"
#include "harness/sim/checks/proxy.h"
#include "harness/sim/checks/remote.h"
#include "harness/sim/context/heap.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/streams/races.h"
#include "harness/sim/unwritten/from_host.h"
#include "harness/sim/unwritten/padding.h"
#include "harness/sim/unwritten/unwritten.h"

/* Where some bytes are. `written` is NULL if they all are, and `cell` if nothing can race. `data`
 * is NULL if lanes side by side would fault: each then tries by itself, so the right one is named.
 */
typedef struct {
  uint8_t *data, *written;
  sim_history *history;
  sim_cell *cell;
  const sim_allocation *on_host; /* if it is managed or pinned memory */
} place;

static _Noreturn void out_of_bounds(sim_warp *warp, uint32_t lane, uint64_t address, uint32_t bytes,
                                    bool writes) {
  sim_text *report = sim_begin_report(warp, lane);
  sim_text_add(report, "out-of-bounds %s of %u bytes: ", writes ? "write" : "read", bytes);
  sim_describe_address(report, warp, address);
  sim_unwind(warp->worker, SIM_OUT_OF_BOUNDS);
}

static _Noreturn void read_only(sim_warp *warp, uint32_t lane, uint64_t address) {
  sim_text *report = sim_begin_report(warp, lane);
  sim_text_add(report, "write to read-only memory: ");
  sim_describe_address(report, warp, address);
  sim_unwind(warp->worker, SIM_OUT_OF_BOUNDS);
}

uint8_t *sim_local_bytes(const sim_warp *warp, uint32_t lane, uint32_t offset) {
  return warp->local + 2 * (size_t)lane * warp->local_bytes + offset;
}

SIM_INLINE uint16_t cell_bytes(uint64_t address, uint32_t bytes) {
  return (uint16_t)(((1U << bytes) - 1) << address % SIM_CELL_BYTES);
}

/* Returns the block whose shared memory `offset` is in, and takes its rank off. */
static sim_block *find_owner(sim_warp *warp, const sim_access *access, uint32_t *offset) {
  uint32_t rank = sim_marked_rank(*offset);
  if (warp->run->blocks == 1 || rank >= warp->run->blocks) return warp->block;
  sim_block *owner = &warp->cluster->blocks[rank];
  if (owner != warp->block)
    sim_note_remote_access(warp, access, sim_window(SIM_SHARED) | *offset, owner);
  *offset = sim_shared_offset(*offset);
  return owner;
}

SIM_INLINE place locate_shared(sim_warp *warp, const sim_access *access, uint64_t address,
                               uint32_t bytes, bool writes) {
  sim_cluster *cluster = warp->cluster;
  uint32_t offset = (uint32_t)address;
  const sim_block *owner =
      offset >> SIM_RANK_SHIFT ? find_owner(warp, access, &offset) : warp->block;
  uint32_t index = offset / SIM_CELL_BYTES;
  if (index >= warp->run->shared_cells ||
      (cell_bytes(address, bytes) & ~warp->run->declared_bytes[index])) {
    if (access->record.lane_bytes) return (place){0};
    out_of_bounds(warp, access->lane, address, bytes, writes);
  }
  index += owner->rank * warp->run->shared_cells;
  size_t at = (size_t)index * SIM_CELL_BYTES + offset % SIM_CELL_BYTES;
  sim_cell *cell = &cluster->history.cells[index];
  if (cell->generation != cluster->generation) {
    *cell = (sim_cell){.generation = cluster->generation};
    memset(cluster->shared + (size_t)index * SIM_CELL_BYTES, 0, SIM_CELL_BYTES);
    /* The reserved part starts as zeros. */
    memset(cluster->shared_written + (size_t)index * SIM_CELL_BYTES,
           offset < SIM_SHARED_BASE ? UINT8_MAX : 0, SIM_CELL_BYTES);
  }
  return (place){cluster->shared + at, cluster->shared_written + at, &cluster->history, cell, NULL};
}

SIM_INLINE place locate_global(sim_warp *warp, const sim_access *access, uint64_t address,
                               uint32_t bytes, bool writes) {
  const sim_context *context = warp->run->context;
  if (__builtin_expect(context->work != NULL, 0) && !writes) /* a write is checked with its value */
    sim_check_other_streams(warp, access, address, bytes, false, NULL);
  uint64_t index = sim_allocation_index(address);
  sim_allocation *allocation = index < context->allocation_count
                                   ? context->allocations[index]
                                   : sim_nearest_allocation(context, address);
  uint64_t offset = allocation ? address - allocation->base : 0;
  if (!allocation || offset >= allocation->bytes || offset + bytes > allocation->bytes ||
      (__builtin_expect(allocation->is_heap, 0) &&
       !sim_heap_holds(context->heap, address, bytes))) {
    if (access->record.lane_bytes) return (place){0};
    out_of_bounds(warp, access->lane, address, bytes, writes);
  }
  if (writes && allocation->read_only) read_only(warp, access->lane, address);
  if (__builtin_expect(warp->run->overlaps, 0))
    sim_note_overlap(warp, access, address, bytes, writes);
  place found = {
      allocation->data + offset,
      allocation->page_written[offset / SIM_PAGE_BYTES] ? NULL : allocation->written + offset, NULL,
      NULL, allocation->on_host ? allocation : NULL};
  unsigned use = atomic_load_explicit(&allocation->use, memory_order_relaxed);
  if (use == SIM_ONLY_READ && !writes) return found;
  if (use != SIM_WATCHED && !sim_begin_using(warp->worker, allocation, writes)) return found;
  sim_page *page = warp->worker->page;
  if (!page || page->allocation != allocation || offset - page->offset >= SIM_PAGE_BYTES ||
      (writes && !page->saved)) {
    page = sim_enter_page(warp->worker, allocation, offset, writes);
  }
  found.history = &page->history;
  found.cell = &page->cells[offset % SIM_PAGE_BYTES / SIM_CELL_BYTES];
  return found;
}

static place locate_private(sim_warp *warp, uint32_t lane, uint64_t address, uint32_t bytes,
                            bool writes) {
  uint64_t end = (uint32_t)address + (uint64_t)bytes;
  if (address >> SIM_WINDOW_SHIFT == SIM_PARAM && end <= warp->run->function->parameter_bytes) {
    if (writes) read_only(warp, lane, address);
    return (place){.data = warp->run->call->parameters + (uint32_t)address};
  }
  const sim_routine *routine = sim_current_routine(warp, lane);
  uint32_t limit = warp->slots[SIM_SLOT_FRAME][lane] +
                   (warp->op->space == SIM_FRAME ? routine->frame_bytes : routine->local_bytes);
  bool fits = end <= limit;
  if (warp->stack_blocks[lane]) fits = sim_stack_holds(warp, lane, (uint32_t)address, end, fits);
  if (address >> SIM_WINDOW_SHIFT != SIM_LOCAL || !fits)
    out_of_bounds(warp, lane, address, bytes, writes);
  uint8_t *data = sim_local_bytes(warp, lane, (uint32_t)address);
  return (place){.data = data, .written = data + warp->local_bytes};
}

SIM_INLINE place locate(sim_warp *warp, const sim_access *access, uint64_t address, uint32_t bytes,
                        bool writes) {
  if (sim_is_shared(address)) return locate_shared(warp, access, address, bytes, writes);
  if (sim_is_global(address)) return locate_global(warp, access, address, bytes, writes);
  return locate_private(warp, access->lane, address, bytes, writes);
}

/* Bytes past the end read as zero. */
SIM_INLINE __m128i load_bytes(const void *source, uint32_t bytes) {
  uint64_t words[2] = {0, 0};
  switch (bytes) {
    case 16: return _mm_loadu_si128(source);
    case 8: return _mm_loadu_si64(source);
    case 4: memcpy(words, source, 4); return _mm_cvtsi32_si128((int)words[0]);
    case 2: memcpy(words, source, 2); return _mm_cvtsi32_si128((int)words[0]);
    case 1: return _mm_cvtsi32_si128(*(const uint8_t *)source);
    default: return _mm_loadu_si128(memcpy(words, source, bytes));
  }
}

SIM_INLINE void store_bytes(void *target, const void *source, uint32_t bytes) {
  switch (bytes) {
    case 16: memcpy(target, source, 16); break;
    case 8: memcpy(target, source, 8); break;
    case 4: memcpy(target, source, 4); break;
    case 2: memcpy(target, source, 2); break;
    default: memcpy(target, source, bytes);
  }
}

SIM_INLINE unsigned differing_bytes(__m128i a, __m128i b, uint32_t bytes) {
  return ~(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(a, b)) & ((1U << bytes) - 1);
}

SIM_INLINE bool is_written(const sim_piece *piece, uint32_t bytes) {
  return !differing_bytes(load_bytes(piece->written, bytes), _mm_set1_epi8(-1), bytes);
}

bool sim_piece_is_written(const sim_piece *piece, uint32_t bytes) {
  return is_written(piece, bytes);
}

SIM_INLINE bool fetch(place at, uint32_t bytes, sim_piece *piece) {
  __m128i ones = _mm_set1_epi8(-1);
  __m128i written = at.written ? load_bytes(at.written, bytes) : ones;
  _mm_store_si128((__m128i *)piece->data, load_bytes(at.data, bytes));
  _mm_store_si128((__m128i *)piece->written, written);
  return !differing_bytes(written, ones, bytes);
}

/* A copy or an atomic will store what it reads, so this keeps the origin of unwritten bits. */
SIM_INLINE bool fetch_with_origin(sim_warp *warp, const sim_access *access, uint64_t address,
                                  place at, uint32_t bytes, sim_piece *piece) {
  if (__builtin_expect(fetch(at, bytes, piece) && !at.on_host, 1)) return true;
  if (at.on_host) sim_find_pattern(at.on_host, address - at.on_host->base, bytes, piece);
  if (is_written(piece, bytes)) return true;
  warp->last_read = sim_origin_of_bytes(warp, access->lane, address, piece->written, bytes);
  return false;
}

SIM_INLINE bool read_piece(sim_warp *warp, const sim_access *access, uint64_t address,
                           uint32_t bytes, sim_piece *piece) {
  place at = locate(warp, access, address, bytes, false);
  sim_conflict conflict;
  if (at.cell &&
      !sim_note_read(warp, at.history, at.cell, access, cell_bytes(address, bytes), &conflict) &&
      !sim_excuse_read(warp, access, address, &conflict)) {
    sim_report_conflict(warp, access, address - address % SIM_CELL_BYTES, &conflict);
  }
  if ((access->record.flags & SIM_ACCESS_NEEDS_FENCE) && at.cell)
    sim_check_proxy(warp, at.history, at.cell, access, address, cell_bytes(address, bytes));
  return fetch_with_origin(warp, access, address, at, bytes, piece);
}

/* Returns false, having changed nothing, if lanes side by side must each try by themselves. */
SIM_INLINE bool write_piece(sim_warp *warp, const sim_access *access, uint64_t address,
                            uint32_t bytes, const sim_piece *piece) {
  if (sim_is_global(address) && __builtin_expect(warp->run->context->work != NULL, 0))
    sim_check_other_streams(warp, access, address, bytes, true, piece->data);
  place at = locate(warp, access, address, bytes, true);
  if (!at.data) return false;
  sim_piece filled;
  if (__builtin_expect(!is_written(piece, bytes), 0)) {
    if (access->record.lane_bytes) return false;
    filled = *piece;
    piece = &filled;
    uint8_t *written = sim_accept_unwritten(warp, access, address, &filled, bytes);
    if (sim_is_global(address)) at.written = written;
  }
  if (at.cell) {
    __m128i written = load_bytes(piece->written, bytes);
    __m128i difference = _mm_and_si128(
        _mm_xor_si128(load_bytes(at.data, bytes), load_bytes(piece->data, bytes)), written);
    if (at.written)
      difference = _mm_or_si128(difference, _mm_xor_si128(load_bytes(at.written, bytes), written));
    uint16_t changed = (uint16_t)(differing_bytes(difference, _mm_setzero_si128(), bytes)
                                  << address % SIM_CELL_BYTES);
    if (access->record.flags & SIM_ACCESS_NEEDS_FENCE)
      sim_check_proxy(warp, at.history, at.cell, access, address, cell_bytes(address, bytes));
    sim_conflict conflict;
    while (!sim_note_write(warp, at.history, at.cell, access, cell_bytes(address, bytes), changed,
                           &conflict)) {
      if (access->record.lane_bytes) return false;
      if (!sim_excuse_write(warp, access, address, &conflict, at.history, at.cell))
        sim_report_conflict(warp, access, address - address % SIM_CELL_BYTES, &conflict);
    }
    if (changed) warp->cluster->progressed = true;
  }
  store_bytes(at.data, piece->data, bytes);
  if (at.written) store_bytes(at.written, piece->written, bytes);
  return true;
}

bool sim_read_piece(sim_warp *warp, const sim_access *access, uint64_t address, uint32_t bytes,
                    sim_piece *piece) {
  warp->worker->extra_work += SIM_PIECE_WORK;
  return read_piece(warp, access, address, bytes, piece);
}

void sim_write_piece(sim_warp *warp, const sim_access *access, uint64_t address, uint32_t bytes,
                     const sim_piece *piece) {
  warp->worker->extra_work += 2 * SIM_PIECE_WORK;
  write_piece(warp, access, address, bytes, piece);
}

bool sim_peek_piece(sim_warp *warp, const sim_access *access, uint64_t address, uint32_t bytes,
                    sim_piece *piece) {
  if (sim_is_global(address) && warp->run->context->work)
    sim_check_other_streams(warp, access, address, bytes, true, NULL);
  return fetch_with_origin(warp, access, address, locate(warp, access, address, bytes, true), bytes,
                           piece);
}

SIM_INLINE bool know_the_same(const sim_warp *warp, uint32_t a, uint32_t b) {
  return sim_same_view(&warp->views[a], &warp->views[b]);
}

/* Neighbours that read one address with the same knowledge are checked and recorded together. */
SIM_INLINE sim_lanes lanes_reading_along(const sim_warp *warp, const sim_request *request,
                                         uint32_t first) {
  sim_lanes lanes = sim_lane_bit(first);
  uint64_t address = request->addresses[first];
  for (uint32_t lane = first + 1; lane < SIM_LANES && request->addresses[lane] == address; lane++) {
    if (!(request->lanes >> lane & 1) || address >> SIM_WINDOW_SHIFT == SIM_LOCAL ||
        !know_the_same(warp, lane, first))
      break;
    lanes |= sim_lane_bit(lane);
  }
  return lanes;
}

/* So are those that fill a cell side by side. Returns whether the access is now theirs. */
SIM_INLINE bool join_side_by_side(const sim_warp *warp, sim_request *request, uint32_t first,
                                  uint32_t bytes) {
  uint32_t count = SIM_CELL_BYTES / bytes;
  uint64_t address = request->addresses[first];
  uint64_t lanes = sim_low_bits(count) << first;
  if (count == 1 || address % SIM_CELL_BYTES || (lanes & ~(uint64_t)request->lanes)) return false;
  if (!sim_is_global(address) &&
      (!sim_is_shared(address) || sim_rank_of(warp, address) != warp->block->rank))
    return false;
  for (uint32_t i = 1; i < count; i++) {
    if (request->addresses[first + i] != address + i * bytes ||
        !know_the_same(warp, first + i, first))
      return false;
  }
  request->access.record.lanes = (sim_lanes)lanes;
  request->access.record.lane_bytes = (uint8_t)bytes;
  request->access.own = 0;
  return true;
}

SIM_INLINE void give_access(sim_request *request, sim_lanes lanes) {
  if (request->collective) return;
  request->access.record.lanes = lanes;
  request->access.record.lane_bytes = 0;
  request->access.own = lanes & (lanes - 1) ? 0 : lanes;
}

/* Anything unusual, an unwritten byte included, is left to the lanes one by one. */
SIM_INLINE bool load_side_by_side(sim_warp *warp, sim_request *request, uint32_t first,
                                  uint32_t bytes) {
  if (!join_side_by_side(warp, request, first, bytes)) return false;
  place at = locate(warp, &request->access, request->addresses[first], SIM_CELL_BYTES, false);
  sim_conflict conflict;
  if (!at.data || at.on_host ||
      (at.written &&
       differing_bytes(load_bytes(at.written, SIM_CELL_BYTES), _mm_set1_epi8(-1), SIM_CELL_BYTES)))
    return false;
  if (at.cell && !sim_note_read(warp, at.history, at.cell, &request->access, UINT16_MAX, &conflict))
    return false;
  for (uint32_t i = 0; i < SIM_CELL_BYTES / bytes; i++)
    fetch((place){.data = at.data + i * bytes}, bytes, &request->pieces[first + i]);
  return true;
}

SIM_INLINE sim_lanes load_lanes(sim_warp *warp, sim_request *request, uint32_t bytes) {
  sim_access *access = &request->access;
  sim_lanes unwritten = 0;
  for (sim_lanes rest = request->lanes, group = 0; rest; rest &= ~group) {
    uint32_t first = access->lane = sim_first_lane(rest);
    if (load_side_by_side(warp, request, first, bytes)) {
      group = access->record.lanes;
      continue;
    }
    group = lanes_reading_along(warp, request, first);
    give_access(request, group);
    if (!read_piece(warp, access, request->addresses[first], bytes, &request->pieces[first]))
      unwritten |= group;
    SIM_EACH_LANE(lane, group & (group - 1)) request->pieces[lane] = request->pieces[first];
  }
  return unwritten;
}

SIM_INLINE bool store_side_by_side(sim_warp *warp, sim_request *request, uint32_t first,
                                   uint32_t bytes) {
  if (!join_side_by_side(warp, request, first, bytes)) return false;
  sim_piece cell;
  for (uint32_t i = 0; i < SIM_CELL_BYTES / bytes; i++) {
    store_bytes((uint8_t *)cell.data + i * bytes, request->pieces[first + i].data, bytes);
    store_bytes((uint8_t *)cell.written + i * bytes, request->pieces[first + i].written, bytes);
  }
  return write_piece(warp, &request->access, request->addresses[first], SIM_CELL_BYTES, &cell);
}

SIM_INLINE void store_lanes(sim_warp *warp, sim_request *request, uint32_t bytes) {
  for (sim_lanes rest = request->lanes, group = 0; rest; rest &= ~group) {
    uint32_t first = request->access.lane = sim_first_lane(rest);
    if (store_side_by_side(warp, request, first, bytes)) {
      group = request->access.record.lanes;
      continue;
    }
    group = sim_lane_bit(first);
    give_access(request, group);
    write_piece(warp, &request->access, request->addresses[first], bytes, &request->pieces[first]);
  }
}

/* The commonest sizes get their own copies of the loops. */
sim_lanes sim_load(sim_warp *warp, sim_request *request) {
  uint32_t bytes = request->bytes;
  sim_lanes unwritten = bytes == 16  ? load_lanes(warp, request, 16)
                        : bytes == 4 ? load_lanes(warp, request, 4)
                                     : load_lanes(warp, request, bytes);
  sim_leave_page(warp->worker);
  return unwritten;
}

void sim_store(sim_warp *warp, sim_request *request) {
  switch (request->bytes) {
    case 16: store_lanes(warp, request, 16); break;
    case 4: store_lanes(warp, request, 4); break;
    default: store_lanes(warp, request, request->bytes);
  }
  sim_leave_page(warp->worker);
}
