#include "harness/run/bits/compare.h"

bool bits_open(const device_info *info, int threads, bits_devices *devices, diagnostic *error) {
  const int cc = info->limits.cc;
  device_info simulator;
  *devices = (bits_devices){0};
  if (!catalog_simulated(cc, &simulator))
    return no_verdict(error, "the simulator has no compute capability %d.%d", cc / 10, cc % 10);
  if (!info->limits.simulated) {
    devices->card.device = device_open(info, threads, error);
    if (!devices->card.device) return false;
  }
  simulator.limits = info->limits;
  simulator.limits.simulated = true;
  devices->simulator.device = device_open(&simulator, threads, error);
  return devices->simulator.device != NULL;
}

void bits_close(bits_devices *devices) {
  device_session_close(&devices->card);
  device_session_close(&devices->simulator);
}
