#include "harness/devices/backends/catalog.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "harness/base/text.h"
#include "harness/devices/backends/gpu.h"
#include "kernels/common/architectures.h"
#include "kernels/common/cards.h"

enum { ROOM_FOR_ARCHITECTURES = 16 };
_Static_assert(CATALOG_MAX_GPUS + ROOM_FOR_ARCHITECTURES + KNOWN_CARD_COUNT <= CATALOG_MAX_DEVICES,
               "a list must hold every device");

bool catalog_simulated(int cc, device_info *info) {
  for (int i = 0; architectures[i].cc; i++) {
    if (architectures[i].cc != cc) continue;
    *info = (device_info){.identity = {.cc = cc, .simulated = true},
                          .limits = architecture_limits(&architectures[i])};
    TEXT_SET(info->identity.id, "sim:%d.%d", cc / 10, cc % 10);
    TEXT_SET(info->identity.name, "simulated %d.%d", cc / 10, cc % 10);
    TEXT_SET(info->limits.name, "%s", info->identity.name);
    return true;
  }
  return false;
}

bool catalog_parse_cc(const char *text, int *cc, diagnostic *error) {
  const bool is_target = strncasecmp(text, "sm_", 3) == 0;
  char number[64];
  TEXT_SET(number, "%s", is_target ? text + 3 : text);
  const size_t length = strlen(number);
  if (is_target && length && strchr("aAfF", number[length - 1])) number[length - 1] = '\0';
  double value = 0;
  if (text_to_real(number, &value)) {
    for (int i = 0; architectures[i].cc; i++) {
      *cc = architectures[i].cc;
      if (value == *cc || value == *cc / 10.0) return true;
    }
  }
  diagnostic_set(error, EXIT_BAD_INPUT, "unknown compute capability '%s'; choose from", text);
  for (int i = 0; architectures[i].cc; i++) {
    TEXT_APPEND(error->text, "%s %d.%d", i ? "," : "", architectures[i].cc / 10,
                architectures[i].cc % 10);
  }
  return false;
}

/* Its results must never pair with those of the real card, so its identity has another name. */
static device_info simulated_card(const known_card *card) {
  device_info info = {.identity = {.cc = card->cc, .simulated = true},
                      .limits = known_card_limits(card),
                      .is_named_card = true};
  TEXT_SET(info.identity.id, "sim:%s", card->name);
  TEXT_SET(info.identity.name, "simulated %s", card->model);
  return info;
}

/* By spelling, "a100" is nearest to another card, "a10". So names that hold it come first. */
static bool suggest_longer_names(const char *name, diagnostic *error) {
  int found = 0;
  for (int i = 0; strlen(name) > 2 && i < KNOWN_CARD_COUNT; i++) {
    if (!strcasestr(known_cards[i].name, name)) continue;
    TEXT_APPEND(error->text, "%s '%s'", found++ ? " or" : "; did you mean", known_cards[i].name);
  }
  if (found) TEXT_APPEND(error->text, "? `headroom devices` lists the cards");
  return found > 0;
}

bool catalog_find_simulated(const char *name, device_info *info, diagnostic *error) {
  int cc = 0;
  if (text_to_real(name, &(double){0}) || isdigit((unsigned char)*name) ||
      strncasecmp(name, "sm_", 3) == 0) {
    if (catalog_parse_cc(name, &cc, error)) return catalog_simulated(cc, info);
    if (strspn(name, "0123456789") < 4) return false; /* or it is a card's number, as 4090 */
  }
  const char *names[KNOWN_CARD_COUNT + 1] = {0};
  for (int i = 0; i < KNOWN_CARD_COUNT; i++) {
    names[i] = known_cards[i].name;
    if (strcasecmp(name, names[i]) != 0) continue;
    *info = simulated_card(&known_cards[i]);
    return true;
  }
  diagnostic_set(error, EXIT_BAD_INPUT, "unknown card '%.100s'", name);
  if (suggest_longer_names(name, error)) return false;
  text_append_suggestion(error->text, sizeof error->text, names, name);
  TEXT_APPEND(error->text, ", or a compute capability such as 9.0");
  return false;
}

