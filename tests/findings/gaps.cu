// Unwritten bytes that reach the host, and host memory that nothing wrote. The arguments are a
// case's name, and the memory in which it builds its records: shared, own or global.
#include <cstdlib>
#include <cstring>

constexpr int THREADS = 32;

template <typename T, typename Fill>
__global__ void from_shared(T *out, Fill fill) {
  __shared__ T staged[THREADS];
  fill(staged[threadIdx.x], threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = staged[THREADS - 1 - threadIdx.x];
}

template <typename T, typename Fill>
__global__ void from_own(T *out, Fill fill) {
  T record;
  fill(record, threadIdx.x);
  out[threadIdx.x] = record;
}

template <typename T, typename Fill>
__global__ void in_place(T *out, Fill fill) {
  fill(out[threadIdx.x], threadIdx.x);
}

template <typename T>
__global__ void reverse(T *out, const T *in) {
  out[threadIdx.x] = in[THREADS - 1 - threadIdx.x];
}

template <typename T>
T *allocate() {
  T *memory = nullptr;
  cudaMalloc(&memory, THREADS * sizeof(T));
  return memory;
}

template <typename T>
int download(const T *records) {
  static T host[THREADS];
  return cudaMemcpy(host, records, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess;
}

template <typename T, typename Fill>
int build(const char *where, Fill fill) {
  T *out = allocate<T>(), *first = allocate<T>();
  if (strcmp(where, "shared") == 0) from_shared<<<1, THREADS>>>(out, fill);
  if (strcmp(where, "own") == 0) from_own<<<1, THREADS>>>(out, fill);
  if (strcmp(where, "global") == 0) {
    in_place<<<1, THREADS>>>(first, fill);
    reverse<<<1, THREADS>>>(out, first);
  }
  return download(out);
}

template <typename A, typename B>
struct Pair {
  A a;
  B b;
};
using DoubleInt = Pair<double, int>;
using CharDouble = Pair<char, double>;
using LongShort = Pair<long long, short>;
using IntChar = Pair<int, char>;
using Named = Pair<int, char[28]>;

struct Fields {
  unsigned a : 4, b : 12, c : 16;
};

struct SpareBits {
  unsigned a : 4, b : 7;
};

struct alignas(16) Row {
  float values[32];
};

__device__ void fill_row(Row &row, int t) {
  for (int i = 0; i < 31; i++) row.values[i] = t + i;
}

__device__ void fill_name(Named &record, int t) {
  const int length = t == 5 ? 3 : 27;
  record.a = t;
  for (int i = 0; i < length; i++) record.b[i] = 'a' + i;
  record.b[length] = 0;
}

__device__ float4 operator*(float4 p, float s) { return {p.x * s, p.y * s, p.z * s, p.w * s}; }
__global__ void scale(float4 *out, const float4 *in) { out[threadIdx.x] = in[threadIdx.x] * 3; }

__global__ void add_parts(float *out, const float4 *in, bool all) {
  const float4 p = in[threadIdx.x];
  out[threadIdx.x] = p.x + p.y + p.z + (all ? p.w : 0);
}

// `use` says what becomes of points that were scaled along with their unused fourth part.
int scale_points(const char *use) {
  float4 *points = allocate<float4>(), *scaled = allocate<float4>();
  float *sums = allocate<float>();
  in_place<<<1, THREADS>>>(points, [] __device__(float4 & p, int t) { p.x = p.y = p.z = t; });
  scale<<<1, THREADS>>>(scaled, points);
  scale<<<1, THREADS>>>(points, scaled);
  if (strcmp(use, "download") == 0) return download(points);
  add_parts<<<1, THREADS>>>(sums, points, strcmp(use, "all") == 0);
  return download(sums);
}

__global__ void twice(float *values) { values[threadIdx.x] *= 2; }
__global__ void count(int *total) { atomicAdd(total, 1); }

template <typename T>
T *on_host(const char *kind, int count) {
  T *memory = nullptr;
  strcmp(kind, "managed") == 0 ? cudaMallocManaged(&memory, count * sizeof(T))
                               : cudaMallocHost(&memory, count * sizeof(T));
  return memory;
}

int double_on_host(const char *kind, int written) {
  float *values = on_host<float>(kind, THREADS);
  for (int i = 0; i < written; i++) values[i] = i;
  twice<<<1, THREADS>>>(values);
  return cudaDeviceSynchronize() != cudaSuccess;
}

int count_on_host(const char *kind, bool cleared) {
  int *total = on_host<int>(kind, 1);
  if (cleared) cudaMemset(total, 0, sizeof *total);
  count<<<1, THREADS>>>(total);
  return cudaDeviceSynchronize() != cudaSuccess || *total != THREADS;
}

// The host leaves a part of each record unused, and a kernel only moves it.
template <typename T, typename Fill>
int move_on_host(const char *kind, int written, Fill fill) {
  T *records = on_host<T>(kind, THREADS);
  for (int i = 0; i < written; i++) fill(records[i]);
  reverse<<<1, THREADS>>>(on_host<T>(kind, THREADS), records);
  return cudaDeviceSynchronize() != cudaSuccess;
}

int scale_on_host(const char *kind) {
  float4 *points = on_host<float4>(kind, THREADS);
  for (int i = 0; i < THREADS; i++) points[i].x = points[i].y = points[i].z = i;
  scale<<<1, THREADS>>>(points, points);
  return cudaDeviceSynchronize() != cudaSuccess;
}

__global__ void add_bytes(int *total, const unsigned char *column, const uint2 *records) {
  const int t = threadIdx.x;
  const uint2 record = records[t];
  atomicAdd(total, column[65 * t] + (record.x & 255) + record.y);
}

// Lone bytes of every value, one of which equals what the memory held before.
int write_every_byte(const char *kind) {
  int *total = on_host<int>(kind, 1);
  auto *column = on_host<unsigned char>(kind, 65 * 256);
  auto *records = on_host<Pair<unsigned char, int>>(kind, 256);
  *total = 0;
  for (int i = 0; i < 256; i++) records[i].b = records[i].a = column[65 * i] = i;
  add_bytes<<<1, 256>>>(total, column, reinterpret_cast<uint2 *>(records));
  return cudaDeviceSynchronize() != cudaSuccess || *total != 3 * 255 * 128;
}

#define CASE(name, call) \
  if (strcmp(argv[1], #name) == 0) return call;
#define RECORDS(name, T, ...) \
  CASE(name, build<T>(argv[2], [] __device__(T & r, int t) { __VA_ARGS__; }))

int main(int argc, char **argv) {
  RECORDS(double_int, DoubleInt, r.a = t, r.b = t)
  RECORDS(char_double, CharDouble, r.a = t, r.b = t)
  RECORDS(long_short, LongShort, r.a = t, r.b = t)
  RECORDS(int_char, IntChar, r.a = t, r.b = t)
  RECORDS(spare_bits, SpareBits, r.a = t, r.b = t)
  RECORDS(row, Row, fill_row(r, t))
  RECORDS(float4, float4, r.x = t, r.y = 2 * t, r.z = 3 * t)
  RECORDS(int4, int4, r.x = t, r.y = 2 * t, r.z = 3 * t)
  RECORDS(int4_zeros, int4, r.x = r.y = r.z = 0)
  RECORDS(uchar4, uchar4, r.x = t, r.y = 2 * t, r.z = 3 * t)
  RECORDS(middle_field, Fields, r.a = t, r.c = t)
  RECORDS(short_name, Named, fill_name(r, t))
  CASE(scaled, scale_points(argv[2]))
  CASE(doubled, double_on_host(argv[2], atoi(argv[3])))
  CASE(counted, count_on_host(argv[2], argc > 3))
  using LongNamed = Pair<int, char[92]>;
  CASE(moved_names, move_on_host<LongNamed>(argv[2], atoi(argv[3]),
                                            [](LongNamed &r) { r.a = 1, strcpy(r.b, "ab"); }))
  CASE(moved_padding,
       move_on_host<DoubleInt>(argv[2], THREADS, [](DoubleInt &r) { r.a = r.b = 1; }))
  CASE(scaled_on_host, scale_on_host(argv[2]))
  CASE(every_byte, write_every_byte(argv[2]))
  return 2;
}
