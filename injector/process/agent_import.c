#include "injector/process/agent_import.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/utf.h"
#include "injector/process/remote_memory.h"
#include "sampling/process/calls.h"
#include "sampling/process/native.h"

#include <winternl.h>

enum { PEB_IMAGE_BASE = 0x10, LONGEST_IMPORT_NAME = 248, MOST_IMPORTED_DLLS = 4096 };

/* The new table of imported DLLs follows it. */
typedef struct {
    AgentImport agent;
    uint64_t lookup[2];
    uint16_t hint;
    char routine[30];
    char dll[LONGEST_IMPORT_NAME];
} ImportBlock;

typedef struct {
    HANDLE process;
    uint64_t base, headers_address;
    IMAGE_NT_HEADERS64 headers;
} Program;

static bool read_headers(Program *program) {
    PROCESS_BASIC_INFORMATION basic;
    IMAGE_DOS_HEADER dos;
    if (native()->query_process(program->process, ProcessBasicInformation, &basic, sizeof basic, NULL) < 0 ||
        !native_read(program->process, (uint64_t)basic.PebBaseAddress + PEB_IMAGE_BASE, &program->base,
                     sizeof program->base) ||
        !native_read(program->process, program->base, &dos, sizeof dos)) {
        return false;
    }
    program->headers_address = program->base + (uint32_t)dos.e_lfanew;
    return native_read(program->process, program->headers_address, &program->headers,
                       sizeof program->headers);
}

/* The loader ignores the imports of such a program. A 64-bit process with a 32-bit header is one. */
static bool is_only_managed(const Program *program) {
    const IMAGE_OPTIONAL_HEADER64 *header = &program->headers.OptionalHeader;
    uint32_t rva = header->DataDirectory[IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].VirtualAddress;
    IMAGE_COR20_HEADER runtime;
    return header->Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC ||
           (rva && native_read(program->process, program->base + rva, &runtime, sizeof runtime) &&
            (runtime.Flags & COMIMAGE_FLAGS_ILONLY));
}

static bool narrow_name(const wchar_t *folder, char name[LONGEST_IMPORT_NAME]) {
    static const char file[] = "\\" AGENT_FILE_NAME;
    size_t length = 0;
    for (; folder[length] && folder[length] < 0x80 && length < LONGEST_IMPORT_NAME - sizeof file; length++) {
        name[length] = (char)folder[length];
    }
    memcpy(name + length, file, sizeof file);
    return length && !folder[length];
}

/* An import's name is read in the program's own code page, so only ASCII is sure to mean the same there. */
static bool name_for_import(const char *agent_path, char name[LONGEST_IMPORT_NAME]) {
    wchar_t *folder = utf16_from_utf8(path_folder(str_from(agent_path)));
    wchar_t shortened[MAX_PATH] = {0};
    bool named = narrow_name(folder, name) ||
                 (GetShortPathNameW(folder, shortened, MAX_PATH) < MAX_PATH && narrow_name(shortened, name));
    free(folder);
    return named;
}

/* An import that cannot be loaded ends the program, so the agent is first mapped here with its rights. */
static bool can_be_loaded_by(HANDLE process, const char *name) {
    HANDLE token = NULL;
    HMODULE trial = NULL;
    if (OpenProcessToken(process, TOKEN_QUERY | TOKEN_DUPLICATE, &token) && ImpersonateLoggedOnUser(token)) {
        trial = LoadLibraryExA(name, NULL, DONT_RESOLVE_DLL_REFERENCES);
        RevertToSelf();
    }
    native_close(token);
    bool is_agent = native_function(trial, AGENT_START_NAME) != NULL;
    if (trial) {
        FreeLibrary(trial);
    }
    return is_agent;
}

/* As for the loader, the table ends at its empty entry, whatever size the header gives. */
static bool append_imported_dlls(const Program *program, Text *table) {
    uint32_t rva = program->headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (size_t i = 0; i < MOST_IMPORTED_DLLS; i++) {
        IMAGE_IMPORT_DESCRIPTOR dll = {0};
        if (rva && !native_read(program->process, program->base + rva + i * sizeof dll, &dll, sizeof dll)) {
            return false;
        }
        text_bytes(table, &dll, sizeof dll);
        if (!dll.Name || !dll.FirstThunk) {
            return true;
        }
    }
    return false;
}

/* Where the header names no import address table, the loader makes the section that holds the imports
 * writable. The new table is in no section, so that one has to be named. */
static IMAGE_DATA_DIRECTORY section_holding(const Program *program, uint32_t rva) {
    const IMAGE_FILE_HEADER *file = &program->headers.FileHeader;
    uint64_t at =
        program->headers_address + offsetof(IMAGE_NT_HEADERS64, OptionalHeader) + file->SizeOfOptionalHeader;
    IMAGE_SECTION_HEADER section;
    for (size_t i = 0; i < file->NumberOfSections &&
                       native_read(program->process, at + i * sizeof section, &section, sizeof section);
         i++) {
        DWORD size = section.Misc.VirtualSize ? section.Misc.VirtualSize : section.SizeOfRawData;
        if (rva - section.VirtualAddress < size) {
            return (IMAGE_DATA_DIRECTORY){section.VirtualAddress, size};
        }
    }
    return (IMAGE_DATA_DIRECTORY){0};
}

