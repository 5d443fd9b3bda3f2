/* Preloaded into every process: moves the wall clock AHEAD seconds on, and with it the times of the files that were
   written since START. Older files keep theirs, as they would had that time really passed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static time_t moved(time_t stamp) {
    struct timespec now;
    if (stamp < START) return stamp;
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    /* A later one was set by a program, which read the moved clock. */
    return stamp <= now.tv_sec ? stamp + AHEAD : stamp;
}

/* Defines `name` as the C library's own, followed by `afterwards` if it succeeds. */
#define WRAP(name, parameters, arguments, afterwards)  \
    int name parameters {                              \
        static int(*real) parameters;                  \
        if (!real) real = dlsym(RTLD_NEXT, #name);     \
        int failed = real arguments;                   \
        if (!failed) afterwards;                       \
        return failed;                                 \
    }
#define MOVE(first, second) (first.tv_sec = moved(first.tv_sec), second.tv_sec = moved(second.tv_sec))
#define WRAP_STATS(bits)                                                                                           \
    WRAP(stat##bits, (const char *path, struct stat##bits *s), (path, s), MOVE(s->st_mtim, s->st_ctim))            \
    WRAP(lstat##bits, (const char *path, struct stat##bits *s), (path, s), MOVE(s->st_mtim, s->st_ctim))           \
    WRAP(fstat##bits, (int file, struct stat##bits *s), (file, s), MOVE(s->st_mtim, s->st_ctim))                   \
    WRAP(fstatat##bits, (int folder, const char *path, struct stat##bits *s, int flags), (folder, path, s, flags), \
         MOVE(s->st_mtim, s->st_ctim))

WRAP_STATS()
WRAP_STATS(64)
WRAP(statx, (int folder, const char *path, int flags, unsigned mask, struct statx *s), (folder, path, flags, mask, s),
     MOVE(s->stx_mtime, s->stx_ctime))

/* These make the system call themselves, since an allocator may ask the time while dlsym allocates. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (!failed && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) now->tv_sec += AHEAD;
    return failed;
}

int gettimeofday(struct timeval *now, void *zone) {
    int failed = syscall(SYS_gettimeofday, now, zone);
    if (!failed) now->tv_sec += AHEAD;
    return failed;
}

time_t time(time_t *result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return result ? *result = now.tv_sec : now.tv_sec;
}
