/* The patterns of inputs; docs/delta.md says what each exposes. All keep beta |k|^2 under 1.5, so
 * that the recurrence is stable, and stay inside f16's range, the state too. */
#include <math.h>
#include <stdlib.h>

#include "harness/cases/ops/delta/delta.h"
#include "reference/delta/recurrence.h"

enum { NORMAL, EDGES, SWEEP, FLAT, STRONG_DECAY, REPEATED_KEYS, TINY_NORMS };
const char *const delta_patterns[] = {"normal",       "edges",         "sweep",      "flat",
                                      "strong_decay", "repeated_keys", "tiny_norms", NULL};

enum { TILE = 16, LONGEST_SWEEP = 8192, RUN = 80 };

/* One token's row of a tensor, for one head. */
typedef struct {
  const hr_workload *load;
  const delta_sizes *size;
  int64_t sequence, head, position, length;
  int64_t token;
  double *values, *other;
} place;

/* Streams of numbers that no input takes as its own. */
static double draw_for_head(const place *at, int64_t channel) {
  return at->load->random(at->load, DELTA_FINAL_STATE, at->head * at->size->gates + channel);
}

static double draw_for_token(const place *at, int tensor) {
  const int64_t row = at->token * at->size->heads + at->head;
  return at->load->random(at->load, DELTA_OUT, row * DELTA_TENSOR_COUNT + tensor);
}

static bool is_at_edge(const place *at) {
  return (at->position + 1) % TILE <= 1 || at->position == at->length - 1;
}

/* Under `repeated_keys`, runs of tokens take turns: one key with fresh values, two keys by turns,
 * and one whole token over and over, as padding is. */
enum { ONE_KEY, TWO_KEYS, ONE_TOKEN, KINDS_OF_RUN };

static int kind_of_run(const place *at, int64_t key_head) {
  return (int)((at->position / RUN + at->sequence + key_head) % KINDS_OF_RUN);
}

static bool repeats_token(const place *at) {
  return at->load->spec->pattern == REPEATED_KEYS && at->position % RUN > 0 &&
         kind_of_run(at, at->head / (at->size->heads / at->size->key_heads)) == ONE_TOKEN;
}

static double memory_of_sweep(const place *at) {
  return fmin(fmax((double)at->length, TILE), LONGEST_SWEEP);
}

static void read_row(const place *at, int tensor, int64_t token, double *values) {
  const delta_sizes *size = at->size;
  const bool keyed = tensor == DELTA_Q || tensor == DELTA_K;
  const int64_t width = keyed ? size->head_dim : tensor == DELTA_V ? size->v_dim : 1;
  const int64_t row = token * (keyed ? size->key_heads : size->heads) + at->head;
  at->load->read(at->load, tensor, row * width, width, values);
}

static void set_norm(const place *at, double norm) {
  const int64_t width = at->size->head_dim;
  const double found = sqrt(delta_dot(at->values, at->values, width));
  for (int64_t c = 0; found > 0 && c < width; c++) at->values[c] *= norm / found;
}

/* Around 0.001, the 1e-6 under the root decides the result. Only a norm can tame the largest. */
static void set_tiny_norm(const place *at, int tensor) {
  const double norms[] = {0, 3e-4, 1e-3, 3e-3, 1, at->load->spec->axes[DELTA_QK_L2NORM] ? 1e4 : 1};
  set_norm(at, norms[(int)(6 * draw_for_token(at, tensor))]);
}

/* Each of these fills in `values`, and returns whether the row is to be written. */

static bool make_key(const place *at) {
  const hr_case *spec = at->load->spec;
  const int64_t period = kind_of_run(at, at->head) == TWO_KEYS ? 2 : 1;
  if (spec->pattern == REPEATED_KEYS && at->position % RUN >= period) {
    read_row(at, DELTA_K, at->token - period, at->values);
    return true;
  }
  if (spec->pattern != TINY_NORMS && spec->axes[DELTA_QK_L2NORM]) return false;
  read_row(at, DELTA_K, at->token, at->values);
  if (spec->pattern == TINY_NORMS) {
    set_tiny_norm(at, DELTA_K);
  } else {
    set_norm(at, 0.6 + 0.6 * draw_for_token(at, DELTA_K));
  }
  return true;
}

/* Aimed queries ask for their own key, and under `edges` for the next too, which they must not see.
 */
