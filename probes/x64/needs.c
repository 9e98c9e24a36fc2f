#include "probes/x64/needs.h"

#include "base/memory.h"

/* Functions whose name says that they are unlike others, whatever their code shows. */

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

/* PROLOGUE_ACTIVE for any name that is not special. */
static NameVerdict name_verdict(Str name) {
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

enum {
    REGISTER_SLOTS = 4,
    FIRST_STACK_ARGUMENT = 0x28,
    HOME_SLOT_OF_R9 = 1 << 3,
    SLOTS_IF_UNKNOWN = 32,
    MOST_TAIL_CALLEES = 512,
};

/* The needs of one function, leaving out those of the functions that it jumps to. */
struct OwnNeeds {
    CallNeeds needs;
    bool fixed_arguments; /* its type says so */
    uint32_t rva;
    uint32_t first_tail_call, tail_call_count;
    uint32_t last_search;
};

NameVerdict names_verdict_at(const CodeImage *image, uint32_t rva) {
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
static void read_imports(NeedsTable *table, const CodeImage *image) {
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
                *int_map_slot(&table->special_imports, pointer) = entry + HINT_SIZE;
            }
        }
    }
    table->imports_read = true;
}

static const char *import_must_jump(NeedsTable *table, const CodeImage *image, const Walk *walk) {
    if (walk->tail_imports.count && !table->imports_read) {
        read_imports(table, image);
    }
    for (size_t i = 0; i < walk->tail_imports.count; i++) {
        uint64_t name_rva = int_map_get(&table->special_imports, walk->tail_imports.items[i]);
        if (name_rva) {
            Str name = text_at(image, name_rva);
            return arena_printf(&table->reasons, "it jumps to %.*s: %s", STR_ARG(name),
                                name_verdict(name).reason);
        }
    }
    return NULL;
}

static bool find_signature(NeedsTable *table, const CodeImage *image, uint32_t rva,
                           SymbolSignature *signature) {
    SymbolFunction symbol;
    if (!symbol_function_at(image->module, rva, &symbol) || symbol.rva != rva ||
        symbol.kind != SYMBOL_FUNCTION) {
        return false;
    }
    if (!table->types) {
        table->types = type_table_new();
    }
    return symbol_signature(image->module, table->types, &symbol, signature);
}

/* The optimiser may pass an internal function more than its signature says, so the code counts as well. */
static uint32_t slots_needed(const CodeImage *image, const Walk *walk, bool typed,
                             SymbolSignature signature) {
    const StackUse *use = &walk->use;
    bool exact = typed && !signature.approximate;
    uint32_t touched = (uint32_t)MAX(use->highest - FIRST_STACK_ARGUMENT + 7, 0) / 8;
    uint32_t slots =
        MAX(touched, MAX(signature.slot_count + signature.approximate, REGISTER_SLOTS) - REGISTER_SLOTS);
    bool like_va_start = use->takes_address && ((use->home_written & HOME_SLOT_OF_R9) || touched);
    if ((typed && signature.variadic) || (!typed && like_va_start)) {
        return MAX(slots, THUNK_MOST_SLOTS);
    }
    FrameState frame;
    frame_at(image, walk->entry, &frame);
    /* The walk does not see the code that runs after an exception is caught. */
    bool unseen = !exact && (use->takes_address || frame.has_handler);
    return use->hands_on || unseen ? MAX(slots, SLOTS_IF_UNKNOWN) : slots;
}

/* System V passes arguments where Windows has its home slots, which a thunk does not copy. MSVC reads
 * unwritten home slots too, as the values of uninitialised variables, but it saves rdi or rsi, which System V
 * never does. */
static bool has_other_convention(const CodeImage *image, const Walk *walk) {
    enum { RSI = 6, RDI = 7 };
    if (!(walk->use.home_read & ~walk->use.home_written) || walk->use.takes_address) {
        return false;
    }
    FrameState frame;
    frame_at(image, walk->extent.end - 1, &frame);
    return !frame_saves(&frame, RSI) && !frame_saves(&frame, RDI);
}

