/* sonde symbolize --in IMAGE [RVA...]    sonde symbolize TRACE... */
#include "trace/store/symbolize.h"
#include "base/decode.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/commands/symbol_options.h"
#include "cli/common/inputs.h"
#include "trace/store/jit_map.h"
#include "trace/store/packed_sql.h"
#include "trace/store/reader.h"

#include <stdio.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { LARGEST_INPUT = 256 << 20 };

static bool read_standard_input(Text *text, Error *error) {
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
#endif
    Text bytes = {0};
    char buffer[1 << 16];
    for (size_t size; bytes.size <= LARGEST_INPUT && (size = fread(buffer, 1, sizeof buffer, stdin));) {
        text_bytes(&bytes, buffer, size);
    }
    bool decoded =
        bytes.size <= LARGEST_INPUT
            ? decode_text("standard input", span_of(text_cstr(&bytes), bytes.size), text, error)
            : error_set(error, "standard input has more than 256 MB of addresses. Give them in parts.");
    text_free(&bytes);
    return decoded;
}

static void add_address(SymbolModule *module, uint32_t rva, Table *table) {
    SymbolFrame frames[SYMBOL_MOST_FRAMES];
    size_t count = symbol_frames_at(module, rva, frames);
    for (size_t depth = 0; depth < count; depth++) {
        table_integer(table, rva);
        table_integer(table, (int64_t)depth);
        table_text(table, frames[depth].function);
        table_text(table, frames[depth].file);
        table_known(table, frames[depth].line != 0, frames[depth].line);
    }
}

static bool add_addresses(SymbolModule *module, const char *words, Table *table, Error *error) {
    static const char separators[] = " ,\t\r\n";
    const ModuleIdentity *identity = symbol_module_identity(module);
    size_t outside = 0;
    while (*(words += strspn(words, separators))) {
        Str word = {words, strcspn(words, separators)};
        words += word.size;
        uint64_t rva = 0;
        if (!parse_hex(word, &rva) || rva > UINT32_MAX) {
            return error_usage(
                error,
                "`%.*s` is not an RVA. Give offsets from the start of the module in hexadecimal, "
                "such as 0x1A2B0.",
                STR_ARG(str_slice(word, 0, 100)));
        }
        outside += identity->size && rva >= identity->size;
        add_address(module, (uint32_t)rva, table);
    }
    if (outside) {
        table_warn(table,
                   "%zu of the addresses lie past the end of %s, at 0x%x. Subtract its base from them.",
                   outside, symbol_module_name(module), identity->size);
    }
    return true;
}

static bool name_addresses(Invocation *invocation, SymbolOptions *options, Table *table) {
    SymbolModule *module = symbol_module_open(options->search, options->image, &invocation->error);
    Text words = {0};
    for (size_t i = 0; i < invocation->operands.count; i++) {
        text_printf(&words, "%s ", invocation->operands.items[i]);
    }
    table_column(table, "rva", "RVA", COLUMN_HEX);
    table_column(table, "depth", "Depth", COLUMN_PLAIN);
    table_column(table, "function", "Function", declaration_column());
    table_column(table, "file", "File", COLUMN_PLAIN);
    table_column(table, "line", "Line", COLUMN_PLAIN);
    bool done = module && (words.size || read_standard_input(&words, &invocation->error)) &&
                add_addresses(module, text_cstr(&words), table, &invocation->error);
    if (done) {
        warn_of_missing_symbols(table, module);
    }
    text_free(&words);
    symbol_module_close(module);
    return done;
}

static void add_modules(Trace *trace, bool show_trace, Table *table) {
    Cursor row =
        trace_select(trace, "SELECT m.name, m.symbols, count(*), count(f.function_id), " SQL_SYMBOLS_NOTE
                            " FROM t_frame f JOIN t_module m ON m.id = f.module_id WHERE NOT f.inlined "
                            "GROUP BY m.id ORDER BY m.symbols <> 'pdb', count(*) DESC");
    while (cursor_next(&row)) {
        if (show_trace) {
            table_text(table, trace_path(trace));
        }
        table_text(table, cursor_text(&row, 0));
        table_text(table, cursor_text(&row, 1));
        table_integer(table, cursor_integer(&row, 2));
        table_integer(table, cursor_integer(&row, 3));
        table_text(table, cursor_text(&row, 4));
    }
}

static bool name_traces(Invocation *invocation, SymbolOptions *options, Table *table) {
    Error *error = &invocation->error;
    Inputs inputs = {0};
    if (!inputs_find(invocation, invocation->operands.items, invocation->operands.count, &inputs)) {
        return false;
    }
    if (inputs.many) {
        table_column(table, "trace", "Trace", COLUMN_PLAIN);
    }
    table_column(table, "module", "Module", COLUMN_PLAIN);
    table_column(table, "symbols", "Symbols", COLUMN_PLAIN);
    table_column(table, "addresses", "Addresses", COLUMN_COUNT);
    table_column(table, "named", "Named", COLUMN_COUNT);
    table_column(table, "note", "Note", COLUMN_PLAIN);
    bool done = true;
    for (size_t i = 0; done && i < inputs.paths.count; i++) {
        Trace *trace = trace_open_to_change(inputs.paths.items[i], error);
        done = trace && (trace_symbolize(trace_database(trace), options->search, error) ||
                         error_append(error, ".\n%s is unchanged. Check that it can be written to.",
                                      trace_path(trace)));
        done = done && (!options->jit_map || jit_map_apply(trace, options->jit_map, error));
        if (done) {
            add_modules(trace, inputs.many, table);
            done = trace_commit(trace, error);
        }
        trace_close(trace);
    }
    return done;
}

static bool run(Invocation *invocation, SymbolOptions *options, Table *table) {
    if (options->image && options->jit_map) {
        return error_usage(&invocation->error,
                           "--jit-map names the addresses of a trace, so it cannot go with --in.");
    }
    if (options->image) {
        return name_addresses(invocation, options, table);
    }
    if (invocation->operands.count == 0 ||
        str_starts_with(str_from(invocation->operands.items[0]), STR("0x"))) {
        return error_usage(&invocation->error, "`symbolize` takes addresses in an image, or a trace:\n"
                                               "  sonde symbolize --in app.exe 0x1A2B0\n"
                                               "  sonde symbolize run.sonde --symbols FOLDER");
    }
    return name_traces(invocation, options, table);
}

int command_symbolize(Invocation *invocation) {
    SymbolOptions options = {0};
    const Option flags[] = {{"jit-map", 0, OPTION_TEXT, (void *)&options.jit_map}};
    options_add(invocation, flags, COUNT_OF(flags));
    return run_symbol_command(invocation, &options, OUTPUT_ALL, run);
}
