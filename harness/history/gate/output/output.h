/* Writes a gate's outcome. Text and Markdown shorten long lists; JSON and JUnit hold all. */
#ifndef HARNESS_HISTORY_GATE_OUTPUT_OUTPUT_H
#define HARNESS_HISTORY_GATE_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "harness/history/gate/gate.h"

typedef bool gate_writer(FILE *out, const gate_outcome *outcome, diagnostic *error);

gate_writer gate_write_text;
gate_writer gate_write_markdown;
gate_writer gate_write_json;
gate_writer gate_write_junit;

#endif
