/* loopback_server.h: a symbol server on 127.0.0.1. /MANNER/PATH serves the file "served/PATH" of the scratch
 * folder, in one of these manners:
 *
 *     plain      as it is                     moved     by a redirect to plain
 *     circular   by a redirect to itself      failing   with status 500
 *     cut        only its first half          silent    never
 *     gzip       with Content-Encoding: gzip  together  once two requests are waiting
 *     bucket     with status 403 if it is not there
 *     private    after a login                relative  by a redirect to private that names no host
 *     away       after a login, by a redirect to private on "localhost", which counts as another host
 *
 * It is its own proxy too, which wants a login of its own.
 */
#ifndef TESTS_LOOPBACK_SERVER_H
#define TESTS_LOOPBACK_SERVER_H

/* As they are written in an address, and as a header has them. The password is "p@ss/word". */
#define SERVER_LOGIN "me:p%40ss%2Fword"
#define SERVER_LOGIN_SENT "Basic bWU6cEBzcy93b3Jk"
#define PROXY_LOGIN "you:sesame"
#define PROXY_LOGIN_SENT "Basic eW91OnNlc2FtZQ=="

void server_start(void);
void server_stop(void);
unsigned server_port(void);
const char *server_url(const char *manner);
/* The requests since the last call, headers and all. */
const char *server_requests(void);

#endif
