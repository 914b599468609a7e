#include "harness/history/gate/policy.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/array.h"
#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/base/yaml_text.h"

enum { POLICY_MAX_BYTES = 1 << 20 };

const char *policy_metric_name(int metric) {
  static const char *const others[] = {"time", "status", "coverage"};
  return metric < FIGURE_COUNT ? result_figure_name(metric) : others[metric - FIGURE_COUNT];
}

typedef struct {
  yaml_document_t *document;
  gate_policy *policy;
  int line; /* of the node last looked at */
} reader;

static yaml_node_t *visit(reader *from, int index) {
  yaml_node_t *node = yaml_document_get_node(from->document, index);
  from->line = (int)node->start_mark.line + 1;
  return node;
}

/* "" for a list or a mapping. */
static const char *text_of(const yaml_node_t *node) {
  return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static bool choose(const char *what, const char *const *names, const char *word, int *choice,
                   diagnostic *error) {
  *choice = text_find(names, word);
  if (*choice >= 0) return true;
  diagnostic_set(error, EXIT_BAD_INPUT, "unknown %s '%.60s'", what, word);
  text_append_suggestion(error->text, sizeof error->text, names, word);
  return false;
}

static bool read_metric(const char *word, policy_rule *rule, diagnostic *error) {
  const char *names[METRIC_COUNT + 1] = {0};
  const int count = rule->accepts ? METRIC_COUNT : METRIC_TIME + 1;
  for (int i = 0; i < count; i++) names[i] = policy_metric_name(i);
  return choose("metric", names, word, &rule->metric, error);
}

static bool read_percent(const char *word, double *percent, diagnostic *error) {
  char *end = NULL;
  *percent = strtod(word, &end);
  const bool is_number = end != word && isfinite(*percent) && !end[strspn(end, " %")];
  return (is_number && *percent >= 0) ||
         bad_input(error, "'%.60s' is not a percentage from 0 up, such as 2.5", word);
}

enum { KEY_NAME, KEY_KERNEL, KEY_DEVICE, KEY_REASON, KEY_METRIC, KEY_PERCENT, KEY_COUNT };

static bool read_entry(reader *from, const yaml_node_pair_t *pair, policy_rule *rule, bool *seen,
                       diagnostic *error) {
  static const char *const keys[] = {"name",   "kernel",  "device", "reason",
                                     "metric", "percent", NULL};
  int key = 0;
  if (!choose("key", keys, text_of(visit(from, pair->key)), &key, error)) return false;
  if (seen[key]) return bad_input(error, "'%s' is given twice", keys[key]);
  seen[key] = true;
  const char *value = text_of(visit(from, pair->value));
  if (!value[strspn(value, " \t\n")]) return bad_input(error, "'%s' needs one value", keys[key]);
  if (key == KEY_METRIC) return read_metric(value, rule, error);
  if (key == KEY_PERCENT) return read_percent(value, &rule->percent, error);
  char **texts[] = {&rule->name, &rule->kernel, &rule->device, &rule->reason};
  *texts[key] = strdup(value);
  return *texts[key] || out_of_memory(error);
}

static bool read_rule(reader *from, const yaml_node_t *node, bool accepts, diagnostic *error) {
  if (node->type != YAML_MAPPING_NODE) return bad_input(error, "a rule is a mapping of keys");
  policy_rule *rule = ARRAY_PUSH(from->policy->rules, from->policy->rule_count);
  if (!rule) return out_of_memory(error);
  *rule = (policy_rule){.accepts = accepts, .percent = INFINITY, .line = from->line};
  bool seen[KEY_COUNT] = {0};
  for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
       pair < node->data.mapping.pairs.top; pair++) {
    if (!read_entry(from, pair, rule, seen, error)) return false;
  }
  from->line = rule->line;
  if (!seen[KEY_METRIC]) return bad_input(error, "the rule needs a 'metric'");
  if (!seen[KEY_REASON]) return bad_input(error, "the rule needs a 'reason'");
  return accepts || seen[KEY_PERCENT] || bad_input(error, "a threshold needs a 'percent'");
}

static bool is_empty(const yaml_node_t *node) {
  return node->type == YAML_SCALAR_NODE && !*text_of(node);
}

static const char *const sections[] = {"thresholds", "accepted", NULL};

static bool read_sections(yaml_document_t *document, void *data, diagnostic *error) {
  reader *from = data;
  from->document = document;
  const yaml_node_t *root = visit(from, 1);
  if (root->type != YAML_MAPPING_NODE) return bad_input(error, "expected thresholds: or accepted:");
  for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
       pair < root->data.mapping.pairs.top; pair++) {
    int accepts = 0;
    const char *section = text_of(visit(from, pair->key));
    if (!choose("section", sections, section, &accepts, error)) return false;
    const yaml_node_t *list = visit(from, pair->value);
    if (is_empty(list)) continue;
    if (list->type != YAML_SEQUENCE_NODE) return bad_input(error, "'%s' is a list", section);
    for (const yaml_node_item_t *item = list->data.sequence.items.start;
         item < list->data.sequence.items.top; item++) {
      if (!read_rule(from, visit(from, *item), accepts, error)) return false;
    }
  }
  return true;
}

bool policy_read(const char *path, gate_policy *policy, diagnostic *error) {
  *policy = (gate_policy){.path = path ? path : POLICY_DEFAULT_PATH};
  if (!path && access(policy->path, F_OK) != 0) return true;
  file_contents file;
  if (!file_read(policy->path, POLICY_MAX_BYTES, &file, error)) return false;
  reader from = {.policy = policy};
  const yaml_text_reader yaml = {sections, read_sections, &from, &from.line};
  const bool ok = yaml_text_read(file.data, file.bytes, &yaml, error);
  free(file.data);
  return ok || failed_at(error, "%s:%d", policy->path, from.line);
}

void policy_free(gate_policy *policy) {
  for (int i = 0; i < policy->rule_count; i++) {
    free(policy->rules[i].name);
    free(policy->rules[i].kernel);
    free(policy->rules[i].device);
    free(policy->rules[i].reason);
  }
  free(policy->rules);
  *policy = (gate_policy){0};
}

/* A name pasted as it is matches itself, whatever brackets it holds. */
static bool fits(const char *pattern, const char *text) {
  return !pattern || strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

static bool matches(const policy_rule *rule, const result *row) {
  return fits(rule->name, row->name) && fits(rule->kernel, row->kernel) &&
         (fits(rule->device, row->device.id) || fits(rule->device, row->device.name));
}

double policy_threshold(const gate_policy *policy, int metric, const result *row) {
  double percent = metric == FIGURE_SPILL_BYTES ? 0 : POLICY_PERCENT;
  for (int i = 0; i < policy->rule_count; i++) {
    const policy_rule *rule = &policy->rules[i];
    if (rule->accepts || rule->metric != metric) continue;
    const bool for_all = !rule->name && !rule->kernel && !rule->device;
    if (row ? matches(rule, row) : for_all || rule->percent < percent) percent = rule->percent;
  }
  return percent;
}

const policy_rule *policy_accept(gate_policy *policy, int metric, const result *row,
                                 double percent) {
  for (int i = 0; i < policy->rule_count; i++) {
    policy_rule *rule = &policy->rules[i];
    if (!rule->accepts || rule->metric != metric || percent > rule->percent) continue;
    if (!matches(rule, row)) continue;
    rule->used = true;
    return rule;
  }
  return NULL;
}
