/* Packed and paged attention problems in host memory, seen alike: sequences of queries and keys. */
#ifndef REFERENCE_ATTENTION_BATCH_H
#define REFERENCE_ATTENTION_BATCH_H

#include "kernels/api/hr_paged_prefill.h"

typedef struct {
  int32_t sequences, q_heads, kv_heads, head_dim, v_dim;
  hr_tensor q, k, v, out, lse;
  double k_scale, v_scale;
  hr_attention_options options;
  const int32_t *cu_seqlens_q; /* where queries lie end to end */
  const int32_t *cu_seqlens_k; /* where keys do */
  const int32_t *kv_lens;      /* these two where paged */
  hr_tensor page_table;
  /* Sparse MLA: the table has each key's slot in the pool, and a sequence is one token. A cache of
   * u8 is packed, and its last dimension here counts channels. */
  bool lists_slots;
  int32_t chunk; /* these two as in hr_paged_prefill_problem */
  hr_tensor tree_mask;
} attention_batch;

attention_batch attention_batch_of_prefill(const hr_prefill_problem *problem);
attention_batch attention_batch_of_decode(const hr_decode_problem *problem);
attention_batch attention_batch_of_paged_prefill(const hr_paged_prefill_problem *problem);

typedef struct {
  int32_t sequence, query, head;
} attention_place;

int32_t attention_q_len(const attention_batch *batch, int32_t sequence);
int32_t attention_kv_len(const attention_batch *batch, int32_t sequence);

/* The query's position among the keys, aligned bottom-right. It can be negative. */
int64_t attention_position(const attention_batch *batch, attention_place place);

/* The keys that a query sees; end is never below begin. */
typedef struct {
  int64_t begin, end;
} attention_range;

attention_range attention_visible(const attention_batch *batch, attention_place place);
/* Whether a tree mask hides this key of the visible ones. */
bool attention_tree_hides(const attention_batch *batch, attention_place place, int64_t key);

/* Element offsets: of a row in a tensor shaped like q, out or lse, and of one in k or v. */
int64_t attention_query_offset(const attention_batch *batch, const hr_tensor *tensor,
                               attention_place place);
int64_t attention_key_offset(const attention_batch *batch, const hr_tensor *tensor,
                             int32_t sequence, int64_t key, int32_t kv_head);
/* Of a slot, counted through all the pages of a cache. */
int64_t attention_slot_offset(const hr_tensor *cache, int64_t slot);

/* Loads the row of k or v at that offset. */
void attention_load_key(const hr_tensor *tensor, int64_t offset, double *row);

#endif
