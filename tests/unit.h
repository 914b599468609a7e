/* cmocka, after the headers that it expects. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* A test function; none of ours uses cmocka's state. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Fails for NaN and the infinities, which cmocka's own comparisons of reals let pass. */
#define assert_near(actual, expected, tolerance)                                             \
  do {                                                                                       \
    const double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance);       \
    if (!isfinite(actual_ - expected_) || !(fabs(actual_ - expected_) <= tolerance_))        \
      fail_msg("%s is %.17g, not %.17g within %g", #actual, actual_, expected_, tolerance_); \
  } while (0)

#define assert_contains(text, part)                                           \
  do {                                                                        \
    if (!strstr((text), (part))) fail_msg("'%s' lacks '%s'", (text), (part)); \
  } while (0)

#endif
