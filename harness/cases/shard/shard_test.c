#include "harness/base/random.h"
#include "harness/base/text.h"
#include "harness/cases/shard/initializer.h"
#include "tests/unit.h"

enum { MAX_SIZE = 2048, TRIALS = 500 };

/* Draws until `ranks` can share it, so that the properties see only legal dimensions. */
static dimension draw_dimension(uint64_t seed, int ranks) {
  dimension drawn = {0};
  uint64_t roll = 0;
  for (int64_t count = 1 + random_below(seed, roll++, 5); drawn.count < count; roll += 4) {
    const dimension next =
        dimension_composite(1 + random_below(seed, roll, 3), 1 + random_below(seed, roll + 1, 24),
                            1 + random_below(seed, roll + 2, 4), random_below(seed, roll + 3, 3));
    if (dimension_can_shard(&next, ranks)) assert_true(dimension_concatenate(&drawn, &next));
  }
  return drawn;
}

static void for_each_draw(void (*check)(const dimension *, int ranks)) {
  for (int trial = 0; trial < TRIALS; trial++) {
    const int ranks = 1 + trial % 8;
    const dimension drawn = draw_dimension(random_bits(1, trial), ranks);
    check(&drawn, ranks);
  }
}

static void check_index_round_trips(const dimension *whole, int ranks) {
  bool held[MAX_SIZE] = {0};
  for (shard part = {0, ranks}; part.rank < ranks; part.rank++) {
    int64_t local_count = 0;
    for (int64_t global = 0; global < dimension_size(whole, 1); global++) {
      const int64_t local = dimension_to_local(whole, part, global);
      if (local < 0) continue;
      assert_int_equal(local, local_count++);
      assert_int_equal(dimension_to_global(whole, part, local), global);
      held[global] = true;
    }
    assert_int_equal(local_count, dimension_size(whole, ranks));
  }
  for (int64_t global = 0; global < dimension_size(whole, 1); global++) assert_true(held[global]);
}

TEST(indices_round_trip_and_the_ranks_cover_everything) { for_each_draw(check_index_round_trips); }

static void check_values_round_trip(const dimension *whole, int ranks) {
  const size_t bytes = (size_t)dimension_size(whole, 1) * sizeof(double);
  for (initializer_kind kind = INITIALIZE_NORMAL; kind <= INITIALIZE_ALIBI; kind++) {
    const initializer values = {kind, 7, 0.5, 0.01};
    static double global[MAX_SIZE], gathered[MAX_SIZE], made[MAX_SIZE], sliced[MAX_SIZE];
    initializer_fill(&values, whole, (shard){0, 1}, 3, global);
    for (shard part = {0, ranks}; part.rank < ranks; part.rank++) {
      initializer_fill(&values, whole, part, 3, made);
      dimension_slice(whole, part, sizeof(double), global, sliced);
      assert_memory_equal(made, sliced, dimension_size(whole, ranks) * sizeof(double));
      dimension_place(whole, part, sizeof(double), made, gathered);
    }
    assert_memory_equal(gathered, global, bytes);
  }
}

TEST(initializers_give_the_same_global_tensor_for_every_tp) {
  for_each_draw(check_values_round_trip);
}

TEST(mambas_projection_is_cut_segment_by_segment) {
  enum { H = 4, P = 2, G = 2, N = 3 };
  const dimension parts[] = {
      dimension_composite(1, H, P, HR_SHARD_SPLIT), dimension_composite(1, H, P, HR_SHARD_SPLIT),
      dimension_composite(1, G, N, HR_SHARD_GROUPS), dimension_composite(1, G, N, HR_SHARD_GROUPS),
      dimension_plain(H, HR_SHARD_SPLIT)};
  dimension projection = {0};
  for (int i = 0; i < COUNT_OF(parts); i++)
    assert_true(dimension_concatenate(&projection, &parts[i]));
  char local[16] = "";
  dimension_slice(&projection, (shard){2, 4}, 1, "aabbccddAABBCCDD000111xxxyyy+-*/", local);
  assert_string_equal(local, "ccCC111yyy*");
  assert_false(dimension_can_shard(&projection, 3) || dimension_can_shard(&projection, 8));
  assert_false(dimension_concatenate(&projection, &projection));
}

TEST(initializers_have_their_distributions) {
  enum { COUNT = 100000 };
  double sums[2] = {0};
  double squares[2] = {0};
  for (int64_t i = 0; i < COUNT; i++) {
    for (initializer_kind kind = INITIALIZE_NORMAL; kind <= INITIALIZE_UNIFORM; kind++) {
      const double value = initializer_value(&(initializer){kind, 1, 5, 3}, i) - 5;
      sums[kind] += value / COUNT;
      squares[kind] += value * value / COUNT;
    }
    const double dt = log1p(exp(initializer_value(&(initializer){.kind = INITIALIZE_MAMBA_DT}, i)));
    assert_true(dt > 0.000999 && dt < 0.1001);
  }
  assert_true(fabs(sums[0]) < 0.05 && fabs(squares[0] - 9) < 0.2);
  assert_true(fabs(sums[1]) < 0.05 && fabs(squares[1] - 3) < 0.1);
  assert_true(initializer_value(&(initializer){.kind = INITIALIZE_MAMBA_A, .spread = 1}, 6) == -7);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(indices_round_trip_and_the_ranks_cover_everything),
      cmocka_unit_test(initializers_give_the_same_global_tensor_for_every_tp),
      cmocka_unit_test(mambas_projection_is_cut_segment_by_segment),
      cmocka_unit_test(initializers_have_their_distributions),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
