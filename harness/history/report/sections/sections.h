/* The parts of the report. One that has nothing to show writes nothing. */
#ifndef HARNESS_HISTORY_REPORT_SECTIONS_SECTIONS_H
#define HARNESS_HISTORY_REPORT_SECTIONS_SECTIONS_H

#include "harness/history/report/page.h"

void verdict_write(page *self);
void matrix_write(page *self);
void findings_write(page *self);
void failures_write(page *self);
void histories_write(page *self);
void before_after_write(page *self);
void costs_write(page *self);
void speed_write(page *self);
void margins_write(page *self);
void steps_write(page *self);
void runs_table_write(page *self);

/* Within those. */
void sweeps_write(page *self);
/* The source lines behind a finding in a counter. */
void blame_write(page *self, const gate_change *change);
/* A link to a finding's history, if that is drawn. */
void histories_link(page *self, const gate_change *finding);

#endif
