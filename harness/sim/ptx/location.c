/* Source lines. A `.loc` in inlined code names the place of its call, which may itself have been
 * inlined, and which the compiler describes only the first time that it is needed. */
#include <stdlib.h>

#include "harness/sim/ptx/decoder.h"

enum { PLACE_BUCKETS = 1024, DEEPEST_CALL = 64 };

typedef struct {
  uint32_t file, line, column;
} position;

struct sim_inlined_place {
  position at;
  sim_location outermost;
  const sim_inlined_call *outer;   /* as its latest `.loc` had it */
  const sim_inlined_call *as_call; /* made when some code is inlined here */
  struct sim_inlined_place *next;
};

/* A place that is new is its own outermost. */
static struct sim_inlined_place *find_place(sim_decoder *decoder, position at) {
  struct sim_inlined_place **link =
      &decoder->inlined_places[(at.file * 8191 + at.line * 31 + at.column) % PLACE_BUCKETS];
  while (*link && memcmp(&(*link)->at, &at, sizeof at) != 0) link = &(*link)->next;
  if (!*link) {
    *link = sim_lex_allocate(&decoder->lexer, &decoder->scratch, sizeof **link);
    **link = (struct sim_inlined_place){.at = at, .outermost = {at.file, at.line}};
  }
  return *link;
}

static const sim_inlined_call *call_at(sim_decoder *decoder, struct sim_inlined_place *place) {
  const sim_inlined_call *outer = place->outer;
  if (outer && outer->depth == DEEPEST_CALL) return outer;
  if (place->as_call && place->as_call->outer == outer) return place->as_call;
  sim_inlined_call *call = sim_keep(decoder, sizeof *call);
  *call = (sim_inlined_call){{place->at.file, place->at.line}, outer, outer ? outer->depth + 1 : 0};
  return place->as_call = call;
}

static bool read_call(const sim_unit *unit, const char *rest_of_line, position *call) {
  static const char word[] = "inlined_at";
  char *at = memmem(rest_of_line, strcspn(rest_of_line, "\n"), word, sizeof word - 1);
  if (!at) return false;
  call->file = sim_file_number(unit, (uint32_t)strtoul(at + sizeof word - 1, &at, 10));
  call->line = (uint32_t)strtoul(at, &at, 10);
  call->column = (uint32_t)strtoul(at, &at, 10);
  return true;
}

void sim_parse_location(sim_decoder *decoder) {
  sim_lexer *lexer = &decoder->lexer;
  position at;
  position call;
  at.file = sim_file_number(decoder->unit, (uint32_t)sim_lex_integer(lexer, UINT32_MAX));
  at.line = (uint32_t)sim_lex_integer(lexer, UINT32_MAX);
  at.column = (uint32_t)sim_lex_integer(lexer, UINT32_MAX);
  if (!decoder->inlined_places) {
    decoder->inlined_places = sim_lex_allocate(lexer, &decoder->scratch,
                                               PLACE_BUCKETS * sizeof(struct sim_inlined_place *));
  }
  decoder->source = decoder->outermost = (sim_location){at.file, at.line};
  decoder->call = NULL;
  if (sim_lex_at(lexer, ",")) {
    if (read_call(decoder->unit, lexer->token.word.start, &call)) {
      struct sim_inlined_place *caller = find_place(decoder, call);
      decoder->outermost = caller->outermost;
      decoder->call = call_at(decoder, caller);
    }
    sim_lex_skip_line(lexer);
  }
  struct sim_inlined_place *place = find_place(decoder, at);
  place->outermost = decoder->outermost;
  place->outer = decoder->call;
}
