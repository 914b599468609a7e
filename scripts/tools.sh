# shellcheck shell=bash
# Sourced by the other scripts: where the checkout and the installed tools are.
root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
tools=${HEADROOM_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/headroom}

have() { command -v "$1" >/dev/null; }

has_header() { [ -f "$1/include/$2" ] || [ -f "$1/targets/x86_64-linux/include/$2" ]; }

# Prints the places where a toolkit may be, in the order in which they are tried.
cuda_homes() {
  [ -z "${CUDA_HOME:-}" ] || echo "$CUDA_HOME"
  if have nvcc; then
    # The nvcc on PATH may be a wrapper script, so ask it where it really is.
    nvcc --dryrun -ptx x.cu 2>&1 | sed -n 's|^#\$ _HERE_=\(.*\)/bin$|\1|p' | head -n 1 || true
  fi
  printf '%s\n' /usr/local/cuda "$tools/cuda"
}

# Prints a toolkit's release, such as 13.0, or nothing.
cuda_release() { "$1/bin/nvcc" --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p' || true; }

# `exec` implements CUDA 13's runtime, and does not compile against older headers.
oldest_cuda=13

# Prints the first toolkit that is new enough and has the cuBLAS headers.
find_cuda() {
  local home release
  while read -r home; do
    release=$(cuda_release "$home")
    if [ -n "$release" ] && [ "${release%%.*}" -ge "$oldest_cuda" ] && has_header "$home" cublas_v2.h; then
      echo "$home"
      return 0
    fi
  done <<<"$(cuda_homes)"
  return 1
}

name_old_cuda() {
  local home release
  cuda_homes | sort -u | while read -r home; do
    release=$(cuda_release "$home")
    if [ -n "$release" ] && [ "${release%%.*}" -lt "$oldest_cuda" ]; then
      echo "CUDA $release in $home is too old: Headroom needs $oldest_cuda or later." >&2
    fi
  done
}

# Prints the Bazel on PATH if it is, or can fetch, the version that the build needs.
find_bazel() {
  if have bazel && [ "$(cd "$root" && bazel --version 2>/dev/null)" = "bazel $(cat "$root/.bazelversion")" ]; then
    command -v bazel
  else
    command -v bazelisk
  fi
}

# Fills a folder with the notices that the licences of the static binary's libraries ask for.
install_notices() {
  local notice
  for notice in /usr/share/doc/lib{csv,json-c,lz4,openblas,popt,sqlite3,yaml,zstd}-dev/copyright; do
    [ ! -f "$notice" ] || install -D -m 644 "$notice" "$1/$(basename "${notice%/*}")"
  done
  notice=/usr/share/common-licenses/LGPL-2.1
  [ ! -f "$notice" ] || install -D -m 644 -t "$1" "$notice"
  install -D -m 644 "$root/scripts/package/notices.txt" "$1/README"
}
