/* Student's t distribution, and the gamma functions that fitting variances needs. */
#ifndef HARNESS_HISTORY_GATE_STATS_STUDENT_H
#define HARNESS_HISTORY_GATE_STATS_STUDENT_H

/* The t that is exceeded with probability `tail`, which is under a half. */
double student_critical(double tail, int degrees);

double digamma(double x);
double trigamma(double x);

#endif
