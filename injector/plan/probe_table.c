#include "injector/plan/probe_table.h"

#include "base/system.h"
#include "base/utf.h"
#include "injector/plan/hit_planning.h"

/* By default the probes share a budget of calls equally, within these bounds for each. */
enum { CALL_BUDGET = 1000000, FEWEST_CALLS = 100, MOST_CALLS = 100000, MOST_FOLDED_NAMES = 8 };

void probe_table_init(ProbeTable *table, Spool *spool, const RecordOptions *options) {
    bool is_unlimited = options->max_calls == 0 || options->observer.last_ns;
    *table = (ProbeTable){.spool = spool, .max_calls = is_unlimited ? INT64_MAX : options->max_calls};
    vector_push(&table->probes, (KnownProbe){.module = "", .function = ""}); /* CALIBRATION_PROBE */
}

void probe_table_free(ProbeTable *table) {
    for (size_t i = 0; i < table->probes.count; i++) {
        vector_free(&table->probes.items[i].requesters);
    }
    vector_free(&table->probes);
    str_map_free(&table->ids);
    str_map_free(&table->layout_ids);
    layouts_free(&table->layouts);
    arena_free(&table->arena);
}

uint32_t probe_table_count(ProbeTable *table) {
    lock_acquire(&table->lock);
    size_t count = table->probes.count;
    lock_release(&table->lock);
    return (uint32_t)count;
}

static SpoolProbeKind kind_of(const ProbePoint *point) {
    return !point                    ? PROBE_OF_CALLS
           : point->span.role        ? PROBE_OF_SPANS
           : !point->is_inlined_copy ? PROBE_OF_HITS
           : point->own_code_rva     ? PROBE_OF_OTHER_COPIES
                                     : PROBE_OF_INLINED_HITS;
}

static void describe(ProbeTable *table, const PlannedSite *site) {
    const ProbeTarget *target = &site->target;
    KnownProbe *known = &table->probes.items[site->probe];
    known->status = site->prologue.status;
    known->reason = site->prologue.reason ? arena_cstr(&table->arena, site->prologue.reason) : NULL;
    SpoolProbe probe = {.max_calls = site->max_calls,
                        .id = site->probe,
                        .rva = kind_of(target->point) == PROBE_OF_OTHER_COPIES ? target->point->own_code_rva
                                                                               : site->prologue.rva,
                        .kind = kind_of(target->point),
                        .is_hidden = !site->is_shown,
                        .status = site->prologue.status,
                        .inlined_sites = target->inlined_sites};
    Text folded = {0};
    for (size_t i = 0; i < MIN(target->other_name_count, MOST_FOLDED_NAMES); i++) {
        text_printf(&folded, "%s%s", i ? ", " : "", target->other_names[i]);
    }
    if (target->other_name_count > MOST_FOLDED_NAMES) {
        text_printf(&folded, " and %zu more", target->other_name_count - MOST_FOLDED_NAMES);
    }
    Text reason = {0};
    text_add(&reason, site->prologue.reason);
    if (folded.size) {
        text_printf(&reason, "%sfolded with %s, whose calls are counted too", reason.size ? "; " : "",
                    folded.data);
    }
    SPOOL_BLOCK(table->spool, SPOOL_PROBE, SPOOL_PART(probe),
                spool_string(site->module ? site->module->path : known->module),
                spool_string(known->function), spool_string(reason.data), spool_string(folded.data));
    text_free(&reason);
    text_free(&folded);
}

static uint32_t layout_id(ProbeTable *table, ByteSpan layout) {
    StrMapEntry *entry = str_map_slot(&table->layout_ids, (Str){(const char *)layout.data, layout.size});
    if (!entry->value) {
        entry->value = table->layout_ids.count;
        SpoolCounted counted = {(uint32_t)entry->value, (uint32_t)layout.size};
        SPOOL_BLOCK(table->spool, SPOOL_LAYOUT, SPOOL_PART(counted), layout);
        layouts_add(&table->layouts, counted.id, layout);
    }
    return (uint32_t)entry->value;
}

static void number_site(ProbeTable *table, PlannedSite *site, Text *key) {
    text_truncate(key, 0);
    utf8_lower(key, str_from(site->module->path));
    text_char(key, '!');
    text_add(key, site->target.name);
    /* All the places of a line, or of a function's inlined copies, are one probe. */
    uint32_t rva = site->target.point ? site->target.point->is_inlined_copy : site->prologue.rva;
    text_bytes(key, &rva, sizeof rva);
    text_char(key, site->is_shown ? '+' : '-');
    StrMapEntry *entry = str_map_slot(&table->ids, text_str(key));
    entry->value = entry->value ? entry->value : site->probe;
    if (!entry->value) {
        entry->value = table->probes.count;
        vector_push(&table->probes,
                    (KnownProbe){.module = arena_cstr(&table->arena, site->module->name),
                                 .function = arena_cstr(&table->arena, site->target.name),
                                 .is_shown = site->is_shown,
                                 .place = site->target.point
                                              ? hit_place(site->module, &site->target)
                                              : requested_place(site->module->name, site->prologue.rva)});
    }
    site->probe = (uint32_t)entry->value;
    for (PlannedAction *action = site->actions.items; action < site->actions.items + site->actions.count;
         action++) {
        action->layout_id = action->layout.size ? layout_id(table, action->layout) : 0;
    }
}

