#include "sampling/kernel/counters.h"

#include "base/byte_reader.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/utf.h"
#include "sampling/kernel/advice.h"
#include "trace/store/counter_aliases.h"

/* Before Windows 10 1903 the number cannot be asked for, and four always fit. */
enum { ASSUMED_COUNTERS = 4, MOST_OWNERS = 64, SOURCE_HEADER_SIZE = 24, LONGEST_SOURCE_LIST = 1 << 20 };
/* Each gives some thousands of samples a second on a busy core. */
enum { RARE_EVENT_INTERVAL = 16384, COMMON_EVENT_INTERVAL = 1 << 20 };

/* A chain of PROFILE_SOURCE_INFO, followed by a wide NUL. */
static void read_sources(ByteSpan list, Arena *arena, ProfileSources *sources) {
    ProfileSource *items = ARENA_ARRAY(arena, ProfileSource, list.size / SOURCE_HEADER_SIZE + 1);
    Text name = {0};
    for (uint64_t offset = 0; offset + SOURCE_HEADER_SIZE < list.size;) {
        ByteReader reader = br_at(list, offset);
        uint32_t next = br_u32(&reader);
        ProfileSource source = {0};
        source.id = br_u32(&reader);
        source.least_interval = br_u32(&reader);
        source.most_interval = br_u32(&reader);
        text_truncate(&name, 0);
        utf8_from_wide(&name, (const wchar_t *)(list.data + offset + SOURCE_HEADER_SIZE));
        source.name = arena_str(arena, text_str(&name));
        if (source.id != ETW_TIMER_SOURCE) {
            items[sources->count++] = source;
        }
        offset += next < SOURCE_HEADER_SIZE ? list.size : next;
    }
    sources->items = items;
    text_free(&name);
}

/* Windows 11 tells which counters other software holds. */
static uint32_t count_taken(const EtwApi *api) {
    struct {
        uint32_t cpu, count;
        struct {
            uint32_t kind, source, tag; /* kind 0: free */
        } owners[MOST_OWNERS];
    } status = {0};
    ULONG size = 0;
    uint32_t taken = 0;
    if (api->query(0, ETW_COUNTER_OWNERS, &status, sizeof status, &size) == ERROR_SUCCESS) {
        for (uint32_t i = 0; i < MIN(status.count, MOST_OWNERS); i++) {
            taken += status.owners[i].kind != 0;
        }
    }
    return taken;
}

bool etw_list_sources(const EtwApi *api, Arena *arena, ProfileSources *sources, Error *error) {
    *sources = (ProfileSources){0};
    ULONG size = 0, result = api->query(0, ETW_SOURCE_LIST, NULL, 0, &size);
    if (size > 0 && size <= LONGEST_SOURCE_LIST) {
        uint8_t *list = ARENA_ARRAY(arena, uint8_t, size + 2 * sizeof(wchar_t));
        ULONG filled = 0;
        result = api->query(0, ETW_SOURCE_LIST, list, size, &filled);
        read_sources(span_of(list, result == ERROR_SUCCESS ? size : 0), arena, sources);
    }
    if (!etw_check(error, "list the CPU's counters", result)) {
        return false;
    }
    uint32_t counters = 0;
    if (api->query(0, ETW_COUNTER_COUNT, &counters, sizeof counters, &size) != ERROR_SUCCESS) {
        counters = ASSUMED_COUNTERS;
    }
    if (sources->count == 0 || counters == 0) {
        return error_set(error, "Windows offers no hardware counters on this machine. A virtual machine has "
                                "them only if its host passes them on.");
    }
    uint32_t taken = count_taken(api);
    sources->free_counters = counters - MIN(taken, counters);
    return sources->free_counters > 0 ||
           error_set(error, "Other software holds all the CPU's counters. Close other profilers; "
                            "`wpr -pmcsessions` lists those that use ETW.");
}

