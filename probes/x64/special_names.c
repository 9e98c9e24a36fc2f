#include "probes/x64/special_names.h"

#include "symbols/compiled.h"

#include "base/memory.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A star may stand at either end of a name, or at both. */
static const struct {
    NameVerdict verdict;
    const char *const *names;
} GROUPS[] = {
    {{PROLOGUE_REFUSED, "it is a compiler helper with a calling convention of its own"},
     NAMES("__chkstk*", "___chkstk*", "_chkstk", "_alloca_probe*", "__alloca", "__security_check_cookie*",
           "__security_push_cookie", "__security_pop_cookie", "_guard_check_icall*", "_guard_dispatch_icall*",
           "__guard_check_icall*", "__guard_dispatch_icall*", "_guard_xfg_*", "__guard_xfg_*", "__guard_ss_*",
           "__guard_retpoline_*", "__castguard_*", "LdrpValidateUserCallTarget*",
           "LdrpDispatchUserCallTarget*", "LdrpHandleInvalidUserCallTarget", "_RTC_CheckEsp", "__NLG_*",
           "_NLG_*", "_CallSettingFrame*", "__tailMerge_*", "__imp_load_*", "__llvm_retpoline_*",
           "__x86_indirect_thunk*", "_penter", "_pexit", "__fentry__", "_mcount",
           "__wine_syscall_dispatcher*", "__wine_unix_call_dispatcher*")},
    {{PROLOGUE_REFUSED, KERNEL_ENTERS_REASON},
     NAMES("KiUser*", "KiRaiseUserExceptionDispatcher", "LdrInitializeThunk", "RtlUserThreadStart",
           "RtlUserFiberStart", "DbgUiRemoteBreakin")},
    {{PROLOGUE_REFUSED, "debuggers rely on its exact bytes"}, NAMES("DbgBreakPoint", "DbgUserBreakPoint")},
    {{PROLOGUE_REFUSED, FUNCLET_REASON},
     NAMES("*?catch$*", "*?dtor$*", "*?fin$*", "*?filt$*", "*'::catch$*", "*'::dtor$*", "*'::fin$*",
           "*'::filt$*", "*$catch$*", "*$dtor$*", "*$fin$*", "*$filt$*")},
    {{PROLOGUE_REFUSED, "it is the cold part of another function, which is the one to probe"},
     NAMES("*.cold", "*[clone .cold]")},
    {{PROLOGUE_ENTRY_ONLY, "it can return twice"},
     NAMES("setjmp", "_setjmp", "_setjmpex", "_setjmp3", "__intrinsic_setjmp", "__intrinsic_setjmpex",
           "sigsetjmp", "getcontext", "RtlCloneUserProcess")},
    {{PROLOGUE_ENTRY_ONLY, "it records its caller's frame"},
     NAMES("RtlCaptureContext", "RtlCaptureContext2", "RtlpCaptureContext", "RtlCaptureStackBackTrace",
           "CaptureStackBackTrace", "RtlWalkFrameChain", "RtlGetCallersAddress", "RtlRaiseException",
           "_Unwind_Backtrace", "capture_previous_context", "capture_current_context")},
    {{PROLOGUE_ENTRY_ONLY, "it leaves by loading another context, and not by returning"},
     NAMES("longjmp", "_longjmp", "__longjmp_internal", "RtlRestoreContext", "RtlGuardRestoreContext",
           "RtlUnwind", "RtlUnwindEx", "_local_unwind", "NtContinue", "ZwContinue", "NtContinueEx",
           "ZwContinueEx", "NtCallbackReturn", "ZwCallbackReturn", "NtRaiseException", "ZwRaiseException",
           "RcConsolidateFrames", "RcFrameConsolidation")},
};

static bool matches(const char *pattern, Str name, bool has_marks) {
    if (pattern[0] != '*' ? pattern[0] != name.data[0] : !has_marks) {
        return false;
    }
    Str text = str_from(pattern);
    bool open_start = pattern[0] == '*', open_end = pattern[text.size - 1] == '*';
    text = str_slice(text, open_start, text.size - open_end);
    if (open_start) {
        return open_end ? str_contains(name, text) : str_ends_with(name, text);
    }
    return open_end ? str_starts_with(name, text) : str_equal(name, text);
}

NameVerdict name_verdict(Str name) {
    bool has_marks = name.size && (memchr(name.data, '$', name.size) || memchr(name.data, '.', name.size));
    for (size_t i = 0; name.size && i < COUNT_OF(GROUPS); i++) {
        for (const char *const *pattern = GROUPS[i].names; *pattern; pattern++) {
            if (matches(*pattern, name, has_marks)) {
                return GROUPS[i].verdict;
            }
        }
    }
    return (NameVerdict){PROLOGUE_ACTIVE, NULL};
}

NameVerdict names_verdict_at(const CodeImage *image, uint32_t rva) {
    if (symbol_is_go(image->module, rva)) {
        return (NameVerdict){PROLOGUE_REFUSED, GO_REASON};
    }
    StringList names = {0};
    NameVerdict verdict = {PROLOGUE_ACTIVE, NULL};
    SymbolFunction symbol;
    if (!symbol_function_at(image->module, rva, &symbol) || symbol.origin != SYMBOL_FROM_PDB) {
        symbol_names_at(image->module, rva, &names);
    } else if (symbol.rva == rva) { /* only ordinary code is folded, and finding it reads the whole PDB */
        vector_push(&names, symbol.name);
    }
    for (size_t i = 0; i < names.count; i++) {
        NameVerdict next = name_verdict(str_from(names.items[i]));
        verdict = next.status > verdict.status ? next : verdict;
    }
    vector_free(&names);
    return verdict;
}

static Str text_at(const CodeImage *image, uint64_t rva) {
    ByteReader reader = br_at(image->bytes, rva);
    return br_cstring(&reader);
}

/* The loader overwrites the pointers, so their names come from the lookup table beside them. */
static void read_imports(SpecialImports *imports, const CodeImage *image) {
    enum { HINT_SIZE = 2, MOST_IMPORTS = 1 << 20 };
    ByteReader dlls = br_at(image->bytes, image->pe.directories[PE_DIRECTORY_IMPORT].rva);
    for (uint32_t total = 0; dlls.pos && total < MOST_IMPORTS; total++) {
        uint32_t lookup_rva = br_u32(&dlls);
        br_skip(&dlls, 12);
        uint32_t pointer = br_u32(&dlls);
        if (!pointer) {
            break;
        }
        ByteReader lookup = br_at(image->bytes, lookup_rva);
        for (uint64_t entry; lookup_rva && (entry = br_u64(&lookup)) && ++total < MOST_IMPORTS;
             pointer += 8) {
            if (entry < image->bytes.size &&
                name_verdict(text_at(image, entry + HINT_SIZE)).status != PROLOGUE_ACTIVE) {
                *int_map_slot(&imports->names, pointer) = entry + HINT_SIZE;
            }
        }
    }
    imports->is_read = true;
}

Str special_import_at(SpecialImports *imports, const CodeImage *image, uint32_t rva) {
    if (!imports->is_read) {
        read_imports(imports, image);
    }
    uint64_t name_rva = int_map_get(&imports->names, rva);
    return name_rva ? text_at(image, name_rva) : (Str){0};
}
