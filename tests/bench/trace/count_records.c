/* Walks an .etl file in order of time and prints how many records it has, as the peer does. */
#include "trace/etl/read/walk.h"

#include <stdio.h>

int main(int count, char **arguments) {
    EtlFile file;
    Error error = {.message = "usage: count_records FILE.etl"};
    if (count != 2 || !etl_file_open(arguments[1], &file, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    EtlWalk *walk = etl_walk_start(&file, 1);
    size_t records = 0;
    while (etl_walk_next(walk)) {
        records++;
    }
    printf("%zu\n", records);
    etl_walk_free(walk);
    etl_file_close(&file);
    return 0;
}
