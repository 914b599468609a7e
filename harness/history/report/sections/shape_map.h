/* One op on one device, as a map of head dim by KV heads. */
#ifndef HARNESS_HISTORY_REPORT_SECTIONS_SHAPE_MAP_H
#define HARNESS_HISTORY_REPORT_SECTIONS_SHAPE_MAP_H

#include "harness/history/report/page.h"

point_order shape_order;

/* The points come in shape_order. Each cell links to "shape-FIGURE-HEAD_DIM-HEADS". Draws nothing,
 * and is false, unless there are two shapes. */
bool shape_map_write(page *self, const report_point *points, int count);

#endif
