// Helpers for the scenarios about streams and graphs.
#pragma once

#include "scenario.cuh"

static __global__ void append_digit(int *number, int digit) { *number = *number * 10 + digit; }

inline int *managed_zero() {
  int *number;
  OK(cudaMallocManaged(&number, 4));
  *number = 0;
  return number;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event() {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  return event;
}

inline void make_wait(cudaStream_t follower, cudaStream_t leader) {
  cudaEvent_t event = new_event();
  OK(cudaEventRecord(event, leader));
  OK(cudaStreamWaitEvent(follower, event));
  OK(cudaEventDestroy(event));
}

inline cudaGraph_t new_graph() {
  cudaGraph_t graph;
  OK(cudaGraphCreate(&graph, 0));
  return graph;
}

inline cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t instance;
  OK(cudaGraphInstantiate(&instance, graph, flags));
  return instance;
}

template <typename Calls>
cudaGraph_t capture(cudaStream_t stream, Calls calls) {
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  calls();
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

// Adds a kernel of one thread, after `before` unless that is null.
template <typename... Parameters>
cudaGraphNode_t add_kernel(cudaGraph_t graph, cudaGraphNode_t before, void (*kernel)(Parameters...),
                           Parameters... values) {
  void *arguments[] = {&values...};
  const cudaKernelNodeParams parameters = {(void *)kernel, 1, 1, 0, arguments, nullptr};
  cudaGraphNode_t node;
  OK(cudaGraphAddKernelNode(&node, graph, &before, before != nullptr, &parameters));
  return node;
}
