#include "harness/devices/cuda/driver/memory.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/devices/cuda/driver/graphs/capture.h"

enum {
  PITCH_ALIGNMENT = 512,
  MAP_ALIGNMENT = 16,
  GAP_BYTES = 8192, /* after host memory, so that an overrun does not land in the next allocation */
};

typedef memory_region region;

/* Regions that overlap are equal. */
static int compare(const void *first, const void *second) {
  const region *a = first;
  const region *b = second;
  return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

static region *find(uint64_t address, uint64_t bytes) {
  region **node = tfind(&(region){.address = address, .bytes = bytes}, &active->regions, compare);
  return node ? *node : NULL;
}

static region *find_start(const void *pointer) {
  region *found = find((uintptr_t)pointer, 1);
  return found && found->address == (uintptr_t)pointer && !found->freed ? found : NULL;
}

static uint64_t *total_of(memory_kind type) {
  return type == MEMORY_DEVICE ? &active->device_bytes : &active->host_bytes;
}

static void discard(void *data) {
  region *old = data;
  if (old->type != MEMORY_DEVICE && !old->registered)
    munmap((void *)old->address, old->bytes + GAP_BYTES);
  *total_of(old->type) -= old->bytes;
  if (old->of_graph && !old->freed) active->graph_bytes -= old->bytes;
  free(old);
}

static uint64_t mapped_start(uint64_t address) { return address - address % MAP_ALIGNMENT; }

static void release_if_unused(region *old) {
  if (!old || old->holders || !old->freed) return;
  (void)sim_free(active->sim, mapped_start(old->address));
  tdelete(old, &active->regions, compare);
  discard(old);
}

void memory_hold(uint64_t address) {
  region *held = find(address, 1);
  if (held) held->holders++;
}

/* A graph may outlive its memory, at a reset of the context. */
void memory_drop(uint64_t address) {
  region *held = find(address, 1);
  if (held && held->holders) held->holders--;
  release_if_unused(held);
}

bool memory_is_live(uint64_t address) { return find_start((void *)address) != NULL; }

void memory_set_live(uint64_t address, bool live) {
  region *changed = find(address, 1);
  if (!changed || changed->freed != live) return;
  changed->freed = !live;
  if (changed->of_graph) active->graph_bytes += live ? changed->bytes : -changed->bytes;
  if (active->graph_bytes > active->peak_graph_bytes)
    active->peak_graph_bytes = active->graph_bytes;
  release_if_unused(changed);
}

sim_status memory_end_lifetime(uint64_t address) {
  return sim_end_lifetime(active->sim, mapped_start(address));
}

static bool map_host(uint64_t address, uint64_t bytes, const char *name) {
  const uint64_t before = address % MAP_ALIGNMENT;
  return sim_map_host(active->sim, (void *)(address - before), before + bytes, name) == SIM_OK;
}

/* Every simulator counts its addresses up from the same start. Empty allocations step over those
 * that other contexts have, so that a kernel that is given one of them faults, as on a card. */
static bool allocate_on_device(region *added, const char *name) {
  static uint64_t highest;
  static CUcontext has_highest;
  for (uint64_t next = 0; has_highest && has_highest != active && next < highest;) {
    if (sim_alloc(active->sim, 0, "memory of another context", &next)) return false;
  }
  if (sim_alloc(active->sim, added->bytes, name, &added->address)) return false;
  highest = added->address;
  has_highest = active;
  return true;
}

static bool provide(region *added) {
  static unsigned long count;
  char name[64]; /* the call as programs spell it, without its _v2 */
  snprintf(name, sizeof name, "%.*s #%lu", (int)strcspn(driver.call, "_"), driver.call, ++count);
  if (added->type == MEMORY_DEVICE) return allocate_on_device(added, name);
  if (added->registered) {
    /* Without PIE the heap lies too low to map, and then only copies can use it. */
    (void)map_host(added->address, added->bytes, name);
    return true;
  }
  if (added->bytes > (uint64_t)active->limits->memory_bytes) return false;
  void *pages = mmap(NULL, added->bytes + GAP_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return false;
  added->address = (uintptr_t)pages;
  sim_fill_as_unwritten(pages, added->bytes);
  if (map_host(added->address, added->bytes, name)) return true;
  munmap(pages, added->bytes + GAP_BYTES);
  return false;
}

static CUresult add(void **pointer, region wanted) {
  if (!pointer) return CUDA_ERROR_INVALID_VALUE;
  *pointer = NULL;
  if (!wanted.bytes) return CUDA_SUCCESS;
  region *added = malloc(sizeof *added);
  if (added) *added = wanted;
  if (!added || !provide(added) || !tsearch(added, &active->regions, compare)) {
    free(added);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *total_of(wanted.type) += wanted.bytes;
  *pointer = (void *)added->address;
  return CUDA_SUCCESS;
}

CUresult memory_allocate(void **pointer, size_t bytes, memory_kind type, unsigned flags) {
  return capture_check_unsafe_call()
             ?: add(pointer, (region){.bytes = bytes, .type = type, .flags = flags});
}

static bool makes_nodes(CUstream stream) { return stream->capture || stream == &stream_recorder; }

CUresult memory_allocate_in_order(CUdeviceptr *address, size_t bytes, CUstream handle) {
  CUstream stream = handle;
  void *pointer = NULL;
  CUresult error = driver_require(address) ?: stream_resolve(&stream) ?: add(&pointer, (region){.bytes = bytes, .type = MEMORY_DEVICE, .from_pool = true, .of_graph = makes_nodes(stream), .freed = true});
  if (error || !pointer) return error ?: DRIVER_ANSWER(address, 0);
  const uint64_t start = (uintptr_t)pointer;
  const operation work = {OPERATION_ALLOCATE, driver.call, .target.address = start,
                          .extent.width = bytes};
  memory_hold(start);
  error = driver_check(memory_end_lifetime(start)) ?: stream_submit(handle, &work);
  if (!error && !makes_nodes(stream)) memory_set_live(start, true);
  memory_drop(start);
  return error ?: DRIVER_ANSWER(address, start);
}

CUresult memory_allocate_rows(void **pointer, size_t *pitch, size_t width, size_t height,
                              size_t depth) {
  if (!pitch) return CUDA_ERROR_INVALID_VALUE;
  *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
  size_t bytes = 0;
  if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes) ||
      __builtin_mul_overflow(bytes, depth, &bytes)) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  return memory_allocate(pointer, bytes, MEMORY_DEVICE, 0);
}

CUresult memory_register(void *pointer, size_t bytes, unsigned flags) {
  const region wanted = {(uintptr_t)pointer, bytes, MEMORY_PINNED, flags, .registered = true};
  if (!pointer || !bytes || sim_is_device_address(wanted.address)) return CUDA_ERROR_INVALID_VALUE;
  if (find(wanted.address, bytes)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  return capture_check_unsafe_call() ?: add(&pointer, wanted);
}

static CUresult wait_and_release(const void *pointer) {
  const CUresult error = capture_check_unsafe_call() ?: stream_wait(NULL);
  if (!error) memory_set_live((uintptr_t)pointer, false);
  return error;
}

/* For stream-ordered memory, the driver takes all uses to be over and waits for nothing. */
static CUresult release_at_once(const void *pointer) {
  sim_stream *queue = sim_create_stream(active->sim);
  if (!queue) return CUDA_ERROR_OUT_OF_MEMORY;
  sim_name_stream(queue, "the host");
  const operation work = {OPERATION_FREE, driver.call, .target.address = (uintptr_t)pointer};
  CUresult error = capture_check_unsafe_call() ?: operation_queue(&work, queue);
  if (!error) {
    memory_set_live((uintptr_t)pointer, false);
    error = stream_wait(queue);
  }
  sim_destroy_stream(active->sim, queue);
  return error;
}

static CUresult check_free(const void *pointer, bool pinned) {
  const region *old = find_start(pointer);
  if (old && !old->registered && pinned == (old->type == MEMORY_PINNED)) return CUDA_SUCCESS;
  return memory_check_not_foreign((uintptr_t)pointer)
             ?: driver_refuse(CUDA_ERROR_INVALID_VALUE,
                              "%s: %p starts no live allocation of its kind", driver.call, pointer);
}

CUresult memory_free(void *pointer, bool pinned) {
  if (!pointer) return CUDA_SUCCESS;
  return check_free(pointer, pinned)
             ?: find_start(pointer)->from_pool ? release_at_once(pointer)
                                               : wait_and_release(pointer);
}

static CUresult check_free_node(const void *pointer) {
  const region *old = find((uintptr_t)pointer, 1);
  if (old && old->of_graph && old->address == (uintptr_t)pointer) return CUDA_SUCCESS;
  return driver_refuse(CUDA_ERROR_INVALID_VALUE,
                       "%s: a graph can only free memory that a graph allocates", driver.call);
}

CUresult memory_free_in_order(void *pointer, CUstream handle) {
  if (!pointer) return CUDA_SUCCESS;
  CUstream stream = handle;
  const operation work = {OPERATION_FREE, driver.call, .target.address = (uintptr_t)pointer};
  const CUresult error = stream_resolve(&stream) ?: (makes_nodes(stream) ? check_free_node(pointer) : check_free(pointer, false)) ?: stream_submit(handle, &work);
  if (!error && !makes_nodes(stream)) memory_set_live((uintptr_t)pointer, false);
  return error;
}

CUresult memory_unregister(void *pointer) {
  const region *old = find_start(pointer);
  return old && old->registered ? wait_and_release(pointer) : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult memory_check_mapped(const void *host) {
  if (memory_kind_at((uintptr_t)host) != MEMORY_PINNED) return CUDA_ERROR_INVALID_VALUE;
  if (sim_holds(active->sim, (uintptr_t)host, 1)) return CUDA_SUCCESS;
  return driver_give_up(
      "registered memory at %p lies too low for the simulator to map; link the "
      "program with -pie, or use cudaHostAlloc",
      host);
}

memory_kind memory_kind_at(uint64_t address) {
  if (sim_is_device_address(address))
    return sim_holds(active->sim, address, 1) ? MEMORY_DEVICE : MEMORY_PAGEABLE;
  const region *found = find(address, 1);
  if (found) return found->type;
  /* What the simulator holds on the host, and no call allocated, is a __managed__ variable. */
  return sim_holds(active->sim, address, 1) ? MEMORY_MANAGED : MEMORY_PAGEABLE;
}

const memory_region *memory_region_at(uint64_t address) { return find(address, 1); }

CUresult memory_check_managed(uint64_t address, size_t bytes) {
  return driver_require(memory_kind_at(address) == MEMORY_MANAGED &&
                        sim_holds(active->sim, address, bytes));
}

CUresult memory_check_not_foreign(uint64_t address) {
  for (CUcontext other = contexts; other; other = other->next) {
    if (other != active &&
        tfind(&(region){.address = address, .bytes = 1}, &other->regions, compare))
      return driver_lacks("using memory while another context is current");
  }
  return CUDA_SUCCESS;
}

bool memory_is_pinned_elsewhere(void) {
  CUcontext other = contexts;
  while (other && (other == active || other->device != active->device || !other->host_bytes))
    other = other->next;
  return other != NULL;
}

void memory_forget(void) {
  tdestroy(active->regions, discard);
  active->regions = NULL;
}
