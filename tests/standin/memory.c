/* Device memory, mapped host memory, fills and copies. */
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

typedef struct {
  standin_object object;
  uint64_t address;
  uint64_t bytes;
  bool mapped;
  idle_write *writes;
  _Alignas(16) char host[];
} allocation;

static allocation *next_of(standin_kind kind, const allocation *after) {
  standin_object *object = after ? after->object.next : standin_current->objects;
  while (object && object->kind != kind) object = object->next;
  return (allocation *)object;
}

#define EACH_ALLOCATION(name, kind) \
  for (allocation *name = next_of(kind, NULL); name; name = next_of(kind, name)) /* NOLINT */

static allocation *holder_of(CUdeviceptr address, uint64_t bytes) {
  EACH_ALLOCATION(memory, OBJECT_MEMORY) {
    if (address >= memory->address && address + bytes <= memory->address + memory->bytes) {
      return memory;
    }
  }
  return NULL;
}

bool standin_allocated(CUdeviceptr address, uint64_t bytes) { return holder_of(address, bytes); }

static uint64_t allocated_bytes(void) {
  uint64_t bytes = 0;
  EACH_ALLOCATION(memory, OBJECT_MEMORY) bytes += memory->bytes;
  return bytes;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  ENTER();
  const uint64_t bytes = standin_current->card->config.memory_bytes;
  *total_bytes = (size_t)standin_number("STANDIN_TOTAL_BYTES", (double)bytes);
  *free_bytes = (size_t)standin_number("STANDIN_FREE_BYTES", (double)(bytes - allocated_bytes()));
  return CUDA_SUCCESS;
}

static CUresult allocate(standin_kind kind, size_t bytes, allocation **memory) {
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  uint64_t address = 0;
  TRY(standin_wait());
  TRY(standin_result(sim_alloc(standin_current->sim, bytes, "an allocation", &address)));
  *memory = standin_new(kind, sizeof **memory + (kind == OBJECT_HOST_MEMORY ? bytes : 0));
  (*memory)->address = address;
  (*memory)->bytes = bytes;
  return CUDA_SUCCESS;
}

static CUresult release(allocation *memory) {
  TRY(standin_wait());
  const uint64_t address = memory->address;
  idle_free(memory->writes);
  standin_delete(memory);
  return standin_result(sim_free(standin_current->sim, address));
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  ENTER();
  allocation *memory = NULL;
  TRY(allocate(OBJECT_MEMORY, bytes, &memory));
  *address = memory->address;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTER();
  EACH_ALLOCATION(memory, OBJECT_MEMORY) {
    if (memory->address == address) return release(memory);
  }
  return standin_misuse(CUDA_ERROR_INVALID_VALUE, __func__, "the start of an allocation");
}

static allocation *find_host_memory(const void *host) {
  EACH_ALLOCATION(memory, OBJECT_HOST_MEMORY) {
    if (memory->host == host) return memory;
  }
  return NULL;
}

CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned flags) {
  ENTER();
  allocation *memory = NULL;
  TRY(allocate(OBJECT_HOST_MEMORY, bytes, &memory));
  memory->mapped = flags & CU_MEMHOSTALLOC_DEVICEMAP;
  *host = memset(memory->host, 0xCD, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags) {
  ENTER();
  const allocation *memory = find_host_memory(host);
  REQUIRE(memory && memory->mapped && flags == 0, CUDA_ERROR_INVALID_VALUE);
  *address = memory->address;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *host) {
  ENTER();
  allocation *memory = find_host_memory(host);
  REQUIRE(memory, CUDA_ERROR_INVALID_VALUE);
  return release(memory);
}

sim_status standin_push_host_memory(void *unused) {
  (void)unused;
  EACH_ALLOCATION(memory, OBJECT_HOST_MEMORY) {
    if (!memory->mapped) continue;
    TRY(sim_write(standin_current->sim, memory->address, memory->host, memory->bytes));
  }
  return SIM_OK;
}

sim_status standin_pull_host_memory(void) {
  EACH_ALLOCATION(memory, OBJECT_HOST_MEMORY) {
    if (!memory->mapped) continue;
    TRY(sim_read(standin_current->sim, memory->host, memory->address, memory->bytes));
  }
  return SIM_OK;
}

typedef struct {
  uint64_t target, source; /* a fill has no source */
  uint64_t bytes;
  uint8_t value;
} transfer;

static sim_status spend_on_transfer(void *payload) {
  const transfer *moved = payload;
  standin_spend(0, (double)moved->bytes * (moved->source ? 2 : 1));
  return SIM_OK;
}

/* The middle of a vast fill, as of a sparse tensor's poison, is left unwritten. That saves the
 * host's memory, and the simulator reports any use of it. */
static sim_status fill(sim_stream *stream, const transfer *moved) {
  enum { VAST = 32 << 20, END = 1 << 20 };
  sim_context *sim = standin_current->sim;
  if (moved->bytes < VAST) return sim_fill(sim, stream, moved->target, moved->value, moved->bytes);
  TRY(sim_fill(sim, stream, moved->target, moved->value, END));
  return sim_fill(sim, stream, moved->target + moved->bytes - END, moved->value, END);
}

static sim_status queue_transfer(sim_stream *stream, void *payload) {
  const transfer *moved = payload;
  sim_context *sim = standin_current->sim;
  if (!standin_is_idle()) {
    TRY(moved->source ? sim_copy(sim, stream, moved->target, moved->source, moved->bytes)
                      : fill(stream, moved));
  } else if (!moved->source) {
    idle_add(&holder_of(moved->target, moved->bytes)->writes, moved->target, moved->bytes, NULL,
             moved->value);
  }
  return sim_call(sim, stream, spend_on_transfer, payload);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream stream) {
  ENTER();
  REQUIRE(standin_allocated(target, bytes), CUDA_ERROR_INVALID_VALUE);
  return standin_submit(stream, queue_transfer, &(transfer){target, 0, bytes, value},
                        sizeof(transfer));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  ENTER();
  REQUIRE(standin_allocated(target, bytes) && standin_allocated(source, bytes),
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(target + bytes <= source || source + bytes <= target, CUDA_ERROR_INVALID_VALUE);
  return standin_submit(stream, queue_transfer, &(transfer){target, source, bytes, 0},
                        sizeof(transfer));
}

typedef struct {
  uint64_t device;
  void *host;
  uint64_t bytes;
  bool to_device;
} host_transfer;

static sim_status run_host_transfer(void *payload) {
  const host_transfer *moved = payload;
  sim_context *sim = standin_current->sim;
  const bool narrow = standin_has(standin_current->card, "narrow_link");
  standin_spend(0, (narrow ? 40 : 10) * (double)moved->bytes);
  return moved->to_device ? sim_write(sim, moved->device, moved->host, moved->bytes)
                          : sim_read(sim, moved->host, moved->device, moved->bytes);
}

/* As late as the rules allow, so that a caller that does not wait is caught. */
static sim_status queue_host_transfer(sim_stream *stream, void *payload) {
  if (!standin_is_idle()) return sim_call(standin_current->sim, stream, run_host_transfer, payload);
  const host_transfer *moved = payload;
  idle_write **writes = &holder_of(moved->device, moved->bytes)->writes;
  if (moved->to_device) {
    idle_add(writes, moved->device, moved->bytes, moved->host, 0);
  } else {
    idle_read(*writes, moved->device, moved->bytes, moved->host);
  }
  standin_spend(0, 10 * (double)moved->bytes);
  return SIM_OK;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes, CUstream stream) {
  ENTER();
  REQUIRE(source && standin_allocated(target, bytes), CUDA_ERROR_INVALID_VALUE);
  const host_transfer moved = {target, (void *)source, bytes, true};
  return standin_submit(stream, queue_host_transfer, &moved, sizeof moved);
}

CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t bytes, CUstream stream) {
  ENTER();
  REQUIRE(target && standin_allocated(source, bytes), CUDA_ERROR_INVALID_VALUE);
  const host_transfer moved = {source, target, bytes, false};
  return standin_submit(stream, queue_host_transfer, &moved, sizeof moved);
}
