/* Stream capture, and graphs as a whole. */
#include "harness/devices/cuda/runtime/runtime.h"

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
  return RUNTIME_CALL(cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode));
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *nodes,
                                          const cudaGraphEdgeData *data, size_t count,
                                          enum cudaStreamCaptureMode mode) {
  return RUNTIME_CALL(cuStreamBeginCaptureToGraph(
      stream, graph, nodes, (const CUgraphEdgeData *)data, count, (CUstreamCaptureMode)mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  return RUNTIME_CALL(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
  return RUNTIME_CALL(cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status));
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **nodes, const cudaGraphEdgeData **data,
                                     size_t *count) {
  return RUNTIME_CALL(cuStreamGetCaptureInfo(stream, (CUstreamCaptureStatus *)status,
                                             (cuuint64_t *)id, graph, nodes,
                                             (const CUgraphEdgeData **)data, count));
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *nodes,
                                                const cudaGraphEdgeData *data, size_t count,
                                                unsigned flags) {
  return RUNTIME_CALL(cuStreamUpdateCaptureDependencies(
      stream, nodes, (const CUgraphEdgeData *)data, count, flags));
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
  return RUNTIME_QUERY(cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode));
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
  return RUNTIME_CALL(cuGraphCreate(graph, flags));
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph) {
  return RUNTIME_CALL(cuGraphClone(clone, graph));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return RUNTIME_CALL(cuGraphDestroy(graph)); }

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *node, cudaGraphNode_t original,
                                     cudaGraph_t clone) {
  return RUNTIME_CALL(cuGraphNodeFindInClone(node, original, clone));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
  return RUNTIME_CALL(cuGraphGetNodes(graph, nodes, count));
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
  return RUNTIME_CALL(cuGraphGetRootNodes(graph, nodes, count));
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *data, size_t *count) {
  return RUNTIME_CALL(cuGraphGetEdges(graph, from, to, (CUgraphEdgeData *)data, count));
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *from,
                                         cudaGraphEdgeData *data, size_t *count) {
  return RUNTIME_CALL(cuGraphNodeGetDependencies(node, from, (CUgraphEdgeData *)data, count));
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *to,
                                           cudaGraphEdgeData *data, size_t *count) {
  return RUNTIME_CALL(cuGraphNodeGetDependentNodes(node, to, (CUgraphEdgeData *)data, count));
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                                     size_t count) {
  return RUNTIME_CALL(
      cuGraphAddDependencies(graph, from, to, (const CUgraphEdgeData *)data, count));
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                                        size_t count) {
  return RUNTIME_CALL(
      cuGraphRemoveDependencies(graph, from, to, (const CUgraphEdgeData *)data, count));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph,
                                 unsigned long long flags) {
  return RUNTIME_CALL(cuGraphInstantiate(instance, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long flags) {
  return RUNTIME_CALL(cuGraphInstantiate(instance, graph, flags));
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *instance, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *parameters) {
  return RUNTIME_CALL(
      cuGraphInstantiateWithParams(instance, graph, (CUDA_GRAPH_INSTANTIATE_PARAMS *)parameters));
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t instance, unsigned long long *flags) {
  return RUNTIME_CALL(cuGraphExecGetFlags(instance, (cuuint64_t *)flags));
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *result) {
  return RUNTIME_CALL(cuGraphExecUpdate(instance, graph, (CUgraphExecUpdateResultInfo *)result));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return RUNTIME_CALL(cuGraphLaunch(instance, stream));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return RUNTIME_CALL(cuGraphExecDestroy(instance));
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attribute,
                                           void *value) {
  return RUNTIME_CALL(cuDeviceGetGraphMemAttribute(device, (CUgraphMem_attribute)attribute, value));
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attribute,
                                           void *value) {
  return RUNTIME_CALL(cuDeviceSetGraphMemAttribute(device, (CUgraphMem_attribute)attribute, value));
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return RUNTIME_CALL(cuDeviceGraphMemTrim(device));
}
