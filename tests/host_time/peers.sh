#!/usr/bin/env bash
# Times the bundle's step "peers prefill" at full size, against a stand-in H100 that does no work.
# Arguments go to scripts/peers.py.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$(readlink -f "$0")")/../../scripts/tools.sh"
cd "$root"

scripts/setup --torch
scripts/bazelw build --show_result=0 //tests/host_time:{headroom,libheadroom.so.1} //tests/standin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
install -D -t "$scratch/harness" bazel-bin/tests/host_time/headroom
install -D -t "$scratch/harness/run/library" bazel-bin/tests/host_time/libheadroom.so.1
printf '%s\n' 'import sys' 'if sys.argv[0] == "-c": import idle_torch' >"$scratch/sitecustomize.py"

export LD_LIBRARY_PATH=$PWD/bazel-bin/tests/standin/lib CUDA_VISIBLE_DEVICES=0
export STANDIN_IDLE=1 STANDIN_CARDS=9.0 STANDIN_MULTIPROCESSORS=132 STANDIN_MEMORY_MIB=81559
export HEADROOM_BAZEL_BIN=$scratch PYTHONPATH=$scratch:$PWD/tests/host_time
unset PYTHONDONTWRITEBYTECODE # or each process compiles PyTorch anew

TIMEFORMAT='Host time: %0R s, on '$(nproc)' cores (%0U s user, %0S s system)'
# A worker sets OMP_NUM_THREADS itself, but here PyTorch is imported before it can.
time OMP_NUM_THREADS=1 "$tools/python-old/bin/python" scripts/peers.py \
  --headroom "$scratch/harness/headroom" --db "$scratch/results.db" --min-time 0.1 --max-time 0.5 \
  --kernel torch_cudnn,torch_flash suites/bench.yaml op=prefill "$@"
