#include "harness/sim/tensor_memory/memory.h"

void sim_make_fresh(sim_tensor_memory *memory, uint32_t column, uint32_t columns) {
  memset(memory->words[column], 0, columns * sizeof memory->words[0]);
  for (uint32_t at = column; at < column + columns; at++) {
    for (int quarter = 0; quarter < SIM_QUARTERS; quarter++)
      memory->marks[at][quarter] =
          (sim_column_mark){.unwritten = SIM_ALL_LANES, .fresh = SIM_ALL_LANES};
  }
  for (size_t half = 0; half < SIM_COUNT(memory->cells); half++)
    memset(&memory->cells[half][column / SIM_CELL_BYTES], 0,
           columns / SIM_CELL_BYTES * sizeof(sim_cell));
}

uint32_t sim_unwritten_in(const sim_tensor_memory *memory, uint32_t column, uint32_t quarter,
                          uint32_t lane) {
  const sim_column_mark *mark = &memory->marks[column][quarter];
  if (!(mark->unwritten >> lane & 1)) return 0;
  return mark->partly >> lane & 1 ? memory->unwritten_bits[column][quarter][lane] : UINT32_MAX;
}

sim_origin sim_origin_in(const sim_warp *warp, const sim_tensor_memory *memory, uint32_t column,
                         uint32_t quarter, uint32_t lane) {
  const sim_column_mark *mark = &memory->marks[column][quarter];
  sim_origin origin = mark->origin;
  if (mark->fresh >> lane & 1 || !origin.pc) {
    origin = (sim_origin){.address = sim_tensor_address(quarter * SIM_LANES + lane, column),
                          .pc = sim_current_site(warp)};
  }
  origin.computed = true; /* a matrix has no padding */
  return origin;
}

void sim_mark_words(sim_tensor_memory *memory, uint32_t column, uint32_t quarter, sim_lanes lanes,
                    uint32_t bits, sim_origin origin) {
  sim_column_mark *mark = &memory->marks[column][quarter];
  mark->unwritten &= ~lanes;
  mark->partly &= ~lanes;
  mark->fresh &= ~lanes;
  if (!bits || !lanes) return;
  if (origin.pc || !(mark->unwritten & ~mark->fresh)) mark->origin = origin;
  mark->unwritten |= lanes;
  if (bits == UINT32_MAX) return;
  mark->partly |= lanes;
  SIM_EACH_LANE(lane, lanes) memory->unwritten_bits[column][quarter][lane] = bits;
}
