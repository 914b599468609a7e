#include "harness/run/tune/winners.h"

#include <math.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"

bool winners_add(winners *self, const result *row, diagnostic *error) {
  const char *slash = strstr(row->kernel, "/d");
  if (!slash || result_is_refusal(row->outcome.status)) return true;
  winners_entry named = {0};
  TEXT_SET(named.slot, "%s\t%.*s\t%.*s\t", row->device.name, (int)(slash - row->kernel),
           row->kernel, (int)strcspn(slash + 2, "_"), slash + 2);
  TEXT_SET(named.variant, "%s", slash + 1);

  winners_entry *entry = NULL;
  for (int i = 0; i < self->count && !entry; i++) {
    winners_entry *known = &self->entries[i];
    if (!strcmp(known->slot, named.slot) && !strcmp(known->variant, named.variant)) entry = known;
  }
  if (!entry) {
    entry = ARRAY_APPEND(self->entries, self->count, error);
    if (!entry) return false;
    *entry = named;
  }
  if (row->outcome.status == STATUS_PASS && row->timing.median_us > 0) {
    entry->timed++;
    entry->log_sum += log(row->timing.median_us);
  } else {
    entry->failed = true;
  }
  return true;
}

double winners_mean_us(const winners_entry *entry) { return exp(entry->log_sum / entry->timed); }

bool winners_won(const winners *self, const winners_entry *entry) {
  if (entry->failed) return false;
  for (int i = 0; i < self->count; i++) {
    const winners_entry *rival = &self->entries[i];
    if (strcmp(rival->slot, entry->slot) != 0) continue;
    if (rival->timed > entry->timed) return false;
    if (rival->failed || rival->timed < entry->timed) continue;
    if (rival->log_sum < entry->log_sum || (rival->log_sum == entry->log_sum && rival < entry)) {
      return false;
    }
  }
  return true;
}

static bool is_replaced(const winners *self, const char *line) {
  for (int i = 0; i < self->count; i++) {
    const winners_entry *entry = &self->entries[i];
    if (!strncmp(line, entry->slot, strlen(entry->slot)) && winners_won(self, entry)) return true;
  }
  return false;
}

void winners_write(const winners *self, const char *table, FILE *out) {
  while (*table) {
    if (!is_replaced(self, table)) fprintf(out, "%.*s\n", (int)strcspn(table, "\r\n"), table);
    table += strcspn(table, "\n");
    table += *table == '\n';
  }
  for (int i = 0; i < self->count; i++) {
    const winners_entry *entry = &self->entries[i];
    if (winners_won(self, entry)) fprintf(out, "%s%s\n", entry->slot, entry->variant);
  }
}
