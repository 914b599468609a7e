/* What a graph's node does. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CONTENT_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CONTENT_H

#include "harness/devices/cuda/driver/operation.h"

typedef struct {
  CUgraphNodeParams parameters; /* the graphs here are the content's own */
  operation *work;              /* NULL for an empty node, an event, or one that has graphs */
} node_content;

/* These leave nothing to free when they fail. */

CUresult content_of_work(node_content *content, const operation *work);
/* An allocation's `parameters` get its address, and a conditional node's get its bodies. */
CUresult content_of_parameters(node_content *content, CUgraphNodeParams *parameters);
/* The type must stay the same, and a kernel keeps its attributes. */
CUresult content_with_parameters(node_content *changed, const node_content *content,
                                 CUgraphNodeParams *parameters);
CUresult content_copy(node_content *copy, const node_content *content);
CUresult content_set_attribute(node_content *content, CUlaunchAttributeID id,
                               const CUlaunchAttributeValue *value);
void content_free(node_content *content);

static inline bool content_is_memory(const node_content *content) {
  const CUgraphNodeType type = content->parameters.type;
  return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

/* A child graph's node has one graph, and a conditional node has its bodies. */
static inline size_t content_graph_count(const node_content *content) {
  const CUgraphNodeParams *parameters = &content->parameters;
  if (parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) return parameters->conditional.size;
  return parameters->type == CU_GRAPH_NODE_TYPE_GRAPH;
}

static inline CUgraph content_graph(const node_content *content, size_t index) {
  const CUgraphNodeParams *parameters = &content->parameters;
  return parameters->type == CU_GRAPH_NODE_TYPE_GRAPH ? parameters->graph.graph
                                                      : parameters->conditional.phGraph_out[index];
}

#endif
