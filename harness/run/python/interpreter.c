#include "harness/run/python/interpreter.h"

#include <signal.h>
#include <stdlib.h>

#include "harness/run/python/trace.h"
#include "harness/run/workers/protocol.h"

static interpreter_host *own_host;

void interpreter_set_host(interpreter_host *host) { own_host = host; }

bool interpreter_start(interpreter *self, python_server *server, bool for_gpu,
                       result_outcome *failure) {
  *self = (interpreter){.is_this_process = for_gpu && own_host, .trace = server->trace};
  int socket = -1;
  if (self->is_this_process) return true;
  if (!python_server_fork(server, &socket, &self->lifeline, failure)) return false;
  self->replies = fdopen(socket, "r");
  if (self->replies) return true;
  close(socket);
  close(self->lifeline);
  outcome_set(failure, STATUS_UNCHECKED, FAULT_NONE, "the host ran out of memory");
  return false;
}

bool interpreter_is_running(const interpreter *self) {
  return self->replies || self->is_this_process;
}

/* Returns its wait status. */
static int stop(interpreter *self) {
  int status = SIGKILL;
  if (!self->replies) return status;
  (void)fclose(self->replies);
  self->replies = NULL;
  if (socket_await(self->lifeline, PROCESS_PATIENCE_SECONDS))
    packet_receive(self->lifeline, &status, sizeof status);
  close(self->lifeline);
  return status;
}

void interpreter_stop(interpreter *self) { stop(self); }

static bool explain_end(interpreter *self, result_outcome *failure) {
  process_explain_end(&(process){.status = stop(self)}, failure);
  trace_append_line(self->trace, failure);
  return false;
}

bool interpreter_send(interpreter *self, const void *data, size_t bytes, result_outcome *failure) {
  for (const char *rest = data, *end = rest + bytes; rest < end;) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(fileno(self->replies), rest, end - rest, MSG_NOSIGNAL));
    if (sent < 0) return explain_end(self, failure);
    rest += sent;
  }
  return true;
}

bool interpreter_receive(interpreter *self, void *data, size_t bytes, result_outcome *failure) {
  return fread(data, 1, bytes, self->replies) == bytes || explain_end(self, failure);
}

static bool await_reply(interpreter *self, double seconds, result_outcome *failure) {
  if (socket_await(fileno(self->replies), seconds)) return true;
  shutdown(self->lifeline, SHUT_WR);
  stop(self);
  outcome_set(failure, STATUS_TIMEOUT, FAULT_NONE, "no answer in %g s", seconds);
  trace_append_line(self->trace, failure);
  return false;
}

json_object *interpreter_ask(interpreter *self, const char *request, double seconds,
                             result_outcome *failure) {
  if (!self->is_this_process &&
      !(interpreter_send(self, request, strlen(request), failure) &&
        interpreter_send(self, "\n", 1, failure) && await_reply(self, seconds, failure))) {
    return NULL;
  }
  char *line = NULL;
  const char *text = NULL;
  if (self->is_this_process) {
    text = own_host(request);
  } else if (getline(&line, &(size_t){0}, self->replies) > 0) {
    text = line;
  }
  json_object *reply = text ? json_tokener_parse(text) : NULL;
  free(line);
  if (!reply) explain_end(self, failure);
  return reply;
}
