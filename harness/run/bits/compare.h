/* The comparisons of a card's arithmetic with the simulator's. */
#ifndef HARNESS_RUN_BITS_COMPARE_H
#define HARNESS_RUN_BITS_COMPARE_H

#include "harness/cases/suite/case_list.h"
#include "harness/devices/backends/catalog.h"
#include "harness/run/bits/recordings.h"
#include "harness/run/bits/report.h"
#include "harness/run/check/kernel_check.h"

/* Both are open, but `card` is closed where the simulator is only held to recordings. */
typedef struct {
  device_session card, simulator;
} bits_devices;

#define BITS_CARD_LOST "a fault has left the card unusable in this process"

/* Opens a simulated device alone, or a card and a simulator with that card's own limits, for which
 * the kernels' plans are the same. Needs bits_close even after a failure. */
bool bits_open(const device_info *info, int threads, bits_devices *devices, diagnostic *error);
void bits_close(bits_devices *devices);

/* Names the recordings that are not understood, and those that none of `devices` will use. */
void compare_name_unused(const recording_list *recordings, const device_list *devices,
                         bits_report *report);
void compare_recordings(const bits_devices *devices, const recording_list *recordings,
                        bits_report *report);

/* These two need a card. */
void compare_seeded(const bits_devices *devices, bits_report *report);
void compare_cases(bits_devices *devices, const case_list *cases, const run_options *options,
                   const registry *kernels, bits_report *report);

#endif
