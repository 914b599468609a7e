/* The conditions of conditional nodes. Each is a word of device memory, and its handle is its
 * address, so that setting and testing it are checked for races like any other access. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CONDITION_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CONDITION_H

#include "harness/devices/cuda/driver/graphs/graph.h"

/* It lasts as long as the context. */
CUresult condition_create(CUgraphConditionalHandle *handle, CUgraph graph, unsigned value,
                          unsigned flags);
CUresult condition_check_node(const CUDA_CONDITIONAL_NODE_PARAMS *node);
/* Queues the default values of the graph and of all within it, on a resolved stream. */
CUresult conditions_reset(CUgraph graph, CUstream stream);
/* Runs the queue's work, and gives the body that is to run next, or NULL. */
CUresult condition_choose(CUgraph *body, const CUDA_CONDITIONAL_NODE_PARAMS *node, CUstream stream,
                          sim_stream *queue);

#endif
