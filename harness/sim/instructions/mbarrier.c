/* mbarriers. Their state is kept beside the cluster, and each use is also an access to their eight
 * bytes, so that one that races with the initialization is seen. */
#include "harness/sim/checks/remote.h"
#include "harness/sim/instructions/instructions.h"

enum { INIT, INVALIDATE, ARRIVE, ARRIVE_AND_DROP, EXPECT, COMPLETE, TEST, TRY, PENDING_COUNT };
enum { BARRIER_BYTES = 8, MAX_COUNT = (1 << 20) - 1, VALUE = 2, MBARRIER_WORK = 40 };

sim_mbarrier *sim_find_mbarrier(const sim_warp *warp, uint32_t address) {
  const sim_cluster *cluster = warp->cluster;
  address = sim_cluster_address(warp, address);
  for (uint32_t i = 0; i < cluster->mbarrier_count; i++) {
    if (cluster->mbarriers[i].address == address) return &cluster->mbarriers[i];
  }
  return NULL;
}

void sim_drop_mbarrier_views(sim_worker *worker, sim_mbarrier *barrier) {
  sim_drop_view(worker, &barrier->gathering);
  sim_drop_view(worker, &barrier->completed);
  sim_drop_view(worker, &barrier->peers_gathering);
  sim_drop_view(worker, &barrier->peers_completed);
}

/* Checks the access, and returns the barrier, which may not be valid yet. */
static sim_mbarrier *touch(sim_warp *warp, sim_lanes lanes, uint64_t address, bool writes) {
  sim_cluster *cluster = warp->cluster;
  uint32_t first = sim_first_lane(lanes);
  if (!sim_is_shared(address))
    sim_fault(warp, first, SIM_OUT_OF_BOUNDS, "the mbarrier at 0x%lx is not in shared memory",
              address);
  sim_require_alignment(warp, first, address, BARRIER_BYTES);
  /* cuda::pipeline lets the last thread out, by a relaxed counter, invalidate its barriers. */
  bool counted_out = warp->op->variant == INVALIDATE && (warp->used_atomics & lanes);
  sim_request request;
  sim_begin_request(warp, &request, lanes, BARRIER_BYTES,
                    SIM_ACCESS_MBARRIER | (writes ? SIM_ACCESS_WRITE : 0) |
                        (writes && !counted_out ? 0 : SIM_ACCESS_ATOMIC));
  for (int lane = 0; lane < SIM_LANES; lane++) request.addresses[lane] = address;
  request.pieces[first] = (sim_piece){.written = {UINT32_MAX, UINT32_MAX}};
  if (writes) {
    sim_store(warp, &request);
  } else {
    sim_load(warp, &request);
  }
  warp->worker->extra_work += MBARRIER_WORK;
  sim_mbarrier *barrier = sim_find_mbarrier(warp, (uint32_t)address);
  if (barrier) return barrier;
  if (cluster->mbarrier_count == cluster->mbarrier_capacity) {
    sim_mbarrier *larger =
        sim_worker_allocate(warp->worker, (2 * cluster->mbarrier_count + 8) * sizeof *larger);
    if (cluster->mbarrier_count)
      memcpy(larger, cluster->mbarriers, cluster->mbarrier_count * sizeof *larger);
    cluster->mbarriers = larger;
    cluster->mbarrier_capacity = 2 * cluster->mbarrier_count + 8;
  }
  barrier = &cluster->mbarriers[cluster->mbarrier_count++];
  *barrier = (sim_mbarrier){.address = sim_cluster_address(warp, (uint32_t)address), .epoch = 1};
  return barrier;
}

static sim_mbarrier *use(sim_warp *warp, sim_lanes lanes, uint64_t address) {
  sim_mbarrier *barrier = touch(warp, lanes, address, false);
  if (barrier->valid) return barrier;
  sim_text *report = sim_begin_report(warp, sim_first_lane(lanes));
  sim_text_add(report, "no mbarrier is initialized in ");
  sim_describe_address(report, warp, address);
  sim_unwind(warp->worker, SIM_UNINITIALIZED);
}

sim_mbarrier *sim_use_mbarrier(sim_warp *warp, uint32_t lane, uint64_t address) {
  return use(warp, sim_lane_bit(lane), address);
}

