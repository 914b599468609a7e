/* Graphs as a whole: their edges, questions about them, and their instances. */
#include "harness/devices/cuda/driver/graphs/instance.h"

/* An answer that lists nodes or edges. With no array to fill, it only counts them. */
typedef struct {
  CUgraphNode *from, *to;
  CUgraphEdgeData *data;
  size_t *count; /* at first, the arrays' length */
  size_t found;
  bool lossy;
} listing;

static bool has_arrays(const listing *list) { return list->from || list->to; }

static void put(listing *list, size_t at, CUgraphNode from, CUgraphNode to, CUgraphEdgeData data) {
  if (list->from) list->from[at] = from;
  if (list->to) list->to[at] = to;
  if (list->data) list->data[at] = data;
  list->lossy |= !list->data && !edge_is_plain(data);
}

static void add(listing *list, CUgraphNode from, CUgraphNode to, CUgraphEdgeData data) {
  if (has_arrays(list) && list->found == *list->count) return;
  if (has_arrays(list)) put(list, list->found, from, to, data);
  list->found++;
}

static CUresult end_listing(listing *list) {
  for (size_t i = list->found; has_arrays(list) && i < *list->count; i++)
    put(list, i, NULL, NULL, (CUgraphEdgeData){0});
  *list->count = list->found;
  return list->lossy ? CUDA_ERROR_LOSSY_QUERY : CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph graph, bool only_roots, listing list) {
  if (!list.count) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < graph->count; i++) {
    if (!only_roots || !graph->nodes[i]->dependencies.count)
      add(&list, NULL, graph->nodes[i], (CUgraphEdgeData){0});
  }
  return end_listing(&list);
}

/* NULL for an end matches any node. */
static CUresult list_edges(CUgraph graph, CUgraphNode from, CUgraphNode to, listing list) {
  if (!list.count || (list.data && !has_arrays(&list))) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < graph->count; i++) {
    const edge_list *edges = &graph->nodes[i]->dependencies;
    for (size_t j = 0; (!to || to == graph->nodes[i]) && j < edges->count; j++) {
      if (!from || from == edges->nodes[j])
        add(&list, edges->nodes[j], graph->nodes[i], edges->data[j]);
    }
  }
  return end_listing(&list);
}

static CUresult change_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                             const CUgraphEdgeData *data, size_t count,
                             CUresult (*change)(CUgraphNode, CUgraphNode, CUgraphEdgeData)) {
  CUresult error = graph_check(graph) ?: driver_require(!count || (from && to));
  for (size_t i = 0; i < count && !error; i++) {
    error = graph_check_nodes(graph, &(edge_list){2, (CUgraphNode[]){from[i], to[i]}, NULL})
                ?: change(from[i], to[i], data ? data[i] : (CUgraphEdgeData){0});
  }
  return error;
}

static CUresult destroy(CUgraph graph) {
  if (graph->captures) return CUDA_ERROR_ILLEGAL_STATE;
  if (graph->owned) return CUDA_ERROR_INVALID_VALUE;
  graph_free(graph);
  return CUDA_SUCCESS;
}

static CUresult instantiate(CUgraphExec *instance, CUgraph graph,
                            CUDA_GRAPH_INSTANTIATE_PARAMS *parameters) {
  const CUresult error = instance_create(instance, graph, parameters->flags);
  parameters->hErrNode_out = NULL;
  parameters->result_out = error ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
  return error;
}

static CUresult tell_memory(CUgraphMem_attribute attribute, uint64_t *value) {
  const bool is_peak = attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
                       attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
  return driver_require(attribute <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
             ?: DRIVER_ANSWER(value, is_peak ? active->peak_graph_bytes : active->graph_bytes);
}

static CUresult reset_peak(CUgraphMem_attribute attribute, const uint64_t *value) {
  if (!value || *value ||
      (attribute != CU_GRAPH_MEM_ATTR_USED_MEM_HIGH &&
       attribute != CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH))
    return CUDA_ERROR_INVALID_VALUE;
  active->peak_graph_bytes = active->graph_bytes;
  return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
  return DRIVER_CALL(driver_require(graph && !flags) ?: graph_create(graph));
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph) {
  return DRIVER_CALL(driver_require(clone) ?: graph_check(graph) ?: graph_check_copyable(graph) ?: graph_clone(clone, graph));
}

CUresult cuGraphDestroy(CUgraph graph) { return DRIVER_CALL(graph_check(graph) ?: destroy(graph)); }

CUresult cuGraphNodeFindInClone(CUgraphNode *node, CUgraphNode original, CUgraph clone) {
  return DRIVER_CALL(graph_check(clone) ?: graph_check_node(original) ?: DRIVER_ANSWER(node, graph_find_clone(clone, original)) ?: driver_require(*node));
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  return DRIVER_CALL(graph_check(graph)
                         ?: list_nodes(graph, false, (listing){.to = nodes, .count = count}));
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  return DRIVER_CALL(graph_check(graph)
                         ?: list_nodes(graph, true, (listing){.to = nodes, .count = count}));
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
                         size_t *count) {
  return DRIVER_CALL(
      graph_check(graph)
          ?: list_edges(graph, NULL, NULL, (listing){from, to, data, .count = count}));
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *from, CUgraphEdgeData *data,
                                    size_t *count) {
  return DRIVER_CALL(
      graph_check_node(node)
          ?: list_edges(node->graph, NULL, node, (listing){from, NULL, data, .count = count}));
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *to, CUgraphEdgeData *data,
                                      size_t *count) {
  return DRIVER_CALL(
      graph_check_node(node)
          ?: list_edges(node->graph, node, NULL, (listing){NULL, to, data, .count = count}));
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *data, size_t count) {
  return DRIVER_CALL(change_edges(graph, from, to, data, count, graph_connect));
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *data, size_t count) {
  return DRIVER_CALL(change_edges(graph, from, to, data, count, graph_disconnect));
}

CUresult cuGraphInstantiate(CUgraphExec *instance, CUgraph graph, unsigned long long flags) {
  return DRIVER_CALL(instance_create(instance, graph, flags));
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *instance, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters) {
  return DRIVER_CALL(driver_require(parameters) ?: instantiate(instance, graph, parameters));
}

CUresult cuGraphExecGetFlags(CUgraphExec instance, cuuint64_t *flags) {
  return DRIVER_CALL(
      instance_check(instance)
          ?: DRIVER_ANSWER(flags, instance->flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
}

CUresult cuGraphExecUpdate(CUgraphExec instance, CUgraph graph,
                           CUgraphExecUpdateResultInfo *result) {
  const CUgraphExecUpdateResultInfo invalid = {.result = CU_GRAPH_EXEC_UPDATE_ERROR};
  return DRIVER_CALL(DRIVER_ANSWER(result, invalid) ?: instance_check(instance) ?: graph_check(graph) ?: instance_update(instance, graph, result));
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return DRIVER_CALL(instance_check(instance) ?: instance_launch(instance, stream));
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return DRIVER_CALL(instance_check(instance) ?: instance_destroy(instance));
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void *value) {
  return DRIVER_CALL(context_check_device(device) ?: tell_memory(attribute, value));
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void *value) {
  return DRIVER_CALL(context_check_device(device) ?: reset_peak(attribute, value));
}

/* No memory is kept back for graphs. */
CUresult cuDeviceGraphMemTrim(CUdevice device) {
  return DRIVER_QUERY(context_check_device(device));
}
