/* What Python plugins offer. The parent asks Python once, and workers get this plain data. */
#ifndef HARNESS_RUN_PYTHON_CATALOG_H
#define HARNESS_RUN_PYTHON_CATALOG_H

#include <strings.h>

#include "kernels/api/hr_kernel.h"

enum { PYTHON_MAX_KERNELS = 64 };

/* A function marked with @hr.kernel. */
typedef struct {
  char name[128], op[64];
  hr_role role;
  int32_t priority;
  int plugin;        /* its file's index among all the plugins */
  bool has_supports; /* it can refuse a case without being run */
  bool synchronizes; /* it says that it waits for the device */
  char omits[128];   /* the outputs that it does not compute, as a comma list */
} python_kernel;

typedef struct {
  bool known;
  int count;
  python_kernel items[PYTHON_MAX_KERNELS];
  char identity[40];      /* of the files and their kernels, which every process must find alike */
  char imports_stamp[40]; /* of all that they imported, for --resume */
} python_catalog;

static inline bool python_is_plugin(const char *path) {
  return strcasecmp(strrchr(path, '.') ?: "", ".py") == 0;
}

#endif
