// Idioms, and mistakes that look like them. The argument names a kernel, whose
// name starts with its verdict, if both builds have the same.
#include <cuda/atomic>
#include <map>
#include <string>

struct State {
  int word, count, index;
  bool flag;
  float real;
  double wide;
  int table[256], out[256];
};

#define THREAD int(blockIdx.x * blockDim.x + threadIdx.x)
static std::map<std::string, void (*)(State *, int)> kernels;

#define KERNEL(name)                                      \
  __global__ void name(State *, int);                     \
  static const auto name##_entry = kernels[#name] = name; \
  __global__ void name(State *s, int limit)

#define PEEK(word) (*(volatile int *)&(word))

// Peeks.

KERNEL(passes_peek_before_maximum) {
  if (PEEK(s->word) < THREAD) atomicMax(&s->word, THREAD);
}

KERNEL(passes_peek_before_real_maximum) {
  const float value = THREAD;
  if (*(volatile float *)&s->real < value) atomicMax((int *)&s->real, __float_as_int(value));
}

KERNEL(passes_peek_before_bit) {
  const int bit = 1 << THREAD % 8;
  if (!(PEEK(s->word) & bit)) atomicOr(&s->word, bit);
}

KERNEL(passes_bit_tested_again) {
  const int bit = 1 << THREAD % 8;
  if (!(PEEK(s->word) & bit) && !(atomicOr(&s->word, bit) & bit)) atomicAdd(&s->count, 1);
}

KERNEL(passes_limit_tested_again) {
  if (PEEK(s->word) >= 10) return;
  const int slot = atomicAdd(&s->word, 1);
  if (slot < 10) s->out[slot] = THREAD;
}

KERNEL(passes_hash_insert) {
  const int key = THREAD % 24 + 1;
  for (int slot = key % 5;; slot++) {
    int found = s->table[slot];
    if (found == 0) found = atomicCAS(&s->table[slot], 0, key);
    if (found == 0 || found == key) {
      atomicAdd(&s->out[slot], 1);
      return;
    }
  }
}

// The compiler copies the peek to the loop's end, and computes its address in two ways.
KERNEL(passes_hash_insert_unless_found) {
  const int key = THREAD % 24 + 1;
  int slot = key * 7 & 31;
  for (;; slot = (slot + 1) & 31) {
    int found = s->table[slot];
    if (found == key) break;
    if (found != 0) continue;
    found = atomicCAS(s->table + slot, 0, key);
    if (found == 0 || found == key) break;
  }
  atomicAdd(&s->out[slot], 1);
}

KERNEL(passes_address_written_in_two_ways) {
  const int node = THREAD % 8;
  if (!s->table[limit + node] && !atomicCAS(s->table + limit + node, 0, 1)) atomicAdd(&s->count, 1);
}

KERNEL(race_peek_at_neighbour) {
  const int node = THREAD % 8;
  if (!s->table[limit + (node ^ 1)] && !atomicCAS(s->table + limit + node, 0, 1))
    atomicAdd(&s->count, 1);
}

KERNEL(race_hash_insert_untested) {
  const int key = THREAD % 24 + 1;
  for (int slot = key % 5;; slot++) {
    const int found = s->table[slot];
    if (found == key) break;
    if (found != 0) continue;
    atomicCAS(s->table + slot, 0, key);
    break;
  }
}

KERNEL(passes_first_finder_wins) {
  for (int i = THREAD; i < 20 * limit; i += 128) {
    if (s->table[i] || s->word) continue;
    atomicCAS(&s->word, 0, i + 1);
    break;
  }
}

KERNEL(race_exchange_as_maximum) {
  const int value = THREAD;
  if (s->word < value) atomicExch(&s->word, value);
}

KERNEL(passes_turns) {
  if (threadIdx.x) return;
  while (PEEK(s->word) != blockIdx.x) continue;
  __threadfence();
  s->count += 2;
  __threadfence();
  atomicAdd(&s->word, 1);
}

KERNEL(passes_lock_after_peek) {
  if (threadIdx.x) return;
  while (PEEK(s->word) || atomicCAS(&s->word, 0, 1)) continue;
  __threadfence();
  s->count += 2;
  __threadfence();
  atomicExch(&s->word, 0);
}

KERNEL(hazard_plain_peek) {
  if (s->word < THREAD) atomicMax(&s->word, THREAD);
}

KERNEL(hazard_relaxation) {
  if (s->word < THREAD) {
    atomicMax(&s->word, THREAD);
    s->flag = true;
  }
}

KERNEL(hazard_other_limit_tested) {
  if (PEEK(s->word) >= 10) return;
  const int slot = atomicAdd(&s->word, 1);
  if (slot <= 10) s->out[slot] = THREAD;
}

KERNEL(hazard_other_bound) {
  if (PEEK(s->word) < limit) atomicMax(&s->word, THREAD);
}

KERNEL(hazard_winner_by_peek) {
  int wins = 0;
  if (!PEEK(s->word)) {
    atomicOr(&s->word, 1);
    wins = limit;
  }
  s->out[THREAD] = wins;
}

