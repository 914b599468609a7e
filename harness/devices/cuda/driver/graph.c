#include "harness/devices/cuda/driver/graph.h"

#include <stdlib.h>

#include "harness/devices/cuda/driver/event.h"
#include "harness/devices/cuda/driver/module.h"

struct CUgraph_st {
  operation_list operations;
  CUstream origin;
  bool invalid;
  int holders; /* the graph's handle and those of its instances, which are the same pointer */
  LIST_ENTRY(CUgraph_st) link;
};

static LIST_HEAD(, CUgraph_st) graphs;

static bool exists(CUgraph handle) {
  CUgraph graph = LIST_FIRST(&graphs);
  while (graph && graph != handle) graph = LIST_NEXT(graph, link);
  return graph != NULL;
}

CUresult graph_invalidate(CUgraph graph) {
  graph->invalid = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult graph_add(CUgraph graph, const operation *work) {
  if (graph->invalid) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (work->kind == OPERATION_FREE) return CUDA_SUCCESS; /* each launch needs that memory again */
  operation *clone = operation_clone(work);
  if (!clone) return CUDA_ERROR_OUT_OF_MEMORY;
  TAILQ_INSERT_TAIL(&graph->operations, clone, link);
  return CUDA_SUCCESS;
}

CUresult graph_release(CUgraph graph) {
  if (!exists(graph)) return CUDA_ERROR_INVALID_VALUE;
  if (--graph->holders) return CUDA_SUCCESS;
  for (operation *work = TAILQ_FIRST(&graph->operations), *next = NULL; work; work = next) {
    next = TAILQ_NEXT(work, link);
    operation_free(work);
  }
  LIST_REMOVE(graph, link);
  free(graph);
  return CUDA_SUCCESS;
}

CUresult graph_begin_capture(CUstream stream) {
  if (stream == CU_STREAM_LEGACY || (!stream && !driver_per_thread_call))
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  const CUresult error = stream_resolve(&stream);
  if (error || stream->capture) return error ?: CUDA_ERROR_ILLEGAL_STATE;
  CUgraph graph = malloc(sizeof *graph);
  if (!graph) return CUDA_ERROR_OUT_OF_MEMORY;
  *graph = (struct CUgraph_st){TAILQ_HEAD_INITIALIZER(graph->operations), stream, .holders = 1};
  LIST_INSERT_HEAD(&graphs, graph, link);
  stream->capture = graph;
  return CUDA_SUCCESS;
}

CUresult graph_end_capture(CUstream stream, CUgraph *result) {
  CUgraph graph = stream->capture;
  if (!graph) return CUDA_ERROR_ILLEGAL_STATE;
  if (graph->origin != stream) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  streams_end_capture(graph);
  events_end_capture(graph);
  *result = graph->invalid ? NULL : graph;
  return *result ? CUDA_SUCCESS : graph_release(graph) ?: CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUstreamCaptureStatus graph_capture_status(CUgraph graph) {
  if (!graph) return CU_STREAM_CAPTURE_STATUS_NONE;
  return graph->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

CUresult graph_instantiate(CUgraphExec *instance, CUgraph graph) {
  if (!instance || !exists(graph)) return CUDA_ERROR_INVALID_VALUE;
  graph->holders++;
  *instance = (CUgraphExec)graph;
  return CUDA_SUCCESS;
}

static CUresult check_still_loaded(const operation *work) {
  CUfunction kernel = work->kernel;
  if (work->kind != OPERATION_KERNEL ||
      (!module_resolve(&kernel) && kernel->code == work->launch.function))
    return CUDA_SUCCESS;
  return driver_refuse(CUDA_ERROR_INVALID_VALUE,
                       "a kernel of the graph is not loaded in this context");
}

CUresult graph_launch(CUgraph graph, CUstream stream) {
  if (!exists(graph)) return CUDA_ERROR_INVALID_VALUE;
  CUresult error = CUDA_SUCCESS;
  for (const operation *work = TAILQ_FIRST(&graph->operations); work && !error;
       work = TAILQ_NEXT(work, link)) {
    error = check_still_loaded(work) ?: stream_submit(stream, work);
  }
  return error;
}
