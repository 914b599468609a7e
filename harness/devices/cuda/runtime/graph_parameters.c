/* The nodes whose parameters differ from the driver's: kernels and copies. */
#include <string.h>

#include "harness/devices/cuda/runtime/runtime.h"

_Static_assert(sizeof(struct cudaGraphNodeParams) == sizeof(CUgraphNodeParams),
               "the APIs share them");

static CUresult translate_kernel(const struct cudaKernelNodeParams *from, CUgraphNodeParams *to) {
  if (!from) return CUDA_ERROR_INVALID_VALUE;
  const dim3 grid = from->gridDim, block = from->blockDim;
  *to = (CUgraphNodeParams){
      CU_GRAPH_NODE_TYPE_KERNEL,
      .kernel = {NULL, grid.x, grid.y, grid.z, block.x, block.y, block.z, from->sharedMemBytes,
                 from->kernelParams, .extra = from->extra}};
  return runtime_find_kernel(from->func, &to->kernel.func);
}

static struct cudaKernelNodeParams kernel_of(const CUDA_KERNEL_NODE_PARAMS *from) {
  return (struct cudaKernelNodeParams){runtime_name_kernel(from->func),
                                       {from->gridDimX, from->gridDimY, from->gridDimZ},
                                       {from->blockDimX, from->blockDimY, from->blockDimZ},
                                       from->sharedMemBytes,
                                       from->kernelParams,
                                       NULL};
}

static const CUmemorytype ends[][2] = {
    [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED}};

static CUresult translate_box(const struct cudaMemcpy3DParms *from, CUgraphNodeParams *to) {
  if (!from || from->srcArray || from->dstArray) return CUDA_ERROR_INVALID_VALUE;
  if (from->kind > cudaMemcpyDefault) return (CUresult)cudaErrorInvalidMemcpyDirection;
  const CUDA_MEMCPY3D box = {.srcXInBytes = from->srcPos.x,
                             .srcY = from->srcPos.y,
                             .srcZ = from->srcPos.z,
                             .srcMemoryType = ends[from->kind][0],
                             .srcHost = from->srcPtr.ptr,
                             .srcDevice = (uintptr_t)from->srcPtr.ptr,
                             .srcPitch = from->srcPtr.pitch,
                             .srcHeight = from->srcPtr.ysize,
                             .dstXInBytes = from->dstPos.x,
                             .dstY = from->dstPos.y,
                             .dstZ = from->dstPos.z,
                             .dstMemoryType = ends[from->kind][1],
                             .dstHost = from->dstPtr.ptr,
                             .dstDevice = (uintptr_t)from->dstPtr.ptr,
                             .dstPitch = from->dstPtr.pitch,
                             .dstHeight = from->dstPtr.ysize,
                             .WidthInBytes = from->extent.width,
                             .Height = from->extent.height,
                             .Depth = from->extent.depth};
  *to = (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = box};
  return CUDA_SUCCESS;
}

static struct cudaMemcpy3DParms box_of(const CUDA_MEMCPY3D *from) {
  enum cudaMemcpyKind kind = cudaMemcpyHostToHost;
  while (kind < cudaMemcpyDefault &&
         (ends[kind][0] != from->srcMemoryType || ends[kind][1] != from->dstMemoryType))
    kind++;
  void *source =
      from->srcMemoryType == CU_MEMORYTYPE_HOST ? (void *)from->srcHost : (void *)from->srcDevice;
  void *target =
      from->dstMemoryType == CU_MEMORYTYPE_HOST ? from->dstHost : (void *)from->dstDevice;
  return (struct cudaMemcpy3DParms){
      .srcPos = {from->srcXInBytes, from->srcY, from->srcZ},
      .srcPtr = {source, from->srcPitch, from->WidthInBytes, from->srcHeight},
      .dstPos = {from->dstXInBytes, from->dstY, from->dstZ},
      .dstPtr = {target, from->dstPitch, from->WidthInBytes, from->dstHeight},
      .extent = {from->WidthInBytes, from->Height, from->Depth},
      .kind = kind};
}

static CUresult translate_bytes(void *target, const void *source, size_t bytes,
                                enum cudaMemcpyKind kind, CUgraphNodeParams *to) {
  const struct cudaMemcpy3DParms box = {.srcPtr = {(void *)source, bytes, bytes, 1},
                                        .dstPtr = {target, bytes, bytes, 1},
                                        .extent = {bytes, 1, 1},
                                        .kind = kind};
  return translate_box(&box, to);
}

static CUresult translate_to_symbol(const void *symbol, const void *source, size_t bytes,
                                    size_t offset, enum cudaMemcpyKind kind,
                                    CUgraphNodeParams *to) {
  void *target = NULL;
  return runtime_locate_in_symbol(symbol, offset, bytes, kind, cudaMemcpyHostToDevice, &target)
             ?: translate_bytes(target, source, bytes, kind, to);
}

static CUresult translate_from_symbol(void *target, const void *symbol, size_t bytes, size_t offset,
                                      enum cudaMemcpyKind kind, CUgraphNodeParams *to) {
  void *source = NULL;
  return runtime_locate_in_symbol(symbol, offset, bytes, kind, cudaMemcpyDeviceToHost, &source)
             ?: translate_bytes(target, source, bytes, kind, to);
}

