#!/usr/bin/env bash
# Checks the machine code of the Hopper and Blackwell kernels. Every entry uses TMA loads, setmaxnreg
# and no local memory; on Hopper HGMMA, and on Blackwell UTCHMMA with loads and stores of tensor
# memory. Sparse MLA gathers without TMA. ptxas had nothing to say about wgmma or setmaxnreg.
# Arguments go to Bazel, such as --config=tune. Needs `scripts/setup --ci`.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$(readlink -f "$0")")/../../scripts/tools.sh"
cd "$root"
PATH=$tools/disassembler/bin:$PATH

images=(
  //kernels/paged_prefill:paged_wgmma_images_files
  //kernels/prefill:prefill_wgmma_images_files
  //kernels/prefill/tcgen05:prefill_tcgen05_images_files
  //kernels/prefill_backward:prefill_backward_wgmma_images_files
  //kernels/mla:mla_wgmma_images_files
  //kernels/sparse_mla:sparse_mla_wgmma_images_files
)
./scripts/bazelw build "$@" "${images[@]}"
cubins=$(./scripts/bazelw cquery "$@" --output=files "set(${images[*]})" | grep '\.cubin$')

status=0
for cubin in $cubins; do
  # C75xx are the notes on serialized wgmma, injected fences and ignored setmaxnreg.
  if grep -E 'C75[0-9][0-9]|warning' "${cubin%.cubin}.txt"; then status=1; fi
  cuobjdump -sass "$cubin" | awk -v module="$(basename "$cubin" .cubin)" '
    BEGIN { blackwell = module ~ /sm_100/; product = blackwell ? "UTCHMMA" : "HGMMA" }
    /Function :/ { entries[++count] = $3 }
    $0 ~ product { products[count]++ }
    /LDTM/ { loads[count]++ }
    /STTM/ { stores[count]++ }
    /UTMALDG/ { tma[count]++ }
    /USETMAXREG/ { setmaxnreg[count]++ }
    /[ \t](LDL|STL)[ .]/ { spills[count]++ }
    END {
      for (i = 1; i <= count; i++) {
        good = products[i] && (tma[i] || entries[i] ~ /^sparse/) && setmaxnreg[i] >= 2 && !spills[i]
        if (blackwell) good = good && loads[i] && stores[i]
        tensor = blackwell ? sprintf(" %d LDTM, %d STTM,", loads[i], stores[i]) : ""
        printf "%s %s %s: %d %s,%s %d TMA loads, %d setmaxnreg, %d local accesses\n",
          good ? "ok  " : "FAIL", entries[i], module, products[i], product, tensor, tma[i],
          setmaxnreg[i], spills[i]
        failed += !good
      }
      exit failed || !count
    }' || status=1
done
exit "$status"
