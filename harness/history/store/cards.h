/* The records of qualified cards. The store keeps each as the JSON object that it was given. */
#ifndef HARNESS_HISTORY_STORE_CARDS_H
#define HARNESS_HISTORY_STORE_CARDS_H

#include "harness/base/json.h"
#include "harness/history/store/store.h"

/* A run has one record for each "device"; one that it has already is kept. */
bool store_add_card(store *db, int64_t run_id, json_object *record, diagnostic *error);

/* Visits a run's records in the order that they were added. Returning false stops it. */
typedef bool store_card_visitor(json_object *record, void *data, diagnostic *error);
bool store_each_card(store *db, int64_t run_id, store_card_visitor *visit, void *data,
                     diagnostic *error);

#endif
