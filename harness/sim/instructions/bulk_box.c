/* A bulk copy of a tensor's box (TMA), or of four of its rows. */
#include "harness/sim/checks/proxy.h"
#include "harness/sim/context/tensor_map.h"
#include "harness/sim/instructions/bulk.h"

enum { BOX_ALIGNMENT = 128, MAP_ALIGNMENT = 64 };

static sim_encoded_map read_map(sim_warp *warp, uint32_t lane, uint64_t address) {
  union {
    sim_encoded_map map;
    uint8_t bytes[SIM_TENSOR_MAP_BYTES];
  } encoded;
  sim_require_alignment(warp, lane, address, MAP_ALIGNMENT);
  if (!sim_is_global(address) && address >> SIM_WINDOW_SHIFT != SIM_PARAM) {
    sim_fault(
        warp, lane, SIM_TRAP,
        "a tensor map must be in global or constant memory, or a __grid_constant__ parameter");
  }
  sim_access access = sim_thread_access(warp, lane, SIM_ACCESS_NEEDS_FENCE);
  for (uint32_t at = 0; at < SIM_TENSOR_MAP_BYTES; at += SIM_CELL_BYTES) {
    sim_piece piece;
    if (!sim_read_piece(warp, &access, address + at, SIM_CELL_BYTES, &piece)) {
      sim_unwritten_fault(warp, lane, sim_read_origin(warp, lane, address + at), "a tensor map");
    }
    memcpy(encoded.bytes + at, piece.data, SIM_CELL_BYTES);
  }
  if (sim_is_global(address) && !sim_nearest_allocation(warp->run->context, address)->read_only)
    sim_check_tensor_map_acquired(warp, lane, address);
  sim_text cause;
  sim_text_clear(&cause);
  if (!sim_map_is_valid(&encoded.map, &cause)) sim_fault(warp, lane, SIM_TRAP, "%s", cause.chars);
  if (encoded.map.rank != warp->op->count)
    sim_fault(warp, lane, SIM_TRAP, "the tensor map has %d dimensions", encoded.map.rank);
  if (encoded.map.interleaved)
    sim_fault(warp, lane, SIM_UNCHECKED, "the simulator does not know interleaved tensors");
  if (encoded.map.swizzle_atom == SIM_ATOM_32_FLIPPED)
    sim_fault(warp, lane, SIM_UNCHECKED,
              "the simulator does not know the swizzle that flips 8 bytes");
  return encoded.map;
}

static void check_use(sim_warp *warp, uint32_t lane, const sim_encoded_map *map, int32_t first) {
  const sim_instruction *op = warp->op;
  const bool is_packed = sim_map_bits(map) < 8;
  if (op->tensor.four_rows && map->box[1] != 1)
    sim_fault(warp, lane, SIM_TRAP, "the tensor map's box[1] is %u; it must be 1", map->box[1]);
  if (is_packed &&
      (op->strength == SIM_STRONG || (op->space != SIM_SHARED && map->type == SIM_MAP_B4_PADDED)))
    sim_fault(warp, lane, SIM_TRAP, "the tensor map's elements of %u bits do not allow it",
              sim_map_bits(map));
  if (op->space != SIM_SHARED && map->type == SIM_MAP_B6_PADDED)
    sim_fault(warp, lane, SIM_UNCHECKED, "the simulator does not know stores of 6-bit elements");
  if (sim_map_is_padded(map) && first % SIM_PADDED_BOX) {
    sim_fault(
        warp, lane, SIM_MISALIGNED,
        "the box's innermost coordinate is %d, which for padded elements must be a multiple of %d",
        first, SIM_PADDED_BOX);
  }
  if ((int64_t)first * sim_map_bits(map) % (8 * SIM_CELL_BYTES)) {
    sim_fault(warp, lane, SIM_MISALIGNED,
              "the box's innermost coordinate is %d, or %ld bytes, which is no multiple of 16",
              first, sim_map_bytes(map, first));
  }
}

static void fill(sim_bulk_copy *copy, const sim_encoded_map *map, uint64_t target, uint32_t bytes) {
  sim_piece piece = {.data = {0}};
  memset(piece.written, UINT8_MAX, sizeof piece.written);
  if (map->fill_nan) memset(piece.data, UINT8_MAX, sizeof piece.data);
  sim_write_piece(copy->warp, &copy->write, sim_in_receiver(copy, target), bytes, &piece);
}

static uint32_t least(uint32_t a, int64_t b) { return b < a ? (uint32_t)b : a; }

