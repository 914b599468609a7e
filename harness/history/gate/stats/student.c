#include "harness/history/gate/stats/student.h"

#include <math.h>

/* P(T > t) at the angle atan(t / sqrt(degrees)), by the finite series for whole degrees. */
static double upper_tail(double angle, int degrees) {
  const double cosine = cos(angle);
  const int odd = degrees % 2;
  double term = odd ? cosine : 1;
  double sum = 0;
  for (int power = odd; power <= degrees - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  const double inside = odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
  return (1 - inside) / 2;
}

double student_critical(double tail, int degrees) {
  double low = 0;
  double high = M_PI_2;
  for (int i = 0; i < 60; i++) {
    const double middle = (low + high) / 2;
    *(upper_tail(middle, degrees) > tail ? &low : &high) = middle;
  }
  return sqrt(degrees) * tan(low);
}

/* Both climb to where the asymptotic series is accurate. */

double digamma(double x) {
  if (x < 6) return digamma(x + 1) - 1 / x;
  return log(x) - 1 / (2 * x) - 1 / (12 * x * x) + 1 / (120 * x * x * x * x);
}

double trigamma(double x) {
  if (x < 6) return trigamma(x + 1) + 1 / (x * x);
  return 1 / x + 1 / (2 * x * x) + 1 / (6 * x * x * x) - 1 / (30 * x * x * x * x * x);
}
