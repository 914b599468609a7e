/* The cards that can be simulated by name: what each has beyond its architecture's limits. */
#ifndef KERNELS_COMMON_CARDS_H
#define KERNELS_COMMON_CARDS_H

#include "kernels/api/hr_limits.h"

typedef struct {
  const char *name;  /* as in sim:h100-sxm */
  const char *model; /* as the driver names it */
  int cc, multiprocessors;
  int memory_mib; /* CUDA's total where that is known, else nvidia-smi's */
  int l2_kib;     /* 0 if not known */
} known_card;

enum { KNOWN_CARD_COUNT = 24 };
extern const known_card known_cards[KNOWN_CARD_COUNT];

/* As a simulated device. It has the model's name, and so gets the tiles that are tuned for it. */
hr_limits known_card_limits(const known_card *self);

#endif
