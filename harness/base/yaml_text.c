#include "harness/base/yaml_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/json.h"
#include "harness/base/text.h"

enum {
  MAX_DEPTH = 12,
  MAX_VALUES = 4 << 20,
  VALUE_BYTES = 32, /* a long text counts as one more value for each of these */
  MAX_MERGED_KEYS = 64,
  MAX_TAG_DIRECTIVES = 100,
};

typedef struct {
  int values; /* in it, with aliases written out */
  bool aliased;
} node_facts;

typedef struct {
  const char *text;
  const yaml_text_reader *reader;
  diagnostic *error;
  yaml_parser_t parser;
  yaml_event_t event; /* the latest */
  int values;         /* so far, in all documents */

  yaml_document_t document;
  json_object *anchors; /* from a name to its node */
  node_facts *facts;    /* node 1 comes first */
  int fact_count;
} loader;

static yaml_node_t *node_at(loader *self, int index) {
  return yaml_document_get_node(&self->document, index);
}

static bool next_event(loader *self) {
  const yaml_parser_t *parser = &self->parser;
  int *line = self->reader->line;
  yaml_event_delete(&self->event);
  if (yaml_parser_parse(&self->parser, &self->event)) {
    *line = (int)self->event.start_mark.line + 1;
    return true;
  }
  *line = (int)parser->problem_mark.line + 1;
  for (size_t i = 0; i < parser->problem_offset; i++)
    *line += self->text[i] == '\n'; /* bad bytes */
  const bool at_tab = parser->buffer.pointer && *parser->buffer.pointer == '\t';
  return bad_input(self->error, "not valid YAML: %s%s%s%s",
                   parser->problem ? parser->problem : "out of memory", parser->context ? " " : "",
                   parser->context ? parser->context : "",
                   at_tab ? "; indent with spaces, not tabs" : "");
}

static bool count_values(loader *self, size_t count) {
  if (count > (size_t)(MAX_VALUES - self->values)) {
    return bad_input(self->error, "more than %d values, with aliases written out", MAX_VALUES);
  }
  self->values += (int)count;
  return true;
}

/* Letter case, and hyphens for underscores, make no difference to any reader. */
static int fold(int letter) { return letter == '-' ? '_' : tolower(letter); }

static bool is_same_key(const yaml_node_t *a, const yaml_node_t *b) {
  if (a->type != YAML_SCALAR_NODE || b->type != YAML_SCALAR_NODE) return false;
  const yaml_char_t *left = a->data.scalar.value, *right = b->data.scalar.value;
  for (; *left && fold(*left) == fold(*right); left++) right++;
  return *left == *right;
}

static int pair_count(const yaml_node_t *mapping) {
  return (int)(mapping->data.mapping.pairs.top - mapping->data.mapping.pairs.start);
}

/* Adds the source's pairs, but for keys that the mapping already had. */
static bool merge_one(loader *self, int mapping, const yaml_node_t *source) {
  if (source->type != YAML_MAPPING_NODE) {
    return bad_input(self->error, "<< takes a mapping, such as *name, or a list of them");
  }
  const yaml_node_t *target = node_at(self, mapping);
  const int had = pair_count(target);
  for (const yaml_node_pair_t *pair = source->data.mapping.pairs.start;
       pair < source->data.mapping.pairs.top; pair++) {
    if (pair_count(target) > MAX_MERGED_KEYS) {
      return bad_input(self->error, "<< makes a mapping of more than %d keys", MAX_MERGED_KEYS);
    }
    bool overruled = false;
    for (int i = 0; i < had && !overruled; i++) {
      const int key = target->data.mapping.pairs.start[i].key;
      overruled = is_same_key(node_at(self, key), node_at(self, pair->key));
    }
    if (overruled) continue;
    if (!yaml_document_append_mapping_pair(&self->document, mapping, pair->key, pair->value)) {
      return out_of_memory(self->error);
    }
  }
  return true;
}

