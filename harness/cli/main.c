#include <signal.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cli/command.h"
#include "harness/run/workers/identity.h"
#include "kernels/common/launch_plan.h"

extern const command run_command;
extern const command plan_command;
extern const command kernels_command;
extern const command replay_command;
extern const command launch_command;
extern const command exec_command;
extern const command devices_command;
extern const command gate_command;
extern const command report_command;
extern const command ratios_command;
extern const command compare_command;
extern const command runs_command;
extern const command export_command;
extern const command import_command;
extern const command merge_command;
extern const command tune_command;
extern const command qualify_command;
extern const command fleet_command;
extern const command bits_command;
extern const command worker_command;
extern const command probe_command;
extern const command identify_command;

static const command *const commands[] = {
    &run_command,     &plan_command,     &kernels_command, &replay_command, &launch_command,
    &exec_command,    &devices_command,  &gate_command,    &report_command, &ratios_command,
    &compare_command, &runs_command,     &export_command,  &import_command, &merge_command,
    &tune_command,    &qualify_command,  &fleet_command,   &bits_command,   &worker_command,
    &probe_command,   &identify_command,
};

static void print_commands(FILE *stream) {
  fputs(
      "Headroom checks and times attention and state-space kernels, on a GPU or a PTX simulator.\n"
      "\nUsage: headroom COMMAND [OPTIONS]\n\n",
      stream);
  for (int i = 0; i < COUNT_OF(commands); i++) {
    if (commands[i]->summary)
      fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
  }
  fputs("\n`headroom COMMAND --help` gives its options and an example.\n", stream);
}

int main(int argc, const char **argv) {
  signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error, like a full disk */
  launch_plan_catch_overflows();
  if (argc < 2) {
    print_commands(stderr);
    return EXIT_BAD_INPUT;
  }
  if (argc == 3 && strcmp(argv[1], "help") == 0) {
    argv[1] = argv[2];
    argv[2] = "--help";
  }
  if (text_find((const char *[]){"--help", "-h", "help", NULL}, argv[1]) >= 0) {
    print_commands(stdout);
    return EXIT_PASS;
  }
  if (strcmp(argv[1], "--version") == 0) {
    printf("headroom %s", *version_line);
    return EXIT_PASS;
  }
  const char *names[COUNT_OF(commands) + 1] = {0};
  for (int i = 0, listed = 0; i < COUNT_OF(commands); i++) {
    if (strcmp(argv[1], commands[i]->name) == 0)
      return command_main(commands[i], argc - 1, argv + 1);
    if (commands[i]->summary) names[listed++] = commands[i]->name;
  }
  char message[512];
  TEXT_SET(message, "unknown command '%.100s'", argv[1]);
  text_append_suggestion(message, sizeof message, names, argv[1]);
  fprintf(stderr, "headroom: %s\n", message);
  return EXIT_BAD_INPUT;
}
