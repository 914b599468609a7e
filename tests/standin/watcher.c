/* Keeps the load of `qualify` in step with the process that watches NVML, so that the watcher sees
 * each of the first rounds however the machine schedules the two. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/standin/standin.h"

enum { ROUNDS_IN_STEP = 10 };

/* A file that grows by a byte for each sample. The two processes have the same parent. */
static bool find_tally(const standin_card *card, char path[static PATH_MAX]) {
  const char *folder = getenv("STANDIN_SAMPLES_FOLDER");
  return folder && snprintf(path, PATH_MAX, "%s/samples-%d-%d", folder, getppid(), card->index) > 0;
}

void standin_count_sample(const standin_card *card) {
  char path[PATH_MAX];
  if (!find_tally(card, path)) return;
  const int tally = open(path, O_CREAT | O_APPEND | O_WRONLY, 0600);
  if (write(tally, ".", 1) != 1) abort();
  close(tally);
}

void standin_wait_for_watcher(const char *entry) {
  static int rounds;
  const standin_card *card = standin_active_card();
  char path[PATH_MAX];
  struct stat first, now;
  if (strcmp(entry, "qualify_compute") != 0 || ++rounds > ROUNDS_IN_STEP ||
      !find_tally(card, path) || stat(path, &first) != 0) {
    return;
  }
  /* Three counts enclose one sample that began and ended during the wait. */
  while (stat(path, &now) == 0 && now.st_size < first.st_size + 3 &&
         !standin_suffers(card, "nvml_hangs")) {
    usleep(1000);
  }
}
