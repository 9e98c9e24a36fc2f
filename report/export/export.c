/* What the writers of the formats share. */
#include "report/export/export.h"

#include "base/path.h"
#include "base/units.h"
#include "report/views/grouping.h"
#include "report/wording/scope_words.h"
#include "report/wording/warnings.h"
#include "report/wording/weight_words.h"

static void pass_on(Export *export, size_t kept) {
    Text *out = &export->out;
    if (!export->sink) {
        return;
    }
    Str ready = str_slice(text_str(out), 0, out->size - kept);
    export->sink(export->sink_context, ready);
    export->size += ready.size;
    if (kept) {
        out->data[0] = out->data[ready.size];
    }
    text_truncate(out, kept);
}

void export_flush(Export *export) {
    enum { PIECE = 256 << 10 };
    if (export->out.size >= PIECE) {
        pass_on(export, 1);
    }
}

void export_flush_all(Export *export) {
    pass_on(export, 0);
}

bool export_is_of_sums(const Export *export) {
    return export->measure == PROFILE_COUNTER || export->measure == PROFILE_VALUES;
}

bool export_divides_by_program(const Export *export, const Profile *profile) {
    const ProfileEntry *entries = profile->entries.items;
    for (size_t i = 1; !export->keys.count && i < profile->entries.count; i++) {
        if (strcmp(entries[i].thread->process->name, entries[0].thread->process->name) != 0) {
            return true;
        }
    }
    return false;
}

const CatalogStack *export_stack(Export *export, const ProfileEvent *event) {
    const CatalogStack *stack = catalog_stack(export->scope->catalog, event->stack_id);
    return regroup_stack(export->regrouping, stack, stack->depth,
                         catalog_thread(export->scope->catalog, event->thread_id), event->cpu);
}

void export_count(Export *export, int64_t count, const char *what, int64_t ns) {
    if (!count) {
        return;
    }
    text_printf(&export->holds, "%s%s %s%s", export->holds.size ? ", " : "",
                format_count((uint64_t)count).text, what, count == 1 ? "" : "s");
    if (ns) {
        text_printf(&export->holds, " (%s)", format_duration(ns).text);
    }
}

const char *export_title(const Export *export, Arena *arena) {
    Text title = {0};
    text_append(&title, path_name(str_from(trace_path(export->scope->trace))));
    scope_describe(export->scope, &title);
    const char *kept = arena_str(arena, text_str(&title));
    text_free(&title);
    return kept;
}

Profile export_measure(Export *export) {
    Profile profile = profile_load_in_detail(export->scope, export->measure, export->counter,
                                             MAX(group_keys_detail(&export->keys), DETAIL_THREAD));
    if (profile.idle_weight && !export->idle) {
        table_warn(export->remarks, "%s of waits by idle threads are left out; --idle includes them.",
                   format_duration(profile.idle_weight).text);
        profile_drop_idle(&profile);
    }
    warn_about_source(export->remarks, export->scope, profile_source(export->measure));
    warn_about_stacks(export->remarks, &profile);
    warn_about_cpus(export->remarks, &export->keys, &profile);
    regroup_profile(export->regrouping, &profile);
    if (export->measure != PROFILE_VALUES) {
        export_count(export, profile.count, export->measure == PROFILE_WAITS ? "wait" : "sample",
                     export->measure == PROFILE_COUNTER ? 0 : profile.weight);
    } else if (profile.count) {
        text_add(&export->holds, format_weight(profile.unit, profile.weight).text);
    }
    return profile;
}

void export_warn_about_sources(Export *export) {
    static const char *const optional[] = {"waits", "calls", "events", "file_io", "disk_io", "exceptions"};
    warn_about_source(export->remarks, export->scope, "samples");
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (trace_has_source(export->scope->trace, optional[i])) {
            warn_about_source(export->remarks, export->scope, optional[i]);
        }
    }
    Profile cpu = profile_load_in_detail(export->scope, PROFILE_CPU, NULL, group_keys_detail(&export->keys));
    warn_about_cpus(export->remarks, &export->keys, &cpu);
    warn_about_stacks(export->remarks, &cpu);
    profile_free(&cpu);
}
