# The smallest shapes at which public attention and Mamba kernels have gone wrong. `layout: spread`
# puts a few rows so far apart that their offsets pass 2^31 elements, as a vast tensor's would.
name: known-faults
cc: ["7.5", "9.0", "12.0"]
sweeps:
  # A pool past 2^31 elements, with a high page in use (vllm #50483).
  - {op: decode, q_heads: 8, head_dim: 128, kv_len: 33, pool_pages: 131073}
  - {op: mla_decode, kv_len: 65, pool_pages: 58256}

  # One head's keys and values reach 2^31 bytes (flash-attention #2662).
  - {op: prefill, q_heads: 8, kv_heads: 1, head_dim: 128, q_len: 2, kv_len: 130, layout: spread}
  - op: prefill
    gpu_only: true
    dtype: bf16
    q_heads: 8
    kv_heads: 1
    head_dim: 128
    q_len: 2048
    kv_len: 4194304

  # Token offsets times heads times head dim pass 2^31 (sglang #20389).
  - {op: prefill, batch: 3, q_heads: 2, kv_heads: 1, head_dim: 256, q_len: 5, layout: spread}
  - {op: prefill, gpu_only: true, batch: 513, q_heads: 32, kv_heads: 2, head_dim: 256, q_len: 512}

  # More than 65,535 batches (xformers #845) or heads (pytorch #142228). Each block does a whole
  # tile's work, which the simulator would need minutes for.
  - op: prefill
    gpu_only: true
    each:
      - {batch: 65536, q_heads: 1, head_dim: 80, q_len: 16}
      - {q_heads: 65536, head_dim: 16, q_len: 10}
  # With no keys the grids are as large, and the sinks show that every block ran.
  - head_dim: 8
    q_len: 1
    kv_len: 0
    sinks: true
    each:
      - {op: [prefill, decode], batch: 65537, q_heads: 1}
      - {op: prefill, q_heads: 65537}
      - {op: decode, q_heads: 65537, kv_heads: 1, kv_len: 1}

  # The merge's grid, with 128 heads and a long query (FlashMLA #114).
  - {op: mla_decode, gpu_only: true, q_heads: 128, q_len: 4096, kv_len: 4096, splits: 2}
  - {op: decode, head_dim: 8, q_heads: 128, kv_heads: 1, q_len: 513, kv_len: 2, splits: 2}

  # Groups of 5 and 7 (flashinfer #996).
  - {op: decode, kv_heads: 4, q_heads: [20, 28], kv_len: 17}

  # One KV head under tensor parallelism (text-generation-inference #2203).
  - {op: decode, q_heads: 8, kv_heads: 1, tp: [2, 8], kv_len: 17}

  # 192/128, paged and contiguous, with pages other than 128 (flash-attention #2368).
  - op: [prefill, decode]
    head_dim: 192
    v_dim: 128
    q_heads: 1
    q_len: [16, 129]
    kv_len: 129
    page_size: [16, 256]

  # NaN past the length, in a used page (vllm #936) and in spare capacity (flash-attention #2374).
  - {op: [decode, mla_decode], kv_len: 17}
  - {op: decode, batch: 4, ragged: true, q_heads: 8, kv_len: 96, page_size: 128}

  # An exactly full page table stays valid; a longer sequence is refused (flash-attention #2711).
  - {op: decode, q_len: 2, kv_len: 32, page_size: 16}

  # An empty request in a batch (flashinfer #363), and empty splits.
  - {op: [decode, mla_decode], batch: 4, ragged: true, kv_len: 40, splits: [0, 8]}

  # Ragged rows through a forced merge (flash-attention #1217).
  - {op: decode, batch: 3, ragged: true, q_len: 7, kv_len: 300, splits: [1, 2, 3]}

  # Tiles that overflow shared memory on 12.0 (sglang #27962) and 7.5 (flashinfer #3526).
  - {op: prefill, q_heads: 1, head_dim: [128, 256, 512], q_len: 129}

  # A position times a row stride passes 2^31, as at 61K tokens of Nemotron 3 Ultra (mamba #1015).
  - op: [ssd_scan, ssm_step]
    heads: 2
    state_dim: 16
    batch: 2
    seq_len: [70, 520]
    z: true
    initial_state: true
    layout: spread
  - op: ssd_scan
    gpu_only: true
    dtype: bf16
    heads: 256
    groups: 8
    state_dim: 128
    seq_len: 61440
    z: true
    layout: fused

  # More than 65,535 sequences or heads, in Mamba-2.
  - op: ssm_step
    head_dim: 8
    state_dim: 8
    each: &past_the_grid
      - {batch: 65537, heads: 1}
      - {heads: 65537}
  - {op: ssd_scan, gpu_only: true, head_dim: 16, state_dim: 16, seq_len: 3, each: *past_the_grid}

  # A head dim of 512, whose tiles would need 663,808 bytes of shared memory (mamba #387).
  - {op: [ssd_scan, ssm_step], heads: 1, head_dim: 512, state_dim: 128, seq_len: 65}

  # A backward pass that overflows shared memory at that head dim, where the forward pass fits.
  - {op: ssd_backward, heads: 1, head_dim: 512, state_dim: 128, seq_len: 65}

  # A partial last chunk (mamba #352).
  - {op: [ssd_scan, ssd_backward], heads: 1, seq_len: [255, 257]}

  # Packed sequences with initial states, which start inside a chunk (vllm #23279).
  - op: ssd_scan
    heads: 1
    state_dim: 16
    batch: 4
    ragged: true
    seq_len: [100, 600]
    seed: 1  # several of its sequences are long enough to be cut
    initial_state: true
    inputs: sweep

  # An empty sequence in a delta scan, whose final state must be its initial one, or zeros.
  - op: delta_scan
    heads: 1
    head_dim: 32
    channel_gate: [false, true]
    initial_state: [false, true]
    each: [{batch: 4, ragged: true, seq_len: 70}, {batch: 2, seq_len: 0}]

  # More than 65,535 sequences or heads, in the delta rule.
  - {op: [delta_scan, delta_step], gpu_only: true, head_dim: 8, seq_len: 3, each: *past_the_grid}

  # The same kinds of fault in attention's backward pass: offsets past 2^31, the widest tiles,
  # 192/128, a group of 7, one KV head under tensor parallelism, and more than 65,535 blocks a side.
  - {op: prefill_backward, gpu_memory_gb: 48, q_heads: 2, kv_heads: 1, batch: 3, q_len: 17, layout: spread}
  - op: prefill_backward
    q_heads: 1
    q_len: 17
    each:
      - {head_dim: [128, 256], q_len: 129}
      - {head_dim: 192, v_dim: 128}
      - {q_heads: 14, kv_heads: 2}
      - {q_heads: 8, kv_heads: 1, tp: [2, 8]}
  - op: prefill_backward
    gpu_only: true
    head_dim: 16
    q_len: 10
    each: [{batch: 65537, q_heads: 1}, {q_heads: 65537}]

  # The first 16 indices are all -1, with valid ones after.
  - op: sparse_mla
    kv_len: 112
    topk: 128
    inputs: edges
    splits: [1, 0]
    each: [{dtype: f16}, {dtype: bf16, kv_dtype: packed}]

  # Sibling draft tokens, which must not see each other, within a tile of keys and across two.
  - {op: paged_prefill, tree: true, q_heads: 2, kv_heads: 1, batch: 2, q_len: 14, kv_len: [14, 135], inputs: edges}

  # Ragged queries over a paged cache, with forced splits: some are empty, as are some sequences.
  - op: paged_prefill
    q_heads: 2
    kv_heads: 1
    batch: 6
    ragged: true
    q_len: 20
    kv_len: 270
    splits: [2, 7]
    inputs: edges
