#include "tests/symbols/loopback_server.h"

#include "base/thread.h"
#include "tests/symbols/inputs.h"

#ifdef _WIN32
#include <ws2tcpip.h>
typedef int TransferSize;
enum { MSG_NOSIGNAL = 0 };
#else
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
typedef int SOCKET;
typedef size_t TransferSize;
#define closesocket close
#endif

typedef struct {
    SOCKET socket;
    Text head;
} Client;

static struct {
    SOCKET listener;
    struct sockaddr_in address;
    const char *folder;
    Thread *thread;
    VECTOR(Client) ignored;
    Client waiting;
    Lock lock; /* for the log */
    Text log;
} server;

static void hang_up(Client *client) {
    closesocket(client->socket);
    text_free(&client->head);
}

static void reply(Client *client, int status, const char *headers, Str body, size_t size_sent) {
    Text out = {0};
    text_printf(&out, "HTTP/1.1 %d Status\r\nConnection: close\r\nContent-Length: %zu\r\n%s\r\n", status,
                body.size, headers);
    text_append(&out, str_slice(body, 0, size_sent));
    send(client->socket, out.data, (TransferSize)out.size, MSG_NOSIGNAL);
    text_free(&out);
    hang_up(client);
}

static bool is_for_proxy(const Client *client) {
    return str_starts_with(text_str(&client->head), STR("GET http://"));
}

/* Returns the path, and leaves out its first part. */
static Str read_target(const Client *client, Str *manner) {
    Str rest = text_str(&client->head);
    for (int slashes = is_for_proxy(client) ? 3 : 1; slashes > 0; slashes--) {
        str_next(&rest, '/');
    }
    *manner = str_next(&rest, '/');
    return str_next(&rest, ' ');
}

static void serve_file(Client *client) {
    Str manner;
    Str target = read_target(client, &manner);
    Text path = {0};
    ByteSpan file = {0};
    text_printf(&path, "%s/%.*s", server.folder, STR_ARG(target));
    if (!file_map(path.data, &file, NULL)) {
        reply(client, str_equal(manner, STR("bucket")) ? 403 : 404, "", STR("Not here"), SIZE_MAX);
    } else if (str_equal(manner, STR("gzip"))) {
        Text body = packed(file, PACKED_GZIP);
        reply(client, 200, "Content-Encoding: gzip\r\n", text_str(&body), SIZE_MAX);
        text_free(&body);
    } else {
        reply(client, 200, "", (Str){(const char *)file.data, file.size},
              str_equal(manner, STR("cut")) ? file.size / 2 : SIZE_MAX);
    }
    file_unmap(&file);
    text_free(&path);
}

/* `host` may be NULL. */
static void redirect(Client *client, const char *host, const char *manner, Str target) {
    Text header = {0};
    text_add(&header, "Location: ");
    if (host) {
        text_printf(&header, "http://%s:%u", host, server_port());
    }
    text_printf(&header, "/%s/%.*s\r\n", manner, STR_ARG(target));
    reply(client, 302, header.data, STR(""), 0);
    text_free(&header);
}

static void answer(Client *client) {
    Str manner;
    Str target = read_target(client, &manner);
    Str head = text_str(&client->head);
    bool wants_login = str_equal(manner, STR("private")) || str_equal(manner, STR("away"));
    if (is_for_proxy(client) && !str_contains(head, STR("\nProxy-Authorization: " PROXY_LOGIN_SENT))) {
        reply(client, 407, "Proxy-Authenticate: Basic realm=\"proxy\"\r\n", STR(""), 0);
    } else if (wants_login && !str_contains(head, STR("\nAuthorization: " SERVER_LOGIN_SENT))) {
        reply(client, 401, "WWW-Authenticate: Basic realm=\"symbols\"\r\n", STR(""), 0);
    } else if (str_equal(manner, STR("away")) || str_equal(manner, STR("relative"))) {
        redirect(client, wants_login ? "localhost" : NULL, "private", target);
    } else if (str_equal(manner, STR("moved")) || str_equal(manner, STR("circular"))) {
        redirect(client, "127.0.0.1", manner.data[0] == 'm' ? "plain" : "circular", target);
    } else if (str_equal(manner, STR("failing"))) {
        reply(client, 500, "", STR(""), 0);
    } else if (str_equal(manner, STR("silent"))) {
        vector_push(&server.ignored, *client);
    } else if (!str_equal(manner, STR("together"))) {
        serve_file(client);
    } else if (!server.waiting.head.size) {
        server.waiting = *client;
    } else {
        serve_file(&server.waiting);
        serve_file(client);
    }
}

/* Until it is told to stop. */
static void serve(void *context) {
    (void)context;
    for (bool stop = false; !stop;) {
        Client client = {.socket = accept(server.listener, NULL, NULL)};
        char c = 0;
        while (!str_ends_with(text_str(&client.head), STR("\r\n\r\n")) &&
               recv(client.socket, &c, 1, 0) == 1) {
            text_char(&client.head, c);
        }
        lock_acquire(&server.lock);
        text_append(&server.log, text_str(&client.head));
        lock_release(&server.lock);
        stop = str_equal(text_str(&client.head), STR("stop"));
        answer(&client);
    }
}

void server_start(void) {
#ifdef _WIN32
    assert_int_equal(WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}), 0);
#endif
    socklen_t size = sizeof server.address;
    server.folder = scratch_path("served");
    server.address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    server.listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(server.listener, (struct sockaddr *)&server.address, size), 0);
    assert_int_equal(listen(server.listener, SOMAXCONN), 0);
    assert_int_equal(getsockname(server.listener, (struct sockaddr *)&server.address, &size), 0);
    assert_non_null(server.thread = thread_start(serve, NULL));
}

void server_stop(void) {
    SOCKET last = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(last, (struct sockaddr *)&server.address, sizeof server.address), 0);
    send(last, "stop", 4, 0);
    closesocket(last);
    thread_join(server.thread);
    closesocket(server.listener);
    for (size_t i = 0; i < server.ignored.count; i++) {
        hang_up(&server.ignored.items[i]);
    }
    vector_free(&server.ignored);
    text_free(&server.log);
}

unsigned server_port(void) {
    return ntohs(server.address.sin_port);
}

const char *server_url(const char *manner) {
    return formatted("http://127.0.0.1:%u/%s", server_port(), manner);
}

const char *server_requests(void) {
    lock_acquire(&server.lock);
    const char *requests = formatted("%s", text_cstr(&server.log));
    text_truncate(&server.log, 0);
    lock_release(&server.lock);
    return requests;
}
