#include "injector/process/control_pipe.h"

#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"
#include "injector/process/tickets.h"
#include "sampling/process/native.h"

#include <sddl.h>
#include <stdio.h>

enum { BUFFER_SIZE = 64 << 10, LARGEST_MESSAGE = 64 << 20, CLIENT_TIMEOUT_MS = 10000 };

typedef struct {
    HANDLE pipe;
    HANDLE done, quit; /* events */
    DWORD timeout_ms;
} Channel;

struct ControlPipe {
    Channel channel;
    ControlHandler *handler;
    void *context;
    Thread *thread;
    HANDLE ticket;
};

typedef struct {
    char text[64];
} PipeName;

static PipeName pipe_name(uint32_t pid) {
    PipeName name;
    snprintf(name.text, sizeof name.text, CONTROL_PIPE_FORMAT, pid);
    return name;
}

static const char *ticket_folder(Arena *arena) {
    return path_join(arena, str_from(system_temporary_folder(arena)), STR("sonde-running"));
}

static Channel channel_on(HANDLE pipe, DWORD timeout_ms) {
    return (Channel){pipe, CreateEventW(NULL, TRUE, FALSE, NULL), CreateEventW(NULL, TRUE, FALSE, NULL),
                     timeout_ms};
}

static void channel_close(const Channel *channel) {
    CloseHandle(channel->pipe);
    native_close(channel->done);
    native_close(channel->quit);
}

/* Waits for an operation that has just been started, with this result. */
static bool await(const Channel *channel, BOOL result, OVERLAPPED *operation, DWORD timeout_ms, DWORD *size) {
    const HANDLE awaited[] = {channel->done, channel->quit};
    if (!result && GetLastError() != ERROR_IO_PENDING) {
        return false;
    }
    if (!result && WaitForMultipleObjects(COUNT_OF(awaited), awaited, FALSE, timeout_ms) != WAIT_OBJECT_0) {
        CancelIoEx(channel->pipe, operation);
    }
    return GetOverlappedResult(channel->pipe, operation, size, TRUE);
}

static bool transfer(const Channel *channel, void *bytes, size_t size, bool writing) {
    for (DWORD at = 0, moved = 0; at < size; at += moved) {
        OVERLAPPED operation = {.hEvent = channel->done};
        BOOL result = writing
                          ? WriteFile(channel->pipe, (char *)bytes + at, (DWORD)size - at, NULL, &operation)
                          : ReadFile(channel->pipe, (char *)bytes + at, (DWORD)size - at, NULL, &operation);
        if (!await(channel, result, &operation, channel->timeout_ms, &moved)) {
            return false;
        }
    }
    return true;
}

static bool send_message(const Channel *channel, Str message) {
    uint32_t size = (uint32_t)MIN(message.size, LARGEST_MESSAGE);
    return transfer(channel, &size, sizeof size, true) && transfer(channel, (void *)message.data, size, true);
}

static bool receive_message(const Channel *channel, Text *message) {
    uint32_t size = 0;
    return transfer(channel, &size, sizeof size, false) && size <= LARGEST_MESSAGE &&
           transfer(channel, text_extend(message, size), size, false);
}

static void answer_client(ControlPipe *pipe) {
    Text question = {0};
    Text answer = {0};
    if (receive_message(&pipe->channel, &question)) {
        pipe->handler(pipe->context, text_str(&question), &answer);
        if (send_message(&pipe->channel, text_str(&answer))) {
            /* Disconnecting discards what has not been read, so the client is left to hang up first. */
            transfer(&pipe->channel, &(char){0}, 1, false);
        }
    }
    text_free(&question);
    text_free(&answer);
}

static void serve(void *context) {
    ControlPipe *pipe = context;
    const Channel *channel = &pipe->channel;
    while (WaitForSingleObject(channel->quit, 0) == WAIT_TIMEOUT) {
        OVERLAPPED operation = {.hEvent = channel->done};
        BOOL result = ConnectNamedPipe(channel->pipe, &operation);
        if ((!result && GetLastError() == ERROR_PIPE_CONNECTED) ||
            await(channel, result, &operation, INFINITE, &(DWORD){0})) {
            answer_client(pipe);
        }
        if (!DisconnectNamedPipe(channel->pipe)) {
            WaitForSingleObject(channel->quit, CLIENT_TIMEOUT_MS);
        }
    }
}

/* Appends the user's or the integrity level's SID. */
static bool add_own_sid(Text *rule, TOKEN_INFORMATION_CLASS which) {
    union {
        SID_AND_ATTRIBUTES found;
        char room[sizeof(SID_AND_ATTRIBUTES) + SECURITY_MAX_SID_SIZE];
    } information;
    HANDLE token = NULL;
    char *sid = NULL;
    bool is_known = OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) &&
                    GetTokenInformation(token, which, &information, sizeof information, &(DWORD){0}) &&
                    ConvertSidToStringSidA(information.found.Sid, &sid);
    text_add(rule, sid);
    LocalFree(sid);
    native_close(token);
    return is_known;
}