static bool make_query(const place *at) {
  const int pattern = at->load->spec->pattern;
  if (pattern == TINY_NORMS) {
    read_row(at, DELTA_Q, at->token, at->values);
    set_tiny_norm(at, DELTA_Q);
    return true;
  }
  if (pattern != EDGES && (pattern != REPEATED_KEYS || at->position % 2)) return false;
  read_row(at, DELTA_K, at->token, at->values);
  if (pattern == EDGES && at->position + 1 < at->length) {
    read_row(at, DELTA_K, at->token + 1, at->other);
    for (int64_t c = 0; c < at->size->head_dim; c++) at->values[c] += at->other[c];
  }
  return true;
}

static bool make_value(const place *at) {
  if (repeats_token(at)) read_row(at, DELTA_V, at->token - 1, at->values);
  return repeats_token(at);
}

static double beta_at(const place *at) {
  const double noise = draw_for_token(at, DELTA_BETA);
  switch (at->load->spec->pattern) {
    case EDGES: return is_at_edge(at) ? 1 - noise / 4 : noise / 1024;
    case SWEEP: return noise * fmin(1, (double)at->size->head_dim / memory_of_sweep(at));
    case FLAT: return (1 + noise) / 512;
    case REPEATED_KEYS: return repeats_token(at) || at->head % 2 ? noise : fmin(1, 0.9 + noise / 5);
    default: return noise;
  }
}

static bool make_beta(const place *at) {
  *at->values = beta_at(at);
  if (repeats_token(at) && at->position % RUN > 1)
    read_row(at, DELTA_BETA, at->token - 1, at->values);
  return true;
}

/* `kind` belongs to the head and channel, and `noise` to the token too. */
static double gate_at(const place *at, double kind, double noise) {
  switch (at->load->spec->pattern) {
    case EDGES: return is_at_edge(at) ? -noise / 2 : -noise / 1024;
    case SWEEP: return -(1 + kind) * 2 * noise / memory_of_sweep(at);
    case FLAT: return -(1 + kind) / 1024;
    case STRONG_DECAY: /* from channels that seldom forget, to those that nearly always do */
      return noise < kind ? fmax(-20, -30 * noise / kind) : -noise / 16;
    case REPEATED_KEYS: return kind < 0.5 ? 0 : -kind / 256;
    default: return log(noise) * exp(-7 + 6 * kind); /* a memory of 3 to 1,000 tokens */
  }
}

static bool make_gate(const place *at) {
  const int64_t first = (at->token * at->size->heads + at->head) * at->size->gates;
  for (int64_t c = 0; c < at->size->gates; c++) {
    const double noise = at->load->random(at->load, DELTA_G, first + c);
    at->values[c] = gate_at(at, draw_for_head(at, c), noise);
  }
  return true;
}

static void make_rows(place at, int tensor, int64_t heads, int64_t width,
                      bool (*make)(const place *at)) {
  for (at.sequence = 0; at.sequence < at.load->spec->batch; at.sequence++) {
    at.token = delta_first_token(at.size, at.sequence);
    at.length = delta_first_token(at.size, at.sequence + 1) - at.token;
    for (at.position = 0; at.position < at.length; at.position++, at.token++) {
      for (at.head = 0; at.head < heads; at.head++) {
        const int64_t row = at.token * heads + at.head;
        if (make(&at)) at.load->write(at.load, tensor, row * width, width, at.values);
      }
    }
  }
}

/* Under `flat` nothing cancels, and the state holds values like v's. */
static void fill_noise(const hr_workload *load, const delta_sizes *size) {
  const bool flat = load->spec->pattern == FLAT;
  const double channel = 1 / sqrt((double)size->head_dim);
  load->fill_normal(load, DELTA_Q, flat ? channel : 0, flat ? channel / 4 : 1);
  load->fill_normal(load, DELTA_K, flat ? 1 : 0, flat ? 0.25 : 1);
  load->fill_normal(load, DELTA_V, flat ? 2048 : 0, flat ? 512 : 1);
  load->fill_normal(load, DELTA_INITIAL_STATE, flat ? 1024 * channel : 0, flat ? 256 * channel : 1);
}

bool delta_generate(const hr_workload *load) {
  const delta_sizes *size = load->state;
  double *room = calloc(2 * size->head_dim + size->v_dim, sizeof *room);
  if (!room) return false;
  const place at = {.load = load, .size = size, .other = room, .values = room + size->head_dim};
  fill_noise(load, size);
  make_rows(at, DELTA_K, size->key_heads, size->head_dim, make_key);
  make_rows(at, DELTA_Q, size->key_heads, size->head_dim, make_query);
  make_rows(at, DELTA_V, size->heads, size->v_dim, make_value);
  make_rows(at, DELTA_BETA, size->heads, 1, make_beta);
  make_rows(at, DELTA_G, size->heads, size->gates, make_gate);
  free(room);
  return true;
}
