/* What a graph's node does. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CONTENT_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CONTENT_H

#include "harness/devices/cuda/driver/operation.h"

typedef struct {
  CUgraphNodeParams parameters; /* a child graph here is the content's own */
  operation *work;              /* NULL for an empty node, a child graph or an event */
} node_content;

/* These leave nothing to free when they fail. */

CUresult content_of_work(node_content *content, const operation *work);
/* An allocation's `parameters` get its address. */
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

/* NULL unless it is a child graph. */
static inline CUgraph content_child(const node_content *content) {
  const CUgraphNodeParams *parameters = &content->parameters;
  return parameters->type == CU_GRAPH_NODE_TYPE_GRAPH ? parameters->graph.graph : NULL;
}

#endif