static size_t record_walk(NeedsTable *table, const CodeImage *image, const Walk *walk) {
    NameVerdict verdict = names_verdict_at(image, walk->entry);
    OwnNeeds own = {.rva = walk->entry,
                    .first_tail_call = (uint32_t)table->tail_calls.count,
                    .tail_call_count = (uint32_t)walk->tail_calls.count};
    SymbolSignature signature = {0};
    bool typed = find_signature(table, image, walk->entry, &signature);
    own.fixed_arguments = typed && !signature.variadic;
    own.needs.stack_slots = slots_needed(image, walk, typed, signature);
    own.needs.must_jump = verdict.status == PROLOGUE_ENTRY_ONLY ? verdict.reason : walk->use.must_jump;
    if (!own.needs.must_jump && has_other_convention(image, walk)) {
        own.needs.must_jump = "it takes arguments by a calling convention other than Windows' own";
    }
    if (!own.needs.must_jump) {
        own.needs.must_jump = import_must_jump(table, image, walk);
    }
    for (size_t i = 0; i < walk->tail_calls.count; i++) {
        vector_push(&table->tail_calls, walk->tail_calls.items[i]);
    }
    vector_push(&table->functions, own);
    return *int_map_slot(&table->by_rva, walk->entry) = table->functions.count;
}

static OwnNeeds *own_needs(NeedsTable *table, const CodeImage *image, Walk *walk, uint32_t rva) {
    size_t number = int_map_get(&table->by_rva, rva);
    if (!number) {
        if (walk->entry != rva) {
            walk_function(walk, image, rva);
        }
        number = record_walk(table, image, walk);
    }
    return &table->functions.items[number - 1];
}

static const char *inherited_reason(NeedsTable *table, const CodeImage *image, const OwnNeeds *callee) {
    SymbolFunction symbol;
    if (symbol_function_at(image->module, callee->rva, &symbol) && symbol.name) {
        return arena_printf(&table->reasons, "it jumps to %s: %s", symbol.name, callee->needs.must_jump);
    }
    return arena_printf(&table->reasons, "it jumps to +0x%X: %s", callee->rva, callee->needs.must_jump);
}

CallNeeds needs_of(NeedsTable *table, const CodeImage *image, Walk *walk) {
    uint32_t entry = walk->entry, search = ++table->searches;
    OwnNeeds root = *own_needs(table, image, walk, entry);
    CallNeeds needs = root.needs;
    VECTOR(uint32_t) pending = {0};
    vector_push(&pending, entry);
    for (size_t visited = 0; pending.count && visited < MOST_TAIL_CALLEES;) {
        OwnNeeds *own = own_needs(table, image, walk, pending.items[--pending.count]);
        if (own->last_search == search) {
            continue;
        }
        own->last_search = search;
        visited++;
        /* A jump can pass a variadic function no more than the jumper itself was given. */
        bool bounded = root.fixed_arguments && own->needs.stack_slots == THUNK_MOST_SLOTS;
        needs.stack_slots = MAX(needs.stack_slots, bounded ? SLOTS_IF_UNKNOWN : own->needs.stack_slots);
        if (own->needs.must_jump && !needs.must_jump) {
            needs.must_jump = inherited_reason(table, image, own);
        }
        for (uint32_t i = 0; i < own->tail_call_count; i++) {
            vector_push(&pending, table->tail_calls.items[own->first_tail_call + i]);
        }
    }
    needs.stack_slots = MAX(needs.stack_slots, pending.count ? SLOTS_IF_UNKNOWN : 0);
    vector_free(&pending);
    if (needs.stack_slots > THUNK_MOST_SLOTS && !needs.must_jump) {
        needs.must_jump = "it uses more than 128 stack arguments, which is the most that a probe copies";
    }
    return needs;
}

void needs_free(NeedsTable *table) {
    int_map_free(&table->by_rva);
    int_map_free(&table->special_imports);
    vector_free(&table->functions);
    vector_free(&table->tail_calls);
    arena_free(&table->reasons);
    if (table->types) {
        type_table_free(table->types);
    }
}
