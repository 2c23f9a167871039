/* Claude Code's shell prefix while hooks run: run one hook, and record how it went.
 *
 * The mod sets CLAUDE_CODE_SHELL_PREFIX to this program. Claude Code then also gives it any Bash
 * call, MCP server or status line that starts meanwhile; for those it just execs the right shell.
 * A hook runs as its child, with input and output relayed as they come. The run is recorded after
 * the hook has ended, and a failure to record it changes nothing.
 *
 * Usage: <home>/bin/hookwatch-wrapper COMMAND
 */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <ctype.h>
#include <signal.h>
#include <sys/wait.h>

#include "event.h"

enum {
    INPUT_WAIT_MS = 3000,
    LATE_OUTPUT_MS = 200,
    FORWARD_SIGNAL_MS = 1000,
    KEPT_OUTPUT = 128 << 10, /* Of each stream's start, and of its end. */
    CHUNK = 64 << 10,
};

/* The members of the hook's input that identify its event, for the daemon to find it. */
static const char *const IDENTIFIERS[] = {
    "session_id", "agent_id", "tool_use_id", "file_path", "cwd",
};
static const char SHIM_COMMAND_END[] = "/hookwatch-shim' \"$PPID\" 2>/dev/null || true";
static const int TERMINATING[] = {SIGTERM, SIGINT, SIGHUP};

/* `fd` is our end of a socket to the hook, or -1 once it is closed. */
typedef struct { int fd; Buffer kept; uint64_t total; } Output;
typedef struct { int fd; Buffer bytes; size_t sent; bool ended; } Input;
typedef struct {
    const char *program, *command;
    pid_t pid;
    Input input;
    Output outputs[2];
    Event event;
    int64_t started, ended;
    int status, cancelled_by;
    bool exited;
} Run;

/* Choosing what to do */

_Noreturn static void exec_shell(const char *shell, const char *command) {
    execl(shell, shell, "-c", command, (char *)NULL);
    perror(shell);
    _exit(127);
}

/* Look at the input without consuming it. The status line's has no hook_event_name. */
static bool input_is_hook_event(void) {
    static char start[4 * BLOCK];
    if (!ready(STDIN_FILENO, POLLIN, INPUT_WAIT_MS)) return false;
    ssize_t size = recv(STDIN_FILENO, start, sizeof start, MSG_PEEK);
    Buffer json = {.bytes = start, .size = size > 0 ? (size_t)size : 0};
    for (Members members = {.json = &json}; next_member(&members);)
        if (equals(members.key, "hook_event_name")) return true;
    return false;
}

/* Claude Code sets SHELL for a Bash call, and ends its command by saving the working folder. */
static bool is_bash_call(const char *command) {
    return getenv("SHELL") && (strstr(command, "pwd -P >|") || !getenv("CLAUDE_PROJECT_DIR"));
}

/* hookwatch's own hook runs on every event, so start it without a shell. Returns if `command` is
 * any other. */
static void exec_if_own_shim(const char *program, const char *command) {
    const char *slash = strrchr(program, '/');
    size_t folder = slash ? (size_t)(slash - program) : 0;
    if (*command != '\'' || strncmp(command + 1, program, folder)) return;
    if (strcmp(command + 1 + folder, SHIM_COMMAND_END)) return;
    char shim[PATH_MAX];
    snprintf(shim, sizeof shim, "%.*s/hookwatch-shim", (int)folder, program);
    execl(shim, shim, getenv("CLAUDE_PID"), (char *)NULL);
}

/* The length of the reference to PPID that `text` starts with, or 0. */
static size_t ppid_length(const char *text) {
    if (!strncmp(text, "${PPID}", 7)) return 7;
    return !strncmp(text, "$PPID", 5) && !isalnum((unsigned char)text[5]) && text[5] != '_' ? 5 : 0;
}

/* In a hook's command $PPID means Claude Code, but the shell's parent is now another process. */
static const char *keep_parent_pid(const char *command) {
    if (!strstr(command, "PPID")) return command;
    Buffer result = {0};
    char quote = 0;
    for (const char *at = command; *at; at++) {
        if (quote != '\'' && ppid_length(at)) {
            append_text(&result, "${CLAUDE_PID}");
            at += ppid_length(at) - 1;
            continue;
        }
        if (*at == '\\' && quote != '\'' && at[1]) append(&result, at++, 1);
        else if (*at == quote) quote = 0;
        else if (!quote && (*at == '\'' || *at == '"')) quote = *at;
        append(&result, at, 1);
    }
    append(&result, "", 1);
    return result.bytes;
}

/* Running the hook */

/* A signal handler writes the signal's number here, to wake the poll in `relay`. */
static int signal_pipe[2];

static void note_signal(int number) {
    int saved = errno;
    ssize_t ignored = write(signal_pipe[1], &(char){(char)number}, 1);
    (void)ignored;
    errno = saved;
}

