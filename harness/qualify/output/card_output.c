#include "harness/qualify/output/card_output.h"

#include <ctype.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/result/junit.h"

card_verdict cards_verdict(const card *records, int count) {
  card_verdict gravest = VERDICT_PASS;
  for (int i = 0; i < count; i++) {
    if (card_verdict_of(&records[i]) > gravest) gravest = card_verdict_of(&records[i]);
  }
  return gravest;
}

static void print_checks(const card *record, FILE *out) {
  static const char *const marks[] = {"pass", "FAIL", "SKIP", "n/a"};
  fprintf(out, "\n%s  %s  %s\n", record->identity.id, record->identity.name, record->identity.uuid);
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    const check *found = &record->checks[id];
    const check_text figure = check_figure_text(found, id);
    const int degree_sign = strstr(figure.text, "°") != NULL; /* two bytes, one column */
    fprintf(out, "  %-4s  %-16s %*s  %-12s ", marks[found->status], check_kinds[id].name,
            15 + degree_sign, figure.text, check_limit_text(found, id).text);
    text_write_line(out, found->detail);
    fputc('\n', out);
  }
}

void cards_print(const card *records, int count, FILE *out) {
  for (int i = 0; i < count; i++) print_checks(&records[i], out);
  fputc('\n', out);
  for (const card *record = records; record < records + count; record++) {
    char causes[1024] = "";
    card_append_causes(record, causes, sizeof causes);
    fprintf(out, "%s: %s%s%s\n", record->identity.id, card_verdict_names[card_verdict_of(record)],
            *causes ? ": " : "", causes);
  }
}

bool cards_write_json(const card *records, int count, int64_t run_id, const char *path,
                      diagnostic *error) {
  json_object *root = json_object_new_object(), *cards = json_object_new_array();
  json_set_integer(root, "schema", 1);
  json_set_text(root, "verdict", card_verdict_names[cards_verdict(records, count)]);
  json_set_integer(root, "run", run_id);
  json_object_object_add(root, "cards", cards);
  for (int i = 0; i < count; i++) json_object_array_add(cards, card_to_json(&records[i]));
  const bool ok = json_write_file(path, root, error);
  json_object_put(root);
  return ok;
}

/* JUnit's readers take a skip for success, so a check with no answer is an error. */
static junit_kind junit_kind_of(const check *found) {
  static const junit_kind kinds[] = {JUNIT_PASSED, JUNIT_FAILURE, JUNIT_ERROR, JUNIT_SKIPPED};
  return kinds[found->status];
}

static void add_junit_cases(const card *record, FILE *out) {
  const card_folder group = card_folder_of(record);
  for (check_id id = 0; id < CHECK_COUNT; id++) {
    const check *found = &record->checks[id];
    char message[1024] = "";
    if (*check_limit_text(found, id).text) {
      TEXT_SET(message, "%s, %s: ", check_figure_text(found, id).text,
               check_limit_text(found, id).text);
    }
    TEXT_APPEND(message, "%s", found->detail);
    junit_add(out, &(junit_case){group.text, check_kinds[id].name, junit_kind_of(found),
                                 check_status_names[found->status], message, found->source});
  }
}

bool cards_write_junit(const card *records, int count, const char *path, diagnostic *error) {
  int64_t counts[JUNIT_KINDS] = {0};
  file_output output;
  for (int i = 0; i < count; i++) {
    for (int id = 0; id < CHECK_COUNT; id++) counts[junit_kind_of(&records[i].checks[id])]++;
  }
  if (!file_create(path, &output, error)) return false;
  junit_begin(output.stream, "qualify", counts);
  for (int i = 0; i < count; i++) add_junit_cases(&records[i], output.stream);
  junit_end(output.stream);
  return file_commit(&output, error);
}

card_folder card_folder_of(const card *record) {
  card_folder folder;
  if (*record->identity.uuid) {
    TEXT_SET(folder.text, "%s", record->identity.uuid);
  } else {
    TEXT_SET(folder.text, "%s-%s", record->host, record->identity.id);
  }
  for (char *at = folder.text; *at; at++) {
    if (!isalnum((unsigned char)*at)) *at = '-';
  }
  return folder;
}
