/* Bulk copies and reductions. As with cp.async, the
 * data moves at once, as the work of an agent that only a wait makes known. */
#include "harness/sim/instructions/bulk.h"

#include <math.h>

#include "harness/sim/unwritten/padding.h"

enum { SECTOR_BYTES = 32 };

uint32_t sim_receivers(sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  return op->multicasts ? sim_multicast_ranks(warp, lane, op->in[op->in_count - 1]) : 1;
}

uint64_t sim_in_receiver(const sim_bulk_copy *copy, uint64_t address) {
  return copy->warp->op->multicasts ? sim_address_in_block(copy->warp->run, address, copy->rank)
                                    : address;
}

/* With .cta_group::2 it may be in either block of the receiver's pair, and a multicast keeps its
 * parity. */
static uint64_t barrier_address(const sim_bulk_copy *copy) {
  sim_warp *warp = copy->warp;
  const sim_instruction *op = warp->op;
  const uint64_t address = sim_operand_address(warp, copy->lane, SIM_SHARED,
                                               op->in + op->in_count - op->multicasts - 2, 2);
  const uint32_t named = sim_rank_of(warp, address);
  const uint32_t free_bit = op->tensor.signals_pair;
  if (free_bit) sim_require_pairs(warp, copy->lane);
  if (op->multicasts)
    return sim_address_in_block(warp->run, address, (copy->rank & ~free_bit) | (named & free_bit));
  const uint32_t receiver =
      sim_rank_of(warp, sim_operand_address(warp, copy->lane, SIM_SHARED, op->in, 0));
  if (named < warp->run->blocks && receiver < warp->run->blocks && (named ^ receiver) & ~free_bit) {
    sim_fault(warp, copy->lane, SIM_TRAP, "it copies to rank %u, but its mbarrier is in rank %u%s",
              receiver, named, free_bit ? ", which is of another pair" : "");
  }
  return address;
}

sim_bulk_copy sim_begin_bulk(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                             uint32_t rank) {
  sim_bulk_copy copy = {
      .warp = warp, .lane = lane, .rank = rank, .reduces = op->strength == SIM_STRONG};
  copy.counts = (int)rank == sim_first_lane(sim_receivers(warp, op, lane));
  const sim_agents *agents = &warp->run->agents;
  if (op->space == SIM_SHARED) {
    copy.barrier = sim_use_mbarrier_for_copy(warp, lane, barrier_address(&copy));
    copy.read = copy.write = sim_copy_access(warp, lane, copy.barrier);
  } else {
    copy.read = sim_agent_access(warp, lane, agents->bulk_read + warp->first_thread + lane,
                                 warp->time, SIM_ACCESS_ASYNC);
    copy.write = sim_agent_access(warp, lane, agents->bulk_write + warp->first_thread + lane,
                                  warp->time, SIM_ACCESS_ASYNC);
    warp->bulk_read_time[lane] = warp->time;
    warp->bulk_read_pc[lane] = sim_current_pc(warp);
    warp->bulk_read_address[lane] =
        (uint32_t)sim_operand_address(warp, lane, SIM_SHARED, op->in + SIM_BULK_SOURCE, 1);
  }
  copy.read.record.flags |= SIM_ACCESS_NEEDS_FENCE;
  copy.write.record.flags |=
      SIM_ACCESS_NEEDS_FENCE | SIM_ACCESS_WRITE | (copy.reduces ? SIM_ACCESS_ATOMIC : 0);
  return copy;
}

void sim_finish_bulk(sim_bulk_copy *copy, uint32_t bytes) {
  sim_leave_page(copy->warp->worker);
  if (copy->barrier) sim_complete_copy(copy->warp, copy->barrier, bytes);
}

static void count_sector(sim_bulk_copy *copy, uint64_t address, uint64_t *counter) {
  if (!copy->counts || !sim_is_global(address) || address / SECTOR_BYTES == copy->last_sector)
    return;
  copy->last_sector = address / SECTOR_BYTES;
  ++*counter;
}

/* To nearest even, with infinities and NaNs left as they are. Triton tests that on cards. */
static void round_to_tf32(sim_piece *piece, uint32_t bytes) {
  for (uint32_t i = 0; i < bytes / sizeof *piece->data; i++) {
    const float value = sim_f32(piece->data[i]);
    if (isfinite(value))
      piece->data[i] = (uint32_t)sim_encode_float(SIM_TF32, value, SIM_NEAREST_EVEN);
    if (piece->written[i] != UINT32_MAX) piece->written[i] = 0;
  }
}