/* Without the label, any of the user's programs could have an elevated recorder read memory for it. */
static PSECURITY_DESCRIPTOR describe_access(void) {
    PSECURITY_DESCRIPTOR descriptor = NULL;
    Text rule = {0};
    text_add(&rule, "D:P(A;;GA;;;");
    bool is_known = add_own_sid(&rule, TokenUser);
    text_add(&rule, ")S:(ML;;NWNR;;;");
    is_known = is_known && add_own_sid(&rule, TokenIntegrityLevel);
    text_add(&rule, ")");
    if (is_known) {
        ConvertStringSecurityDescriptorToSecurityDescriptorA(rule.data, SDDL_REVISION_1, &descriptor, NULL);
    }
    text_free(&rule);
    return descriptor;
}

static HANDLE create_pipe(Error *error) {
    SECURITY_ATTRIBUTES security = {sizeof security, describe_access(), FALSE};
    HANDLE pipe =
        security.lpSecurityDescriptor
            ? CreateNamedPipeA(pipe_name(system_process_id()).text,
                               PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                               PIPE_REJECT_REMOTE_CLIENTS, 1, BUFFER_SIZE, BUFFER_SIZE, 0, &security)
            : INVALID_HANDLE_VALUE;
    if (pipe == INVALID_HANDLE_VALUE) {
        error_system(error, "cannot create its pipe");
    }
    LocalFree(security.lpSecurityDescriptor);
    return pipe == INVALID_HANDLE_VALUE ? NULL : pipe;
}

/* Windows deletes it when its handle is closed, and so also when the recorder is killed. */
static HANDLE open_ticket(const char *trace_path, Error *error) {
    Arena arena = {0};
    const char *folder = ticket_folder(&arena);
    const char *full_path = file_absolute_path(&arena, trace_path);
    wchar_t *wide = file_wide_path(arena_printf(&arena, "%s\\%u.trace", folder, system_process_id()));
    folder_create(folder, NULL);
    HANDLE ticket = CreateFileW(wide, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL, CREATE_ALWAYS,
                                FILE_FLAG_DELETE_ON_CLOSE, NULL);
    ticket = ticket == INVALID_HANDLE_VALUE ? NULL : ticket;
    if (!ticket || !WriteFile(ticket, full_path, (DWORD)strlen(full_path), &(DWORD){0}, NULL)) {
        error_system(error, "cannot write in %s", folder);
        native_close(ticket);
        ticket = NULL;
    }
    free(wide);
    arena_free(&arena);
    return ticket;
}

ControlPipe *control_pipe_open(const char *trace_path, ControlHandler *handler, void *context, Error *error) {
    HANDLE handle = create_pipe(error);
    if (!handle) {
        return NULL;
    }
    ControlPipe *pipe = NEW(ControlPipe);
    *pipe = (ControlPipe){
        .channel = channel_on(handle, CLIENT_TIMEOUT_MS), .handler = handler, .context = context};
    pipe->thread = thread_start(serve, pipe);
    pipe->ticket =
        pipe->thread || error_system(error, "cannot start a thread") ? open_ticket(trace_path, error) : NULL;
    if (!pipe->ticket) {
        control_pipe_close(pipe);
        return NULL;
    }
    return pipe;
}

void control_pipe_close(ControlPipe *pipe) {
    if (!pipe) {
        return;
    }
    native_close(pipe->ticket);
    SetEvent(pipe->channel.quit);
    thread_join(pipe->thread);
    channel_close(&pipe->channel);
    free(pipe);
}

static bool is_listening(uint32_t pid) {
    return WaitNamedPipeA(pipe_name(pid).text, 1) || GetLastError() != ERROR_FILE_NOT_FOUND;
}

void control_pipe_list(Arena *arena, RunningRecordings *recordings) {
    Tickets tickets = tickets_in(arena, ticket_folder(arena));
    for (const Ticket *ticket = tickets.items; ticket < tickets.items + tickets.count; ticket++) {
        if (!is_listening(ticket->pid)) {
            file_remove(ticket->path); /* left by a power cut */
        } else if (ticket->trace_path) {
            vector_push(recordings, (RunningRecording){ticket->pid, ticket->trace_path});
        }
    }
}

/* Whoever is at the other end may learn who is asking, but not act as them. */
static HANDLE connect_to(uint32_t pid, unsigned timeout_ms) {
    HANDLE pipe = INVALID_HANDLE_VALUE;
    do {
        pipe = CreateFileA(pipe_name(pid).text, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                           FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    } while (pipe == INVALID_HANDLE_VALUE && GetLastError() == ERROR_PIPE_BUSY &&
             WaitNamedPipeA(pipe_name(pid).text, timeout_ms));
    return pipe;
}

bool control_pipe_ask(uint32_t pid, Str question, unsigned timeout_ms, Text *answer, Error *error) {
    HANDLE pipe = connect_to(pid, timeout_ms);
    if (pipe == INVALID_HANDLE_VALUE) {
        return GetLastError() == ERROR_ACCESS_DENIED
                   ? error_set(error, "the recording is another user's, or elevated. Run this with the same "
                                      "rights as `sonde record`.")
                   : error_system(error, "cannot reach the recorder, process %u", pid);
    }
    Channel channel = channel_on(pipe, timeout_ms);
    ULONG server = 0;
    bool is_answered = GetNamedPipeServerProcessId(pipe, &server) && server == pid &&
                       send_message(&channel, question) && receive_message(&channel, answer);
    channel_close(&channel);
    return is_answered ||
           error_set(error, "the recorder, process %u, did not answer. It may have just ended.", pid);
}
