// CUTLASS's Blackwell GEMMs: on one block, on pairs with multicast, and on pairs with fp4 and block
// scales. All three get their later tiles by cancelling clusters that have not started.
#include <cutlass/cutlass.h>

#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
// The adapter needs the kernel's declarations.
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include "gemm_problem.cuh"

using cute::_1;
using cute::_2;
using cute::Int;
using cute::Shape;
using cutlass::arch::Sm100;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

template <class OpClass, class Element, int kAlignment, class Tile, class Cluster>
struct Kernel {
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      Sm100, OpClass, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float,
      void, RowMajor, 4, float, RowMajor, 4,
      cutlass::epilogue::collective::EpilogueScheduleAuto>::CollectiveOp;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      Sm100, OpClass, Element, RowMajor, kAlignment, Element, ColumnMajor, kAlignment, float, Tile,
      Cluster, cutlass::gemm::collective::StageCount<3>,
      cutlass::gemm::collective::KernelScheduleAuto>::CollectiveOp;
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
      cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>>;
};

static auto rows_of(int64_t length) { return cute::make_stride(length, _1{}, int64_t{0}); }

template <class Gemm, class Problem>
static void run(const Problem &p, const typename Gemm::GemmKernel::MainloopArguments &factors) {
  const typename Gemm::Arguments arguments{
      cutlass::gemm::GemmUniversalMode::kGemm,
      {p.m, p.n, p.k, 1},
      factors,
      {{1.0f, 0.0f}, nullptr, rows_of(p.n), p.d, rows_of(p.n)}};
  EXPECT(Gemm::can_implement(arguments) == cutlass::Status::kSuccess);
  void *workspace = device_array<char>(Gemm::get_workspace_size(arguments));
  EXPECT(Gemm().run(arguments, workspace) == cutlass::Status::kSuccess);
  p.check();
}

template <int kBlocks, class Tile, class Cluster>
static void dense() {
  using Built = Kernel<cutlass::arch::OpClassTensorOp, cutlass::half_t, 8, Tile, Cluster>;
  static_assert(cute::size(typename Built::Mainloop::AtomThrShapeMNK{}) == kBlocks);
  const GemmProblem p;
  run<typename Built::Gemm>(p, {p.a, rows_of(p.k), p.b, rows_of(p.k)});
}

// Each block of 16 elements has a scale of 1/2, 1 or 2, in the layout that CUTLASS asks for.
struct ScaledProblem {
  static constexpr int m = 248, n = 264, k = 1056;
  float *d = device_array<float>(m * n);

  static float scale(int row, int step, int seed) {
    return 0.5f * (1 << (row * seed + step / 16) % 3);
  }

  static float value(int row, int step, int seed) {
    return GemmProblem::element(row, step, seed) * scale(row, step, seed);
  }

  static cutlass::float_e2m1_t *elements(int rows, int seed) {
    std::vector<uint8_t> host(rows * k / 2);
    for (int i = 0; i < rows * k; i++)
      host[i / 2] |= cutlass::float_e2m1_t(GemmProblem::element(i / k, i % k, seed)).raw()
                     << i % 2 * 4;
    return reinterpret_cast<cutlass::float_e2m1_t *>(on_device(host));
  }

  template <class Layout>
  static cutlass::float_ue4m3_t *scales(Layout layout, int rows, int seed) {
    std::vector<cutlass::float_ue4m3_t> host(cute::cosize(layout), cutlass::float_ue4m3_t(0));
    for (int i = 0; i < rows * k; i++)
      host[layout(i / k, i % k, 0)] = cutlass::float_ue4m3_t(scale(i / k, i % k, seed));
    return on_device(host);
  }

  void check() const { expect_product(d, m, n, k, value); }
};

static void scaled() {
  using Built =
      Kernel<cutlass::arch::OpClassBlockScaledTensorOp, cutlass::nv_float4_t<cutlass::float_e2m1_t>,
             32, Shape<Int<256>, Int<128>, Int<256>>, Shape<_2, _1, _1>>;
  using Layouts = Built::Mainloop::Sm1xxBlkScaledConfig;
  const ScaledProblem p;
  const auto a_layout = Layouts::tile_atom_to_shape_SFA(cute::make_shape(p.m, p.n, p.k, 1));
  const auto b_layout = Layouts::tile_atom_to_shape_SFB(cute::make_shape(p.m, p.n, p.k, 1));
  run<Built::Gemm>(p, {p.elements(p.m, 1), rows_of(p.k), p.elements(p.n, 2), rows_of(p.k),
                       p.scales(a_layout, p.m, 1), a_layout, p.scales(b_layout, p.n, 2), b_layout});
}

int main() {
  dense<1, Shape<Int<64>, Int<64>, Int<64>>, Shape<_1, _1, _1>>();
  dense<2, Shape<Int<256>, Int<32>, Int<64>>, Shape<_2, _2, _1>>();
  scaled();
}
