/* The step has no reason to round an operand, so it gets float32's errors, added as they are. */
#include <math.h>

#include "reference/delta/tolerance.h"

static const double EPS = 0x1p-21;
static const double FLUSHED = 0x1p-100; /* room for a decay that float32 flushes to zero */

double delta_step_tolerance(const delta_head *head, delta_rounding rounding, double *of_rows) {
  const int64_t columns = head->columns;
  double recalled_error = 0;
  for (int64_t c = 0; c < head->rows; c++) {
    /* An exponential turns its argument's relative error into that times the argument. */
    const double of_decay = EPS * (2 + fmin(fabs(head->g[c]), 1000) / 2);
    const double before = sqrt(head->decayed_squares[c]);
    of_rows[c] = (head->decay[c] < 0x1p-120 ? 1 : of_decay) * before + FLUSHED;
    recalled_error += fabs(head->k[c]) * of_rows[c];
  }
  const double update_error =
      fabs(head->beta) * (recalled_error + EPS * sqrt(delta_dot(head->v, head->v, columns))) +
      2 * EPS * sqrt(delta_dot(head->update, head->update, columns));
  double out_error = 0;
  for (int64_t c = 0; c < head->rows; c++) {
    of_rows[c] += fabs(head->k[c]) * update_error + EPS * sqrt(head->squares[c]);
    out_error += fabs(head->q[c]) * of_rows[c];
  }
  return out_error + 2 * rounding.unit * sqrt(delta_dot(head->out, head->out, columns)) +
         2 * rounding.underflow * sqrt((double)columns);
}
