/* pdb.h: a program database, private to this folder. Opening reads a few headers; every other part is
 * read when first needed. Damage found then sets msf.damaged, and the part reads as absent.
 *
 * Addresses here are the linker's RVAs. They differ from the image's only if a later tool rearranged
 * the code and left OMAP tables. A "unit" is what the format calls a module: one object file. */
#ifndef SYMBOLS_PDB_PDB_H
#define SYMBOLS_PDB_PDB_H

#include "symbols/pdb/msf.h"
#include "symbols/source/source.h"

typedef struct {
    uint32_t offset, size;
} PdbRange;

/* A function, or a piece of code that is described like one. */
typedef struct {
    const char *name; /* NULL for an incremental-link thunk */
    uint32_t rva, size;
    uint32_t entry_rva; /* as in SymbolFunction */
    uint32_t unit, record;
    uint32_t piece; /* a fragment's number within its function, from 1; `record` is then the function's */
    SymbolKind kind;
} PdbCode;

typedef VECTOR(PdbCode) PdbCodeList;

typedef struct {
    uint32_t rva, size;
    ByteSpan blocks; /* one for each source file */
    bool has_columns;
    uint32_t order;
} PdbLineTable;

typedef struct {
    const char *name;
    uint16_t stream;
    uint32_t symbols_size;
    PdbRange lines;
    bool code_read, lines_read;
    PdbCodeList code; /* by address */
    VECTOR(PdbLineTable) line_tables;
    ByteSpan files, imported_ids, exported_ids;
    IntMap inlinee_starts; /* id to file << 32 | line */
} PdbUnit;

/* What one object file put in one place. */
typedef struct {
    uint32_t rva, size, unit;
    bool is_one_symbol; /* a COMDAT section, which holds a single function or object */
} PdbContribution;

/* A hash table over the global symbol records. */
typedef struct {
    uint32_t stream;
    PdbRange entries;
    ByteSpan used_buckets, bucket_starts;
    bool read;
} PdbSymbolHash;

/* The type records, or the id records, which have the same layout. */
typedef struct {
    uint32_t stream, hash_stream;
    uint32_t header_size, records_size, count, bucket_count;
    PdbRange hashes;
    ByteSpan landmarks; /* pairs of index and offset, every few KB */
    uint32_t *offsets;  /* plus one; 0 until known */
    uint32_t *bucket_heads, *bucket_links;
    unsigned hash_scans;
    bool read;
} PdbRecords;

typedef struct PdbInlineIndex PdbInlineIndex;

typedef struct {
    SymbolSource source;
    Msf msf;
    Arena arena;
    uint8_t guid[16];
    uint32_t age;
    uint16_t machine;
    bool is_fastlink, is_stripped;
    uint32_t names_stream, records_stream;
    PdbRange unit_table, contributions;
    uint32_t contribution_size;
    PdbContribution last_contribution; /* questions about one function come together */
    ByteSpan debug_streams;            /* their numbers */
    ByteSpan sections, omap_to_linker, omap_to_image;
    ByteSpan frame_data, fpo;
    bool frames_read;
    uint32_t native_image_size; /* not 0: the PDB is NGEN's, and `sections` assume an image of this size */
    VECTOR(PdbUnit) units;
    bool units_read;
    PdbSymbolHash globals, publics;
    PdbRecords types, ids;
    IntMap file_names, inlinee_names, inlined_ranges, function_frames;
    PdbInlineIndex *inline_index;
} Pdb;

static inline Pdb *pdb_of(SymbolSource *source) {
    return (Pdb *)source;
}

/* pdb.c. `pdb` must be zeroed, and closed even after a failure. The error completes "cannot use X: ". */
bool pdb_open(Pdb *pdb, ByteSpan file, Error *error);
void pdb_close(Pdb *pdb);
size_t pdb_unit_count(Pdb *pdb);
/* NULL if there is no such unit. */
PdbUnit *pdb_unit(Pdb *pdb, uint32_t index);
/* From the table of file names; NULL if it is not there. */
const char *pdb_string(Pdb *pdb, uint32_t offset);
uint32_t pdb_hash_name(Str name);

typedef enum {
    PDB_DEBUG_FPO = 0,
    PDB_DEBUG_OMAP_TO_LINKER = 3,
    PDB_DEBUG_OMAP_TO_IMAGE = 4,
    PDB_DEBUG_SECTIONS = 5,
    PDB_DEBUG_FRAME_DATA = 9,
    PDB_DEBUG_LINKER_SECTIONS = 10
} PdbDebugStream;

/* Empty if the PDB has none. */
ByteSpan pdb_debug_stream(Pdb *pdb, PdbDebugStream which);

/* addresses.c. An RVA of 0 means that the code or data is not in the image. */
uint32_t pdb_rva(const Pdb *pdb, uint16_t section, uint32_t offset);
/* Reads an offset and then a section. */
uint32_t pdb_read_rva(const Pdb *pdb, ByteReader *reader);
uint32_t pdb_rva_to_image(const Pdb *pdb, uint32_t rva);
uint32_t pdb_rva_from_image(const Pdb *pdb, uint32_t image_rva);
bool pdb_contribution_at(Pdb *pdb, uint32_t rva, PdbContribution *found);

