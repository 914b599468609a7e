/* A chunked kernel's rounding errors, followed as a covariance over the state's rows.
 *
 * An error in the state obeys the recurrence too: it decays, and later keys overwrite it. So does
 * an error in what a token reads. But one in a finished update is not seen by the rest of its
 * chunk, whose updates were solved for without it. Under repeated keys those pile up. They are
 * `pending`, and as the chunk's size is not known, a share of them is `settled` at each token.
 *
 * Variances are summed over the state's columns, and are in units of the rounding unit squared. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/delta/tolerance.h"
#include "reference/element.h"

static const double KEPT = 127.0 / 128; /* the chance that a chunk goes on past a token */
static const double EPS = 0x1p-22;      /* float32's error in one decay or sum */
static const double MOST_PILED = 0.5; /* of a value: the most that equal tokens' errors may reach */
static const double MOST_GAIN = 1.5;  /* of beta |k|^2; at 2, a key no longer overwrites errors */

enum { LONGEST_PERIOD = 16 };

typedef struct {
  double *k, *v, beta;
  double repeats; /* how many of the chunk's earlier tokens were the same */
} past_token;

struct delta_scan_bounds {
  const delta_head *head;
  double unit;
  double floor; /* the variance of rounding a number that underflows */

  double *pending, *settled; /* [rows, rows] */
  double *peak;              /* each row's square, in whichever state began the chunk */
  double *age;               /* the tokens that each row remembers */
  double *diagonal, *decayed_key, *correction;
  double largest_read; /* among the chunk's tokens, as this token still sees them */
  double recent;       /* the sum of the chunk's operands' squares, with no decay */
  double recent_peak;  /* the same of the whole state that began it */
  bool overshot;       /* a token has passed MOST_GAIN */

  past_token past[LONGEST_PERIOD]; /* a ring */
  int64_t tokens;
  double storage[];
};

delta_scan_bounds *delta_scan_bounds_new(const delta_head *head, delta_rounding rounding) {
  const int64_t rows = head->rows, columns = head->columns;
  const int64_t values = (2 * rows + 5) * rows + LONGEST_PERIOD * (rows + columns);
  delta_scan_bounds *self = calloc(1, sizeof *self + values * sizeof(double));
  if (!self) return NULL;
  self->head = head;
  self->unit = rounding.unit;
  /* bf16's leaves room for a decay that float32 flushes to zero. */
  self->floor = pow(fmax(rounding.underflow, 0x1p-100) / rounding.unit, 2);
  self->pending = self->storage;
  self->settled = self->pending + rows * rows;
  double **const vectors[] = {&self->peak, &self->age, &self->diagonal, &self->decayed_key,
                              &self->correction};
  double *next = self->settled + rows * rows;
  for (int i = 0; i < 5; i++, next += rows) *vectors[i] = next;
  for (int i = 0; i < LONGEST_PERIOD; i++, next += rows + columns)
    self->past[i] = (past_token){.k = next, .v = next + rows};
  for (int64_t c = 0; c < rows; c++) {
    self->peak[c] = delta_dot(head->state + c * columns, head->state + c * columns, columns);
    self->recent_peak += self->peak[c];
  }
  return self;
}

static double cosine_squared(const double *a, const double *b, int64_t count) {
  const double norms = delta_dot(a, a, count) * delta_dot(b, b, count);
  return norms > 0 ? pow(delta_dot(a, b, count), 2) / norms : 0;
}

/* Equal tokens, such as padding, are rounded alike, so their errors add as they are. Returns how
 * many of the chunk's tokens this one repeats. */
static double count_repeats(delta_scan_bounds *self) {
  const delta_head *head = self->head;
  double repeats = 0;
  for (const past_token *past = self->past; past < self->past + LONGEST_PERIOD; past++) {
    if (past->beta != head->beta) continue;
    const double alike = cosine_squared(head->k, past->k, head->rows) *
                         cosine_squared(head->v, past->v, head->columns);
    repeats = fmax(repeats, alike * (1 + KEPT * past->repeats));
  }
  past_token *own = &self->past[self->tokens++ % LONGEST_PERIOD];
  memcpy(own->k, head->k, head->rows * sizeof(double));
  memcpy(own->v, head->v, head->columns * sizeof(double));
  own->beta = head->beta;
  return own->repeats = repeats;
}

/* The variances that this token adds along its key. */
typedef struct {
  double pending, settled;
} added;

