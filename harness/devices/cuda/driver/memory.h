/* The memory that the program has allocated or registered. Reports name it by the call in progress.
 */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_MEMORY_H
#define HARNESS_DEVICES_CUDA_DRIVER_MEMORY_H

#include "harness/devices/cuda/driver/driver.h"

/* They are numbered as the runtime numbers them. */
typedef enum { MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED } memory_kind;

typedef struct {
  uint64_t address, bytes;
  memory_kind type;
  unsigned flags;
  bool registered; /* the pages are the program's own */
  bool from_pool;  /* it was allocated in stream order */
  bool of_graph;   /* a graph's node allocates it, at this address for each launch */
  bool freed;      /* once all that is queued has run */
  int holders;     /* the operations, queued or in graphs, that allocate or free it */
} memory_region;

memory_kind memory_kind_at(uint64_t address);
/* What a call has allocated there, or NULL. */
const memory_region *memory_region_at(uint64_t address);

static inline bool memory_is_pageable(uint64_t address) {
  return !sim_is_device_address(address) && memory_kind_at(address) == MEMORY_PAGEABLE;
}

/* For 0 bytes these give NULL. */
CUresult memory_allocate(void **pointer, size_t bytes, memory_kind type, unsigned flags);
CUresult memory_allocate_rows(void **pointer, size_t *pitch, size_t width, size_t height,
                              size_t depth);
CUresult memory_register(void *pointer, size_t bytes, unsigned flags);
CUresult memory_unregister(void *pointer);
CUresult memory_free(void *pointer, bool pinned);
/* In a capture, these two become nodes. */
CUresult memory_allocate_in_order(CUdeviceptr *address, size_t bytes, CUstream stream);
CUresult memory_free_in_order(void *pointer, CUstream stream);
/* Whether kernels can use this host memory. */
CUresult memory_check_mapped(const void *host);
CUresult memory_check_managed(uint64_t address, size_t bytes);
/* Gives up on an address that another context allocated. */
CUresult memory_check_not_foreign(uint64_t address);
bool memory_is_pinned_elsewhere(void);

/* These take the start of a region. One that is freed goes with its last holder. */
void memory_hold(uint64_t address);
void memory_drop(uint64_t address);
bool memory_is_live(uint64_t address);
/* An operation that allocates or frees it has been queued; one that frees it runs. */
void memory_set_live(uint64_t address, bool live);
sim_status memory_end_lifetime(uint64_t address);

void memory_forget(void);

#endif
