// Launches the kernels that its arguments name.
#include <cstdio>
#include <string>

#include "kernels.cuh"

using namespace sample;

static int find_last_block() {
  int last;
  note_last_block<<<4, 1>>>();
  cudaMemcpyFromSymbol(&last, last_block, sizeof last);
  return last;
}

int main(int count, char **words) {
  int *out;
  cudaMalloc(&out, 1 << 20);
  for (int i = 1; i < count; i++) {
    const std::string word = words[i];
    if (word == "hazard") split_barrier<<<512, 64>>>(out);
    if (word == "race") racy<64><<<1, 64>>>(out, false);
    if (word == "two_races") racy<64><<<1, 64>>>(out, true);
    if (word == "transpose") transpose<<<1, 32>>>(out);
    if (word == "prints_order") printf("block %d was last\n", find_last_block());
    if (word == "assumes_order" && find_last_block() != 3) return 10;
  }
  cudaDeviceSynchronize();
}
