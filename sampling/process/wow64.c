#include "sampling/process/wow64.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/utf.h"
#include "sampling/process/native.h"

enum { WOW64_INFORMATION_CLASS = 26, WOW_TEB_OFFSET_AT = 0x180C, PAGE_SIZE = 4096 };

bool wow64_is_process(HANDLE process) {
    BOOL is_wow64 = FALSE;
    return IsWow64Process(process, &is_wow64) && is_wow64;
}

uint64_t wow64_process_block(HANDLE process, uint64_t native_block) {
    uint64_t block = 0;
    native()->query_process(process, WOW64_INFORMATION_CLASS, &block, sizeof block, NULL);
    /* Wine answers only yes or no. */
    return block == TRUE ? native_block + PAGE_SIZE : block;
}

bool wow64_stack_bounds(HANDLE process, uint64_t native_block, uint64_t *base, uint64_t *limit) {
    int32_t offset = 0;
    NT_TIB32 block = {0};
    bool is_read = native_read(process, native_block + WOW_TEB_OFFSET_AT, &offset, sizeof offset) && offset &&
                   native_read(process, native_block + (uint64_t)offset, &block, sizeof block);
    *base = block.StackBase;
    *limit = block.StackLimit;
    return is_read;
}

bool wow64_thread_context(HANDLE thread, CONTEXT *context) {
    WOW64_CONTEXT narrow = {.ContextFlags = WOW64_CONTEXT_CONTROL};
    narrow.ContextFlags |= WOW64_CONTEXT_INTEGER;
    if (!Wow64GetThreadContext(thread, &narrow)) {
        return false;
    }
    *context = (CONTEXT){.Rip = narrow.Eip,
                         .Rax = narrow.Eax,
                         .Rcx = narrow.Ecx,
                         .Rdx = narrow.Edx,
                         .Rbx = narrow.Ebx,
                         .Rsp = narrow.Esp,
                         .Rbp = narrow.Ebp,
                         .Rsi = narrow.Esi,
                         .Rdi = narrow.Edi};
    return true;
}

static const char *system_folder(Arena *arena, UINT(WINAPI *ask)(wchar_t *, UINT)) {
    wchar_t wide[MAX_PATH] = {0};
    Text folder = {0};
    ask(wide, COUNT_OF(wide));
    utf8_from_wide(&folder, wide);
    const char *result = arena_printf(arena, "%s\\", text_cstr(&folder));
    text_free(&folder);
    return result;
}

const char *wow64_true_path(Arena *arena, const char *path) {
    Str system = str_from(system_folder(arena, GetSystemDirectoryW));
    if (!str_starts_with_nocase(str_from(path), system)) {
        return path;
    }
    /* A few subfolders, such as that of the graphics drivers, are not redirected. */
    const char *twin =
        arena_printf(arena, "%s%s", system_folder(arena, GetSystemWow64DirectoryW), path + system.size);
    return file_exists(twin) ? twin : path;
}
