#include "harness/sim/tensor_memory/shared_operand.h"

#include "harness/sim/machine/report.h"

enum { VERSION = 1, WIDE_ATOMS = 1 };

#define WRONG_VERSION \
  "bits 46 to 48 of the descriptor 0x%lx must hold 1; wgmma's descriptors do not"

sim_shared_matrix sim_read_descriptor(sim_warp *warp, uint32_t lane, const sim_slot *slots,
                                      bool mn_major, uint32_t element_bytes) {
  static const uint32_t widths[] = {0, 128, 128, 0, 64, 0, 32, 0};
  const uint64_t bits = sim_wide_input(warp, slots, lane);
  const uint32_t mode = bits >> 61;
  const uint32_t version = bits >> 46 & 7;
  if (version > VERSION) sim_fault(warp, lane, SIM_TRAP, WRONG_VERSION, bits);
  if (!version) sim_hazard(warp, lane, SIM_TRAP, WRONG_VERSION, bits); /* as under Triton 3.5 */
  if (mode && !widths[mode])
    sim_fault(warp, lane, SIM_TRAP, "the descriptor's swizzle is %u, which is none", mode);
  if (mn_major && (mode == WIDE_ATOMS) != (element_bytes == 4)) {
    sim_fault(
        warp, lane, SIM_TRAP,
        "of MN-major matrices, those of tf32 and no others take the swizzle of 32-byte units");
  }
  if (!mn_major && mode == WIDE_ATOMS) {
    sim_fault(warp, lane, SIM_UNCHECKED,
              "the simulator does not know K-major matrices swizzled in 32-byte units");
  }
  if ((mode && bits >> 49 & 7) || bits >> 52 & 1) {
    sim_fault(warp, lane, SIM_UNCHECKED,
              "the simulator does not know descriptors with a base offset or an absolute stride");
  }
  return sim_shared_matrix_of(bits, widths[mode], mode == WIDE_ATOMS ? 32 : SIM_CELL_BYTES);
}

static void spread_to_bytes(uint32_t words[4], unsigned bits, uint8_t filler) {
  unsigned __int128 packed = 0;
  memcpy(&packed, words, sizeof packed);
  const unsigned shift = bits == 4 ? SIM_E2M1_SHIFT : 0;
  const uint8_t used = (uint8_t)(sim_low_bits(bits) << shift);
  for (int i = 0; i < SIM_CELL_BYTES; i++, packed >>= bits)
    ((uint8_t *)words)[i] = ((uint8_t)packed << shift & used) | (filler & ~used);
}

bool sim_read_operand_cell(sim_warp *warp, const sim_access *access, const sim_block *block,
                           uint32_t offset, unsigned bits, sim_piece *piece, sim_origin *origin) {
  uint64_t address = sim_window(SIM_SHARED) | offset;
  if (block != warp->block) address = sim_address_in_block(warp->run, address, block->rank);
  const bool written =
      sim_read_piece(warp, access, address, bits < 8 ? 2 * bits : SIM_CELL_BYTES, piece);
  if (!written) *origin = warp->last_read;
  if (bits < 8) {
    spread_to_bytes(piece->data, bits, 0);
    spread_to_bytes(piece->written, bits, UINT8_MAX);
  }
  return written;
}