static bool write_directories(HANDLE process, uint64_t address, const IMAGE_DATA_DIRECTORY *directories) {
    size_t size = IMAGE_NUMBEROF_DIRECTORY_ENTRIES * sizeof *directories;
    MEMORY_BASIC_INFORMATION page;
    if (!process_query_memory(process, address, &page) ||
        !process_protect_memory(process, address, size, PAGE_READWRITE)) {
        return false;
    }
    bool written = WriteProcessMemory(process, (void *)address, directories, size, NULL);
    process_protect_memory(process, address, size, page.Protect);
    return written;
}

static bool point_header_at(const Program *program, IMAGE_DATA_DIRECTORY table, ImportEdit *edit) {
    IMAGE_DATA_DIRECTORY changed[IMAGE_NUMBEROF_DIRECTORY_ENTRIES];
    memcpy(changed, program->headers.OptionalHeader.DataDirectory, sizeof changed);
    memcpy(edit->original, changed, sizeof changed);
    if (!changed[IMAGE_DIRECTORY_ENTRY_IAT].VirtualAddress) {
        changed[IMAGE_DIRECTORY_ENTRY_IAT] =
            section_holding(program, changed[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress);
    }
    changed[IMAGE_DIRECTORY_ENTRY_IMPORT] = table;
    /* With imports that were bound in advance, the loader might not read the table at all. */
    changed[IMAGE_DIRECTORY_ENTRY_BOUND_IMPORT] = (IMAGE_DATA_DIRECTORY){0};
    uint64_t address = program->headers_address + offsetof(IMAGE_NT_HEADERS64, OptionalHeader.DataDirectory);
    edit->address = write_directories(program->process, address, changed) ? address : 0;
    return edit->address != 0;
}

/* The block is never freed, since the loader may keep pointers into it. */
static uint64_t place_block(const Program *program, ImportBlock *block, ImportEdit *edit) {
    Text bytes = {0};
    text_repeat(&bytes, 0, sizeof *block + sizeof(IMAGE_IMPORT_DESCRIPTOR));
    uint64_t address = append_imported_dlls(program, &bytes)
                           ? remote_reserve_above(program->process, bytes.size, program->base,
                                                  program->headers.OptionalHeader.SizeOfImage)
                           : 0;
    DWORD rva = (DWORD)(address - program->base);
    block->lookup[0] = block->agent.imported[0] = rva + offsetof(ImportBlock, hint);
    IMAGE_IMPORT_DESCRIPTOR agent = {.OriginalFirstThunk = rva + (DWORD)offsetof(ImportBlock, lookup),
                                     .Name = rva + (DWORD)offsetof(ImportBlock, dll),
                                     .FirstThunk = rva + (DWORD)offsetof(ImportBlock, agent.imported)};
    memcpy(bytes.data, block, sizeof *block);
    memcpy(bytes.data + sizeof *block, &agent, sizeof agent);
    IMAGE_DATA_DIRECTORY table = {rva + (DWORD)sizeof *block, (DWORD)(bytes.size - sizeof *block)};
    address = remote_fill(program->process, address, span_of(bytes.data, bytes.size), PAGE_READWRITE);
    text_free(&bytes);
    if (address && !point_header_at(program, table, edit)) {
        remote_release(program->process, address);
        return 0;
    }
    return address;
}

uint64_t agent_import_add(HANDLE process, const char *agent_path, const AgentStart *start, ImportEdit *edit,
                          const char **obstacle) {
    Program program = {.process = process};
    ImportBlock block = {.agent.start = *start, .routine = AGENT_START_NAME};
    bool is_read = read_headers(&program);
    uint64_t address = 0;
    *obstacle = NULL;
    if (is_read && is_only_managed(&program)) {
        return 0;
    }
    if (!name_for_import(agent_path, block.dll)) {
        *obstacle = "the path of Sonde's folder is too long or not ASCII; move the folder";
    } else if (!can_be_loaded_by(process, block.dll)) {
        *obstacle = "it may not be able to load " AGENT_FILE_NAME "; let its user read that file";
    } else {
        bool has_room = program.headers.OptionalHeader.NumberOfRvaAndSizes > IMAGE_DIRECTORY_ENTRY_IAT;
        address = is_read && has_room ? place_block(&program, &block, edit) : 0;
        *obstacle = address ? NULL : "its import table could not be extended";
    }
    return address;
}

void agent_import_undo(HANDLE process, ImportEdit *edit) {
    if (edit->address) {
        write_directories(process, edit->address, edit->original);
        edit->address = 0;
    }
}
