/* Launches a graph as streams and events, so that the simulator sees exactly its edges. */
#include <stdlib.h>

#include "harness/devices/cuda/driver/event.h"
#include "harness/devices/cuda/driver/graphs/capture.h"
#include "harness/devices/cuda/driver/graphs/condition.h"
#include "harness/devices/cuda/driver/graphs/instance.h"
#include "harness/devices/cuda/driver/memory.h"
#include "harness/devices/cuda/driver/module.h"

enum { MOST_ROUNDS = 1000000 }; /* of a conditional node's loop */

typedef struct {
  sim_event *done;
  sim_event *early; /* for programmatic edges, if it has any */
  bool has_dependents;
} node_events;

/* One graph, or one child graph, on its way into the queues. */
typedef struct {
  CUstream stream;
  sim_stream *home; /* where it starts and ends */
  sim_event *start;
  node_events *events; /* by the nodes' indices */
} launch;

static CUresult launch_graph(CUgraph graph, CUstream stream, sim_stream *home);

static bool is_early(CUgraphEdgeData edge) { return edge.from_port; }

static bool follows_all_of(const launch *self, CUgraphNode node, const sim_stream *queue) {
  const edge_list *edges = &node->dependencies;
  for (size_t i = 0; i < edges->count; i++) {
    if (sim_event_covers(active->sim, self->events[edges->nodes[i]->index].done, queue))
      return true;
  }
  return sim_event_covers(active->sim, self->start, queue);
}

/* A queue that holds nothing but what the node must follow anyway. NULL without memory. */
static sim_stream *queue_for(const launch *self, CUgraphNode node) {
  sim_stream *queue = self->home;
  for (size_t i = 0; queue && !follows_all_of(self, node, queue); i++)
    queue = stream_branch(self->stream, i);
  return queue;
}

static CUresult wait_for_dependencies(const launch *self, CUgraphNode node, sim_stream *queue) {
  const edge_list *edges = &node->dependencies;
  sim_status status = edges->count ? SIM_OK : sim_wait_event(active->sim, queue, self->start);
  for (size_t i = 0; i < edges->count && !status; i++) {
    const node_events *events = &self->events[edges->nodes[i]->index];
    status =
        sim_wait_event(active->sim, queue, is_early(edges->data[i]) ? events->early : events->done);
  }
  return driver_check(status);
}

/* What is to be queued depends on the condition, so the work before it runs now. */
static CUresult launch_bodies(const CUDA_CONDITIONAL_NODE_PARAMS *node, CUstream stream,
                              sim_stream *queue) {
  for (int round = 0; round < MOST_ROUNDS; round++) {
    CUgraph body = NULL;
    const CUresult error = condition_choose(&body, node, stream, queue)
                               ?: body ? launch_graph(body, stream, queue)
                                       : CUDA_SUCCESS;
    if (error || !body || node->type != CU_GRAPH_COND_TYPE_WHILE) return error;
  }
  return driver_give_up("a graph's loop has not ended after %d rounds", MOST_ROUNDS);
}

static CUresult queue_content(const node_content *content, CUstream stream, sim_stream *queue) {
  const CUgraphNodeParams *parameters = &content->parameters;
  switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_GRAPH: return launch_graph(parameters->graph.graph, stream, queue);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return launch_bodies(&parameters->conditional, stream, queue);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return event_wait_on(parameters->eventWait.event, stream, queue);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return event_record_on(parameters->eventRecord.event, stream, queue, false);
    default:
      if (content_is_memory(content))
        memory_set_live(content->work->target.address, content->work->kind == OPERATION_ALLOCATE);
      return stream_queue(stream, queue, content->work);
  }
}

static CUresult launch_node(const launch *self, CUgraphNode node) {
  sim_stream *queue = queue_for(self, node);
  if (!queue) return CUDA_ERROR_OUT_OF_MEMORY;
  const node_events *events = &self->events[node->index];
  return wait_for_dependencies(self, node, queue) ?: (node->disabled ? CUDA_SUCCESS : queue_content(&node->content, self->stream, queue)) ?: driver_check(sim_record_event(active->sim, queue, events->done) ?: events->early ? sim_record_early_event(active->sim, queue, events->early) : SIM_OK);
}