void sim_move_piece(sim_bulk_copy *copy, uint64_t target, uint64_t source, uint32_t bytes,
                    sim_type type) {
  sim_warp *warp = copy->warp;
  sim_piece piece;
  sim_piece old;
  target = sim_in_receiver(copy, target);
  if (!sim_read_piece(warp, &copy->read, source, bytes, &piece) && sim_is_global(target)) {
    if (copy->reduces) sim_unwritten_store(warp, copy->lane, warp->last_read, target);
    sim_check_global_copy(warp, copy->lane, target, &piece, bytes, copy->pieces);
  }
  copy->pieces++;
  if (type == SIM_TF32) round_to_tf32(&piece, bytes);
  if (copy->reduces) {
    sim_reduce_piece(warp, &copy->write, type, target, bytes, &piece, &piece, &old);
  } else {
    sim_write_piece(warp, &copy->write, target, bytes, &piece);
  }
  count_sector(copy, source, &warp->worker->counters.global_read_sectors);
  count_sector(copy, target, &warp->worker->counters.global_write_sectors);
}

static void copy_range(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    uint64_t target = sim_operand_address(warp, lane, op->space, op->in, 0);
    uint64_t source =
        sim_operand_address(warp, lane, op->source_space, op->in + SIM_BULK_SOURCE, 1);
    uint32_t bytes = warp->slots[op->in[SIM_BULK_EXTENT]][lane];
    sim_require_alignment(warp, lane, target, SIM_CELL_BYTES);
    sim_require_alignment(warp, lane, source, SIM_CELL_BYTES);
    if (bytes % SIM_CELL_BYTES)
      sim_fault(warp, lane, SIM_MISALIGNED, "the size %u is no multiple of 16", bytes);
    SIM_EACH_LANE(rank, sim_receivers(warp, op, lane)) {
      sim_bulk_copy copy = sim_begin_bulk(warp, op, lane, rank);
      for (uint32_t at = 0; at < bytes; at += SIM_CELL_BYTES)
        sim_move_piece(&copy, target + at, source + at, SIM_CELL_BYTES, op->type);
      sim_finish_bulk(&copy, bytes);
    }
  }
}

static void commit(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  sim_commit_group(warp->bulk_groups, lanes, warp->time++);
}

/* With .read, the wait covers only the reading of the sources. */
static void wait_group(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const sim_agents *agents = &warp->run->agents;
  SIM_EACH_LANE(lane, lanes) {
    if (op->count) warp->pipelining_lanes |= sim_lane_bit(lane);
    uint32_t time =
        warp->bulk_read_time[lane] ? sim_awaited_time(warp->bulk_groups, lane, op->count) : 0;
    if (!time) continue;
    sim_lanes_learn(warp, sim_lane_bit(lane), agents->bulk_read + warp->first_thread + lane, time);
    if (!op->variant)
      sim_lanes_learn(warp, sim_lane_bit(lane), agents->bulk_write + warp->first_thread + lane,
                      time);
  }
}

void sim_check_bulk_reads_done(sim_warp *warp) {
  for (uint32_t lane = 0; lane < SIM_LANES; lane++) {
    if (warp->bulk_read_time[lane] <=
        warp->views[lane].known->times[warp->run->agents.bulk_read + warp->first_thread + lane])
      continue;
    warp->op = &warp->run->function->code[warp->bulk_read_pc[lane]];
    if (sim_is_suppressed(warp, SIM_RACE, NULL)) continue;
    if (warp->pipelining_lanes >> lane & 1) { /* as in CUTLASS's epilogues */
      sim_hazard(warp, lane, SIM_RACE,
                 "the block exits, and no cp.async.bulk.wait_group has covered this last store");
      continue;
    }
    sim_text *report = sim_begin_report(warp, lane);
    sim_text_add(report,
                 "the block exits, and gives up its shared memory, with no "
                 "cp.async.bulk.wait_group for this read of ");
    sim_describe_address(report, warp, sim_window(SIM_SHARED) | warp->bulk_read_address[lane]);
    sim_unwind(warp->worker, SIM_RACE);
  }
}

