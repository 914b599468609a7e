# What `qualify` checks against the CPU. It is built into the binary.
# The first sweeps are small enough to simulate. The rest give every multiprocessor work.
name: qualify
cc: ["8.0"]
sweeps:
  - {op: prefill, dtype: [f16, bf16], q_heads: 2, kv_heads: 1, q_len: 150}
  - {op: decode, batch: 2, ragged: true, q_heads: 4, kv_heads: 2, kv_len: 257}
  - {op: mla_decode, q_heads: 16, kv_len: 130}
  - {op: ssd_scan, heads: 2, seq_len: 150}
  - {op: ssm_step, batch: 2}
  - op: prefill
    gpu_only: true
    batch: 5
    q_heads: 32
    kv_heads: 8
    q_len: 256
    each: [{head_dim: 64, dtype: f16}, {head_dim: 128, dtype: bf16}]
  - op: decode
    gpu_only: true
    batch: 40
    q_heads: 32
    kv_heads: 8
    head_dim: 128
    kv_len: 256
    kv_dtype: [f16, e4m3]
  - {op: mla_decode, gpu_only: true, batch: 80, q_heads: 64, kv_len: 128}
  - {op: ssd_scan, gpu_only: true, batch: 5, heads: 32, seq_len: 256}
  - {op: ssm_step, gpu_only: true, batch: 16, heads: 32, state_dim: 128}
