/* Graphs: their nodes, and the edges between those. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_GRAPH_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_GRAPH_H

#include "harness/devices/cuda/driver/graphs/content.h"
#include "harness/devices/cuda/driver/graphs/edges.h"

struct CUgraphNode_st {
  CUgraph graph;
  size_t index;
  uint64_t id, original_id; /* the second is of the node that this one is a clone of */
  node_content content;
  edge_list dependencies;
  bool disabled;
};

/* A condition that gets a value at the start of each launch. */
typedef struct {
  uint64_t address;
  uint32_t value;
} graph_default;

struct CUgraph_st {
  CUgraphNode *nodes; /* in the order in which they were added */
  size_t count;
  graph_default *defaults;
  size_t default_count;
  uint64_t id, original_id;
  bool owned;   /* by a node or an instance, so the program may not destroy it */
  int captures; /* that are adding to it */
};

CUresult graph_check(CUgraph handle);
CUresult graph_check_node(CUgraphNode handle);
/* The nodes are the graph's, and none is listed twice. The edges' `data` may be NULL. */
CUresult graph_check_nodes(CUgraph graph, const edge_list *edges);
/* One with allocation, free or conditional nodes has only one instance, and no clones. */
CUresult graph_check_copyable(CUgraph graph);

/* The rest take checked handles. */

CUresult graph_create(CUgraph *graph);
CUresult graph_clone(CUgraph *clone, CUgraph graph);
void graph_free(CUgraph graph);

CUresult graph_add_default(CUgraph graph, graph_default added);
/* Takes over the content, even if it fails. */
CUresult graph_add(CUgraphNode *node, CUgraph graph, const edge_list *dependencies,
                   node_content *content);
CUresult graph_set_parameters(CUgraphNode node, CUgraphNodeParams *parameters);
CUresult graph_remove(CUgraphNode node);
CUresult graph_connect(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data);
CUresult graph_disconnect(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data);
/* The node of a clone that was made from `original`, or NULL. */
CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original);
/* Lists the nodes with each after its dependencies, for the caller to free. Refuses a cycle. */
CUresult graph_sort(CUgraph graph, CUgraphNode **sorted);

#endif
