/* A kernel and the functions it calls, decoded once into a table of handlers.
 *
 * Every operand is a list of slots. A slot is 32 bits in each of a warp's 32 lanes: a 64-bit
 * register takes two, a predicate holds all ones or zero, and constants and special registers are
 * slots that nothing writes. */
#ifndef HARNESS_SIM_PTX_PROGRAM_H
#define HARNESS_SIM_PTX_PROGRAM_H

#include "harness/sim/base/arena.h"
#include "harness/sim/base/number.h"
#include "harness/sim/sim.h"

enum { SIM_LANES = 32, SIM_MAX_WARPS = 32, SIM_MAX_OPERAND_SLOTS = 320 };
#define SIM_ALL_LANES UINT32_MAX

typedef uint32_t sim_lanes; /* one bit a lane */
typedef uint32_t sim_slot;
typedef struct sim_warp sim_warp;
typedef struct sim_instruction sim_instruction;

enum {
  SIM_SLOT_ZERO,
  SIM_SLOT_SINK,  /* `_`, and results that nobody asked for */
  SIM_SLOT_FRAME, /* where the running function's local memory starts */
  SIM_SLOT_CARRY,
  SIM_SLOT_OWN_SHARED, /* what the addresses of the block's shared variables count from */
  SIM_SLOT_DYNAMIC_SHARED,
  SIM_SLOT_SCRATCH, /* stands in for the operands of lanes that meet from different lines */
  SIM_SCRATCH_SLOTS = 8,
  SIM_FIXED_SLOTS = SIM_SLOT_SCRATCH + SIM_SCRATCH_SLOTS,
};

typedef enum __attribute__((packed)) {
  SIM_GENERIC,
  SIM_GLOBAL,
  SIM_SHARED,
  SIM_LOCAL,
  SIM_PARAM,
  SIM_CONST,
  SIM_FRAME, /* the .param space of calls, which lives in local memory */
} sim_space;

/* Generic addresses. Each space but global has a window; allocations lie 2^40 bytes apart. */
enum { SIM_WINDOW_SHIFT = 32, SIM_ALLOCATION_SHIFT = 40, SIM_FUNCTION_WINDOW = 15 };
enum { SIM_TENSOR_WINDOW = 14 }; /* only for reports: no pointer reaches tensor memory */
/* In a cluster of several blocks, a shared address has its block's rank from bit 24 on, as on a
 * card: compilers clear those bits to reach a pair's first block. A mark above them tells it from a
 * bare offset, such as a descriptor holds, which means the block's own memory. */
enum { SIM_RANK_SHIFT = 24, SIM_MAX_CLUSTER_BLOCKS = 16, SIM_RANK_MARK = SIM_MAX_CLUSTER_BLOCKS };
static inline uint32_t sim_shared_offset(uint64_t address) {
  return address & ((1U << SIM_RANK_SHIFT) - 1);
}
/* SIM_MAX_CLUSTER_BLOCKS or more if it has none. */
static inline uint32_t sim_marked_rank(uint64_t address) {
  return ((uint32_t)address >> SIM_RANK_SHIFT) - SIM_RANK_MARK;
}
static inline uint64_t sim_with_top_byte(uint64_t address, uint32_t byte) {
  return (address & ~((uint64_t)UINT8_MAX << SIM_RANK_SHIFT)) | byte << SIM_RANK_SHIFT;
}
static inline uint64_t sim_window(sim_space space) {
  bool windowed = space == SIM_SHARED || space == SIM_LOCAL || space == SIM_PARAM;
  return windowed ? (uint64_t)space << SIM_WINDOW_SHIFT : 0;
}

/* How unwritten bits in an instruction's inputs reach its outputs. */
typedef enum __attribute__((packed)) {
  SIM_FLOW_LANE,    /* any bit spoils the lane's whole result */
  SIM_FLOW_BITS,    /* found by running the handler with those bits cleared and set */
  SIM_FLOW_HALVES,  /* each 16-bit half spoils its own half */
  SIM_FLOW_WORDS,   /* each 32-bit half spoils its own half */
  SIM_FLOW_PAIR,    /* the first input spoils the upper half, the second the lower */
  SIM_FLOW_REPACK,  /* each of a pair spoils its own half of a wider or narrower pair */
  SIM_FLOW_CARRY,   /* a bit spoils itself and those above it */
  SIM_FLOW_WARP,    /* any lane spoils every lane's result */
  SIM_FLOW_HANDLER, /* the handler sees to it, and has effects beyond its outputs */
} sim_flow;

/* What an instruction computes, if facts about its result follow; see unwritten/facts.h. */
typedef enum __attribute__((packed)) {
  SIM_NO_ALGEBRA,
  SIM_COPY,
  SIM_SELECT,
  SIM_SUM,
  SIM_DIFFERENCE,
  SIM_NEGATION,
  SIM_PRODUCT, /* up to here, no bit depends on a higher one */
  SIM_PART_OF_PRODUCT,
  SIM_LEFT_SHIFT,
  SIM_CONVERSION,
  SIM_EXCLUSIVE_OR,
  SIM_LESSER, /* from here on, the sign matters */
  SIM_GREATER,
  SIM_REMAINDER,
  SIM_COMPARISON,
} sim_algebra;