bool etw_counters_parse(const char *list, Arena *arena, EtwCounters *counters, Error *error) {
    *counters = (EtwCounters){0};
    for (Str rest = str_from(list); rest.size > 0;) {
        Str item = str_trim(str_next(&rest, ',')), interval_text = item, name = str_next(&interval_text, ':');
        uint64_t interval = 0;
        if (name.size == 0 || (name.size < item.size && (!parse_u64(interval_text, &interval) ||
                                                         interval == 0 || interval > UINT32_MAX))) {
            return error_usage(error, "--pmc `%.*s` is not NAME[:INTERVAL], such as llc-misses:10000",
                               STR_ARG(item));
        }
        if (counters->count == ETW_MOST_COUNTERS) {
            return error_usage(error, "--pmc takes %d counters at most; leave some out", ETW_MOST_COUNTERS);
        }
        if (str_equal_nocase(name, STR("lbr"))) {
            counters->branch_records = true;
            name = str_from(counter_alias(COUNTER_BRANCHES));
        }
        counters->items[counters->count++] = (EtwCounter){arena_str(arena, name), 0, (uint32_t)interval};
    }
    return true;
}

static const ProfileSource *source_called(const ProfileSources *sources, Str name) {
    uint64_t id;
    bool is_id = parse_u64(name, &id);
    for (const ProfileSource *source = sources->items; source < sources->items + sources->count; source++) {
        if (is_id ? id == source->id : str_equal_nocase(name, str_from(source->name))) {
            return source;
        }
    }
    return NULL;
}

static const ProfileSource *find_source(const ProfileSources *sources, Str name, Error *error) {
    const ProfileSource *found = source_called(sources, name);
    CounterKind kind = counter_kind(name);
    if (kind != COUNTER_OTHER && str_equal_nocase(name, str_from(counter_alias(kind)))) {
        for (const char *const *known = counter_source_names(kind); *known && !found; known++) {
            found = source_called(sources, str_from(*known));
        }
    }
    if (found) {
        return found;
    }
    Suggestions nearest = suggest_for(name);
    for (const ProfileSource *source = sources->items; source < sources->items + sources->count; source++) {
        CounterKind source_kind = counter_kind(str_from(source->name));
        suggest_offer(&nearest, str_from(source->name));
        if (source_kind != COUNTER_OTHER) {
            suggest_offer(&nearest, str_from(counter_alias(source_kind)));
        }
    }
    error_usage(error, "this CPU has no counter `%.*s`%s\n`sonde doctor` lists those it has.", STR_ARG(name),
                suggest_phrase(&nearest));
    return NULL;
}

static bool named_without_interval(const EtwCounters *counters, CounterKind kind) {
    for (size_t i = 0; i < counters->count; i++) {
        if (counter_kind(str_from(counters->items[i].name)) == kind && counters->items[i].interval == 0) {
            return true;
        }
    }
    return false;
}

static bool choose_interval(EtwCounter *counter, const ProfileSource *source, bool wants_cpi, Error *error) {
    CounterKind kind = counter_kind(str_from(source->name));
    if (counter->interval == 0 && wants_cpi && (kind == COUNTER_CYCLES || kind == COUNTER_INSTRUCTIONS)) {
        return true;
    }
    if (counter->interval == 0) {
        uint32_t usual = kind == COUNTER_LLC_MISSES || kind == COUNTER_BRANCH_MISSES ? RARE_EVENT_INTERVAL
                                                                                     : COMMON_EVENT_INTERVAL;
        counter->interval = MIN(MAX(usual, source->least_interval), source->most_interval);
    }
    return (counter->interval >= source->least_interval && counter->interval <= source->most_interval) ||
           error_usage(error, "--pmc %s takes an interval from %u to %u, not %u", source->name,
                       source->least_interval, source->most_interval, counter->interval);
}

bool etw_counters_resolve(const ProfileSources *sources, EtwCounters *counters, Error *error) {
    const ProfileSource *found[ETW_MOST_COUNTERS];
    for (size_t i = 0; i < counters->count; i++) {
        found[i] = find_source(sources, str_from(counters->items[i].name), error);
        if (!found[i]) {
            return false;
        }
        counters->items[i].name = found[i]->name;
        counters->items[i].source = found[i]->id;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (found[earlier] == found[i]) {
                return error_usage(error, "--pmc names %s twice (lbr uses `branches`); leave one out",
                                   found[i]->name);
            }
        }
    }
    if (counters->count > sources->free_counters) {
        return error_usage(
            error, "--pmc asks for %zu counters and this CPU has %u free; record the rest in a second run",
            counters->count, sources->free_counters);
    }
    bool wants_cpi = named_without_interval(counters, COUNTER_CYCLES) &&
                     named_without_interval(counters, COUNTER_INSTRUCTIONS);
    for (size_t i = 0; i < counters->count; i++) {
        if (!choose_interval(&counters->items[i], found[i], wants_cpi, error)) {
            return false;
        }
    }
    return true;
}
