#!/usr/bin/env bash
# Runs programs that use Thrust, CUB, CUTLASS and NVRTC on the simulator. Needs scripts/setup --ci.
# Usage: tests/exec/libraries.sh [HEADROOM], by default the one in bazel-bin.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$(readlink -f "$0")")/../../scripts/tools.sh"
headroom=${1:-$root/bazel-bin/harness/headroom}
cuda=$(find_cuda)
nvcc=$cuda/bin/nvcc
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A program's name, the devices, and nvcc's flags.
check() {
  "$nvcc" -cudart shared "$root/tests/exec/$1.cu" "${@:3}" -o "$scratch/$1"
  "$headroom" exec --device "$2" -- "$scratch/$1"
}

cutlass=(-I"$tools/cutlass/include" --expt-relaxed-constexpr -DNDEBUG)
check cutlass_sm100 sim:10.0 "${cutlass[@]}" -gencode arch=compute_100a,code=compute_100a -lcuda &
blackwell=$!
check cutlass_sm90 sim:9.0 "${cutlass[@]}" -arch=sm_90a -lcuda
check cutlass_sm80 sim:8.0,sim:8.6 "${cutlass[@]}" -arch=sm_80
check thrust_cub sim:7.5,sim:9.0
check nvrtc sim:8.6 -lcuda -Xlinker "-l:libnvrtc.so.13,-rpath,$cuda/lib64:$cuda/lib"
wait "$blackwell"
