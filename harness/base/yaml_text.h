/* Reads YAML into libyaml's nodes. libyaml's own loader knows no merge keys, and takes quadratic
 * time over deep nesting and over many anchors. */
#ifndef HARNESS_BASE_YAML_TEXT_H
#define HARNESS_BASE_YAML_TEXT_H

#include <yaml.h>

#include "harness/base/diagnostic.h"

typedef struct {
  /* The top-level keys that `read` knows, then NULL. Any other is left out of the document if it
   * only holds anchors for use elsewhere, or starts with "x-". */
  const char *const *sections;
  /* Called for each document that is not empty, with its merge keys (<<) applied. Node 1 is the
   * root. Even with its aliases written out, the text has no more than about 4 million nodes. */
  bool (*read)(yaml_document_t *document, void *data, diagnostic *error);
  void *data;
  int *line; /* set to where an error in the YAML lies, and to a document's start before `read` */
} yaml_text_reader;

bool yaml_text_read(const char *text, size_t bytes, const yaml_text_reader *reader,
                    diagnostic *error);

#endif