KERNEL(hazard_set_word_once) {
  if (!s->word) s->word = 1;
}

KERNEL(hazard_set_flag_once) {
  if (!s->flag) s->flag = true;
}

KERNEL(hazard_set_element_once) {
  if (s->table[THREAD % 4] == 0) s->table[THREAD % 4] = 1;
}

KERNEL(hazard_set_once_in_loop) {
  for (int i = THREAD; i < 30 * limit; i += 128) {
    if (i % 3 == 0 && !s->word) s->word = 1;
  }
}

KERNEL(hazard_set_shared_once) {
  __shared__ bool seen;
  if (!threadIdx.x) seen = false;
  __syncthreads();
  if (!seen) seen = true;
  __syncthreads();
  s->out[THREAD] = seen;
}

KERNEL(race_limit) {
  if (PEEK(s->word) < 10) s->out[atomicAdd(&s->word, 1)] = THREAD;
}

__device__ int taken;

KERNEL(race_limit_on_variable) {
  if (PEEK(taken) < 10) s->out[atomicAdd(&taken, 1)] = THREAD;
}

KERNEL(race_plain_limit) {
  if (s->word < 10) s->out[atomicAdd(&s->word, 1)] = THREAD;
}

KERNEL(race_limit_in_loop) {
  for (int i = THREAD; i < 20 * limit; i += 64) {
    if (PEEK(s->word) < limit) s->out[atomicAdd(&s->word, 1)] = i;
  }
}

KERNEL(race_limit_on_count) {
  if (PEEK(s->word) < limit) atomicAdd(&s->word, 1);
}

KERNEL(race_bit_then_count) {
  const int bit = 1 << THREAD % 8;
  if (!(PEEK(s->word) & bit)) {
    atomicOr(&s->word, bit);
    atomicAdd(&s->count, 1);
  }
}

KERNEL(race_count_beside_test) {
  if (!PEEK(s->word)) {
    if (!atomicCAS(&s->word, 0, 1)) s->index = THREAD;
    atomicAdd(&s->count, 1);
  }
}

KERNEL(race_maximum_then_index) {
  if (PEEK(s->word) < THREAD) {
    atomicMax(&s->word, THREAD);
    atomicExch(&s->index, THREAD);
  }
}

KERNEL(race_set_once_and_count) {
  if (!s->word) {
    s->word = 1;
    atomicAdd(&s->count, 1);
  }
}

// Guesses. One thread of a block makes them, so that no swap fails in the simulator.

#define SWAPS(name)                      \
  __device__ void name##_body(State *s); \
  KERNEL(name) {                         \
    if (!threadIdx.x) name##_body(s);    \
  }                                      \
  __device__ void name##_body(State *s)

SWAPS(passes_guide_loop) {
  auto *bits = (unsigned long long *)&s->wide;
  unsigned long long old = *bits, assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __double_as_longlong(1 + __longlong_as_double(assumed)));
  } while (assumed != old);
}

SWAPS(passes_loop_on_reals) {
  float old = s->real, assumed;
  do {
    assumed = old;
    old = __int_as_float(
        atomicCAS((int *)&s->real, __float_as_int(assumed), __float_as_int(assumed + 1)));
  } while (assumed != old);
}

SWAPS(passes_loop_that_reloads) {
  int old;
  do old = PEEK(s->word);
  while (atomicCAS(&s->word, old, old + 1) != old);
}

SWAPS(passes_loop_with_flag) {
  int old = s->word;
  for (bool done = false; !done;) {
    const int seen = atomicCAS(&s->word, old, old + 1);
    if (seen == old) done = true;
    old = seen;
  }
}

SWAPS(passes_loop_with_limit) {
  for (int old = s->word; old < 10;) {
    const int seen = atomicCAS(&s->word, old, old + 1);
    if (seen == old) break;
    old = seen;
  }
}

SWAPS(passes_loop_until_large) {
  for (int old = s->word; old <= THREAD;) old = atomicCAS(&s->word, old, THREAD + 1);
}

SWAPS(passes_one_attempt) {
  const int old = s->word;
  s->out[THREAD] = atomicCAS(&s->word, old, old + 1) == old;
}

#define SWAP_IN(value)                             \
  {                                                \
    int assumed;                                   \
    do {                                           \
      assumed = old;                               \
      old = atomicCAS(&s->word, assumed, (value)); \
    } while (assumed != old);                      \
  }

SWAPS(passes_early_exit_before_maximum) {
  int old = s->word;
  const int value = THREAD + 1;
  if (old < value) SWAP_IN(max(assumed, value))
}

SWAPS(passes_early_exit_before_bit) {
  int old = s->word;
  const int bit = 1 << blockIdx.x;
  if (!(old & bit)) SWAP_IN(assumed | bit)
}

SWAPS(passes_early_exit_before_exchange) {
  int old = s->word;
  const int value = THREAD + 1;
  if (old != value) SWAP_IN(value)
}

