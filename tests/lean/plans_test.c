/* The attention plans against every architecture's limits, and what they refuse. */
#include "kernels/common/plans.h"

#include "harness/devices/backends/catalog.h"
#include "kernels/api/hr_sparse_attention.h"
#include "kernels/common/images.h"
#include "kernels/common/launch_plan.h"
#include "kernels/decode/decode.h"
#include "kernels/mla/mla.h"
#include "kernels/prefill/prefill.h"
#include "kernels/sparse_mla/sparse_mla.h"
#include "tests/unit.h"

static const int all_ccs[] = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121, 0};

static device_info card;
static launch_plan plan;
static hr_reason reason;

static hr_tensor dense(hr_dtype dtype, int rank, int64_t a, int64_t b, int64_t c, int64_t d) {
  hr_tensor tensor = {.dtype = dtype, .rank = rank, .shape = {a, b, c, d}};
  for (int64_t i = rank - 1, stride = 1; i >= 0; stride *= tensor.shape[i--]) {
    tensor.stride[i] = stride;
  }
  return tensor;
}

static hr_prefill_problem prefill(int batch, int length, int heads, int head_dim, int v_dim) {
  const int64_t tokens = (int64_t)batch * length;
  return (hr_prefill_problem){
      .batch = batch,
      .max_q_len = length,
      .max_kv_len = length,
      .q = dense(HR_F16, 3, tokens, heads, head_dim, 0),
      .k = dense(HR_F16, 3, tokens, 1, head_dim, 0),
      .v = dense(HR_F16, 3, tokens, 1, v_dim, 0),
      .cu_seqlens_q = dense(HR_I32, 1, batch + 1, 0, 0, 0),
      .cu_seqlens_k = dense(HR_I32, 1, batch + 1, 0, 0, 0),
      .out = dense(HR_F16, 3, tokens, heads, v_dim, 0),
      .lse = dense(HR_F32, 2, tokens, heads, 0, 0),
      .options = {.scale = 1, .causal = true},
  };
}

/* One KV head and pages of 16. V is the start of K, which suits MLA too. */
static hr_decode_problem decode(int batch, int q_len, int heads, int kv_len, int head_dim) {
  const int v_dim = plan_min(head_dim, 512);
  hr_decode_problem problem = {
      .max_kv_len = kv_len,
      .k_scale = 1,
      .v_scale = 1,
      .q = dense(HR_F16, 4, batch, q_len, heads, head_dim),
      .k_cache = dense(HR_F16, 4, 1000, 16, 1, head_dim),
      .page_table = dense(HR_I32, 2, batch, kv_len / 16, 0, 0),
      .kv_lens = dense(HR_I32, 1, batch, 0, 0, 0),
      .out = dense(HR_F16, 4, batch, q_len, heads, v_dim),
      .lse = dense(HR_F32, 3, batch, q_len, heads, 0),
      .options = {.scale = 1, .causal = true},
  };
  problem.v_cache = problem.k_cache;
  problem.v_cache.shape[3] = v_dim;
  return problem;
}

static hr_status make(const hr_kernel *kernel, const void *problem, int cc) {
  assert_true(catalog_simulated(cc, &card));
  launch_plan_free(&plan);
  return launch_plan_make(&plan, kernel, problem, &card.limits, 0, &reason);
}

static void assert_fits(const hr_kernel *kernel, const void *problem, int cc) {
  if (make(kernel, problem, cc) != HR_OK) fail_msg("%s on %d: %s", kernel->name, cc, reason.text);
  assert_true(plan.launch_count > 0);
  for (int i = 0; i < plan.launch_count; i++) {
    const hr_launch *launch = &plan.launches[i]->launch;
    image_resources used;
    assert_true(image_resources_of(launch->image, launch->entry, &used));
    assert_in_range(launch->shared_bytes + used.static_shared_bytes, 0,
                    card.limits.shared_per_block);
    assert_in_range(launch->block[0] * used.registers, 1, card.limits.registers_per_multiprocessor);
    assert_in_range(launch->grid[0], 1, HR_MAX_GRID_X);
    assert_int_equal(launch->grid[1] * launch->grid[2], 1);
  }
}

static void assert_refused(const hr_kernel *kernel, const void *problem, int cc, const char *why) {
  assert_int_equal(make(kernel, problem, cc), HR_UNSUPPORTED);
  assert_contains(reason.text, why);
}

