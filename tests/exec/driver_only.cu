// A program that uses libcuda alone. Its arguments are a scenario and the file of code to load.
#include <cuda.h>
#include <dlfcn.h>

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

#include "expect.cuh"

#define CU(call) EXPECT((call) == CUDA_SUCCESS)

static const char *path;

static std::string image() {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

static CUcontext new_context() {
  CUcontext context;
  CU(cuInit(0));
  CU(cuCtxCreate(&context, nullptr, 0, 0));
  return context;
}

static CUfunction load(const char *name) {
  CUmodule module;
  CUfunction function;
  CU(cuModuleLoadData(&module, image().data()));
  CU(cuModuleGetFunction(&function, module, name));
  return function;
}

static CUdeviceptr words(int count, unsigned value) {
  CUdeviceptr address;
  CU(cuMemAlloc(&address, 4 * count));
  CU(cuMemsetD32(address, value, count));
  return address;
}

static int word(CUdeviceptr address) {
  int value;
  CU(cuMemcpyDtoH(&value, address, 4));
  return value;
}

static CUresult triple(CUfunction scale, CUdeviceptr values, int threads, CUstream stream = 0) {
  char factor = 3;
  void *arguments[] = {&factor, &values};
  return cuLaunchKernel(scale, 1, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr);
}

static void contexts() {
  CUcontext current, primary;
  CUdeviceptr address;
  int count;
  EXPECT(cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED);
  CU(cuInit(0));
  EXPECT(cuMemAlloc(&address, 4) == CUDA_ERROR_INVALID_CONTEXT);
  CU(cuDevicePrimaryCtxRetain(&primary, 0));
  CU(cuCtxSetCurrent(primary));
  const CUdeviceptr first = words(1, 1);
  const CUfunction scale = load("scale");
  const CUcontext other = new_context();
  const CUdeviceptr second = words(1, 2);
  EXPECT(first != second && triple(scale, second, 1) == CUDA_ERROR_INVALID_HANDLE);
  std::thread([&] { EXPECT(!cuCtxGetCurrent(&current) && !current); }).join();
  EXPECT(!cuCtxPopCurrent(&current) && current == other && word(first) == 1);
  CU(cuCtxPushCurrent(other));
  EXPECT(word(second) == 2);
  CU(cuCtxDestroy(other));
  EXPECT(!cuCtxGetCurrent(&current) && current == primary);
  EXPECT(cuCtxSetCurrent(other) == CUDA_ERROR_INVALID_CONTEXT);
  CU(cuDevicePrimaryCtxRelease(0));
  EXPECT(cuMemAlloc(&address, 4) == CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

static void modules() {
  new_context();
  CUmodule module;
  CUfunction scale;
  CUdeviceptr offset, values = words(2, 1000);
  size_t bytes;
  CU(cuModuleLoad(&module, path));
  EXPECT(cuModuleGetFunction(&scale, module, "absent") == CUDA_ERROR_NOT_FOUND);
  CU(cuModuleGetFunction(&scale, module, "scale"));
  EXPECT(!cuModuleGetGlobal(&offset, &bytes, module, "offset") && bytes == 4 && word(offset) == 5);
  struct {
    char factor;
    CUdeviceptr values;
  } buffer = {2, values};
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  EXPECT(cuLaunchKernel(scale, 1, 1, 1, 2, 1, 1, 0, 0, nullptr, extra) == CUDA_ERROR_INVALID_VALUE);
  bytes = sizeof buffer;
  CU(cuLaunchKernel(scale, 1, 1, 1, 2, 1, 1, 0, 0, nullptr, extra));
  EXPECT(triple(scale, values, 1025) == CUDA_ERROR_INVALID_VALUE);
  int grid, block;
  CU(cuOccupancyMaxPotentialBlockSize(&grid, &block, scale, nullptr, 0, 0));
  EXPECT(block == 768 && grid == 2 * 72);
  CU(cuModuleUnload(module));
  EXPECT(word(values + 4) == 2005 && triple(scale, values, 1) == CUDA_ERROR_INVALID_HANDLE);
}

static void bad_images() {
  new_context();
  CUmodule module;
  char log[200] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, reinterpret_cast<void *>(sizeof log)};
  const char *cut = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k( {";
  EXPECT(cuModuleLoadDataEx(&module, cut, 2, options, values) == CUDA_ERROR_INVALID_PTX && *log);
  EXPECT(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n") ==
         CUDA_ERROR_INVALID_PTX);
  EXPECT(cuModuleLoadData(&module, "") == CUDA_ERROR_INVALID_IMAGE);
  EXPECT(cuModuleLoad(&module, "absent.ptx") == CUDA_ERROR_FILE_NOT_FOUND);
  const CUdeviceptr value = words(1, 1);
  EXPECT(!triple(load("scale"), value, 1) && word(value) == 8);
}

static void libraries() {
  CUlibrary library;
  CUkernel stage;
  unsigned count;
  int size = 16 << 10;
  CU(cuInit(0));
  CU(cuLibraryLoadData(&library, image().data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT(!cuLibraryGetKernelCount(&count, library) && count == 2);
  EXPECT(cuLibraryGetKernel(&stage, library, "absent") == CUDA_ERROR_NOT_FOUND);
  CU(cuLibraryGetKernel(&stage, library, "stage"));
  const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 64 << 10};
  const auto attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUdeviceptr value, offset;
  void *arguments[] = {&value, &size};
  for (int i = 0; i < 2; i++) {  // what is set in one context is not set in the next
    CUfunction function;
    new_context();
    value = words(1, 0);
    EXPECT(!cuLibraryGetGlobal(&offset, nullptr, library, "offset") && word(offset) == 5);
    CU(cuMemsetD32(offset, 6, 1));
    CU(cuKernelGetFunction(&function, stage));
    EXPECT(cuLaunchKernelEx(&config, function, arguments, nullptr) == CUDA_ERROR_INVALID_VALUE);
    CU(cuFuncSetAttribute(function, attribute, 64 << 10));
    EXPECT(!cuLaunchKernelEx(&config, function, arguments, nullptr) && word(value) == size);
  }
  CU(cuKernelSetAttribute(attribute, 64 << 10, stage, 0));
  new_context();
  value = words(1, 0);
  CU(cuLaunchKernelEx(&config, CUfunction(stage), arguments, nullptr));
  CU(cuLibraryUnload(library));
  EXPECT(word(value) == size);
}

static void memory() {
  new_context();
  CUdeviceptr rows, start;
  size_t pitch, bytes;
  CU(cuMemAllocPitch(&rows, &pitch, 8, 2, 4));
  CU(cuMemsetD2D16(rows, pitch, 0x0102, 4, 2));
  CU(cuMemsetD8(rows + pitch + 4, 7, 4));
  EXPECT(cuMemsetD32(rows + 2, 0, 1) == CUDA_ERROR_INVALID_VALUE);
  int host[2];
  CUDA_MEMCPY2D box = {};
  box.srcMemoryType = CU_MEMORYTYPE_DEVICE, box.srcDevice = rows, box.srcPitch = pitch;
  box.dstMemoryType = CU_MEMORYTYPE_HOST, box.dstHost = host;
  box.srcXInBytes = box.WidthInBytes = 4, box.Height = 2;
  EXPECT(!cuMemcpy2D(&box) && host[0] == 0x01020102 && host[1] == 0x07070707);
  EXPECT(!cuMemGetAddressRange(&start, &bytes, rows + 9) && start == rows && bytes == 2 * pitch);
  EXPECT(cuMemcpyHtoD(rows + bytes - 4, host, 8) == CUDA_ERROR_INVALID_VALUE);
  CUmemorytype type;
  CU(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, rows));
  EXPECT(type == CU_MEMORYTYPE_DEVICE && cuMemAlloc(&start, 0) == CUDA_ERROR_INVALID_VALUE);
  CU(cuMemFree(rows));
  EXPECT(cuMemFree(rows) == CUDA_ERROR_INVALID_VALUE);
}

static void streams() {
  new_context();
  const CUfunction scale = load("scale");
  const CUdeviceptr value = words(1, 1);
  CUstream first, second;
  CUevent event;
  CUgraph graph;
  CUgraphExec instance;
  int *pinned;
  CU(cuCtxSynchronize());
  CU(cuMemAllocHost(reinterpret_cast<void **>(&pinned), 4));
  CU(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
  CU(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
  CU(cuEventCreate(&event, 0));
  CU(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CU(triple(scale, value, 1, first));
  CU(cuStreamEndCapture(first, &graph));
  CUgraphNode captured, fill;
  size_t count = 1;
  const CUDA_MEMSET_NODE_PARAMS eights = {value, 0, 8, 4, 1, 1};
  CU(cuGraphGetNodes(graph, &captured, &count));
  CU(cuGraphAddMemsetNode(&fill, graph, nullptr, 0, &eights, nullptr));
  CU(cuGraphAddDependencies(graph, &fill, &captured, nullptr, 1));
  CU(cuGraphInstantiate(&instance, graph, 0));
  for (int i = 0; i < 2; i++) CU(cuGraphLaunch(instance, first));
  CU(cuEventRecord(event, first));
  CU(cuStreamWaitEvent(second, event, 0));
  CU(cuMemcpyDtoHAsync(pinned, value, 4, second));
  EXPECT(!cuStreamSynchronize(second) && *pinned == 29);
  EXPECT(!cuGraphExecDestroy(instance) && !cuGraphDestroy(graph));
  EXPECT(cuGraphLaunch(instance, first) == CUDA_ERROR_INVALID_VALUE);
}

static void *find(const char *name, int version, cuuint64_t flags = 0) {
  void *call;
  CU(cuGetProcAddress(name, &call, version, flags, nullptr));
  return call;
}

static void entry_points() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  EXPECT(find("cuMemAlloc", 13000) == dlsym(library, "cuMemAlloc_v2"));
  EXPECT(find("cuCtxCreate", 11000) == dlsym(library, "cuCtxCreate_v2"));
  EXPECT(find("cuCtxCreate", 13000) == dlsym(library, "cuCtxCreate_v4"));
  EXPECT(find("cuMemcpyHtoD", 12000, 2) == dlsym(library, "cuMemcpyHtoD_v2_ptds"));
  EXPECT(find("cuLaunchKernel", 12000, 2) != find("cuLaunchKernel", 12000));
  EXPECT(!find("cuLibraryLoadData", 11080) && !find("cuNoSuchCall", 13000));
  EXPECT(dlsym(dlopen("libcuda.so", RTLD_NOW) ?: dlopen("libm.so.6", RTLD_NOW), "cuInit"));
  const char *name;
  EXPECT(!cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &name));
  EXPECT(name == std::string("CUDA_ERROR_ILLEGAL_ADDRESS"));
}

static void overrun() {
  const CUcontext context = new_context();
  triple(load("scale"), words(1, 0), 2);
  cuCtxDestroy(context);
}

static void foreign_pointer() {
  new_context();
  load("scale");
  const CUdeviceptr foreign = words(1, 0);
  new_context();
  const CUfunction scale = load("scale");
  words(1, 0);
  triple(scale, foreign, 1);
  cuCtxPopCurrent(nullptr);
}

static void foreign_copy() {
  new_context();
  const CUdeviceptr foreign = words(1, 0);
  new_context();
  cuMemcpyDtoD(words(1, 0), foreign, 4);
}

static void missing_call() {
  new_context();
  reinterpret_cast<decltype(cuArrayDestroy) *>(find("cuArrayDestroy", 13000))(nullptr);
}

int main(int, char **argv) {
#define NAMED(scenario) \
  { #scenario, scenario }
  const std::map<std::string, void (*)()> scenarios = {
      NAMED(contexts),        NAMED(modules),      NAMED(bad_images),   NAMED(libraries),
      NAMED(memory),          NAMED(streams),      NAMED(entry_points), NAMED(overrun),
      NAMED(foreign_pointer), NAMED(foreign_copy), NAMED(missing_call)};
  path = argv[2];
  scenarios.at(argv[1])();
  puts("reached the end");
}
