#include "injector/process/launch.h"

#include "base/console.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/utf.h"
#include "injector/process/desktop_user.h"
#include "injector/process/ordinary_rights.h"
#include "injector/process/processes.h"
#include "injector/process/protections.h"
#include "sampling/process/native.h"
#include "sampling/process/privileges.h"
#include "symbols/pe/pe.h"

enum { NEEDS_ELEVATION = 740, LONGEST_PATH = 32768, CLR_32_BIT_REQUIRED = 2 };

bool launch_is_batch_file(const char *path) {
    return str_ends_with_nocase(str_from(path), STR(".bat")) ||
           str_ends_with_nocase(str_from(path), STR(".cmd"));
}

static const char *search(Arena *arena, const char *name) {
    wchar_t *wanted = utf16_from_utf8(str_from(name));
    wchar_t *found = NEW_ARRAY(wchar_t, LONGEST_PATH);
    Text path = {0};
    if (file_exists(name)) {
        text_add(&path, file_absolute_path(arena, name));
    } else if (SearchPathW(NULL, wanted, NULL, LONGEST_PATH, found, NULL)) {
        utf8_from_wide(&path, found);
    }
    const char *result =
        path.size && !file_info(path.data).is_folder ? arena_str(arena, text_str(&path)) : NULL;
    text_free(&path);
    free(found);
    free(wanted);
    return result;
}

/* A .NET program for any CPU has a 32-bit header, and runs as a 64-bit process. */
static bool runs_on_any_cpu(const PeImage *image) {
    ByteReader header = br_at(pe_bytes_from(image, image->directories[PE_DIRECTORY_CLR].rva),
                              offsetof(IMAGE_COR20_HEADER, Flags));
    return image->directories[PE_DIRECTORY_CLR].size && !(br_u32(&header) & CLR_32_BIT_REQUIRED);
}

/* Such a file cannot be read, only run. */
static bool is_store_alias(const char *path) {
    wchar_t *wide = file_wide_path(path);
    HANDLE file = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              NULL, OPEN_EXISTING, 0, NULL);
    bool is_alias = file == INVALID_HANDLE_VALUE && GetLastError() == ERROR_CANT_ACCESS_FILE;
    native_close(file == INVALID_HANDLE_VALUE ? NULL : file);
    free(wide);
    return is_alias;
}

static bool check_program(const char *path, Error *error) {
    ByteSpan bytes;
    PeImage image;
    if (!file_map(path, &bytes, error)) {
        return is_store_alias(path); /* the process itself is asked later */
    }
    bool is_program =
        (pe_open(&image, bytes, PE_LAYOUT_FILE, NULL) && !image.is_dll) ||
        error_set(error,
                  "%s is not a Windows program. Name the .exe that runs it: sonde record -- PROGRAM.exe %.*s",
                  path, STR_ARG(path_name(str_from(path))));
    const char *refusal = is_program && !runs_on_any_cpu(&image) ? machine_refusal(image.machine) : NULL;
    file_unmap(&bytes);
    return refusal ? error_set(error, "%s %s", path, refusal) : is_program;
}

bool launch_is_32_bit(const char *path) {
    ByteSpan bytes = {0};
    PeImage image;
    bool is_32_bit = file_map(path, &bytes, NULL) && pe_open(&image, bytes, PE_LAYOUT_FILE, NULL) &&
                     image.machine == PE_MACHINE_X86 && !runs_on_any_cpu(&image);
    file_unmap(&bytes);
    return is_32_bit;
}

const char *launch_find_program(Arena *arena, const char *name, Error *error) {
    static const char *const extensions[] = {".exe", ".com", ".bat", ".cmd"};
    const char *path = path_extension(str_from(name)).size ? search(arena, name) : NULL;
    for (size_t i = 0; !path && i < COUNT_OF(extensions); i++) {
        path = search(arena, arena_printf(arena, "%s%s", name, extensions[i]));
    }
    path = path ? path : search(arena, name);
    if (!path) {
        error_set(error,
                  "cannot find the program `%s`, here or on the PATH. Check the name, or give its full path.",
                  name);
        return NULL;
    }
    return launch_is_batch_file(path) || check_program(path, error) ? path : NULL;
}

/* What follows the first "--" that stands alone and outside quotes. */
static Str after_dashes(Str line) {
    bool is_quoted = false;
    size_t backslashes = 0;
    for (size_t i = 0; i < line.size; i++) {
        if (!is_quoted && str_starts_with(str_slice(line, i, line.size), STR(" -- "))) {
            return str_trim(str_slice(line, i + 4, line.size));
        }
        is_quoted ^= line.data[i] == '"' && backslashes % 2 == 0;
        backslashes = line.data[i] == '\\' ? backslashes + 1 : 0;
    }
    return STR("");
}

