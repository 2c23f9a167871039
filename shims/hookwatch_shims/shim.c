/* The hook command: write the event ahead to the spool, tell the daemon, and leave.
 *
 * It runs several times for each tool call, so it is silent, exits 0 whatever happens, and has a
 * deadline on every wait. fallback.py is the same program in Python; tests/shim holds both to one
 * contract. The names of the files in the home are those of hookwatch/paths.py.
 *
 * Usage: <home>/bin/hookwatch-shim [client's pid] < payload
 */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

enum {
    MAX_PAYLOAD = 64 << 20,
    KEPT_WHEN_CUT = 64 << 10,
    MAX_INLINE = 7 << 10, /* A larger event goes as its id alone: macOS buffers only 8 KiB. */
    MAX_VARIABLE = 4096,
    MAX_SOCKET_PATH = 103,
    BLOCK = 4096,
    MAX_SPOOL_BLOCKS = 2 << 20, /* 8 GiB */
    DISK_RESERVE = 256 << 20,
    MAX_OVERDRAFT_BLOCKS = 4096, /* 16 MiB */
    STDIN_MS = 3000,
    STDIN_PAUSE_MS = 20,
    UNSPOOLED_MS = 200,
    STOP_MS = 200,
    HEARTBEAT_MS = 2000,
    START_INTERVAL_S = 5,
};

/* An allow-list, because a hook's environment holds API keys. */
static const char *const VARIABLES[] = {
    "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "AI_AGENT", "TMUX", "TMUX_PANE", "HOOKWATCH_ASK",
};
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct { char *bytes; size_t size, capacity; } Buffer;
typedef struct { char id[25]; Buffer header, payload; bool cut; } Event;
typedef enum { NO_HOLD, STOP_HOLD, PERMISSION_HOLD } Hold;

/* Bytes and deadlines */

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int ms_until(int64_t deadline) {
    int64_t left = deadline - now_ms();
    return left > 0 ? (int)left : 0;
}

static bool ready(int fd, short events, int wait_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, wait_ms) > 0;
}

