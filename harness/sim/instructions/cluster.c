/* Clusters: their barrier, and the addresses of one another's shared memory. */
#include "harness/sim/instructions/instructions.h"

enum { ORDERED, RELAXED };
enum { CLUSTER_BARRIER_WORK = 40 };

/* Exited warps count as arrived. */
void sim_release_cluster_barrier(sim_cluster *cluster) {
  uint32_t warps = cluster->worker->run->warps;
  if (!cluster->arriving.known) return;
  for (uint32_t i = 0; i < warps; i++) {
    if (cluster->warps[i].live && cluster->warps[i].cluster_arrivals <= cluster->phase) return;
  }
  for (sim_warp *warp = cluster->warps; warp < cluster->warps + warps; warp++) {
    if (warp->cluster_arrivals <= cluster->phase) sim_release_exited(warp, 1, &cluster->arriving);
  }
  sim_copy_view(cluster->worker, &cluster->arrived, &cluster->arriving);
  sim_drop_view(cluster->worker, &cluster->arriving);
  cluster->phase++;
  cluster->progressed = true;
}

bool sim_finish_cluster_wait(sim_warp *warp) {
  if (warp->awaited > warp->cluster->phase) return false;
  warp->wait = SIM_RUNNABLE;
  sim_acquire(warp, warp->live, &warp->cluster->arrived);
  return true;
}

/* A warp that does not wait can know that a phase is over only from one that did. */
static void check_second_arrival(sim_warp *warp, uint32_t lane) {
  static const char cause[] = "it arrives twice with no wait between";
  const sim_cluster *cluster = warp->cluster;
  bool was_awaited = false;
  for (uint32_t i = 0; i < warp->run->warps; i++)
    was_awaited |= cluster->warps[i].cluster_waits >= warp->cluster_arrivals;
  if (!was_awaited || warp->cluster_arrivals > cluster->phase)
    sim_fault(warp, lane, SIM_TRAP, "%s", cause);
  sim_hazard(warp, lane, SIM_TRAP, "%s", cause);
}

static void arrive(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  if (warp->cluster_arrivals > warp->cluster_waits)
    check_second_arrival(warp, sim_first_lane(lanes));
  warp->cluster_arrivals++;
  warp->worker->extra_work += CLUSTER_BARRIER_WORK;
  if (op->variant == RELAXED) {
    sim_release_relaxed(warp, SIM_ALL_LANES, SIM_CLUSTER_SCOPE, &warp->cluster->arriving);
    const uint16_t arrived = warp->run->agents.arrived;
    if (arrived)
      sim_learn(warp->worker, &warp->cluster->arriving, arrived + warp->index, warp->time++);
  } else {
    sim_release(warp, SIM_ALL_LANES, &warp->cluster->arriving);
  }
  sim_release_cluster_barrier(warp->cluster);
}

static void wait_for_arrivals(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  (void)lanes;
  sim_suspend(warp, SIM_AT_CLUSTER_BARRIER, ++warp->cluster_waits);
}

void sim_decode_cluster_barrier(sim_decoder *decoder) {
  sim_require_target(decoder, 90);
  bool waits = sim_need_one(decoder, "arrive wait");
  sim_take(decoder, "release acquire");
  decoder->op->variant = sim_take(decoder, "relaxed") ? RELAXED : ORDERED;
  sim_add_input(decoder, SIM_SLOT_ZERO); /* the one barrier's number */
  decoder->op->waits_for_block = true;
  sim_effect(decoder, waits ? wait_for_arrivals : arrive);
}

uint32_t sim_multicast_ranks(sim_warp *warp, uint32_t lane, sim_slot mask) {
  const uint32_t ranks = warp->slots[mask][lane] & UINT16_MAX;
  if (ranks >> warp->run->blocks)
    sim_fault(warp, lane, SIM_OUT_OF_BOUNDS,
              "the mask 0x%x names a block outside the cluster of %u", ranks, warp->run->blocks);
  return ranks;
}

void sim_require_pairs(sim_warp *warp, uint32_t lane) {
  if (warp->run->blocks % 2)
    sim_fault(warp, lane, SIM_TRAP, ".cta_group::2 needs pairs of blocks, but the cluster has %u",
              warp->run->blocks);
}