/* globals.c */
typedef VECTOR(CvRecord) CvRecordList;

typedef struct {
    const char *name;
    uint32_t rva;
    bool is_code;
} PdbPublic;

Str pdb_symbol_name(CvRecord record);
/* `hash` is the PDB's `globals` or `publics`. */
void pdb_find_symbols(Pdb *pdb, PdbSymbolHash *hash, Str name, CvRecordList *found);
/* Every global and public record, for cv_next(). */
ByteReader pdb_global_records(Pdb *pdb);
PdbPublic pdb_read_public(const Pdb *pdb, CvRecord record);
/* Publics are numbered in order of address. */
uint32_t pdb_public_count(Pdb *pdb);
PdbPublic pdb_public(Pdb *pdb, uint32_t index);
/* The number of publics at or below `rva`. */
uint32_t pdb_publics_up_to(Pdb *pdb, uint32_t rva);

/* code.c */
const PdbCodeList *pdb_unit_code(Pdb *pdb, uint32_t unit);
/* How many start below `rva`. */
size_t pdb_code_before(const PdbCodeList *list, uint32_t rva);
const PdbCode *pdb_code_at(Pdb *pdb, uint32_t rva);
/* False if the linker discarded it. */
bool pdb_procedure(Pdb *pdb, uint32_t unit, uint32_t record, PdbCode *code);
void pdb_find_code(Pdb *pdb, Str name, PdbCodeList *found);

/* procedure.c, which has more in procedure.h. The procedure's own record, then all that is nested in it. */
ByteSpan pdb_procedure_records(Pdb *pdb, uint32_t unit, uint32_t record);

/* coroutines.c. Renames the parts of coroutines among a unit's code, which is still in the unit's order. */
void pdb_name_coroutine_parts(Pdb *pdb, uint32_t unit, PdbCodeList *code);
bool pdb_is_coroutine_part(Str name);
/* The name under which the PDB has a function. */
Str pdb_stored_name(Str name);

/* lines.c */
typedef struct {
    uint32_t kind;
    PdbRange range;
} PdbSubsection;

enum { ANY_SUBSECTION = 0 };

/* Steps through those of one kind in a unit's line information, reading only the headers. `subsection` starts
 * zeroed. */
bool pdb_next_subsection(Pdb *pdb, const PdbUnit *unit, uint32_t kind, PdbSubsection *subsection);

typedef struct {
    uint32_t id, file, line;
} PdbInlinee;

/* `reader` is over a DEBUG_S_INLINEELINES subsection. */
bool pdb_next_inlinee(ByteReader *reader, PdbInlinee *inlinee);
/* The unit with its line tables, files and inlinees read; NULL if there is none. */
PdbUnit *pdb_unit_with_lines(Pdb *pdb, uint32_t index);
const char *pdb_file_name(Pdb *pdb, const PdbUnit *unit, uint32_t file);
void pdb_line_at(Pdb *pdb, uint32_t unit, uint32_t rva, SymbolFrame *frame);

/* How many of the unit's tables start at or below `rva`. */
size_t pdb_line_tables_up_to(const PdbUnit *unit, uint32_t rva);
/* 0 for code that has no line. */
uint32_t pdb_line_number(uint32_t stored);

/* inlines.c */
typedef struct {
    uint32_t piece, depth, begin, end; /* offsets in that piece of the function */
    uint32_t site;                     /* the offset of its record among the function's */
    uint32_t inlinee, file, line, order;
} PdbInlinedRange;

typedef struct {
    PdbInlinedRange *items;
    size_t count;
} PdbInlinedRanges;

/* Of all the function's pieces. `unit` must have its lines read. */
const PdbInlinedRanges *pdb_inlined_ranges(Pdb *pdb, const PdbUnit *unit, const PdbCode *code);
/* Fills in the frames inlined into `code` at `rva`, outermost first. */
size_t pdb_inlined_frames(Pdb *pdb, const PdbCode *code, uint32_t rva, SymbolFrame *frames, size_t most);

/* inlinees.c. An id that a unit borrowed from another becomes one of the id stream. */
uint32_t pdb_resolve_id(Pdb *pdb, uint32_t unit, uint32_t id);
/* NULL if the id is not a function's. */
const char *pdb_inlinee_name(Pdb *pdb, uint32_t id);
/* The same without remembering it, for a pass over them all. */
const char *pdb_read_inlinee_name(Pdb *pdb, uint32_t id);

typedef VECTOR(uint32_t) PdbIdList;

/* Appends, in rising order, the ids of the functions that have this qualified name. */
void pdb_function_ids(Pdb *pdb, Str name, PdbIdList *ids);

/* inline_sites.c */
uint32_t pdb_inlined_sites(Pdb *pdb, Str name, PdbCodeList *hosts);
void pdb_inlined_names(Pdb *pdb, StringList *names);
void pdb_inline_index_free(PdbInlineIndex *index);

