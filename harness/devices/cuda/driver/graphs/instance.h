/* Executable graphs. Each has a clone of the graph that it was made from. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_INSTANCE_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_INSTANCE_H

#include "harness/devices/cuda/driver/graphs/graph.h"

struct CUgraphExec_st {
  CUgraph graph;
  uint64_t flags;
  CUcontext context;
  CUevent launched; /* the end of its latest launch, which the next one waits for */
  LIST_ENTRY(CUgraphExec_st) link;
};

CUresult instance_create(CUgraphExec *instance, CUgraph graph, uint64_t flags);
CUresult instance_check(CUgraphExec handle);
/* Replaces a node of the graph that an instance was made from with the instance's own. */
CUresult instance_find_node(CUgraphExec handle, CUgraphNode *node);

/* The rest take a checked instance, and its own nodes. */

CUresult instance_destroy(CUgraphExec instance);
CUresult instance_update(CUgraphExec instance, CUgraph graph, CUgraphExecUpdateResultInfo *result);
CUresult instance_set_parameters(CUgraphNode node, CUgraphNodeParams *parameters);
/* Queues each node on a stream that orders it after its dependencies, and after nothing else. */
CUresult instance_launch(CUgraphExec instance, CUstream handle);

#endif
