/* The sustained load. Each round is a burst of cuBLAS products, which draw the most power and are
 * each compared with the first, and then a kernel whose blocks must all agree. */
#include <math.h>
#include <stdlib.h>

#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/qualify/checks/gemm.h"
#include "reference/cublas/blas.h"

enum {
  MAX_MULTIPROCESSOR_ID = 1024,
  MAX_BURST = 256,
  MAX_STEPS = 1 << 20,
  SIMULATED_ROUNDS = 4,
  MIN_ROUNDS = 10, /* so that each tenth of the load has a rate of its own */
};

/* The work grows until it takes this long, whatever the card. */
static const double burst_seconds = 0.03, compute_seconds = 0.005;

static const char *const unit_names[UNIT_COUNT] = {"integer unit",          "shared memory",
                                                   "float32 unit",          "float64 unit",
                                                   "special function unit", "tensor cores"};

typedef struct {
  card_session *session;
  uint32_t round;

  gemm product; /* `memory` is 0 without cuBLAS */
  int burst;
  int64_t products, wrong_words;
  char first_wrong[160];

  uint32_t steps;
  hr_address answers_on_card;
  qualify_answer *answers;
  bool seen[MAX_MULTIPROCESSOR_ID];
  bool blamed[MAX_MULTIPROCESSOR_ID];
  int64_t wrong_blocks;
  char culprits[512];
} load;

static double elapsed(const load *self) { return clock_seconds() - self->session->plan->start; }

static bool compare_product(load *self) {
  const gemm *job = &self->product;
  const qualify_memory_params params = {job->output, job->matrix_bytes, job->spare,
                                        .faults = self->session->faults};
  self->products++;
  return card_session_launch(self->session, "qualify_compare", &params, sizeof params);
}

static void report_products(load *self) {
  check_measure(&self->session->checks[CHECK_REPEATED_GEMM], (double)self->wrong_words,
                "%ld products, each compared with the first bit for bit%s", self->products,
                self->first_wrong);
}

static bool run_burst(load *self) {
  gemm *job = &self->product;
  const double start = elapsed(self);
  double microseconds = 0;
  qualify_faults faults;
  for (int i = 1; i < self->burst; i++) {
    if (!gemm_enqueue(job) || !compare_product(self)) return false;
  }
  if (!card_session_time_once(self->session, gemm_enqueue, job, &microseconds) ||
      !compare_product(self) || !card_session_take_faults(self->session, &faults)) {
    return false;
  }
  trace_add(&self->session->shared->record.traces[TRACE_TFLOPS], elapsed(self),
            gemm_tflops(job, microseconds));
  if (elapsed(self) - start < burst_seconds && self->burst < MAX_BURST) self->burst *= 2;
  if (!faults.words) return true;
  if (!self->wrong_words) {
    const int64_t element = (int64_t)(faults.last_address - job->output) / 2;
    TEXT_SET(self->first_wrong, "; one first differed after %.1f s, near [%ld, %ld]", elapsed(self),
             element / job->side, element % job->side);
  }
  self->wrong_words += (int64_t)faults.words;
  report_products(self);
  return true;
}

static int first_difference(const qualify_answer *a, const qualify_answer *b) {
  int unit = 0;
  while (unit < UNIT_COUNT && a->digests[unit] == b->digests[unit]) unit++;
  return unit;
}

/* Boyer and Moore's vote. NULL if no answer has more than half. */
static const qualify_answer *majority_of(const qualify_answer *answers, int count) {
  const qualify_answer *leader = answers;
  int lead = 0, votes = 0;
  for (int i = 0; i < count; i++) {
    if (lead == 0) leader = &answers[i];
    lead += first_difference(leader, &answers[i]) == UNIT_COUNT ? 1 : -1;
  }
  for (int i = 0; i < count; i++) votes += first_difference(leader, &answers[i]) == UNIT_COUNT;
  return 2 * votes > count ? leader : NULL;
}

static void judge_answers(load *self, int count) {
  const qualify_answer *right = majority_of(self->answers, count);
  if (!right && !self->wrong_blocks) {
    TEXT_SET(self->culprits, "; no answer had a majority after %.1f s", elapsed(self));
  }
  for (const qualify_answer *answer = self->answers; answer < self->answers + count; answer++) {
    const uint32_t id = answer->multiprocessor % MAX_MULTIPROCESSOR_ID;
    const int unit = right ? first_difference(right, answer) : 0;
    self->seen[id] = true;
    self->wrong_blocks += unit < UNIT_COUNT;
    if (!right || unit == UNIT_COUNT || self->blamed[id]) continue;
    self->blamed[id] = true;
    TEXT_APPEND(self->culprits, "; multiprocessor %u was wrong in its %s after %.1f s", id,
                unit_names[unit], elapsed(self));
  }
}

