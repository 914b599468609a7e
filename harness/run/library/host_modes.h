/* The references and the simulator need IEEE arithmetic, and the parsers a decimal point. A caller
 * may have set its thread otherwise, as PyTorch's set_flush_denormal does. */
#ifndef HARNESS_RUN_LIBRARY_HOST_MODES_H
#define HARNESS_RUN_LIBRARY_HOST_MODES_H

#include <fenv.h>
#include <locale.h>

typedef struct {
  fenv_t floating_point;
  locale_t locale;
} host_modes;

/* Sets the calling thread's modes to C's defaults, and returns those that it had. */
static inline host_modes host_modes_reset(void) {
  host_modes callers;
  fegetenv(&callers.floating_point);
  fesetenv(FE_DFL_ENV);
  callers.locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL)); /* glibc allocates none for "C" */
  return callers;
}

static inline void host_modes_restore(const host_modes *callers) {
  uselocale(callers->locale);
  fesetenv(&callers->floating_point);
}

#endif
