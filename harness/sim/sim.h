/* A simulated CUDA device that executes PTX. It gives answers, faults and counters, and no times.
 *
 * Work queued on a stream runs only when something waits for it, so a caller that forgets to
 * synchronize reads stale data here as it might on a card. After a fault the context drops queued
 * work and fails every call until sim_clear_fault. A context serves one host thread at a time. */
#ifndef HARNESS_SIM_SIM_H
#define HARNESS_SIM_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sim_context sim_context;
typedef struct sim_module sim_module;
typedef struct sim_function sim_function;
typedef struct sim_stream sim_stream; /* NULL is the default stream */
typedef struct sim_event sim_event;

typedef enum {
  SIM_OK,
  SIM_INVALID,   /* malformed PTX or a bad argument */
  SIM_NO_MEMORY, /* the host's, or the device's capacity */
  SIM_UNCHECKED, /* valid PTX that the simulator does not know */
  SIM_TIMEOUT,   /* the instruction budget ran out */
  SIM_OUT_OF_BOUNDS,
  SIM_MISALIGNED,
  SIM_UNINITIALIZED,
  SIM_RACE,
  SIM_DEADLOCK,
  SIM_LAUNCH_LIMIT,
  SIM_UNSUPPORTED_ARCH,
  SIM_TRAP,   /* `trap`, or an instruction used against its rules */
  SIM_ASSERT, /* a device-side assert failed */
} sim_status;

enum {
  SIM_MAX_SUPPRESSIONS = 32,
  SIM_NAME_BYTES = 160,
  SIM_QUOTED_BYTES = 112,
  SIM_THROUGH_BYTES = 256
};

/* Lets a launch go on past the findings of one kind at some lines. Either side of a race counts. */
typedef struct {
  sim_status kind;  /* SIM_RACE, or SIM_OK for any hazard */
  char kernel[256]; /* a glob; the name may lack its namespaces and template arguments */
  char file[256];   /* the end of a source file's path, or empty for lines of the PTX */
  uint32_t first_line, last_line;
} sim_suppression;

/* What did not end a launch: a finding that was suppressed, or else a hazard. That breaks a written
 * rule in a way that cards forgive, or that widely used code does. */
typedef struct {
  sim_status kind;     /* the fault that it would be */
  const char *kernel;  /* the entry's name in the PTX, or NULL if it is no kernel's */
  const char *message; /* of a hazard */
  const sim_suppression *suppression; /* the config's that matched, or NULL for a hazard */
} sim_finding;

typedef struct {
  int cc; /* 86 for 8.6 */
  int multiprocessors;
  int threads_per_block;
  int registers_per_multiprocessor;
  int shared_per_block; /* with the opt-in */
  uint64_t memory_bytes;
  uint64_t instruction_budget; /* warp instructions for one block; 0 picks the default */
  int host_threads;            /* results and counters do not depend on it */
  /* Gets what a kernel printed, in the blocks' order, once it has ended or faulted. May be NULL. */
  void (*print)(const char *text, size_t bytes, void *data);
  void *print_data;
  bool pedantic; /* hazards are faults */
  /* The order of blocks and warps: 0 is ascending, 1 reverses the blocks, and the rest are seeds.
   */
  uint32_t schedule;
  /* Each launch is undone and run again under this many of the schedules that follow. Counters and
   * output are the first run's. Memory is left as the last run that differs from it wrote it. */
  uint32_t reruns;
  /* Hears of each finding once for each kernel and line, until sim_forget_findings. May be NULL. */
  void (*notify)(const sim_finding *finding, void *data);
  void *notify_data;
  const sim_suppression *suppressions; /* not copied */
  int suppression_count;
  bool counts_lines;         /* for sim_take_lines */
  bool ignores_stream_races; /* as a card does */
  bool runs_at_once;         /* sim_advance follows each launch, before any dependent is queued */
} sim_config;

typedef struct {
  uint64_t instructions;
  uint64_t tensor_flops;
  uint64_t wgmma_flops;
  uint64_t global_read_sectors;
  uint64_t global_write_sectors;
  uint64_t shared_wavefronts;
  uint64_t shared_bank_conflicts;
  uint64_t tcgen05_flops;
} sim_counters;