static bool reserve(Buffer *buffer, size_t more) {
    if (buffer->capacity - buffer->size >= more) return true;
    size_t capacity = buffer->size + buffer->size / 2 + more;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

static void append(Buffer *buffer, const char *bytes, size_t size) {
    if (!reserve(buffer, size)) _exit(0);
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

static void append_text(Buffer *buffer, const char *text) { append(buffer, text, strlen(text)); }

/* One read onto the buffer's end. False at the end of the input. */
static bool read_more(int fd, Buffer *buffer) {
    ssize_t got = read(fd, buffer->bytes + buffer->size, buffer->capacity - buffer->size);
    if (got > 0) buffer->size += (size_t)got;
    return got > 0 || (got < 0 && errno == EAGAIN);
}

static bool write_all(int fd, const char *bytes, size_t size, int64_t deadline) {
    while (size) {
        ssize_t written = write(fd, bytes, size);
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
            continue;
        }
        if (errno != EAGAIN) return false;
        int left = ms_until(deadline);
        if (!left || !ready(fd, POLLOUT, left)) return false;
    }
    return true;
}

/* The payload */

typedef struct { bool closed; Hold hold; } Outline;

static bool spells(const char *text, size_t size, const char *word) {
    return size == strlen(word) && !memcmp(text, word, size);
}

static Hold hold_for(const char *name, size_t size) {
    if (spells(name, size, "Stop") || spells(name, size, "SubagentStop")) return STOP_HOLD;
    return spells(name, size, "PermissionRequest") ? PERMISSION_HOLD : NO_HOLD;
}

/* Has the outer JSON value closed, and what does its own hook_event_name ask for? Only strings
 * and brackets are followed: judging the JSON is the daemon's job. */
static Outline outline(const Buffer *payload) {
    const char *bytes = payload->bytes;
    size_t depth = 0;
    bool is_value = false, names_event = false;
    Hold hold = NO_HOLD;
    for (size_t at = 0; at < payload->size; at++) {
        char byte = bytes[at];
        if (byte == '"') {
            size_t start = ++at;
            while (at < payload->size && bytes[at] != '"') at += bytes[at] == '\\' ? 2 : 1;
            if (at >= payload->size || depth != 1) continue;
            if (!is_value) names_event = spells(bytes + start, at - start, "hook_event_name");
            else if (names_event) hold = hold_for(bytes + start, at - start);
        } else if (byte == '{' || byte == '[') {
            depth++;
        } else if (byte == '}' || byte == ']') {
            if (depth && !--depth) return (Outline){true, hold};
        } else if (byte == ':' || byte == ',') {
            is_value = byte == ':';
        }
    }
    return (Outline){false, NO_HOLD};
}

/* Read to the end of stdin or, if its writer never closes it, to the end of the JSON. Past the
 * limit the rest is still read, so that the client meets no broken pipe. */
static void read_payload(Event *event, int64_t deadline) {
    Buffer *payload = &event->payload;
    for (bool more = true; more;) {
        if (payload->size > MAX_PAYLOAD || !reserve(payload, 4 * BLOCK)) event->cut = true;
        if (event->cut && payload->size > KEPT_WHEN_CUT) payload->size = KEPT_WHEN_CUT;
        int left = ms_until(deadline);
        if (event->cut && !left) break;
        if (!ready(STDIN_FILENO, POLLIN, left ? STDIN_PAUSE_MS : 0)) {
            if (!event->cut && outline(payload).closed) break;
            if (!ready(STDIN_FILENO, POLLIN, ms_until(deadline))) break;
        }
        more = read_more(STDIN_FILENO, payload);
    }
}

/* The header */

static void append_json_string(Buffer *buffer, const char *text) {
    append_text(buffer, "\"");
    for (size_t at = 0; text[at] && at < MAX_VARIABLE; at++) {
        unsigned char byte = (unsigned char)text[at];
        char escape[7];
        if (byte >= ' ' && byte != '"' && byte != '\\') append(buffer, text + at, 1);
        else append(buffer, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", byte));
    }
    append_text(buffer, "\"");
}

static void append_number_or_null(Buffer *buffer, uint64_t number) {
    char digits[21];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    append_text(buffer, number ? digits : "null");
}

static uint64_t parse_pid(const char *text) {
    if (!text || strlen(text) > 9 || text[strspn(text, "0123456789")]) return 0;
    return strtoull(text, NULL, 10);
}

/* Field 22 of /proc/<pid>/stat, which tells a process from a later one with its pid. */
static uint64_t process_start(uint64_t pid) {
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
}

static void write_header(Event *event, const char *parent) {
    Buffer *header = &event->header;
    uint64_t pid = parse_pid(getenv("CLAUDE_PID"));
    if (!pid) pid = parse_pid(parent);
    char host[256] = "";
    gethostname(host, sizeof host - 1);

    append_text(header, "{\"v\":1,\"id\":");
    append_json_string(header, event->id);
    append_text(header, ",\"host\":");
    append_json_string(header, host);
    append_text(header, ",\"pid\":");
    append_number_or_null(header, pid);
    append_text(header, ",\"pid_start\":");
    append_number_or_null(header, pid ? process_start(pid) : 0);
    append_text(header, ",\"env\":{");
    for (size_t index = 0, written = 0; index < COUNT(VARIABLES); index++) {
        const char *value = getenv(VARIABLES[index]);
        if (!value) continue;
        if (written++) append_text(header, ",");
        append_json_string(header, VARIABLES[index]);
        append_text(header, ":");
        append_json_string(header, value);
    }
    append_text(header, event->cut ? "},\"cut\":true}\n" : "}}\n");
}

/* The spool. Paths are relative to the home. */

static bool exists(const char *path) { return !access(path, F_OK); }

static size_t event_size(const Event *event) { return event->header.size + event->payload.size; }

static bool write_event(int fd, const Event *event, int64_t deadline) {
    return write_all(fd, event->header.bytes, event->header.size, deadline) &&
           write_all(fd, event->payload.bytes, event->payload.size, deadline);
}

/* A counter is a file's length, since concurrent appends need no lock. */
static void count(const char *counter, size_t amount) {
    static char marks[BLOCK];
    int fd = open(counter, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd < 0) return;
    for (size_t step; amount; amount -= step) {
        step = amount < sizeof marks ? amount : sizeof marks;
        if (write(fd, marks, step) >= 0) continue;
        /* A hole takes no room, so a full disk can still count. */
        if (ftruncate(fd, lseek(fd, 0, SEEK_END) + (off_t)step)) break;
    }
    close(fd);
}

/* The agent's own work needs the disk more than we do: leave it 256 MiB, or 5% of a small one.
 * An overdraft leaves a sixteenth of that. */
static bool disk_has_room(int fd, size_t size, bool overdraft) {
    struct statvfs disk;
    if (fstatvfs(fd, &disk) || !disk.f_blocks) return true;
    uint64_t spare = (uint64_t)disk.f_blocks * disk.f_frsize / 20;
    if (spare > DISK_RESERVE) spare = DISK_RESERVE;
    if (overdraft) spare /= 16;
    return (uint64_t)disk.f_bavail * disk.f_frsize >= spare + size;
}

static bool spool(const Event *event, bool overdraft) {
    char path[40], draft[40];
    snprintf(path, sizeof path, "spool/%s", event->id);
    snprintf(draft, sizeof draft, "spool/%s.tmp", event->id);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0 && errno == ENOENT) {
        mkdir("spool", 0700);
        fd = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    }
    if (fd < 0) return false;
    bool written = disk_has_room(fd, event_size(event), overdraft) && write_event(fd, event, 0);
    if (!close(fd) && written && !rename(draft, path)) return true;
    unlink(draft);
    return false;
}

/* Blocks spooled since a daemon last listened. Listing the spool would take too long. */
static off_t blocks_waiting(void) {
    struct stat counter;
    if (stat("spool.waiting", &counter)) return 0;
    if (counter.st_size < MAX_SPOOL_BLOCKS || exists("spool")) return counter.st_size;
    unlink("spool.waiting");
    return 0;
}

/* The daemon */

static bool find_socket(const char *home, struct sockaddr_un *address) {
    char *path = address->sun_path;
    size_t room = sizeof address->sun_path;
    if (snprintf(path, room, "%s/daemon.sock", home) <= MAX_SOCKET_PATH) return true;
    size_t length = (size_t)snprintf(path, room, "/tmp/hookwatch-%u", (unsigned)getuid());
    struct stat folder; /* Anyone could have made it. */
    if (lstat(path, &folder) || !S_ISDIR(folder.st_mode) || folder.st_uid != getuid() ||
        folder.st_mode & 077)
        return false;
    uint64_t hash = 0xCBF29CE484222325; /* FNV-1a */
    for (const char *at = home; *at; at++) hash = (hash ^ (unsigned char)*at) * 0x100000001B3;
    snprintf(path + length, room - length, "/%016" PRIx64 ".sock", hash);
    return true;
}

/* Never blocks. `absent` tells a missing daemon from one that is too busy to accept. */
static int connect_daemon(const char *home, bool *absent) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    *absent = !find_socket(home, &address);
    int fd = *absent ? -1 : socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0) return -1;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    if (!connect(fd, (struct sockaddr *)&address, sizeof address)) return fd;
    *absent = errno != EAGAIN;
    close(fd);
    return -1;
}

