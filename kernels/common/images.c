#include "kernels/common/images.h"

#include <ctype.h>
#include <stdlib.h>

#include "kernels/common/architectures.h"

static bool listed(const char *list, int value) {
  char *end = NULL;
  for (; *list; list = end + (*end == ',')) {
    if (strtol(list, &end, 10) == value) return true;
  }
  return false;
}

static int first_of(const char *list) { return (int)strtol(list, NULL, 10); }

static int newest_up_to(const char *list, int cc) {
  while (cc > first_of(list) && !listed(list, cc)) cc--;
  return cc;
}

/* Returns where the name ends. */
static const char *read_target(const char *name, code_target *target) {
  *target = (code_target){0};
  if (strncmp(name, "sm_", 3) != 0 || !isdigit((unsigned char)name[3])) return name;
  char *end = NULL;
  target->cc = (int)strtol(name + 3, &end, 10);
  if (*end == 'a' || *end == 'f') target->suffix = *end++;
  return end;
}

static const char *skip_comment(const char *at) {
  if (strncmp(at, "//", 2) == 0) return at + strcspn(at, "\n");
  const char *end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
  return end ? end + 2 : at;
}

code_target ptx_target(const char *ptx) {
  static const char directive[] = ".target";
  code_target target = {0};
  while (*ptx && strncmp(ptx, directive, strlen(directive)) != 0) {
    const char *past = skip_comment(ptx);
    ptx = past > ptx ? past : ptx + 1;
  }
  const char *name = strstr(ptx, "sm_");
  if (name) read_target(name, &target);
  return target;
}

bool image_target(const hr_image *image, code_target *target) {
  if (HR_HAS(image, target) && image->target)
    return !*read_target(image->target, target) && target->cc > 0;
  *target = ptx_target(image->ptx ? image->ptx : "");
  return true;
}

bool target_runs_on(code_target target, int cc) {
  return architecture_runs_target(cc, target.cc, target.suffix);
}

bool image_excludes(const hr_image *image, int cc) {
  code_target target;
  return image_target(image, &target) && target.suffix && !target_runs_on(target, cc);
}

static hr_status refuse_left_out(const image_set *set, const image_module *module, int cc,
                                 hr_reason *reason) {
  char head_dims[96] = "";
  char archs[96] = "";
  if (module->head_dim && !listed(set->head_dims, module->head_dim)) {
    snprintf(head_dims, sizeof head_dims, " --head_dims=%s,%d", set->head_dims, module->head_dim);
  }
  const int arch = newest_up_to(set->all_archs, cc);
  if (!listed(set->archs, arch)) snprintf(archs, sizeof archs, " --archs=%s,%d", set->archs, arch);
  if (!listed(set->all_archs, arch) || (!*head_dims && !*archs)) {
    return hr_refuse(reason, HR_UNSUPPORTED, "%s has no code for compute capability %d.%d",
                     module->name, cc / 10, cc % 10);
  }
  return hr_refuse(reason, HR_NOT_BUILT, "left out of this build; build with%s%s", head_dims,
                   archs);
}

hr_status image_find(const image_set *set, const char *module, const hr_limits *limits,
                     const hr_image **image, hr_reason *reason) {
  /* Only a card that cannot have a cubin of its own borrows the nearest older image. */
  const bool may_borrow = !listed(set->all_archs, limits->cc);
  *image = NULL;
  for (const hr_image *built = set->images; built->module; built++) {
    const bool fits = built->cc == limits->cc || (may_borrow && built->cc < limits->cc);
    if (fits && strcmp(built->module, module) == 0 && !image_excludes(built, limits->cc))
      *image = built;
  }
  if (*image) return HR_OK;
  for (const image_module *known = set->modules; known->name; known++) {
    if (strcmp(known->name, module) == 0) return refuse_left_out(set, known, limits->cc, reason);
  }
  return hr_refuse(reason, HR_UNSUPPORTED, "no module is named %s", module);
}

/* The number just before `label`, or 0 where the label is not in [text, end). */
static int figure_before(const char *text, const char *end, const char *label) {
  const char *digits = strstr(text, label);
  if (!digits || digits >= end) return 0;
  while (digits > text && digits[-1] >= '0' && digits[-1] <= '9') digits--;
  return first_of(digits);
}

bool image_resources_of(const hr_image *image, const char *entry, image_resources *resources) {
  char heading[512];
  snprintf(heading, sizeof heading, "Compiling entry function '%s'", entry);
  const char *text = image->report ? strstr(image->report, heading) : NULL;
  if (!text) return false;
  const char *end = strstr(text + 1, "Compiling entry function");
  if (!end) end = text + strlen(text);
  resources->registers = figure_before(text, end, " registers");
  resources->spill_bytes = figure_before(text, end, " bytes spill stores") +
                           figure_before(text, end, " bytes spill loads");
  resources->static_shared_bytes = figure_before(text, end, " bytes smem");
  return true;
}