static int coordinate_count(const sim_instruction *op) {
  return op->tensor.four_rows ? 1 + SIM_GATHERED_ROWS : op->count;
}

static const sim_operand *map_coordinates(sim_decoder *decoder, const sim_operand *address) {
  const sim_operand *coordinates = address->items->next;
  int count = !coordinates ? 0 : coordinates->kind == SIM_OPERAND_VECTOR ? coordinates->count : 1;
  if (!coordinates || count != coordinate_count(decoder->op))
    sim_malformed(decoder, "expected %d coordinates", coordinate_count(decoder->op));
  return coordinates->kind == SIM_OPERAND_VECTOR ? coordinates->items : coordinates;
}

static void decode_operands(sim_decoder *decoder, bool is_box) {
  sim_instruction *op = decoder->op;
  bool to_shared = op->space == SIM_SHARED;
  const sim_operand *target =
      sim_address(decoder, &(sim_space){is_box && !to_shared ? SIM_GENERIC : op->space});
  const sim_operand *source =
      sim_address(decoder, &(sim_space){is_box && to_shared ? SIM_GENERIC : op->source_space});
  const sim_operand *coordinate =
      is_box ? map_coordinates(decoder, to_shared ? source : target) : NULL;
  for (int i = 0; coordinate && i < coordinate_count(op); i++, coordinate = coordinate->next)
    sim_use_input(decoder, coordinate, SIM_S32);
  if (!is_box) sim_input(decoder, SIM_U32);
  if (to_shared) sim_address(decoder, &(sim_space){SIM_SHARED});
  if (op->multicasts) sim_input(decoder, SIM_U16);
}

static void decode_copy(sim_decoder *decoder, bool reduces) {
  sim_instruction *op = decoder->op;
  bool is_box = sim_take(decoder, "tensor");
  if (is_box) {
    op->count = 1 + sim_need_one(decoder, "1d 2d 3d 4d 5d");
    sim_take(decoder, "tile");
    op->tensor.four_rows =
        op->count == 2 &&
        sim_take(decoder, sim_has(decoder, "bulk_group") ? "tile::scatter4" : "tile::gather4");
    if (op->tensor.four_rows) sim_require_target(decoder, 100);
  }
  bool has_policy = sim_take(decoder, "L2::cache_hint");
  if (sim_take(decoder, "prefetch")) {
    sim_need(decoder, "L2");
    sim_need(decoder, "global");
    decoder->operand = NULL;
    sim_effect(decoder, sim_run_nothing);
    return;
  }
  op->space = sim_take_space(decoder);
  op->source_space = sim_take_space(decoder);
  bool stores = op->space == SIM_GLOBAL && op->source_space == SIM_SHARED;
  bool loads = op->space == SIM_SHARED &&
               (op->source_space == SIM_GLOBAL || (op->source_space == SIM_SHARED && !is_box));
  if (!stores && !loads) sim_unknown(decoder);
  sim_need(decoder, stores ? "bulk_group" : "mbarrier::complete_tx::bytes");
  op->multicasts = op->source_space == SIM_GLOBAL && sim_take(decoder, "multicast::cluster");
  const int group = is_box && loads ? sim_take_one(decoder, "cta_group::1 cta_group::2") : -1;
  if (group >= 0) sim_require_specific_target(decoder, 100, 110);
  op->tensor.signals_pair = group > 0;
  if (reduces) {
    sim_need_reduction(decoder, false);
    if (!is_box) op->type = sim_need_type(decoder, SIM_SCALARS | SIM_HALVES);
    op->strength = SIM_STRONG;
    if (stores) decoder->function->communicates = true;
  }
  if (decoder->modifier_count) sim_unknown(decoder);
  decode_operands(decoder, is_box);
  if (has_policy) sim_next_operand(decoder);
  sim_effect(decoder, is_box ? sim_copy_box : copy_range);
}

void sim_decode_bulk(sim_decoder *decoder, bool reduces) {
  sim_require_target(decoder, 90);
  decoder->function->uses_bulk = true;
  if (sim_take(decoder, "commit_group")) {
    sim_effect(decoder, commit);
  } else if (sim_take(decoder, "wait_group")) {
    decoder->op->variant = sim_take(decoder, "read");
    sim_decode_group_wait(decoder, wait_group);
  } else {
    decode_copy(decoder, reduces);
  }
}
