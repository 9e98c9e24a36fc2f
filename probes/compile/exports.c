#include "probes/compile/exports.h"

#include "base/path.h"
#include "base/units.h"

enum { MOST_FORWARDS = 8 };

bool export_find(const ProbeModule *module, Str name, PeExport *export) {
    const PeImage *image = symbol_module_image(module->symbols);
    uint64_t ordinal = 0;
    if (str_starts_with(name, STR("#")) && parse_u64(str_slice(name, 1, name.size), &ordinal)) {
        return image && ordinal <= UINT32_MAX && pe_find_ordinal(image, (uint32_t)ordinal, export);
    }
    return image && pe_find_export(image, name, export);
}

/* Moves to the export that another module, or an API set, has under this name. */
static bool move_to_export(const ModuleFinder *finder, Str host, Str name, ProbeModule *module,
                           PeExport *export) {
    static const char *const api_set_hosts[] = {"kernelbase", "ntdll",    "ucrtbase", "sechost", "combase",
                                                "shcore",     "kernel32", "advapi32", "user32",  "gdi32"};
    /* ntdll has a memcpy and the like of its own, which the C runtime's API sets do not mean. */
    host = str_starts_with_nocase(host, STR("api-ms-win-crt-")) ? STR("ucrtbase") : host;
    bool api_set = str_starts_with_nocase(host, STR("api-")) || str_starts_with_nocase(host, STR("ext-"));
    for (size_t i = 0; finder && i <= (api_set ? COUNT_OF(api_set_hosts) : 0); i++) {
        ProbeModule next;
        PeExport there;
        /* An API set may map back to the module that forwards to it, which then means its second host. */
        if (finder->find(finder->context, i ? str_from(api_set_hosts[i - 1]) : host, &next) &&
            !(api_set && next.symbols == module->symbols) && export_find(&next, name, &there)) {
            *module = next;
            *export = there;
            return true;
        }
    }
    return false;
}

/* The slot through which the code at `rva` jumps, if that is all it does; else 0. */
static uint32_t slot_jumped_through(const PeImage *image, uint32_t rva) {
    /* Two things that may come first and do nothing: Wine's `lea rsp, [rsp+0]`, and a REX prefix. */
    const Str preludes[] = {STR("\x48\x8D\xA4\x24\0\0\0\0"), STR("\x48")};
    ByteSpan bytes = pe_bytes_from(image, rva);
    Str code = {(const char *)bytes.data, bytes.size};
    size_t at = 0;
    for (size_t i = 0; i < COUNT_OF(preludes); i++) {
        at += str_starts_with(str_slice(code, at, code.size), preludes[i]) ? preludes[i].size : 0;
    }
    ByteReader reader = br_at(bytes, at);
    enum { JUMP_THROUGH_MEMORY = 0x25FF, JUMP_SIZE = 6 };
    bool jumps = br_u16(&reader) == JUMP_THROUGH_MEMORY;
    uint32_t distance = br_u32(&reader);
    return jumps && br_ok(&reader) ? rva + (uint32_t)at + JUMP_SIZE + distance : 0;
}

/* An export that only jumps to an import of its own name, as kernel32!ReadFile does, is a forwarder made of
 * code. Most callers import the real function and never pass it. A jump to another name is a real function
 * that ends in a tail call. */
static bool is_forwarding_jump(const ProbeModule *module, uint32_t rva, PeImport *import) {
    const PeImage *image = symbol_module_image(module->symbols);
    uint32_t slot = image ? slot_jumped_through(image, rva) : 0;
    PeExport export;
    return slot && pe_import_at(image, slot, import) && pe_find_export(image, import->name, &export) &&
           export.rva == rva;
}

/* Moves to where a forwarder such as "NTDLL.RtlAllocateHeap", or a forwarding jump, leads. */
static bool follow_forwarder(const ModuleFinder *finder, ProbeModule *module, PeExport *export) {
    PeImport import;
    if (!export->forwarder.size) {
        return is_forwarding_jump(module, export->rva, &import) &&
               move_to_export(finder, import.dll, import.name, module, export);
    }
    Str dot_name = path_extension(export->forwarder);
    return move_to_export(finder, str_slice(export->forwarder, 0, export->forwarder.size - dot_name.size),
                          str_slice(dot_name, 1, dot_name.size), module, export);
}

bool export_of_forwarding_jump(const ProbeModule *module, uint32_t rva, PeExport *export) {
    PeImport import;
    return is_forwarding_jump(module, rva, &import) && export_find(module, import.name, export);
}

void export_follow(const ModuleFinder *finder, ProbeModule *module, PeExport *export) {
    for (int i = 0; i < MOST_FORWARDS && follow_forwarder(finder, module, export);) {
        i++;
    }
}
