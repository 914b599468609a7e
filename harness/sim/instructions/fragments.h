/* Matrices spread over a warp's registers, for mma, wmma and wgmma.
 *
 * All three use one layout. A matrix is cut into tiles of 8 rows; lane 4g + q holds the q-th
 * quarter of row g of every tile. A's tiles are numbered down its columns, and so are the
 * accumulator's. B is held transposed, with its tiles numbered along k. */
#ifndef HARNESS_SIM_INSTRUCTIONS_FRAGMENTS_H
#define HARNESS_SIM_INSTRUCTIONS_FRAGMENTS_H

#include "harness/sim/instructions/instructions.h"
#include "harness/sim/instructions/tensor_core.h"

enum { SIM_MAX_ACCUMULATOR_SLOTS = 128, SIM_MAX_FRAGMENT_SLOTS = 16 };

typedef enum { SIM_MATRIX_A, SIM_MATRIX_B, SIM_MATRIX_C } sim_matrix_role;

/* B has n rows of k here. */
typedef struct {
  sim_matrix_role role;
  sim_type type;
  unsigned rows, columns, bits;
} sim_fragment;

sim_fragment sim_fragment_of(const sim_matrix_shape *shape, sim_matrix_role role, sim_type type);
unsigned sim_fragment_slots(sim_fragment fragment);
/* Where element `index` of a lane lies. Indices past the matrix start over. */
void sim_fragment_position(sim_fragment fragment, unsigned lane, unsigned index, unsigned *row,
                           unsigned *column);
/* Elements of `width` bits. They are set in order. */
uint64_t sim_get_element(const sim_vector *words, unsigned width, unsigned lane, unsigned index);
void sim_set_element(sim_vector *words, unsigned width, unsigned lane, unsigned index,
                     uint64_t bits);

/* A as rows of k floats, and B as k rows of n. */
void sim_unpack_a(const sim_matrix_shape *shape, const sim_vector *words, float *a);
void sim_unpack_b(const sim_matrix_shape *shape, const sim_vector *words, float *b);
/* d = a b + c as the warp's card computes it, for c and d in registers. `c` may be NULL. */
void sim_multiply_fragments(const sim_warp *warp, const sim_matrix_shape *shape, bool shadows,
                            const float *a, const float *b, const sim_vector *c, sim_vector *d);

/* To find which results are unwritten, a product is run again on shadows: NaN for each unwritten
 * element, and zero for the others. */
void sim_read_slots(const sim_warp *warp, const sim_slot *slots, int count, bool shadows,
                    sim_vector *words);
void sim_spread_shadows(uint32_t *words, size_t count, sim_type type);
/* `shadows` may be NULL. */
void sim_write_results(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                       const sim_vector *results, const sim_vector *shadows, sim_origin origin);

static inline void sim_require_whole_warp(sim_warp *warp, sim_lanes lanes) {
  if (lanes != SIM_ALL_LANES)
    sim_fault(warp, sim_first_lane(lanes), SIM_TRAP, "it needs all 32 lanes of the warp");
}

void sim_run_mma(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);
/* The operands d, a, b, c of mma and wmma.mma. The shape's slot counts are set already. */
void sim_decode_mma_operands(sim_decoder *decoder);
/* The rest of an mma with fp6, fp4 or block scales. Returns false for any other. */
bool sim_decode_narrow_mma(sim_decoder *decoder);
void sim_need_sync_aligned(sim_decoder *decoder);

#endif
