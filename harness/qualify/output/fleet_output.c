/* The fleet as text and as JSON. */
#include <math.h>

#include "harness/base/text.h"
#include "harness/qualify/fleet/fleet.h"

enum { MAX_LINES = 40 };

const char *fleet_card_state(const fleet_card *one) {
  return one->slow && one->verdict != VERDICT_FAIL ? "slow" : card_verdict_names[one->verdict];
}

void fleet_append_causes(const fleet_card *one, char *text, size_t size) {
  card_append_causes(one->record, text, size);
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    if (!fleet_is_slow(one->shares[id]) || one->record->checks[id].status == CHECK_FAILED) continue;
    text_append(text, size, "%s%s %.1f%% below the others", *text ? "; " : "", check_kinds[id].name,
                100 * (1 - one->shares[id]));
  }
}

static void print_line(FILE *out, int *lines, const char *state, const char *text) {
  if (++*lines > MAX_LINES) return;
  fprintf(out, "  %-12s  ", state);
  text_write_line(out, text);
  fputc('\n', out);
}

void fleet_print(const fleet *self, FILE *out) {
  static const char *const states[] = {"fail", "slow", "inconclusive", NULL};
  const fleet_tally tally = fleet_count(self);
  char text[2048];
  int lines = 0;
  fprintf(out, "%d card%s on %d node%s%s: %d passed, %d failed, %d slow, %d inconclusive\n",
          self->count, self->count == 1 ? "" : "s", self->host_count,
          self->host_count == 1 ? "" : "s", self->synthetic ? " (synthetic)" : "", tally.passed,
          tally.failed, tally.slow, tally.inconclusive);
  for (const fleet_node *node = self->nodes; node < self->nodes + self->node_count; node++) {
    TEXT_SET(text, "%s: %s", node->name, node->problem);
    print_line(out, &lines, "node", text);
  }
  for (int state = 0; states[state]; state++) {
    for (const fleet_card *one = self->cards; one < self->cards + self->count; one++) {
      if (text_find(states, fleet_card_state(one)) != state) continue;
      char causes[1024] = "";
      fleet_append_causes(one, causes, sizeof causes);
      TEXT_SET(text, "%s %s: %s", one->record->host, one->record->identity.id, causes);
      print_line(out, &lines, states[state], text);
    }
  }
  if (lines > MAX_LINES) fprintf(out, "  and %d more; --json lists all\n", lines - MAX_LINES);
  fprintf(out, "Verdict: %s\n", card_verdict_names[fleet_verdict(self)]);
}

static json_object *speeds_json(const double *values) {
  json_object *object = json_object_new_object();
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    if (!isnan(values[id])) json_set_real(object, check_kinds[id].name, values[id]);
  }
  return object;
}

static json_object *card_json(const fleet_card *one) {
  char causes[1024] = "";
  json_object *object = json_object_new_object();
  fleet_append_causes(one, causes, sizeof causes);
  json_set_real(object, "rank", NAN);
  if (one->rank) json_set_integer(object, "rank", one->rank);
  json_set_text(object, "uuid", one->record->identity.uuid);
  json_set_text(object, "host", one->record->host);
  json_set_text(object, "device", one->record->identity.id);
  json_set_text(object, "state", fleet_card_state(one));
  json_set_text(object, "causes", causes);
  json_object_object_add(object, "shares", speeds_json(one->shares));
  return object;
}

static json_object *group_json(const fleet_group *group) {
  const card *first = group->cards->record;
  json_object *object = json_object_new_object(), *cards = json_object_new_array();
  json_set_text(object, "model", first->identity.name);
  json_set_text(object, "level", first->level);
  json_set_text(object, "origin", card_origin(first));
  json_object_object_add(object, "baselines", speeds_json(group->baselines));
  json_object_object_add(object, "cards", cards);
  for (int i = 0; i < group->count; i++) json_object_array_add(cards, card_json(&group->cards[i]));
  return object;
}

bool fleet_write_json(const fleet *self, const char *path, diagnostic *error) {
  json_object *root = json_object_new_object();
  json_object *nodes = json_object_new_array(), *groups = json_object_new_array();
  json_set_integer(root, "schema", 1);
  json_set_text(root, "verdict", card_verdict_names[fleet_verdict(self)]);
  json_object_object_add(root, "nodes", nodes);
  json_object_object_add(root, "groups", groups);
  for (int i = 0; i < self->node_count; i++) {
    json_object *node = json_object_new_object();
    json_set_text(node, "name", self->nodes[i].name);
    json_set_text(node, "problem", self->nodes[i].problem);
    json_object_array_add(nodes, node);
  }
  for (int i = 0; i < self->group_count; i++) {
    json_object_array_add(groups, group_json(&self->groups[i]));
  }
  const bool ok = json_write_file(path, root, error);
  json_object_put(root);
  return ok;
}
