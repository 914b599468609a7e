/* A unit is one head of one sequence, since a token needs all those before it. */
#include <stdio.h>
#include <stdlib.h>

#include "harness/cases/ops/delta/delta.h"
#include "reference/delta/tolerance.h"

static int64_t sequence_of(const hr_workload *load, int64_t token) {
  int64_t low = 0;
  for (int64_t high = load->spec->batch; high - low > 1;) {
    const int64_t middle = (low + high) / 2;
    *(delta_first_token(load->state, middle) <= token ? &low : &high) = middle;
  }
  return low;
}

int64_t delta_unit_of(const hr_workload *load, int tensor, int64_t row) {
  const delta_sizes *size = load->state;
  if (tensor == DELTA_FINAL_STATE) return row / size->head_dim;
  return sequence_of(load, row / size->heads) * size->heads + row % size->heads;
}

void delta_name_row(const hr_workload *load, int tensor, int64_t row, char *text, size_t bytes) {
  const delta_sizes *size = load->state;
  const int64_t unit = delta_unit_of(load, tensor, row);
  const int64_t sequence = unit / size->heads, head = unit % size->heads;
  if (tensor == DELTA_FINAL_STATE) {
    snprintf(text, bytes, "sequence %ld, head %ld, key channel %ld", sequence, head,
             row % size->head_dim);
  } else {
    snprintf(text, bytes, "sequence %ld, head %ld, token %ld", sequence, head,
             row / size->heads - delta_first_token(size, sequence));
  }
}

/* `row` counts tokens and heads, as the output's do. */
static void advance(const hr_workload *load, int64_t row, delta_head *head) {
  const delta_sizes *size = load->state;
  const int64_t key_row = row / (size->heads / size->key_heads);
  load->read(load, DELTA_Q, key_row * size->head_dim, size->head_dim, head->q);
  load->read(load, DELTA_K, key_row * size->head_dim, size->head_dim, head->k);
  load->read(load, DELTA_V, row * size->v_dim, size->v_dim, head->v);
  load->read(load, DELTA_BETA, row, 1, &head->beta);
  load->read(load, DELTA_G, row * size->gates, size->gates, head->g);
  for (int64_t c = size->gates; c < size->head_dim; c++) head->g[c] = head->g[0];
  delta_head_advance(head);
}

static delta_rounding rounding_of(const hr_workload *load) {
  const hr_dtype dtype = load->spec->dtype;
  return (delta_rounding){load->rounding_unit(dtype), load->underflow_unit(dtype)};
}

/* Both give the unit's output rows, and fill in the tolerance of each row of its state. */
static bool scan(const hr_workload *load, int64_t unit, delta_head *head, double *tolerances) {
  const delta_sizes *size = load->state;
  const int32_t *ends = size->ends + unit / size->heads;
  delta_scan_bounds *bounds = delta_scan_bounds_new(head, rounding_of(load));
  if (!bounds) return false;
  for (int64_t token = ends[0]; token < ends[1]; token++) {
    const int64_t row = token * size->heads + unit % size->heads;
    advance(load, row, head);
    load->expect(load, DELTA_OUT, row, head->out, delta_scan_bounds_advance(bounds));
  }
  /* An empty sequence's state passes through as it is. */
  for (int64_t c = 0; c < head->rows; c++)
    tolerances[c] = ends[0] < ends[1] ? delta_scan_bounds_of_row(bounds, c) : 0x1p-100;
  free(bounds);
  return true;
}

static bool step(const hr_workload *load, int64_t unit, delta_head *head, double *tolerances) {
  advance(load, unit, head);
  load->expect(load, DELTA_OUT, unit, head->out,
               delta_step_tolerance(head, rounding_of(load), tolerances));
  return true;
}

bool delta_reference(const hr_workload *load, int64_t unit) {
  const delta_sizes *size = load->state;
  const int64_t elements = size->head_dim * size->v_dim;
  delta_head head = {.rows = size->head_dim,
                     .columns = size->v_dim,
                     .scale = load->spec->axes[DELTA_SCALE],
                     .qk_l2norm = load->spec->axes[DELTA_QK_L2NORM]};
  double *tolerances = calloc(head.rows, sizeof *tolerances);
  bool ok = tolerances && delta_head_allocate(&head);
  if (ok && size->has_initial_state)
    load->read(load, DELTA_INITIAL_STATE, unit * elements, elements, head.state);
  ok = ok && (delta_is_scan(load) ? scan : step)(load, unit, &head, tolerances);
  for (int64_t c = 0; ok && c < head.rows; c++) {
    load->expect(load, DELTA_FINAL_STATE, unit * head.rows + c, head.state + c * head.columns,
                 tolerances[c]);
  }
  delta_head_free(&head);
  free(tolerances);
  return ok;
}
