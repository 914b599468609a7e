/* The nodes that something depends on, laid out as the API hands them out. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_EDGES_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_EDGES_H

#include <cuda.h>
#include <stdbool.h>

typedef struct {
  size_t count;
  CUgraphNode *nodes;
  CUgraphEdgeData *data;
} edge_list;

/* From a kernel to one that may start once the first has run launch_dependents. */
#define EDGE_PROGRAMMATIC                                                 \
  ((CUgraphEdgeData){.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, \
                     .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC})

static inline bool edge_is_plain(CUgraphEdgeData data) {
  return !data.from_port && !data.to_port && !data.type;
}

/* Gives `count` if the node is not listed. */
size_t edges_find(const edge_list *edges, CUgraphNode node);
/* Of two edges from one node, a plain one stays, since it implies the other. */
CUresult edges_add(edge_list *edges, CUgraphNode node, CUgraphEdgeData data);
CUresult edges_add_all(edge_list *edges, const edge_list *more);
void edges_remove(edge_list *edges, CUgraphNode node);
void edges_clear(edge_list *edges);

#endif
