#include "trace/etl/import/dos_paths.h"

#include "base/utf.h"

#ifdef _WIN32
#include <windows.h>
#endif

enum { MOST_VOLUMES = 1024 };

static const DosVolume everywhere[] = {
    {STR("\\??\\UNC"), STR("\\")},
    {STR("\\Device\\Mup"), STR("\\")},
    {STR("\\Device\\LanmanRedirector"), STR("\\")},
};

static Str keep_trimmed(DosPaths *paths, Str text) {
    text.size -= str_ends_with(text, STR("\\"));
    return (Str){arena_str(&paths->arena, text), text.size};
}

void dos_paths_add_volume(DosPaths *paths, Str device, Str drive) {
    if (device.size > 1 && drive.size && paths->volumes.count < MOST_VOLUMES) {
        vector_push(&paths->volumes, (DosVolume){keep_trimmed(paths, device), keep_trimmed(paths, drive)});
    }
}

void dos_paths_add_local_volumes(DosPaths *paths) {
#ifdef _WIN32
    wchar_t wide[1024];
    Text *text = &paths->scratch;
    for (char letter = 'A'; letter <= 'Z'; letter++) {
        const char drive[] = {letter, ':'};
        if (QueryDosDeviceW((const wchar_t[]){(wchar_t)letter, L':', 0}, wide, COUNT_OF(wide))) {
            text_truncate(text, 0);
            utf8_from_wide(text, wide);
            dos_paths_add_volume(paths, text_str(text), (Str){drive, sizeof drive});
        }
    }
    UINT length = GetSystemWindowsDirectoryW(wide, COUNT_OF(wide));
    if (length && length < COUNT_OF(wide)) {
        text_truncate(text, 0);
        utf8_from_wide(text, wide);
        dos_paths_add_volume(paths, STR("\\SystemRoot"), text_str(text));
    }
#else
    (void)paths;
#endif
}

/* Up to a backslash: Volume1 is not Volume10. */
static const DosVolume *find_volume(const DosVolume *volumes, size_t count, Str path) {
    for (size_t i = 0; i < count; i++) {
        size_t size = volumes[i].device.size;
        if (str_starts_with_nocase(path, volumes[i].device) &&
            (path.size == size || path.data[size] == '\\')) {
            return &volumes[i];
        }
    }
    return NULL;
}

/* Before the server may stand its redirector and a mapped drive: \;LanmanRedirector\;Z:0001\server. */
static Str skip_redirector(Str path) {
    if (str_starts_with_nocase(path, STR("\\DfsClient\\;"))) {
        path = str_slice(path, STR("\\DfsClient").size, path.size);
    }
    while (str_starts_with(path, STR("\\;"))) {
        const char *next = memchr(path.data + 1, '\\', path.size - 1);
        path = str_slice(path, next ? (size_t)(next - path.data) : path.size, path.size);
    }
    return path;
}

/* Windows 8 leaves the drive off the images that it loads. Only the Windows folder's is certain. */
static Str missing_drive(const DosPaths *paths, Str path) {
    const DosVolume *root = find_volume(paths->volumes.items, paths->volumes.count, STR("\\SystemRoot"));
    DosVolume folder = {root ? str_slice(root->drive, 2, root->drive.size) : STR(""), STR("")};
    return root && folder.device.size && find_volume(&folder, 1, path) ? str_slice(root->drive, 0, 2)
                                                                       : STR("");
}

static const char *convert(DosPaths *paths, Str path) {
    const DosVolume *volume = find_volume(everywhere, COUNT_OF(everywhere), path);
    volume = volume ? volume : find_volume(paths->volumes.items, paths->volumes.count, path);
    Str drive = volume ? volume->drive : missing_drive(paths, path);
    Str rest = volume ? skip_redirector(str_slice(path, volume->device.size, path.size)) : path;
    if (drive.size) {
        return arena_printf(&paths->arena, "%.*s%.*s", STR_ARG(drive), STR_ARG(rest));
    }
    return arena_str(&paths->arena, str_slice(path, str_starts_with(path, STR("\\??\\")) ? 4 : 0, path.size));
}

const char *dos_path(DosPaths *paths, ByteSpan wide) {
    if (!wide.size) {
        return NULL;
    }
    StrMapEntry *entry = str_map_slot(&paths->converted, (Str){(const char *)wide.data, wide.size});
    if (!entry->value) {
        text_truncate(&paths->scratch, 0);
        utf8_from_utf16(&paths->scratch, wide);
        entry->value = (uintptr_t)convert(paths, text_str(&paths->scratch));
    }
    return (const char *)(uintptr_t)entry->value;
}

void dos_paths_free(DosPaths *paths) {
    vector_free(&paths->volumes);
    str_map_free(&paths->converted);
    arena_free(&paths->arena);
    text_free(&paths->scratch);
}
