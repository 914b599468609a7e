/* Stream capture, and the calls that it rules out. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CAPTURE_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPHS_CAPTURE_H

#include "harness/devices/cuda/driver/graphs/graph.h"
#include "harness/devices/cuda/driver/stream.h"

struct capture {
  CUgraph graph;
  bool made_graph; /* it is not the program's */
  bool invalid;
  CUstream origin;
  CUcontext context;
  uint64_t id, thread;
  CUstreamCaptureMode mode;
  edge_list orphans; /* the last nodes of streams that were destroyed during it */
  LIST_ENTRY(capture) link;
};

/* Captures into `graph` after `dependencies`, or with NULL into a new graph. */
CUresult capture_begin(CUstream handle, CUstreamCaptureMode mode, CUgraph graph,
                       const edge_list *dependencies);
CUresult capture_exchange_mode(CUstreamCaptureMode *mode);
/* For a call such as cuMemAlloc, which a capture's mode may rule out. */
CUresult capture_check_unsafe_call(void);
/* For a call that waits for all the context's streams. */
CUresult capture_check_none(CUcontext context);
/* Spoils the capture, and returns `error`. */
CUresult capture_invalidate(capture *self, CUresult error);
void captures_detach(void);

/* The rest take a resolved stream. */

/* `result` may be NULL. */
CUresult capture_end(CUstream stream, CUgraph *result);
CUresult capture_status(CUstream stream, CUstreamCaptureStatus *status);
/* The legacy stream cannot be used while one that it would wait for is capturing. */
CUresult capture_check_implicit(CUstream stream);
CUresult capture_work(CUstream stream, const operation *work);
CUresult capture_node(CUstream stream, CUgraphNodeParams *parameters);
/* Makes the stream's next node depend on `nodes`, and so the stream part of their capture. */
CUresult capture_join(CUstream stream, capture *joined, const edge_list *nodes);
CUresult capture_set_dependencies(CUstream stream, const edge_list *nodes, bool replaces);
/* The stream is about to be destroyed. */
CUresult capture_leave(CUstream stream);

#endif
