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

struct CUgraph_st {
  CUgraphNode *nodes; /* in the order in which they were added */
  size_t count;
  uint64_t id, original_id;
  bool owned;   /* by a node or an instance, so the program may not destroy it */
  int captures; /* that are adding to it */
};

CUresult graph_check(CUgraph handle);
CUresult graph_check_node(CUgraphNode handle);
/* The nodes are the graph's, and none is listed twice. The edges' `data` may be NULL. */
CUresult graph_check_nodes(CUgraph graph, const edge_list *edges);
/* Refuses a graph that has allocation or free nodes, as many calls do. */
CUresult graph_check_no_memory(CUgraph graph);

/* The rest take checked handles. */

CUresult graph_create(CUgraph *graph);
CUresult graph_clone(CUgraph *clone, CUgraph graph);
void graph_free(CUgraph graph);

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
