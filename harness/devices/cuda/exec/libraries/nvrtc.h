/* NVRTC keeps the PTX that it makes a cubin from. This notes that PTX as a program takes each
 * cubin, so that the simulator can run it when the program loads the cubin. */
#ifndef HARNESS_DEVICES_CUDA_EXEC_LIBRARIES_NVRTC_H
#define HARNESS_DEVICES_CUDA_EXEC_LIBRARIES_NVRTC_H

#include <cuda.h>

/* Sets `ptx`, for the caller to free, if the image is such a cubin. */
CUresult nvrtc_find_ptx(const void *image, char **ptx);

#endif