/* The lanes that must arrive before an instruction runs. */
typedef enum __attribute__((packed)) {
  SIM_GATHER_NONE,
  SIM_GATHER_MASK,    /* those named by its first input, at any line with the same operation */
  SIM_GATHER_BARRIER, /* all, at any line with the same operation and first input */
  SIM_GATHER_ALIGNED, /* all, at this line */
} sim_gather;

typedef enum __attribute__((packed)) { SIM_WEAK, SIM_VOLATILE, SIM_STRONG } sim_strength;

/* What an atomic does to its word. A compare-and-swap exchanges, a minimum or a maximum bounds, and
 * an `and` or an `or` masks. */
typedef enum __attribute__((packed)) {
  SIM_NO_UPDATE,
  SIM_COMBINES,
  SIM_BOUNDS,
  SIM_MASKS,
  SIM_EXCHANGES
} sim_update;

/* A load that comes before its thread's own write of the address, and what a stale value would do.
 * See intent/peeks.c and intent/retries.c. */
typedef enum __attribute__((packed)) {
  SIM_NO_PEEK,
  SIM_PEEK_AND_STORE, /* it only decides on a store of a constant, which is marked too */
  SIM_PEEK_RECHECKED, /* it decides on an atomic, which decides again */
  SIM_PEEK_UNSURE,
  SIM_PEEK_UNCHECKED,
  SIM_GUESS_BY_REFERENCE, /* a routine may take it from the stack, for a compare-and-swap */
  SIM_GUESS_UNSURE,       /* a compare-and-swap takes it, and may fail for good */
  SIM_GUESS_TESTED_ONCE,  /* it decides on the loop, and no later guess gets the same test */
  SIM_GUESS_UNCHECKED,
} sim_peek;

/* A comparison is the set of outcomes for which it holds. */
enum { SIM_LESS = 1, SIM_EQUAL = 2, SIM_GREATER_THAN = 4, SIM_UNORDERED_REALS = 8 };

/* The registers that keep a compare-and-swap loop's first guess through its later turns. */
typedef struct {
  uint32_t load, count;
  sim_slot slots[];
} sim_guess;

/* From the widest on. The device's stands for the system's too. */
typedef enum __attribute__((packed)) {
  SIM_DEVICE_SCOPE,
  SIM_CLUSTER_SCOPE,
  SIM_BLOCK_SCOPE,
  SIM_SCOPES
} sim_scope;

/* The ways to memory that need a proxy fence after ordinary accesses; see checks/proxy.h. */
typedef enum { SIM_PROXY_SHARED, SIM_PROXY_GLOBAL, SIM_PROXY_TENSOR_MAP, SIM_PROXIES } sim_proxy;

typedef struct {
  uint32_t offset, bytes; /* a register's offset is its index among the instruction's slots */
  bool in_register;
} sim_parameter;

/* What a call passes, or what a function takes. */
typedef struct {
  sim_parameter *arguments, *results;
  uint32_t argument_count, result_count;
} sim_signature;

typedef enum __attribute__((packed)) {
  SIM_MMA,
  SIM_WMMA,
  SIM_WGMMA,
  SIM_TCGEN05
} sim_matrix_instruction;

typedef struct {
  uint16_t m, n, k;
  sim_matrix_instruction instruction;
  sim_type a, b, c, d;
  bool a_transposed, b_transposed, a_in_registers, negated;
  uint8_t a_slots, b_slots, c_slots;
  uint8_t narrow_bits; /* the room that a factor takes, where its type does not say; else 0 */
  sim_type scale;      /* of block scales; the instruction's `count` gives their number */
} sim_matrix_shape;

typedef struct {
  uint32_t file, line;
} sim_location;

/* Where a function was inlined. `outer` is NULL for the outermost call. */
typedef struct sim_inlined_call {
  sim_location at;
  const struct sim_inlined_call *outer;
  uint32_t depth;
} sim_inlined_call;

typedef void sim_handler(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);
/* One lane of a plain instruction. Inputs arrive extended to 64 bits by their types. */
typedef uint64_t sim_lane_function(const sim_instruction *op, uint64_t a, uint64_t b, uint64_t c,
                                   uint64_t d);

struct sim_instruction {
  sim_handler *run;
  sim_slot *in, *out; /* one array: the outputs follow the inputs */
  sim_slot guard;     /* SIM_SLOT_ZERO when there is none */
  uint16_t in_count, out_count;
  uint8_t control_inputs; /* this many leading inputs are addresses and the like: they must be
                             written */
  sim_flow flow;
  sim_algebra algebra;
  sim_gather gather;
  bool guard_negated;

