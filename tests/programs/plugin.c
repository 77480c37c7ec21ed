/* A C library that the workloads load after their recording has begun. */

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t news_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static int announced;
static void *volatile kept;

void plugin_spin(size_t rounds) {
    for (volatile size_t round = 0; round < rounds; round++) {}
}

/* Allocates three blocks of `size` bytes, and keeps one. */
void plugin_allocate(size_t size) {
    free(kept = malloc(size));
    free(kept = calloc(size, 1));
    kept = aligned_alloc(64, size);
}

void plugin_lock(size_t unused) { pthread_mutex_lock(&mutex); }

void plugin_unlock(size_t unused) { pthread_mutex_unlock(&mutex); }

void plugin_await_news(size_t unused) {
    pthread_mutex_lock(&news_mutex);
    while (!announced) pthread_cond_wait(&news, &news_mutex);
    pthread_mutex_unlock(&news_mutex);
}

void plugin_announce(size_t unused) {
    pthread_mutex_lock(&news_mutex);
    announced = 1;
    pthread_mutex_unlock(&news_mutex);
    pthread_cond_broadcast(&news);
}
