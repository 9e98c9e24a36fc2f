#include "report/analysis/why/whereabouts.h"

#include "base/path.h"
#include "report/analysis/stacks/blame.h"
#include "symbols/interpreter/find.h"
#include "trace/store/interpreted.h"

static const struct {
    Doing doing;
    const char *names;
} functions_by_doing[] = {
    {DOING_EXCEPTION, "_CxxThrowException __cxa_throw __cxa_rethrow __cxa_*_catch __cxa_*_exception "
                      "std::__throw_* std::_X*_* _Unwind_R* RtlRestoreContext RtlRaiseException "
                      "RaiseException RtlDispatchException RtlUnwind* KiUserExceptionDispatch*"},
    {DOING_FILE, "??CreateFile ??OpenFile ??ReadFile ??WriteFile ??FlushBuffersFile CreateFile? ReadFile "
                 "WriteFile fopen* _wfopen* _fsopen fclose fflush _close _open _read _write CloseHandle "
                 "??Close ??*InformationFile GetFileType GetFileInformation* SetFilePointer* "
                 "GetFileAttributes* ??Query*AttributesFile _stat* _wstat* _access _waccess"},
    {DOING_PATTERN,
     "std::*basic_regex<*>::*basic_regex* std::*basic_regex<*>::_M_compile std::basic_regex<*>::_Reset* "
     "std::__detail::_Compiler<*"},
    {DOING_ALLOCATION,
     "Rtl*AllocateHeap* Rtl*FreeHeap* HeapAlloc HeapFree malloc calloc realloc free _strdup "
     "_malloc_base _free_base operator?new* operator?delete* VirtualAlloc* VirtualFree*"},
    {DOING_LOCK, "*EnterCriticalSection* RtlpWait*CriticalSection *AcquireSRWLock* _Mtx_lock "
                 "pthread_mutex_lock pthread_rwlock_??lock pthread_spin_lock __gthr_win32_*mutex_lock "
                 "std::atomic_flag::test_and_set"},
    {DOING_SLEEP, "Sleep SleepEx ??DelayExecution nanosleep"},
};

/* A lock that the program wrote itself is known only by its name. */
static const char spin_locks[] = "lock *::lock *spin_lock *spinlock *spin*acquire acquire*lock lock_acquire";

/* These only take or release a lock for their callers. */
static const char lock_wrappers[] =
    "*guard::*guard *lock::*lock *locker::*locker lock unlock *mutex_lock *mutex_unlock "
    "*mutex::*lock";

static bool any_matches(const char *name, const char *patterns, bool (*matches)(Str pattern, Str text)) {
    for (Str rest = str_from(patterns); name && rest.size;) {
        if (matches(str_next(&rest, ' '), str_from(name))) {
            return true;
        }
    }
    return false;
}

bool name_is_among(const char *name, const char *patterns) {
    return any_matches(name, patterns, wildcard_match);
}

bool name_is_like(const char *name, const char *patterns) {
    return any_matches(name, patterns, wildcard_match_nocase);
}

static Doing doing_of(Locator *locator, const CatalogFunction *function) {
    uint64_t *known = int_map_slot(&locator->functions, function->index);
    for (size_t i = 0; !*known && i < COUNT_OF(functions_by_doing); i++) {
        *known =
            name_is_among(function->name, functions_by_doing[i].names) ? functions_by_doing[i].doing + 1u : 0;
    }
    *known = MAX(*known, DOING_OTHER + 1u);
    return (Doing)(*known - 1);
}

bool frame_is_interpreted(const CatalogFrame *frame) {
    return frame->module && strcmp(frame->module->symbols, TRACE_INTERPRETED_SYMBOLS) == 0;
}

bool stack_has_function(const CatalogStack *stack, const CatalogFunction *function) {
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        if (stack->frames[depth]->function == function) {
            return true;
        }
    }
    return false;
}

const CatalogFrame *stack_call_site(const CatalogStack *stack, const char *probed) {
    for (uint32_t depth = stack->depth - 1; depth-- > 0;) {
        if (catalog_function_is(stack->frames[depth]->function, probed)) {
            return stack->frames[depth + 1];
        }
    }
    return NULL;
}

static void find_libraries(Locator *locator) {
    locator->knows_interpreters = true;
    if (!trace_select_integer(locator->scope->trace, "SELECT count(*) FROM t_module WHERE symbols = %Q",
                              TRACE_INTERPRETED_SYMBOLS)) {
        return;
    }
    vector_push(&locator->libraries, "<frozen *");
    vector_push(&locator->libraries, "*\\site-packages\\*");
    for (Cursor row = trace_select(locator->scope->trace, "SELECT path FROM t_module WHERE path NOT NULL");
         cursor_next(&row);) {
        if (interpreter_is_module(cursor_text(&row, 0))) {
            Str path = cursor_str(&row, 0);
            path.size -= path_name(path).size;
            vector_push(&locator->libraries, arena_printf(&locator->arena, "%.*sLib\\*", STR_ARG(path)));
        }
    }
}

