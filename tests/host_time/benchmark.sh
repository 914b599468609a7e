#!/usr/bin/env bash
# Times the whole bundle, at full size, against a stand-in H100 that computes nothing.
# usage: [HEADROOM_SHARED=FOLDER] tests/host_time/benchmark.sh
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

scripts/bazelw build --show_result=0 //tests/host_time:headroom //tests/standin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r scripts/bundled/{run,steps.sh,targets.tsv} suites bazel-bin/tests/host_time/headroom "$scratch"
echo benchmark >"$scratch/COMMIT"

export LD_LIBRARY_PATH=$PWD/bazel-bin/tests/standin/lib CUDA_VISIBLE_DEVICES=0
export STANDIN_IDLE=1 STANDIN_CARDS=9.0 STANDIN_MULTIPROCESSORS=132 STANDIN_MEMORY_MIB=81559
# The peers and compute-sanitizer need a real driver. The sustained load is the card's time.
export HEADROOM_PYTHON=false HEADROOM_SANITIZER=none HEADROOM_QUALIFY="--duration 1"
export HEADROOM_SECONDS=100000

TIMEFORMAT='Host time: %0R s, on '$(nproc)' cores (%0U s user, %0S s system)'
time "$scratch/run" "$scratch/out" | grep -E '^ *[0-9]+ s ' || true

# The other steps compare a card's answers themselves, so they fail here after doing their work.
if grep -E '^ *[0-9]+ s +(check|bench|graph|known|golden)' "$scratch/out/summary.txt" | grep -v ' passed$'; then
  tail -n 100 "$scratch/out/log.txt"
  echo "Those steps did not do all their work, so the time is too low." >&2
  exit 1
fi