static bool send_event(int fd, const Event *event, bool spooled, Hold hold, int64_t deadline) {
    const char *route = hold ? "holds" : "events";
    char head[96];
    if (spooled && event_size(event) > MAX_INLINE) {
        snprintf(head, sizeof head, "POST /v1/%s/%s HTTP/1.0\r\n\r\n", route, event->id);
        return write_all(fd, head, strlen(head), deadline);
    }
    snprintf(head, sizeof head, "POST /v1/%s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n", route,
             event_size(event));
    if (event_size(event) > MAX_INLINE)
        return write_all(fd, head, strlen(head), deadline) && write_event(fd, event, deadline);
    Buffer request = {0}; /* One write wakes the daemon once. */
    append_text(&request, head);
    append(&request, event->header.bytes, event->header.size);
    append(&request, event->payload.bytes, event->payload.size);
    bool sent = write_all(fd, request.bytes, request.size, deadline);
    free(request.bytes);
    return sent;
}

static bool is_recent(const struct stat *stamp) {
    return stamp->st_size && llabs((long long)time(NULL) - stamp->st_mtime) < START_INTERVAL_S;
}

/* True for one caller in each interval, so that a daemon that can't start costs little. */
static bool claim_start(void) {
    int fd = open("daemon.attempt", O_WRONLY | O_CREAT, 0600);
    if (fd < 0) return false;
    struct stat last;
    bool claimed = !flock(fd, LOCK_EX | LOCK_NB) && !fstat(fd, &last) && !is_recent(&last) &&
                   !ftruncate(fd, 1) && !futimens(fd, NULL);
    close(fd);
    return claimed;
}

static void close_inherited(void) {
#ifdef SYS_close_range
    if (!syscall(SYS_close_range, 3, ~0U, 0)) return;
#endif
    long limit = sysconf(_SC_OPEN_MAX);
    for (int fd = 3; fd < 65536 && (limit < 0 || fd < limit); fd++) close(fd);
}

/* daemon.launch holds NUL-terminated strings: the arguments, an empty one, the environment. */
static void become_daemon(void) {
    static char launch[256 << 10], *strings[256];
    setsid();
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < 3; fd++) dup2(null, fd);
    ssize_t size = read(open("daemon.launch", O_RDONLY), launch, sizeof launch - 1);
    close_inherited();
    char **environment = NULL;
    size_t used = 0;
    const char *end = launch + (size > 0 ? size : 0);
    for (char *at = launch; at < end && used < COUNT(strings) - 1; at += strlen(at) + 1) {
        strings[used++] = *at ? at : NULL;
        if (!*at && !environment) environment = strings + used;
    }
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (strings[0] && environment && !chdir("/")) execve(strings[0], strings, environment);
    _exit(0);
}

