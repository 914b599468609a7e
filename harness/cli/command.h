/* What all commands share: parsing, help, and the way errors are shown. */
#ifndef HARNESS_CLI_COMMAND_H
#define HARNESS_CLI_COMMAND_H

#include <popt.h>
#include <stdint.h>
#include <stdio.h>

#include "harness/base/diagnostic.h"

enum { COMMAND_ANY_NUMBER = 1 << 30 };

typedef struct {
  const char *name;
  const char *usage;   /* its arguments */
  const char *summary; /* NULL hides it from the list */
  const char *example; /* without the leading "headroom" */
  struct poptOption *options;
  int min_arguments;
  int max_arguments;
  bool arguments_name_runs; /* and not files, so an output may have the same name */
  /* `arguments` ends with NULL. A message left in `error` is printed. */
  exit_code (*run)(const char *const *arguments, diagnostic *error);
} command;

/* Parses `argv`, whose first word is the command's name, and runs the command. */
exit_code command_main(const command *self, int argc, const char **argv);

/* Options that several commands include, and their values. */
extern struct poptOption command_db_option[];
extern struct poptOption command_json_option[];
/* For commands that store nothing, so that a script can pass --db to every command. */
extern struct poptOption command_unused_db_option[];
#define COMMAND_INCLUDE(table) \
  { NULL, 0, POPT_ARG_INCLUDE_TABLE, table, 0, NULL, NULL }

/* A numeric option starts as this. */
enum { COMMAND_NOT_GIVEN = INT32_MIN };

/* To a handle, 0 is the default. Typed by the user it is out of range, as -1 is. */
static inline double command_number_for_handle(double flag) {
  if (flag == COMMAND_NOT_GIVEN) return 0;
  return flag == 0 ? -1 : flag;
}

/* --db, else $HEADROOM_DB, else results/headroom.db, whose folder a writer has to make. */
const char *command_db_path(void);
/* NULL without --json. */
const char *command_json_path(void);
/* Where text for people goes: standard output, unless `--json -` or the like has taken it. */
FILE *command_text_stream(void);

/* If the option was given, says on standard error that it has no effect, and why. It is not
 * refused, since scripts pass the same options to several commands and machines. */
void command_note_no_effect(const char *option, const char *why);

/* How the user starts Headroom, quoted for a shell. */
const char *command_program(void);
/* The whole command line, quoted likewise. */
const char *command_line(void);

#endif
