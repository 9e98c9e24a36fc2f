#include "base/memory.h"
#include "base/process_platform.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

bool process_spawn(Process *process, const ProcessOptions *options, Error *error) {
    int theirs[PIPE_COUNT];
    int made = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int ends[2]; made < PIPE_COUNT && pipe2(ends, O_CLOEXEC) == 0; made++) {
        process->pipes[made] = ends[made == PIPE_IN];
        theirs[made] = ends[made != PIPE_IN];
        fcntl((int)process->pipes[made], F_SETFL, O_NONBLOCK);
        posix_spawn_file_actions_adddup2(&actions, theirs[made], made);
    }
    if (options->folder) {
        posix_spawn_file_actions_addchdir_np(&actions, options->folder);
    }
    pid_t id = 0;
    if (made == PIPE_COUNT) {
        errno =
            posix_spawnp(&id, options->arguments[0], &actions, NULL, (char **)options->arguments, environ);
    }
    bool started = errno == 0 || error_system(error, "cannot start %s", options->arguments[0]);
    for (int i = 0; i < made; i++) {
        close(theirs[i]);
        if (!started) {
            pipe_close(process->pipes[i]);
        }
    }
    posix_spawn_file_actions_destroy(&actions);
    process->id = (uint32_t)id;
    return started;
}

bool process_has_ended(Process *process, unsigned wait_ms) {
    struct pollfd output = {.fd = (int)process->pipes[PIPE_OUT], .events = POLLIN};
    if (poll(&output, 1, (int)wait_ms) > 0 && !(output.revents & POLLIN)) {
        usleep(100); /* it has closed its output and is about to end */
    }
    int status = 0;
    struct rusage usage = {0};
    if (wait4((pid_t)process->id, &status, WNOHANG, &usage) == 0) {
        return false;
    }
    process->result.exit_code = (uint32_t)(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    process->result.peak_memory = (uint64_t)usage.ru_maxrss * 1024;
    return true;
}

void process_kill(Process *process) {
    if (!process->ended) {
        kill((pid_t)process->id, SIGKILL);
    }
}

void process_release(Process *process) {
    (void)process; /* waiting has already reaped it */
}

size_t pipe_read(intptr_t pipe, char *out, size_t capacity) {
    ssize_t size = read((int)pipe, out, capacity);
    return (size_t)MAX(size, 0);
}

size_t pipe_write(intptr_t pipe, Str bytes) {
    void (*usual)(int) = signal(SIGPIPE, SIG_IGN);
    ssize_t size = write((int)pipe, bytes.data, bytes.size);
    bool closed = size < 0 && errno != EAGAIN;
    signal(SIGPIPE, usual);
    return closed ? bytes.size : (size_t)MAX(size, 0);
}

void pipe_close(intptr_t pipe) {
    close((int)pipe);
}
