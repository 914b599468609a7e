# The layers of well-known models, from their public configs, at lengths that simulate quickly.
# `--model config.json` makes such cases for any other.
name: models
cc: ["7.5", "8.6", "9.0"]
sweeps:
  - op: prefill
    q_len: 24
    each: &attention
      - {q_heads: 32, kv_heads: 8, head_dim: 128} # Llama 3.1 8B
      - {q_heads: 32, kv_heads: 8, head_dim: 128, window: 4096} # Mistral 7B
      - {q_heads: 28, kv_heads: 4, head_dim: 128} # Qwen2 7B
      - {q_heads: 16, kv_heads: 8, head_dim: 128} # Qwen3 0.6B
      - {q_heads: 48, kv_heads: 1, head_dim: 128} # StarCoder 15B
      - {q_heads: 71, kv_heads: 1, head_dim: 64} # Falcon 7B
      - {q_heads: 128, kv_heads: 8, head_dim: 64} # Falcon 40B
      - {q_heads: 32, kv_heads: 2, head_dim: 128} # ChatGLM3 6B
      - {q_heads: 32, head_dim: 80} # Phi-2
      - {q_heads: 32, head_dim: 96, window: 262144} # Phi-3 mini 128k
      - {q_heads: 20, head_dim: 64} # GPT-2 large, and Whisper large-v3's decoder
      - {q_heads: 64, kv_heads: 8, head_dim: 128} # Nemotron-H 56B
      - {q_heads: 16, kv_heads: 8, head_dim: 256, softcap: 50, window: [0, 4096]} # Gemma 2 9B
      - {q_heads: 32, kv_heads: 16, head_dim: 128, scale: 0.077151675, window: [0, 1024]} # Gemma 3 27B
      - {q_heads: 64, kv_heads: 8, head_dim: 64, sinks: true, window: [0, 128]} # gpt-oss 20B
      - {q_heads: 128, head_dim: 192, v_dim: 128, scale: 0.135233779} # DeepSeek-V3, expanded
  - op: prefill_backward
    q_len: 12
    each: *attention
  - op: decode
    kv_len: 150
    each: *attention
  - {op: prefill, q_len: 24, q_heads: 20, causal: false} # Whisper large-v3's encoder
  - {op: mla_decode, kv_len: 150, q_heads: 128, scale: 0.135233779} # DeepSeek-V3, absorbed
  - {op: sparse_mla, kv_len: 150, q_heads: 128, scale: 0.135233779} # DeepSeek-V3.2, with a shorter topk
  - op: [ssd_scan, ssm_step]
    seq_len: 24
    head_dim: 64
    each:
      - {heads: 64, groups: 1, state_dim: 128} # Mamba-2 1.3B
      - {heads: 256, groups: 8, state_dim: 256} # Nemotron-H 56B
  - {op: ssd_backward, seq_len: 24, head_dim: 64, heads: 64, state_dim: 128} # Mamba-2 1.3B
  - op: [delta_scan, delta_step]
    seq_len: 16
    head_dim: 128
    heads: 32
    each:
      - {key_heads: 16} # Qwen3-Next 80B
      - {channel_gate: true} # Kimi Linear 48B
