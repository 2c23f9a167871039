/* Record an event: give it a header, write it to the spool, and send it to the daemon.
 *
 * The file names are those of hookwatch/home/paths.py.
 */
#pragma once
#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#ifdef __APPLE__
#include <libproc.h>
#endif

#include "json.h"
#include "machine.h"

enum {
    MAX_INLINE = 7 << 10, /* For a larger event, send only the id: macOS buffers just 8 KiB. */
    MAX_VARIABLE = 4096,
    MAX_SOCKET_PATH = 103,
    MAX_SPOOL_BLOCKS = 2 << 20, /* 8 GiB */
    DISK_RESERVE = 256 << 20,
    MAX_RESERVE_BLOCKS = 4096, /* 16 MiB */
    UNSPOOLED_MS = 200,
};

/* An allow-list, because a hook's environment holds API keys. */
static const char *const VARIABLES[] = {
    "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "AI_AGENT", "TMUX", "TMUX_PANE", "HOOKWATCH_ASK",
    "GEMINI_SESSION_ID", "GROK_HOOK_EVENT", "DEVIN_PROJECT_DIR",
};

typedef struct { char id[25]; uint64_t uptime_us; Buffer header, payload; bool truncated, spooled; } Event;

/* The header */

static inline uint64_t parse_pid(const char *text) {
    if (!text || strlen(text) > 9 || text[strspn(text, "0123456789")]) return 0;
    return strtoull(text, NULL, 10);
}

/* The start time distinguishes a process from a later one that reuses its pid. It is in
 * milliseconds since 1970 on macOS, and in ticks since boot on Linux. */
static inline uint64_t process_start(uint64_t pid) {
#ifdef __APPLE__
    struct proc_bsdinfo info;
    if (proc_pidinfo((int)pid, PROC_PIDTBSDINFO, 0, &info, sizeof info) != sizeof info) return 0;
    return info.pbi_start_tvsec * 1000 + info.pbi_start_tvusec / 1000;
#else
    char text[1024];
    snprintf(text, sizeof text, "/proc/%" PRIu64 "/stat", pid);
    int fd = open(text, O_RDONLY);
    if (fd < 0) return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    const char *at = strrchr(text, ')'); /* The name, field 2, may hold spaces. */
    for (int field = 2; at && field < 22; field++) at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
#endif
}

static inline void append_value(Buffer *header, const char *text) {
    append_json_string(header, text, strnlen(text, MAX_VARIABLE));
}

/* The id is the current time in nanoseconds, then this process's pid. */
static inline void assign_id(Event *event) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    event->uptime_us = uptime_us();
    snprintf(event->id, sizeof event->id, "%016" PRIx64 "%08x",
             (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, (unsigned)getpid());
}

static inline void write_header(Event *event, const char *parent, const char *client) {
    Buffer *header = &event->header;
    uint64_t pid = parse_pid(getenv("CLAUDE_PID")), ppid = parse_pid(parent);
    if (!pid) pid = ppid;
    char host[256] = "";
    gethostname(host, sizeof host - 1);

    append_text(header, "{\"v\":1,\"id\":");
    append_value(header, event->id);
    append_text(header, ",\"host\":");
    append_value(header, host);
    Machine machine = this_machine();
    append_text(header, ",\"machine_id\":");
    append_value(header, machine.id);
    append_text(header, ",\"boot_id\":");
    append_value(header, machine.boot_id);
    append_text(header, ",\"pid_namespace\":");
    append_number_or_null(header, machine.pid_namespace);
    append_text(header, ",\"uptime_us\":");
    append_number_or_null(header, event->uptime_us);
    append_text(header, ",\"pid\":");
    append_number_or_null(header, pid);
    append_text(header, ",\"pid_start\":");
    append_number_or_null(header, pid ? process_start(pid) : 0);
    if (ppid && ppid != pid) { /* Another client may have inherited CLAUDE_PID. */
        append_text(header, ",\"ppid\":");
        append_number_or_null(header, ppid);
        append_text(header, ",\"ppid_start\":");
        append_number_or_null(header, process_start(ppid));
    }
    if (client) {
        append_text(header, ",\"client\":");
        append_value(header, client);
    }
    append_text(header, ",\"env\":{");
    for (size_t index = 0, written = 0; index < COUNT(VARIABLES); index++) {
        const char *value = getenv(VARIABLES[index]);
        if (!value) continue;
        if (written++) append_text(header, ",");
        append_value(header, VARIABLES[index]);
        append_text(header, ":");
        append_value(header, value);
    }
    append_text(header, event->truncated ? "},\"cut\":true}\n" : "}}\n");
}

/* The spool. Paths are relative to the home. */

static inline bool exists(const char *path) { return !access(path, F_OK); }

static inline size_t event_size(const Event *event) {
    return event->header.size + event->payload.size;
}

static inline bool write_event(int fd, const Event *event, int64_t deadline) {
    return write_all(fd, event->header.bytes, event->header.size, deadline) &&
           write_all(fd, event->payload.bytes, event->payload.size, deadline);
}

/* A counter is stored as the length of a file, because concurrent appends need no lock. */
static inline void count(const char *counter, size_t amount) {
    static char marks[BLOCK];
    int fd = open(counter, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd < 0) return;
    for (size_t step; amount; amount -= step) {
        step = amount < sizeof marks ? amount : sizeof marks;
        if (write(fd, marks, step) >= 0) continue;
        /* The disk is full. Extending the file with a hole needs no space. */
        if (ftruncate(fd, lseek(fd, 0, SEEK_END) + (off_t)step)) break;
    }
    close(fd);
}

