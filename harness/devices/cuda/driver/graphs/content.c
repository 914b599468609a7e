#include "harness/devices/cuda/driver/graphs/content.h"

#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/copy.h"
#include "harness/devices/cuda/driver/event.h"
#include "harness/devices/cuda/driver/graphs/condition.h"
#include "harness/devices/cuda/driver/launch.h"
#include "harness/devices/cuda/driver/memory.h"

static CUDA_KERNEL_NODE_PARAMS_v3 kernel_of(const operation *work) {
  const sim_launch_config *launch = &work->launch;
  return (CUDA_KERNEL_NODE_PARAMS_v3){work->kernel,
                                      launch->grid[0],
                                      launch->grid[1],
                                      launch->grid[2],
                                      launch->block[0],
                                      launch->block[1],
                                      launch->block[2],
                                      launch->dynamic_shared_bytes,
                                      (void **)launch->arguments,
                                      .ctx = active};
}

static CUmemorytype type_of(operation_side side) {
  return sim_is_device_address(side.address) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

static CUDA_MEMCPY3D box_of(const operation *work) {
  const operation_side from = work->source, to = work->target;
  return (CUDA_MEMCPY3D){.srcMemoryType = type_of(from),
                         .srcHost = (void *)from.address,
                         .srcDevice = from.address,
                         .srcPitch = from.row_pitch,
                         .srcHeight = from.slice_pitch / from.row_pitch,
                         .dstMemoryType = type_of(to),
                         .dstHost = (void *)to.address,
                         .dstDevice = to.address,
                         .dstPitch = to.row_pitch,
                         .dstHeight = to.slice_pitch / to.row_pitch,
                         .WidthInBytes = work->extent.width,
                         .Height = work->extent.height,
                         .Depth = work->extent.depth};
}

static CUDA_MEMSET_NODE_PARAMS_v2 fill_of(const operation *work) {
  const unsigned element = work->element_bytes;
  return (CUDA_MEMSET_NODE_PARAMS_v2){work->target.address,
                                      work->target.row_pitch,
                                      work->value >> (32 - 8 * element),
                                      element,
                                      work->extent.width / element,
                                      work->extent.height * work->extent.depth,
                                      active};
}

static CUgraphNodeParams parameters_of(const operation *work) {
  switch (work->kind) {
    case OPERATION_KERNEL:
      return (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_KERNEL, .kernel = kernel_of(work)};
    case OPERATION_COPY:
      return (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = box_of(work)};
    case OPERATION_FILL:
      return (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMSET, .memset = fill_of(work)};
    case OPERATION_ALLOCATE:
      return (CUgraphNodeParams){
          CU_GRAPH_NODE_TYPE_MEM_ALLOC,
          .alloc = {{CU_MEM_ALLOCATION_TYPE_PINNED,
                     .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = active->ordinal}},
                    .bytesize = work->extent.width,
                    .dptr = work->target.address}};
    case OPERATION_FREE:
      return (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {work->target.address}};
    default:
      return (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_HOST, .host = {work->function, work->data}};
  }
}

CUresult content_of_work(node_content *content, const operation *work) {
  const CUresult error = operation_check(work);
  if (error) return error;
  operation *kept = operation_clone(work);
  if (!kept) return CUDA_ERROR_OUT_OF_MEMORY;
  /* A node uses host memory when it runs, and only edges say what it may overlap. */
  kept->blocking = kept->staged = kept->launch.dependent = false;
  *content = (node_content){parameters_of(kept), kept};
  return CUDA_SUCCESS;
}

static CUresult submit_kernel(const CUDA_KERNEL_NODE_PARAMS_v3 *kernel,
                              const sim_launch_config *attributed, CUstream stream) {
  CUlaunchAttribute attributes[] = {
      {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = attributed->cooperative},
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}};
  memcpy(&attributes[1].value.clusterDim, attributed->cluster, sizeof attributed->cluster);
  const CUlaunchConfig config = {kernel->gridDimX,
                                 kernel->gridDimY,
                                 kernel->gridDimZ,
                                 kernel->blockDimX,
                                 kernel->blockDimY,
                                 kernel->blockDimZ,
                                 kernel->sharedMemBytes,
                                 stream,
                                 attributes,
                                 sizeof attributes / sizeof *attributes};
  CUfunction function = kernel->func ?: (CUfunction)kernel->kern;
  return driver_require(function)
             ?: launch_kernel(&config, function, kernel->kernelParams, kernel->extra);
}

static CUresult submit_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill, CUstream stream) {
  const unsigned element = fill->elementSize;
  size_t width = 0;
  if ((element != 1 && element != 2 && element != 4) ||
      __builtin_mul_overflow(fill->width, element, &width))
    return CUDA_ERROR_INVALID_VALUE;
  return copy_fill((operation_side){fill->dst, fill->height == 1 ? width : fill->pitch, 0},
                   fill->value & UINT32_MAX >> (32 - 8 * element), element,
                   (operation_extent){width, fill->height, 1}, COPY_ASYNC, stream);
}

