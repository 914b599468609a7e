# Every op across head dims, KV-head counts and architectures, in seconds.
name: smoke
cc: ["7.5", "8.0", "8.6", "9.0", "12.0"]
sweeps:
  - op: prefill
    head_dim: [64, 128, 256]
    q_heads: 4
    kv_heads: [1, 2, 4]
    q_len: 150
    inputs: edges
  - op: prefill
    q_heads: 4
    kv_heads: 2
    head_dim: 128
    each:
      - {batch: 5, ragged: true, q_len: 70, kv_len: 140, layout: padded}
      - {causal: false, q_len: 33, kv_len: 200, inputs: sweep}
      - {head_dim: 64, q_len: 20, kv_len: 700, inputs: flat, tp: 2}
      - {head_dim: 64, q_len: 130, window: 40, softcap: 8, alibi: true, sinks: true}
  # Small forms of the shapes whose counters docs/kernels.md compares with FlashAttention's.
  - op: prefill
    q_heads: 1
    each:
      - {q_heads: 4, kv_heads: 1, q_len: 16, kv_len: 1024, sinks: true, inputs: sweep}
      - {q_len: 256, softcap: 30}
  - {op: prefill, overridable: true, q_heads: 1, q_len: 264, kv_len: 520, causal: false, scale: 2}
  - op: prefill_backward
    q_len: 20
    kv_len: 60
    inputs: edges
    each:
      - {head_dim: [64, 128], q_heads: 2, kv_heads: [1, 2]}
      - {head_dim: 256, q_heads: 1}
  - op: decode
    head_dim: [64, 128, 256]
    q_heads: 4
    kv_heads: [1, 2, 4]
    batch: 2
    ragged: true
    kv_len: 257
    inputs: edges
  - op: decode
    q_heads: 14
    kv_heads: 2
    head_dim: 128
    each:
      - {q_len: 3, kv_len: 600, splits: 3, inputs: sweep}
      - {batch: 4, ragged: true, kv_dtype: e4m3, page_size: 1, window: 100, sinks: true}
      - {kv_len: 40, kv_dtype: e5m2}
  - op: paged_prefill
    q_heads: 3
    kv_heads: 1
    batch: 3
    ragged: true
    q_len: 12
    kv_len: 80
    inputs: edges
    each:
      - {q_len: 45, kv_len: 150, splits: 2, sinks: true, page_size: 5}
      - {head_dim: 128, chunk: 37, kv_dtype: e4m3}
      - {tree: true}
  - op: mla_decode
    q_heads: 16
    inputs: edges
    each:
      - {kv_len: 130}
      - {kv_len: 270, batch: 2, ragged: true}
  - op: sparse_mla
    overridable: true
    q_heads: 16
    each:
      - {kv_len: 50, topk: 70, sinks: true, splits: 2}
      - {q_len: 2, kv_len: 36, topk: 40, scale: 4, inputs: edges, splits: 1}
  - op: ssd_scan
    heads: 2
    each:
      - {head_dim: [64, 128], state_dim: 128, seq_len: 70, inputs: edges, z: true}
      - {head_dim: 512, heads: 1, state_dim: 16, seq_len: 40, inputs: flat}
      - {head_dim: 24, heads: 4, groups: 2, batch: 4, ragged: true, seq_len: 40, initial_state: true, tp: 4}
      - {head_dim: 16, heads: 1, state_dim: 16, seq_len: 520, initial_state: true, inputs: sweep}
  - op: ssm_step
    batch: 2
    groups: 2
    z: true
    each:
      - {head_dim: [64, 256], state_dim: 128}
      - {head_dim: 24, state_dim: 40, layout: padded, inputs: edges}
  - op: ssd_backward
    head_dim: 16
    state_dim: 16
    heads: 1
    each:
      - {head_dim: 72, state_dim: 72, seq_len: 70, inputs: edges, z: true}
      - {head_dim: 512, seq_len: 9, inputs: flat}
      - {heads: 6, groups: 2, seq_len: 9, initial_state: true}
      - {heads: 2, tp: 2, batch: 4, ragged: true, seq_len: 9, initial_state: true, dfinal_state: true}
      - {seq_len: 200, inputs: sweep, initial_state: true, dfinal_state: true}

  # Mistakes that ordinary shapes forgive. Each row has one feature, at both usual head dims, so
  # that a kernel which refuses another feature still meets it.
  - op: prefill
    overridable: true
    head_dim: [64, 128]
    q_heads: 2
    q_len: 64
    each:
      - {scale: 16, q_heads: 4}  # exp overflows and underflows, unless the maximum is taken off
      - {scale: 4, q_heads: 1, q_len: 128}  # for kernels that take only whole tiles
      - {scale: 4, q_heads: 1, causal: false, batch: 2}
      - {layout: padded}
      - {q_heads: 24, kv_heads: 2, q_len: 8, kv_len: 24}
      - {q_heads: 1, kv_len: 20}  # the first queries see no key
      - {q_heads: 1, batch: 3, ragged: true, q_len: 24, kv_len: 40}
      - {q_len: 16, kv_len: 80, window: 24, inputs: edges}
      - {q_len: 16, kv_len: 80, softcap: 4}
      - {q_len: 16, kv_len: 80, alibi: true}
      - {q_len: 16, kv_len: 80, sinks: true}
      - {q_heads: 1, q_len: 2, kv_len: 700, inputs: flat}
      - {q_heads: 1, head_dim: 80}
      - {q_heads: 1, head_dim: 128, v_dim: 64}
  - op: prefill_backward
    overridable: true
    q_heads: 1
    q_len: 20
    each:
      - {q_len: 130, inputs: edges}
      - {q_heads: 6, kv_heads: 2, layout: padded}
      - {q_len: 40, kv_len: 20}  # the first queries see no key
      - {batch: 3, ragged: true}
      - {causal: false, inputs: offset}
      - {kv_len: 80, window: 24, inputs: edges}
      - {softcap: 30, inputs: offset}
      - {alibi: true, q_heads: 2, q_len: 8, kv_len: 20, causal: [true, false]}
      - {sinks: true, q_heads: 2, batch: 2, q_len: 70, kv_len: 8, causal: false}
      - {sinks: true}
      - {head_dim: 40, v_dim: 56, scale: 0.5}
  - op: decode
    overridable: true
    head_dim: [64, 128]
    q_heads: 2
    kv_len: 80
    each:
      - {scale: 16, batch: 2, page_size: [16, 256]}
      - {scale: 16, splits: 2, kv_len: 300}
      - {layout: padded, batch: 2}
      - {q_heads: 24, kv_heads: 2}
      - {q_len: 3, inputs: edges}
      - {batch: 4, ragged: true}
      - {window: 24, inputs: edges, q_heads: 4}  # each head aims at one edge
      - {softcap: 4}
      - {alibi: true}
      - {sinks: true}
      - {kv_dtype: e4m3}
      - {q_heads: 1, kv_len: 700, inputs: flat}
  - op: mla_decode
    overridable: true
    q_heads: 16
    kv_len: 70
    each:
      - {scale: 4, batch: 2}  # no model's scale is 1/sqrt(576)
      - {q_len: 2, inputs: edges}
      - {batch: 4, ragged: true}
  - op: paged_prefill
    overridable: true
    q_heads: 1
    q_len: 3
    kv_len: 40
    each:
      - {scale: 16, q_heads: 6, kv_heads: 2, layout: padded}
      - {batch: 7, ragged: true, kv_len: 20}  # one has keys and no query
      - {causal: false}
      - {window: 24, inputs: edges, q_heads: 2}
      - {softcap: 4}
      - {alibi: true}
      - {tree: true, q_len: 70, kv_len: 75}  # a row of the mask passes 64 bits
  - op: sparse_mla
    overridable: true
    q_heads: 16
    kv_len: 8
    topk: 8
    each:
      - {scale: 4, page_size: 3}
      - {q_len: 3, kv_len: 2, topk: 66, inputs: edges, splits: 1}  # a row of -1, and one that starts with 64
      - {softcap: 4}
      - {kv_dtype: e4m3}
  - op: [ssd_scan, ssm_step]
    overridable: true
    heads: 2
    state_dim: 128
    seq_len: 12
    each:
      - {heads: 6, groups: 2}
      - {batch: 3, initial_state: true}
      - {batch: 3, layout: padded}
      - {dt_softplus: false}
      - {d_skip: false, dt_bias: false}
  - op: ssd_scan
    overridable: true
    heads: 1
    state_dim: 128
    each:
      - {batch: 4, ragged: true, seq_len: 20}
      - {seq_len: 300, inputs: sweep}  # more than one chunk of 256
      - {seq_len: 64, inputs: flat}
  - op: ssd_backward
    overridable: true
    heads: 1
    state_dim: 128
    seq_len: 12
    each:
      - {z: true}
      - {batch: 2, layout: padded, dt_softplus: false, d_skip: false, dt_bias: false}

  # Offsets that 32 bits do not hold. Each pool's last page starts at or past element 2^32.
  - overridable: true
    gpu_memory_gb: 44
    each:
      - {op: prefill, head_dim: [64, 128], q_heads: 2, q_len: 64, layout: spread}
      - {op: decode, head_dim: 64, q_heads: 2, kv_len: 80, pool_pages: 2097153}
      - {op: decode, head_dim: 128, q_heads: 2, kv_len: 80, pool_pages: 1048577}
      - {op: paged_prefill, q_heads: 2, q_len: 3, kv_len: 40, pool_pages: 2097153}
      - {op: mla_decode, q_heads: 16, kv_len: 70, pool_pages: 116510}
      - {op: sparse_mla, q_heads: 16, kv_len: 20, topk: 32, pool_pages: 116510}
      - {op: ssd_scan, heads: 2, state_dim: 128, seq_len: 12, batch: 3, layout: spread}
      - {op: ssm_step, heads: 2, state_dim: 128, batch: 3, layout: spread}

  # The gated delta rule.
  - op: delta_scan
    overridable: true
    heads: 1
    head_dim: 32
    each:
      - {head_dim: 128, v_dim: 72, seq_len: 35, inputs: edges}
      - {heads: 4, key_heads: 2, v_dim: 16, batch: 4, ragged: true, seq_len: 20, initial_state: true, layout: padded}
      - {seq_len: 70, inputs: [sweep, repeated_keys], qk_l2norm: false, scale: 0.5}
      - {seq_len: 35, inputs: strong_decay, channel_gate: [false, true], initial_state: true}
      - {seq_len: 20, inputs: tiny_norms, heads: 2, tp: 2}
      - {v_dim: 16, batch: 4, ragged: true, seq_len: 9}  # each state starts as zeros
      - {v_dim: 16, batch: 2, seq_len: 66, inputs: sweep, initial_state: true, channel_gate: true}
      - {v_dim: 16, seq_len: 260, inputs: flat}  # more than one chunk of 256
      - {head_dim: 128, v_dim: 16, seq_len: 5, channel_gate: true}
  - op: delta_step
    overridable: true
    heads: 4
    key_heads: 2
    batch: 2
    each:
      - {head_dim: 128, heads: 2, batch: 1}
      - {head_dim: 128, v_dim: 16, heads: 2, batch: 1, channel_gate: true}
      - {head_dim: 24, v_dim: 40, layout: padded, channel_gate: true, inputs: strong_decay}
      - {head_dim: 16, batch: 4, inputs: tiny_norms, qk_l2norm: [true, false], scale: 0.5}
