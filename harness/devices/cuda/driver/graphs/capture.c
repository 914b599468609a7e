#include "harness/devices/cuda/driver/graphs/capture.h"

#include <stdlib.h>

#include "harness/devices/cuda/driver/event.h"

static LIST_HEAD(, capture) captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult capture_invalidate(capture *self, CUresult error) {
  self->invalid = true;
  return error;
}

CUresult capture_exchange_mode(CUstreamCaptureMode *mode) {
  if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
  const CUstreamCaptureMode before = thread_mode;
  thread_mode = *mode;
  *mode = before;
  return CUDA_SUCCESS;
}

static bool restricts_this_thread(const capture *self) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  if (self->thread == driver_thread()) return self->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
         self->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

static CUresult refuse_if(bool conflicts) {
  if (!conflicts) return CUDA_SUCCESS;
  return driver_refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                       "%s is not allowed while a stream is being captured", driver.call);
}

CUresult capture_check_unsafe_call(void) {
  bool conflicts = false;
  for (capture *next = LIST_FIRST(&captures); next; next = LIST_NEXT(next, link)) {
    if (restricts_this_thread(next)) conflicts = next->invalid = true;
  }
  return refuse_if(conflicts);
}

CUresult capture_check_none(CUcontext context) {
  bool conflicts = false;
  for (capture *next = LIST_FIRST(&captures); next; next = LIST_NEXT(next, link)) {
    if (next->context == context) conflicts = next->invalid = true;
  }
  return refuse_if(conflicts);
}

static bool blocks_legacy_stream(CUstream stream) {
  return stream->capture && !(stream->flags & CU_STREAM_NON_BLOCKING);
}