/* Also sets `diagonal`, to what it adds to each row by itself. */
static added errors_of_token(delta_scan_bounds *self) {
  const delta_head *head = self->head;
  const double columns = (double)head->columns, beta = fabs(head->beta);
  const double key = delta_dot(head->k, head->k, head->rows);
  const double update = delta_dot(head->update, head->update, head->columns);
  double read = delta_dot(head->v, head->v, head->columns) +
                delta_dot(head->recalled, head->recalled, head->columns);
  double slowest = 0, whole = 0;
  for (int64_t c = 0; c < head->rows; c++) {
    const double kept = head->decay[c] * head->decay[c], k = head->k[c] * head->k[c];
    slowest = fmax(slowest, kept);
    whole += head->squares[c];
    read += k * (kept * self->peak[c] + self->floor * columns);
    self->peak[c] = fmax(KEPT * kept * self->peak[c], head->squares[c]);
    /* float32's errors can all have one sign, and n of them then have n^2 times one's variance. */
    self->age[c] = head->decay[c] * self->age[c] + 1;
    const double drift = 2 * self->age[c] * pow(EPS / self->unit, 2) * head->squares[c];
    self->diagonal[c] = 3 * k * update + drift + self->floor * (update + k * columns);
  }
  /* A row of the chunk's inverse has squares that sum to at most beta^2 |k|^2 times this weight. */
  const double weight = beta / fmax(2 - beta * key, 1.0 / 32);
  const double earlier = slowest * KEPT * self->largest_read;
  self->largest_read = fmax(earlier, weight * read);
  self->recent = KEPT * self->recent + read + update;
  self->recent_peak = fmax(KEPT * self->recent_peak, whole);

  const double underflow = self->floor * (2 * columns + self->recent + self->recent_peak);
  const double own = beta * beta * read;
  const double finished = 2 * update + own + beta * beta * key * earlier;
  /* Unlimited, a long run in bf16 would let zeros pass. `read` holds the value's square twice. */
  const double alike = 2 * count_repeats(self);
  const double most = (1 - KEPT) * pow(MOST_PILED / (2 * self->unit), 2) * read / 2;
  self->overshot |= beta * key > MOST_GAIN;
  return (added){finished + fmin(alike * finished, most) + (1 + alike) * underflow,
                 own + underflow};
}

/* With Y the decayed errors that are settled by now, and M = I - beta k k', sets the w for which
 * M Y M + variance k k' = Y + k w' + w k'. */
static void find_correction(delta_scan_bounds *self, double variance) {
  const delta_head *head = self->head;
  const int64_t rows = head->rows;
  double *const w = self->correction;
  for (int64_t c = 0; c < rows; c++) self->decayed_key[c] = head->decay[c] * head->k[c];
  for (int64_t c = 0; c < rows; c++) {
    w[c] = head->decay[c] *
           (delta_dot(self->settled + c * rows, self->decayed_key, rows) +
            (1 - KEPT) * delta_dot(self->pending + c * rows, self->decayed_key, rows));
  }
  const double along = head->beta * head->beta * delta_dot(w, head->k, rows) + variance;
  for (int64_t c = 0; c < rows; c++) w[c] = along / 2 * head->k[c] - head->beta * w[c];
}

/* Takes both covariances past the token, and returns the variance of q times the state's error. */
ELEMENT_VECTORIZED static double propagate(delta_scan_bounds *self, double variance) {
  const delta_head *head = self->head;
  const int64_t rows = head->rows;
  const double *const k = head->k, *const q = head->q, *const decay = head->decay;
  const double *const w = self->correction;
  double total = 0;
  for (int64_t i = 0; i < rows; i++) {
    double *const pending = self->pending + i * rows, *const settled = self->settled + i * rows;
    const double own_decay = decay[i], own_k = k[i], own_w = w[i];
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < rows; j++) {
      const double kept = own_decay * decay[j], waiting = kept * pending[j];
      settled[j] = kept * settled[j] + (1 - KEPT) * waiting + (own_k * w[j] + own_w * k[j]);
      pending[j] = KEPT * waiting + variance * own_k * k[j];
      sum += (pending[j] + settled[j]) * q[j];
    }
    pending[i] += self->diagonal[i];
    total += q[i] * (sum + self->diagonal[i] * q[i]);
  }
  return total < 0 ? 0 : total;
}

/* What rounding a row of the state that began the chunk adds, and what underflows in that row. */
static double at_chunk_start(const delta_scan_bounds *self, int64_t row) {
  return self->peak[row] + self->floor * ((double)self->head->columns + self->recent);
}

double delta_scan_bounds_advance(delta_scan_bounds *self) {
  const delta_head *head = self->head;
  const added errors = errors_of_token(self);
  find_correction(self, errors.settled);
  const double carried = propagate(self, errors.pending);
  double variance = delta_dot(head->out, head->out, head->columns);
  for (int64_t c = 0; c < head->rows; c++)
    variance += head->q[c] * head->q[c] * at_chunk_start(self, c);
  variance += self->floor * fmax(1, head->scale * head->scale) *
              ((double)head->columns + self->recent + self->recent_peak);
  /* `variance` is also the square of the row's size. Errors as large as that leave no verdict. */
  const double tolerance = 2 * self->unit * sqrt(carried + variance);
  return self->overshot && tolerance > sqrt(variance) ? INFINITY : tolerance;
}

double delta_scan_bounds_of_row(const delta_scan_bounds *self, int64_t row) {
  const int64_t at = row * (self->head->rows + 1);
  return 2 * self->unit *
         sqrt(fabs(self->pending[at] + self->settled[at]) + at_chunk_start(self, row));
}
