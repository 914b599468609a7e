/* Cluster launch control: a running cluster cancels one that has not started, and does its work.
 * machine/schedule.c decides which requests succeed. */
#include "harness/sim/instructions/instructions.h"

/* A response is opaque to kernels. Here it is the first block's index and one of these. */
enum { RESPONSE_WORDS = 4, OUTCOME = 3, REFUSED = 0x5eca0000, CANCELLED = 0x5eca0001 };
enum { MBARRIER = 2 };

static sim_piece ask(sim_warp *warp) {
  sim_run *run = warp->worker->run;
  sim_piece response = {.data[OUTCOME] = REFUSED};
  memset(response.written, UINT8_MAX, sizeof response.written);
  uint64_t cancelled = 0;
  if (!sim_cancel_cluster(&run->schedule, warp->cluster, &cancelled)) return response;
  /* One cluster now does the work of two, which hides a race between them. */
  sim_doubt_schedule(run);
  sim_block_id(run, cancelled, 0, response.data);
  response.data[OUTCOME] = CANCELLED;
  return response;
}

static void try_cancel(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    if (warp->saw_cancel_refused)
      sim_fault(warp, lane, SIM_TRAP,
                "it asks again after seeing a request fail, which is undefined");
    const uint64_t target = sim_own_shared_address(warp, lane, op->in, 0);
    const uint64_t barrier_address = sim_own_shared_address(warp, lane, op->in + MBARRIER, 1);
    sim_require_alignment(warp, lane, target, SIM_CELL_BYTES);
    const sim_piece response = ask(warp);
    const uint32_t ranks = op->multicasts ? (uint32_t)sim_low_bits(warp->run->blocks)
                                          : UINT32_C(1) << warp->block->rank;
    SIM_EACH_LANE(rank, ranks) {
      sim_mbarrier *barrier = sim_use_mbarrier_for_copy(
          warp, lane, sim_address_in_block(warp->run, barrier_address, rank));
      sim_access access = sim_copy_access(warp, lane, barrier);
      access.record.flags |= SIM_ACCESS_WRITE;
      sim_write_piece(warp, &access, sim_address_in_block(warp->run, target, rank), SIM_CELL_BYTES,
                      &response);
      /* No answer comes before its request. Gluon's pairs rely on that to reuse a buffer. */
      if (rank != warp->block->rank && warp->run->agents.narrow)
        sim_release_narrowly(warp, sim_lane_bit(lane), &barrier->gathering);
      sim_complete_copy(warp, barrier, SIM_CELL_BYTES);
    }
  }
  sim_leave_page(warp->worker);
}

static bool was_cancelled(const sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  return warp->slots[op->in[OUTCOME]][lane] == CANCELLED;
}

static void query_outcome(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    warp->saw_cancel_refused |= warp->slots[op->in[OUTCOME]][lane] == REFUSED;
    sim_write_word(warp, op->out[0], lane,
                   &(sim_word_copy){.value = was_cancelled(warp, op, lane) ? UINT32_MAX : 0});
  }
}

/* A failed request names no block, so its index is an unwritten value. */
static void query_index(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const sim_origin origin = {.pc = sim_current_pc(warp), .computed = true};
  SIM_EACH_LANE(lane, lanes) {
    const uint32_t unwritten = was_cancelled(warp, op, lane) ? 0 : UINT32_MAX;
    for (int i = 0; i < op->out_count; i++) {
      const int dimension = op->variant + i;
      const sim_word_copy word = {warp->slots[op->in[dimension]][lane],
                                  dimension == OUTCOME ? UINT32_MAX : unwritten,
                                  origin,
                                  {0}};
      sim_write_word(warp, op->out[i], lane, &word);
    }
  }
}

static void decode_try_cancel(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_need(decoder, "async");
  sim_need(decoder, "mbarrier::complete_tx::bytes");
  op->space = sim_take(decoder, "shared shared::cta") ? SIM_SHARED : SIM_GENERIC;
  op->multicasts = sim_take(decoder, "multicast::cluster::all");
  if (op->multicasts) sim_require_specific_target(decoder, 100, SIM_ANY_LATER_TARGET);
  decoder->function->uses_bulk = true;
  decoder->function->communicates = true; /* so that one host thread decides who gets what */
  sim_address(decoder, &op->space);
  sim_address(decoder, &op->space);
  sim_effect(decoder, try_cancel);
}

static void decode_query(sim_decoder *decoder) {
  const bool asks_outcome = sim_take(decoder, "is_canceled");
  sim_need(decoder, asks_outcome ? "pred" : "b32");
  if (asks_outcome) {
    sim_output(decoder, SIM_PRED);
  } else if (sim_take(decoder, "v4")) {
    sim_need(decoder, "get_first_ctaid");
    sim_output_vector(decoder, SIM_B32, RESPONSE_WORDS);
  } else {
    decoder->op->variant =
        sim_need_one(decoder, "get_first_ctaid::x get_first_ctaid::y get_first_ctaid::z");
    sim_output(decoder, SIM_B32);
  }
  sim_input(decoder, SIM_B128);
  sim_effect(decoder, asks_outcome ? query_outcome : query_index);
}

static void decode_launch_control(sim_decoder *decoder) {
  sim_require_target(decoder, 100);
  sim_need(decoder, "b128");
  (sim_need_one(decoder, "try_cancel query_cancel") ? decode_query : decode_try_cancel)(decoder);
}

const sim_opcode sim_launch_control_opcodes[] = {
    {"clusterlaunchcontrol", decode_launch_control, 0}, /* asks for work, or reads the answer */
    {0},
};
