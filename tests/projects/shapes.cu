#include "tests/projects/shapes.cuh"

__device__ int shapes_made;
__constant__ int sides[2] = {2, 3};
__managed__ int last_side;

static __device__ int offset = 100;
static __device__ int shift(int value) { return value + offset; }
__device__ int (*operation)(int) = shift;

struct Square : Shape {
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
  int side;
};

__device__ Shape *make_square(int side) {
  shapes_made++;
  last_side = side;
  return new Square(side);
}

__device__ int element(const int *values, int index) { return values[index]; }

void add_from_library(int value) { add_to_total<<<1, 1>>>(value); }