TEST(every_size_fits_every_architecture) {
  for (const int *cc = all_ccs; *cc; cc++) {
    for (int dim = 8; dim <= 512; dim += 8) {
      for (int length = 1; length <= 8192; length *= 8) {
        const hr_prefill_problem square = prefill(1, length, 2, dim, dim);
        const hr_prefill_problem oblong = prefill(1, length, 2, dim, 128);
        assert_fits(&prefill_mma_kernel, &square, *cc);
        assert_fits(&prefill_mma_kernel, &oblong, *cc);
        if (*cc == 90 && dim <= 256) assert_fits(&prefill_wgmma_kernel, &square, *cc);
      }
    }
    for (int heads = 1; heads <= 150; heads += 11) {
      for (int dim = 32; dim <= 576; dim += 32) {
        hr_decode_problem problem = decode(2, 1, heads, 4096, dim);
        if (*cc == 90) assert_fits(&mla_wgmma_kernel, &problem, *cc);
        for (int e4m3 = 0; e4m3 < 2; e4m3++) {
          if (e4m3) problem.k_cache.dtype = problem.v_cache.dtype = HR_E4M3;
          assert_fits(dim <= 512 ? &decode_mma_kernel : &mla_mma_kernel, &problem, *cc);
        }
      }
    }
  }
}

TEST(chosen_shapes_up_to_128_never_spill) {
  for (const int *cc = all_ccs; *cc; cc++) {
    for (int dim = 64; dim <= 128; dim += 32) {
      for (int length = 16; length <= 8192; length *= 8) {
        const hr_prefill_problem problem = prefill(1, length, 1, dim, dim);
        assert_fits(&prefill_mma_kernel, &problem, *cc);
        image_resources used;
        image_resources_of(plan.launches[0]->launch.image, plan.launches[0]->launch.entry, &used);
        if (used.spill_bytes) fail_msg("%s spills on %d", plan.tile, *cc);
      }
    }
  }
}

TEST(blackwell_takes_every_size_up_to_its_limit_without_spills) {
  for (int cc = 100; cc <= 103; cc += 3) {
    for (int dim = 8; dim <= 192; dim += 8) {
      hr_prefill_problem p = prefill(1, 300, 2, dim, plan_min(dim, 128));
      for (int bf16 = 0; bf16 < 2; bf16++) {
        if (bf16) p.q.dtype = p.k.dtype = p.v.dtype = p.out.dtype = HR_BF16;
        assert_fits(&prefill_tcgen05_kernel, &p, cc);
        image_resources used;
        image_resources_of(plan.launches[0]->launch.image, plan.launches[0]->launch.entry, &used);
        assert_int_equal(used.spill_bytes, 0);
        assert_int_equal(used.registers, 128); /* what its warps share out by setmaxnreg */
      }
    }
    const hr_prefill_problem wide = prefill(1, 300, 2, 136, 136);
    assert_refused(&prefill_tcgen05_kernel, &wide, cc, "past the limit of 192 with 128");
  }
}

TEST(large_counts_go_to_the_first_grid_dimension_or_are_refused) {
  hr_prefill_problem many = prefill(70000, 16, 1, 64, 64);
  assert_fits(&prefill_mma_kernel, &many, 80);
  assert_int_equal(plan.launches[0]->launch.grid[0], 70000);
  many = prefill(70000, 1, 70000, 64, 64);
  assert_refused(&prefill_mma_kernel, &many, 80,
                 "4900000000 tiles of queries; the limit is 2147483647");
  hr_decode_problem long_query = decode(1, 4096, 128, 4096, 576);
  long_query.splits = 2;
  assert_fits(&mla_mma_kernel, &long_query, 80);
  assert_int_equal(plan.launch_count, 2);
  long_query.splits = INT32_MAX;
  assert_refused(&mla_mma_kernel, &long_query, 80, "blocks; the limit is 2147483647");
}

TEST(splits_fill_the_device_and_no_more) {
  hr_decode_problem problem = decode(256, 1, 8, 8192, 128);
  assert_fits(&decode_mma_kernel, &problem, 90);
  assert_int_equal(plan.launch_count, 1);
  assert_int_equal(plan.workspace_bytes, 0);
  problem = decode(8, 1, 8, 65536, 128);
  assert_fits(&decode_mma_kernel, &problem, 90);
  assert_in_range(plan.launches[0]->launch.grid[0], 132, 2 * 132);

  /* One long sequence among short ones is split, though there are blocks enough. */
  int32_t lengths[256] = {65536};
  problem = decode(256, 1, 8, 65536, 128);
  problem.host_kv_lens = lengths;
  assert_fits(&decode_mma_kernel, &problem, 90);
  assert_true(plan.launches[0]->launch.grid[0] >= 32 * 256);
}

TEST(mla_on_hopper_balances_whatever_the_hosts_lengths) {
  int32_t lengths[128];
  for (int i = 0; i < 128; i++) lengths[i] = 4096;
  hr_decode_problem problem = decode(128, 1, 16, 4096, 576);
  assert_fits(&mla_wgmma_kernel, &problem, 90);
  assert_contains(plan.tile, "shares 132");
  problem.host_kv_lens = lengths;
  assert_fits(&mla_wgmma_kernel, &problem, 90);
  assert_int_equal(plan.launches[0]->launch.grid[0], 132);
  problem.splits = 3;
  assert_fits(&mla_wgmma_kernel, &problem, 90);
  assert_int_equal(plan.launches[0]->launch.grid[0], 3 * 128);
}

