/* Modules, one row for each build, and where they and run-time methods were loaded. */
#include "base/utf.h"
#include "trace/store/writer_state.h"

static bool equal_if_known(uint32_t a, uint32_t b) {
    return !a || !b || a == b;
}

static bool may_be_same_build(const ModuleIdentity *a, const ModuleIdentity *b) {
    return equal_if_known(a->size, b->size) && equal_if_known(a->timestamp, b->timestamp) &&
           equal_if_known(a->checksum, b->checksum) &&
           (!a->pdb_path || !b->pdb_path ||
            (a->pdb_age == b->pdb_age && !memcmp(a->pdb_guid, b->pdb_guid, sizeof a->pdb_guid)));
}

static void fill_identity(TraceWriter *writer, ModuleIdentity *known, const ModuleIdentity *given) {
    known->path = known->path ? known->path : writer_keep(writer, given->path);
    known->version = known->version ? known->version : writer_keep(writer, given->version);
    known->size = known->size ? known->size : given->size;
    known->timestamp = known->timestamp ? known->timestamp : given->timestamp;
    known->checksum = known->checksum ? known->checksum : given->checksum;
    if (!known->pdb_path && given->pdb_path) {
        known->pdb_path = writer_keep(writer, given->pdb_path);
        memcpy(known->pdb_guid, given->pdb_guid, sizeof known->pdb_guid);
        known->pdb_age = given->pdb_age;
    }
}

/* `symbols` is NULL for an image, whose names are looked up at the end. */
static TraceId find_module(TraceWriter *writer, const ModuleIdentity *identity, const char *symbols) {
    text_truncate(&writer->scratch, 0);
    text_add(&writer->scratch, symbols ? symbols : "image");
    utf8_lower(&writer->scratch, str_from(identity->path));
    StrMapEntry *entry = str_map_slot(&writer->module_by_path, text_str(&writer->scratch));
    TraceId id = (TraceId)entry->value;
    while (id && !may_be_same_build(&writer->modules.items[id].identity, identity)) {
        id = writer->modules.items[id].same_path;
    }
    if (!id) {
        id = (TraceId)writer->modules.count;
        const char *name = writer_keep(writer, writer_file_name(writer, identity->path).data);
        vector_push(&writer->modules,
                    (ModuleState){.name = name, .symbols = symbols, .same_path = (TraceId)entry->value});
        entry->value = id;
    }
    fill_identity(writer, &writer->modules.items[id].identity, identity);
    return id;
}

TraceId writer_named_module(TraceWriter *writer, const char *name, const char *symbols) {
    return name && *name ? find_module(writer, &(ModuleIdentity){.path = name}, symbols) : 0;
}

/* By name rather than path, which one source gives by drive and another by device. */
static bool is_load_of(TraceWriter *writer, const CodeRange *load, const ModuleIdentity *identity) {
    const ModuleState *module = &writer->modules.items[load->id];
    return str_equal(str_from(module->name), writer_file_name(writer, identity->path)) &&
           may_be_same_build(&module->identity, identity);
}

void trace_load_module(TraceWriter *writer, TraceId process, const ModuleIdentity *module, uint64_t base,
                       int64_t time_ns) {
    CodeRanges *code = &writer->process_states.items[process].modules;
    CodeRange *before = NULL;
    CodeRange *after = NULL;
    code_ranges_around(code, base, time_ns, &before, &after);
    writer->code_version++;
    if (before && time_ns < before->loaded.until_ns && is_load_of(writer, before, module)) {
        fill_identity(writer, &writer->modules.items[before->id].identity, module);
    } else if (after && is_load_of(writer, after, module)) {
        fill_identity(writer, &writer->modules.items[after->id].identity, module);
        after->loaded.from_ns = time_ns == TRACE_UNKNOWN ? after->loaded.from_ns : time_ns;
    } else {
        TraceId id = find_module(writer, module, NULL);
        code_ranges_add(code, (CodeRange){.base = base,
                                          .loaded = {time_ns, TIME_NEVER},
                                          .size = writer->modules.items[id].identity.size,
                                          .id = id});
    }
}

static void unload(TraceWriter *writer, CodeRanges *code, uint64_t base, int64_t time_ns) {
    CodeRange *before = NULL;
    CodeRange *after = NULL;
    code_ranges_around(code, base, time_ns, &before, &after);
    if (before && !after) {
        /* Of two reports of one unload, the later leaves no address unexplained. */
        int64_t known = before->loaded.until_ns;
        before->loaded.until_ns = known == TIME_NEVER ? time_ns : MAX(known, time_ns);
        writer->code_version++;
    }
}

void trace_unload_module(TraceWriter *writer, TraceId process, uint64_t base, int64_t time_ns) {
    unload(writer, &writer->process_states.items[process].modules, base, time_ns);
}

void trace_load_method(TraceWriter *writer, TraceId process, const TraceMethod *method, int64_t time_ns) {
    CodeRange range = {method->address, {time_ns, TIME_NEVER}, method->size, (uint32_t)writer->methods.count};
    code_ranges_add(&writer->process_states.items[process].methods, range);
    /* Neighbouring frames are mostly in the same module. */
    const char *module = writer->methods.count ? vector_last(&writer->methods)->module_name : NULL;
    if (!module || !method->module || strcmp(module, method->module) != 0) {
        module = writer_keep(writer, method->module);
    }
    vector_push(&writer->methods,
                (MethodName){.module_name = module, .name = writer_keep(writer, method->name)});
    writer->code_version++;
}

void trace_unload_method(TraceWriter *writer, TraceId process, uint64_t address, int64_t time_ns) {
    unload(writer, &writer->process_states.items[process].methods, address, time_ns);
}

static void store_module(TraceWriter *writer, size_t id) {
    RowStream *row = &writer->tables[TABLE_MODULE];
    const ModuleState *module = &writer->modules.items[id];
    const ModuleIdentity *identity = &module->identity;
    row_id(row, id);
    row_text(row, module->name);
    row_text(row, identity->path);
    row_id(row, identity->size);
    row_id(row, identity->timestamp);
    row_id(row, identity->checksum);
    row_text(row, identity->version);
    row_text(row, identity->pdb_path);
    if (identity->pdb_path) {
        row_text(row, guid_format(identity->pdb_guid).text);
    } else {
        row_null(row);
    }
    row_number(row, identity->pdb_path ? identity->pdb_age : TRACE_UNKNOWN);
    row_text(row, module->symbols);
    row_null(row);
    row_null(row);
    row_end(row);
}

void writer_store_modules(TraceWriter *writer) {
    for (size_t id = 1; id < writer->modules.count; id++) {
        store_module(writer, id);
    }
    row_sink_execute(&writer->sink, "DELETE FROM t_load");
    RowStream *row = &writer->tables[TABLE_LOAD];
    for (size_t process = 0; process < writer->process_states.count; process++) {
        const CodeRanges *code = &writer->process_states.items[process].modules;
        for (size_t i = 0; i < code->ranges.count; i++) {
            const CodeRange *load = &code->ranges.items[i];
            row_id(row, process);
            row_id(row, load->id);
            row_id(row, load->base);
            row_number(row, load->loaded.from_ns);
            row_number(row, load->loaded.until_ns == TIME_NEVER ? TRACE_UNKNOWN : load->loaded.until_ns);
            row_end(row);
        }
    }
}
