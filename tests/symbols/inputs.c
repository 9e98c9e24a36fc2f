#include "tests/symbols/inputs.h"

#include "base/path.h"
#include "symbols/pe/pe.h"

#ifdef _WIN32
#include <windows.h>
#endif

static Arena arena;

void set_variable(const char *name, const char *value) {
#ifdef _WIN32
    assert_true(SetEnvironmentVariableA(name, value));
#else
    assert_int_equal(setenv(name, value, true), 0);
#endif
}

void isolate_from_machine(void) {
    set_variable("_NT_SYMBOL_PATH", "");
    set_variable("_NT_ALT_SYMBOL_PATH", "");
    set_variable("SONDE_SYMBOL_TIMEOUT", "120s");
    set_variable("no_proxy", "127.0.0.1,localhost");
    set_variable("_NT_SYMBOL_PROXY", "");
    assert_true(folder_create(scratch_path("temp"), NULL));
    set_variable("TMP", scratch_path("temp"));
    set_variable("XDG_CACHE_HOME", scratch_path("temp"));
}

ByteSpan bytes_of(const char *path) {
    ByteSpan mapped = {0};
    assert_true(file_map(path, &mapped, NULL));
    ByteSpan copy = span_of(arena_str(&arena, (Str){(const char *)mapped.data, mapped.size}), mapped.size);
    file_unmap(&mapped);
    return copy;
}

const char *put_bytes(const char *relative, ByteSpan bytes) {
    const char *path = scratch_path(relative);
    assert_true(folder_create(arena_str(&arena, path_folder(str_from(path))), NULL));
    assert_true(file_write_all(path, bytes.data, bytes.size, NULL));
    return path;
}

const char *put_text(const char *relative, const char *text) {
    return put_bytes(relative, span_of(text, strlen(text)));
}

const char *put_target(const char *relative, const char *target) {
    return put_bytes(relative, bytes_of(built_target(target)));
}

const char *put_packed(const char *relative, const char *target, Packing packing) {
    Text bytes = packed(bytes_of(built_target(target)), packing);
    const char *path = put_bytes(relative, span_of(bytes.data, bytes.size));
    text_free(&bytes);
    return path;
}

ModuleIdentity identity_of(const char *target) {
    PeImage image;
    assert_true(pe_open(&image, bytes_of(built_target(target)), PE_LAYOUT_FILE, NULL));
    return pe_identity(&image, &arena, formatted("C:\\elsewhere\\%s", target));
}

const char *store_entry(const char *target) {
    ModuleIdentity identity = identity_of(target);
    const uint8_t *guid = identity.pdb_guid;
    const char *entry = formatted("%s/", identity.pdb_path);
    static const int order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        entry = formatted("%s%02X", entry, guid[order[i]]);
    }
    return formatted("%s%X", entry, identity.pdb_age);
}

const char *search_for_pdb(const char *symbol_path) {
    const char *image = put_target("alone/shapes_msvc.dll", "shapes_msvc.dll");
    Run result = SONDE("functions", "file_static", "--in", image, "--brief", "--symbols", symbol_path);
    return result.exit_code == 0 ? FOUND : result.err;
}

uint32_t rva_of(const char *image, const char *function) {
    const char *json = SONDE_OK("functions", function, "--in", image, "--brief", "--json").out;
    return (uint32_t)strtoul(json_at(json, "$.rows[0].rva"), NULL, 10);
}

int shapes_line(const char *word) {
    const char *source = (const char *)bytes_of(source_path("tests/symbols/targets/shapes.cpp")).data;
    const char *mark = strstr(source, formatted("// %s\n", word));
    assert_non_null(mark);
    int line = 1;
    for (; source < mark; source++) {
        line += *source == '\n';
    }
    return line;
}
