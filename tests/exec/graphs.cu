// Scenarios about graphs, made by capture and node by node.
#include <thread>

#include "ordering.cuh"

static __device__ int graph_symbol;

static size_t node_count(cudaGraph_t graph) {
  size_t count;
  OK(cudaGraphGetNodes(graph, nullptr, &count));
  return count;
}

static void run(cudaGraphExec_t instance) {
  OK(cudaGraphLaunch(instance, 0));
  OK(cudaStreamSynchronize(0));
}

SCENARIO(captured_graph) {
  int *number = managed_zero();
  cudaStream_t stream = new_stream(), side = new_stream();
  cudaGraph_t graph = capture(stream, [&] {
    append_digit<<<1, 1, 0, stream>>>(number, 1);
    make_wait(side, stream);
    append_digit<<<1, 1, 0, side>>>(number, 2);
    make_wait(stream, side);
  });
  cudaGraphExec_t instance = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphLaunch(instance, side));
  OK(cudaGraphLaunch(instance, stream));  // An instance's launches never overlap.
  OK(cudaGraphExecDestroy(instance));
  OK(cudaDeviceSynchronize());
  EXPECT(*number == 1212);
}

template <typename Call>
static void expect_spoiled(cudaError_t error, Call call, unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = new_stream(flags);
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  REFUSED(call(stream), error);
  REFUSED(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
  EXPECT(graph == nullptr);
}

SCENARIO(capture_refusals) {
  const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
  int *word = device_array<int>(1), *added, host;
  cudaEvent_t event = new_event();
  cudaGraphExec_t empty = instantiate(new_graph());
  expect_spoiled(unsupported, [&](auto) { return cudaMallocHost(&added, 4); });
  expect_spoiled(unsupported, [&](auto) { return cudaFree(word); });
  expect_spoiled(unsupported, [&](auto) { return cudaDeviceSynchronize(); });
  expect_spoiled(unsupported, [&](auto stream) { return cudaStreamQuery(stream); });
  expect_spoiled(unsupported, [&](auto stream) { return cudaGraphLaunch(empty, stream); });
  expect_spoiled(
      cudaErrorStreamCaptureImplicit,
      [&](auto) { return cudaMemcpy(&host, word, 4, cudaMemcpyDefault); }, cudaStreamDefault);
  OK(cudaEventRecord(event));
  expect_spoiled(cudaErrorStreamCaptureIsolation,
                 [&](auto stream) { return cudaStreamWaitEvent(stream, event); });
  expect_spoiled(cudaErrorCapturedEvent, [&](auto stream) {
    OK(cudaEventRecord(event, stream));
    return cudaEventQuery(event);
  });

  cudaStream_t origin = new_stream(), fork = new_stream();
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeRelaxed));
  expect_spoiled(cudaErrorStreamCaptureMerge, [&](auto stream) {
    OK(cudaEventRecord(event, origin));
    return cudaStreamWaitEvent(stream, event);
  });
  REFUSED(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureInvalidated);

  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  make_wait(fork, origin);
  make_wait(origin, fork);
  store<<<1, 1, 0, fork>>>(word, 1);
  REFUSED(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureUnjoined);
  OK(cudaStreamSynchronize(fork));
}

// Whether a thread in `mode` may allocate during a capture, which is its own or another thread's.
static bool may_allocate(cudaStreamCaptureMode captured, cudaStreamCaptureMode mode, bool is_own) {
  cudaStream_t stream = new_stream();
  cudaError_t error;
  auto allocate = [&] {
    void *memory;
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    error = cudaMalloc(&memory, 4);
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
  };
  OK(cudaStreamBeginCapture(stream, captured));
  is_own ? allocate() : std::thread(allocate).join();
  cudaGraph_t graph;
  EXPECT(!cudaStreamEndCapture(stream, &graph) == !error);
  return !error;
}

SCENARIO(capture_modes) {
  const auto global = cudaStreamCaptureModeGlobal, local = cudaStreamCaptureModeThreadLocal,
             relaxed = cudaStreamCaptureModeRelaxed;
  EXPECT(!may_allocate(global, global, false) && may_allocate(local, global, false));
  EXPECT(may_allocate(global, local, false) && !may_allocate(local, local, true));
  EXPECT(may_allocate(relaxed, global, true) && may_allocate(global, relaxed, true));
  cudaStream_t stream = new_stream();
  OK(cudaStreamBeginCapture(stream, global));
  std::thread([&] {
    cudaGraph_t graph;
    REFUSED(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureWrongThread);
  }).join();
}

