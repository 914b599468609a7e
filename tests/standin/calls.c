/* What the stand-in adds to each driver call: its log, its failures, and checks of Headroom's use.
 */
#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/graphs/capture.h"
#include "tests/standin/cubin.h"
#include "tests/standin/standin.h"

static CUresult injected; /* into the call in progress, or left by an earlier one */
static bool simulator_refused;

static bool is(const char *call, const char *start) {
  return strncmp(call, start, strlen(start)) == 0;
}

static CUstream capturing_stream(void) {
  CUstream stream = LIST_FIRST(&active->streams);
  while (stream && !stream->capture) stream = LIST_NEXT(stream, link);
  return stream;
}

CUresult standin_wait(void) {
  REQUIRE(!capturing_stream(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return stream_wait(NULL);
}

static bool may_wait(const char *call) {
  return is(call, "cuModule") || is(call, "cuMemAlloc") || is(call, "cuMemHostAlloc") ||
         is(call, "cuMemFree") || is(call, "cuGraphInstantiate") || is(call, "cuGraphExecDestroy");
}

static bool lasts(CUresult code) {
  return code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT ||
         (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED) ||
         code == CUDA_ERROR_UNKNOWN;
}

/* A failed wait still leaves no copy that points into the caller's memory, and a failed end of a
 * capture still ends it. */
static void do_what_failure_leaves(const char *call) {
  if (is(call, "cuStreamSynchronize") && !active->sticky) (void)standin_wait();
  if (is(call, "cuStreamEndCapture") && capturing_stream())
    (void)capture_end(capturing_stream(), NULL);
}

static CUresult entering(const char *call, driver_needs needs) {
  injected = standin_called(call);
  simulator_refused = false;
  if (needs < NEEDS_CONTEXT || !active || context_open(active)) return injected;
  if (standin_suffers(standin_active_card(), "lost")) active->sticky = CUDA_ERROR_UNKNOWN;
  if (lasts(injected)) active->sticky = injected;
  if (injected || active->sticky) {
    do_what_failure_leaves(call);
    return injected = injected ?: active->sticky;
  }
  return may_wait(call) ? standin_wait() : CUDA_SUCCESS;
}

/* The errors that only a wrong call gets. */
static bool is_misuse(CUresult error) {
  switch (error) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_INVALID_DEVICE:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_ILLEGAL_STATE:
    case CUDA_ERROR_NOT_READY:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
    case CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
    case CUDA_ERROR_PEER_ACCESS_NOT_ENABLED:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED: return true;
    default: return false;
  }
}

static void leaving(const char *call, CUresult error) {
  /* Headroom leaves the user's tensor maps and blocks for the driver to judge, and counts a
   * kernel's parameters by asking for one too many. */
  const bool is_expected = injected || simulator_refused || is(call, "cuFuncGetParamInfo");
  if (is_misuse(error) && !is_expected)
    fprintf(stderr, "stand-in misuse: %s gives %s\n", call, driver_error_name(error));
  if (error || !active) return;
  standin_card *card = standin_active_card();
  card->samples += is(call, "cuEventElapsedTime");
  card->handles += is(call, "cuStreamEndCapture") + is(call, "cuGraphInstantiate");
  card->handles -= is(call, "cuGraphDestroy") + is(call, "cuGraphExecDestroy");
  if (is(call, "cuMemFree")) idle_sweep();
}

static bool is_the_simulators(const char *text) {
  const char *cause = active && active->sim ? sim_message(active->sim) : "";
  return *cause && strstr(text, cause);
}

static void note(const char *text) {
  fprintf(stderr, "stand-in driver: %s\n", text);
  const bool is_users = is(driver.call, "cuLaunchKernel") || is(driver.call, "cuTensorMap");
  simulator_refused = is_users && is_the_simulators(text);
}

static void report(sim_status status, const char *text) {
  (void)status;
  fprintf(stderr, "stand-in driver: %s\n", text);
  simulator_refused = is_the_simulators(text);
}

/* A driver would forgive what is left, but a worker lives for many cases. */
static CUresult check_for_leaks(CUcontext context) {
  const bool everything_given_back =
      !context->regions && LIST_EMPTY(&context->modules) && LIST_EMPTY(&context->streams) &&
      LIST_EMPTY(&context->events) && !((standin_card *)context->device)->handles;
  if (!getenv("STANDIN_FAIL")) REQUIRE(everything_given_back, CUDA_SUCCESS);
  return CUDA_SUCCESS;
}

static CUresult find_ptx(const void *image, char **ptx) {
  const int cc = active->limits->cc, built_for = cubin_architecture(image);
  /* 8.7 is an embedded card, which runs only cubins of its own. */
  if (built_for && (built_for / 10 != cc / 10 || built_for > cc || (cc == 87 && built_for != cc))) {
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  const char *source = built_for ? cubin_source(image) : image;
  REQUIRE(source, CUDA_ERROR_INVALID_IMAGE);
  standin_log(built_for ? "# loaded a cubin for sm_%d\n" : "# loaded PTX\n", built_for);
  *ptx = standin_spoil_ptx(source) ?: strdup(source);
  return *ptx ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static int version(void) { return (int)standin_number("STANDIN_DRIVER_VERSION", CUDA_VERSION); }

static sim_status waiting(const sim_stream *queue) {
  (void)queue;
  standin_active_card()->queued = 0;
  return SIM_OK;
}

static void tell_memory(size_t *available, size_t *total) {
  *available = (size_t)standin_number("STANDIN_FREE_BYTES", (double)*available);
  *total = (size_t)standin_number("STANDIN_TOTAL_BYTES", (double)*total);
}

static void spoil_tensor_map(CUtensorMap *map) {
  if (standin_has(standin_active_card(), "tensor_map_bit")) map->opaque[1] |= 1 << 21;
}

static double microseconds(void) { return standin_active_card()->clock_us; }

const driver_owner owner = {.device = standin_visible_device,
                            .report = report,
                            .note = note,
                            .version = version,
                            .entering = entering,
                            .leaving = leaving,
                            .resetting = check_for_leaks,
                            .loading = find_ptx,
                            .queuing = standin_queuing,
                            .queued = standin_queued,
                            .finished = standin_finished,
                            .waiting = waiting,
                            .telling_memory = tell_memory,
                            .encoded = spoil_tensor_map,
                            .microseconds = microseconds};
