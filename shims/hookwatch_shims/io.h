/* Growing buffers, and reads and writes with a deadline. */
#pragma once
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { BLOCK = 4096 };
typedef struct { char *bytes; size_t size, capacity; } Buffer;

/* What the program exits with, even if it runs out of memory. */
static int exit_status;

static inline int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline int ms_until(int64_t deadline) {
    int64_t left = deadline - now_ms();
    return left > 0 ? (int)left : 0;
}

static inline bool ready(int fd, short events, int wait_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, wait_ms) > 0;
}

static inline bool reserve(Buffer *buffer, size_t more) {
    if (buffer->capacity - buffer->size >= more) return true;
    size_t capacity = buffer->size + buffer->size / 2 + more;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

static inline void append(Buffer *buffer, const char *bytes, size_t size) {
    if (!reserve(buffer, size)) _exit(exit_status);
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

static inline void append_text(Buffer *buffer, const char *text) {
    append(buffer, text, strlen(text));
}

/* Append what one read returns. False at the end of the input. */
static inline bool read_more(int fd, Buffer *buffer) {
    ssize_t got = read(fd, buffer->bytes + buffer->size, buffer->capacity - buffer->size);
    if (got > 0) buffer->size += (size_t)got;
    return got > 0 || (got < 0 && errno == EAGAIN);
}

static inline bool write_all(int fd, const char *bytes, size_t size, int64_t deadline) {
    while (size) {
        ssize_t written = write(fd, bytes, size);
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
            continue;
        }
        if (errno != EAGAIN) return false;
        int left = ms_until(deadline);
        if (!left) return false;
        ready(fd, POLLOUT, left); /* A signal can end this wait early, so just try again. */
    }
    return true;
}
