/* The nodes of graphs and of their instances. The calls for each type of node are the general ones,
 * with their parameters put into a CUgraphNodeParams. */
#include <stddef.h>
#include <string.h>

#include "harness/devices/cuda/driver/graphs/condition.h"
#include "harness/devices/cuda/driver/graphs/instance.h"

/* An earlier version of a type's parameters is the start of the version in CUgraphNodeParams. */
#define WRAP(kind, member, from)                                \
  wrap(&(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_##kind}, \
       offsetof(CUgraphNodeParams, member), from, sizeof(__typeof__(*(from))))
#define UNWRAP(node, kind, member, to)                                             \
  unwrap(node, CU_GRAPH_NODE_TYPE_##kind, offsetof(CUgraphNodeParams, member), to, \
         sizeof(__typeof__(*(to))))

static CUgraphNodeParams *wrap(CUgraphNodeParams *to, size_t offset, const void *from,
                               size_t bytes) {
  if (from) memcpy((char *)to + offset, from, bytes);
  return from ? to : NULL;
}

static CUresult unwrap(CUgraphNode node, CUgraphNodeType type, size_t offset, void *to,
                       size_t bytes) {
  const CUresult error =
      graph_check_node(node) ?: driver_require(to && node->content.parameters.type == type);
  if (!error) memcpy(to, (char *)&node->content.parameters + offset, bytes);
  return error;
}

static CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                    const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *parameters) {
  const edge_list dependencies = {count, (CUgraphNode *)after, (CUgraphEdgeData *)edges};
  node_content content;
  return driver_require(node) ?: graph_check(graph) ?: graph_check_nodes(graph, &dependencies) ?: content_of_parameters(&content, parameters) ?: graph_add(node, graph, &dependencies, &content);
}

static CUresult set(CUgraphNode node, CUgraphNodeParams *parameters) {
  return graph_check_node(node) ?: graph_set_parameters(node, parameters);
}

static CUresult set_in(CUgraphExec instance, CUgraphNode node, CUgraphNodeParams *parameters) {
  return instance_find_node(instance, &node) ?: instance_set_parameters(node, parameters);
}

static CUresult find_switchable(CUgraphExec instance, CUgraphNode *node) {
  return instance_find_node(instance, node)
             ?: driver_require((*node)->content.parameters.type <= CU_GRAPH_NODE_TYPE_MEMSET);
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                        const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *parameters) {
  return DRIVER_CALL(add(node, graph, after, edges, count, parameters));
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *parameters) {
  return DRIVER_CALL(set(node, parameters));
}

CUresult cuGraphExecNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                  CUgraphNodeParams *parameters) {
  return DRIVER_CALL(set_in(instance, node, parameters));
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
  return DRIVER_CALL(graph_check_node(node) ?: DRIVER_ANSWER(type, node->content.parameters.type));
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  return DRIVER_CALL(graph_check_node(node) ?: graph_remove(node));
}

CUresult cuGraphNodeSetEnabled(CUgraphExec instance, CUgraphNode node, unsigned enabled) {
  return DRIVER_CALL(find_switchable(instance, &node) ?: (node->disabled = !enabled, CUDA_SUCCESS));
}

CUresult cuGraphNodeGetEnabled(CUgraphExec instance, CUgraphNode node, unsigned *enabled) {
  return DRIVER_CALL(find_switchable(instance, &node) ?: DRIVER_ANSWER(enabled, !node->disabled));
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value) {
  return DRIVER_CALL(graph_check_node(node) ?: content_set_attribute(&node->content, id, value));
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count) {
  CUgraphNodeParams empty = {.type = CU_GRAPH_NODE_TYPE_EMPTY};
  return DRIVER_CALL(add(node, graph, after, NULL, count, &empty));
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel) {
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(KERNEL, kernel, kernel)));
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel) {
  return DRIVER_CALL(UNWRAP(node, KERNEL, kernel, kernel));
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
  return DRIVER_CALL(set(node, WRAP(KERNEL, kernel, kernel)));
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *kernel) {
  return DRIVER_CALL(set_in(instance, node, WRAP(KERNEL, kernel, kernel)));
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMCPY3D *box, CUcontext context) {
  (void)context;
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(MEMCPY, memcpy.copyParams, box)));
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *box) {
  return DRIVER_CALL(UNWRAP(node, MEMCPY, memcpy.copyParams, box));
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *box) {
  return DRIVER_CALL(set(node, WRAP(MEMCPY, memcpy.copyParams, box)));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_MEMCPY3D *box, CUcontext context) {
  (void)context;
  return DRIVER_CALL(set_in(instance, node, WRAP(MEMCPY, memcpy.copyParams, box)));
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *fill,
                              CUcontext context) {
  (void)context;
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(MEMSET, memset, fill)));
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *fill) {
  return DRIVER_CALL(UNWRAP(node, MEMSET, memset, fill));
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill) {
  return DRIVER_CALL(set(node, WRAP(MEMSET, memset, fill)));
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context) {
  (void)context;
  return DRIVER_CALL(set_in(instance, node, WRAP(MEMSET, memset, fill)));
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                            size_t count, const CUDA_HOST_NODE_PARAMS *call) {
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(HOST, host, call)));
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *call) {
  return DRIVER_CALL(UNWRAP(node, HOST, host, call));
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *call) {
  return DRIVER_CALL(set(node, WRAP(HOST, host, call)));
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS *call) {
  return DRIVER_CALL(set_in(instance, node, WRAP(HOST, host, call)));
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, CUgraph child) {
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(GRAPH, graph, &child)));
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child) {
  return DRIVER_CALL(UNWRAP(node, GRAPH, graph, child));
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec instance, CUgraphNode node, CUgraph child) {
  return DRIVER_CALL(set_in(instance, node, WRAP(GRAPH, graph, &child)));
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                   size_t count, CUevent event) {
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(EVENT_RECORD, eventRecord, &event)));
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *event) {
  return DRIVER_CALL(UNWRAP(node, EVENT_RECORD, eventRecord, event));
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return DRIVER_CALL(set(node, WRAP(EVENT_RECORD, eventRecord, &event)));
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec instance, CUgraphNode node, CUevent event) {
  return DRIVER_CALL(set_in(instance, node, WRAP(EVENT_RECORD, eventRecord, &event)));
}

CUresult cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, CUevent event) {
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(WAIT_EVENT, eventWait, &event)));
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *event) {
  return DRIVER_CALL(UNWRAP(node, WAIT_EVENT, eventWait, event));
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return DRIVER_CALL(set(node, WRAP(WAIT_EVENT, eventWait, &event)));
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec instance, CUgraphNode node, CUevent event) {
  return DRIVER_CALL(set_in(instance, node, WRAP(WAIT_EVENT, eventWait, &event)));
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *allocation) {
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(MEM_ALLOC, alloc, allocation))
                         ?: UNWRAP(*node, MEM_ALLOC, alloc.dptr, &allocation->dptr));
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *allocation) {
  return DRIVER_CALL(UNWRAP(node, MEM_ALLOC, alloc, allocation));
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                               size_t count, CUdeviceptr address) {
  return DRIVER_CALL(add(node, graph, after, NULL, count, WRAP(MEM_FREE, free, &address)));
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *address) {
  return DRIVER_CALL(UNWRAP(node, MEM_FREE, free, address));
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                        CUcontext context, unsigned value, unsigned flags) {
  (void)context;
  return DRIVER_CALL(graph_check(graph) ?: condition_create(handle, graph, value, flags));
}
