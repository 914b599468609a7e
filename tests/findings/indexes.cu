// Kernels that drop what they make of unwritten values. The arguments are a kernel's name and how
// many results it keeps. Those whose names end in `_wrong` can load from outside the table.
#include <cstdlib>
#include <cstring>

constexpr int THREADS = 64, VALID = 37, ENTRIES = 256;

template <typename Use>
__global__ void apply(const int *table, int n, int *out, int kept, Use use) {
  __shared__ int in[2][THREADS];
  __shared__ volatile int results[THREADS];
  const int t = threadIdx.x;
  if (t < VALID) in[0][t] = in[1][t] = t;
  __syncthreads();
  results[t] = use(table, n, in[0][t], in[1][t]);
  __syncthreads();
  if (t < kept) out[t] = results[t];
}

__device__ __noinline__ int opaque(int x) { return x; }
__device__ __noinline__ int entry(const int *table, int i) { return table[i]; }

__device__ int lower_bound(const int *table, int n, int x) {
  int low = 0, high = n;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (table[middle] < x) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

__device__ int search(const int *table, int n, int x) {
  for (int low = 0, high = n - 1; low <= high;) {
    const int middle = (low + high) / 2;
    if (table[middle] == x) return middle;
    table[middle] < x ? low = middle + 1 : high = middle - 1;
  }
  return -1;
}

__device__ int sum(const int *table, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) total += table[i];
  return total;
}

__device__ int halvings(unsigned x) {
  int count = 0;
  for (; x; x /= 2) count++;
  return count;
}

#define KERNEL(name, value)                                                                        \
  if (strcmp(argv[1], #name) == 0) {                                                               \
    apply<<<1, THREADS>>>(table, ENTRIES, out, atoi(argv[2]),                                      \
                          [] __device__(const int *table, int n, int x, int y) { return value; }); \
    return cudaDeviceSynchronize() != cudaSuccess;                                                 \
  }

int main(int, char **argv) {
  int *table = nullptr, *out = nullptr;
  cudaMalloc(&table, sizeof(int) * ENTRIES);
  cudaMalloc(&out, sizeof(int) * THREADS);
  cudaMemset(table, 0, sizeof(int) * ENTRIES);
  KERNEL(guarded, x >= 0 && x < n ? table[x] : 0)
  KERNEL(guarded_wrong, x < n ? table[x] : 0)
  KERNEL(guarded_below_wrong, x >= 0 ? table[x] : 0)
  KERNEL(guarded_other_wrong, x >= 0 && x < n ? table[y] : 0)
  KERNEL(guarded_pair, x >= 0 && x < 16 && y >= 0 && y < 16 ? table[16 * y + x] : 0)
  KERNEL(guarded_call, x >= 0 && x < n ? entry(table, n - 1 - x) : 0)
  KERNEL(selected, entry(table, x >= 0 && x < n ? x : 0))
  KERNEL(wrapped, table[(x % 256 + 256) % 256])
  KERNEL(wrapped_by_n, table[(x % n + n) % n])
  KERNEL(wrapped_wrong, table[x % 256])
  KERNEL(hashed, table[x * 2654435761U % 251])
  KERNEL(hashed_wrong, table[x * 5U % 1021])
  KERNEL(counted, table[__popc(x)])
  KERNEL(halved, table[halvings(x)])
  KERNEL(saturated, table[int(__saturatef(__int_as_float(x)) * 255)])
  KERNEL(saturated_wrong, table[int(__saturatef(__int_as_float(x)) * 256)])
  KERNEL(clamped, table[int(fminf(fmaxf(__int_as_float(x), 0), n - 1))])
  KERNEL(clamped_wrong, table[int(fminf(__int_as_float(x), n - 1))])
  KERNEL(masked_volatile, static_cast<const volatile int *>(table)[x & 255])
  KERNEL(masked_volatile_wrong, static_cast<const volatile int *>(table)[x & 511])
  KERNEL(bound, lower_bound(table, n, x))
  KERNEL(searched, search(table, n, x))
  KERNEL(summed_wrong, sum(table, x))
  KERNEL(plain_wrong, table[x])
  KERNEL(difference_wrong, table[x - y])
  KERNEL(cancelled_product, opaque(x * n + 5) - opaque(x) * n)
  KERNEL(cancelled_shift, opaque(x * 4 + 5) - opaque(x) * 3 - x)
  KERNEL(cancelled_xor, opaque(x ^ y ^ n) ^ opaque(y) ^ x)
  return 2;
}
