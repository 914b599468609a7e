// Pairs of work on two streams. The arguments are a case's name, and "right" or "wrong".
#include <atomic>
#include <chrono>
#include <map>
#include <string>
#include <thread>

#include "ordering.cuh"

static bool right;
static cudaStream_t a, b;
static int *x, *y, *pinned;  // 2048 zeros each

__constant__ int factor;
__device__ int *pointer;
__device__ unsigned address_halves[2];

__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void set_every_other(char *bytes, char value) { bytes[2 * threadIdx.x] = value; }
__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void count_in_block(int *total) { atomicAdd_block(total, 1); }
__global__ void read_factor(int *to) { *to = factor; }
__global__ void store_through_pointer() { *pointer = 2; }

__global__ void store_through_halves(int half) {
  const volatile unsigned *halves = address_halves + half;
  *reinterpret_cast<int *>(halves[0] | uint64_t(halves[1]) << 32) = 2;
}

__global__ void add_under_lock(int *lock, int *total) {
  while (atomicCAS(lock, 0, 1)) continue;
  __threadfence();
  ++*total;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void primary(int *to) {
  cudaTriggerProgrammaticLaunchCompletion();
  *to = 1;
}

__global__ void secondary(int *to, const int *from, bool waits) {
  if (waits) cudaGridDependencySynchronize();
  *to = *from;
}

__global__ void clear_condition(cudaGraphConditionalHandle condition) {
  cudaGraphSetConditional(condition, 0);
}

static void order() {
  if (right) make_wait(b, a);
}

// Two kernels that race unless `between` orders them.
template <typename Between>
static void write_then_read(Between between, cudaStream_t writer = a, cudaStream_t reader = b) {
  store<<<1, 32, 0, writer>>>(x, 1);
  between();
  copy<<<1, 32, 0, reader>>>(y, x);
}

static void pause_then_order() {
  static std::atomic<bool> has_run;
  OK(cudaLaunchHostFunc(
      new_stream(), [](void *) { has_run = true; }, nullptr));
  while (!has_run) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  order();
}

template <typename... Parameters, typename... Values>
static void launch_with(cudaLaunchAttribute attribute, cudaStream_t stream,
                        void (*kernel)(Parameters...), Values... values) {
  const cudaLaunchConfig_t config = {1, 1, 0, stream, &attribute, 1};
  OK(cudaLaunchKernelEx(&config, kernel, values...));
}

static void launch_dependent_pair() {
  cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  primary<<<1, 1, 0, a>>>(x);
  launch_with(overlap, a, secondary, y, x, right);
}

static void launch_pair_with_early_event() {
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticEvent};
  early.val.programmaticEvent.event = new_event();
  launch_with(early, a, primary, x);
  OK(cudaStreamWaitEvent(b, early.val.programmaticEvent.event));
  secondary<<<1, 1, 0, b>>>(y, x, right);
  make_wait(a, b);
}

static void launch(cudaGraph_t graph) { OK(cudaGraphLaunch(instantiate(graph), a)); }

