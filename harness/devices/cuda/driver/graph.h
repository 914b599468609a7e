/* Graphs made by stream capture. One is a list: the order of capture respects every dependency. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_GRAPH_H
#define HARNESS_DEVICES_CUDA_DRIVER_GRAPH_H

#include "harness/devices/cuda/driver/stream.h"

CUresult graph_begin_capture(CUstream stream);
/* Takes a resolved stream. */
CUresult graph_end_capture(CUstream stream, CUgraph *result);
CUstreamCaptureStatus graph_capture_status(CUgraph graph);
/* Adds work to a graph that is being captured. */
CUresult graph_add(CUgraph graph, const operation *work);
/* Spoils the capture, for a call that cannot be part of one. */
CUresult graph_invalidate(CUgraph graph);

CUresult graph_instantiate(CUgraphExec *instance, CUgraph graph);
CUresult graph_launch(CUgraph graph, CUstream stream);
CUresult graph_release(CUgraph graph);

#endif
