# For `headroom tune`: each tuned size at shapes that fill a large card, and are quick to generate.
name: tune
sweeps:
  - op: prefill
    gpu_only: true
    q_len: 4096
    causal: [false, true]
    each:
      - {head_dim: 64, q_heads: 32}
      - {head_dim: 128, q_heads: 16, batch: 2}
      - {head_dim: 256, q_heads: 8, batch: 2}
  - {op: decode, gpu_only: true, batch: 32, q_heads: 32, kv_heads: 4, kv_len: 4096, head_dim: [64, 128]}
  - op: paged_prefill
    gpu_only: true
    q_heads: 32
    kv_heads: 4
    head_dim: 128
    kv_len: 4096
    each: [{batch: 2, q_len: 2048}, {batch: 32, q_len: 1}]
  - op: mla_decode
    gpu_only: true
    batch: 64
    kv_len: 4096
    each: [{q_heads: 16}, {q_heads: 128, q_len: 2}]
  - {op: sparse_mla, gpu_only: true, batch: 128, q_heads: 128, kv_len: 4096, topk: 2048}