static void report_answers(load *self) {
  check *found = &self->session->checks[CHECK_MULTIPROCESSORS];
  const int all = self->session->gpu->info.limits.multiprocessors;
  int seen = 0;
  for (int id = 0; id < MAX_MULTIPROCESSOR_ID; id++) seen += self->seen[id];
  check_measure(found, (double)self->wrong_blocks, "%u rounds on %d of %d multiprocessors%s",
                self->round, seen, all, self->culprits);
  if (seen < all && !self->wrong_blocks) found->status = CHECK_SKIPPED;
}

static bool run_compute(load *self) {
  device *gpu = self->session->gpu;
  const int blocks = (int)card_session_blocks(self->session);
  const uint64_t bytes = blocks * sizeof *self->answers;
  const qualify_compute_params params = {self->round++, self->steps, self->answers_on_card};
  const double start = elapsed(self);
  if (gpu->api.fill(&gpu->api, gpu->stream, self->answers_on_card, 0, bytes) != HR_OK ||
      !card_session_launch(self->session, "qualify_compute", &params, sizeof params) ||
      !gpu->read(gpu, self->answers, self->answers_on_card, bytes)) {
    return false;
  }
  if (elapsed(self) - start < compute_seconds && self->steps < MAX_STEPS) self->steps *= 2;
  judge_answers(self, blocks);
  if (self->wrong_blocks) report_answers(self); /* now, in case the card goes on to hang */
  return true;
}

static void report_rates(load *self) {
  const trace *rates = &self->session->shared->record.traces[TRACE_TFLOPS];
  check *checks = self->session->checks;
  check_measure(&checks[CHECK_SUSTAINED_GEMM], trace_median(rates, 0.5, 1),
                "f16, over the second half of %g s", self->session->plan->load_seconds);
  /* The first tenth is left out: a cool card boosts, until its power limit takes hold. */
  double slowest = INFINITY, fastest = 0;
  for (int tenth = 1; tenth < 10; tenth++) {
    const double rate = trace_median(rates, tenth / 10.0, (tenth + 1) / 10.0);
    slowest = fmin(slowest, rate);
    fastest = fmax(fastest, rate);
  }
  check_measure(&checks[CHECK_STEADINESS], 100 * slowest / fastest,
                "the slowest tenth of the load ran at %.4g TFLOP/s, and the fastest at %.4g",
                slowest, fastest);
}

static bool prepare(load *self) {
  device *gpu = self->session->gpu;
  const uint64_t bytes = card_session_blocks(self->session) * sizeof *self->answers;
  hr_reason why;
  self->answers = malloc(bytes);
  if (!self->answers) {
    outcome_set(&gpu->failure, STATUS_UNCHECKED, FAULT_NONE, "out of host memory");
    return false;
  }
  if (!gpu->alloc(gpu, bytes, "the blocks' answers", &self->answers_on_card)) return false;
  if (blas_available(&gpu->info.limits, &why) != HR_OK) {
    for (const check_id *id = probe_checks(PHASE_LOAD) + 1; *id != CHECK_COUNT; id++) {
      check_set(&self->session->checks[*id], CHECK_SKIPPED, "%s", why.text);
    }
    return true;
  }
  gemm *job = &self->product;
  return gemm_open(job, self->session, HR_F16) && gemm_enqueue(job) &&
         GPU_CALL(gpu, cuMemcpyDtoDAsync, job->spare, job->output, job->matrix_bytes, gpu->stream);
}

static bool run_rounds(load *self) {
  shared_card *on = self->session->shared;
  const double seconds = on->info.limits.simulated ? 0 : self->session->plan->load_seconds;
  const uint32_t rounds = on->info.limits.simulated ? SIMULATED_ROUNDS : MIN_ROUNDS;
  on->record.load_start = on->record.load_end = elapsed(self);
  on->loaded = true;
  bool ok = true;
  while (ok && (self->round < rounds || elapsed(self) < on->record.load_start + seconds)) {
    ok = (!self->product.memory || run_burst(self)) && run_compute(self);
    on->record.load_end = elapsed(self);
  }
  on->loaded = false;
  return ok;
}

bool load_test(card_session *self) {
  load state = {.session = self, .burst = 1, .steps = 2};
  const bool ok = prepare(&state) && run_rounds(&state);
  if (ok) report_answers(&state);
  if (ok && state.product.memory) {
    report_products(&state);
    report_rates(&state);
  }
  gemm_close(&state.product);
  if (state.answers_on_card) self->gpu->free(self->gpu, state.answers_on_card);
  free(state.answers);
  return ok;
}