CUresult capture_check_implicit(CUstream stream) {
  if (stream != active->legacy || LIST_EMPTY(&captures)) return CUDA_SUCCESS;
  CUresult error = CUDA_SUCCESS;
  for (CUstream other = LIST_FIRST(&active->streams); other; other = LIST_NEXT(other, link)) {
    if (blocks_legacy_stream(other))
      error = capture_invalidate(other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  }
  return error;
}

CUresult capture_status(CUstream stream, CUstreamCaptureStatus *status) {
  for (CUstream other = LIST_FIRST(&active->streams); other && stream == active->legacy;
       other = LIST_NEXT(other, link)) {
    if (blocks_legacy_stream(other)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  }
  if (!stream->capture) return DRIVER_ANSWER(status, CU_STREAM_CAPTURE_STATUS_NONE);
  return DRIVER_ANSWER(status, stream->capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                        : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult capture_begin(CUstream handle, CUstreamCaptureMode mode, CUgraph graph,
                       const edge_list *dependencies) {
  static uint64_t last_id;
  CUstream stream = handle;
  const CUresult error =
      driver_require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED) ?: stream_resolve(&stream);
  if (error) return error;
  if (stream == active->legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  capture *self = malloc(sizeof *self);
  if (!self) return CUDA_ERROR_OUT_OF_MEMORY;
  *self = (capture){graph, !graph, false, stream, active, ++last_id, driver_thread(), .mode = mode};
  if (!graph && graph_create(&self->graph)) {
    free(self);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  self->graph->captures++;
  LIST_INSERT_HEAD(&captures, self, link);
  return capture_join(stream, self, dependencies);
}

/* Takes every stream out of it. */
static void finish(capture *self, bool keeps_graph) {
  for (CUstream stream = streams_first(); stream; stream = streams_next(stream)) {
    if (stream->capture != self) continue;
    stream->capture = NULL;
    edges_clear(&stream->last_nodes);
  }
  events_end_capture(self);
  self->graph->captures--;
  if (self->made_graph && !keeps_graph) graph_free(self->graph);
  edges_clear(&self->orphans);
  LIST_REMOVE(self, link);
  free(self);
}

static bool are_all_marked(const edge_list *edges, const bool *marks) {
  for (size_t i = 0; i < edges->count; i++) {
    if (!marks[edges->nodes[i]->index]) return false;
  }
  return true;
}

static void mark_all(const edge_list *edges, bool *marks) {
  for (size_t i = 0; i < edges->count; i++) marks[edges->nodes[i]->index] = true;
}

/* The origin must have waited for the last nodes of every stream that took part. */
static CUresult check_joined(const capture *self) {
  CUgraphNode *sorted = NULL;
  bool *awaited = calloc(self->graph->count + 1, sizeof *awaited);
  CUresult error = awaited ? graph_sort(self->graph, &sorted) : CUDA_ERROR_OUT_OF_MEMORY;
  if (!error) {
    mark_all(&self->origin->last_nodes, awaited);
    for (size_t i = self->graph->count; i-- > 0;) {
      if (awaited[sorted[i]->index]) mark_all(&sorted[i]->dependencies, awaited);
    }
    bool joined = are_all_marked(&self->orphans, awaited);
    for (CUstream stream = streams_first(); stream; stream = streams_next(stream))
      joined &= stream->capture != self || are_all_marked(&stream->last_nodes, awaited);
    if (!joined) error = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  }
  free(sorted);
  free(awaited);
  return error;
}

CUresult capture_end(CUstream stream, CUgraph *result) {
  capture *self = stream->capture;
  if (result) *result = NULL;
  if (!self) return CUDA_ERROR_ILLEGAL_STATE;
  if (self->origin != stream) return capture_invalidate(self, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  if (self->mode != CU_STREAM_CAPTURE_MODE_RELAXED && self->thread != driver_thread())
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  const CUresult error = self->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : check_joined(self);
  if (result && !error) *result = self->graph;
  finish(self, result && !error);
  return error;
}

CUresult capture_leave(CUstream stream) {
  capture *self = stream->capture;
  if (!self) return CUDA_SUCCESS;
  CUresult error = CUDA_SUCCESS;
  if (self->origin == stream) {
    finish(self, false);
  } else {
    error = edges_add_all(&self->orphans, &stream->last_nodes);
  }
  edges_clear(&stream->last_nodes);
  return error;
}

void captures_detach(void) {
  for (capture *old = LIST_FIRST(&captures), *next = NULL; old; old = next) {
    next = LIST_NEXT(old, link);
    if (old->context == active) finish(old, false);
  }
}

static CUresult check_valid(const capture *self) {
  return self->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

/* A `dependent` launch may overlap the kernels that come just before it. */
static CUresult append(CUstream stream, node_content *content, bool dependent) {
  edge_list *last = &stream->last_nodes;
  const bool is_kernel = content->parameters.type == CU_GRAPH_NODE_TYPE_KERNEL;
  for (size_t i = 0; i < last->count; i++) {
    if (!is_kernel) last->data[i] = (CUgraphEdgeData){0};
    if (dependent && last->nodes[i]->content.parameters.type == CU_GRAPH_NODE_TYPE_KERNEL)
      last->data[i] = EDGE_PROGRAMMATIC;
  }
  CUgraphNode node = NULL;
  const CUresult error = graph_add(&node, stream->capture->graph, last, content);
  if (error) return capture_invalidate(stream->capture, error);
  last->count = 0;
  return edges_add(last, node, (CUgraphEdgeData){0});
}

CUresult capture_work(CUstream stream, const operation *work) {
  if (work->synchronous || work->callback)
    return capture_invalidate(stream->capture, refuse_if(true));
  node_content content;
  return check_valid(stream->capture) ?: content_of_work(&content, work) ?: append(stream, &content, work->launch.dependent);
}

CUresult capture_node(CUstream stream, CUgraphNodeParams *parameters) {
  node_content content;
  return check_valid(stream->capture) ?: content_of_parameters(&content, parameters) ?: append(stream, &content, false);
}

CUresult capture_join(CUstream stream, capture *joined, const edge_list *nodes) {
  if (stream == active->legacy)
    return capture_invalidate(joined, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (stream->capture && stream->capture != joined) {
    stream->capture->invalid = true;
    return capture_invalidate(joined, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  stream->capture = joined;
  return check_valid(joined) ?: edges_add_all(&stream->last_nodes, nodes);
}

CUresult capture_set_dependencies(CUstream stream, const edge_list *nodes, bool replaces) {
  if (!stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  edge_list changed = {0}; /* `nodes` may be the stream's own list, which the program can ask for */
  const CUresult error = check_valid(stream->capture) ?: graph_check_nodes(stream->capture->graph, nodes) ?: edges_add_all(&changed, replaces ? &(edge_list){0} : &stream->last_nodes) ?: edges_add_all(&changed, nodes);
  edges_clear(error ? &changed : &stream->last_nodes);
  if (!error) stream->last_nodes = changed;
  return error;
}
