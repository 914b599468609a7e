/* Queued work: when it runs, and how long it takes by the synthetic clock. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

void standin_spend(double flops, double bytes) {
  standin_card *card = standin_active_card();
  /* Made up, and far from any real card: 0.1 TFLOP/s and 10 GB/s. */
  const double microseconds = fmax(flops / 1e5, bytes / 1e4) * standin_slowdown();
  card->clock_us += microseconds * STANDIN_DEFAULT_MHZ / standin_mhz(card->samples);
}

/* The host blocks once the driver's queue is full. A graph takes one place in it. */
static CUresult take_place_in_queue(void) {
  static uint64_t counted_call;
  if (counted_call == driver.calls) return CUDA_SUCCESS;
  counted_call = driver.calls;
  const bool is_full =
      ++standin_active_card()->queued > standin_number("STANDIN_QUEUE_DEPTH", 1024);
  return is_full ? stream_wait(NULL) : CUDA_SUCCESS;
}

/* The middle of a vast fill, as of a sparse tensor's poison, is left unwritten. That saves the
 * host's memory, and the simulator reports any use of it. */
static void keep_only_ends(operation *fill) {
  enum { VAST = 32 << 20, END = 1 << 20 };
  if (fill->extent.width < VAST) return;
  fill->target.row_pitch = fill->extent.width - END;
  fill->extent = (operation_extent){END, 2, 1};
}

CUresult standin_queuing(operation *work, CUstream stream) {
  /* Headroom's stream does not wait for the default one, so using that would be a race. */
  REQUIRE(stream != active->legacy, CUDA_ERROR_INVALID_HANDLE);
  const uint64_t target = work->target.address, source = work->source.address,
                 bytes = work->extent.width;
  if (work->kind == OPERATION_COPY && !work->peer)
    REQUIRE(target + bytes <= source || source + bytes <= target, CUDA_ERROR_INVALID_VALUE);
  TRY(take_place_in_queue());
  if (work->kind == OPERATION_KERNEL) {
    if (work->launch.dependent) standin_log("# the next launch is dependent\n");
    standin_log("# launched %s\n", work->name);
  }
  /* A copy runs as late as the rules allow, so that a caller that does not wait is caught. */
  work->blocking = work->staged = false;
  work->skipped = standin_is_idle() && !work->peer;
  if (work->skipped) idle_transfer(work);
  if (work->kind == OPERATION_FILL) keep_only_ends(work);
  return CUDA_SUCCESS;
}

/* Any stream but the oldest overtakes what is queued, as on a card it may. */
CUresult standin_queued(const operation *work, CUstream stream) {
  (void)work;
  return LIST_NEXT(stream, link) ? driver_check(sim_synchronize_stream(active->sim, stream->queue))
                                 : CUDA_SUCCESS;
}

/* STANDIN_SPEED is TEXT:FACTOR, for the entries whose names hold TEXT. */
static double speed_of(const char *entry) {
  const char *setting = standin_text("STANDIN_SPEED", ":1");
  const size_t length = strcspn(setting, ":");
  return memmem(entry, strlen(entry), setting, length) ? strtod(setting + length + 1, NULL) : 1;
}

static sim_status finish_kernel(const operation *work) {
  if (work->skipped) {
    /* Longer than any case needs at the made-up speeds: a result above its ceiling is wrong. */
    standin_spend(1e15, 0);
    return SIM_OK;
  }
  const sim_counters used = sim_take_counters(active->sim);
  const uint64_t sectors = used.global_read_sectors + used.global_write_sectors;
  const double speed = speed_of(work->name);
  standin_spend((double)(used.tensor_flops + 64 * used.instructions) / speed,
                32 * (double)sectors / speed);
  standin_log("# %s read %lu bytes and wrote %lu\n", work->name, 32 * used.global_read_sectors,
              32 * used.global_write_sectors);
  TRY(standin_after_launch(
      work->name, sim_parameter_count(work->launch.function) ? work->launch.arguments[0] : NULL));
  standin_wait_for_watcher(work->name);
  return SIM_OK;
}

static sim_status spoil_peer_copy(const operation *work) {
  const uint64_t middle = work->target.address + work->extent.width / 2;
  uint8_t byte = 0;
  TRY(sim_read(work->peer->sim, &byte, middle, 1));
  byte ^= 1;
  return sim_write(work->peer->sim, middle, &byte, 1);
}

/* How many times longer than a fill of as many bytes. */
static double cost_of(const operation *work) {
  if (work->kind == OPERATION_FILL) return 1;
  if (work->peer) return 5;
  if (sim_is_device_address(work->target.address) && sim_is_device_address(work->source.address))
    return 2;
  return standin_has(standin_active_card(), "narrow_link") ? 40 : 10;
}

sim_status standin_finished(const operation *work) {
  if (work->kind == OPERATION_KERNEL) return finish_kernel(work);
  if (work->kind != OPERATION_COPY && work->kind != OPERATION_FILL) return SIM_OK;
  const uint64_t span = (work->extent.height - 1) * work->target.row_pitch + work->extent.width;
  standin_spend(0, cost_of(work) * (double)span);
  const bool is_spoiled = work->peer && standin_has((standin_card *)work->peer->device, "bad_peer");
  return is_spoiled ? spoil_peer_copy(work) : SIM_OK;
}
