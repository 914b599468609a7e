/* The part of expand.h that draws cases. */
#include "harness/base/random.h"
#include "harness/cases/suite/expand.h"
#include "harness/cases/suite/selection.h"

/* Arguments can rule out most draws, as q_heads=7 does. */
enum { ATTEMPTS = 1000 };

static void apply_fixed(const selection *fixed, op_dice dice, test_case *spec) {
  for (int i = 0; spec->op->axes[i]; i++) {
    const value_list *list = &fixed->axes[i];
    if (list->count) case_set(spec, i, list->values[op_roll(&dice, 0, list->count - 1)]);
  }
}

/* Tensor parallelism is drawn last, from the sizes that the heads allow. */
static void draw_ranks(op_dice *dice, test_case *spec) {
  test_case sharded = *spec;
  test_case local;
  diagnostic why;
  case_set(&sharded, TP, (double)op_roll(dice, 2, 8));
  if (case_complete(&sharded, &why) && case_shard(&sharded, &local, &why)) *spec = sharded;
}

static bool draw_case(const selection *fixed, op_dice *dice, test_case *spec, diagnostic *error) {
  *spec = (test_case){.op = fixed->op};
  case_set(spec, DTYPE, (double)op_roll(dice, 0, 1));
  case_set(spec, BATCH, op_roll(dice, 0, 1) ? 1 : (double)op_roll(dice, 2, 6));
  case_set(spec, RAGGED, case_get(spec, BATCH) > 1 && op_roll(dice, 0, 2));
  case_set(spec, INPUTS, (double)op_roll(dice, 0, INPUTS_COUNT - 1));
  case_set(spec, LAYOUT,
           op_roll(dice, 0, 1) ? LAYOUT_PACKED : (double)op_roll(dice, 1, LAYOUT_SPREAD));
  case_set(spec, SEED, (double)op_roll(dice, 0, 999999));
  /* Before the op's draws, which can depend on them, and again after, to overrule those. */
  const op_dice choices = {random_bits(dice->seed, dice->drawn++), 0};
  apply_fixed(fixed, choices, spec);
  spec->op->draw(spec, dice);
  apply_fixed(fixed, choices, spec);
  if (!case_complete(spec, error)) return false;
  if (!fixed->axes[TP].count && op_roll(dice, 0, 3) == 0) draw_ranks(dice, spec);
  return true;
}

static bool add_drawn(const op_table *table, const op *of, const setting_group *arguments,
                      case_list *cases, diagnostic *error) {
  selection fixed = {.table = table, .op = of};
  bool ok = selection_set_all(&fixed, arguments, NULL, error);
  const int before = cases->count;
  const uint64_t seed = ok && fixed.axes[SEED].count ? (uint64_t)fixed.axes[SEED].values[0] : 0;
  op_dice dice = {random_bits(seed, (uint64_t)before), 0};
  diagnostic cause = {.text = "every draw repeats an earlier case"};
  for (int attempt = 0; ok && cases->count == before; attempt++) {
    test_case spec;
    if (draw_case(&fixed, &dice, &spec, &cause)) ok = case_list_add(cases, &spec, false, error);
    if (attempt == ATTEMPTS)
      ok = bad_input(error, "--random: cannot draw a %s case: %s", of->name, cause.text);
  }
  selection_free(&fixed);
  return ok;
}

bool expand_random(const op_table *table, int count, const setting_group *arguments,
                   case_list *cases, diagnostic *error) {
  if (count < 1 || count > CASE_LIST_LIMIT) {
    return bad_input(error, "--random takes from 1 to a million cases");
  }
  const setting *names = group_find(arguments, "op");
  op_set ops = names ? 0 : ~0U;
  if (names && !selection_ops(table, names, NULL, &ops, error)) return false;
  if (!selection_check_names(table, arguments, ops, NULL, error)) return false;
  for (int i = 0; cases->count < count; i = table->items[i + 1] ? i + 1 : 0) {
    if ((ops & 1U << i) && !add_drawn(table, table->items[i], arguments, cases, error))
      return false;
  }
  return true;
}
