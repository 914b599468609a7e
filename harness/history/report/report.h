/* The static HTML report. docs/report.md describes it. */
#ifndef HARNESS_HISTORY_REPORT_REPORT_H
#define HARNESS_HISTORY_REPORT_REPORT_H

#include "harness/history/gate/gate.h"

/* Writes `folder`/index.html and its plots. */
bool report_write(const gate_request *request, const char *folder, diagnostic *error);

#endif
