/* Loading PTX. What is loaded stays until the device is closed. */
#include "harness/devices/cuda/driver/function.h"
#include "harness/run/library/python/device.h"

const char *hr_py_load_module(python_device *self, const char *ptx, CUmodule *module) {
  return PYTHON_CALL(self, cuModuleLoadData(module, ptx));
}

const char *hr_py_find_function(python_device *self, CUmodule module, const char *name,
                                CUfunction *function) {
  return PYTHON_CALL(self, cuModuleGetFunction(function, module, name));
}

/* 0 past the last. */
size_t hr_py_parameter_bytes(CUfunction function, int index) {
  return index < sim_parameter_count(function->code) ? sim_parameter_bytes(function->code, index)
                                                     : 0;
}
