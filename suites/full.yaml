# The whole matrix. It takes some minutes on two cores.
name: full
sweeps:
  # Every compiled size and some that pad to one, against KV heads, in both dtypes.
  - op: prefill
    dtype: [f16, bf16]
    head_dim: [32, 64, 80, 128, 256, 512]
    q_heads: 4
    kv_heads: [1, 2, 4]
    q_len: 130
    inputs: edges
  - op: decode
    dtype: [f16, bf16]
    head_dim: [32, 64, 80, 128, 256, 512]
    q_heads: 4
    kv_heads: [1, 2, 4]
    batch: 2
    ragged: true
    kv_len: 257
    inputs: edges

  # The four input patterns, over several tiles.
  - op: prefill
    dtype: [f16, bf16]
    head_dim: [64, 128]
    q_heads: 2
    kv_heads: 1
    q_len: 200
    kv_len: 333
    causal: [true, false]
    inputs: [normal, edges, sweep, flat]
  - op: [decode, mla_decode]
    dtype: [f16, bf16]
    q_heads: 8
    kv_heads: 1
    q_len: 2
    kv_len: 700
    splits: [1, 3]
    inputs: [normal, edges, sweep, flat]
  - op: [prefill, decode]
    q_heads: 1
    q_len: 4
    kv_len: 8192
    inputs: [sweep, flat]
  - {op: prefill, q_heads: 4, q_len: 2, kv_len: 4096, sinks: true}

  # Logits that leap from tile to tile by more than f16 can hold: a lazy rescale must not be late.
  - {op: prefill, q_heads: 1, q_len: 140, kv_len: 500, scale: 2}

  # Sums so long that the tensor cores' truncation outweighs all rounding.
  - q_heads: 1
    head_dim: 32
    q_len: 2
    each:
      - {op: prefill, kv_len: 262144, inputs: flat}
      - {op: prefill, kv_len: 131072, inputs: sweep}
      - {op: decode, kv_len: 524288, splits: 1, inputs: [flat, sweep]}

  # Lengths on each side of a tile's edge; more queries than keys, fewer, and none.
  - op: prefill
    q_heads: 2
    inputs: edges
    causal: [true, false]
    each:
      - {q_len: [1, 63, 64, 65, 127, 128, 129, 257]}
      - {q_len: 130, kv_len: [0, 1, 70]}
      - {q_len: [0, 1], kv_len: 193}
  - op: decode
    kv_len: [0, 1, 15, 16, 17, 127, 128, 129, 1025]
    inputs: edges

  # Options, alone and together.
  - op: [prefill, decode, mla_decode]
    q_heads: 4
    kv_heads: 1
    batch: 2
    ragged: true
    q_len: 5
    kv_len: 300
    inputs: [normal, edges]
    each: &options
      - {window: [1, 100]}
      - {softcap: 4}
      - {alibi: true}
      - {sinks: true}
      - {scale: 0.5}
      - {window: 64, softcap: 8, alibi: true, sinks: true}
  - op: prefill
    head_dim: 128
    q_heads: 2
    q_len: 260
    inputs: edges
    each: *options

  # Strides, ragged batches with empty sequences, and tensor-parallel shards.
  - op: [prefill, decode, mla_decode]
    q_heads: 4
    batch: 5
    ragged: true
    q_len: 3
    kv_len: 100
    each:
      - {layout: [packed, padded, head_major, fused, spread], sinks: [false, true]}
      - {tp: [2, 4], alibi: true}
  - op: prefill
    head_dim: [40, 128]
    q_heads: 4
    kv_heads: 2
    batch: 5
    ragged: true
    q_len: 140
    layout: [packed, padded, head_major, fused]
  - op: [prefill, decode]
    q_heads: 8
    q_len: 8
    kv_len: 70
    each:
      - {kv_heads: 1, tp: 8}
      - {kv_heads: 2, tp: 4}
      - {kv_heads: 8, tp: 2}
      - {head_dim: 192, v_dim: 128}
      - {head_dim: 64, v_dim: 256, q_heads: 2}
      - {head_dim: [8, 24, 264], q_heads: 2}

  # Pages, groups, splits and the e4m3 cache.
  - op: decode
    batch: 4
    ragged: true
    kv_len: 300
    inputs: edges
    q_heads: 4
    kv_heads: 2
    each:
      - {page_size: [1, 3, 16, 64, 256, 1000]}
      - {q_heads: [10, 14], q_len: [1, 4]}
      - {q_heads: 71, kv_heads: 1}
      - {splits: [1, 2, 7, 64], sinks: [false, true]}
      - {kv_dtype: e4m3, dtype: [f16, bf16], head_dim: [40, 128, 256], inputs: [normal, flat]}
      - {kv_dtype: e5m2, dtype: [f16, bf16], head_dim: [40, 128]}
      - {pool_pages: 100000}
  - op: mla_decode
    batch: 2
    ragged: true
    kv_len: 150
    inputs: edges
    each:
      - {q_heads: [1, 16, 17, 64, 128]}
      - {q_heads: 40, q_len: 2, dtype: bf16}
      - {batch: 9, kv_len: 400, sinks: true}
      - {page_size: [1, 16, 100]}
      - {splits: [1, 2, 9]}

  # The gradients of Mamba-2: whole and partial tiles of both dims.
  - op: ssd_backward
    heads: 1
    seq_len: 70
    inputs: edges
    z: true
    initial_state: true
    dfinal_state: true
    each:
      - {head_dim: [8, 64, 80], state_dim: [8, 128, 256], dtype: [f16, bf16]}
      - {head_dim: 512, state_dim: [16, 128]}
      - {head_dim: 16, state_dim: 16, seq_len: [0, 1, 16, 17, 63, 64, 65, 128, 129, 255, 257]}
  - {op: ssd_backward, heads: 1, seq_len: 200, dtype: [f16, bf16], inputs: [normal, edges, sweep, flat]}
  - {op: ssd_backward, heads: 1, head_dim: 16, state_dim: 16, seq_len: 2100, inputs: [sweep, flat]}
  - op: ssd_backward
    heads: 1
    head_dim: 24
    state_dim: 24
    seq_len: 20
    each:
      - {z: [false, true], d_skip: [false, true], dt_bias: [false, true], dt_softplus: [false, true]}
      - {initial_state: [false, true], dfinal_state: [false, true], batch: 4, ragged: true, seq_len: 70}
      - {heads: 6, groups: [1, 2, 3, 6]}
      - {heads: 4, groups: 2, batch: 2, z: true, initial_state: true, dfinal_state: true,
         layout: [padded, head_major, fused, spread, spread_far]}
      - {heads: 8, groups: [1, 2, 8], tp: [2, 8], z: true}

  # Mamba-2: every compiled state size, and some that pad to one, against head dims.
  - op: [ssd_scan, ssm_step]
    dtype: [f16, bf16]
    heads: 2
    seq_len: 70
    inputs: edges
    z: true
    initial_state: true
    each:
      - {head_dim: [16, 64, 80, 128], state_dim: [16, 40, 64, 128, 256]}
      - {head_dim: [256, 512, 1024], state_dim: [16, 128], heads: 1}
      - {head_dim: 1024, state_dim: 256, heads: 1, seq_len: 33}

  # The four input patterns, in one segment and in several.
  - op: [ssd_scan, ssm_step]
    dtype: [f16, bf16]
    heads: 2
    seq_len: [200, 700]
    inputs: [normal, edges, sweep, flat]
  - {op: ssd_scan, heads: 1, head_dim: 16, state_dim: 16, seq_len: 8192, inputs: [sweep, flat]}

  # Lengths on each side of a chunk's edge and of a segment's.
  - op: ssd_scan
    heads: 1
    state_dim: 32
    seq_len: [0, 1, 15, 16, 17, 31, 32, 33, 64, 65, 255, 256, 257, 511, 512, 513, 641, 1281]
    inputs: edges
    initial_state: [false, true]

  # Optional tensors, in every combination.
  - op: [ssd_scan, ssm_step]
    heads: 2
    head_dim: 32
    state_dim: 16
    seq_len: 40
    z: [false, true]
    d_skip: [false, true]
    dt_bias: [false, true]
    dt_softplus: [false, true]

  # Groups, strides, ragged batches with an empty sequence, and tensor-parallel shards.
  - op: [ssd_scan, ssm_step]
    head_dim: 24
    state_dim: 24
    batch: 4
    ragged: true
    seq_len: 50
    z: true
    initial_state: true
    each:
      - {heads: 6, groups: [1, 2, 3, 6]}
      - {heads: 6, groups: 3, layout: [padded, head_major, fused, spread]}
      - {heads: 8, groups: [1, 2, 8], tp: [2, 4, 8], batch: 2}
  - op: ssd_scan
    heads: 2
    groups: 2
    head_dim: 72
    state_dim: 24
    batch: 4
    ragged: true
    seq_len: 600
    inputs: sweep
    each:
      - {initial_state: [false, true]}
      - {initial_state: true, layout: [padded, head_major], seed: 1}

  # Logits so large that exp overflows and underflows, unless the maximum is taken off.
  - op: [prefill, decode]
    dtype: [f16, bf16]
    head_dim: [64, 128, 256]
    q_heads: 2
    batch: 2
    q_len: 70
    kv_len: 300
    scale: [4, 16]
    each:
      - {op: prefill, kv_len: 70, causal: [true, false]}
      - {op: decode, q_len: 1, splits: [0, 3]}
  - {op: mla_decode, dtype: [f16, bf16], q_heads: 16, kv_len: 300, scale: 4, splits: [0, 3]}
  - op: [prefill, decode, mla_decode]
    q_heads: 2
    q_len: 8
    kv_len: 100
    scale: 16
    each: [{sinks: true}, {softcap: 2}, {window: 1}]

  # Groups that neither divide a tile nor fill one, over several KV heads.
  - op: [prefill, decode]
    head_dim: [64, 128]
    q_len: [1, 3]
    kv_len: 70
    inputs: edges
    each:
      - {q_heads: 24, kv_heads: 2}
      - {q_heads: 96, kv_heads: 8, q_len: 1}
      - {q_heads: 36, kv_heads: 3, q_len: 3, batch: 2, ragged: true, alibi: true, sinks: true}
      - {q_heads: 40, kv_heads: 2}

  # Options where their usual companions are absent, and sequences with no key at all.
  - op: prefill
    q_heads: 2
    q_len: 20
    kv_len: [0, 10, 50]
    causal: [true, false]
    each: [{alibi: true}, {sinks: true}, {softcap: 4}]

  # Offsets past 2^31 and 2^32 elements, at which a signed and an unsigned 32-bit one wrap.
  - op: [prefill, decode, mla_decode, ssd_scan, ssm_step]
    heads: 2
    q_heads: 2
    batch: 4
    q_len: 5
    kv_len: 70
    seq_len: 20
    layout: [spread, spread_far]
  - op: decode
    q_heads: 2
    head_dim: 128
    kv_len: 70
    kv_dtype: [f16, e4m3]
    pool_pages: 1048577
  - {op: mla_decode, dtype: [f16, bf16], q_heads: [16, 128], kv_len: 130, pool_pages: 116510}

  # The backward kernels' own paths: short first tiles, a group of heads in one block and in
  # several, and the turns that blocks take at dq.
  - op: prefill_backward
    head_dim: 64
    each:
      - {q_len: 141, q_heads: 4, kv_heads: 2}
      - {q_len: 261, q_heads: 5, kv_heads: 1}
      - {q_len: 71, q_heads: 2, head_dim: 32, v_dim: 56, batch: 4, ragged: true, sinks: true}
      - {q_len: 72, q_heads: 2, kv_len: 60, softcap: 2, alibi: true}
      - {q_len: 73, q_heads: 4, causal: false, inputs: offset}
      - {q_len: 500, q_heads: 1, window: 290, deterministic: true, inputs: edges}

  # The gated delta rule: every compiled width, and some that pad to one, against widths of v.
  - op: [delta_scan, delta_step]
    dtype: [f16, bf16]
    heads: 1
    seq_len: 35
    channel_gate: [false, true]
    initial_state: true
    each:
      - {head_dim: [8, 32, 64, 72, 128], v_dim: [8, 72]}
      - {head_dim: [192, 256], v_dim: 256, seq_len: 17}

  # Its input patterns, over several chunks of any usual size.
  - op: [delta_scan, delta_step]
    heads: 2
    head_dim: 32
    v_dim: 16
    seq_len: 170
    inputs: [normal, edges, sweep, flat, strong_decay, repeated_keys, tiny_norms]
    channel_gate: [false, true]
    each: [{qk_l2norm: [true, false]}, {dtype: bf16, initial_state: true}]
  - {op: delta_scan, heads: 1, head_dim: 16, seq_len: 4096, inputs: [sweep, flat]}
  - {op: delta_scan, heads: 1, head_dim: 16, seq_len: [0, 1, 15, 16, 17, 63, 64, 65, 129], inputs: edges}

  # Its shared keys, strides, ragged batches with an empty sequence, and shards.
  - op: [delta_scan, delta_step]
    head_dim: 24
    batch: 4
    ragged: true
    seq_len: 20
    channel_gate: [false, true]
    initial_state: true
    each:
      - {heads: 6, key_heads: [1, 3]}
      - {heads: 2, layout: [padded, head_major, fused, spread, spread_far]}
      - {heads: 4, key_heads: [1, 4], tp: [2, 4], batch: 2}

  # Attention's backward pass: sizes, patterns, lengths, options, strides and shards.
  - op: prefill_backward
    dtype: [f16, bf16]
    head_dim: [32, 64, 80, 128, 256]
    q_heads: 4
    kv_heads: [1, 2, 4]
    q_len: 66
    kv_len: 130
    inputs: edges
  - op: prefill_backward
    dtype: [f16, bf16]
    head_dim: 128
    q_heads: 2
    kv_heads: 1
    q_len: 100
    kv_len: 270
    causal: [true, false]
    inputs: [normal, sweep, flat, offset]
  - op: prefill_backward
    q_heads: 1
    inputs: edges
    causal: [true, false]
    each:
      - {q_len: [1, 63, 64, 65, 127, 128, 129, 257]}
      - {q_len: 130, kv_len: [0, 1, 70]}
      - {q_len: [0, 1], kv_len: 193}
      - {q_len: 40, head_dim: [192, 72], v_dim: 128}
  - op: prefill_backward
    q_heads: 2
    q_len: 70
    kv_len: 200
    inputs: [normal, edges]
    each: *options
  - op: prefill_backward
    q_heads: 4
    kv_heads: 2
    batch: 5
    ragged: true
    q_len: 20
    kv_len: 50
    sinks: true
    each:
      - {layout: [packed, padded, head_major, fused, spread]}
      - {tp: [2, 4], alibi: true}
      - {kv_heads: 1, tp: 2, dtype: bf16, deterministic: true}
  - op: prefill_backward
    q_heads: 1
    head_dim: 32
    inputs: [flat, sweep]
    each: [{q_len: 2, kv_len: 8192}, {q_len: 8192, kv_len: 2, causal: false}]
  - {op: prefill_backward, q_heads: 2, q_len: 20, layout: spread_far, gpu_memory_gb: 96}

  # Sparse MLA: every cache and pattern, rows with many -1s and with none, and empty ones.
  - op: sparse_mla
    kv_len: 150
    topk: 200
    splits: 1
    inputs: [normal, edges, sweep, flat]
    each: [{kv_dtype: [f16, e4m3]}, {dtype: bf16, kv_dtype: [bf16, packed]}]
  - op: sparse_mla
    dtype: bf16
    kv_dtype: [bf16, packed]
    kv_len: 70
    topk: 40
    each:
      - {q_heads: [1, 33, 65], topk: 65}
      - {batch: 4, ragged: true, q_len: 2, sinks: [false, true]}
      - {page_size: [1, 7], softcap: 4}
      - {topk: [1, 130], splits: 3}
      - {layout: [padded, head_major, spread, spread_far], batch: 2}
      - {tp: 2, sinks: true}
      - {pool_pages: 116510}
  - {op: sparse_mla, head_dim: 48, v_dim: 24, kv_dtype: [f16, e4m3], kv_len: 40}
  - {op: sparse_mla, q_heads: 64, kv_len: 2100, topk: 2048, splits: 1, inputs: [sweep, flat]}  # a model's topk

  # Mixed batches over a paged cache: each way of loading keys, each mask, and splits.
  - op: paged_prefill
    q_heads: 3
    kv_heads: 1
    batch: 6
    ragged: true
    q_len: 50
    kv_len: 300
    inputs: edges
    each:
      - {page_size: [5, 64]}
      - {kv_dtype: e4m3}
      - {chunk: 100}
      - {tree: true}
      - {splits: 3, sinks: true}
      - {batch: 140, q_len: 2, kv_len: 9}
  - op: paged_prefill
    q_heads: 4
    kv_heads: 2
    batch: 3
    ragged: true
    q_len: 19
    kv_len: 70
    each:
      - {head_dim: [8, 256, 512], inputs: edges}
      - {dtype: bf16, kv_dtype: [bf16, e5m2], head_dim: 72, v_dim: 40, layout: padded}
      - {window: 21, softcap: 5, alibi: true, inputs: edges}
      - {kv_dtype: e5m2, head_dim: 64}
      - {causal: false, inputs: [sweep, flat]}
      - {tree: true, sinks: true, tp: [2, 4]}