uint64_t sim_own_shared_address(sim_warp *warp, uint32_t lane, const sim_slot *slots, int index) {
  const uint64_t address = sim_operand_address(warp, lane, warp->op->space, slots, index);
  if (!sim_is_shared(address) || sim_rank_of(warp, address) != warp->block->rank)
    sim_fault(warp, lane, SIM_OUT_OF_BOUNDS, "address 0x%lx is not in this block's shared memory",
              address);
  return address;
}

/* c is SIM_SLOT_OWN_SHARED, which has no mark in a cluster of one. */
SIM_LANE_FUNCTION(address_in_block) {
  return sim_with_top_byte(a, !b && !c                        ? 0
                              : b < UINT8_MAX - SIM_RANK_MARK ? SIM_RANK_MARK + b
                                                              : UINT8_MAX);
}

SIM_LANE_FUNCTION(rank_of_address) {
  const uint32_t marked = (uint32_t)a >> SIM_RANK_SHIFT ? a : b;
  return marked ? sim_marked_rank(marked) : 0;
}

static void decode_cluster_address(sim_decoder *decoder) {
  sim_require_target(decoder, 90);
  sim_take(decoder, "shared::cluster");
  sim_type type = sim_need_type(decoder, SIM_TYPE_BIT(SIM_U64) | SIM_TYPE_BIT(SIM_U32));
  bool maps = decoder->op->variant;
  sim_plain(decoder, maps ? address_in_block : rank_of_address, maps ? type : SIM_U32, 1 + maps,
            (sim_type[]){type, SIM_U32});
  sim_add_input(decoder, SIM_SLOT_OWN_SHARED);
  decoder->op->input_types[1 + maps] = SIM_U32;
}

/* The inputs are the address, the mbarrier and the data. */
static void store_and_complete(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_request request;
  sim_begin_request(warp, &request, lanes, 4U * (op->in_count - 4), SIM_ACCESS_WRITE);
  sim_address_request(warp, &request, op->space, op->in, 0);
  sim_count_request(warp, &request, true);
  sim_pack_slots(warp, &request, op->in + 4, op->in_count - 4, 32);
  SIM_EACH_LANE(lane, lanes) {
    sim_mbarrier *barrier = sim_use_mbarrier_for_copy(
        warp, lane, sim_operand_address(warp, lane, op->space, op->in + 2, 1));
    sim_access access = sim_copy_access(warp, lane, barrier);
    access.record.flags |= SIM_ACCESS_WRITE | (op->strength == SIM_STRONG ? SIM_ACCESS_ATOMIC : 0);
    const sim_piece *piece = &request.pieces[lane];
    sim_piece old;
    if (op->strength == SIM_STRONG) {
      sim_reduce_piece(warp, &access, op->type, request.addresses[lane], request.bytes, piece,
                       piece, &old);
    } else {
      sim_write_piece(warp, &access, request.addresses[lane], request.bytes, piece);
    }
    sim_complete_copy(warp, barrier, request.bytes);
  }
  sim_leave_page(warp->worker);
}

void sim_decode_async_store(sim_decoder *decoder, bool reduces) {
  sim_instruction *op = decoder->op;
  sim_require_target(decoder, 90);
  sim_need(decoder, "mbarrier::complete_tx::bytes");
  decoder->function->uses_bulk = true;
  sim_take(decoder, "weak");
  sim_take_ordering(decoder);
  if (reduces) sim_need_reduction(decoder, false);
  op->strength = reduces ? SIM_STRONG : SIM_WEAK;
  op->space = sim_take(decoder, "shared::cluster") ? SIM_SHARED : SIM_GENERIC;
  op->type = sim_need_type(decoder, SIM_SCALARS);
  int count = 1 << (1 + sim_take_one(decoder, "v2 v4"));
  if (sim_bits(op->type) < 32 || count * sim_bytes(op->type) > SIM_CELL_BYTES) sim_unknown(decoder);
  sim_address(decoder, &op->space);
  const sim_operand *item = sim_need_vector(decoder, count);
  sim_address(decoder, &op->space);
  sim_effect(decoder, store_and_complete);
  for (int i = 0; i < count; i++, item = item->next) sim_use_input(decoder, item, op->type);
}

const sim_opcode sim_cluster_opcodes[] = {
    {"mapa", decode_cluster_address, 1}, /* the same shared address in block b of the cluster */
    {"getctarank", decode_cluster_address, 0}, /* the block that a shared address is in */
    {0},
};