static void catch_signal(int number) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    sigfillset(&action.sa_mask); /* So that SIGTERM is noted before the SIGCHLD that it causes. */
    sigaction(number, &action, NULL);
}

/* The hook gets sockets, as it does from Claude Code. False if it could not be started. */
static bool start_hook(Run *run, const char *command) {
    int pairs[4][2];
    for (int index = 0; index < 4; index++) {
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[index])) return false;
        for (int end = 0; end < 2; end++) fcntl(pairs[index][end], F_SETFD, FD_CLOEXEC);
        fcntl(pairs[index][0], F_SETFL, O_NONBLOCK);
    }
    memcpy(signal_pipe, pairs[3], sizeof signal_pipe);
    sigset_t all, original;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &original);
    run->started = now_ms();
    run->pid = fork();
    if (run->pid > 0) {
        catch_signal(SIGCHLD);
        for (size_t index = 0; index < COUNT(TERMINATING); index++)
            catch_signal(TERMINATING[index]);
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    if (run->pid == 0) {
        for (int fd = 0; fd < 3; fd++) dup2(pairs[fd][1], fd);
        exec_shell("/bin/sh", command);
    }
    for (int fd = 0; fd < 3; fd++) close(pairs[fd][1]);
    run->input.fd = pairs[0][0];
    run->outputs[0].fd = pairs[1][0];
    run->outputs[1].fd = pairs[2][0];
    return run->pid > 0;
}

static void close_fd(int *fd) {
    if (*fd >= 0) close(*fd);
    *fd = -1;
}

static void feed(Input *input) {
    size_t pending = input->bytes.size - input->sent;
    ssize_t written = pending ? write(input->fd, input->bytes.bytes + input->sent, pending) : 0;
    if (written > 0) input->sent += (size_t)written;
    if ((written < 0 && errno != EAGAIN) || (input->ended && input->sent == input->bytes.size))
        close_fd(&input->fd);
}

/* Keep the first and the last KEPT_OUTPUT bytes. */
static void keep(Output *output, const char *bytes, size_t size) {
    Buffer *kept = &output->kept;
    output->total += size;
    if (!reserve(kept, size)) return;
    append(kept, bytes, size);
    if (kept->size <= 2 * KEPT_OUTPUT) return;
    memmove(kept->bytes + KEPT_OUTPUT, kept->bytes + kept->size - KEPT_OUTPUT, KEPT_OUTPUT);
    kept->size = 2 * KEPT_OUTPUT;
}

/* If Claude Code no longer reads, stop reading too, so that the hook gets the broken pipe. */
static void copy_output(Output *output, int target) {
    static char chunk[CHUNK];
    ssize_t size = read(output->fd, chunk, sizeof chunk);
    if (size < 0 && errno == EAGAIN) return;
    if (size > 0) keep(output, chunk, (size_t)size);
    if (size > 0 && write_all(target, chunk, (size_t)size, now_ms() + INT_MAX)) return;
    close_fd(&output->fd);
    close(target);
}

static void handle_signal(Run *run) {
    char number;
    if (read(signal_pipe[0], &number, 1) != 1 || run->exited) return;
    if (number == SIGCHLD) {
        run->exited = waitpid(run->pid, &run->status, WNOHANG) == run->pid;
    } else {
        run->cancelled_by = number;
        /* If the hook has made a process group of its own, as `timeout 60 make` does, then Claude
         * Code's signal to ours has missed it. Otherwise there is no such group. */
        kill(-run->pid, number);
    }
    if (!run->ended && (run->exited || run->cancelled_by)) run->ended = now_ms();
}

/* Wait for something to relay, and relay it. False if there was nothing within `wait_ms`. */
static bool relay(Run *run, int wait_ms) {
    Input *input = &run->input;
    struct pollfd watched[] = {
        {.fd = input->ended ? -1 : STDIN_FILENO, .events = POLLIN},
        {.fd = run->outputs[0].fd, .events = POLLIN},
        {.fd = run->outputs[1].fd, .events = POLLIN},
        {.fd = input->sent < input->bytes.size ? input->fd : -1, .events = POLLOUT},
        {.fd = signal_pipe[0], .events = POLLIN},
    };
    int found = poll(watched, COUNT(watched), wait_ms);
    if (found <= 0) return found < 0;
    if (watched[0].revents)
        input->ended = !reserve(&input->bytes, CHUNK) || !read_more(STDIN_FILENO, &input->bytes);
    for (int fd = 1; fd <= 2; fd++)
        if (watched[fd].revents) copy_output(&run->outputs[fd - 1], fd);
    if (input->fd >= 0) feed(input);
    if (watched[4].revents) handle_signal(run);
    return true;
}

static bool has_open_output(const Run *run) {
    return run->outputs[0].fd >= 0 || run->outputs[1].fd >= 0;
}

/* Recording */

