// What the units of the linked program share.
#pragma once

#include "tests/exec/expect.cuh"

struct Shape {
  __device__ virtual int area() const = 0;
  __device__ virtual ~Shape() {}
};

extern __device__ int shapes_made;
extern __constant__ int sides[2];
extern __managed__ int last_side;
extern __device__ int (*operation)(int);

// Each unit that uses these defines them, and the link keeps one of each.
template <typename T>
__device__ T total;

template <typename T>
__global__ void add_to_total(T value) {
  total<T> += value;
}

__device__ Shape *make_square(int side);
__device__ int element(const int *values, int index);
void add_from_library(int value);
