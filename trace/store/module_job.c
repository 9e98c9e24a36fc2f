#include "trace/store/module_job.h"

#include "base/console.h"
#include "symbols/compiled.h"

static const char *kept_string(StrMap *strings, const char *text) {
    return text && *text ? str_map_slot(strings, str_from(text))->key.data : NULL;
}

void module_job_function_key(Text *key, Str name, Str parameters) {
    text_truncate(key, 0);
    text_append(key, name);
    text_char(key, '\0');
    text_append(key, parameters);
}

/* The state of one module's look-up. */
typedef struct {
    ModuleJob *job;
    SymbolModule *module;
    TypeTable *types;
    IntMap places; /* by the address of a frame's name, which the module keeps apart for each function */
    Text key;
} Lookup;

static size_t place_of_function(Lookup *lookup, uint32_t rva, const SymbolFrame *frame) {
    if (!frame->function || !*frame->function) {
        return 0;
    }
    uint64_t *place = int_map_slot(&lookup->places, (uintptr_t)frame->function);
    if (!*place) {
        ModuleJob *job = lookup->job;
        module_job_function_key(&lookup->key, str_from(frame->function), STR(""));
        bool is_overloaded = symbol_frame_parameters(lookup->module, lookup->types, rva, frame, &lookup->key);
        StrMapEntry *entry = str_map_slot(&job->function_places, text_str(&lookup->key));
        if (!entry->value) {
            const char *name = entry->key.data;
            vector_push(&job->functions, (JobFunction){name, name + strlen(name) + 1, is_overloaded, 0});
            entry->value = job->functions.count;
        }
        *place = entry->value;
    }
    return (size_t)*place;
}

static void look_up_address(Lookup *lookup, JobAddress *address) {
    ModuleJob *job = lookup->job;
    SymbolFrame frames[SYMBOL_MOST_FRAMES];
    size_t count =
        job->has_pdb || !address->has_name ? symbol_frames_at(lookup->module, address->rva, frames) : 0;
    address->first_frame = (uint32_t)job->frames.count;
    address->frame_count =
        count && (frames[count - 1].function || frames[count - 1].file) ? (uint32_t)count : 0;
    job->has_go |= symbol_is_go(lookup->module, address->rva);
    job->has_names |= address->has_name || address->frame_count;
    for (size_t depth = 0; depth < address->frame_count; depth++) {
        vector_push(&job->frames,
                    (JobFrame){place_of_function(lookup, address->rva, &frames[depth]),
                               kept_string(&job->files, frames[depth].file), frames[depth].line});
    }
    SymbolFunction unnamed;
    if (count && !frames[count - 1].function && symbol_function_at(lookup->module, address->rva, &unnamed)) {
        address->entry_rva = unnamed.entry_rva;
    }
}

/* The module cannot tell of overloads that exist only inlined, but they show here. */
static void mark_overloads(ModuleJob *job) {
    StrMap firsts = {0}; /* from a name to the first function of it whose parameters are known */
    for (JobFunction *function = job->functions.items; function < job->functions.items + job->functions.count;
         function++) {
        uint64_t *first =
            *function->parameters ? &str_map_slot(&firsts, str_from(function->name))->value : NULL;
        if (first && *first) {
            function->is_overloaded = ((JobFunction *)*first)->is_overloaded = true;
        } else if (first) {
            *first = (uintptr_t)function;
        }
    }
    str_map_free(&firsts);
}

void module_job_look_up(ModuleJob *job, SymbolSearch *search) {
    console_progress("reading symbols for %s", job->identity.path);
    Lookup lookup = {
        .job = job, .module = symbol_module_find(search, &job->identity), .types = type_table_new()};
    job->has_pdb = symbol_module_has_pdb(lookup.module);
    job->has_symbol_table = symbol_module_has_symbol_table(lookup.module);
    for (size_t i = 0; i < job->addresses.count; i++) {
        look_up_address(&lookup, &job->addresses.items[i]);
    }
    object_names_look_up(&job->objects, lookup.module, lookup.types);
    if (job->functions.count) {
        mark_overloads(job);
    }
    text_append(&job->problem, str_from(symbol_module_problem(lookup.module)));
    text_free(&lookup.key);
    int_map_free(&lookup.places);
    type_table_free(lookup.types);
    symbol_module_close(lookup.module);
}

void module_job_free(ModuleJob *job) {
    vector_free(&job->addresses);
    object_names_free(&job->objects);
    vector_free(&job->frames);
    vector_free(&job->functions);
    str_map_free(&job->function_places);
    str_map_free(&job->files);
    text_free(&job->problem);
}
