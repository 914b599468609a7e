/* A plugin with no kernels, which a worker cannot load until stopped_clock.c has jumped. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/api/hr_kernel.h"

__attribute__((constructor)) static void load(int argc, char **argv) {
  const char *hang_file = getenv("CLOCK_HANG_FILE");
  if (!hang_file || argc < 2 || strcmp(argv[1], "worker") != 0) return;
  char seen[PATH_MAX];
  snprintf(seen, sizeof seen, "%s.seen", hang_file);
  close(creat(hang_file, 0600));
  while (access(seen, F_OK) != 0) usleep(1000);
}

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, NULL};
