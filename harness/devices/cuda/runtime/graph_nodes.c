/* The nodes whose parameters are laid out as the driver's. */
#include "harness/devices/cuda/runtime/runtime.h"

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type) {
  return RUNTIME_CALL(cuGraphNodeGetType(node, (CUgraphNodeType *)type));
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return RUNTIME_CALL(cuGraphDestroyNode(node));
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t instance, cudaGraphNode_t node,
                                    unsigned enabled) {
  return RUNTIME_CALL(cuGraphNodeSetEnabled(instance, node, enabled));
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t instance, cudaGraphNode_t node,
                                    unsigned *enabled) {
  return RUNTIME_CALL(cuGraphNodeGetEnabled(instance, node, enabled));
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue *value) {
  return RUNTIME_CALL(cuGraphKernelNodeSetAttribute(node, (CUkernelNodeAttrID)id,
                                                    (const CUkernelNodeAttrValue *)value));
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *after, size_t count) {
  return RUNTIME_CALL(cuGraphAddEmptyNode(node, graph, after, count));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemsetParams *fill) {
  return RUNTIME_CALL(cuGraphAddMemsetNode(node, graph, after, count,
                                           (const CUDA_MEMSET_NODE_PARAMS *)fill, active));
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, struct cudaMemsetParams *fill) {
  return RUNTIME_CALL(cuGraphMemsetNodeGetParams(node, (CUDA_MEMSET_NODE_PARAMS *)fill));
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaMemsetParams *fill) {
  return RUNTIME_CALL(cuGraphMemsetNodeSetParams(node, (const CUDA_MEMSET_NODE_PARAMS *)fill));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *fill) {
  return RUNTIME_CALL(cuGraphExecMemsetNodeSetParams(
      instance, node, (const CUDA_MEMSET_NODE_PARAMS *)fill, active));
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                 const cudaGraphNode_t *after, size_t count,
                                 const struct cudaHostNodeParams *call) {
  return RUNTIME_CALL(
      cuGraphAddHostNode(node, graph, after, count, (const CUDA_HOST_NODE_PARAMS *)call));
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, struct cudaHostNodeParams *call) {
  return RUNTIME_CALL(cuGraphHostNodeGetParams(node, (CUDA_HOST_NODE_PARAMS *)call));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node,
                                       const struct cudaHostNodeParams *call) {
  return RUNTIME_CALL(cuGraphHostNodeSetParams(node, (const CUDA_HOST_NODE_PARAMS *)call));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                           const struct cudaHostNodeParams *call) {
  return RUNTIME_CALL(
      cuGraphExecHostNodeSetParams(instance, node, (const CUDA_HOST_NODE_PARAMS *)call));
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                       const cudaGraphNode_t *after, size_t count,
                                       cudaGraph_t child) {
  return RUNTIME_CALL(cuGraphAddChildGraphNode(node, graph, after, count, child));
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *child) {
  return RUNTIME_CALL(cuGraphChildGraphNodeGetGraph(node, child));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return RUNTIME_CALL(cuGraphExecChildGraphNodeSetParams(instance, node, child));
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *after, size_t count,
                                        cudaEvent_t event) {
  return RUNTIME_CALL(cuGraphAddEventRecordNode(node, graph, after, count, event));
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event) {
  return RUNTIME_CALL(cuGraphEventRecordNodeGetEvent(node, event));
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return RUNTIME_CALL(cuGraphEventRecordNodeSetEvent(node, event));
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t instance, cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  return RUNTIME_CALL(cuGraphExecEventRecordNodeSetEvent(instance, node, event));
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                      const cudaGraphNode_t *after, size_t count,
                                      cudaEvent_t event) {
  return RUNTIME_CALL(cuGraphAddEventWaitNode(node, graph, after, count, event));
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event) {
  return RUNTIME_CALL(cuGraphEventWaitNodeGetEvent(node, event));
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return RUNTIME_CALL(cuGraphEventWaitNodeSetEvent(node, event));
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t instance, cudaGraphNode_t node,
                                               cudaEvent_t event) {
  return RUNTIME_CALL(cuGraphExecEventWaitNodeSetEvent(instance, node, event));
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count,
                                     struct cudaMemAllocNodeParams *allocation) {
  return RUNTIME_CALL(
      cuGraphAddMemAllocNode(node, graph, after, count, (CUDA_MEM_ALLOC_NODE_PARAMS *)allocation));
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                           struct cudaMemAllocNodeParams *allocation) {
  return RUNTIME_CALL(cuGraphMemAllocNodeGetParams(node, (CUDA_MEM_ALLOC_NODE_PARAMS *)allocation));
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                    const cudaGraphNode_t *after, size_t count, void *pointer) {
  return RUNTIME_CALL(cuGraphAddMemFreeNode(node, graph, after, count, (uintptr_t)pointer));
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *pointer) {
  return RUNTIME_CALL(cuGraphMemFreeNodeGetParams(node, pointer));
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle, cudaGraph_t graph,
                                             unsigned value, unsigned flags) {
  return RUNTIME_CALL(cuGraphConditionalHandleCreate((CUgraphConditionalHandle *)handle, graph,
                                                     active, value, flags));
}