TEST(sparse_mla_fits_every_architecture_with_every_cache) {
  hr_sparse_mla_problem problem = {.k_scale = 1,
                                   .indices = dense(HR_I32, 2, 70000, 2048, 0, 0),
                                   .lse = dense(HR_F32, 2, 70000, 128, 0, 0),
                                   .options = {.scale = 1}};
  for (const int *cc = all_ccs; *cc; cc++) {
    const hr_dtype dtype = *cc == 75 ? HR_F16 : HR_BF16, caches[] = {dtype, HR_E4M3, HR_U8};
    problem.q = dense(dtype, 3, 70000, 128, 576, 0);
    problem.out = dense(dtype, 3, 70000, 128, 512, 0);
    for (int i = 0; i < (*cc == 75 ? 2 : 3); i++) {
      problem.kv_cache = dense(caches[i], 3, 1000, 64, i == 2 ? HR_PACKED_BYTES : 576, 0);
      assert_fits(&sparse_mla_mma_kernel, &problem, *cc);
      if (*cc == 90 && i != 1) assert_fits(&sparse_mla_wgmma_kernel, &problem, *cc);
    }
  }
  problem.kv_cache.stride[1] = 664;
  assert_refused(&sparse_mla_wgmma_kernel, &problem, 90, "kv_cache has a stride of 664 bytes");
}

TEST(a_merge_is_a_dependent_launch_where_its_code_waits) {
  hr_decode_problem problem = decode(1, 1, 8, 4096, 128);
  for (const int *cc = all_ccs; *cc; cc++) {
    assert_fits(&decode_mma_kernel, &problem, *cc);
    assert_int_equal(plan.launch_count, 2);
    const planned_launch *merge = plan.launches[1];
    assert_int_equal(plan.launches[0]->attributes.dependent, 0);
    assert_int_equal(merge->attributes.dependent, *cc >= 90);
    assert_int_equal(strstr(merge->launch.image->ptx, "griddepcontrol.wait") != NULL, *cc >= 90);
  }
}

TEST(refusals_give_the_need_and_the_limit) {
  hr_prefill_problem p = prefill(1, 16, 2, 60, 60);
  assert_refused(&prefill_mma_kernel, &p, 80, "head_dim is 60; it must be a multiple of 8");
  p = prefill(1, 16, 2, 520, 64);
  assert_refused(&prefill_mma_kernel, &p, 80, "520 with v_dim 64 is past the limit of 512");
  p = prefill(1, 16, 2, 264, 264);
  assert_refused(&prefill_wgmma_kernel, &p, 90, "past the limit of 256");
  p = prefill(1, 16, 2, 64, 64);
  assert_refused(&prefill_wgmma_kernel, &p, 100, "9.0; this is 10.0");
  p.k.stride[0] = 68;
  assert_refused(&prefill_mma_kernel, &p, 80, "k has a stride of 136 bytes in dimension 0");
  p.q.data = 2;
  assert_refused(&prefill_mma_kernel, &p, 80, "q starts 2 bytes past a multiple of 16");
  p.q.dtype = HR_BF16;
  assert_refused(&prefill_mma_kernel, &p, 75, "bf16 needs");

  hr_decode_problem d = decode(1, 1, 4, 32, 576);
  assert_refused(&decode_mma_kernel, &d, 80, "past the limit of 512");
  assert_fits(&mla_mma_kernel, &d, 80);
  d.v_cache.data += 128;
  assert_refused(&mla_mma_kernel, &d, 80, "first channels of k_cache");
  d.max_kv_len = 33;
  assert_refused(&mla_mma_kernel, &d, 80, "33 keys; the page table holds 32");
}

TEST(fast_division_is_exact_below_2_to_the_31) {
  const int64_t divisors[] = {1, 2, 3, 7, 71, 1000, 65535, 65537, (1 << 30) + 1, INT32_MAX};
  for (size_t i = 0; i < sizeof divisors / sizeof *divisors; i++) {
    const int64_t by = divisors[i], last_multiple = INT32_MAX / by * by;
    const int64_t numbers[] = {0, by - 1, by, last_multiple - 1, last_multiple, INT32_MAX};
    for (size_t j = 0; j < sizeof numbers / sizeof *numbers; j++) {
      assert_int_equal(fast_divide(numbers[j], plan_divisor(by)), numbers[j] / by);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_size_fits_every_architecture),
      cmocka_unit_test(chosen_shapes_up_to_128_never_spill),
      cmocka_unit_test(blackwell_takes_every_size_up_to_its_limit_without_spills),
      cmocka_unit_test(large_counts_go_to_the_first_grid_dimension_or_are_refused),
      cmocka_unit_test(splits_fill_the_device_and_no_more),
      cmocka_unit_test(mla_on_hopper_balances_whatever_the_hosts_lengths),
      cmocka_unit_test(sparse_mla_fits_every_architecture_with_every_cache),
      cmocka_unit_test(a_merge_is_a_dependent_launch_where_its_code_waits),
      cmocka_unit_test(refusals_give_the_need_and_the_limit),
      cmocka_unit_test(fast_division_is_exact_below_2_to_the_31),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