SCENARIO(capture_into_a_graph) {
  int *number = managed_zero();
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph(), seen;
  cudaGraphNode_t first = add_kernel(graph, nullptr, append_digit, number, 1);
  OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1, cudaStreamCaptureModeGlobal));
  append_digit<<<1, 1, 0, stream>>>(number, 2);
  cudaStreamCaptureStatus status;
  const cudaGraphNode_t *last;
  size_t count;
  OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &seen, &last, nullptr, &count));
  EXPECT(status == cudaStreamCaptureStatusActive && seen == graph && count == 1);
  cudaGraphNode_t added = add_kernel(graph, *last, append_digit, number, 3);
  OK(cudaStreamUpdateCaptureDependencies(stream, &added, nullptr, 1,
                                         cudaStreamSetCaptureDependencies));
  append_digit<<<1, 1, 0, stream>>>(number, 4);
  OK(cudaStreamEndCapture(stream, &seen));
  run(instantiate(graph));
  EXPECT(*number == 1234);
}

SCENARIO(graph_nodes) {
  int *word = device_array<int>(1), host = 0;
  cudaGraph_t graph = new_graph(), child = new_graph();
  cudaGraphNode_t fill, nested, to_symbol, empty, to_host, call, record;
  const cudaMemsetParams sevens = {word, 0, 7, 4, 1, 1};
  const cudaHostNodeParams negate = {[](void *data) { *static_cast<int *>(data) *= -1; }, &host};
  cudaEvent_t done = new_event();
  add_kernel(child, nullptr, append_digit, word, 8);
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &sevens));
  OK(cudaGraphAddChildGraphNode(&nested, graph, &fill, 1, child));
  OK(cudaGraphDestroy(child));
  OK(cudaGraphAddMemcpyNodeToSymbol(&to_symbol, graph, &nested, 1, graph_symbol, word, 4, 0,
                                    cudaMemcpyDeviceToDevice));
  OK(cudaGraphAddEmptyNode(&empty, graph, &to_symbol, 1));
  OK(cudaGraphAddMemcpyNodeFromSymbol(&to_host, graph, &empty, 1, &host, graph_symbol, 4, 0,
                                      cudaMemcpyDeviceToHost));
  OK(cudaGraphAddHostNode(&call, graph, &to_host, 1, &negate));
  OK(cudaGraphAddEventRecordNode(&record, graph, &call, 1, done));
  OK(cudaGraphLaunch(instantiate(graph), new_stream()));
  EXPECT(host == 0);
  OK(cudaEventSynchronize(done));
  EXPECT(host == -78);

  cudaMemcpy3DParms box;
  cudaKernelNodeParams kernel;
  OK(cudaGraphMemcpyNodeGetParams(to_host, &box));
  EXPECT(box.dstPtr.ptr == &host && box.extent.width == 4 && box.kind == cudaMemcpyDeviceToHost);
  REFUSED(cudaGraphKernelNodeGetParams(fill, &kernel), cudaErrorInvalidValue);
  OK(cudaGraphKernelNodeGetParams(add_kernel(graph, record, append_digit, word, 5), &kernel));
  EXPECT(kernel.func == (void *)append_digit && *static_cast<int *>(kernel.kernelParams[1]) == 5);
  kernel.blockDim = 2048;
  EXPECT(cudaGraphAddKernelNode(&empty, graph, nullptr, 0, &kernel) && cudaGetLastError());
  REFUSED(cudaGraphAddMemcpyNode1D(&empty, graph, nullptr, 0, word, &host, 5, cudaMemcpyDefault),
          cudaErrorInvalidValue);
}

SCENARIO(graph_structure) {
  int *number = managed_zero();
  cudaGraph_t graph = new_graph(), clone;
  cudaGraphNode_t second = add_kernel(graph, nullptr, append_digit, number, 2);
  cudaGraphNode_t third = add_kernel(graph, second, append_digit, number, 3);
  cudaGraphNode_t first = add_kernel(graph, nullptr, append_digit, number, 1);
  OK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  REFUSED(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1), cudaErrorInvalidValue);
  cudaGraphNode_t from[3], to[3];
  size_t count = 3;
  OK(cudaGraphGetEdges(graph, from, to, nullptr, &count));
  EXPECT(count == 2 && from[0] == first && to[1] == third && !from[2]);
  OK(cudaGraphGetRootNodes(graph, from, &count));
  EXPECT(count == 1 && from[0] == first);
  OK(cudaGraphNodeGetDependentNodes(second, to, nullptr, &count));
  EXPECT(count == 1 && to[0] == third);

  cudaGraphExec_t instance;
  OK(cudaGraphAddDependencies(graph, &third, &first, nullptr, 1));
  REFUSED(cudaGraphInstantiate(&instance, graph), cudaErrorInvalidValue);
  OK(cudaGraphRemoveDependencies(graph, &third, &first, nullptr, 1));
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphNodeFindInClone(to, third, clone));
  OK(cudaGraphDestroyNode(*to));
  REFUSED(cudaGraphDestroyNode(*to), cudaErrorInvalidValue);
  EXPECT(node_count(graph) == 3 && node_count(clone) == 2);
  run(instantiate(graph));
  run(instantiate(clone));
  EXPECT(*number == 12312);
}