static bool create_events(launch *self, CUgraph graph) {
  self->start = sim_create_event(active->sim);
  bool created = self->start;
  for (size_t i = 0; i < graph->count && created; i++) {
    const edge_list *edges = &graph->nodes[i]->dependencies;
    for (size_t j = 0; j < edges->count && created; j++) {
      node_events *from = &self->events[edges->nodes[j]->index];
      from->has_dependents = true;
      if (is_early(edges->data[j]) && !from->early)
        created = (from->early = sim_create_event(active->sim));
    }
    created = created && (self->events[i].done = sim_create_event(active->sim));
  }
  return created;
}

static CUresult launch_graph(CUgraph graph, CUstream stream, sim_stream *home) {
  launch self = {stream, home, .events = calloc(graph->count + 1, sizeof *self.events)};
  if (!self.events) return CUDA_ERROR_OUT_OF_MEMORY;
  CUgraphNode *sorted = NULL;
  CUresult error = (create_events(&self, graph) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY) ?: graph_sort(graph, &sorted) ?: driver_check(sim_record_event(active->sim, home, self.start));
  for (size_t i = 0; i < graph->count && !error; i++) error = launch_node(&self, sorted[i]);
  for (size_t i = graph->count; i-- > 0;) {
    const node_events *events = &self.events[i];
    if (!error && !events->has_dependents)
      error = driver_check(sim_wait_event(active->sim, home, events->done));
    sim_destroy_event(active->sim, events->early);
    sim_destroy_event(active->sim, events->done);
  }
  sim_destroy_event(active->sim, self.start);
  free(sorted);
  free(self.events);
  return error;
}

static CUresult check_still_loaded(const operation *work) {
  CUfunction kernel = work->kernel;
  if (!module_resolve(&kernel) && kernel->code == work->launch.function) return CUDA_SUCCESS;
  return driver_refuse(CUDA_ERROR_INVALID_VALUE,
                       "a kernel of the graph is not loaded in this context");
}

static bool allocates(CUgraph graph, CUdeviceptr address) {
  for (size_t i = 0; i < graph->count; i++) {
    const CUgraphNodeParams *parameters = &graph->nodes[i]->content.parameters;
    if (parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && parameters->alloc.dptr == address)
      return true;
  }
  return false;
}

static CUresult check_node(CUgraphNode node) {
  const CUgraphNodeParams *parameters = &node->content.parameters;
  switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return check_still_loaded(node->content.work);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return event_check_handle(parameters->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return event_check_handle(parameters->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return driver_require(memory_region_at(parameters->alloc.dptr));
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      if (memory_is_live(parameters->free.dptr) || allocates(node->graph, parameters->free.dptr))
        return CUDA_SUCCESS;
      return driver_refuse(CUDA_ERROR_INVALID_VALUE,
                           "the graph frees memory that is not allocated");
    default: return CUDA_SUCCESS;
  }
}

static CUresult check_graph(CUgraph graph) {
  CUresult error = CUDA_SUCCESS;
  for (size_t i = 0; i < graph->count && !error; i++) {
    const node_content *content = &graph->nodes[i]->content;
    error = check_node(graph->nodes[i]);
    for (size_t j = 0; j < content_graph_count(content) && !error; j++)
      error = check_graph(content_graph(content, j));
  }
  return error;
}

static CUresult free_earlier_allocations(CUgraphExec instance, CUstream handle) {
  CUresult error = CUDA_SUCCESS;
  for (size_t i = 0; i < instance->graph->count && !error; i++) {
    const CUgraphNodeParams *parameters = &instance->graph->nodes[i]->content.parameters;
    if (parameters->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC || !memory_is_live(parameters->alloc.dptr))
      continue;
    error = instance->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH
                ? memory_free_in_order((void *)parameters->alloc.dptr, handle)
                : driver_refuse(CUDA_ERROR_INVALID_VALUE,
                                "what the graph's last launch allocated has not been freed");
  }
  return error;
}

CUresult instance_launch(CUgraphExec instance, CUstream handle) {
  CUstream stream = handle;
  const CUresult error = stream_resolve(&stream);
  if (error) return error;
  if (stream->capture)
    return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return check_graph(instance->graph) ?: event_check_handle(instance->launched) ?: stream_step(stream) ?: event_wait_on(instance->launched, stream, stream->queue) ?: free_earlier_allocations(instance, handle) ?: conditions_reset(instance->graph, stream) ?: launch_graph(instance->graph, stream, stream->queue) ?: event_record_on(instance->launched, stream, stream->queue, false);
}