static CUresult submit(CUgraphNodeParams *parameters, const sim_launch_config *attributed,
                       CUstream stream) {
  switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return submit_kernel(&parameters->kernel, attributed, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return cuMemcpy3DAsync(&parameters->memcpy.copyParams, stream);
    case CU_GRAPH_NODE_TYPE_MEMSET: return submit_fill(&parameters->memset, stream);
    case CU_GRAPH_NODE_TYPE_HOST:
      return cuLaunchHostFunc(stream, parameters->host.fn, parameters->host.userData);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return memory_allocate_in_order(&parameters->alloc.dptr, parameters->alloc.bytesize, stream);
    default: return memory_free_in_order((void *)parameters->free.dptr, stream);
  }
}

/* Makes the call that the node stands for, with all its checks, on a stream that only keeps it. */
static CUresult describe(node_content *content, CUgraphNodeParams *parameters,
                         const sim_launch_config *attributed) {
  const CUresult error = submit(parameters, attributed, &stream_recorder);
  operation *work = stream_take_recorded();
  const CUresult result = error ?: driver_require(work) ?: content_of_work(content, work);
  operation_free(work);
  if (!result && parameters->type == CU_GRAPH_NODE_TYPE_MEMCPY)
    content->parameters = *parameters; /* with its offsets as they were given */
  return result;
}

static CUresult adopt_child(CUDA_CHILD_GRAPH_NODE_PARAMS *child) {
  if (child->ownership != CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE)
    return driver_lacks("a child graph that is moved into its parent");
  const CUresult error = graph_check(child->graph) ?: graph_check_copyable(child->graph) ?: graph_clone(&child->graph, child->graph);
  if (!error) child->graph->owned = true;
  return error;
}

/* Gives a conditional node empty bodies, or clones of `originals`. */
static CUresult make_bodies(node_content *content, const CUgraph *originals) {
  CUDA_CONDITIONAL_NODE_PARAMS *node = &content->parameters.conditional;
  const unsigned count = node->size;
  CUgraph *bodies = node->phGraph_out = calloc(count, sizeof(CUgraph));
  if (!bodies) return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult error = CUDA_SUCCESS;
  for (node->size = 0; node->size < count && !error;) {
    CUgraph *body = &bodies[node->size];
    error = originals ? graph_clone(body, originals[node->size]) : graph_create(body);
    if (!error) bodies[node->size++]->owned = true;
  }
  if (error) content_free(content);
  return error;
}

CUresult content_of_parameters(node_content *content, CUgraphNodeParams *parameters) {
  if (!parameters) return CUDA_ERROR_INVALID_VALUE;
  *content = (node_content){.parameters = *parameters};
  switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_GRAPH: return adopt_child(&content->parameters.graph);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return event_check_handle(parameters->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return event_check_handle(parameters->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return condition_check_node(&parameters->conditional) ?: make_bodies(content, NULL) ?: (*parameters = content->parameters, CUDA_SUCCESS);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return driver_lacks("a node of memory operations");
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT: return driver_lacks("an external semaphore");
    default:
      return driver_require((unsigned)parameters->type <= CU_GRAPH_NODE_TYPE_MEM_FREE)
                 ?: describe(content, parameters, &(sim_launch_config){0});
  }
}

CUresult content_with_parameters(node_content *changed, const node_content *content,
                                 CUgraphNodeParams *parameters) {
  if (!parameters || parameters->type != content->parameters.type || content_is_memory(content) ||
      parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return CUDA_ERROR_INVALID_VALUE;
  return content->work ? describe(changed, parameters, &content->work->launch)
                       : content_of_parameters(changed, parameters);
}

CUresult content_copy(node_content *copy, const node_content *content) {
  *copy = *content;
  if (copy->parameters.type == CU_GRAPH_NODE_TYPE_GRAPH)
    return adopt_child(&copy->parameters.graph);
  if (copy->parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return make_bodies(copy, content->parameters.conditional.phGraph_out);
  if (!content->work) return CUDA_SUCCESS;
  copy->work = operation_clone(content->work);
  if (!copy->work) return CUDA_ERROR_OUT_OF_MEMORY;
  if (copy->work->kind == OPERATION_KERNEL) copy->parameters.kernel = kernel_of(copy->work);
  return CUDA_SUCCESS;
}

/* The other attributes are hints. */
CUresult content_set_attribute(node_content *content, CUlaunchAttributeID id,
                               const CUlaunchAttributeValue *value) {
  if (!value || content->parameters.type != CU_GRAPH_NODE_TYPE_KERNEL)
    return CUDA_ERROR_INVALID_VALUE;
  sim_launch_config attributed = content->work->launch;
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) attributed.cooperative = value->cooperative;
  if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    memcpy(attributed.cluster, &value->clusterDim, sizeof attributed.cluster);
  node_content changed;
  const CUresult error = describe(&changed, &content->parameters, &attributed);
  if (error) return error;
  content_free(content);
  *content = changed;
  return CUDA_SUCCESS;
}

void content_free(node_content *content) {
  for (size_t i = 0; i < content_graph_count(content); i++) graph_free(content_graph(content, i));
  if (content->parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    free(content->parameters.conditional.phGraph_out);
  operation_free(content->work);
}
