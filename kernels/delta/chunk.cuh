// What the scan's first launch leaves for its second, about each chunk of 16 tokens of one head.
//
// With S the state before the chunk, D(s,t) the decay from token s to token t, and rows for tokens:
//
//   A[t,s] = k_t . D(s,t) k_s, for s < t
//   P[t,s] = scale q_t . D(s,t) k_s, for s <= t
//   W      = (I + beta A)^-1 beta
//
//   U   = W (V - (D(start,t) k_t) S)            each token's update, as the recurrence has it
//   out = scale (D(start,t) q_t) S + P U
//   S   = D(start,end) S + (D(s,end) k_s)^T U
//
// Only the last three lines need S, so the rest is done for all chunks at once. No decay is ever
// divided by, and so none overflows, however strong.
#ifndef KERNELS_DELTA_CHUNK_CUH
#define KERNELS_DELTA_CHUNK_CUH

#include "kernels/delta/token.cuh"

struct ChunkRecord {
  uint4 updates[32];  // W, as each lane's A operand
  uint4 weights[32];  // P, likewise
  // For each token, the norms and decays that its rows of the tiles lack.
  float query[DELTA_CHUNK], read_key[DELTA_CHUNK], write_key[DELTA_CHUNK];
  // In f16, a power of two near the key's norm factor. It goes on the key, and only the rest on the
  // update, which would otherwise leave f16's range for a key of norm 0.001 or 10,000.
  uint16_t key_unit[DELTA_CHUNK];
  alignas(32) float head_decay;  // D(start,end), or 1 with a gate for each channel
};
static_assert(sizeof(ChunkRecord) == DELTA_RECORD_BYTES, "each channel's D(start,end) may follow");

DEVICE int first_token(const delta_scan_params &p, int sequence) {
  return load_global<int>(p.cu_seqlens + 4ll * sequence);
}

// A sequence's chunks have consecutive slots. One spare for each sequence covers its last part.
DEVICE int first_slot(int sequence, int token) { return unsigned(token) / DELTA_CHUNK + sequence; }

#endif
