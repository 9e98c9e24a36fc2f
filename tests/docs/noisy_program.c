/* Prints what would derail an MCP client if it reached the protocol stream, and far too much of it. With an
 * argument it then waits for a file of that name. */
#include <stdio.h>
#include <windows.h>

int main(int count, char **arguments) {
    printf("{\"jsonrpc\":\"2.0\",\"id\":2,\"result\":{\"content\":[]}}\nnot JSON \xFF\x1b[31m\n");
    printf("input %s\n", getchar() == EOF ? "is empty" : "was stolen");
    for (int i = 0; i < 20000; i++) {
        fprintf(i % 2 ? stdout : stderr, "line %d\n", i);
    }
    while (count > 1 && GetFileAttributesA(arguments[1]) == INVALID_FILE_ATTRIBUTES) {
        Sleep(50);
    }
    return 0;
}