static void end_phase_if_due(sim_warp *warp, sim_mbarrier *barrier) {
  warp->cluster->progressed = true;
  if (barrier->pending || barrier->pending_bytes) return;
  if (barrier->agent) sim_learn(warp->worker, &barrier->gathering, barrier->agent, barrier->epoch);
  sim_copy_view(warp->worker, &barrier->completed, &barrier->gathering);
  sim_copy_view(warp->worker, &barrier->peers_completed, &barrier->peers_gathering);
  barrier->epoch++;
  barrier->phase++;
  barrier->pending = barrier->expected;
  barrier->copies_unseen = barrier->has_copies;
  barrier->has_copies = false;
}

static bool is_remote(const sim_warp *warp, const sim_mbarrier *barrier) {
  return sim_marked_rank(barrier->address) != warp->block->rank;
}

void sim_note_late_signal(sim_warp *warp, uint32_t lane, sim_mbarrier *barrier) {
  if (!is_remote(warp, barrier)) return;
  sim_note_remote_signal(warp, sim_lane_bit(lane), barrier, true);
  /* Whoever sees it land knows that its sender exists. */
  sim_learn(warp->worker, &barrier->gathering, warp->run->agents.started + warp->block->rank, 1);
}

sim_access sim_copy_access(sim_warp *warp, uint32_t lane, sim_mbarrier *barrier) {
  if (!barrier->agent) {
    if (warp->cluster->copy_barriers == SIM_COPY_BARRIERS * warp->run->blocks) {
      sim_fault(warp, lane, SIM_UNCHECKED,
                "the simulator follows copies on at most %d mbarriers a block", SIM_COPY_BARRIERS);
    }
    barrier->agent = warp->run->agents.mbarrier + warp->cluster->copy_barriers++;
  }
  sim_note_late_signal(warp, lane, barrier);
  return sim_agent_access(warp, lane, barrier->agent, barrier->epoch, SIM_ACCESS_ASYNC);
}

/* The sender cannot tell when another block's mbarrier is used, so that is the copy's own access,
 * which ends with its phase. */
sim_mbarrier *sim_use_mbarrier_for_copy(sim_warp *warp, uint32_t lane, uint64_t address) {
  sim_mbarrier *barrier =
      sim_is_shared(address) ? sim_find_mbarrier(warp, (uint32_t)address) : NULL;
  if (!barrier || !barrier->valid || !is_remote(warp, barrier))
    return sim_use_mbarrier(warp, lane, address);
  sim_access access = sim_copy_access(warp, lane, barrier);
  access.record.flags |= SIM_ACCESS_MBARRIER | SIM_ACCESS_ATOMIC;
  sim_read_piece(warp, &access, address, BARRIER_BYTES, &(sim_piece){0});
  return barrier;
}

void sim_complete_copy(sim_warp *warp, sim_mbarrier *barrier, uint32_t bytes) {
  barrier->has_copies = true;
  barrier->pending_bytes -= bytes;
  end_phase_if_due(warp, barrier);
}

static uint32_t count_of(sim_warp *warp, const sim_instruction *op, uint32_t lane, uint32_t least) {
  uint32_t count = warp->slots[op->in[VALUE]][lane];
  if (count < least || count > MAX_COUNT)
    sim_fault(warp, lane, SIM_TRAP, "the count %u is outside %u to %d", count, least, MAX_COUNT);
  return count;
}

static void initialize(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    sim_mbarrier *barrier = touch(warp, sim_lane_bit(lane),
                                  sim_operand_address(warp, lane, op->space, op->in, 0), true);
    sim_drop_mbarrier_views(warp->worker, barrier);
    uint32_t count = op->variant == INIT ? count_of(warp, op, lane, 1) : 0;
    *barrier = (sim_mbarrier){.address = barrier->address,
                              .valid = op->variant == INIT,
                              .agent = barrier->agent,
                              .epoch = barrier->epoch + 1,
                              .expected = count,
                              .pending = count};
    warp->cluster->progressed = true;
  }
}