static void add_once(device_list *list, const device_info *info) {
  for (int i = 0; i < list->count; i++) {
    if (strcmp(list->items[i].identity.id, info->identity.id) == 0) return;
  }
  list->items[list->count++] = *info;
}

static void add_cc(device_list *list, int cc) {
  device_info info;
  if (catalog_simulated(cc, &info)) add_once(list, &info);
}

void catalog_add_simulated(device_list *list) {
  for (int i = 0; architectures[i].cc; i++) {
    if (architectures[i].own_cubin) add_cc(list, architectures[i].cc);
  }
}

void catalog_add_architectures(device_list *list) {
  for (int i = 0; architectures[i].cc; i++) add_cc(list, architectures[i].cc);
}

void catalog_add_cards(device_list *list) {
  for (int i = 0; i < KNOWN_CARD_COUNT; i++) {
    const device_info info = simulated_card(&known_cards[i]);
    add_once(list, &info);
  }
}

static bool add_auto(const int *fallback_ccs, device_list *list, diagnostic *note,
                     diagnostic *error) {
  device_info gpus[CATALOG_MAX_GPUS];
  diagnostic why = {0};
  const int count = gpu_list(gpus, CATALOG_MAX_GPUS, &why);
  if (count < 0) return no_verdict(error, "%s; --device sim:all needs no driver", why.text);
  for (int i = 0; i < count; i++) add_once(list, &gpus[i]);
  if (count > 0) return true;
  *note = why;
  for (const int *cc = fallback_ccs; *cc; cc++) add_cc(list, *cc);
  if (!*fallback_ccs) catalog_add_simulated(list);
  return true;
}

static bool add_gpu(int64_t ordinal, device_list *list, diagnostic *error) {
  device_info gpus[CATALOG_MAX_GPUS];
  diagnostic why = {0};
  const int count = gpu_list(gpus, CATALOG_MAX_GPUS, &why);
  if (count <= 0) return no_verdict(error, "no gpu:%ld: %s", ordinal, why.text);
  if (ordinal >= count) {
    return no_verdict(error, "no gpu:%ld: the last visible GPU is gpu:%d", ordinal, count - 1);
  }
  add_once(list, &gpus[ordinal]);
  return true;
}

static bool add_named(const char *name, const int *fallback_ccs, device_list *list,
                      diagnostic *note, diagnostic *error) {
  int64_t ordinal = 0;
  device_info info;
  if (strcasecmp(name, "auto") == 0) return add_auto(fallback_ccs, list, note, error);
  if (strncasecmp(name, "gpu:", 4) == 0 && text_to_integer(name + 4, &ordinal) && ordinal >= 0) {
    return add_gpu(ordinal, list, error);
  }
  if (strncasecmp(name, "sim:", 4) != 0) {
    return bad_input(error, "--device: '%s' is not auto, gpu:N, sim:CC, sim:CARD or sim:all", name);
  }
  if (strcasecmp(name + 4, "all") == 0) {
    catalog_add_simulated(list);
    return true;
  }
  if (!catalog_find_simulated(name + 4, &info, error)) return failed_at(error, "--device");
  add_once(list, &info);
  return true;
}

bool catalog_resolve(const char *names, const int *fallback_ccs, device_list *list,
                     diagnostic *note, diagnostic *error) {
  char *copy = strdup(names ? names : "auto");
  if (!copy) return out_of_memory(error);
  list->count = 0;
  bool ok = true;
  char *rest = NULL;
  for (char *name = strtok_r(copy, ", ", &rest); ok && name; name = strtok_r(NULL, ", ", &rest)) {
    ok = add_named(name, fallback_ccs, list, note, error);
  }
  free(copy);
  return ok && (list->count > 0 || bad_input(error, "--device names no device"));
}
