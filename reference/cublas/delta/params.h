/* What the delta rule's baselines pass to their kernels. An item is one head of one sequence. */
#ifndef REFERENCE_CUBLAS_DELTA_PARAMS_H
#define REFERENCE_CUBLAS_DELTA_PARAMS_H

#include "kernels/api/hr_delta.h"

typedef struct {
  hr_delta_problem problem;
  uint32_t count; /* threads */
  uint32_t heads;
  uint32_t rows, columns; /* of the state, padded with zeros to multiples of 8 */
  uint32_t chunk;         /* tokens: 1 in the step */
  uint32_t first_sequence, first_position;
  hr_dtype operand; /* of the products; f32 in the step */

  /* All are dense, with an item's outermost. Pairs have the keys' rows, and then the queries'. */
  hr_address norms;   /* f32 [2, chunk]: what k and q are multiplied by */
  hr_address levels;  /* f32 [chunk, rows]: the running sum of g */
  hr_address plain;   /* operand [2, chunk, rows] */
  hr_address decayed; /* the same, decayed from the chunk's start */
  hr_address writers; /* operand [chunk, rows]: keys, decayed to the chunk's end */
  hr_address pairs;   /* f32 [2, chunk, chunk]: products with the keys */
  hr_address weights; /* operand [chunk, chunk]: the queries' products, decayed and masked */
  hr_address state;   /* f32 [rows, columns] */
  hr_address rounded; /* operand [rows, columns]; in the step, `state` itself */
  hr_address read;    /* f32 [2, chunk, columns]; then the updates, and the outputs */
  hr_address updates; /* operand [chunk, columns] */
} delta_baseline;

#endif
