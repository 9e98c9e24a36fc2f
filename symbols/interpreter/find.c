#include "symbols/interpreter/find.h"

#include "base/memory.h"
#include "base/path.h"
#include "symbols/types/types.h"

#define CPYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

typedef struct {
    SymbolModule *module;
    TypeTable *types;
    const char *missing; /* the first name that was needed and not found */
} Finder;

static bool name_is_among(const char *path, const char *const *patterns, size_t count) {
    for (size_t i = 0; path && i < count; i++) {
        if (wildcard_match_nocase(str_from(patterns[i]), path_name(str_from(path)))) {
            return true;
        }
    }
    return false;
}

/* python3.dll and python3_d.dll only forward to these. */
bool interpreter_is_module(const char *path) {
    static const char *const names[] = {"python3?.dll", "python3?_d.dll", "python31?*.dll"};
    return name_is_among(path, names, COUNT_OF(names));
}

bool interpreter_owns_module(const char *path) {
    static const char *const programs[] = {"python.exe", "pythonw.exe", "python_d.exe", "python3*.exe"};
    return interpreter_is_module(path) || name_is_among(path, programs, COUNT_OF(programs));
}

static void need(Finder *finder, bool is_found, const char *name) {
    finder->missing = finder->missing || is_found ? finder->missing : name;
}

/* `path` is fields joined by dots. */
static bool find_member(Finder *finder, TypeId type, const char *path, TypeMember *member) {
    int64_t offset = 0;
    for (Str rest = str_from(path); rest.size; type = member->type) {
        if (!type_find_field(finder->types, type, str_next(&rest, '.'), member)) {
            return false;
        }
        member->offset = offset += member->offset;
    }
    return true;
}

static TypeId type_named(Finder *finder, const char *name) {
    return symbol_find_type(finder->module, finder->types, str_from(name));
}

static bool has(Finder *finder, const char *type, const char *path) {
    return find_member(finder, type_named(finder, type), path, &(TypeMember){0});
}

static TypeMember member_of(Finder *finder, const char *type, const char *path) {
    TypeMember member = {0};
    need(finder, find_member(finder, type_named(finder, type), path, &member), path);
    return member;
}

static uint32_t offset_of(Finder *finder, const char *type, const char *path) {
    return (uint32_t)member_of(finder, type, path).offset;
}

static uint32_t size_of(Finder *finder, const char *type) {
    uint64_t size = type_get(finder->types, type_named(finder, type)).size;
    need(finder, size != 0, type);
    return (uint32_t)size;
}

static SymbolGlobal global_named(Finder *finder, const char *name) {
    SymbolGlobal global = {0};
    need(finder, symbol_find_global(finder->module, finder->types, str_from(name), &global), name);
    return global;
}

static uint32_t flag_bit(Finder *finder, const CPythonLayout *python, const char *path) {
    TypeMember member = member_of(finder, "PyASCIIObject", path);
    return ((uint32_t)member.offset - python->text_flags) * 8 + member.bit_offset;
}

static CPythonStyle style_of(Finder *finder) {
    if (!has(finder, "PyCodeObject", "co_qualname")) {
        return has(finder, "PyCodeObject", "co_lnotab") ? CPYTHON_3_8 : CPYTHON_3_10;
    }
    return has(finder, "_PyInterpreterFrame", "is_entry") ? CPYTHON_3_11
           : has(finder, "_ts", "cframe")                 ? CPYTHON_3_12
                                                          : CPYTHON_3_13;
}

static void find_frame_objects(Finder *finder, CPythonLayout *python) {
    python->state_frame = offset_of(finder, "_ts", "frame");
    python->frame_caller = offset_of(finder, "_frame", "f_back");
    python->frame_code = offset_of(finder, "_frame", "f_code");
    python->frame_globals = offset_of(finder, "_frame", "f_globals");
    python->frame_position = offset_of(finder, "_frame", "f_lasti");
    python->code_name = offset_of(finder, "PyCodeObject", "co_name");
}

static void find_interpreter_frames(Finder *finder, CPythonLayout *python) {
    static const char frame[] = "_PyInterpreterFrame";
    bool is_3_13 = python->style == CPYTHON_3_13;
    python->state_frame = offset_of(finder, "_ts", is_3_13 ? "current_frame" : "cframe");
    python->cframe_frame = is_3_13 ? 0 : offset_of(finder, "_PyCFrame", "current_frame");
    python->frame_caller = offset_of(finder, frame, "previous");
    python->frame_code = offset_of(finder, frame, is_3_13 ? "f_executable" : "f_code");
    python->frame_globals = offset_of(finder, frame, "f_globals");
    python->frame_position = offset_of(finder, frame, is_3_13 ? "instr_ptr" : "prev_instr");
    python->code_name = offset_of(finder, "PyCodeObject", "co_qualname");
    python->code_instructions = offset_of(finder, "PyCodeObject", "co_code_adaptive");
    python->code_first_traceable = offset_of(finder, "PyCodeObject", "_co_firsttraceable");
    if (python->style == CPYTHON_3_11) {
        python->frame_is_entry = offset_of(finder, frame, "is_entry");
        return;
    }
    static const char owner[] = "FRAME_OWNED_BY_CSTACK";
    int64_t value = 0;
    need(finder, symbol_find_constant(finder->module, finder->types, str_from(owner), &value, &(TypeId){0}),
         owner);
    python->frame_owner = offset_of(finder, frame, "owner");
    python->owned_by_c_stack = (uint32_t)value;
}

