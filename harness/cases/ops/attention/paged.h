/* What the ops with a paged cache share. `shared_cache` is MLA's form, where a value is the
 * start of its key. */
#ifndef HARNESS_CASES_OPS_ATTENTION_PAGED_H
#define HARNESS_CASES_OPS_ATTENTION_PAGED_H

#include "harness/cases/ops/attention/attention.h"

enum { PAGE_SIZE = FIRST_PAGED_AXIS, KV_DTYPE, SPLITS, POOL_PAGES };
enum { TENSOR_PAGE_TABLE = FIRST_OP_TENSOR, TENSOR_KV_LENS, PAGED_TENSOR_COUNT };

typedef struct {
  int32_t *kv_lens, *page_table;
  double k_scale, v_scale;
  int32_t *touched_pages; /* ascending; NULL means all */
  int64_t touched_count;
  op_kv_cache cache;
} paged_state;

static inline paged_state *paged_state_of(const workload *self) { return self->state; }

extern const char *const paged_metadata_keys[];
extern const axis paged_q_len_axis, paged_kv_len_axis, page_size_axis, kv_dtype_axis, splits_axis,
    pool_pages_axis;

/* paged.c */
bool paged_validate(const test_case *self, diagnostic *error);
/* The same, for an op that need not be causal. */
bool paged_validate_cache(const test_case *self, diagnostic *error);
void paged_draw_cache_dtype(test_case *self, op_dice *dice);
void paged_draw(test_case *self, op_dice *dice, int64_t longest);
int64_t paged_table_columns(const test_case *self);
/* Sets the state's lengths, scales and page table. paged_describe then declares the tensors too. */
bool paged_make_sequences(workload *self, bool shared_cache);
bool paged_describe(workload *self, bool shared_cache);
void paged_declare(workload *self, bool shared_cache, int64_t table_columns);
/* Declares them for any form of q, but counts no work. Returns the bytes of a key and its value. */
int64_t paged_declare_with(workload *self, const hr_tensor_spec *q, bool shared_cache,
                           int64_t table_columns);
bool paged_generate(const workload *self);
void paged_bind(const workload *self, const hr_tensor *views, op_problem *problem);
bool paged_judge(const workload *self, const judge_request *request, verdict *answer);
op_kv_cache paged_kv_cache(const workload *self);

/* page_table.c: gives each sequence shuffled pages from all over the pool. False: out of memory. */
bool page_table_make(workload *self, int64_t columns);
/* One number from each of `used` equal parts of 0 to `pool`, in order. The last is `pool` - 1. */
void page_table_choose(uint64_t seed, int64_t pool, int64_t used, int32_t *pages);
void page_table_shuffle(uint64_t seed, int32_t *pages, int64_t count);

/* ../mla_decode.c: for one KV head, whose value is the start of its key. */
extern const axis latent_dim_axis, latent_v_dim_axis, latent_heads_axis, latent_page_size_axis;
bool latent_validate(const test_case *self, diagnostic *error);

/* paged_file.c */
double paged_metadata_value(const workload *self, int index);
bool paged_read_scale(const safetensors *file, const char *name, double otherwise, double *scale,
                      diagnostic *error);
/* Completes the case and sets the state, once the op has set batch, q_len, kv_heads and v_dim. */
bool paged_read_cache(workload *self, const safetensors *file, const safetensors_entry *q,
                      const safetensors_entry *cache, bool shared_cache, int64_t *table_columns,
                      diagnostic *error);
/* describe_file, once the op has set kv_heads and v_dim. */
bool paged_describe_file(workload *self, const safetensors *file, const safetensors_entry *cache,
                         bool shared_cache, diagnostic *error);

static inline int64_t pages_for(int64_t keys, int64_t page_size) {
  return (keys + page_size - 1) / page_size;
}

#endif
