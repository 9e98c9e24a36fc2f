#include "injector/plan/probe_table.h"

#include "base/utf.h"

/* By default the probes share a budget of calls equally, within these bounds for each. */
enum { CALL_BUDGET = 1000000, FEWEST_CALLS = 100, MOST_CALLS = 100000, MOST_FOLDED_NAMES = 8 };

void probe_table_init(ProbeTable *table, Spool *spool, const RecordOptions *options) {
    bool is_unlimited = options->max_calls == 0 || options->observer.last_ns;
    *table = (ProbeTable){.spool = spool, .max_calls = is_unlimited ? INT64_MAX : options->max_calls};
    vector_push(&table->probes, (KnownProbe){"", "", 0, false}); /* CALIBRATION_PROBE */
}

void probe_table_free(ProbeTable *table) {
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

static void describe(ProbeTable *table, const PlannedSite *site) {
    const ProbeTarget *target = &site->target;
    const KnownProbe *known = &table->probes.items[site->probe];
    SpoolProbe probe = {.max_calls = site->max_calls,
                        .id = site->probe,
                        .rva = site->prologue.rva,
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

static void number_site(ProbeTable *table, PlannedSite *site, uint64_t max_calls, Text *key) {
    text_truncate(key, 0);
    utf8_lower(key, str_from(site->module->path));
    text_char(key, '!');
    text_add(key, site->target.name);
    text_bytes(key, &site->prologue.rva, sizeof site->prologue.rva);
    StrMapEntry *entry = str_map_slot(&table->ids, text_str(key));
    if (!entry->value) {
        entry->value = table->probes.count;
        vector_push(&table->probes,
                    (KnownProbe){arena_cstr(&table->arena, site->module->name),
                                 arena_cstr(&table->arena, site->target.name), max_calls, false});
    }
    site->probe = (uint32_t)entry->value;
    site->max_calls = table->probes.items[site->probe].max_calls;
    for (PlannedAction *action = site->actions.items; action < site->actions.items + site->actions.count;
         action++) {
        action->layout_id = action->layout.size ? layout_id(table, action->layout) : 0;
    }
}

bool probe_table_add(ProbeTable *table, Planning *planning, Error *error) {
    lock_acquire(&table->lock);
    size_t count = table->probes.count + planning->sites.count;
    uint64_t share = MAX(MIN(CALL_BUDGET / count, MOST_CALLS), FEWEST_CALLS);
    bool fits =
        count < RING_MOST_PROBES ||
        error_usage(error,
                    "the probes match %zu functions, and a recording can hold %d. Narrow the wildcards.",
                    count, RING_MOST_PROBES - 1);
    Text key = {0};
    for (size_t i = 0; fits && i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        number_site(table, site, table->max_calls == MAX_CALLS_NOT_GIVEN ? share : table->max_calls, &key);
        if (!table->probes.items[site->probe].was_installed) {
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
        known->was_installed = true;
    } else if (!known->was_installed) {
        describe(table, site);
    } else if (site->is_shown) {
        spool_note(table->spool, "calls",
                   "%s!%s was not probed in one of the processes or loads, so calls are missing: %s.",
                   known->module, known->function, site->prologue.reason);
    }
    lock_release(&table->lock);
}

void probe_table_add_unmatched(ProbeTable *table, const RequestedProbe *requested, const char *reason) {
    Text module = {0};
    utf8_lower(&module, requested->spec->module);
    lock_acquire(&table->lock);
    PlannedSite site = {.is_shown = true, .probe = (uint32_t)table->probes.count};
    site_refuse(&site, reason);
    vector_push(&table->probes, (KnownProbe){arena_str(&table->arena, text_str(&module)),
                                             arena_str(&table->arena, requested->spec->function), 0, false});
    describe(table, &site);
    lock_release(&table->lock);
    text_free(&module);
}