static void find_cpython(Finder *finder, CPythonLayout *python) {
    python->style = style_of(finder);
    SymbolGlobal runtime = global_named(finder, "_PyRuntime");
    const char *key_path = python->style >= CPYTHON_3_12 ? "autoTSSkey._key" : "gilstate.autoTSSkey._key";
    python->state_key = runtime.rva + offset_of(finder, "pyruntimestate", key_path);
    python->code_type = global_named(finder, "PyCode_Type").rva;
    python->text_type = global_named(finder, "PyUnicode_Type").rva;
    python->object_type = offset_of(finder, "_object", "ob_type");
    python->object_size = offset_of(finder, "PyVarObject", "ob_size");
    python->state_tid = offset_of(finder, "_ts", "thread_id");
    python->code_file = offset_of(finder, "PyCodeObject", "co_filename");
    python->code_first_line = offset_of(finder, "PyCodeObject", "co_firstlineno");
    python->code_lines =
        offset_of(finder, "PyCodeObject", python->style == CPYTHON_3_8 ? "co_lnotab" : "co_linetable");
    python->bytes_data = offset_of(finder, "PyBytesObject", "ob_sval");
    python->text_length = offset_of(finder, "PyASCIIObject", "length");
    python->text_flags = offset_of(finder, "PyASCIIObject", "state");
    python->kind_bit = flag_bit(finder, python, "state.kind");
    python->compact_bit = flag_bit(finder, python, "state.compact");
    python->ascii_bit = flag_bit(finder, python, "state.ascii");
    python->ascii_data = size_of(finder, "PyASCIIObject");
    python->wide_data = size_of(finder, "PyCompactUnicodeObject");
    (python->style >= CPYTHON_3_11 ? find_interpreter_frames : find_frame_objects)(finder, python);
}

/* Every part of a function has unwind data that leads to its first part's. */
static bool find_evaluator(SymbolModule *module, InterpreterLayout *layout) {
    const PeImage *image = symbol_module_image(module);
    SymbolFunctionList found = {0};
    symbol_find_functions(module, STR(CPYTHON_EVALUATOR), &found);
    uint32_t entry = found.count ? found.items[0].entry_rva : 0, end = 0;
    vector_free(&found);
    for (size_t i = 0; image && entry && i < pe_runtime_function_count(image); i++) {
        PeRuntimeFunction part = pe_runtime_function(image, i);
        if (pe_runtime_function_root(image, part).begin != entry) {
            continue;
        }
        if (!layout->range_count || part.begin != end) {
            if (layout->range_count == INTERPRETER_MOST_RANGES) {
                return false;
            }
            layout->evaluator[layout->range_count++].rva = part.begin;
        }
        end = part.end;
        layout->evaluator[layout->range_count - 1].size =
            end - layout->evaluator[layout->range_count - 1].rva;
    }
    return layout->range_count > 0;
}

bool interpreter_find_layout(SymbolModule *module, uint64_t base, InterpreterLayout *layout, Error *error) {
    static const char *const known[] = {"python38*",  "python39*",  "python310*",
                                        "python311*", "python312*", "python313*"};
    const char *name = symbol_module_name(module);
    *layout = (InterpreterLayout){.base = base};
    if (!name_is_among(name, known, COUNT_OF(known))) {
        return error_set(error, "Stacks have no Python functions: %s is not CPython 3.8 to 3.13.", name);
    }
    if (symbol_module_status(module) != PDB_LOADED) {
        return error_set(error,
                         "Stacks have no Python functions, since the full PDB of %s was not found. Install "
                         "Python's debugging symbols or name their folder with --symbols, and record again.",
                         name);
    }
    Finder finder = {module, type_table_new(), NULL};
    find_cpython(&finder, &layout->cpython);
    need(&finder, find_evaluator(module, layout), CPYTHON_EVALUATOR);
    type_table_free(finder.types);
    if (finder.missing) {
        return error_set(error, "Stacks have no Python functions: the PDB of %s does not describe `%s`.",
                         name, finder.missing);
    }
    layout->kind = INTERPRETER_CPYTHON;
    return true;
}
