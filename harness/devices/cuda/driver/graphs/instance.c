#include "harness/devices/cuda/driver/graphs/instance.h"

#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/event.h"

static LIST_HEAD(, CUgraphExec_st) instances;

CUresult instance_check(CUgraphExec handle) {
  CUgraphExec known = LIST_FIRST(&instances);
  while (known && known != handle) known = LIST_NEXT(known, link);
  return driver_require(known);
}

static CUresult check_no_cycle(CUgraph graph) {
  CUgraphNode *sorted = NULL;
  CUresult error = graph_sort(graph, &sorted);
  free(sorted);
  for (size_t i = 0; i < graph->count && !error; i++) {
    const node_content *content = &graph->nodes[i]->content;
    for (size_t j = 0; j < content_graph_count(content) && !error; j++)
      error = check_no_cycle(content_graph(content, j));
  }
  return error;
}

static CUresult check_only_instance(CUgraph graph) {
  for (CUgraphExec other = LIST_FIRST(&instances); other; other = LIST_NEXT(other, link)) {
    if (other->graph->original_id == graph->id) return graph_check_copyable(graph);
  }
  return CUDA_SUCCESS;
}

CUresult instance_create(CUgraphExec *instance, CUgraph graph, uint64_t flags) {
  CUresult error = driver_require(instance && flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) ?: graph_check(graph) ?: check_no_cycle(graph) ?: check_only_instance(graph);
  if (error) return error;
  CUgraphExec made = malloc(sizeof *made);
  if (!made) return CUDA_ERROR_OUT_OF_MEMORY;
  *made = (struct CUgraphExec_st){.flags = flags, .context = active};
  error =
      graph_clone(&made->graph, graph) ?: event_create(&made->launched, CU_EVENT_DISABLE_TIMING);
  if (error) {
    if (made->graph) graph_free(made->graph);
    free(made);
    return error;
  }
  made->graph->owned = true;
  LIST_INSERT_HEAD(&instances, made, link);
  *instance = made;
  return CUDA_SUCCESS;
}

CUresult instance_destroy(CUgraphExec instance) {
  CUcontext before = active;
  active = instance->context;
  graph_free(instance->graph);
  const CUresult error = event_destroy(instance->launched);
  active = before;
  LIST_REMOVE(instance, link);
  free(instance);
  return error;
}

CUresult instance_find_node(CUgraphExec handle, CUgraphNode *node) {
  return instance_check(handle) ?: graph_check_node(*node) ?: driver_require((*node = graph_find_clone(handle->graph, *node)) != NULL);
}

static bool is_in_same_place(operation_side a, operation_side b) {
  return sim_is_device_address(a.address) == sim_is_device_address(b.address);
}

static bool may_replace(const operation *old, const operation *next) {
  if (old->kind == OPERATION_FILL && (old->extent.height > 1 || next->extent.height > 1) &&
      (memcmp(&old->extent, &next->extent, sizeof old->extent) != 0 ||
       old->target.row_pitch != next->target.row_pitch))
    return false;
  return is_in_same_place(old->target, next->target) && is_in_same_place(old->source, next->source);
}

static CUgraphExecUpdateResultInfo compare_graphs(CUgraph old, CUgraph next);

static CUgraphExecUpdateResult compare_contents(const node_content *old, const node_content *next) {
  if (old->parameters.type != next->parameters.type)
    return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  if (content_graph_count(old) != content_graph_count(next) ||
      (old->parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL &&
       old->parameters.conditional.type != next->parameters.conditional.type))
    return CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
  for (size_t i = 0; i < content_graph_count(old); i++) {
    const CUgraphExecUpdateResult result =
        compare_graphs(content_graph(old, i), content_graph(next, i)).result;
    if (result) return result;
  }
  if (!old->work) return CU_GRAPH_EXEC_UPDATE_SUCCESS;
  if (old->work->launch.cooperative != next->work->launch.cooperative)
    return CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
  return may_replace(old->work, next->work) ? CU_GRAPH_EXEC_UPDATE_SUCCESS
                                            : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
}

static CUgraphExecUpdateResultInfo compare_nodes(CUgraphNode old, CUgraphNode next) {
  const edge_list *had = &old->dependencies, *has = &next->dependencies;
  CUgraphExecUpdateResultInfo changed = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, next, NULL};
  if (had->count != has->count) return changed;
  for (size_t i = 0; i < has->count; i++) {
    if (had->nodes[i]->index == has->nodes[i]->index && had->data[i].type == has->data[i].type &&
        had->data[i].from_port == has->data[i].from_port)
      continue;
    changed.errorFromNode = has->nodes[i];
    return changed;
  }
  changed.result = compare_contents(&old->content, &next->content);
  return changed.result ? changed : (CUgraphExecUpdateResultInfo){0};
}

/* Nodes are paired in the order in which they were added. */
static CUgraphExecUpdateResultInfo compare_graphs(CUgraph old, CUgraph next) {
  CUgraphExecUpdateResultInfo found = {0};
  if (old->count != next->count) found.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  for (size_t i = 0; i < old->count && !found.result; i++)
    found = compare_nodes(old->nodes[i], next->nodes[i]);
  return found;
}

static CUresult take_contents(CUgraph own, CUgraph graph);

/* The node stays, since the program names it by its original, and may have disabled it. */
static CUresult take_content(CUgraphNode node, const node_content *content) {
  const size_t graphs = content_graph_count(content);
  if (content->parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    node->content.parameters.conditional.handle = content->parameters.conditional.handle;
  CUresult error = CUDA_SUCCESS;
  for (size_t i = 0; i < graphs && !error; i++)
    error = take_contents(content_graph(&node->content, i), content_graph(content, i));
  if (graphs) return error;
  node_content copy;
  error = content_copy(&copy, content);
  if (error) return error;
  content_free(&node->content);
  node->content = copy;
  return CUDA_SUCCESS;
}

static CUresult take_contents(CUgraph own, CUgraph graph) {
  CUresult error = CUDA_SUCCESS;
  own->default_count = 0;
  for (size_t i = 0; i < graph->default_count && !error; i++)
    error = graph_add_default(own, graph->defaults[i]);
  for (size_t i = 0; i < graph->count && !error; i++)
    error = take_content(own->nodes[i], &graph->nodes[i]->content);
  return error;
}

CUresult instance_update(CUgraphExec instance, CUgraph graph, CUgraphExecUpdateResultInfo *result) {
  *result = compare_graphs(instance->graph, graph);
  return result->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE
                        : take_contents(instance->graph, graph);
}

CUresult instance_set_parameters(CUgraphNode node, CUgraphNodeParams *parameters) {
  node_content changed;
  CUresult error = content_with_parameters(&changed, &node->content, parameters);
  if (error) return error;
  error =
      driver_require(!compare_contents(&node->content, &changed)) ?: take_content(node, &changed);
  content_free(&changed);
  return error;
}
