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
  - op: mla_decode
    q_heads: 16
    kv_len: 130
    inputs: edges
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