/* Those of `lanes` whose operands are the same as the first one's. */
static sim_lanes alike(const sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  uint32_t first = sim_first_lane(lanes);
  for (int i = 0; i < op->in_count; i++) {
    const uint32_t *values = warp->slots[op->in[i]];
    SIM_EACH_LANE(lane, lanes) lanes &= ~((sim_lanes)(values[lane] != values[first]) << lane);
  }
  return lanes;
}

static void release(sim_warp *warp, const sim_instruction *op, sim_mbarrier *barrier,
                    sim_lanes lanes) {
  bool remote = is_remote(warp, barrier);
  if (remote) sim_note_remote_signal(warp, lanes, barrier, false);
  if (!op->releases) {
    sim_release_relaxed(warp, lanes, remote ? SIM_CLUSTER_SCOPE : SIM_BLOCK_SCOPE,
                        &barrier->gathering);
  } else if (remote) {
    sim_release_narrowly(warp, lanes, &barrier->gathering);
    if (op->scope == SIM_CLUSTER_SCOPE) sim_release(warp, lanes, &barrier->peers_gathering);
  } else {
    sim_release(warp, lanes, &barrier->gathering);
  }
}

/* op->count says that the value is bytes to expect, and not a number of arrivals. */
static void arrive_together(sim_warp *warp, const sim_instruction *op, sim_mbarrier *barrier,
                            sim_lanes lanes) {
  uint32_t value = count_of(warp, op, sim_first_lane(lanes), !op->count);
  uint32_t arrivals = op->count ? 1 : value;
  while (lanes) {
    sim_lanes in_phase = 0;
    do {
      uint32_t lane = sim_first_lane(lanes & ~in_phase);
      in_phase |= sim_lane_bit(lane);
      warp->slots[op->out[0]][lane] = barrier->phase;
      warp->slots[op->out[1]][lane] = (uint32_t)barrier->pending;
      if (op->count) barrier->pending_bytes += value;
      if (op->variant == ARRIVE_AND_DROP) barrier->expected -= arrivals;
      barrier->pending -= arrivals;
    } while (barrier->pending && in_phase != lanes);
    release(warp, op, barrier, in_phase);
    end_phase_if_due(warp, barrier);
    lanes &= ~in_phase;
  }
}

static void arrive(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = alike(warp, op, lanes);
    arrive_together(
        warp, op,
        use(warp, group, sim_operand_address(warp, sim_first_lane(group), op->space, op->in, 0)),
        group);
  }
}

static void change_bytes(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    sim_mbarrier *barrier =
        sim_use_mbarrier(warp, lane, sim_operand_address(warp, lane, op->space, op->in, 0));
    barrier->pending_bytes +=
        (op->variant == EXPECT ? 1 : -1) * (int64_t)count_of(warp, op, lane, 0);
    end_phase_if_due(warp, barrier);
  }
}

/* PTX requires that some wait sees each phase end before the next one does. Otherwise the waiter
 * might, on another schedule, have gone on with only some of the arrivals. */
static void see_phase(sim_warp *warp, sim_lanes lanes, sim_mbarrier *barrier, uint64_t address) {
  if (barrier->phase - barrier->seen_phase > 1 && !sim_is_suppressed(warp, SIM_RACE, NULL)) {
    sim_text *report = sim_begin_report(warp, sim_first_lane(lanes));
    sim_text_add(report,
                 "%u phases of %u arrivals ended with no wait between them, on the mbarrier in ",
                 barrier->phase - barrier->seen_phase, barrier->expected);
    sim_describe_address(report, warp, address);
    sim_unwind(warp->worker, SIM_RACE);
  }
  barrier->seen_phase = barrier->phase;
  bool acquires = warp->op->acquires;
  bool acquires_peers = acquires && warp->op->scope == SIM_CLUSTER_SCOPE;
  (acquires ? sim_acquire : sim_acquire_weakly)(warp, lanes, &barrier->completed);
  (acquires_peers ? sim_acquire : sim_acquire_weakly)(warp, lanes, &barrier->peers_completed);
}

/* A phase's token and its parity both have the phase's lowest bit at the bottom. Copies land at
 * once here, so the first wait for them fails, as it nearly always would on a card. */