/* One row of the box, which starts `first` bytes into the tensor's row. `row` is 0 outside it.
 * Padding is left as it was. */
static void copy_row(sim_bulk_copy *copy, const sim_encoded_map *map, uint32_t shared, uint64_t row,
                     int64_t first) {
  const uint32_t row_bytes = (uint32_t)sim_map_bytes(map, map->box[0]);
  const int64_t end = row ? sim_map_bytes(map, (int64_t)map->dims[0]) : 0;
  const uint32_t used = sim_map_is_padded(map) ? 2 * sim_map_bits(map) : SIM_CELL_BYTES;
  const sim_type type = map->type == SIM_TF32 && !copy->barrier ? SIM_F32 : map->type;
  for (uint32_t at = 0, in_cell = 0, bytes = 0; at < row_bytes; at += bytes, in_cell += bytes) {
    if (in_cell == used) {
      in_cell = 0;
      shared += SIM_CELL_BYTES;
    }
    int64_t offset = first + at;
    bool inside = offset >= 0 && offset < end;
    bytes = least(used - in_cell, SIM_CELL_BYTES - at % SIM_CELL_BYTES);
    if (inside) bytes = least(bytes, end - offset);
    uint64_t place = sim_window(SIM_SHARED) |
                     sim_swizzle(shared + in_cell, map->swizzle_bytes, sim_map_atom_bytes(map));
    uint64_t global =
        inside ? sim_generic_address(copy->warp, copy->lane, SIM_GLOBAL, row + (uint64_t)offset)
               : 0;
    if (inside) {
      sim_move_piece(copy, copy->barrier ? place : global, copy->barrier ? global : place, bytes,
                     type);
    } else if (copy->barrier) {
      fill(copy, map, place, bytes);
    }
  }
}

static uint32_t steps_along(const sim_encoded_map *map, int dimension) {
  return (map->box[dimension] + map->steps[dimension] - 1) / map->steps[dimension];
}

static uint64_t row_address(const sim_encoded_map *map, const int32_t *start, uint64_t index) {
  uint64_t address = map->address;
  for (int i = 1; i < map->rank; index /= steps_along(map, i++)) {
    int64_t coordinate = start[i] + (int64_t)(index % steps_along(map, i)) * map->steps[i];
    if (coordinate < 0 || (uint64_t)coordinate >= map->dims[i]) return 0;
    address += (uint64_t)coordinate * map->stride_bytes[i - 1];
  }
  return address;
}

void sim_copy_box(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  bool loads = op->space == SIM_SHARED;
  SIM_EACH_LANE(lane, lanes) {
    uint64_t shared =
        sim_operand_address(warp, lane, SIM_SHARED, op->in + (loads ? 0 : SIM_BULK_SOURCE), !loads);
    sim_encoded_map map =
        read_map(warp, lane,
                 sim_operand_address(warp, lane, SIM_GENERIC,
                                     op->in + (loads ? SIM_BULK_SOURCE : 0), loads));
    int32_t start[SIM_TENSOR_MAP_RANK] = {0};
    const bool four_rows = op->tensor.four_rows;
    uint64_t rows = four_rows ? SIM_GATHERED_ROWS : 1;
    for (int i = 0; i < (four_rows ? 1 + SIM_GATHERED_ROWS : map.rank); i++)
      start[i] = (int32_t)warp->slots[op->in[SIM_BULK_EXTENT + i]][lane];
    for (int i = 1; i < map.rank; i++) rows *= steps_along(&map, i);
    const uint32_t pitch = sim_map_row_in_shared(&map);
    sim_require_alignment(warp, lane, shared, BOX_ALIGNMENT);
    check_use(warp, lane, &map, start[0]);
    if (rows * pitch > (uint64_t)warp->run->shared_cells * SIM_CELL_BYTES) {
      sim_fault(warp, lane, SIM_OUT_OF_BOUNDS,
                "the box's %lu bytes are more than the block's shared memory", rows * pitch);
    }
    SIM_EACH_LANE(rank, sim_receivers(warp, op, lane)) {
      sim_bulk_copy copy = sim_begin_bulk(warp, op, lane, rank);
      for (uint32_t row = 0; row < rows; row++) {
        copy_row(&copy, &map, (uint32_t)shared + row * pitch,
                 four_rows ? row_address(&map, start + row, 0) : row_address(&map, start, row),
                 sim_map_bytes(&map, start[0]));
      }
      sim_finish_bulk(&copy, (uint32_t)(rows * sim_map_bytes(&map, map.box[0])));
    }
  }
}
