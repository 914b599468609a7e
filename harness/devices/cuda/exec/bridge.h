/* How Headroom drives the runtime that it loads into itself for plugins. */
#ifndef HARNESS_DEVICES_CUDA_EXEC_BRIDGE_H
#define HARNESS_DEVICES_CUDA_EXEC_BRIDGE_H

#include "harness/result/footprint.h"
#include "harness/sim/sim.h"
#include "kernels/api/hr_limits.h"

typedef struct {
  sim_status status;
  bool stray; /* there was no fault, but work escaped the stream that was handed over */
  char text[2048];
  footprint launched;
  uint64_t code_hash; /* of the PTX that was launched, or 0 */
} bridge_outcome;

/* The library defines one, named headroom_bridge. */
typedef struct {
  /* The device that later calls describe. Until `begin`, they get a context of their own. */
  void (*select)(const hr_limits *limits, const sim_config *config);
  /* These two bracket one enqueue. `end` runs what it queued; `failed` is what it returned. */
  void (*begin)(sim_context *context, sim_stream *stream);
  void (*end)(bool failed, bridge_outcome *outcome);
  /* The context is about to be destroyed. */
  void (*release)(sim_context *context);
  /* The capability that plugins have been shown, or 0 if they have made no call. */
  int (*shown_cc)(void);
} runtime_bridge;

#endif
