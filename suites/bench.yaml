# The shapes behind the speed targets in scripts/bundled/targets.tsv. Within an op, those that
# matter most come first, since a run against the clock may not reach the last.
name: bench
cc: ["9.0"]
sweeps:
  # 16,384 tokens and 2,048 channels in all, as in FlashAttention's benchmarks.
  - op: prefill
    gpu_only: true
    causal: [false, true]
    each:
      - {batch: 2, q_len: 8192, q_heads: 16, head_dim: 128}
      - {batch: 2, q_len: 8192, q_heads: 32, head_dim: 64}
      - {batch: 2, q_len: 8192, q_heads: 8, head_dim: 256}
      - {batch: 8, q_len: 2048, q_heads: 16, head_dim: 128}
      - {batch: 8, q_len: 2048, q_heads: 32, head_dim: 64}
      - {batch: 8, q_len: 2048, q_heads: 8, head_dim: 256}
      - {batch: 1, q_len: 16384, q_heads: 16, head_dim: 128}
      - {batch: 1, q_len: 16384, q_heads: 32, head_dim: 64}
      - {batch: 1, q_len: 16384, q_heads: 8, head_dim: 256}
      - {batch: 4, q_len: 4096, q_heads: 16, head_dim: 128}
      - {batch: 4, q_len: 4096, q_heads: 32, head_dim: 64}
      - {batch: 4, q_len: 4096, q_heads: 8, head_dim: 256}

  # Short queries with long keys, a softcap, and the other shapes whose counters docs/kernels.md
  # compares with FlashAttention's. Their seed keeps them out of the targets.
  - op: prefill
    gpu_only: true
    seed: 1
    head_dim: 128
    each:
      - {q_heads: 32, kv_heads: 4, q_len: 16, kv_len: [4096, 65536]}
      - {batch: 2, q_len: 8192, q_heads: 16, softcap: 30}
      - {q_heads: 2, q_len: 2048, softcap: 30}
      - {q_heads: 2, q_len: 2048, causal: [false, true]}

  # Fewer, since the host first computes each forward pass in float64.
  - op: prefill_backward
    gpu_only: true
    dtype: bf16
    causal: [false, true]
    each:
      - {batch: 4, q_len: 4096, q_heads: 16, head_dim: 128}
      - {batch: 4, q_len: 4096, q_heads: 32, head_dim: 64}
      - {batch: 4, q_len: 4096, q_heads: 8, head_dim: 256}
      - {batch: 2, q_len: 8192, q_heads: 16, head_dim: 128}

  - op: decode
    gpu_only: true
    batch: 64
    q_heads: 32
    kv_heads: 4
    head_dim: 128
    kv_len: [4096, 8192, 16384]

  # Cases like those of prefill and decode above, and then a mixed batch, which has no target.
  - op: paged_prefill
    gpu_only: true
    head_dim: 128
    each:
      - {batch: 2, q_len: 8192, q_heads: 16}
      - {batch: 64, q_len: 1, q_heads: 32, kv_heads: 4, kv_len: [4096, 8192, 16384]}
      - {batch: 8, q_len: 2048, q_heads: 16}
      - {batch: 32, q_len: 512, q_heads: 32, kv_heads: 4, kv_len: 4096, ragged: true}

  - op: mla_decode
    gpu_only: true
    dtype: bf16
    batch: 128
    each:
      - {kv_len: 4096, q_heads: 16}
      - {kv_len: 4096, q_heads: 128, q_len: 2}
      - {kv_len: 8192, q_heads: 16}
      - {kv_len: 8192, q_heads: 128, q_len: 2}
      - {kv_len: 4096, q_heads: 16, ragged: true}
      - {kv_len: 1024, q_heads: 128, batch: 66}

  # DeepSeek-V3.2's decode with one draft token, and a chunk of its prefill.
  - op: sparse_mla
    gpu_only: true
    dtype: bf16
    q_heads: 128
    kv_len: 8192
    topk: 2048
    each:
      - {batch: 128, q_len: 2, kv_dtype: packed}
      - {q_len: 512}

  # The layers of Mamba-2 2.7B, and of a model with eight groups.
  - op: [ssd_scan, ssd_backward]
    gpu_only: true
    dtype: bf16
    head_dim: 64
    state_dim: 128
    each:
      - {batch: 4, seq_len: 2048, heads: 80}
      - {batch: 1, seq_len: 8192, heads: 128, groups: 8}

  - op: ssm_step
    gpu_only: true
    dtype: bf16
    head_dim: 64
    state_dim: 128
    each:
      - {batch: 128, heads: 80}
      - {batch: 64, heads: 128, groups: 8}

  # The layers of Qwen3-Next, and of Kimi Linear, which has a gate for each channel.
  - op: delta_scan
    gpu_only: true
    dtype: bf16
    head_dim: 128
    heads: 32
    each:
      - {batch: 4, seq_len: 2048, key_heads: 16}
      - {batch: 1, seq_len: 8192, key_heads: 16}
      - {batch: 4, seq_len: 2048, channel_gate: true}

  - op: delta_step
    gpu_only: true
    dtype: bf16
    head_dim: 128
    heads: 32
    batch: 128
    each: [{key_heads: 16}, {channel_gate: true}]