static uint64_t default_limit(const ProbeTable *table, const Planning *planning) {
    size_t count = table->keeping_count + 1;
    for (size_t i = 0; i < planning->sites.count; i++) {
        count += !planning->sites.items[i]->prologue.thunk.only_counts;
    }
    return MAX(MIN(CALL_BUDGET / count, MOST_CALLS), FEWEST_CALLS);
}

bool probe_table_add(ProbeTable *table, Planning *planning, Error *error) {
    lock_acquire(&table->lock);
    size_t count = table->probes.count + planning->sites.count;
    uint64_t limit =
        table->max_calls == MAX_CALLS_NOT_GIVEN ? default_limit(table, planning) : table->max_calls;
    bool fits =
        count < RING_MOST_PROBES ||
        error_usage(error,
                    "the probes match %zu functions, and a recording can hold %d. Narrow the wildcards.",
                    count, RING_MOST_PROBES - 1);
    Text key = {0};
    for (size_t i = 0; fits && i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        number_site(table, site, &key);
        KnownProbe *known = &table->probes.items[site->probe];
        bool starts_keeping = !known->max_calls && !site->prologue.thunk.only_counts;
        if (starts_keeping) {
            known->max_calls = limit;
            table->keeping_count++;
        }
        site->max_calls = known->max_calls;
        if (!known->was_installed || (starts_keeping && site->prologue.status != PROLOGUE_REFUSED)) {
            describe(table, site);
        }
    }
    text_free(&key);
    lock_release(&table->lock);
    return fits;
}

void probe_table_settle(ProbeTable *table, const PlannedSite *site) {
    lock_acquire(&table->lock);
    KnownProbe *known = &table->probes.items[site->probe];
    if (site->prologue.status != PROLOGUE_REFUSED) {
        if (site->target.point && !known->was_installed) {
            describe(table, site); /* another of its places may have been refused just now */
        }
        known->was_installed = true;
        for (size_t i = 0; i < site->requesters.count; i++) {
            if (!requesters_have(&known->requesters, site->requesters.items[i])) {
                vector_push(&known->requesters, site->requesters.items[i]);
            }
        }
    } else if (!known->was_installed) {
        describe(table, site);
        if (site->hit_plan) {
            spool_note(table->spool, "calls", "Hits of %s!%s are missing: %s.", known->module,
                       known->function, site->prologue.reason);
        }
    } else if (site->is_shown) {
        spool_note(
            table->spool, "calls",
            "%s!%s was not probed in one of the processes, loads or changes, so calls are missing: %s.",
            known->module, known->function, site->prologue.reason);
    }
    lock_release(&table->lock);
}

/* INT64_MAX if none of the user's probes wants it. */
static int64_t wanted_since(const KnownProbe *known, const RequestedProbes *requested_probes) {
    int64_t since_ns = INT64_MAX;
    for (size_t i = 0; i < known->requesters.count; i++) {
        const RequestedProbe *requested = &requested_probes->list.items[known->requesters.items[i]];
        if (!requested_is_hook(requested) && requested_wants(requested, known->place)) {
            since_ns = MIN(since_ns, requested->since_ns);
        }
    }
    return since_ns;
}

void probe_table_note_activity(ProbeTable *table, const RequestedProbes *requested_probes, int64_t begin_ns) {
    int64_t now_ns = system_now_ns();
    for (uint32_t id = 0; id < table->probes.count; id++) {
        KnownProbe *known = &table->probes.items[id];
        int64_t since_ns = wanted_since(known, requested_probes);
        if (known->is_active == (since_ns != INT64_MAX)) {
            continue;
        }
        if (known->is_active && begin_ns) {
            known->active_ns += now_ns - MAX(known->changed_ns, begin_ns);
        }
        known->is_active = !known->is_active;
        known->changed_ns = known->is_active ? MAX(since_ns, known->changed_ns) : now_ns;
        SpoolActivity activity = {known->changed_ns, id, known->is_active};
        SPOOL_BLOCK(table->spool, SPOOL_ACTIVITY, SPOOL_PART(activity));
    }
}

void probe_table_add_unmatched(ProbeTable *table, const RequestedProbe *requested, const char *reason) {
    Text module = {0};
    utf8_lower(&module, requested->spec->module);
    lock_acquire(&table->lock);
    PlannedSite site = {.is_shown = true, .probe = (uint32_t)table->probes.count};
    site_refuse(&site, reason);
    vector_push(&table->probes,
                (KnownProbe){.module = arena_str(&table->arena, text_str(&module)),
                             .function = arena_str(&table->arena, requested->spec->function)});
    describe(table, &site);
    lock_release(&table->lock);
    text_free(&module);
}