SWAPS(race_tested_once_for_maximum) {
  int old = s->word;
  const int value = THREAD + 1;
  if (old < value) SWAP_IN(value)
}

SWAPS(race_tested_once_by_a_peek) {
  const int value = THREAD + 1;
  if (PEEK(s->word) >= value) return;
  int old = s->word;
  SWAP_IN(value)
}

SWAPS(passes_peek_before_loop_for_maximum) {
  const int value = THREAD + 1;
  if (PEEK(s->word) >= value) return;
  int old = s->word;
  SWAP_IN(max(assumed, value))
}

SWAPS(race_tested_once_for_limit) {
  int old = s->word;
  if (old < 10) SWAP_IN(assumed + 1)
}

SWAPS(race_tested_once_for_equality) {
  int old = s->word;
  if (old != -2) SWAP_IN(assumed - 1)
}

// A debug build passes the guess by reference.
SWAPS(library_loop) {
  int old = s->word;
  cuda::atomic_ref<int, cuda::thread_scope_device> word(s->word);
  while (!word.compare_exchange_weak(old, old + 1, cuda::memory_order_relaxed)) continue;
}

SWAPS(hazard_few_retries) {
  int old = s->word;
  for (int i = 0; i < blockDim.x / 16; i++) {
    const int seen = atomicCAS(&s->word, old, old + 1);
    if (seen == old) break;
    old = seen;
  }
}

SWAPS(hazard_retry_if_larger) {
  int old = s->word, assumed;
  do {
    assumed = old;
    old = atomicCAS(&s->word, assumed, assumed + 1);
  } while (old > assumed);
}

SWAPS(hazard_maximum_tested_wrongly) {
  const int old = s->word;
  if (old <= THREAD) s->out[THREAD] = atomicCAS(&s->word, old, THREAD + 1) == THREAD + 1;
}

SWAPS(race_blind_retry) {
  const int old = s->word;
  const int seen = atomicCAS(&s->word, old, old + 1);
  if (seen != old) atomicCAS(&s->word, seen, seen + 1);
}

SWAPS(race_test_of_new_value) {
  int old = s->word, wanted;
  do {
    wanted = old + 1;
    old = atomicCAS(&s->word, old, wanted);
  } while (old != wanted && old < 9);
}

SWAPS(race_test_of_constant) {
  int old = PEEK(s->word);
  do old = atomicCAS(&s->word, old, old + 1);
  while (old < 0);
}

SWAPS(race_retry_on_success) {
  int old = s->word, assumed;
  do {
    assumed = old;
    old = atomicCAS(&s->word, assumed, assumed + 1);
  } while (old == assumed);
}

// Loads past the end of a row, clamped to its last element.

__device__ void scale_row(int *row, int length, int kept) {
  int values[4];
  for (int i = 0; i < 4; i++) values[i] = row[min(length - 1, int(threadIdx.x + i * blockDim.x))];
  for (int i = 0; i < 4; i++) {
    const int at = threadIdx.x + i * blockDim.x;
    if (at < kept) row[at] = values[i] * 3 + 1;
  }
}

KERNEL(hazard_clamped_load_dropped) { scale_row(s->table + 128 * blockIdx.x, 7 * limit, 70); }

KERNEL(race_clamped_load_kept) { scale_row(s->table + 128 * blockIdx.x, 7 * limit, 71); }

KERNEL(race_load_kept_before_one_dropped) {
  const int kept = s->table[0];
  s->out[THREAD] = kept;
  const int dropped = s->table[limit - 10];
  if (THREAD == 127) s->table[0] = dropped + 1;
}

KERNEL(hazard_shared_load_dropped) {
  __shared__ int row[64];
  row[threadIdx.x] = limit;
  const int next = *(row + min(int(threadIdx.x) | (limit - 9), 63));
  s->out[THREAD] = threadIdx.x % 2 ? next : limit;
}

// Indexes that run from one local array into another.

__device__ int use_arrays(State *s, int written, int read) {
  int first[8], middle[8], last[8];
  for (int i = 0; i < 8; i++) first[i] = middle[i] = last[i] = s->table[i];
  for (int i = 0; i < written; i++) middle[i] = s->table[i + 8];
  const int *chosen = read % 2 ? first + 8 : last + 8;
  return first[written % 8] + middle[read] + last[written % 7] + chosen[-1 - s->word];
}

KERNEL(passes_arrays) { s->out[THREAD] = use_arrays(s, limit - 2, threadIdx.x % 8); }
KERNEL(overrun_write) { s->out[THREAD] = use_arrays(s, limit - 1, 0); }
KERNEL(overrun_read) { s->out[THREAD] = use_arrays(s, limit - 2, limit - 2); }
KERNEL(overrun_before) { s->out[THREAD] = use_arrays(s, limit - 2, limit - 11); }

int main(int, char **arguments) {
  State *state;
  cudaMalloc(&state, sizeof *state);
  cudaMemset(state, 0, sizeof *state);
  kernels.at(arguments[1])<<<2, 64>>>(state, 10);
  return cudaGetLastError() || cudaDeviceSynchronize() ? 10 : 0;
}