SCENARIO(graph_updates) {
  int *number = managed_zero(), digit = 2;
  cudaGraph_t graph = new_graph(), other = new_graph();
  cudaGraphNode_t node = add_kernel(graph, nullptr, append_digit, number, 1);
  cudaGraphExec_t instance = instantiate(graph);
  void *arguments[] = {&number, &digit};
  const cudaKernelNodeParams changed = {(void *)append_digit, 1, 1, 0, arguments, nullptr};
  OK(cudaGraphKernelNodeSetParams(node, &changed));
  OK(cudaGraphLaunch(instance, 0));
  digit = 3;
  OK(cudaGraphExecKernelNodeSetParams(instance, node, &changed));
  run(instance);
  cudaGraphExecUpdateResultInfo info;
  OK(cudaGraphExecUpdate(instance, graph, &info));
  run(instance);
  OK(cudaGraphNodeSetEnabled(instance, node, false));
  run(instance);
  EXPECT(*number == 132);
  REFUSED(cudaGraphExecUpdate(instance, other, &info), cudaErrorGraphExecUpdateFailure);
  EXPECT(info.result == cudaGraphExecUpdateErrorTopologyChanged);
  OK(cudaGraphAddEmptyNode(&node, other, nullptr, 0));
  REFUSED(cudaGraphExecUpdate(instance, other, &info), cudaErrorGraphExecUpdateFailure);
  EXPECT(info.result == cudaGraphExecUpdateErrorNodeTypeChanged && info.errorNode == node);
}

SCENARIO(graph_memory) {
  int *kept;
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = capture(stream,
                              [&] {
                                OK(cudaMallocAsync(&kept, 4, stream));
                                store<<<1, 1, 0, stream>>>(kept, 6);
                              }),
              clone;
  cudaGraphExec_t freeing = instantiate(capture(stream, [&] { OK(cudaFreeAsync(kept, stream)); }));
  cudaGraphExec_t instance = instantiate(graph);
  REFUSED(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
  run(instance);
  REFUSED(cudaGraphLaunch(instance, 0), cudaErrorInvalidValue);
  run(freeing);
  run(instance);
  OK(cudaFree(kept));
  OK(cudaGraphExecDestroy(instance));
  instance = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  for (int i = 0; i < 2; i++) run(instance);
  size_t used;
  OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
  EXPECT(fetch(kept) == 6 && used == 4);
}

static __global__ void count_down(cudaGraphConditionalHandle condition, int *left) {
  cudaGraphSetConditional(condition, --*left);
}

SCENARIO(conditional_nodes) {
  int *number = managed_zero(), *left = managed_zero();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t last = nullptr;
  cudaGraphConditionalHandle condition;
  auto add_bodies = [&](cudaGraphConditionalNodeType type, unsigned size, unsigned value) {
    OK(cudaGraphConditionalHandleCreate(&condition, graph, value, cudaGraphCondAssignDefault));
    cudaGraphNodeParams node = {cudaGraphNodeTypeConditional};
    node.conditional = {condition, type, size, nullptr};
    const cudaGraphNode_t before = last;
    OK(cudaGraphAddNode(&last, graph, &before, nullptr, before != nullptr, &node));
    return node.conditional.phGraph_out;
  };
  cudaGraph_t loop = *add_bodies(cudaGraphCondTypeWhile, 1, 1);
  add_kernel(loop, nullptr, append_digit, number, 1);
  add_kernel(loop, nullptr, count_down, condition, left);
  cudaGraph_t *branches = add_bodies(cudaGraphCondTypeIf, 2, 0);
  cudaGraph_t *choices = add_bodies(cudaGraphCondTypeSwitch, 3, 2);
  for (int i = 0; i < 2; i++) add_kernel(branches[i], nullptr, append_digit, number, 2 + i);
  for (int i = 0; i < 3; i++) add_kernel(choices[i], nullptr, append_digit, number, 4 + i);
  cudaGraphExec_t instance = instantiate(graph);
  for (int rounds : {3, 1}) {
    *left = rounds;
    run(instance);
  }
  EXPECT(*number == 11136136);
}
