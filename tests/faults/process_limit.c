/* Preloaded into a gateway and its workers. While the first byte of FLAGS_FILE is set no thread can start, and while
   the second is, no process: both fail with EAGAIN, as at RLIMIT_NPROC or a unit's TasksMax. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS, FORKS };
static const volatile char *flags = MAP_FAILED;

__attribute__((constructor)) static void map_flags(void) {
    int file = open(FLAGS_FILE, O_RDONLY);
    flags = mmap(NULL, 2, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

static int is_used_up(int kind) { return flags != MAP_FAILED && flags[kind]; }

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    return is_used_up(THREADS) ? EAGAIN : next(thread, attributes, start, argument);
}

pid_t fork(void) {
    __typeof__(fork) *next = dlsym(RTLD_NEXT, "fork");
    if (!is_used_up(FORKS)) return next();
    errno = EAGAIN;
    return -1;
}

pid_t vfork(void) { return fork(); }
