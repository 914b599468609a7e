#include "harness/run/launch/unread.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/cases/tensor/notes.h"
#include "harness/run/launch/arguments.h"

static const char *const root_keys[] = {"module", "entry",  "tensors",   "cc",
                                        "grid",   "block",  "cluster",   "shared_bytes",
                                        "args",   "expect", "unwritten", NULL};
static const char *const expectation_keys[] = {"tensor", "equals", "atol", "rtol", NULL};
static const char *const map_keys[] = {"tensor",  "dims",   "strides", "box",
                                       "swizzle", "offset", NULL};

static void add(launch_file *file, const char *phrase) {
  TEXT_APPEND(file->not_understood, "%s%s", *file->not_understood ? ", " : "", phrase);
}

static void check_keys(launch_file *file, json_object *object, const char *const *known,
                       const char *place) {
  json_object_iter member;
  json_object_object_foreachC(object, member) {
    const int found = text_find(known, member.key);
    if ((found >= 0 && strcmp(known[found], member.key) == 0) || is_note_key(member.key)) continue;
    char phrase[192];
    TEXT_SET(phrase, "\"%.100s\"%s", member.key, place);
    add(file, phrase);
  }
}

static void check_items(launch_file *file) {
  char place[64];
  json_object *expectations = json_get(file->root, "expect");
  for (size_t i = 0; expectations && i < json_object_array_length(expectations); i++) {
    TEXT_SET(place, " in expect[%zu]", i);
    check_keys(file, json_object_array_get_idx(expectations, i), expectation_keys, place);
  }
  json_object *arguments = json_get(file->root, "args");
  for (size_t i = 0; i < json_object_array_length(arguments); i++) {
    const struct json_object_iterator only =
        json_object_iter_begin(json_object_array_get_idx(arguments, i));
    json_object *value = json_object_iter_peek_value(&only);
    TEXT_SET(place, " in args[%zu]", i);
    if (file->launch.arguments[i].tensor_map) check_keys(file, value, map_keys, place);
  }
}

/* The directives between an entry's name and its body, or NULL. */
static const char *find_heading(const char *ptx, const char *entry) {
  const size_t length = strlen(entry);
  for (const char *at = ptx; at && (at = strstr(at, ".entry"));) {
    at += strlen(".entry");
    at += strspn(at, " \t\r\n");
    if (strncmp(at, entry, length) == 0 && strchr("( \t\r\n{", at[length])) return at;
  }
  return NULL;
}

static void read_required_cluster(const launch_file *file, uint64_t cluster[3]) {
  static const char directive[] = ".reqnctapercluster";
  const char *heading = find_heading(file->image.ptx, file->launch.entry);
  char *at = heading ? memmem(heading, strcspn(heading, "{"), directive, strlen(directive)) : NULL;
  if (!at) return;
  at += strlen(directive);
  for (int i = 0; i < 3; i++) {
    cluster[i] = strtoull(at, &at, 0);
    at += strspn(at, " \t\r\n");
    if (*at++ != ',') break;
  }
}

/* A launch cannot set a cluster, so the key may only repeat the kernel's own. */
static bool check_cluster(launch_file *file, diagnostic *error) {
  uint64_t given[3] = {1, 1, 1};
  uint64_t required[3] = {1, 1, 1};
  int count = 0;
  if (!json_get(file->root, "cluster")) return true;
  if (!arguments_read_list(file->root, "cluster", UINT32_MAX, 3, given, &count, error))
    return false;
  read_required_cluster(file, required);
  if (memcmp(given, required, sizeof given) != 0)
    add(file, "a \"cluster\" other than the kernel's .reqnctapercluster");
  return true;
}

bool unread_find(launch_file *file, diagnostic *error) {
  check_keys(file, file->root, root_keys, "");
  check_items(file);
  return check_cluster(file, error);
}
