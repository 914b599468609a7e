// Links a kernel in PTX with the object file that its argument names.
#include <cuda.h>

#include "tests/exec/expect.cuh"

static char ptx[] = R"(.version 8.0
.target sm_80
.address_size 64
.extern .const .b32 sides[2];
.visible .entry second_side(.param .u64 target) {
  .reg .b64 address;
  .reg .b32 side;
  ld.param.u64 address, [target];
  ld.const.b32 side, [sides + 4];
  st.b32 [address], side;
})";

int main(int, char **argv) {
  int *side = device_array<int>(1);
  void *arguments[] = {&side};
  CUlinkState link;
  void *image;
  CUmodule module;
  CUfunction kernel;
  EXPECT(!cuLinkCreate(0, nullptr, nullptr, &link));
  EXPECT(!cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx, sizeof ptx, "ptx", 0, nullptr, nullptr));
  EXPECT(cuLinkAddFile(link, CU_JIT_INPUT_OBJECT, "absent.o", 0, nullptr, nullptr) ==
         CUDA_ERROR_FILE_NOT_FOUND);
  EXPECT(!cuLinkAddFile(link, CU_JIT_INPUT_OBJECT, argv[1], 0, nullptr, nullptr));
  EXPECT(!cuLinkComplete(link, &image, nullptr) && !cuModuleLoadData(&module, image));
  EXPECT(!cuLinkDestroy(link) && !cuModuleGetFunction(&kernel, module, "second_side"));
  EXPECT(!cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(fetch(side) == 3);
}
