#include "harness/cli/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "harness/base/text.h"
#include "harness/cli/beside.h"
#include "harness/cli/paths.h"

static const char *db_path;
static const char *json_path;
static bool stdout_taken;
static char line[4096];
static const char *const *words; /* of the command line; ends with NULL */

struct poptOption command_db_option[] = {
    {"db", 0, POPT_ARG_STRING, &db_path, 0,
     "the results database (default: $HEADROOM_DB, else results/headroom.db)", "FILE"},
    POPT_TABLEEND};

struct poptOption command_unused_db_option[] = {
    {"db", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &db_path, 0, NULL, NULL}, POPT_TABLEEND};

struct poptOption command_json_option[] = {
    {"json", 0, POPT_ARG_STRING, &json_path, 0, "write JSON here; - is standard output", "FILE"},
    POPT_TABLEEND};

const char *command_db_path(void) {
  const char *configured = getenv("HEADROOM_DB");
  if (db_path) return db_path;
  return configured && *configured ? configured : "results/headroom.db";
}

const char *command_json_path(void) { return json_path; }

FILE *command_text_stream(void) { return stdout_taken ? stderr : stdout; }

const char *command_program(void) {
  static char program[512];
  const char *wrapper = getenv("HEADROOM_COMMAND");
  if (wrapper) return wrapper;
  if (!*program) text_append_shell_word(program, sizeof program, program_invocation_name);
  return program;
}

const char *command_line(void) { return line; }

enum { MAX_OPTIONS = 63 };

static int collect_options(const struct poptOption *option, const struct poptOption **all,
                           int count) {
  for (; option->longName || option->arg; option++) {
    if ((option->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE) {
      count = collect_options(option->arg, all, count);
    } else if (count < MAX_OPTIONS) {
      all[count++] = option;
    }
  }
  return count;
}

static const struct poptOption *known_options[MAX_OPTIONS + 1];

static int times_given(const struct poptOption *option) {
  const size_t length = strlen(option->longName);
  int count = 0;
  for (const char *const *next = words; *next && strcmp(*next, "--") != 0; next++) {
    const char *word = *next;
    if (word[0] != '-' || !word[1]) continue;
    count += word[1] == '-' ? strcspn(word + 2, "=") == length &&
                                  strncmp(word + 2, option->longName, length) == 0
                            : word[1] == option->shortName;
  }
  return count;
}

void command_note_no_effect(const char *option, const char *why) {
  for (const struct poptOption *const *next = known_options; *next; next++) {
    if (strcmp((*next)->longName, option) == 0 && times_given(*next))
      fprintf(stderr, "headroom: note: --%s has no effect, as %s\n", option, why);
  }
}

static void note_repeats(void) {
  for (const struct poptOption *const *next = known_options; *next; next++) {
    const unsigned kind = (*next)->argInfo & POPT_ARG_MASK;
    if (kind == POPT_ARG_NONE || kind == POPT_ARG_ARGV || times_given(*next) < 2) continue;
    fprintf(stderr, "headroom: note: only the last --%s has an effect\n", (*next)->longName);
  }
}

static void describe_bad_option(poptContext context, int status, diagnostic *error) {
  const char *word = poptBadOption(context, POPT_BADOPTION_NOALIAS);
  diagnostic_set(error, EXIT_BAD_INPUT, "%s: %s", word, poptStrerror(status));
  if (status != POPT_ERROR_BADOPT) return;
  char name[64];
  word += strspn(word, "-");
  TEXT_SET(name, "%.*s", (int)strcspn(word, "="), word);
  if (strcmp(name, "head_dims") == 0 || strcmp(name, "archs") == 0) {
    TEXT_APPEND(error->text,
                "; it is a build flag, so put it before the command or in user.bazelrc");
    return;
  }
  const char *names[MAX_OPTIONS + 1] = {0};
  for (int i = 0; known_options[i]; i++) names[i] = known_options[i]->longName;
  text_append_suggestion(error->text, sizeof error->text, names, name);
}

static exit_code run_with_arguments(const command *self, poptContext context, diagnostic *error) {
  static const char *const none[] = {NULL};
  const char *const *arguments = poptPeekArg(context) ? poptGetArgs(context) : none;
  int count = 0;
  while (arguments[count]) count++;
  if (count < self->min_arguments || count > self->max_arguments) {
    diagnostic_set(error, EXIT_BAD_INPUT, "usage: headroom %s %s\nexample: headroom %s", self->name,
                   self->usage, self->example);
    if (count > self->max_arguments) {
      diagnostic_prefix(error, "unexpected argument '%s'", arguments[self->max_arguments]);
    }
    return error->code;
  }
  if (!paths_check(known_options, self->arguments_name_runs ? none : arguments, &stdout_taken,
                   error))
    return error->code;
  note_repeats();
  const exit_code code = self->run(arguments, error);
  if (code == EXIT_PASS || !*error->text) beside_note_unused();
  return code;
}

/* popt copies each value, and loses the copy when an option is repeated. */
static int parse_options(poptContext context) {
#ifdef __SANITIZE_ADDRESS__
  __lsan_disable();
  const int status = poptGetNextOpt(context);
  __lsan_enable();
  return status;
#else
  return poptGetNextOpt(context);
#endif
}

exit_code command_main(const command *self, int argc, const char **argv) {
  TEXT_SET(line, "%s", command_program());
  for (int i = 0; i < argc; i++) text_append_shell_word(line, sizeof line, argv[i]);

  static int help;
  static struct poptOption options[] = {
      COMMAND_INCLUDE(NULL),
      {"help", 'h', POPT_ARG_NONE, &help, 0, "show this help", NULL},
      POPT_TABLEEND};
  options[0].arg = self->options;
  collect_options(options, known_options, 0);
  words = argv;
  char heading[256];
  TEXT_SET(heading, "headroom %s [OPTIONS] %s", self->name, self->usage);
  poptContext context = poptGetContext(NULL, argc - 1, argv + 1, options, POPT_CONTEXT_KEEP_FIRST);
  poptSetOtherOptionHelp(context, heading);

  diagnostic error = {0};
  exit_code code = EXIT_PASS;
  const int status = parse_options(context);
  if (status < -1) {
    describe_bad_option(context, status, &error);
    code = error.code;
  } else if (help) {
    printf("%s\n\n", self->summary ? self->summary : "For Headroom's own use.");
    poptPrintHelp(context, stdout, 0);
    printf("\nExample:\n  headroom %s\n", self->example);
  } else {
    code = run_with_arguments(self, context, &error);
  }
  if (*error.text) fprintf(stderr, "headroom: %s\n", error.text);
  poptFreeContext(context);
  return code;
}
