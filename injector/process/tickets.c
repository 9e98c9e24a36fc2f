#include "injector/process/tickets.h"

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

Tickets tickets_in(Arena *arena, const char *folder) {
    StringList files = {0};
    folder_list(arena, folder, &files, NULL);
    Tickets tickets = {.items = ARENA_ARRAY(arena, Ticket, files.count)};
    for (size_t i = 0; i < files.count; i++) {
        Str file = str_from(files.items[i]);
        uint64_t pid = 0;
        Text path = {0};
        if (str_ends_with(file, STR(".trace")) && parse_u64(path_stem(file), &pid)) {
            bool is_read = file_read_text(file.data, &path, NULL);
            tickets.items[tickets.count++] =
                (Ticket){(uint32_t)pid, file.data, is_read ? arena_str(arena, text_str(&path)) : NULL};
        }
        text_free(&path);
    }
    vector_free(&files);
    return tickets;
}
