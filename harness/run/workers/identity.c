#include "harness/run/workers/identity.h"

#include <string.h>

#include "harness/base/text.h"
#include "harness/run/workers/process.h"
#include "harness/run/workers/protocol.h"

enum { ANSWER_SECONDS = 600 };

/* The sizes tell apart most builds between two releases. */
identity identity_of_this_build(void) {
  identity own = {0};
  TEXT_SET(own.text, "%s %zu %zu %zu", *version_line, sizeof(run_options), sizeof(worker_task),
           sizeof(worker_report));
  return own;
}

bool identity_check(const char *program, diagnostic *error) {
  if (!*program)
    return bad_input(error, "workers need hr_options.program, the path of the headroom command");
  process child = {0};
  if (!process_start(&child, program, "identify", error)) return false;
  const struct timeval patience = {.tv_sec = ANSWER_SECONDS};
  setsockopt(child.socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const identity own = identity_of_this_build();
  identity other;
  packet_send(child.socket, &own, sizeof own);
  const bool same = packet_receive(child.socket, &other, sizeof other) &&
                    memcmp(own.text, other.text, sizeof own.text) == 0;
  process_stop(&child, same);
  return same ||
         bad_input(error, "%s is not the headroom command of this library's release", program);
}

bool identity_serve(diagnostic *error) {
  identity asker;
  const identity own = identity_of_this_build();
  return (process_receive_first(&asker, sizeof asker) &&
          packet_send(WORKER_SOCKET, &own, sizeof own)) ||
         bad_input(error, "`identify` is started by libheadroom, not by hand");
}
