/* The hook command: write the event to the spool, notify the daemon, and exit.
 *
 * It runs several times for each tool call, so it prints nothing, always exits 0, and has a
 * deadline on every wait. fallback.py is the same program in Python; tests/shim tests both.
 *
 * Usage: <home>/bin/hookwatch-shim [client's pid [client's name]] < payload
 */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <signal.h>
#include <sys/file.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include "event.h"

enum {
    MAX_PAYLOAD = 64 << 20,
    TRUNCATED_SIZE = 64 << 10,
    STDIN_MS = 3000,
    STDIN_PAUSE_MS = 20,
    STOP_MS = 200,
    HEARTBEAT_MS = 2000,
    START_INTERVAL_S = 5,
};

/* With control on, the shim waits for the daemon's answer to these events. */
typedef enum { NO_HOLD, STOP_HOLD, PERMISSION_HOLD } Hold;

/* The payload */

static Hold hold_for(const Buffer *payload) {
    Members members = {.json = payload};
    Text name = {0}, prompt = {0};
    while (next_member(&members)) {
        if (equals(members.key, "hook_event_name")) name = members.value;
        if (equals(members.key, "prompt")) prompt = members.value;
    }
    if (!members.complete) return NO_HOLD;
    /* A Stop hook with asyncRewake continues its loop through such a prompt. */
    const char *notification = "<task-notification>";
    if (prompt.size > strlen(notification)) prompt.size = strlen(notification);
    if (equals(name, "UserPromptSubmit") && equals(prompt, notification)) return STOP_HOLD;
    if (equals(name, "Stop") || equals(name, "SubagentStop")) return STOP_HOLD;
    return equals(name, "PermissionRequest") ? PERMISSION_HOLD : NO_HOLD;
}

/* Read to the end of stdin or, if its writer never closes it, to the end of the JSON. Past the
 * limit the rest is read and dropped, so that Claude Code gets no broken pipe. */
static void read_payload(Event *event, int64_t deadline) {
    Buffer *payload = &event->payload;
    for (bool more = true; more;) {
        if (payload->size > MAX_PAYLOAD || !reserve(payload, 4 * BLOCK)) event->truncated = true;
        if (event->truncated && payload->size > TRUNCATED_SIZE) payload->size = TRUNCATED_SIZE;
        int left = ms_until(deadline);
        if (event->truncated && !left) break;
        if (!ready(STDIN_FILENO, POLLIN, left ? STDIN_PAUSE_MS : 0)) {
            if (!event->truncated && is_complete(payload)) break;
            if (!ready(STDIN_FILENO, POLLIN, ms_until(deadline))) break;
        }
        more = read_more(STDIN_FILENO, payload);
    }
}

/* Starting the daemon */

static bool is_recent(const struct stat *stamp) {
    return stamp->st_size && llabs((long long)time(NULL) - stamp->st_mtime) < START_INTERVAL_S;
}

/* Allow one attempt per interval, so that a daemon that fails to start isn't retried constantly. */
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

/* Ask the lock, because macOS gives the same connect error for a frozen and a missing daemon. */
static bool daemon_exists(void) {
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open("daemon.lock", O_RDONLY);
    if (fd < 0) return false;
    bool locked = !fcntl(fd, F_GETLK, &lock) && lock.l_type != F_UNLCK;
    close(fd);
    return locked;
}

static void start_daemon(void) {
    if (exists("daemon.stopped") || !exists("daemon.launch") || daemon_exists()) return;
    if (claim_start() && fork() == 0) become_daemon();
}

/* Control */

static void exit_now(int signal_number) {
    (void)signal_number;
    _exit(0);
}

/* Whether Claude Code has closed our stdout. macOS reports that only when polled for writing. */
static bool stdout_is_closed(void) {
    struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&out, 1, 0) > 0 && out.revents & ~POLLOUT;
}

/* While it holds the event the daemon sends blank lines, then at most one line of JSON to print. */
static void relay_answer(int fd, Hold hold, int64_t stop_deadline, const sigset_t *terminating) {
    signal(SIGTERM, exit_now);
    signal(SIGINT, exit_now);
    signal(SIGHUP, exit_now);
    sigprocmask(SIG_UNBLOCK, terminating, NULL);
    Buffer answer = {0};
    /* On Linux a closed stdout ends the poll at once; on macOS the next blank line does. */
    struct pollfd watched[] = {{.fd = fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    while (answer.size < 2 * MAX_PAYLOAD && reserve(&answer, BLOCK)) {
        int wait_ms = hold == STOP_HOLD ? ms_until(stop_deadline) : HEARTBEAT_MS;
        if (poll(watched, 2, wait_ms) <= 0 || stdout_is_closed() || !read_more(fd, &answer)) break;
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

static void deliver(Event *event, const char *home, int64_t started, const sigset_t *terminating) {
    int fd = spool_and_connect(event, home);
    Hold hold = !event->truncated && exists("control") ? hold_for(&event->payload) : NO_HOLD;
    int64_t deadline = hold == STOP_HOLD ? started + STOP_MS : now_ms() + HEARTBEAT_MS;
    if (fd < 0)
        start_daemon();
    else if (!hold)
        notify_daemon(fd, event);
    else if (send_event(fd, event, "holds", deadline))
        relay_answer(fd, hold, deadline, terminating);
    else if (!event->spooled)
        count("spool.refused", 1);
}

int main(int argc, char **argv) {
    static Event event;
    static char home[PATH_MAX];
    assign_id(&event);
    int64_t started = now_ms();

    /* Block these until the event is spooled, so that a cancelled hook still records it. */
    sigset_t terminating;
    sigemptyset(&terminating);
    sigaddset(&terminating, SIGTERM);
    sigaddset(&terminating, SIGINT);
    sigaddset(&terminating, SIGHUP);
    sigprocmask(SIG_BLOCK, &terminating, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(077);

    read_payload(&event, started + STDIN_MS);
    /* `hookwatch replay` sets this, so that a replayed hook that calls the shim records nothing. */
    if (getenv("HOOKWATCH_REPLAY")) return 0;
    if (!event.payload.size || argc < 1 || !enter_home(argv[0], home)) return 0;
    write_header(&event, argv[1], argc > 2 ? argv[2] : NULL);
    deliver(&event, home, started, &terminating);
    return 0;
}