  sim_type type, result_type, input_types[4];
  sim_rounding rounding;
  uint8_t variant; /* which member of its family */
  uint8_t count;   /* of vector elements, matrices or dimensions */
  uint8_t negated; /* a predicate input is written `!p` */
  bool packed, flush, saturate, relu, finite;
  sim_space space, source_space;
  sim_strength strength;
  sim_scope scope;
  bool releases, acquires;
  bool read_only;     /* a load through the cache that is not coherent */
  bool polls;         /* a branch depends on what it reads */
  bool spins;         /* and leads back to it */
  bool is_data;       /* a volatile load that is no flag, even so */
  bool has_owner;     /* a store whose predicate picks one of the threads that hold its value */
  bool stores_total;  /* lanes with one address hold one value, but for its rounding */
  bool takes_address; /* of a symbol: its input plus its first offset */
  bool is_blind;      /* a compare-and-swap of a loaded value, whose failure nobody would notice */
  sim_update update;
  sim_peek peek;
  uint8_t outcomes;    /* of a comparison; else 0 */
  bool result_is_read; /* by some instruction */
  bool multicasts, is_load, compares, is_move, is_butterfly, is_wgmma, ends_block, waits_for_block;
  int64_t offsets[4]; /* of its address operands, in order */
  union {
    sim_lane_function *lane;
    sim_matrix_shape shape;
    struct {
      uint32_t *targets;
      uint32_t target_count;
    };
    const sim_signature *signature;
    struct {
      bool a_in_tensor_memory, has_lane_masks;
      uint8_t halvings;  /* of the accumulator, before the products are added */
      uint8_t reduction; /* of a load */
      bool signals_pair; /* a copy whose mbarrier may be in the other block of a pair */
      bool four_rows;    /* a copy that gathers or scatters them */
    } tensor;
    struct {                           /* of a load or a store */
      uint32_t guarded_atomic;         /* of a peek */
      uint32_t array_start, array_end; /* in the frame, or 0 and 0; see intent/arrays.c */
    };
  };
  sim_guess *guess; /* may be NULL. A call that makes a compare-and-swap has it, and `is_blind` */

  const char *text; /* in the module's source, up to its semicolon */
  uint32_t line;
  bool is_called; /* it is a site, so `call` has real calls too; see calls/sites.h */
  sim_location source, outermost; /* they differ in code that was inlined */
  const sim_inlined_call *call;   /* the innermost that it was inlined at, or NULL */
};

typedef struct {
  const char *name;
  bool linked;
  uint32_t entry; /* its first instruction, which holds its signature */
  uint32_t frame_bytes, local_bytes;
  sim_slot first_slot, end_slot; /* what a recursive call must save */
} sim_routine;

typedef struct {
  const char *name;
  uint32_t address, bytes;
} sim_shared_variable;

/* A slot that is filled before a block starts: with `value`, or with special register `special`. */
typedef struct {
  sim_slot slot;
  uint32_t value;
  uint16_t special;
} sim_preset;

/* Lower addresses stay invalid, to catch null pointers, unless a kernel asks for the reserved part.
 */
enum { SIM_RESERVED_SHARED = 128, SIM_SHARED_BASE = 1024 };

struct sim_function {
  char name[SIM_NAME_BYTES]; /* for reports */
  const char *symbol;        /* as the PTX has it */
  sim_counters *line_counts; /* for each instruction; see machine/lines.h */
  const sim_module *module;
  sim_arena arena;
  sim_instruction *code;
  uint32_t length, site_end; /* sites follow the code */
  struct sim_sites *sites;
  sim_slot first_register, slot_count; /* fixed slots, then presets, then registers */
  sim_preset *presets;
  uint32_t preset_count;
  sim_routine kernel, *routines; /* routines are indexed like the module's functions */
  uint32_t routine_count;
  sim_signature signature;
  uint32_t parameter_bytes;
  sim_shared_variable *shared;
  uint32_t shared_count, shared_end, static_shared_bytes;
  uint32_t required_cluster[3], max_cluster_blocks;
  bool needs_cluster;
  uint32_t required_block[3], max_threads, max_registers;
  bool uses_cp_async, uses_bulk, uses_wgmma, uses_tensor_memory, uses_alloca;
  uint8_t tensor_group;   /* the .cta_group of its tcgen05 instructions, or 0 */
  bool loads_addresses;   /* it may: it loads 64-bit integers from memory */
  uint8_t fenced_proxies; /* one bit for each sim_proxy that it has a fence for */
  bool fences_mbarrier_init, releases_to_mbarriers;
  bool communicates; /* has atomic or volatile accesses that may reach global memory */
  bool spins;        /* has a loop that waits on a volatile load */
};

static inline int sim_first_lane(sim_lanes lanes) { return __builtin_ctz(lanes); }
SIM_INLINE sim_lanes sim_lane_bit(int lane) { return UINT32_C(1) << lane; }

#define SIM_EACH_LANE(lane, lanes)                                                         \
  for (sim_lanes lane##_rest = (lanes), lane = 0; /* NOLINT(bugprone-macro-parentheses) */ \
       lane##_rest && ((lane) = __builtin_ctz(lane##_rest), true); lane##_rest &= lane##_rest - 1)

#endif