sim_context *sim_create(const sim_config *config);
void sim_destroy(sim_context *context);
/* For the work that runs from now on. The device's limits must stay as they are. */
void sim_reconfigure(sim_context *context, const sim_config *config);

/* The cause of the latest status other than SIM_OK. */
const char *sim_message(const sim_context *context);
/* For a hazard that only the caller can see. It is announced once for each `kernel`, which may be
 * NULL, and `format`; when pedantic it is the context's fault. */
sim_status sim_report_hazard(sim_context *context, sim_status fault_if_pedantic,
                             const sim_function *kernel, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void sim_clear_fault(sim_context *context);
/* Lets `notify` hear again of what it has heard. */
void sim_forget_findings(sim_context *context);

/* While this is set, launches stop with SIM_TIMEOUT. Any thread may call it at any time. */
void sim_set_interrupted(sim_context *context, bool interrupted);

typedef struct {
  uint32_t last;      /* the schedule that it ended or faulted under */
  uint32_t differing; /* the last that wrote other bytes than its first run did, or 0 */
} sim_reruns;

/* Of the latest launch. */
sim_reruns sim_latest_reruns(const sim_context *context);

/* Returns the totals since the previous call. */
sim_counters sim_take_counters(sim_context *context);

/* One instruction's share of the counters. The files are NULL where the PTX names none. */
typedef struct {
  const char *kernel;
  uint32_t index, kernel_length; /* among the kernel's instructions */
  uint32_t ptx_line;
  const char *instruction; /* as reports quote it; this and the next last only for the visit */
  const char *through;     /* the inlined calls between the caller and the line, or "" */
  const char *file, *caller_file; /* the caller is the kernel's own line, if this was inlined */
  uint32_t line, caller_line;
  sim_counters counters;
} sim_line;

/* Visits the instructions that have run since the previous call. `visit` may be NULL. */
void sim_take_lines(sim_context *context, void (*visit)(const sim_line *line, void *data),
                    void *data);

/* New memory is unwritten, and costs nothing until touched. `name` appears in fault reports. */
sim_status sim_alloc(sim_context *context, uint64_t bytes, const char *name, uint64_t *address);
/* Lets kernels use host memory at its own address, until sim_free. It counts as written. */
sim_status sim_map_host(sim_context *context, void *memory, uint64_t bytes, const char *name);
/* Fills new memory for sim_map_host, so that kernels can tell what the host has not written. */
void sim_fill_as_unwritten(void *memory, uint64_t bytes);
sim_status sim_free(sim_context *context, uint64_t address);
/* The most that device malloc may hold at once, and a thread's stack. They start as on a card. */
enum { SIM_DEFAULT_HEAP_BYTES = 8 << 20, SIM_DEFAULT_STACK_BYTES = 1024 };
void sim_set_device_limits(sim_context *context, uint64_t heap_bytes, uint64_t stack_bytes);
/* Whether a kernel has called malloc. */
bool sim_has_heap(const sim_context *context);
/* The host cannot use such an address, and no host address looks like one. */
static inline bool sim_is_device_address(uint64_t address) { return address >> 47; }
/* Whether a range lies within one allocation. sim_message says why not. */
bool sim_holds(sim_context *context, uint64_t address, uint64_t bytes);

/* These two run all queued work first. */
sim_status sim_write(sim_context *context, uint64_t address, const void *source, uint64_t bytes);
sim_status sim_read(sim_context *context, void *target, uint64_t address, uint64_t bytes);
/* A program's own read. It sees unwritten bits as ones, and those that a kernel stored are a fault
 * or a hazard unless they look like padding. */
sim_status sim_download(sim_context *context, void *target, uint64_t address, uint64_t bytes);
/* For memory that holds a result, and so has no padding: SIM_UNINITIALIZED if a kernel copied
 * unwritten bytes there. It runs all queued work first. */
sim_status sim_check_result(sim_context *context, uint64_t address, uint64_t bytes);

/* The offset of the first byte of a range that is not wholly written, or else `bytes`. */
uint64_t sim_first_unwritten(sim_context *context, uint64_t address, uint64_t bytes);
/* The same for the first that is written. It passes quickly over pages that nothing has touched. */
uint64_t sim_first_written(sim_context *context, uint64_t address, uint64_t bytes);

/* `ptx` is one translation unit, or several to be linked, each after this mark and a space. PTX
 * lines then count on from one unit to the next. */
#define SIM_UNIT_MARK ".unit"
sim_status sim_load_module(sim_context *context, const char *ptx, size_t bytes,
                           sim_module **module);
void sim_unload_module(sim_context *context, sim_module *module);
/* Gives a reason to report with any name that no unit defines. It must outlive the module's use. */
void sim_explain_undefined(sim_module *module, const char *why);
/* Decodes the kernel, so a malformed or unknown instruction in it is reported here. */
sim_status sim_find_function(sim_context *context, sim_module *module, const char *entry,
                             const sim_function **function);
/* The name of the module's kernel number `index`, or NULL past the last. */
const char *sim_kernel_name(const sim_module *module, int index);
/* Finds a .global or .const variable. The address of a .managed one is a host address too. */
sim_status sim_find_variable(sim_context *context, const sim_module *module, const char *name,
                             uint64_t *address, uint64_t *bytes);
/* A C++ symbol as people write it, with no parameters. To fit in `size` bytes it loses its deepest
 * template arguments first. Any other name is copied. */
void sim_readable_name(const char *symbol, char *name, size_t size);
/* As reports give it. */
const char *sim_function_name(const sim_function *function);
/* The kernel whose launch has ended in a fault since sim_clear_fault, by its PTX name; or NULL. */
const char *sim_faulted_kernel(const sim_context *context);
/* Of its module's .target: 90, with the suffix 'a', for sm_90a. */
int sim_function_target(const sim_function *function, char *suffix);
int sim_parameter_count(const sim_function *function);
size_t sim_parameter_bytes(const sim_function *function, int index);
size_t sim_static_shared_bytes(const sim_function *function);
/* Zeros if the kernel has no .reqnctapercluster. */
void sim_required_cluster(const sim_function *function, uint32_t cluster[3]);
size_t sim_parameter_offset(const sim_function *function, int index);
size_t sim_local_frame_bytes(const sim_function *function);
/* The most threads in a block by .maxntid or .reqntid, or 0. */
uint32_t sim_thread_bound(const sim_function *function);

/* Work on two streams that conflicts in memory, with nothing to order it, is a race. */
sim_stream *sim_create_stream(sim_context *context);
/* For reports, as in "on stream #2". */
void sim_name_stream(sim_stream *stream, const char *name);
void sim_destroy_stream(sim_context *context, sim_stream *stream);

typedef struct {
  const sim_function *function;
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t dynamic_shared_bytes;
  void *const *arguments; /* one pointer a parameter, copied before sim_launch returns */
  uint32_t cluster[3];    /* blocks; zeros for the kernel's own .reqnctapercluster, or for none */
  uint32_t registers;     /* of a thread, which bound the resident blocks; 0 if not known */
  bool cooperative;       /* the whole grid is resident, and may synchronize */
  bool dependent; /* may overlap the kernel queued just before it, up to griddepcontrol.wait */
} sim_launch_config;

/* Whether sim_launch would accept it. */
sim_status sim_check_launch(sim_context *context, const sim_launch_config *launch);
/* Checks the launch limits at once, and queues the kernel. */
sim_status sim_launch(sim_context *context, sim_stream *stream, const sim_launch_config *launch);
sim_status sim_fill(sim_context *context, sim_stream *stream, uint64_t address, uint8_t value,
                    uint64_t bytes);
sim_status sim_copy(sim_context *context, sim_stream *stream, uint64_t target, uint64_t source,
                    uint64_t bytes);

typedef enum {
  SIM_CALL_FOLLOW_UP,  /* belongs to the task before it, and uses no memory */
  SIM_CALL_PROGRAM,    /* the program's own code, by which the host may learn that work is done */
  SIM_CALL_TRANSFER,   /* uses or frees the memory at its addresses */
  SIM_CALL_ALLOCATION, /* begins the lifetime of the memory at its first address */
  SIM_CALL_LIBRARY,    /* may use any memory */
} sim_call_kind;

typedef struct {
  const char *name; /* for reports; it must last until the call is made */
  sim_call_kind kind;
  uint64_t addresses[2];
  sim_status (*call)(void *data);
  void *data;
} sim_host_call;

/* Queues host code, such as a library call that is modelled on the CPU. Inside it, sim_read,
 * sim_write, sim_fill and sim_copy act at once, as the work of its stream. */
sim_status sim_call(sim_context *context, sim_stream *stream, const sim_host_call *call);
/* For memory that such calls allocate and free. Between the end of a lifetime and the next
 * beginning, an allocation keeps its address, loses its contents, and may not be used. */
sim_status sim_end_lifetime(sim_context *context, uint64_t address);
sim_status sim_begin_lifetime(sim_context *context, uint64_t address);

sim_status sim_synchronize_stream(sim_context *context, sim_stream *stream);
sim_status sim_synchronize(sim_context *context);
/* Runs a stream's work, or with NULL all, as a card does by itself: that orders no later work. */
sim_status sim_advance(sim_context *context, sim_stream *stream);
/* Whether waiting for it would run anything. */
bool sim_stream_is_pending(const sim_context *context, const sim_stream *stream);

sim_event *sim_create_event(sim_context *context);
void sim_destroy_event(sim_context *context, sim_event *event);
sim_status sim_record_event(sim_context *context, sim_stream *stream, sim_event *event);
sim_status sim_wait_event(sim_context *context, sim_stream *stream, sim_event *event);
sim_status sim_synchronize_event(sim_context *context, sim_event *event);
/* A kernel that waits for this event is a dependent launch of the stream's latest kernel. */
sim_status sim_record_early_event(sim_context *context, sim_stream *stream, sim_event *event);
bool sim_event_is_pending(const sim_context *context, const sim_event *event);
/* Whether waiting for the event means waiting for all that is on the stream. */
bool sim_event_covers(const sim_context *context, const sim_event *event, const sim_stream *stream);

enum { SIM_TENSOR_MAP_BYTES = 128, SIM_TENSOR_MAP_RANK = 5 };

typedef enum {
  SIM_ELEMENT_U8,
  SIM_ELEMENT_U16,
  SIM_ELEMENT_U32,
  SIM_ELEMENT_S32,
  SIM_ELEMENT_U64,
  SIM_ELEMENT_S64,
  SIM_ELEMENT_F16,
  SIM_ELEMENT_F32,
  SIM_ELEMENT_F64,
  SIM_ELEMENT_BF16,
  SIM_ELEMENT_B4,        /* two to a byte */
  SIM_ELEMENT_B4_PADDED, /* these two are packed too, but in shared memory 16 take 16 bytes */
  SIM_ELEMENT_B6_PADDED,
  SIM_ELEMENT_TF32, /* f32 that a load rounds */
} sim_element;

/* The bytes that a swizzle of 128 moves as one. */
typedef enum { SIM_ATOM_16, SIM_ATOM_32, SIM_ATOM_32_FLIPPED, SIM_ATOM_64 } sim_swizzle_atom;

/* As cuTensorMapEncodeTiled takes it: innermost first, with no stride for the innermost. */
typedef struct {
  uint64_t address;
  sim_element element;
  int rank;
  uint64_t dims[SIM_TENSOR_MAP_RANK];
  uint64_t stride_bytes[SIM_TENSOR_MAP_RANK - 1];
  uint32_t box[SIM_TENSOR_MAP_RANK];
  uint32_t element_strides[SIM_TENSOR_MAP_RANK]; /* 0 stands for 1 */
  int swizzle_bytes;                             /* 0, 32, 64 or 128 */
  bool fill_nan;
  sim_swizzle_atom swizzle_atom;
} sim_tensor_map;

/* Enforces the driver's documented preconditions. */
sim_status sim_encode_tensor_map(sim_context *context, const sim_tensor_map *map,
                                 uint8_t encoded[SIM_TENSOR_MAP_BYTES]);

#endif
