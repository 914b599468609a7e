#include "harness/devices/cuda/driver/graphs/condition.h"

#include "harness/devices/cuda/driver/stream.h"

enum { BYTES = sizeof(uint32_t) };

CUresult condition_create(CUgraphConditionalHandle *handle, CUgraph graph, unsigned value,
                          unsigned flags) {
  if (!handle || flags > CU_GRAPH_COND_ASSIGN_DEFAULT) return CUDA_ERROR_INVALID_VALUE;
  /* Its owner takes work that runs before the end of an enqueue to be on a stray stream. */
  if (active->lent) return driver_lacks("a conditional node in a plugin");
  uint64_t address = 0;
  if (sim_alloc(active->sim, BYTES, "condition of a graph", &address))
    return CUDA_ERROR_OUT_OF_MEMORY;
  *handle = address;
  return flags ? graph_add_default(graph, (graph_default){address, value}) : CUDA_SUCCESS;
}

CUresult condition_check_node(const CUDA_CONDITIONAL_NODE_PARAMS *node) {
  static const unsigned most_bodies[] = {[CU_GRAPH_COND_TYPE_IF] = 2,
                                         [CU_GRAPH_COND_TYPE_WHILE] = 1,
                                         [CU_GRAPH_COND_TYPE_SWITCH] = UINT32_MAX};
  return driver_require(node->type <= CU_GRAPH_COND_TYPE_SWITCH && node->size &&
                        node->size <= most_bodies[node->type] &&
                        sim_holds(active->sim, node->handle, BYTES));
}

CUresult conditions_reset(CUgraph graph, CUstream stream) {
  CUresult error = CUDA_SUCCESS;
  for (size_t i = 0; i < graph->default_count && !error; i++) {
    const operation fill = {OPERATION_FILL, "a condition's default",
                            .target = {graph->defaults[i].address, BYTES, 0},
                            .extent = {BYTES, 1, 1}, .value = graph->defaults[i].value};
    error = stream_queue(stream, stream->queue, &fill);
  }
  for (size_t i = 0; i < graph->count; i++) {
    const node_content *content = &graph->nodes[i]->content;
    for (size_t j = 0; j < content_graph_count(content) && !error; j++)
      error = conditions_reset(content_graph(content, j), stream);
  }
  return error;
}

CUresult condition_choose(CUgraph *body, const CUDA_CONDITIONAL_NODE_PARAMS *node, CUstream stream,
                          sim_stream *queue) {
  uint32_t value = 0;
  const operation test = {OPERATION_COPY, "a conditional node",
                          .target = {(uintptr_t)&value, BYTES, 0},
                          .source = {node->handle, BYTES, 0}, .extent = {BYTES, 1, 1}};
  const CUresult error =
      stream_queue(stream, queue, &test) ?: driver_check(sim_advance(active->sim, queue));
  if (error) return error;
  if (sim_first_unwritten(active->sim, node->handle, BYTES) < BYTES) {
    /* A kernel that lacks its edge to this node shows the race if it runs. */
    return driver_check(sim_advance(active->sim, NULL))
               ?: driver_give_up(
                      "a conditional node's condition has no default value, and no kernel before "
                      "it has set one");
  }
  const uint32_t index = node->type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value;
  *body = index < node->size ? node->phGraph_out[index] : NULL;
  return CUDA_SUCCESS;
}