static void test_phase(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = alike(warp, op, lanes);
    uint64_t address = sim_operand_address(warp, sim_first_lane(group), op->space, op->in, 0);
    sim_mbarrier *barrier = touch(warp, group, address, false);
    bool complete = barrier->valid &&
                    ((barrier->phase ^ warp->slots[op->in[VALUE]][sim_first_lane(group)]) & 1);
    if (complete && barrier->copies_unseen) {
      complete = barrier->copies_unseen = false;
      warp->cluster->progressed = true;
    }
    SIM_EACH_LANE(lane, group) warp->slots[op->out[0]][lane] = complete ? UINT32_MAX : 0;
    if (complete) {
      see_phase(warp, group, barrier, address);
    } else {
      sim_poll(warp, group, address, true);
    }
  }
}

/* The arrival of a thread's earlier cp.asyncs, which orders them and nothing else. */
static void copies_arrive(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    sim_mbarrier *barrier =
        sim_use_mbarrier(warp, lane, sim_operand_address(warp, lane, op->space, op->in, 0));
    sim_learn(warp->worker, &barrier->gathering, warp->copy_agent + lane, warp->time);
    barrier->pending -= op->count;
    sim_complete_copy(warp, barrier, 0);
  }
  warp->time++;
}

static void take_place(sim_decoder *decoder) {
  decoder->op->space = sim_take_space(decoder);
  if (decoder->op->space != SIM_SHARED && decoder->op->space != SIM_GENERIC) sim_unknown(decoder);
  sim_need(decoder, "b64");
}

void sim_decode_copy_arrival(sim_decoder *decoder) {
  sim_need(decoder, "arrive");
  decoder->op->count = sim_take(decoder, "noinc");
  take_place(decoder);
  sim_address(decoder, &decoder->op->space);
  sim_effect(decoder, copies_arrive);
}

static void decode_arrive(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  op->count = sim_take(decoder, "expect_tx");
  bool cannot_complete = sim_take(decoder, "noComplete");
  sim_output(decoder, SIM_B64);
  sim_address(decoder, &op->space);
  if (decoder->operand || op->count) {
    if (!cannot_complete) sim_require_target(decoder, 90);
    sim_input(decoder, SIM_U32);
  } else {
    sim_add_constant(decoder, 1, SIM_U32);
  }
  decoder->function->releases_to_mbarriers |= op->releases;
  sim_effect(decoder, arrive);
}

static void decode_test(sim_decoder *decoder) {
  sim_type token = sim_take(decoder, "parity") ? SIM_U32 : SIM_B64;
  sim_output(decoder, SIM_PRED);
  sim_address(decoder, &decoder->op->space);
  sim_input(decoder, token);
  if (decoder->operand && decoder->op->variant == TRY) sim_next_operand(decoder); /* a time limit */
  sim_effect(decoder, test_phase);
}

SIM_LANE_FUNCTION(pending_in_token) { return a >> 32; }

static void decode_mbarrier(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  op->variant = sim_need_one(
      decoder,
      "init inval arrive arrive_drop expect_tx complete_tx test_wait try_wait pending_count");
  sim_require_target(
      decoder, op->variant == EXPECT || op->variant == COMPLETE || op->variant == TRY ? 90 : 80);
  if (sim_has(decoder, "relaxed")) sim_require_target(decoder, 90);
  if (!sim_take_ordering(decoder)) op->releases = op->acquires = true;
  take_place(decoder);
  if (op->variant == ARRIVE || op->variant == ARRIVE_AND_DROP) {
    decode_arrive(decoder);
  } else if (op->variant == TEST || op->variant == TRY) {
    decode_test(decoder);
  } else if (op->variant == PENDING_COUNT) {
    sim_plain(decoder, pending_in_token, SIM_U32, 1, (sim_type[]){SIM_B64});
  } else {
    sim_address(decoder, &op->space);
    if (op->variant != INVALIDATE) sim_input(decoder, SIM_U32);
    sim_effect(decoder, op->variant <= INVALIDATE ? initialize : change_bytes);
  }
}

const sim_opcode sim_mbarrier_opcodes[] = {
    {"mbarrier", decode_mbarrier,
     0}, /* a phase ends when its arrivals and its bytes have all come */
    {0},
};
