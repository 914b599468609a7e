/* A suite as it was written: sweeps of settings, still as text, each with its line. */
#ifndef HARNESS_CASES_SUITE_SUITE_H
#define HARNESS_CASES_SUITE_SUITE_H

#include "harness/base/diagnostic.h"

typedef struct {
  char *name; /* lower case, with underscores for hyphens */
  int line;   /* 0 for an argument */
  bool soft;  /* a suggestion, which an argument replaces and does not narrow */
  int count;
  char **values;
} setting;

enum { GROUP_MAX_SETTINGS = 40 };

typedef struct {
  int line;
  int count;
  setting *items;
} setting_group;

typedef struct {
  int count;
  setting_group *items;
} group_list;

typedef struct {
  setting_group settings; /* their lists multiply */
  group_list each;        /* linked axes: one row at a time joins `settings` */
  group_list exclude;
  bool gpu_only;
  bool overridable;     /* its axes are as soft settings are */
  double gpu_memory_gb; /* what its cases need on a GPU; 0 if not given */
} sweep;

enum { SUITE_MAX_CCS = 16 };

/* A zeroed one is empty. */
typedef struct {
  const char *origin; /* the file's path, for messages */
  char name[128];
  int ccs[SUITE_MAX_CCS + 1]; /* what `auto` simulates; ends with 0 */
  double tolerance;           /* a factor for plugins' kernels; 0 if not given */
  double smallest_gpu_gb;     /* of the GPUs that are to run it; 0 for none */
  int count;
  sweep *sweeps;
} suite;

/* These return NULL or false on failure. What they add stays valid until the next is added. */
sweep *suite_add_sweep(suite *self, diagnostic *error);
setting_group *group_list_add(group_list *self, int line, diagnostic *error);
setting *group_add(setting_group *self, const char *name, int line, diagnostic *error);
bool setting_add_value(setting *self, const char *text, diagnostic *error);

/* Adds an argument of the form axis=v1,v2. */
bool group_add_argument(setting_group *self, const char *argument, diagnostic *error);

const setting *group_find(const setting_group *self, const char *name);

void group_remove(setting_group *self, const char *name);
void group_free(setting_group *self);
void suite_free(suite *self);

#endif
