/* Stream capture. */
#include "harness/devices/cuda/driver/graphs/capture.h"

#define EDGES(nodes, data, count) \
  (&(edge_list){count, (CUgraphNode *)(nodes), (CUgraphEdgeData *)(data)})

static CUresult tell_dependencies(const edge_list *last, const CUgraphNode **nodes,
                                  const CUgraphEdgeData **edges, size_t *count) {
  for (size_t i = 0; nodes && !edges && i < last->count; i++) {
    if (!edge_is_plain(last->data[i])) return CUDA_ERROR_LOSSY_QUERY;
  }
  return DRIVER_OFFER(nodes, last->nodes) ?: DRIVER_OFFER(edges, last->data) ?: DRIVER_OFFER(count, last->count);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return DRIVER_CALL(capture_begin(stream, mode, NULL, &(edge_list){0}));
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *nodes,
                                     const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode) {
  const edge_list *dependencies = EDGES(nodes, edges, count);
  return DRIVER_CALL(graph_check(graph) ?: graph_check_nodes(graph, dependencies) ?: capture_begin(stream, mode, graph, dependencies));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  return DRIVER_CALL(stream_resolve(&stream) ?: capture_end(stream, graph));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return DRIVER_CALL(stream_resolve(&stream) ?: capture_status(stream, status));
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **nodes,
                                const CUgraphEdgeData **edges, size_t *count) {
  return DRIVER_CALL(stream_resolve(&stream) ?: capture_status(stream, status) ?: *status != CU_STREAM_CAPTURE_STATUS_ACTIVE ? CUDA_SUCCESS : DRIVER_OFFER(id, stream->capture->id) ?: DRIVER_OFFER(graph, stream->capture->graph) ?: tell_dependencies(&stream->last_nodes, nodes, edges, count));
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes,
                                           const CUgraphEdgeData *edges, size_t count,
                                           unsigned flags) {
  return DRIVER_CALL(driver_require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES) ?: stream_resolve(&stream) ?: capture_set_dependencies(stream, EDGES(nodes, edges, count), flags));
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  return DRIVER_QUERY(capture_exchange_mode(mode));
}
