#include "harness/devices/cuda/driver/graphs/edges.h"

#include <stdlib.h>
#include <string.h>

size_t edges_find(const edge_list *edges, CUgraphNode node) {
  size_t at = 0;
  while (at < edges->count && edges->nodes[at] != node) at++;
  return at;
}

CUresult edges_add(edge_list *edges, CUgraphNode node, CUgraphEdgeData data) {
  const size_t at = edges_find(edges, node);
  if (at < edges->count) {
    if (edge_is_plain(data)) edges->data[at] = data;
    return CUDA_SUCCESS;
  }
  CUgraphNode *nodes = reallocarray(edges->nodes, at + 1, sizeof(CUgraphNode));
  if (nodes) edges->nodes = nodes;
  CUgraphEdgeData *all_data = nodes ? reallocarray(edges->data, at + 1, sizeof data) : NULL;
  if (!all_data) return CUDA_ERROR_OUT_OF_MEMORY;
  nodes[at] = node;
  all_data[at] = data;
  *edges = (edge_list){at + 1, nodes, all_data};
  return CUDA_SUCCESS;
}

CUresult edges_add_all(edge_list *edges, const edge_list *more) {
  CUresult error = CUDA_SUCCESS;
  for (size_t i = 0; i < more->count && !error; i++)
    error = edges_add(edges, more->nodes[i], more->data ? more->data[i] : (CUgraphEdgeData){0});
  return error;
}

void edges_remove(edge_list *edges, CUgraphNode node) {
  const size_t at = edges_find(edges, node);
  if (at == edges->count) return;
  const size_t after = --edges->count - at;
  memmove(edges->nodes + at, edges->nodes + at + 1, after * sizeof(CUgraphNode));
  memmove(edges->data + at, edges->data + at + 1, after * sizeof *edges->data);
}

void edges_clear(edge_list *edges) {
  free(edges->nodes);
  free(edges->data);
  *edges = (edge_list){0};
}
