/* C++ symbols, made readable for reports. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/sim/base/text.h"
#include "harness/sim/sim.h"

/* From the C++ runtime, whose header is not for C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

/* Reads a counted name such as "4tile", and returns what follows it, or NULL. */
static const char *read_identifier(const char *at, const char **start, int *length) {
  if (!isdigit((unsigned char)*at)) return NULL;
  char *digits_end = NULL;
  const size_t count = strtoul(at, &digits_end, 10);
  if (!count || strnlen(digits_end, count) < count) return NULL;
  *start = digits_end;
  *length = (int)count;
  return digits_end + count;
}

/* A function's own variable, such as a __shared__ one, ends in its name and perhaps a number. */
static bool name_local_variable(const char *symbol, char *name, size_t size) {
  for (const char *at = symbol + strlen(symbol); at-- > symbol;) {
    const char *start = NULL;
    int length = 0;
    const char *end = *at == 'E' ? read_identifier(at + 1, &start, &length) : NULL;
    if (!end || end[*end == '_' ? strspn(end, "_0123456789") : 0]) continue;
    (void)snprintf(name, size, "%.*s", length, start);
    return true;
  }
  return false;
}

/* The demangler refuses symbols of over 1024 bytes, which CUTLASS has. Their start says the most:
 * the kernel's name, then that of its first template argument, and so on. */
static bool outline(const char *symbol, sim_text *text) {
  int depth = 0;
  for (const char *at = symbol + 2; depth < SIM_NAME_BYTES; at++, depth++) {
    const char *start = NULL;
    int length = 0;
    int parts = 0;
    at += strspn(at, "NL");
    for (const char *next = NULL; (next = read_identifier(at, &start, &length)); at = next)
      sim_text_add(text, "%s%.*s", parts++ ? "::" : "", length, start);
    if (!parts) sim_text_add(text, "...");
    if (!parts && !depth) return false;
    if (!parts || *at != 'I') break;
    sim_text_add(text, "<");
  }
  for (; depth > 0; depth--)
    sim_text_add(text, "%s>", text->chars[text->length - 1] == '.' ? "" : ", ...");
  return true;
}

/* Leaves "sum<float>" of "void sum<float>(float*, int)". */
static const char *without_signature(char *declaration) {
  char *last = strrchr(declaration, ')');
  if (!last || (last[1] && strcmp(last + 1, " const") != 0)) return declaration;
  bool in_parameters = true;
  int depth = 0;
  for (char *at = last + 1; at-- > declaration;) {
    depth += (*at == ')') - (*at == '(');
    if (!in_parameters) depth += (*at == '>') - (*at == '<');
    if (depth) continue;
    if (in_parameters) *at = '\0';
    in_parameters = false;
    if (*at == ' ') return at + 1;
  }
  return declaration;
}

/* Copies what lies within `most` angle brackets, and returns whether it fits. */
static bool copy_to_depth(const char *whole, int most, char *name, size_t size) {
  size_t used = 0;
  int depth = 0;
  for (; *whole && used + 1 < size; whole++) {
    depth -= *whole == '>';
    if (depth <= most) name[used++] = *whole;
    if (*whole != '<' || depth++ != most) continue;
    for (int i = 0; i < 3 && used + 1 < size; i++) name[used++] = '.';
  }
  name[used] = '\0';
  return !*whole;
}

static void abbreviate(const char *whole, char *name, size_t size) {
  enum { DEEPEST = 16 };
  if (snprintf(name, size, "%s", whole) < (int)size) return;
  for (int most = DEEPEST; most > 0; most--) {
    if (copy_to_depth(whole, most, name, size)) return;
  }
  if (size > sizeof "...") memcpy(name + size - sizeof "...", "...", sizeof "...");
}

void sim_readable_name(const char *symbol, char *name, size_t size) {
  const bool mangled = strncmp(symbol, "_Z", 2) == 0;
  if (mangled && symbol[2] == 'Z' && name_local_variable(symbol, name, size)) return;
  char *plain = mangled ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
  sim_text text;
  sim_text_clear(&text);
  if (plain) {
    abbreviate(without_signature(plain), name, size);
  } else {
    abbreviate(mangled && outline(symbol, &text) ? text.chars : symbol, name, size);
  }
  free(plain);
}
