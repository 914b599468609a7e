/* The Mamba-2 plans, at sizes that are too large to simulate. */
#include "kernels/api/hr_ssm.h"
#include "kernels/common/launch_plan.h"
#include "kernels/ssd/ssd.h"
#include "tests/unit.h"

static const hr_limits h100 = {
    .cc = 90,
    .multiprocessors = 132,
    .shared_per_block = 232448,
    .shared_per_multiprocessor = 233472,
    .shared_reserved_per_block = 1024,
    .shared_granularity = 128,
    .bf16_mma = true,
    .cp_async = true,
};

static launch_plan plan;
static hr_reason reason;

static hr_tensor dense(hr_dtype dtype, int rank, const int64_t *shape) {
  hr_tensor tensor = {.dtype = dtype, .rank = rank};
  int64_t stride = 1;
  for (int i = rank - 1; i >= 0; stride *= shape[i--]) {
    tensor.shape[i] = shape[i];
    tensor.stride[i] = stride;
  }
  return tensor;
}

static hr_ssm_problem problem_of(int batch, int length, int heads, int head_dim, int state_dim) {
  const int64_t tokens = (int64_t)batch * length;
  hr_ssm_problem problem = {.batch = batch, .max_seq_len = length};
  problem.x = problem.out = dense(HR_F16, 3, (int64_t[]){tokens, heads, head_dim});
  problem.b = problem.c = dense(HR_F16, 3, (int64_t[]){tokens, 1, state_dim});
  problem.dt = dense(HR_F16, 2, (int64_t[]){tokens, heads});
  problem.a = dense(HR_F32, 1, (int64_t[]){heads});
  problem.cu_seqlens = dense(HR_I32, 1, (int64_t[]){batch + 1});
  problem.initial_state = problem.final_state =
      dense(HR_F32, 4, (int64_t[]){batch, heads, head_dim, state_dim});
  return problem;
}

static hr_status make_plan(const hr_kernel *kernel, hr_ssm_problem problem, hr_limits limits) {
  launch_plan_free(&plan);
  return launch_plan_make(&plan, kernel, &problem, &limits, 0, &reason);
}

static void assert_refused(const hr_kernel *kernel, hr_ssm_problem problem, const char *text) {
  assert_int_equal(make_plan(kernel, problem, h100), HR_UNSUPPORTED);
  assert_contains(reason.text, text);
}

TEST(one_long_sequence_fills_the_card_with_a_workspace_that_does_not_grow) {
  for (int heads = 2; heads <= 256; heads += 7) {
    for (int length = 1 << 14; length <= 1 << 26; length <<= 4) {
      assert_int_equal(make_plan(&ssd_mma_kernel, problem_of(1, length, heads, 64, 128), h100),
                       HR_OK);
      assert_in_range(plan.launch_count, 1, 3);
      assert_in_range(plan.launches[plan.launch_count - 1]->launch.grid[0], 132 * 3 / 2, 132 * 3);
      assert_in_range(plan.workspace_bytes, 0, 32 << 20);
    }
  }
}

TEST(a_batch_that_fills_the_card_takes_one_launch) {
  assert_int_equal(make_plan(&ssd_mma_kernel, problem_of(8, 4096, 80, 64, 128), h100), HR_OK);
  assert_int_equal(plan.launch_count, 1);
  assert_int_equal(plan.workspace_bytes, 0);
}

TEST(sequences_and_heads_share_the_first_dimension_of_the_grid) {
  for (int i = 0; i < 4; i++) {
    const hr_ssm_problem problem = problem_of(i & 1 ? 70000 : 1, 1, i & 1 ? 1 : 70000, 64, 128);
    assert_int_equal(make_plan(i & 2 ? &ssd_mma_kernel : &ssm_step_kernel, problem, h100), HR_OK);
    assert_int_equal(plan.launches[0]->launch.grid[0], 70000);
  }
}

TEST(refusals_give_the_need_and_the_limit) {
  for (int i = 0; i < 2; i++) {
    const hr_kernel *kernel = i ? &ssd_mma_kernel : &ssm_step_kernel;
    assert_refused(kernel, problem_of(1, 1, 1, 64, 264),
                   "state_dim is 264; it must be a multiple of 8, at most 256");
    assert_refused(kernel, problem_of(1, 1, 1, 20, 64),
                   "head_dim is 20; it must be a multiple of 8");
    assert_refused(kernel, problem_of(65536, 1, 65536, 64, 64),
                   "needs 4294967296 blocks; the limit is 2147483647");
    hr_ssm_problem shifted = problem_of(1, 1, 1, 64, 64);
    shifted.b.data = 2;
    assert_refused(kernel, shifted, "B starts 2 bytes past a multiple of 16");
  }
  hr_limits small = h100;
  small.shared_per_block = 49152;
  assert_int_equal(make_plan(&ssd_mma_kernel, problem_of(1, 1, 1, 64, 256), small), HR_UNSUPPORTED);
  assert_contains(reason.text, "needs 84736 bytes of shared memory; the limit is 49152");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_long_sequence_fills_the_card_with_a_workspace_that_does_not_grow),
      cmocka_unit_test(a_batch_that_fills_the_card_takes_one_launch),
      cmocka_unit_test(sequences_and_heads_share_the_first_dimension_of_the_grid),
      cmocka_unit_test(refusals_give_the_need_and_the_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
