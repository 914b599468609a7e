#include "harness/cases/suite/shipped.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "harness/base/text.h"
#include "harness/cases/suite/yaml_suite.h"

enum { MAX_SHIPPED = 16 };

extern const char *const shipped_suites[];

bool shipped_or_file_read(const char *word, suite *self, diagnostic *error) {
  struct stat status;
  if (strpbrk(word, "/.") || (stat(word, &status) == 0 && !S_ISDIR(status.st_mode))) {
    return yaml_suite_read(word, self, error);
  }
  char names[MAX_SHIPPED][sizeof self->name];
  const char *known[MAX_SHIPPED + 1] = {0};
  for (int i = 0; i < MAX_SHIPPED && shipped_suites[i]; i++) {
    if (!yaml_suite_parse(word, shipped_suites[i], strlen(shipped_suites[i]), self, error))
      return false;
    if (strcasecmp(self->name, word) == 0) return true;
    known[i] = memcpy(names[i], self->name, sizeof self->name);
    suite_free(self);
  }
  diagnostic_set(error, EXIT_BAD_INPUT, "'%.100s' is neither a file nor a shipped suite", word);
  text_append_suggestion(error->text, sizeof error->text, known, word);
  return false;
}
