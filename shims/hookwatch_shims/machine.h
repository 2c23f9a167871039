/* What tells the daemon whether a pid is one of its own, and what order events had if the wall
 * clock was set. hookwatch/home/machine.py reads the same ids for the daemon.
 */
#pragma once
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

enum { ID_SIZE = 64 };

/* An id is empty, and the namespace 0, where the system has none. */
typedef struct { char id[ID_SIZE], boot_id[ID_SIZE]; uint64_t pid_namespace; } Machine;

/* Microseconds since boot, including the time that the machine slept. */
static inline uint64_t uptime_us(void) {
    struct timespec now;
#ifdef __linux__
    clock_gettime(CLOCK_BOOTTIME, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline void read_id(const char *path, char id[ID_SIZE]) {
    int fd = open(path, O_RDONLY);
    if (fd < 0) return;
    ssize_t size = read(fd, id, ID_SIZE - 1);
    close(fd);
    id[size > 0 ? size : 0] = '\0';
    id[strcspn(id, "\n")] = '\0';
}

static inline Machine this_machine(void) {
    Machine machine = {0};
#ifdef __APPLE__
    unsigned char host[16];
    if (!gethostuuid(host, &(struct timespec){.tv_sec = 1}))
        for (size_t at = 0; at < sizeof host; at++)
            snprintf(machine.id + 2 * at, 3, "%02x", host[at]);
    size_t size = ID_SIZE - 1;
    sysctlbyname("kern.bootsessionuuid", machine.boot_id, &size, NULL, 0);
#else
    read_id("/etc/machine-id", machine.id);
    if (!*machine.id) read_id("/var/lib/dbus/machine-id", machine.id);
    read_id("/proc/sys/kernel/random/boot_id", machine.boot_id);
    struct stat link;
    if (!stat("/proc/self/ns/pid", &link)) machine.pid_namespace = link.st_ino;
#endif
    return machine;
}
