/* The ways in which a stand-in card can be bad.
 *
 * From the start: flipped_bit, wrong_multiprocessor, wrong_gemm, slow, narrow_link, bad_peer,
 * links_down, shared, mig, no_ecc, pending_rows, blind (the memory test's check does nothing),
 * tensor_map_bit (the driver sets bit 85), odd_sums (a last bit of each mma is flipped).
 * From the onset: throttled, rising_ecc, replays, xid, lost, nvml_hangs, unsteady_gemm,
 * second_readings (see STANDIN_NVML_* in README.md).
 * Once, at the onset: hangs, crashes. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/qualify/params.h"
#include "tests/standin/standin.h"

enum { FLIPPED_OFFSET = 0x1238, FLIPPED_BIT = 5, FLIPPED_WRITE = 5 };

bool standin_has(const standin_card *card, const char *fault) {
  const char *list = standin_text("STANDIN_FAULTS", "");
  for (int i = 0; i < card->index && *list; i++) {
    list += strcspn(list, ",");
    list += *list == ',';
  }
  return strcspn(list, ",") == strlen(fault) && strncmp(list, fault, strlen(fault)) == 0;
}

bool standin_suffers(const standin_card *card, const char *fault) {
  return standin_has(card, fault) && access(standin_text("STANDIN_ONSET_FILE", ""), F_OK) == 0;
}

double standin_slowdown(void) {
  if (standin_has(standin_active_card(), "slow")) return 3;
  return standin_suffers(standin_active_card(), "throttled") ? 2 : 1;
}

static char *blind(const char *ptx) {
  const char *kernel = strstr(ptx, ".entry qualify_verify");
  if (!kernel) return NULL;
  const char *body = strchr(kernel, '{') + 1;
  char *spoiled = NULL;
  if (asprintf(&spoiled, "%.*s ret; %s", (int)(body - ptx), ptx, body) < 0) abort();
  return spoiled;
}

/* One bit of one lane's first tensor-core sum, on multiprocessor 1, in the third round alone. */
static char *spoil_multiprocessor(const char *ptx) {
  const char *kernel = strstr(ptx, ".entry qualify_compute");
  const char *mma = kernel ? strstr(kernel, "mma.sync") : NULL;
  if (!mma) return NULL;
  const char *sum = strchr(mma, '{') + 1, *after = strchr(mma, ';') + 1;
  const int length = (int)strcspn(sum, ",");
  char *spoiled = NULL;
  if (asprintf(&spoiled,
               "%.*s { .reg .pred hit; .reg .b32 v;"
               " mov.u32 v, %%smid; setp.eq.u32 hit, v, 1;"
               " mov.u32 v, %%tid.x; setp.eq.and.u32 hit, v, 37, hit;"
               " ld.param.u32 v, [qualify_compute_param_0]; setp.eq.and.u32 hit, v, 2, hit;"
               " @hit xor.b32 %.*s, %.*s, 1; } %s",
               (int)(after - ptx), ptx, length, sum, length, sum, after) < 0) {
    abort();
  }
  return spoiled;
}

static char *flip_sums(const char *ptx) {
  char *spoiled = NULL;
  size_t bytes = 0;
  FILE *out = open_memstream(&spoiled, &bytes);
  if (!out) abort();
  for (const char *mma; (mma = strstr(ptx, "mma.sync.aligned.m"));) {
    const char *sum = strchr(mma, '{') + 1, *after = strchr(mma, ';') + 1;
    const int length = (int)strcspn(sum, ",");
    fprintf(out, "%.*s xor.b32 %.*s, %.*s, 1;", (int)(after - ptx), ptx, length, sum, length, sum);
    ptx = after;
  }
  fputs(ptx, out);
  fclose(out);
  return spoiled;
}

char *standin_spoil_ptx(const char *ptx) {
  const standin_card *card = standin_active_card();
  if (standin_has(card, "blind")) return blind(ptx);
  if (standin_has(card, "odd_sums")) return flip_sums(ptx);
  return standin_has(card, "wrong_multiprocessor") ? spoil_multiprocessor(ptx) : NULL;
}

static sim_status flip_bit(const void *parameters) {
  qualify_memory_params written;
  uint8_t byte = 0;
  memcpy(&written, parameters, sizeof written);
  TRY(sim_read(active->sim, &byte, written.data + FLIPPED_OFFSET, 1));
  byte ^= 1 << FLIPPED_BIT;
  return sim_write(active->sim, written.data + FLIPPED_OFFSET, &byte, 1);
}

static bool starts_onset(const char *entry) {
  static long launches;
  const char *onset = standin_text("STANDIN_ONSET", "");
  const char *colon = strchr(onset, ':');
  if (!colon || strncmp(onset, entry, colon - onset) != 0 ||
      standin_has(standin_active_card(), "none") || launches++ < strtol(colon + 1, NULL, 10)) {
    return false;
  }
  const int mark = open(standin_text("STANDIN_ONSET_FILE", ""), O_CREAT | O_EXCL | O_WRONLY, 0600);
  return mark >= 0 && close(mark) == 0;
}

sim_status standin_after_launch(const char *entry, const void *parameters) {
  static int writes;
  const standin_card *card = standin_active_card();
  if (starts_onset(entry)) {
    if (standin_has(card, "crashes")) raise(SIGKILL);
    while (standin_has(card, "hangs")) pause();
  }
  const bool flips = standin_has(card, "flipped_bit") && strcmp(entry, "qualify_write") == 0 &&
                     ++writes == FLIPPED_WRITE;
  return flips ? flip_bit(parameters) : SIM_OK;
}
