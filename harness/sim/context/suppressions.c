/* Matches the user's suppressions against kernels and lines. */
#include <fnmatch.h>
#include <stdio.h>

#include "harness/sim/context/findings.h"
#include "harness/sim/machine/report.h"

static bool matches(const char *pattern, const char *name) {
  return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool matches_in_any_namespace(const char *pattern, const char *name) {
  const char *arguments = name + strcspn(name, "<");
  for (const char *at = name; !matches(pattern, at); at += 2) {
    at = strstr(at, "::");
    if (!at || at > arguments) return false;
  }
  return true;
}

static bool names_kernel(const char *pattern, const sim_function *function) {
  char bare[SIM_NAME_BYTES];
  (void)snprintf(bare, sizeof bare, "%.*s", (int)strcspn(function->name, "<"), function->name);
  return matches(pattern, function->symbol) || matches_in_any_namespace(pattern, function->name) ||
         matches_in_any_namespace(pattern, bare);
}

static bool has_line(const sim_suppression *self, uint32_t line) {
  return self->first_line <= line && line <= self->last_line;
}

static bool names_source(const sim_suppression *self, const sim_module *module, sim_location at) {
  const char *path = has_line(self, at.line) ? sim_source_path(module, at) : NULL;
  if (!path || strlen(path) < strlen(self->file)) return false;
  const char *end = path + strlen(path) - strlen(self->file);
  return strcmp(end, self->file) == 0 && (end == path || end[-1] == '/');
}

static bool names_instruction(const sim_suppression *self, const sim_module *module,
                              const sim_instruction *op) {
  if (!*self->file) return has_line(self, op->line);
  for (const sim_inlined_call *call = op->call; call; call = call->outer) {
    if (names_source(self, module, call->at)) return true;
  }
  return names_source(self, module, op->source);
}

uint32_t sim_suppressions_at(const sim_config *config, const sim_function *function,
                             const sim_instruction *op) {
  uint32_t named = 0;
  for (int i = 0; i < config->suppression_count; i++) {
    const sim_suppression *one = &config->suppressions[i];
    if (names_instruction(one, function->module, op) && names_kernel(one->kernel, function))
      named |= UINT32_C(1) << i;
  }
  return named;
}

uint32_t sim_suppressions_for(const sim_config *config, uint32_t named, sim_status kind,
                              bool is_hazard) {
  SIM_EACH_LANE(i, named) {
    const sim_status wanted = config->suppressions[i].kind;
    if (wanted ? wanted != kind : !is_hazard) named &= ~(UINT32_C(1) << i);
  }
  return named;
}

void sim_announce_suppressed(sim_context *context, uint32_t matched, sim_status kind,
                             const char *kernel) {
  SIM_EACH_LANE(i, matched) {
    const sim_finding finding = {kind, kernel, NULL, &context->config.suppressions[i]};
    sim_announce(context, sim_finding_key(SIM_OK, kernel, i), &finding);
  }
}