const char *launch_command_line(Arena *arena, const StringList *words) {
    Text own = {0};
    Text quoted = {0};
    utf8_from_wide(&own, GetCommandLineW());
    /* Not every program splits its command line as the C runtime does; cmd.exe is one that does not. */
    Str typed = after_dashes(text_str(&own));
    for (size_t i = 0; !typed.size && i < words->count; i++) {
        process_quote_argument(&quoted, str_from(words->items[i]));
    }
    const char *line = arena_str(arena, typed.size ? typed : text_str(&quoted));
    text_free(&quoted);
    text_free(&own);
    return line;
}

/* Whose rights the program gets. */
typedef enum { AS_SONDE, AS_OWN_ACCOUNT, AS_DESKTOP_USER } Identity;

/* Returns a Win32 error code. */
static DWORD create_suspended(Identity identity, HANDLE token, const char *path, const char *command_line,
                              PROCESS_INFORMATION *process) {
    wchar_t *program = utf16_from_utf8(str_from(path));
    wchar_t *line = utf16_from_utf8(str_from(command_line));
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    const HANDLE streams[] = {startup.hStdInput, startup.hStdOutput, startup.hStdError};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        SetHandleInformation(streams[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    /* In a group of its own, it does not hear the Ctrl+C that ends the recording: see ctrl_c.h. */
    const DWORD flags = CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP;
    privileges_switch(false);
    bool started =
        identity == AS_DESKTOP_USER ? desktop_create_process(token, program, line, flags, &startup, process)
        : identity == AS_OWN_ACCOUNT
            ? CreateProcessAsUserW(token, program, line, NULL, NULL, TRUE, flags, NULL, NULL, &startup,
                                   process)
            : CreateProcessW(program, line, NULL, NULL, TRUE, flags, NULL, NULL, &startup, process);
    DWORD result = started ? ERROR_SUCCESS : GetLastError();
    privileges_switch(true);
    free(line);
    free(program);
    return result;
}

static void tell_rights(Identity identity, Rights own, bool keeps_elevation) {
    if (identity == AS_DESKTOP_USER) {
        console_say(
            "the program runs as the desktop's user, with that user's environment and a console of its "
            "own; --elevated runs it as this administrator.");
    } else if (identity == AS_OWN_ACCOUNT) {
        console_say(
            "the program runs with this account's ordinary rights; --elevated gives it an administrator's.");
    } else if (own == RIGHTS_ALWAYS_ADMIN && !keeps_elevation) {
        console_say(
            "the program runs as an administrator, since this account has no ordinary rights to give it.");
    } else if (own == RIGHTS_ORDINARY && keeps_elevation) {
        console_say(
            "--elevated has no effect: this prompt is not elevated, and Sonde does not elevate itself.");
    }
}

bool launch_suspended(const char *path, const char *command_line, bool keeps_elevation,
                      PROCESS_INFORMATION *process, Error *error) {
    Rights own = process_own_rights();
    HANDLE token = own != RIGHTS_ORDINARY && !keeps_elevation ? desktop_token_of_other_account() : NULL;
    Identity identity = token                                        ? AS_DESKTOP_USER
                        : own == RIGHTS_ELEVATED && !keeps_elevation ? AS_OWN_ACCOUNT
                                                                     : AS_SONDE;
    if (identity == AS_DESKTOP_USER &&
        MultiByteToWideChar(CP_UTF8, 0, command_line, (int)strlen(command_line), NULL, 0) >
            DESKTOP_LONGEST_COMMAND_LINE) {
        CloseHandle(token);
        return error_set(
            error,
            "Windows cannot start a command of more than %d characters as the desktop's user. Put it in a "
            ".cmd file and add --children, or add --elevated to run it as this administrator.",
            DESKTOP_LONGEST_COMMAND_LINE);
    }
    token = identity == AS_OWN_ACCOUNT ? ordinary_token() : token;
    bool lowers = identity != AS_SONDE;
    DWORD result =
        lowers && !token ? GetLastError() : create_suspended(identity, token, path, command_line, process);
    native_close(token);
    if (result == NEEDS_ELEVATION) {
        return error_set(
            error, "%s requires administrator rights. %s", path,
            lowers ? "Add --elevated to start it with those of this prompt."
                   : "Sonde does not elevate itself: run it from an elevated prompt, with --elevated.");
    }
    if (result != ERROR_SUCCESS) {
        SetLastError(result);
        error_system(error, "cannot start %s%s", path, lowers ? " with ordinary rights" : "");
        return lowers && error_append(error, "\n--elevated starts it with the rights of this prompt.");
    }
    tell_rights(identity, own, keeps_elevation);
    return true;
}
