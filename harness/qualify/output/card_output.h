/* Cards' records for people and for other programs. */
#ifndef HARNESS_QUALIFY_OUTPUT_CARD_OUTPUT_H
#define HARNESS_QUALIFY_OUTPUT_CARD_OUTPUT_H

#include <stdio.h>

#include "harness/qualify/card.h"

/* The gravest of the cards' verdicts. */
card_verdict cards_verdict(const card *records, int count);

void cards_print(const card *records, int count, FILE *out);
bool cards_write_json(const card *records, int count, int64_t run_id, const char *path,
                      diagnostic *error);
bool cards_write_junit(const card *records, int count, const char *path, diagnostic *error);

/* The card's UUID, or else its host and device, in characters that suit a path and a URL. */
typedef struct {
  char text[160];
} card_folder;

card_folder card_folder_of(const card *record);

/* Writes index.html and its plots in the card's folder, under `parent`. */
bool card_write_page(const card *record, const char *parent, diagnostic *error);

/* The class of the page's style that shows a verdict. */
const char *card_look(card_verdict verdict);

#endif
