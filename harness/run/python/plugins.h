/* The Python plugins of one set of options, and the interpreters that have imported them. Libraries
 * fix the architecture when they are imported, so each device has an interpreter of its own. */
#ifndef HARNESS_RUN_PYTHON_PLUGINS_H
#define HARNESS_RUN_PYTHON_PLUGINS_H

#include "harness/devices/backends/catalog.h"
#include "harness/run/options.h"
#include "harness/run/python/interpreter.h"

/* Adds the kernels of the Python plugins, if there are any. Unless the options have their catalog
 * already, it is asked of Python, on the first of `devices` for which the plugins can be imported.
 */
bool python_plugins_load(run_options *options, const device_list *devices, registry *kernels,
                         diagnostic *error);

/* The device's interpreter, which is started if need be. NULL sets `failure`. */
interpreter *python_plugins_interpreter(python_plugins *self, const device_info *on,
                                        result_outcome *failure);

/* These three take NULL for `self`. The first spares the interpreter of `kept`, if that is given.
 */
void python_plugins_stop(python_plugins *self, const device_info *kept);
void python_plugins_free(python_plugins *self);
/* The socket to hand down to workers. */
int python_plugins_server(const python_plugins *self);

/* Whether a reply's status is `pass`. If not, it sets `failure`. */
bool python_reply_passed(json_object *reply, result_outcome *failure);

#endif
