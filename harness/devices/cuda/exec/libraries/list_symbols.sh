#!/bin/sh
# Usage: list_symbols.sh cuda_runtime_api.h cuda.h cudaTypedefs.h.
# Prints C that defines every call they declare, and lists the versions of the driver's.
set -eu
versions=$(sed -nE 's/.*\*PFN_(cu[A-Za-z0-9]+)_v([0-9]+)\).*/\1 \2/p' "$3" | sort -u)
twins=$(sed -nE 's/.*__CUDA(RT)?_API_PTSZ\((cu\w+)\).*/\2 \2_ptsz/p
s/.*__CUDA(RT)?_API_PTDS\((cu\w+)\).*/\2 \2_ptds/p' "$1" "$2" | sort -u)

echo '#include "harness/devices/cuda/exec/libraries/symbols.h"'
{
  grep -ohE 'CUDA(RT)?API +cu[A-Za-z0-9_]+' "$1" "$2" | sed 's/.* //'
  grep -ohE '\bcu[A-Z][A-Za-z0-9]*_v[0-9]\b' "$2"
  echo "$versions" | awk '{ print $1 (++seen[$1] > 1 ? "_v" seen[$1] : "") }'
} | grep -v '_pt[sd][sz]$' | sort -u | sed 's/.*/FALLBACK(&)/'
echo "$twins" | sed -E 's/(.*) (.*)/PER_THREAD(\1, \2)/'
echo 'PER_THREAD(__cudaLaunchKernel, __cudaLaunchKernel_ptsz)'

echo 'const symbol_version symbol_versions[] = {'
echo "$versions" | sed -E 's/(.*) (.*)/{"\1", \2},/'
echo '{0}};'
