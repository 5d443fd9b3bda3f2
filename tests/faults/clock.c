/* Preloaded into a gateway and its workers: shifts their wall clock by the seconds in OFFSET_FILE, at once for all.
   libfaketime 0.9.10 makes Python's time.sleep fail unless it may shift the monotonic clock too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *offset = MAP_FAILED;
static int (*next_clock)(clockid_t, struct timespec *); /* the C library's, or that of rigs/clock-ahead.c */

__attribute__((constructor)) static void map_offset(void) {
    int file = open(OFFSET_FILE, O_RDONLY);
    offset = mmap(NULL, sizeof *offset, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    next_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = next_clock ? next_clock(clock, now) : syscall(SYS_clock_gettime, clock, now);
    if (!failed && clock == CLOCK_REALTIME && offset != MAP_FAILED) now->tv_sec += *offset;
    return failed;
}
