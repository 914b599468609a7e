#!/usr/bin/env bash
# Builds one project with make and with CMake, each with the static runtime and no PTX. Then builds
# it again as `headroom exec` advises, after which it must pass. Needs scripts/setup --ci.
# Usage: tests/projects/advice.sh [HEADROOM], by default the one in bazel-bin.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$(readlink -f "$0")")/../../scripts/tools.sh"
headroom=$(readlink -f "${1:-$root/bazel-bin/harness/headroom}")
CUDACXX=$(find_cuda)/bin/nvcc
export CUDACXX
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

with_make() { make -s -f "$root/tests/projects/Makefile"; }
with_cmake() { cmake "$root/tests/projects" "$@" >/dev/null && make -s >/dev/null; }
execute() { "$headroom" exec --device sim:8.6 -- ./program linked; }

for build in with_make with_cmake; do (
  mkdir -p "$scratch/$build/first" "$scratch/$build/second"
  cd "$scratch/$build/first"
  "$build"
  code=0
  advice=$(execute 2>&1) || code=$?
  echo "$advice"
  [ "$code" = 3 ]
  cd ../second
  eval "$(grep '^  export ' <<<"$advice")"
  "$build" "$(grep -o -- '-DCMAKE.*' <<<"$advice")"
  execute
); done
