#include "kernels/common/cards.h"

#include <stdio.h>

#include "kernels/common/architectures.h"

/* Collected from what nvidia-smi, deviceQuery and PyTorch print on each card, as people have
 * published it; none was measured with Headroom. docs/simulator.md says what is not known. */
const known_card known_cards[KNOWN_CARD_COUNT] = {
    {"t4", "Tesla T4", 75, 40, 15095, 4096},
    {"a10", "NVIDIA A10", 86, 72, 22599, 6144},
    {"a10g", "NVIDIA A10G", 86, 80, 22587, 6144},
    {"a30", "NVIDIA A30", 80, 56, 24576, 0},
    {"a100-40", "NVIDIA A100-SXM4-40GB", 80, 108, 40960, 40960},
    {"a100-80", "NVIDIA A100-SXM4-80GB", 80, 108, 81920, 40960},
    {"rtx-3090", "NVIDIA GeForce RTX 3090", 86, 82, 24238, 6144},
    {"rtx-a6000", "NVIDIA RTX A6000", 86, 84, 48676, 6144},
    {"l4", "NVIDIA L4", 89, 58, 22518, 49152},
    {"l40s", "NVIDIA L40S", 89, 142, 45589, 98304},
    {"rtx-4090", "NVIDIA GeForce RTX 4090", 89, 128, 24564, 73728},
    {"h100-sxm", "NVIDIA H100 80GB HBM3", 90, 132, 81079, 51200},
    {"h100-pcie", "NVIDIA H100 PCIe", 90, 114, 81008, 51200},
    {"h100-nvl", "NVIDIA H100 NVL", 90, 132, 95830, 0},
    {"h20", "NVIDIA H20", 90, 78, 97285, 61440},
    {"h200", "NVIDIA H200", 90, 132, 143156, 61440},
    {"gh200", "NVIDIA GH200 480GB", 90, 132, 97280, 61440},
    {"b200", "NVIDIA B200", 100, 148, 182631, 129536},
    {"b300", "NVIDIA B300 SXM6 AC", 103, 148, 274101, 129536},
    {"rtx-5090", "NVIDIA GeForce RTX 5090", 120, 170, 32109, 98304},
    {"rtx-pro-6000", "NVIDIA RTX PRO 6000 Blackwell Workstation Edition", 120, 188, 97887, 131072},
    {"gb10", "NVIDIA GB10", 121, 48, 122570, 24576},
    {"orin", "Orin", 87, 16, 30623, 4096},
    {"thor", "NVIDIA Thor", 110, 20, 125772, 32768},
};

hr_limits known_card_limits(const known_card *self) {
  hr_limits limits = architecture_limits(architecture_near(self->cc));
  snprintf(limits.name, sizeof limits.name, "%s", self->model);
  limits.multiprocessors = self->multiprocessors;
  limits.memory_bytes = (int64_t)self->memory_mib << 20;
  if (self->l2_kib) limits.l2_bytes = (int64_t)self->l2_kib << 10;
  return limits;
}
