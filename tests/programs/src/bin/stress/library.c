/* What only C can do to a profiler. Each function's result depends on its arguments alone. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

typedef uint64_t (*Callback)(uint64_t);

enum { PAGE = 4096, STACK = 64 << 10 };

static uint64_t mix(uint64_t state, int rounds) {
    for (volatile int round = 0; round < rounds; round++) state = state * 6364136223846793005u + 1;
    return state;
}

/* A stack with a guard page at each end. */
static char *map_stack(void) {
    char *start = mmap(0, STACK + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + PAGE, STACK, PROT_READ | PROT_WRITE)) abort();
    return start + PAGE;
}

static void unmap_stack(char *stack) { munmap(stack - PAGE, STACK + 2 * PAGE); }

static void *volatile kept;

__attribute__((constructor)) static void loaded(void) {
    kept = malloc(100000);
    if (!dlsym(RTLD_DEFAULT, "getpid")) abort();
    mix(1, 20000);
}

__attribute__((destructor)) static void unloaded(void) { free(kept); }

uint64_t plain(uint64_t input, Callback callback) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static __thread volatile uint64_t state;
    state = input;
    for (int turn = 0; turn < 20; turn++) {
        uint64_t *volatile block = calloc(1000 + turn * 3000, 1);
        pthread_mutex_lock(&mutex);
        block[100] += mix(state, 5000);
        pthread_mutex_unlock(&mutex);
        block = realloc(block, 90000);
        state = callback(block[100]);
        free(block);
    }
    return state;
}

static __thread struct {
    ucontext_t caller, coroutine;
    uint64_t state;
    Callback callback;
} turn;

static void coroutine(void) {
    for (;;) {
        turn.state = turn.callback(mix(turn.state, 10000));
        swapcontext(&turn.coroutine, &turn.caller);
    }
}

uint64_t on_foreign_stacks(uint64_t input, Callback callback) {
    turn.state = input;
    turn.callback = callback;
    for (int count = 0; count < 8; count++) {
        char *stack = map_stack();
        getcontext(&turn.coroutine);
        turn.coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
        makecontext(&turn.coroutine, coroutine, 0);
        for (int step = 0; step < 10; step++) swapcontext(&turn.caller, &turn.coroutine);
        unmap_stack(stack);
    }
    return turn.state;
}

/* Waiting on a futex is allowed in a handler, and a library's thread-locals are not. So the state
   is at the far end of the handler's stack. */
static void handle(int signal, siginfo_t *info, void *context) {
    uint64_t *state = ((ucontext_t *)context)->uc_stack.ss_sp;
    volatile uint64_t copies[256];
    for (int at = 0; at < 256; at++) copies[at] = *state;
    uint32_t word = 0;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 1000});
    for (int at = 0; at < 256; at++) *state += mix(copies[at], 20);
}

uint64_t in_signal_handlers(uint64_t input, Callback callback) {
    stack_t before, stack = {.ss_sp = map_stack(), .ss_size = STACK};
    sigaltstack(&stack, &before);
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    sigaction(SIGRTMIN, &action, 0);
    volatile uint64_t *state = stack.ss_sp;
    *state = callback(input);
    for (int count = 0; count < 30; count++) raise(SIGRTMIN);
    sigaltstack(&before, 0);
    uint64_t result = *state;
    unmap_stack(stack.ss_sp);
    return result;
}

struct Errand {
    pthread_mutex_t mutex;
    pthread_cond_t never;
    uint64_t state;
};

static void tidy(void *argument) {
    struct Errand *errand = argument;
    errand->state = mix(errand->state, 1000);
    pthread_mutex_unlock(&errand->mutex);
}

static void *await_cancellation(void *argument) {
    struct Errand *errand = argument;
    pthread_mutex_lock(&errand->mutex);
    pthread_cleanup_push(tidy, errand);
    for (;;) pthread_cond_wait(&errand->never, &errand->mutex);
    pthread_cleanup_pop(0);
}

static void *exit_early(void *argument) { pthread_exit((void *)mix((uint64_t)argument, 100000)); }

uint64_t with_odd_threads(uint64_t input, Callback callback) {
    struct Errand errand = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, input};
    pthread_t waiter, quitter;
    pthread_attr_t own_stack;
    char *stack = map_stack();
    void *result;
    pthread_attr_init(&own_stack);
    pthread_attr_setstack(&own_stack, stack, STACK);
    if (pthread_create(&waiter, 0, await_cancellation, &errand)) abort();
    if (pthread_create(&quitter, &own_stack, exit_early, (void *)input)) abort();
    pthread_join(quitter, &result);
    pthread_cancel(waiter);
    pthread_join(waiter, 0);
    pthread_attr_destroy(&own_stack);
    unmap_stack(stack);
    return callback(errand.state ^ (uint64_t)result);
}