/* records.c. `records` is the PDB's `types` or `ids`. */
uint32_t pdb_record_count(Pdb *pdb, PdbRecords *records);
CvRecord pdb_record(Pdb *pdb, PdbRecords *records, uint32_t index);

enum { CV_HAS_CONSTRUCTOR = 0x2, CV_FORWARD = 0x80, CV_SCOPED = 0x100, CV_HAS_UNIQUE_NAME = 0x200 };

/* A struct, class, union or enum. */
typedef struct {
    TypeKind kind;
    bool is_class;
    uint32_t properties, field_list, underlying;
    uint64_t size;
    Str name, unique_name;
} PdbTag;

bool pdb_read_tag(CvRecord record, PdbTag *tag);
bool pdb_is_anonymous(Str name);
/* The index of the definition; 0 if there is none. */
uint32_t pdb_find_tag(Pdb *pdb, Str name);
uint32_t pdb_resolve_forward(Pdb *pdb, uint32_t index, const PdbTag *forward);

/* fields.c */
typedef struct {
    uint16_t kind, attributes;
    uint32_t type; /* for LF_METHOD, the list of overloads */
    int64_t offset;
    Str name;
} PdbField;

typedef struct {
    Pdb *pdb;
    uint32_t list;
    ByteReader reader;
} PdbFields;

PdbFields pdb_fields(Pdb *pdb, uint32_t field_list);
bool pdb_next_field(PdbFields *fields, PdbField *field);
/* Steps through the body of an LF_METHODLIST, setting the type and attributes. */
bool pdb_next_overload(ByteReader *list, PdbField *method);

/* passing.c. TYPE_PASSED_BY_POINTER, TYPE_RETURNED_BY_POINTER and TYPE_ITANIUM, for the definition of a
 * class. */
uint16_t pdb_passing_flags(Pdb *pdb, const PdbTag *tag);

/* debug_iterators.c. The size of a std::basic_string of Microsoft's that the PDB only declares. */
uint64_t pdb_declared_string_size(Pdb *pdb);

/* types.c */
TypeId pdb_import_type(Pdb *pdb, TypeTable *table, uint32_t index);
/* Compilers store a constant in as few bytes as they like, signed or not: this is its value in `type`. */
int64_t pdb_value_as(int64_t stored, Type type);

/* The rest are operations of source.h, which pdb_source.c gathers in its table. */

/* pdb.c */
void pdb_natvis_files(SymbolSource *source, EmbeddedFileList *files);

/* functions.c */
SymbolFunction pdb_function_from_code(Pdb *pdb, const PdbCode *code);
void pdb_find_functions(SymbolSource *source, Str name, SymbolFunctionList *found);
void pdb_list_functions(SymbolSource *source, SymbolFunctionList *list);
bool pdb_function_at(SymbolSource *source, uint32_t rva, SymbolFunction *found);
void pdb_names_at(SymbolSource *source, uint32_t image_rva, StringList *names);
uint32_t pdb_own_section_size(SymbolSource *source, uint32_t rva);
bool pdb_was_linked_within(SymbolSource *source, uint32_t start, uint32_t rva);
uint32_t pdb_inlining_functions(SymbolSource *source, Str name, SymbolFunctionList *hosts);
SymbolFrame pdb_function_source(SymbolSource *source, const SymbolFunction *function);
size_t pdb_frames_at(SymbolSource *source, uint32_t rva, SymbolFrame frames[SYMBOL_MOST_FRAMES]);

/* locals/function_lines.c */
void pdb_functions_from_file(SymbolSource *source, Str name, SymbolFunctionList *found);
void pdb_function_lines(SymbolSource *source, const SymbolFunction *function, SymbolLineList *lines);

/* locals/variables.c */
bool pdb_is_optimised(SymbolSource *source, const SymbolFunction *function);
void pdb_variables_at(SymbolSource *source, const SymbolPlace *place, SymbolVariableList *variables);
TypeId pdb_variable_type(SymbolSource *source, TypeTable *types, uint32_t type);

/* compiled.c */
bool pdb_is_compiled(SymbolSource *source, const SymbolFunction *function);

/* parameters.c */
void pdb_describe_parameters(SymbolSource *source, TypeTable *types, const SymbolFunction *function,
                             SymbolSignature *signature, SymbolParameter *parameters);
TypeId pdb_inlinee_type(SymbolSource *source, TypeTable *types, uint32_t inlinee);
TypeId pdb_function_type(SymbolSource *source, TypeTable *types, const SymbolFunction *function);

/* data.c */
bool pdb_find_global(SymbolSource *source, TypeTable *types, Str name, SymbolGlobal *found);
bool pdb_find_constant(SymbolSource *source, TypeTable *types, Str name, int64_t *value, TypeId *type);
TypeId pdb_find_type(SymbolSource *source, TypeTable *types, Str name);
TypeId pdb_find_tag_type(SymbolSource *source, TypeTable *types, Str name);
void pdb_class_members(SymbolSource *source, TypeTable *types, Str name, SymbolClassMemberList *members);
void pdb_global_names(SymbolSource *source, StringList *names);
void pdb_type_names(SymbolSource *source, StringList *names);

#endif
