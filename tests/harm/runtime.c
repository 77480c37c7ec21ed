// Takes SIGURG as it is loaded, and passes each on to the handler that it found.
#include <signal.h>

static struct sigaction found;
static volatile int seen;

static void handle(int signal, siginfo_t *info, void *context) {
  seen++;
  if (found.sa_flags & SA_SIGINFO) found.sa_sigaction(signal, info, context);
}

__attribute__((constructor)) static void start(void) {
  struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGURG, &action, &found);
}

int signals_seen(void) { return seen; }
