/* A block's tensor memory: 128 lanes of 512 columns of 32 bits. It is kept column by column, since
 * a warp's register is one column of its quarter of the lanes. */
#ifndef HARNESS_SIM_TENSOR_MEMORY_MEMORY_H
#define HARNESS_SIM_TENSOR_MEMORY_MEMORY_H

#include "harness/sim/machine/machine.h"

enum {
  SIM_COLUMNS = 512,
  SIM_COLUMN_UNIT = 32, /* of an allocation */
  SIM_QUARTERS = 4,
  SIM_HALF_QUARTER = SIM_LANES / 2,
  SIM_TENSOR_LANE_SHIFT = 16, /* an address is its lane, shifted by this, plus its column */
};
#define SIM_LOWER_LANES UINT32_C(0xffff)

/* One column of one quarter. */
typedef struct {
  sim_lanes unwritten;
  sim_lanes partly; /* only such lanes have an entry in `unwritten_bits` */
  sim_lanes fresh;  /* untouched since the allocation; the other unwritten ones have `origin` */
  sim_origin origin;
} sim_column_mark;

/* A thread that has issued an mma, a cp or a shift. Its time counts them. */
typedef struct {
  uint32_t thread, time;
} sim_issuer;

struct sim_tensor_memory {
  sim_vector words[SIM_COLUMNS][SIM_QUARTERS];
  sim_vector unwritten_bits[SIM_COLUMNS][SIM_QUARTERS];
  sim_column_mark marks[SIM_COLUMNS][SIM_QUARTERS];
  /* A cell's "bytes" are 16 columns of half a quarter, the fewest lanes that a warp can touch. */
  sim_cell cells[2 * SIM_QUARTERS][SIM_COLUMNS / SIM_CELL_BYTES];

  uint32_t allocated; /* one bit for each unit of columns */
  uint32_t last_size; /* of the latest allocation, in columns; 0 before the first */
  const sim_instruction *last_allocation;
  sim_warp *allocator; /* the warp that made it */
  bool relinquished;

  sim_issuer issuers[SIM_ISSUERS];
  uint32_t issuer_count;
};

/* Some lanes of one quarter, in a run of columns. */
typedef struct {
  sim_block *block;
  uint32_t quarter;
  sim_lanes lanes;
  uint32_t column, columns;
} sim_patch;

static inline uint32_t sim_lane_of(uint32_t address) { return address >> SIM_TENSOR_LANE_SHIFT; }
static inline uint32_t sim_column_of(uint32_t address) { return address & UINT16_MAX; }

/* The form that reports and origins take. */
static inline uint64_t sim_tensor_address(uint32_t lane, uint32_t column) {
  return (uint64_t)SIM_TENSOR_WINDOW << SIM_WINDOW_SHIFT | lane << SIM_TENSOR_LANE_SHIFT | column;
}

/* The bits of `allocated` for a run of columns that lies within the memory. */
static inline uint32_t sim_units_of(uint32_t column, uint32_t columns) {
  return (uint32_t)(sim_low_bits((column + columns - 1) / SIM_COLUMN_UNIT + 1) &
                    ~sim_low_bits(column / SIM_COLUMN_UNIT));
}

void sim_make_fresh(sim_tensor_memory *memory, uint32_t column, uint32_t columns);

/* The unwritten bits of one word. */
uint32_t sim_unwritten_in(const sim_tensor_memory *memory, uint32_t column, uint32_t quarter,
                          uint32_t lane);
/* Where they come from, if the warp's current instruction reads them. */
sim_origin sim_origin_in(const sim_warp *warp, const sim_tensor_memory *memory, uint32_t column,
                         uint32_t quarter, uint32_t lane);
/* Marks the words of `lanes` as written, but for `bits`, which may be 0. */
void sim_mark_words(sim_tensor_memory *memory, uint32_t column, uint32_t quarter, sim_lanes lanes,
                    uint32_t bits, sim_origin origin);

#endif