static bool merge(loader *self, int mapping, const yaml_node_t *sources) {
  if (sources->type != YAML_SEQUENCE_NODE) return merge_one(self, mapping, sources);
  for (const int *item = sources->data.sequence.items.start;
       item < sources->data.sequence.items.top; item++) {
    if (!merge_one(self, mapping, node_at(self, *item))) return false;
  }
  return true;
}

static bool is_merge_key(const yaml_node_t *key) {
  return key->type == YAML_SCALAR_NODE && key->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         strcmp((const char *)key->data.scalar.value, "<<") == 0;
}

/* Reads the node that the latest event begins. Returns its index, or 0 on failure. */
static int read_node(loader *self, int depth);

static bool read_items(loader *self, int sequence, int depth) {
  while (next_event(self)) {
    if (self->event.type == YAML_SEQUENCE_END_EVENT) return true;
    const int item = read_node(self, depth);
    if (!item) return false;
    if (!yaml_document_append_sequence_item(&self->document, sequence, item)) {
      return out_of_memory(self->error);
    }
  }
  return false;
}

static bool read_pairs(loader *self, int mapping, int depth) {
  int sources = 0, merge_line = 0;
  while (next_event(self)) {
    if (self->event.type == YAML_MAPPING_END_EVENT) {
      if (sources) *self->reader->line = merge_line;
      return !sources || merge(self, mapping, node_at(self, sources));
    }
    const int line = *self->reader->line;
    const int key = read_node(self, depth);
    const int value = key && next_event(self) ? read_node(self, depth) : 0;
    if (!value) return false;
    if (is_merge_key(node_at(self, key))) {
      if (sources) return bad_input(self->error, "<< is given twice; write <<: [*first, *second]");
      sources = value;
      merge_line = line;
    } else if (!yaml_document_append_mapping_pair(&self->document, mapping, key, value)) {
      return out_of_memory(self->error);
    }
  }
  return false;
}

static int follow_alias(loader *self) {
  const char *name = (const char *)self->event.data.alias.anchor;
  const int index = json_object_get_int(json_get(self->anchors, name));
  if (!index) return bad_input(self->error, "*%.60s needs a whole &%.60s before it", name, name);
  self->facts[index - 1].aliased = true;
  return count_values(self, self->facts[index - 1].values) ? index : 0;
}

/* Adds the latest event's node, with no children yet. */
static int add_node(loader *self, int depth) {
  const yaml_event_t *event = &self->event;
  int index = 0;
  if (event->type == YAML_SCALAR_EVENT) {
    const size_t length = event->data.scalar.length;
    if (memchr(event->data.scalar.value, 0, length)) {
      return bad_input(self->error, "a value holds a NUL");
    }
    if (!count_values(self, length / VALUE_BYTES)) return 0;
    index = yaml_document_add_scalar(&self->document, NULL, event->data.scalar.value, (int)length,
                                     event->data.scalar.style);
  } else if (depth == MAX_DEPTH) {
    return bad_input(self->error, "nested more than %d deep", MAX_DEPTH);
  } else if (event->type == YAML_SEQUENCE_START_EVENT) {
    index = yaml_document_add_sequence(&self->document, NULL, YAML_ANY_SEQUENCE_STYLE);
  } else {
    index = yaml_document_add_mapping(&self->document, NULL, YAML_ANY_MAPPING_STYLE);
  }
  if (!index || !ARRAY_PUSH(self->facts, self->fact_count)) return out_of_memory(self->error);
  node_at(self, index)->start_mark = event->start_mark;
  return count_values(self, 1) ? index : 0;
}

