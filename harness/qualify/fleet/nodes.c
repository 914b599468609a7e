#include "harness/qualify/fleet/nodes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/file.h"
#include "harness/base/text.h"

enum { MAX_LIST_BYTES = 1 << 20 };

typedef struct {
  char text[256];
} node_name;

static node_name fold(const char *name) {
  node_name folded;
  TEXT_SET(folded.text, "%s", name);
  for (char *at = folded.text; *at; at++) *at = (char)tolower((unsigned char)*at);
  return folded;
}

static bool cut_at_last_dot(node_name *name) {
  char *dot = strrchr(name->text, '.');
  if (dot) *dot = '\0';
  return dot != NULL;
}

/* `known` maps each name to true, and each other part of one before a dot to false. */
static void add_name(json_object *known, node_name name) {
  json_set_bool(known, name.text, true);
  while (cut_at_last_dot(&name) && !json_get(known, name.text))
    json_set_bool(known, name.text, false);
}

/* Slurm's names are usually short, and a host's own may have its domain. */
static bool has_name(json_object *known, node_name name) {
  bool found = json_get(known, name.text) != NULL;
  while (!found && cut_at_last_dot(&name))
    found = json_object_get_boolean(json_get(known, name.text));
  return found;
}

static int by_host(const void *left, const void *right) {
  const card *a = *(const card *const *)left, *b = *(const card *const *)right;
  return strverscmp(a->host, b->host);
}

typedef struct {
  const card *first;
  int cards;
} host;

/* The number of cards that most hosts of this one's model have, or 0 if there is no such number. */
static int usual_cards(const host *hosts, int count, const host *of) {
  enum { MOST = 256 };
  int votes[MOST + 1] = {0}, like = 0;
  for (const host *other = hosts; other < hosts + count; other++) {
    if (other->cards > MOST || strcmp(other->first->identity.name, of->first->identity.name) != 0) {
      continue;
    }
    votes[other->cards]++;
    like++;
  }
  for (int cards = 1; cards <= MOST; cards++) {
    if (2 * votes[cards] > like) return cards;
  }
  return 0;
}

static bool note_short_hosts(fleet *self, const host *hosts, json_object *usual_by_model,
                             diagnostic *error) {
  for (const host *one = hosts; one < hosts + self->host_count; one++) {
    const char *model = one->first->identity.name;
    if (!json_get(usual_by_model, model)) {
      json_set_integer(usual_by_model, model, usual_cards(hosts, self->host_count, one));
    }
    const int usual = json_object_get_int(json_get(usual_by_model, model));
    if (one->cards >= usual) continue;
    fleet_node *node = ARRAY_APPEND(self->nodes, self->node_count, error);
    if (!node) return false;
    TEXT_SET(node->name, "%s", one->first->host);
    TEXT_SET(node->problem, "it has %d card%s, and most like it have %d", one->cards,
             one->cards == 1 ? "" : "s", usual);
  }
  return true;
}

bool fleet_find_short_nodes(fleet *self, diagnostic *error) {
  static const card *records[FLEET_MAX_CARDS];
  static host hosts[FLEET_MAX_CARDS];
  for (int i = 0; i < self->count; i++) records[i] = self->cards[i].record;
  qsort(records, self->count, sizeof *records, by_host);
  for (int i = 0; i < self->count; i++) {
    if (i == 0 || by_host(&records[i - 1], &records[i]) != 0) {
      hosts[self->host_count++] = (host){records[i], 0};
    }
    hosts[self->host_count - 1].cards++;
  }
  json_object *usual_by_model = json_object_new_object();
  const bool ok = note_short_hosts(self, hosts, usual_by_model, error);
  json_object_put(usual_by_model);
  return ok;
}

static bool expect_node(fleet *self, json_object *known, const char *name, diagnostic *error) {
  if (strchr(name, '[')) {
    return bad_input(error, "'%.60s' is a range; expand it with `scontrol show hostnames`", name);
  }
  if (has_name(known, fold(name))) return true;
  add_name(known, fold(name));
  if (self->node_count >= FLEET_MAX_CARDS) {
    return bad_input(error, "more than %d nodes sent nothing", FLEET_MAX_CARDS);
  }
  fleet_node *node = ARRAY_APPEND(self->nodes, self->node_count, error);
  if (!node) return false;
  *node = (fleet_node){.problem = "it sent nothing", .silent = true};
  TEXT_SET(node->name, "%s", name);
  return true;
}

bool fleet_expect_nodes(fleet *self, const char *path, diagnostic *error) {
  file_contents file;
  if (!file_read_text(path, MAX_LIST_BYTES, &file, error)) return false;
  bool ok = strlen(file.data) == file.bytes ||
            bad_input(error, "%s holds NUL bytes; save it as UTF-8", path);
  json_object *known = json_object_new_object();
  for (int i = 0; i < self->count; i++) add_name(known, fold(self->cards[i].record->host));
  int number = 1, names = 0;
  for (char *rest = file.data, *line; ok && (line = strsep(&rest, "\n")); number++) {
    char *words = strsep(&line, "#");
    for (char *name; ok && (name = strsep(&words, ", \t\r"));) {
      names += *name != '\0';
      ok = !*name || expect_node(self, known, name, error) ||
           failed_at(error, "%s:%d", path, number);
    }
  }
  json_object_put(known);
  free(file.data);
  return ok && (names > 0 || bad_input(error, "%s names no node", path));
}
