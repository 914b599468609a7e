/* Which of the base's results the head must have too. A case or a device that an older commit had
 * and a newer one dropped is not the head's loss. */
#ifndef HARNESS_HISTORY_GATE_SELECT_DUTIES_H
#define HARNESS_HISTORY_GATE_SELECT_DUTIES_H

#include <stdint.h>

#include "harness/history/gate/select/sides.h"

/* What it means if the head lacks a result. */
typedef enum { DUTY_NONE, DUTY_UNCHECKED, DUTY_LOST } duty;

/* Returns the duty of each base run on each device model, at `run * device_count + model`, for the
 * caller to free. NULL if out of memory. */
uint8_t *duties_find(const gate_sides *sides);

#endif