static const std::map<std::string, void (*)()> cases = {
    {"event", [] { write_then_read(order); }},
    {"third_stream",
     [] {
       cudaStream_t middle = new_stream();
       write_then_read([&] {
         if (right) make_wait(middle, a);
         make_wait(b, middle);
         make_wait(middle, a);
       });
     }},
    {"host_wait", [] { write_then_read([] { OK(cudaStreamSynchronize(right ? a : b)); }); }},
    {"query",
     [] {
       write_then_read([] {
         while (cudaStreamQuery(a) && right) continue;
       });
     }},
    {"free", [] { write_then_read([] { OK(cudaFree(right ? device_array<int>(1) : nullptr)); }); }},
    {"legacy_stream", [] { write_then_read([] {}, 0, right ? new_stream(0) : b); }},
    {"destroyed_stream",
     [] {
       cudaStream_t gone = new_stream(0);
       write_then_read([&] { OK(cudaStreamDestroy(gone)); }, gone, right ? 0 : new_stream(0));
     }},
    {"blocking_copy", [] { write_then_read([] { fetch(y); }, right ? new_stream(0) : a); }},
    {"per_thread_streams",
     [] {
       std::thread([] {
         store<<<1, 1, 0, cudaStreamPerThread>>>(x, 1);
         if (right) OK(cudaStreamSynchronize(cudaStreamPerThread));
       }).join();
       copy<<<1, 1, 0, cudaStreamPerThread>>>(y, x);
     }},
    {"pause", [] { write_then_read(pause_then_order); }},
    {"pause_before_any_stream",
     [] {
       OK(cudaDeviceReset());
       x = device_array<int>(32), y = device_array<int>(32);
       store<<<1, 32>>>(x, 1);
       std::this_thread::sleep_for(std::chrono::seconds(right ? 0 : 3));
       copy<<<1, 32, 0, new_stream(right ? 0 : cudaStreamNonBlocking)>>>(y, x);
     }},
    {"pause_after_download",
     [] {
       write_then_read([] {
         OK(cudaMemcpyAsync(pinned, y + 99, 4, cudaMemcpyDefault, a));
         pause_then_order();
       });
     }},
    {"host_function",
     [] {
       write_then_read([] {
         OK(cudaLaunchHostFunc(
             a, [](void *) {}, nullptr));
         pause_then_order();
       });
     }},
    {"reader_runs_first",
     [] {
       x = device_array<int>(32);
       write_then_read(order);
       OK(cudaStreamSynchronize(b));
     }},
    {"interleaved_bytes",
     [] {
       set_every_other<<<1, 1024, 0, a>>>(reinterpret_cast<char *>(x), 1);
       set_every_other<<<1, 1024, 0, b>>>(reinterpret_cast<char *>(x) + (right ? 1 : 2046), 2);
     }},
    {"same_value",
     [] {
       store<<<1, 32, 0, a>>>(x, 1);
       store<<<1, 32, 0, b>>>(x, right ? 1 : 2);
     }},
    {"atomics",
     [] {
       count<<<2, 32, 0, a>>>(x);
       (right ? count : count_in_block)<<<1, 32, 0, b>>>(x);
     }},
    {"columns",
     [] {
       OK(cudaMemset2DAsync(x, 512, 1, 100, 16, a));
       OK(cudaMemcpy2DAsync(y, 512, reinterpret_cast<char *>(x) + 99 + right, 512, 100, 16,
                            cudaMemcpyDefault, b));
     }},
    {"pinned_memory",
     [] {
       OK(cudaMemcpyAsync(pinned, x, 8192, cudaMemcpyDefault, a));
       order();
       OK(cudaMemcpyAsync(y, pinned + 2047, 4, cudaMemcpyDefault, b));
     }},
    {"download",
     [] {
       store<<<1, 1, 0, a>>>(x, 1);
       if (right) make_wait(0, a);
       fetch(x);
     }},
    {"constant",
     [] {
       const int two = 2;
       read_factor<<<1, 1, 0, a>>>(x);
       order();
       OK(cudaMemcpyToSymbolAsync(factor, &two, 4, 0, cudaMemcpyDefault, b));
     }},
    {"pointer_in_memory",
     [] {
       int *target = x + right;
       OK(cudaMemcpyToSymbol(pointer, &target, sizeof target));
       store<<<1, 1, 0, a>>>(x, 1);
       store_through_pointer<<<1, 1, 0, b>>>();
     }},
    {"hidden_pointer",
     [] {
       OK(cudaMemcpyToSymbol(address_halves, right ? &y : &x, sizeof x));
       store<<<1, 1, 0, a>>>(x, 1);
       store_through_halves<<<1, 1, 0, b>>>(0);
     }},
    {"lock",
     [] {
       add_under_lock<<<1, 1, 0, a>>>(x, y);
       add_under_lock<<<1, 1, 0, b>>>(x, y + right);
     }},
    {"early_use",
     [] {
       OK(cudaMallocAsync(&x, 4, a));
       order();
       OK(cudaMemsetAsync(x, 0, 4, b));
       OK(cudaStreamSynchronize(b));
     }},
    {"plain_free",
     [] {
       OK(cudaMallocAsync(&x, 4, a));
       OK(cudaStreamSynchronize(a));
       store<<<1, 1, 0, a>>>(x, 1);
       if (right) OK(cudaStreamSynchronize(a));
       OK(cudaFree(x));
     }},
    {"early_free",
     [] {
       copy<<<1, 1, 0, a>>>(y, x);
       order();
       OK(cudaFreeAsync(x, b));
     }},
    {"free_runs_first",
     [] {
       copy<<<1, 1, 0, a>>>(y, x);
       order();
       OK(cudaFreeAsync(x, b));
       OK(cudaStreamSynchronize(b));
     }},
    {"dependent", launch_dependent_pair},
    {"captured_dependent", [] { launch(capture(a, launch_dependent_pair)); }},
    {"early_event", launch_pair_with_early_event},
    {"captured_early_event", [] { launch(capture(a, launch_pair_with_early_event)); }},
    {"captured_branches",
     [] {
       launch(capture(a, [] {
         make_wait(b, a);
         write_then_read(order);
         make_wait(a, b);
       }));
     }},
    {"missing_edge",
     [] {
       cudaGraph_t graph = new_graph(), child = new_graph();
       cudaGraphNode_t root = add_kernel(graph, nullptr, store, y, 1), nested;
       cudaGraphNode_t writer = add_kernel(graph, root, store, x, 1);
       add_kernel(child, nullptr, append_digit, x, 2);
       OK(cudaGraphAddChildGraphNode(&nested, graph, right ? &writer : &root, 1, child));
       launch(graph);
     }},
    {"condition",
     [] {
       cudaGraph_t graph = new_graph();
       cudaGraphNodeParams test = {cudaGraphNodeTypeConditional};
       test.conditional = {0, cudaGraphCondTypeIf, 1, nullptr};
       OK(cudaGraphConditionalHandleCreate(&test.conditional.handle, graph));
       cudaGraphNode_t setter =
                           add_kernel(graph, nullptr, clear_condition, test.conditional.handle),
                       node;
       OK(cudaGraphAddNode(&node, graph, &setter, nullptr, right, &test));
       launch(graph);
     }},
    {"pageable_upload",
     [] {
       static const int values[32] = {1};
       OK(cudaMemcpy(x, values, sizeof values, cudaMemcpyHostToDevice));
       store<<<1, 1, 0, a>>>(x + 32, 1);
       copy<<<1, 32, 0, right ? new_stream(0) : b>>>(y, x);
     }},
    {"pageable_upload_and_event",
     [] {
       static const int value = 1;
       OK(cudaMemcpy(x, &value, sizeof value, cudaMemcpyHostToDevice));
       if (right) make_wait(b, 0);
       OK(cudaMemcpyAsync(y, x, sizeof value, cudaMemcpyDefault, b));
     }},
    {"pinned_upload",
     [] {
       static const int value = 1;
       OK(cudaMemcpy(x, right ? pinned : &value, sizeof value, cudaMemcpyHostToDevice));
       copy<<<1, 1, 0, b>>>(y, x);
     }},
    {"free_node",
     [] {
       cudaGraph_t graph = new_graph();
       cudaGraphNode_t allocation, end;
       cudaMemAllocNodeParams memory = {{cudaMemAllocationTypePinned}};
       memory.poolProps.location.type = cudaMemLocationTypeDevice;
       memory.bytesize = 4;
       OK(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &memory));
       cudaGraphNode_t use =
           add_kernel(graph, allocation, store, static_cast<int *>(memory.dptr), 1);
       OK(cudaGraphAddMemFreeNode(&end, graph, right ? &use : &allocation, 1, memory.dptr));
       cudaGraphExec_t instance = instantiate(graph);
       for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(instance, a));
     }},
};

int main(int, char **argv) {
  right = argv[2] == std::string("right");
  a = new_stream(), b = new_stream();
  for (int **array : {&x, &y}) OK(cudaMemset(*array = device_array<int>(2048), 0, 8192));
  OK(cudaMallocHost(&pinned, 8192));
  OK(cudaDeviceSynchronize());
  cases.at(argv[1])();
  OK(cudaDeviceSynchronize());
}