/* An interpreter that runs scripts, and the library that came with it, are not the scripts' author's. */
static bool is_authors(Locator *locator, const CatalogFrame *frame) {
    if (!locator->knows_interpreters) {
        find_libraries(locator);
    }
    if (frame_is_interpreted(frame)) {
        return !wildcard_match_any(frame->file, locator->libraries.items, locator->libraries.count);
    }
    return frame_is_own(frame) &&
           !(locator->libraries.count && frame->module && interpreter_owns_module(frame->module->name));
}

/* The unwinder calls back into the program, so a throw is blamed on what lies outside all of it. */
static uint32_t depth_of_throw(Locator *locator, const CatalogStack *stack) {
    uint32_t found = 0;
    for (uint32_t depth = 0; depth + 1 < stack->depth; depth++) {
        found = doing_of(locator, stack->frames[depth]->function) == DOING_EXCEPTION ? depth + 1 : found;
    }
    return found;
}

static void place_at(Locator *locator, Whereabouts *at, uint32_t own) {
    at->place = (Place){.frame = at->stack->frames[own]};
    for (uint32_t depth = own + 1; depth < at->stack->depth && !at->place.caller; depth++) {
        const CatalogFrame *frame = at->stack->frames[depth];
        bool is_caller = is_authors(locator, frame) && frame->function != at->place.frame->function;
        at->place.caller = is_caller ? frame->function : NULL;
    }
}

static void read_stack(Locator *locator, Whereabouts *at) {
    const CatalogStack *stack = at->stack;
    uint32_t own = depth_of_throw(locator, stack), host = own;
    while (host < stack->depth &&
           (stack->frames[host]->inlined || !is_authors(locator, stack->frames[host]))) {
        host++;
    }
    at->is_authors = host < stack->depth;
    host = at->is_authors ? host : blamed_from(stack, own);
    /* Code that was inlined from a header is a helper of many functions, and says less than they do. */
    Str file = str_from(stack->frames[host]->file);
    while (own < host && !(is_authors(locator, stack->frames[own]) &&
                           str_equal(file, str_from(stack->frames[own]->file)))) {
        own++;
    }
    place_at(locator, at, own);
    at->host = stack->frames[host]->function;
    at->is_in_library = !is_authors(locator, stack->frames[0]);
    at->doing = name_is_like(at->place.frame->function->name, spin_locks) ? DOING_LOCK : DOING_OTHER;
    for (uint32_t depth = 0; depth < own + !at->is_authors; depth++) {
        const CatalogFrame *frame = stack->frames[depth];
        Doing doing = doing_of(locator, frame->function);
        at->doing = MAX(at->doing, doing);
        bool is_callee =
            depth < own && frame->function->name && !frame->inlined && !is_authors(locator, frame);
        at->inside = is_callee ? frame->function : at->inside;
    }
    bool is_locking =
        at->inside && name_is_like(at->inside->name, "*lock* *critical* *mutex* *semaphore* *wait*");
    for (uint32_t depth = own; is_locking && depth + 1 < stack->depth &&
                               name_is_like(stack->frames[depth]->function->name, lock_wrappers) &&
                               is_authors(locator, stack->frames[depth + 1]);
         depth++) {
        place_at(locator, at, depth + 1);
    }
}

const Whereabouts *locate(Locator *locator, const CatalogStack *stack) {
    uint64_t *known = int_map_slot(&locator->stacks, stack->index);
    if (!*known) {
        Whereabouts *at = ARENA_NEW(&locator->arena, Whereabouts);
        at->stack = stack;
        if (stack->id) {
            read_stack(locator, at);
        }
        *known = (uintptr_t)at;
    }
    return (const Whereabouts *)(uintptr_t)*known;
}

static Whereabouts *inlined_work(const IntMapEntry *entry) {
    Whereabouts *at = entry->used ? (Whereabouts *)(uintptr_t)entry->value : NULL;
    return at && at->is_authors && at->place.frame->inlined && at->doing == DOING_OTHER ? at : NULL;
}

void locator_pass_over_helpers(Locator *locator) {
    enum { SEVERAL = 1 };
    IntMap hosts = {0}; /* of each inlined function */
    for (size_t i = 0; i < locator->stacks.capacity; i++) {
        const Whereabouts *at = inlined_work(&locator->stacks.entries[i]);
        if (at) {
            uint64_t *host = int_map_slot(&hosts, at->place.frame->function->index);
            *host = !*host || *host == (uintptr_t)at->host ? (uintptr_t)at->host : SEVERAL;
        }
    }
    for (size_t i = 0; i < locator->stacks.capacity; i++) {
        Whereabouts *at = inlined_work(&locator->stacks.entries[i]);
        for (uint32_t depth = 0; at && depth + 1 < at->stack->depth; depth++) {
            const CatalogFrame *frame = at->stack->frames[depth];
            if (frame == at->place.frame && frame->inlined &&
                int_map_get(&hosts, frame->function->index) == SEVERAL &&
                is_authors(locator, at->stack->frames[depth + 1])) {
                at->inside = at->inside ? at->inside : frame->function;
                place_at(locator, at, depth + 1);
            }
        }
    }
    int_map_free(&hosts);
}

void locator_free(Locator *locator) {
    int_map_free(&locator->stacks);
    int_map_free(&locator->functions);
    vector_free(&locator->libraries);
    arena_free(&locator->arena);
}