static void append_member(Buffer *json, const char *name, Text value) {
    append_text(json, ",\"");
    append_text(json, name);
    append_text(json, "\":\"");
    append(json, value.start, value.size);
    append_text(json, "\"");
}

static void describe(Run *run) {
    Buffer *json = &run->event.payload;
    append_text(json, "{\"hook_event_name\":\"HookwatchRun\"");
    for (Members members = {.json = &run->input.bytes}; next_member(&members);) {
        if (equals(members.key, "hook_event_name")) append_member(json, "event", members.value);
        for (size_t index = 0; index < COUNT(IDENTIFIERS); index++)
            if (equals(members.key, IDENTIFIERS[index]))
                append_member(json, IDENTIFIERS[index], members.value);
    }
    int status = run->status;
    char numbers[200];
    snprintf(numbers, sizeof numbers,
             ",\"duration_ms\":%" PRId64 ",\"exit_code\":%d,\"cancelled\":%s,"
             "\"stdout_bytes\":%" PRIu64 ",\"stderr_bytes\":%" PRIu64 ",\"command\":",
             run->ended - run->started,
             WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
             run->cancelled_by ? "true" : "false", run->outputs[0].total, run->outputs[1].total);
    append_text(json, numbers);
    append_json_string(json, run->command, strlen(run->command));
    for (int index = 0; index < 2; index++) {
        append_text(json, index ? ",\"stderr\":" : ",\"stdout\":");
        append_json_string(json, run->outputs[index].kept.bytes, run->outputs[index].kept.size);
    }
    append_text(json, "}");
}

static void record(Run *run) {
    static char home[PATH_MAX];
    /* A hook can end without reading its input, and tool_use_id is at the end of that. */
    int64_t deadline = now_ms() + INPUT_WAIT_MS;
    while (!run->input.ended && !is_complete(&run->input.bytes) && ms_until(deadline))
        relay(run, ms_until(deadline));
    if (!enter_home(run->program, home)) return;
    umask(077);
    describe(run);
    write_header(&run->event, NULL, NULL);
    int fd = spool_and_connect(&run->event, home);
    if (fd >= 0) notify_daemon(fd, &run->event);
    close_fd(&fd);
}

/* A timeout or Esc signals the whole process group, so the hook has got the signal too, and SIGKILL
 * follows in half a second: record now. Forward the signal only if the hook outlives that. */
static void finish_cancelled(Run *run) {
    record(run);
    int64_t deadline = now_ms() + FORWARD_SIGNAL_MS;
    while (!run->exited && ms_until(deadline)) relay(run, ms_until(deadline));
    if (!run->exited) kill(run->pid, run->cancelled_by);
    while (!run->exited) relay(run, -1);
}

/* A background child of the hook still has its output open. This runs in a forked process, so that
 * Claude Code sees the hook exit on time and the child can go on writing. */
static void relay_late_output(Run *run) {
    int64_t deadline = now_ms() + LATE_OUTPUT_MS;
    while (has_open_output(run) && ms_until(deadline)) relay(run, ms_until(deadline));
    if (!run->cancelled_by) record(run);
    while (has_open_output(run)) relay(run, -1);
}

static int trace(Run *run) {
    while (!run->ended) relay(run, -1);
    if (run->cancelled_by) finish_cancelled(run);
    /* Claude Code reports 1 for a hook that a signal killed. */
    exit_status = WIFEXITED(run->status) ? WEXITSTATUS(run->status) : 1;
    /* Copy what the hook left in the sockets. The bound is for a child that writes without end. */
    for (int round = 0; round < 16 && has_open_output(run) && relay(run, 0); round++) continue;
    if (has_open_output(run)) {
        if (fork() <= 0) relay_late_output(run);
    } else if (!run->cancelled_by) {
        record(run);
    }
    return exit_status;
}

int main(int argc, char **argv) {
    static Run run;
    if (argc != 2) return 127;
    run.program = argv[0];
    run.command = argv[1];
    assign_id(&run.event);
    unsetenv("CLAUDE_CODE_SHELL_PREFIX");
    exit_status = 1;

    /* Only an MCP server has no CLAUDE_PID. `exec` keeps it Claude Code's own child. */
    if (!getenv("CLAUDE_PID")) {
        Buffer command = {0};
        append_text(&command, "exec ");
        append(&command, run.command, strlen(run.command) + 1);
        exec_shell("/bin/sh", command.bytes);
    }
    if (is_bash_call(run.command)) exec_shell(getenv("SHELL"), run.command);
    exec_if_own_shim(run.program, run.command);
    const char *command = keep_parent_pid(run.command);
    bool is_shim = strstr(run.command, SHIM_COMMAND_END); /* That of another hookwatch home. */
    if (!is_shim && input_is_hook_event() && start_hook(&run, command)) return trace(&run);
    exec_shell("/bin/sh", command);
}