static CUresult translate(const struct cudaGraphNodeParams *from, CUgraphNodeParams *to) {
  if (!from) return CUDA_ERROR_INVALID_VALUE;
  if (from->type == cudaGraphNodeTypeMemcpy) return translate_box(&from->memcpy.copyParams, to);
  if (from->type != cudaGraphNodeTypeKernel) {
    memcpy(to, from, sizeof *to);
    return CUDA_SUCCESS;
  }
  struct cudaKernelNodeParams kernel;
  memcpy(&kernel, &from->kernel, sizeof kernel);
  return translate_kernel(&kernel, to);
}

static CUresult give_results(const CUgraphNodeParams *from, struct cudaGraphNodeParams *to) {
  if (to->type == cudaGraphNodeTypeMemAlloc) to->alloc.dptr = (void *)from->alloc.dptr;
  if (to->type == cudaGraphNodeTypeConditional)
    to->conditional.phGraph_out = from->conditional.phGraph_out;
  return CUDA_SUCCESS;
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                             const cudaGraphEdgeData *data, size_t count,
                             struct cudaGraphNodeParams *parameters) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate(parameters, &translated) ?: cuGraphAddNode(node, graph, after, (const CUgraphEdgeData *)data, count, &translated) ?: give_results(&translated, parameters));
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *parameters) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate(parameters, &translated)
                          ?: cuGraphNodeSetParams(node, &translated));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *parameters) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate(parameters, &translated)
                          ?: cuGraphExecNodeSetParams(instance, node, &translated));
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaKernelNodeParams *kernel) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_kernel(kernel, &translated)
                          ?: cuGraphAddNode(node, graph, after, NULL, count, &translated));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *kernel) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_kernel(kernel, &translated)
                          ?: cuGraphNodeSetParams(node, &translated));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *kernel) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_kernel(kernel, &translated)
                          ?: cuGraphExecNodeSetParams(instance, node, &translated));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                         struct cudaKernelNodeParams *kernel) {
  CUDA_KERNEL_NODE_PARAMS found;
  return RUNTIME_CALL(cuGraphKernelNodeGetParams(node, &found)
                          ?: DRIVER_ANSWER(kernel, kernel_of(&found)));
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemcpy3DParms *box) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_box(box, &translated)
                          ?: cuGraphAddNode(node, graph, after, NULL, count, &translated));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaMemcpy3DParms *box) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_box(box, &translated) ?: cuGraphNodeSetParams(node, &translated));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *box) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_box(box, &translated)
                          ?: cuGraphExecNodeSetParams(instance, node, &translated));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *box) {
  CUDA_MEMCPY3D found;
  return RUNTIME_CALL(cuGraphMemcpyNodeGetParams(node, &found)
                          ?: DRIVER_ANSWER(box, box_of(&found)));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count, void *target,
                                     const void *source, size_t bytes, enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_bytes(target, source, bytes, kind, &translated)
                          ?: cuGraphAddNode(node, graph, after, NULL, count, &translated));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *target, const void *source,
                                           size_t bytes, enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_bytes(target, source, bytes, kind, &translated)
                          ?: cuGraphNodeSetParams(node, &translated));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t instance, cudaGraphNode_t node,
                                               void *target, const void *source, size_t bytes,
                                               enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_bytes(target, source, bytes, kind, &translated)
                          ?: cuGraphExecNodeSetParams(instance, node, &translated));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                           const cudaGraphNode_t *after, size_t count,
                                           const void *symbol, const void *source, size_t bytes,
                                           size_t offset, enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_to_symbol(symbol, source, bytes, offset, kind, &translated)
                          ?: cuGraphAddNode(node, graph, after, NULL, count, &translated));
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol,
                                                 const void *source, size_t bytes, size_t offset,
                                                 enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_to_symbol(symbol, source, bytes, offset, kind, &translated)
                          ?: cuGraphNodeSetParams(node, &translated));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t instance, cudaGraphNode_t node,
                                                     const void *symbol, const void *source,
                                                     size_t bytes, size_t offset,
                                                     enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_to_symbol(symbol, source, bytes, offset, kind, &translated)
                          ?: cuGraphExecNodeSetParams(instance, node, &translated));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                             const cudaGraphNode_t *after, size_t count,
                                             void *target, const void *symbol, size_t bytes,
                                             size_t offset, enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_from_symbol(target, symbol, bytes, offset, kind, &translated)
                          ?: cuGraphAddNode(node, graph, after, NULL, count, &translated));
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *target,
                                                   const void *symbol, size_t bytes, size_t offset,
                                                   enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_from_symbol(target, symbol, bytes, offset, kind, &translated)
                          ?: cuGraphNodeSetParams(node, &translated));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t instance,
                                                       cudaGraphNode_t node, void *target,
                                                       const void *symbol, size_t bytes,
                                                       size_t offset, enum cudaMemcpyKind kind) {
  CUgraphNodeParams translated;
  return RUNTIME_CALL(translate_from_symbol(target, symbol, bytes, offset, kind, &translated)
                          ?: cuGraphExecNodeSetParams(instance, node, &translated));
}