static int read_node(loader *self, int depth) {
  if (self->event.type == YAML_ALIAS_EVENT) return follow_alias(self);
  const int before = self->values;
  const int index = add_node(self, depth);
  if (!index) return 0;
  yaml_event_t start = self->event; /* kept for its anchor, which holds only once the node ends */
  self->event = (yaml_event_t){0};
  const yaml_char_t *anchor = NULL;
  bool ok = true;
  if (start.type == YAML_SCALAR_EVENT) {
    anchor = start.data.scalar.anchor;
  } else if (start.type == YAML_SEQUENCE_START_EVENT) {
    anchor = start.data.sequence_start.anchor;
    ok = read_items(self, index, depth + 1);
  } else {
    anchor = start.data.mapping_start.anchor;
    ok = read_pairs(self, index, depth + 1);
  }
  self->facts[index - 1].values = self->values - before;
  if (anchor) json_set_integer(self->anchors, (const char *)anchor, index);
  yaml_event_delete(&start);
  return ok ? index : 0;
}

/* Whether an alias uses the node, or else each of its children. */
static bool is_definition(loader *self, int index) {
  const yaml_node_t *node = node_at(self, index);
  int children = 0, aliased = 0;
  if (node->type == YAML_SEQUENCE_NODE) {
    for (const int *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
         item++, children++) {
      aliased += self->facts[*item - 1].aliased;
    }
  }
  for (; node->type == YAML_MAPPING_NODE && children < pair_count(node); children++) {
    aliased += self->facts[node->data.mapping.pairs.start[children].value - 1].aliased;
  }
  return self->facts[index - 1].aliased || (children && aliased == children);
}

static void drop_definitions(loader *self, yaml_node_t *root) {
  yaml_node_pair_t *kept = root->data.mapping.pairs.start;
  for (const yaml_node_pair_t *pair = kept; pair < root->data.mapping.pairs.top; pair++) {
    const yaml_node_t *key = node_at(self, pair->key);
    const char *name = key->type == YAML_SCALAR_NODE ? (const char *)key->data.scalar.value : "";
    if (text_find(self->reader->sections, name) >= 0 ||
        !(strncmp(name, "x-", 2) == 0 || is_definition(self, pair->value))) {
      *kept++ = *pair;
    }
  }
  root->data.mapping.pairs.top = kept;
}

static bool hand_over(loader *self) {
  yaml_node_t *root = node_at(self, 1);
  if (root->type == YAML_SCALAR_NODE && root->data.scalar.length == 0) return true;
  if (root->type == YAML_MAPPING_NODE) drop_definitions(self, root);
  *self->reader->line = (int)root->start_mark.line + 1;
  return self->reader->read(&self->document, self->reader->data, self->error);
}

static bool read_document(loader *self) {
  if (!yaml_document_initialize(&self->document, NULL, NULL, NULL, 1, 1)) {
    return out_of_memory(self->error);
  }
  self->anchors = json_object_new_object();
  const bool ok = (self->anchors || out_of_memory(self->error)) && next_event(self) &&
                  read_node(self, 0) && next_event(self) && hand_over(self);
  yaml_document_delete(&self->document);
  json_object_put(self->anchors);
  free(self->facts);
  self->facts = NULL;
  self->fact_count = 0;
  return ok;
}

/* libyaml's parser compares each of these with all that came before. */
static bool check_directives(const char *text, size_t bytes, diagnostic *error) {
  int count = 0;
  for (const char *at = text; (at = memmem(at, text + bytes - at, "%TAG", 4)); at++) count++;
  return count <= MAX_TAG_DIRECTIVES ||
         bad_input(error, "more than %d %%TAG directives", MAX_TAG_DIRECTIVES);
}

bool yaml_text_read(const char *text, size_t bytes, const yaml_text_reader *reader,
                    diagnostic *error) {
  loader self = {.text = text, .reader = reader, .error = error};
  *reader->line = 1;
  if (!check_directives(text, bytes, error)) return false;
  if (!yaml_parser_initialize(&self.parser)) return out_of_memory(error);
  yaml_parser_set_input_string(&self.parser, (const unsigned char *)text, bytes);
  bool ok = true;
  while (ok && self.event.type != YAML_STREAM_END_EVENT) {
    ok =
        next_event(&self) && (self.event.type != YAML_DOCUMENT_START_EVENT || read_document(&self));
  }
  yaml_event_delete(&self.event);
  yaml_parser_delete(&self.parser);
  return ok;
}
