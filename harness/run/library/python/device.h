/* A simulated device for the Python package, as an owner of the CUDA driver on the simulator. The
 * driver's cu* names stay local to the library, since the process may hold NVIDIA's too.
 *
 * The package makes one call at a time, through ctypes. A call that can fail returns NULL, or the
 * failure as a JSON object, which lasts until the next one: a row's `status`, `fault` and `reason`,
 * and the `kernel`. The status may also be "invalid", for bad input, or "no-memory". */
#ifndef HARNESS_RUN_LIBRARY_PYTHON_DEVICE_H
#define HARNESS_RUN_LIBRARY_PYTHON_DEVICE_H

#include "harness/devices/backends/simulated.h"
#include "harness/devices/cuda/driver/owner.h"
#include "harness/run/library/host_modes.h"
#include "harness/sim/borrowed.h"

typedef struct {
  sim_status status;
  char reason[2048], kernel[SIM_NAME_BYTES];
} python_failure;

typedef struct python_device {
  driver_device simulated;
  result_device identity;
  simulation_options options;
  CUcontext context;
  python_failure failure; /* of the call in progress */
  host_modes callers_modes;
  result *row;  /* the running launch's, for its hazards */
  FILE *output; /* and for what it prints */
  struct python_device *next_closed;
} python_device;

/* These two bracket every use of the driver or the simulator. Leaving clears any fault, so that the
 * device can go on, and gives the call's failure, whose status is SIM_OK if there was none. */
void python_enter(python_device *self);
void python_leave(python_device *self, CUresult error, python_failure *failure);

/* Keeps the cause of a status that the simulator has just returned. */
CUresult python_check(python_device *self, sim_status status);
__attribute__((format(printf, 2, 3))) CUresult python_refuse(python_device *self,
                                                             const char *format, ...);

/* Leaves, and gives what a call returns. */
const char *python_finish(python_device *self, CUresult error);
const char *python_describe(const python_failure *failure);
/* Takes over the object, whose text lasts until the next answer. */
const char *python_answer(json_object *object);

/* The body of a call. It gives a CUresult, or with PYTHON_SIM_CALL a sim_status. */
#define PYTHON_CALL(self, body) (python_enter(self), python_finish(self, body))
#define PYTHON_SIM_CALL(self, body) PYTHON_CALL(self, python_check(self, body))

#endif
