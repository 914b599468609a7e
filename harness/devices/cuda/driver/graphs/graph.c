#include "harness/devices/cuda/driver/graphs/graph.h"

#include <search.h>
#include <stdlib.h>

static void *live_graphs, *live_nodes; /* search trees of the handles */
static uint64_t last_id;

static int compare(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* Zeroed, and listed in `live`. NULL without memory. */
static void *new_handle(size_t bytes, void **live) {
  void *handle = calloc(1, bytes);
  if (handle && tsearch(handle, live, compare)) return handle;
  free(handle);
  return NULL;
}

CUresult graph_check(CUgraph handle) {
  return driver_require(tfind(handle, &live_graphs, compare));
}

CUresult graph_check_node(CUgraphNode handle) {
  return driver_require(tfind(handle, &live_nodes, compare));
}

CUresult graph_check_nodes(CUgraph graph, const edge_list *edges) {
  CUresult error = driver_require(edges->nodes || !edges->count);
  for (size_t i = 0; i < edges->count && !error; i++) {
    CUgraphNode node = edges->nodes[i];
    error = graph_check_node(node)
                ?: driver_require(node->graph == graph && edges_find(edges, node) == i);
  }
  return error;
}

static CUresult check_no_memory(CUgraph graph) {
  for (size_t i = 0; i < graph->count; i++) {
    if (content_is_memory(&graph->nodes[i]->content)) return CUDA_ERROR_NOT_SUPPORTED;
  }
  return CUDA_SUCCESS;
}

CUresult graph_check_copyable(CUgraph graph) {
  for (size_t i = 0; i < graph->count; i++) {
    if (graph->nodes[i]->content.parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
      return CUDA_ERROR_NOT_SUPPORTED;
  }
  return check_no_memory(graph);
}

CUresult graph_create(CUgraph *graph) {
  *graph = new_handle(sizeof **graph, &live_graphs);
  if (!*graph) return CUDA_ERROR_OUT_OF_MEMORY;
  (*graph)->id = ++last_id;
  return CUDA_SUCCESS;
}

static void free_node(CUgraphNode node) {
  tdelete(node, &live_nodes, compare);
  content_free(&node->content);
  edges_clear(&node->dependencies);
  free(node);
}

void graph_free(CUgraph graph) {
  for (size_t i = 0; i < graph->count; i++) free_node(graph->nodes[i]);
  tdelete(graph, &live_graphs, compare);
  free(graph->nodes);
  free(graph->defaults);
  free(graph);
}

CUresult graph_add_default(CUgraph graph, graph_default added) {
  graph_default *defaults = reallocarray(graph->defaults, graph->default_count + 1, sizeof added);
  if (!defaults) return CUDA_ERROR_OUT_OF_MEMORY;
  defaults[graph->default_count++] = added;
  graph->defaults = defaults;
  return CUDA_SUCCESS;
}

static bool is_kernel(CUgraphNode node) {
  return node->content.parameters.type == CU_GRAPH_NODE_TYPE_KERNEL;
}

CUresult graph_connect(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data) {
  const bool fits = !data.to_port && data.from_port <= CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER &&
                    data.type <= CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC &&
                    (edge_is_plain(data) || (is_kernel(from) && (!data.type || is_kernel(to))));
  edge_list *edges = &to->dependencies;
  if (!fits || from == to || edges_find(edges, from) < edges->count)
    return CUDA_ERROR_INVALID_VALUE;
  if (data.from_port && !data.type) return driver_lacks("an edge that only orders kernels' starts");
  return edges_add(edges, from, data);
}

CUresult graph_disconnect(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data) {
  edge_list *edges = &to->dependencies;
  const size_t at = edges_find(edges, from);
  const CUresult error = driver_require(at < edges->count && edges->data[at].type == data.type &&
                                        edges->data[at].from_port == data.from_port)
                             ?: check_no_memory(to->graph);
  if (!error) edges_remove(edges, from);
  return error;
}

static CUresult check_freed_once(CUgraph graph, const CUgraphNodeParams *added) {
  for (size_t i = 0; added->type == CU_GRAPH_NODE_TYPE_MEM_FREE && i < graph->count; i++) {
    const CUgraphNodeParams *other = &graph->nodes[i]->content.parameters;
    if (other->type == added->type && other->free.dptr == added->free.dptr)
      return driver_refuse(CUDA_ERROR_INVALID_VALUE, "the graph frees that memory already");
  }
  return CUDA_SUCCESS;
}

CUresult graph_add(CUgraphNode *node, CUgraph graph, const edge_list *dependencies,
                   node_content *content) {
  CUgraphNode *nodes = reallocarray(graph->nodes, graph->count + 1, sizeof(CUgraphNode));
  if (nodes) graph->nodes = nodes;
  CUgraphNode added = nodes ? new_handle(sizeof *added, &live_nodes) : NULL;
  if (!added) {
    content_free(content);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *added = (struct CUgraphNode_st){graph, graph->count, ++last_id, .content = *content};
  CUresult error = check_freed_once(graph, &content->parameters);
  for (size_t i = 0; i < dependencies->count && !error; i++) {
    error = graph_connect(dependencies->nodes[i], added,
                          dependencies->data ? dependencies->data[i] : (CUgraphEdgeData){0});
  }
  if (error) {
    free_node(added);
  } else {
    *node = nodes[graph->count++] = added;
  }
  return error;
}

CUresult graph_set_parameters(CUgraphNode node, CUgraphNodeParams *parameters) {
  node_content changed;
  const CUresult error = content_with_parameters(&changed, &node->content, parameters);
  if (error) return error;
  content_free(&node->content);
  node->content = changed;
  return CUDA_SUCCESS;
}

CUresult graph_remove(CUgraphNode node) {
  CUgraph graph = node->graph;
  const CUresult error = graph->captures ? CUDA_ERROR_ILLEGAL_STATE : check_no_memory(graph);
  if (error) return error;
  size_t kept = 0;
  for (size_t i = 0; i < graph->count; i++) {
    CUgraphNode other = graph->nodes[i];
    if (other == node) continue;
    edges_remove(&other->dependencies, node);
    other->index = kept;
    graph->nodes[kept++] = other;
  }
  graph->count = kept;
  free_node(node);
  return CUDA_SUCCESS;
}

static CUresult copy_nodes(CUgraph clone, CUgraph graph) {
  for (size_t i = 0; i < graph->count; i++) {
    node_content content;
    CUgraphNode added = NULL;
    const CUresult error = content_copy(&content, &graph->nodes[i]->content)
                               ?: graph_add(&added, clone, &(edge_list){0}, &content);
    if (error) return error;
    added->original_id = graph->nodes[i]->id;
  }
  CUresult error = CUDA_SUCCESS;
  for (size_t i = 0; i < graph->default_count && !error; i++)
    error = graph_add_default(clone, graph->defaults[i]);
  for (size_t i = 0; i < clone->count; i++) {
    const edge_list *edges = &graph->nodes[i]->dependencies;
    for (size_t j = 0; j < edges->count && !error; j++)
      error = graph_connect(clone->nodes[edges->nodes[j]->index], clone->nodes[i], edges->data[j]);
  }
  return error;
}

CUresult graph_clone(CUgraph *clone, CUgraph graph) {
  CUgraph made = NULL;
  const CUresult error = graph_create(&made) ?: copy_nodes(made, graph);
  if (error) {
    if (made) graph_free(made);
    return error;
  }
  made->original_id = graph->id;
  *clone = made;
  return CUDA_SUCCESS;
}

CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original) {
  for (size_t i = 0; i < clone->count; i++) {
    CUgraphNode node = clone->nodes[i];
    if (node->original_id == original->id) return node;
    for (size_t j = 0; j < content_graph_count(&node->content); j++) {
      CUgraphNode found = graph_find_clone(content_graph(&node->content, j), original);
      if (found) return found;
    }
  }
  return NULL;
}

enum { UNVISITED, ON_PATH, LISTED };

static bool list_after_dependencies(CUgraphNode node, uint8_t *states, CUgraphNode **next) {
  if (states[node->index] != UNVISITED) return states[node->index] == LISTED;
  states[node->index] = ON_PATH;
  for (size_t i = 0; i < node->dependencies.count; i++) {
    if (!list_after_dependencies(node->dependencies.nodes[i], states, next)) return false;
  }
  states[node->index] = LISTED;
  *(*next)++ = node;
  return true;
}

CUresult graph_sort(CUgraph graph, CUgraphNode **sorted) {
  uint8_t *states = calloc(graph->count + 1, 1);
  CUgraphNode *next = *sorted = calloc(graph->count + 1, sizeof(CUgraphNode));
  CUresult error = states && next ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < graph->count && !error; i++) {
    if (!list_after_dependencies(graph->nodes[i], states, &next))
      error = driver_refuse(CUDA_ERROR_INVALID_VALUE, "the graph's edges form a cycle");
  }
  free(states);
  return error;
}
