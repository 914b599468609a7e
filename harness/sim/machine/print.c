#include "harness/sim/machine/print.h"

#include <stdio.h>

#include "harness/sim/checks/global.h"
#include "harness/sim/machine/memory.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/unwritten.h"

enum { MAX_STRING = 1024, MAX_OUTPUT_BYTES = 64 << 20, MAX_WIDTH = 1000, PRINT_WORK = 100 };

typedef struct {
  sim_warp *warp;
  uint32_t lane;
  uint64_t next; /* the address of the next argument */
  uint32_t count;
} reader;

static uint64_t read_value(const reader *from, uint64_t address, uint32_t bytes) {
  sim_access access = sim_thread_access(from->warp, from->lane, 0);
  sim_piece piece;
  sim_require_alignment(from->warp, from->lane, address, bytes);
  if (!sim_read_piece(from->warp, &access, address, bytes, &piece)) {
    sim_unwritten_fault(from->warp, from->lane, from->warp->last_read, "printed text");
  }
  return piece.data[0] | (uint64_t)piece.data[1] << 32;
}

static uint64_t next_argument(reader *from, uint32_t bytes) {
  from->next = sim_align_up(from->next, bytes) + bytes;
  from->count++;
  return read_value(from, from->next - bytes, bytes);
}

static const char *read_string(const reader *from, uint64_t address, char text[MAX_STRING]) {
  if (!address) return "(null)";
  size_t length = 0;
  while (length + 1 < MAX_STRING && (text[length] = (char)read_value(from, address + length, 1)))
    length++;
  text[length] = '\0';
  return text;
}

/* Copies the flags, the width and the precision, filling in any `*`. */
static const char *copy_layout(reader *from, const char *at, sim_text *specification) {
  size_t flags = strspn(at, "-+ #0");
  sim_text_add(specification, "%%%.*s", (int)flags, at);
  at += flags;
  for (int part = 0; part < 2 && (part == 0 || *at == '.'); part++) {
    at += part;
    long number = 0;
    if (*at == '*') {
      number = (int32_t)next_argument(from, 4);
      at++;
    }
    for (; *at >= '0' && *at <= '9'; at++)
      number = number < MAX_WIDTH ? 10 * number + (*at - '0') : number;
    if (part ? number >= 0 : number != 0)
      sim_text_add(specification, "%s%ld", part ? "." : "", number % (10 * MAX_WIDTH));
  }
  return at;
}

/* Formats the conversion after a `%`, and returns what follows it. */
static const char *convert(reader *from, const char *at, FILE *output) {
  sim_text specification;
  char string[MAX_STRING];
  sim_text_clear(&specification);
  at = copy_layout(from, at, &specification);
  size_t modifiers = strspn(at, "hlzjt");
  bool wide = modifiers && *at != 'h';
  char kind = at[modifiers];
  if (kind && strchr("diouxXc", kind)) {
    sim_text_add(&specification, "%.*s%c", wide ? 1 : (int)modifiers, wide ? "l" : at, kind);
    (void)fprintf(output, specification.chars, next_argument(from, wide ? 8 : 4));
  } else if (kind && strchr("eEfFgGaA", kind)) {
    sim_text_add(&specification, "%c", kind);
    (void)fprintf(output, specification.chars, sim_f64(next_argument(from, 8)));
  } else if (kind == 's' || kind == 'p') {
    uint64_t address = next_argument(from, 8);
    sim_text_add(&specification, "s");
    if (kind == 'p') (void)snprintf(string, sizeof string, address ? "0x%lx" : "(nil)", address);
    (void)fprintf(output, specification.chars,
                  kind == 'p' ? string : read_string(from, address, string));
  } else {
    (void)fputc('%', output);
    return at + (kind == '%');
  }
  return at + modifiers + 1;
}

uint32_t sim_print(sim_warp *warp, uint32_t lane, uint64_t format, uint64_t arguments) {
  sim_worker *worker = warp->worker;
  sim_require_order(worker); /* the text must come in the blocks' order */
  if (!worker->output) worker->output = open_memstream(&worker->printed, &worker->printed_bytes);
  if (!worker->output) sim_out_of_memory(worker);
  worker->extra_work += PRINT_WORK;
  reader from = {warp, lane, arguments, 0};
  char text[MAX_STRING];
  for (const char *at = read_string(&from, format, text);
       *at && ftell(worker->output) < MAX_OUTPUT_BYTES;) {
    if (*at == '%') {
      at = convert(&from, at + 1, worker->output);
    } else {
      (void)fputc(*at++, worker->output);
    }
  }
  sim_leave_page(worker);
  return from.count;
}

void sim_fail_assertion(sim_warp *warp, uint32_t lane, const uint64_t arguments[4]) {
  reader from = {warp, lane, 0, 0};
  char strings[3][MAX_STRING];
  const char *condition = read_string(&from, arguments[0], strings[0]);
  const char *file = read_string(&from, arguments[1], strings[1]);
  const char *function = read_string(&from, arguments[3], strings[2]);
  const uint32_t *block = warp->block->id;
  const uint32_t *extents = warp->run->call->block;
  uint32_t thread = warp->index_in_block * SIM_LANES + lane;
  sim_text *report = &warp->worker->report;
  sim_text_clear(report);
  sim_text_add(report, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.",
               file, (uint32_t)arguments[2], function, block[0], block[1], block[2],
               thread % extents[0], thread / extents[0] % extents[1],
               thread / extents[0] / extents[1], condition);
  sim_unwind(warp->worker, SIM_ASSERT);
}
