#include "harness/run/commands/unused_kernels.h"

#include <string.h>

#include "harness/base/text.h"
#include "harness/run/python/call.h"

/* A summary shows no row that passed, and so not the reason of one. */
static void count_launchless(hr_handle *self, const result *row) {
  for (int i = 0; i < self->kernels.count; i++) {
    const hr_kernel *api = self->kernels.items[i].api;
    self->launchless_passes[i] +=
        strcmp(api->name, row->kernel) == 0 && strcasecmp(api->op, row->op) == 0;
  }
}

void unused_kernels_count_row(hr_handle *self, const result *row) {
  if (row->flops > 0 && strstr(row->outcome.reason, python_no_launch_note))
    count_launchless(self, row);
  for (int i = 0; !result_is_refusal(row->outcome.status) && i < self->kernels.count; i++)
    self->kernel_ran[i] |= strcmp(self->kernels.items[i].api->name, row->kernel) == 0;
}

static void note_left_out(const kernel *one, int launchless) {
  if (launchless) {
    fprintf(stderr, "headroom: note: %s passed %d case%s of %s in which %s\n", one->api->name,
            launchless, launchless == 1 ? "" : "s", one->api->op, python_no_launch_note);
  }
  if (*one->python->omits) {
    fprintf(stderr, "headroom: note: %s omits %s of %s, which is not checked\n", one->api->name,
            one->python->omits, one->api->op);
  }
}

void unused_kernels_note(const hr_handle *self, bool of_python) {
  const char *names = self->options.kernels;
  const char *noted[REGISTRY_MAX_KERNELS + 1] = {0}; /* several ops' kernels may share a name */
  for (int i = 0, count = 0; i < self->kernels.count; i++) {
    const kernel *one = &self->kernels.items[i];
    if (one->python && !of_python) continue;
    if (one->python && self->kernel_ran[i]) note_left_out(one, self->launchless_passes[i]);
    const bool asked_for = (*names || one->from_plugin) && registry_selects(names, one);
    if (!asked_for || self->kernel_ran[i] || text_find(noted, one->api->name) >= 0) continue;
    noted[count++] = one->api->name;
    fprintf(stderr, "headroom: note: kernel %s ran no case, so nothing is known of it\n",
            one->api->name);
  }
}

static bool is_unused_plugin(const hr_handle *self, const char *path) {
  bool selected = false;
  for (int i = 0; i < self->kernels.count; i++) {
    const kernel *one = &self->kernels.items[i];
    if (!one->from_plugin || strcmp(one->plugin_path, path) != 0) continue;
    if (self->kernel_ran[i]) return false;
    selected |= registry_selects(self->options.kernels, one);
  }
  return selected;
}

void unused_kernels_report_plugins(const hr_handle *self, sink *out, FILE *text) {
  for (int i = 0; i < self->options.plugin_count; i++) {
    const char *path = self->options.plugins[i];
    if (!is_unused_plugin(self, path)) continue;
    result_outcome outcome;
    outcome_set(&outcome, STATUS_UNCHECKED, FAULT_NONE,
                "none of its kernels ran a case; `headroom plan --kernel NAME` says why");
    fprintf(text, "unchecked plugin %s\n  %s\n", path, outcome.reason);
    sink_set_file(out, path);
    sink_add_file_verdict(out, "plugin", &outcome);
  }
}