static void start_daemon(void) {
    if (!exists("daemon.stopped") && exists("daemon.launch") && claim_start() && fork() == 0)
        become_daemon();
}

/* Control */

static void leave(int signal_number) {
    (void)signal_number;
    _exit(0);
}

/* The body is blank lines while the daemon holds, then at most one line of JSON for the client. */
static void relay_answer(int fd, Hold hold, int64_t stop_deadline, const sigset_t *endings) {
    signal(SIGTERM, leave);
    signal(SIGINT, leave);
    signal(SIGHUP, leave);
    sigprocmask(SIG_UNBLOCK, endings, NULL);
    Buffer answer = {0};
    /* A hang-up on stdout means that the client is gone. */
    struct pollfd watched[] = {{.fd = fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    while (answer.size < 2 * MAX_PAYLOAD && reserve(&answer, BLOCK)) {
        int wait_ms = hold == STOP_HOLD ? ms_until(stop_deadline) : HEARTBEAT_MS;
        if (poll(watched, 2, wait_ms) <= 0 || watched[1].revents || !read_more(fd, &answer)) break;
        const char *end = answer.bytes + answer.size;
        const char *line = memmem(answer.bytes, answer.size, "\r\n\r\n", 4);
        if (line && answer.size > 12 && end[-1] == '\n') {
            if (memcmp(answer.bytes + 8, " 200", 4)) break;
            for (line += 4; line < end && *line == '\n';) line++;
            if (line < end) {
                const char *last = memchr(line, '\n', (size_t)(end - line));
                size_t size = (size_t)(last - line) + 1;
                if (*line == '{') write_all(STDOUT_FILENO, line, size, now_ms() + HEARTBEAT_MS);
                break;
            }
        }
        if (!wait_ms) break;
    }
    free(answer.bytes);
}

static void deliver(const Event *event, const char *home, int64_t started,
                    const sigset_t *endings) {
    off_t waiting = blocks_waiting();
    bool absent, spooled = waiting < MAX_SPOOL_BLOCKS && spool(event, false);
    Hold hold = !event->cut && exists("control") ? outline(&event->payload).hold : NO_HOLD;
    int fd = connect_daemon(home, &absent);
    if (fd < 0) {
        /* On a disk that is nearly full, this saves the events that come while a daemon starts. */
        size_t blocks = event_size(event) / BLOCK + 1;
        if (!spooled && (size_t)waiting + blocks <= MAX_OVERDRAFT_BLOCKS)
            spooled = spool(event, true);
        if (spooled) count("spool.waiting", blocks);
        else count("spool.refused", 1);
        if (absent) start_daemon();
        return;
    }
    if (waiting) {
        unlink("spool.waiting");
        spooled = spooled || spool(event, false);
    }
    /* Only an event that the spool lacks is worth a wait: 1 ms more for each 32 KiB. */
    int64_t deadline = spooled ? 0 : now_ms() + UNSPOOLED_MS + (int64_t)(event_size(event) >> 15);
    if (hold) deadline = hold == STOP_HOLD ? started + STOP_MS : now_ms() + HEARTBEAT_MS;
    if (!send_event(fd, event, spooled, hold, deadline)) {
        if (!spooled) count("spool.refused", 1);
    } else if (hold) {
        relay_answer(fd, hold, deadline, endings);
    } else if (!spooled) {
        ready(fd, POLLIN, ms_until(deadline)); /* Hanging up could cancel the daemon's read. */
    }
}

static bool enter_home(const char *program, char home[PATH_MAX]) {
    if (!realpath(strchr(program, '/') ? program : "/proc/self/exe", home)) return false;
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(home, '/');
        if (!slash) return false;
        *slash = '\0';
    }
    return !chdir(*home ? home : "/");
}

int main(int argc, char **argv) {
    static Event event;
    static char home[PATH_MAX];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t started = now_ms();
    snprintf(event.id, sizeof event.id, "%016" PRIx64 "%08x",
             (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, (unsigned)getpid());

    /* A cancelled hook still records its event: these signals wait until it is safe. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGHUP);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(077);

    read_payload(&event, started + STDIN_MS);
    /* `hookwatch replay` sets this, since a hook that it runs again may call the shim. */
    if (getenv("HOOKWATCH_REPLAY")) return 0;
    if (!event.payload.size || argc < 1 || !enter_home(argv[0], home)) return 0;
    write_header(&event, argv[1]);
    deliver(&event, home, started, &endings);
    return 0;
}
