/* How far a correct kernel's rows may be from the recurrence's. docs/delta.md derives both rules.
 */
#ifndef REFERENCE_DELTA_TOLERANCE_H
#define REFERENCE_DELTA_TOLERANCE_H

#include "reference/delta/recurrence.h"

/* The largest errors of rounding to the 16-bit type: relative, and absolute where it underflows. */
typedef struct {
  double unit, underflow;
} delta_rounding;

/* The step's, for a head that has just advanced. Fills in each row of the state's, and returns the
 * output's. */
double delta_step_tolerance(const delta_head *head, delta_rounding rounding, double *of_rows);

/* The scan's follows a head through its tokens. */
typedef struct delta_scan_bounds delta_scan_bounds;

/* For a head that has its initial state. NULL: out of memory. Release it with `free`. */
delta_scan_bounds *delta_scan_bounds_new(const delta_head *head, delta_rounding rounding);
/* Call it after each delta_head_advance. Returns the output's tolerance. */
double delta_scan_bounds_advance(delta_scan_bounds *self);
double delta_scan_bounds_of_row(const delta_scan_bounds *self, int64_t row);

/* Float64 FLOPs for each token, for each element of a square of the state's rows. */
enum { DELTA_SCAN_BOUNDS_FLOPS = 12 };

#endif