/* Leave free space for the agent's own work: 256 MiB, or 5% of a small disk. With `use_reserve`,
 * leave only a sixteenth of that. */
static inline bool disk_has_room(int fd, size_t size, bool use_reserve) {
    struct statvfs disk;
    if (fstatvfs(fd, &disk) || !disk.f_blocks) return true;
    uint64_t spare = (uint64_t)disk.f_blocks * disk.f_frsize / 20;
    if (spare > DISK_RESERVE) spare = DISK_RESERVE;
    if (use_reserve) spare /= 16;
    return (uint64_t)disk.f_bavail * disk.f_frsize >= spare + size;
}

static inline bool spool(const Event *event, bool use_reserve) {
    char path[40], temporary[40];
    snprintf(path, sizeof path, "spool/%s", event->id);
    snprintf(temporary, sizeof temporary, "spool/%s.tmp", event->id);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0 && errno == ENOENT) {
        mkdir("spool", 0700);
        fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
    }
    if (fd < 0) return false;
    bool written = disk_has_room(fd, event_size(event), use_reserve) && write_event(fd, event, 0);
    if (!close(fd) && written && !rename(temporary, path)) return true;
    unlink(temporary);
    return false;
}

/* How many blocks were spooled since a daemon last listened. Listing the spool is too slow. */
static inline off_t blocks_waiting(void) {
    struct stat counter;
    if (stat("spool.waiting", &counter)) return 0;
    if (counter.st_size < MAX_SPOOL_BLOCKS || exists("spool")) return counter.st_size;
    unlink("spool.waiting");
    return 0;
}

/* The daemon */

static inline bool find_socket(const char *home, struct sockaddr_un *address) {
    char *path = address->sun_path;
    size_t room = sizeof address->sun_path;
    if (snprintf(path, room, "%s/daemon.sock", home) <= MAX_SOCKET_PATH) return true;
    size_t length = (size_t)snprintf(path, room, "/tmp/hookwatch-%u", (unsigned)getuid());
    struct stat folder; /* It is in /tmp, so check that it is ours and private. */
    if (lstat(path, &folder) || !S_ISDIR(folder.st_mode) || folder.st_uid != getuid() ||
        folder.st_mode & 077)
        return false;
    uint64_t hash = 0xCBF29CE484222325; /* FNV-1a */
    for (const char *at = home; *at; at++) hash = (hash ^ (unsigned char)*at) * 0x100000001B3;
    snprintf(path + length, room - length, "/%016" PRIx64 ".sock", hash);
    return true;
}

/* Never blocks: a frozen daemon's full backlog gives -1, like a missing daemon. */
static inline int connect_daemon(const char *home) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = find_socket(home, &address) ? socket(AF_UNIX, SOCK_STREAM, 0) : -1;
    if (fd < 0) return -1;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    if (!connect(fd, (struct sockaddr *)&address, sizeof address)) return fd;
    close(fd);
    return -1;
}

static inline bool send_event(int fd, const Event *event, const char *route, int64_t deadline) {
    char head[96];
    if (event->spooled && event_size(event) > MAX_INLINE) {
        snprintf(head, sizeof head, "POST /v1/%s/%s HTTP/1.0\r\n\r\n", route, event->id);
        return write_all(fd, head, strlen(head), deadline);
    }
    snprintf(head, sizeof head, "POST /v1/%s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n", route,
             event_size(event));
    if (event_size(event) > MAX_INLINE)
        return write_all(fd, head, strlen(head), deadline) && write_event(fd, event, deadline);
    Buffer request = {0}; /* A single write, so that the daemon wakes only once. */
    append_text(&request, head);
    append(&request, event->header.bytes, event->header.size);
    append(&request, event->payload.bytes, event->payload.size);
    bool sent = write_all(fd, request.bytes, request.size, deadline);
    free(request.bytes);
    return sent;
}

/* Returns the connection to the daemon, or -1 if there is none. */
static inline int spool_and_connect(Event *event, const char *home) {
    off_t waiting = blocks_waiting();
    event->spooled = waiting < MAX_SPOOL_BLOCKS && spool(event, false);
    int fd = connect_daemon(home);
    if (fd < 0) {
        /* On a nearly full disk, the reserve saves the events that arrive while a daemon starts. */
        size_t blocks = event_size(event) / BLOCK + 1;
        if (!event->spooled && (size_t)waiting + blocks <= MAX_RESERVE_BLOCKS)
            event->spooled = spool(event, true);
        if (event->spooled) count("spool.waiting", blocks);
        else count("spool.refused", 1);
    } else if (waiting) {
        unlink("spool.waiting");
        event->spooled = event->spooled || spool(event, false);
    }
    return fd;
}

/* Send an event that needs no answer. Wait for the daemon only if the spool has no copy. */
static inline void notify_daemon(int fd, const Event *event) {
    if (event->spooled) {
        send_event(fd, event, "events", 0);
        return;
    }
    int64_t deadline = now_ms() + UNSPOOLED_MS + (int64_t)(event_size(event) >> 15);
    if (!send_event(fd, event, "events", deadline)) count("spool.refused", 1);
    else ready(fd, POLLIN, ms_until(deadline)); /* Hanging up could cancel the daemon's read. */
}

/* The program is <home>/bin/<name>. */
static inline bool enter_home(const char *program, char home[PATH_MAX]) {
    if (!realpath(strchr(program, '/') ? program : "/proc/self/exe", home)) return false;
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(home, '/');
        if (!slash) return false;
        *slash = '\0';
    }
    return !chdir(*home ? home : "/");
}
