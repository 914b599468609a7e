/* How a kernel says yes, no, or that something broke. */
#ifndef HR_STATUS_H
#define HR_STATUS_H

#include <stdarg.h>
#include <stdio.h>

typedef enum {
  HR_OK,
  HR_UNSUPPORTED, /* the kernel cannot run this problem on this device */
  HR_NOT_BUILT,   /* it could, but a build flag left it out */
  HR_FAILED,      /* a device or library call failed */
} hr_status;

typedef struct {
  char text[512];
} hr_reason;

/* Writes the reason and returns `status`. A refusal should give the need and the limit. */
__attribute__((format(printf, 3, 4))) static inline hr_status hr_refuse(hr_reason *reason,
                                                                        hr_status status,
                                                                        const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason->text, sizeof reason->text, format, arguments);
  va_end(arguments);
  return status;
}

#endif
