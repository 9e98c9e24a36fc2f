/* module_job.h: the names of one module's addresses, as symbolize.c asks for them and then stores them.
 * Looking them up does not touch the database, so modules can be done side by side. */
#ifndef TRACE_STORE_MODULE_JOB_H
#define TRACE_STORE_MODULE_JOB_H

#include "base/map.h"
#include "trace/store/object_names.h"

typedef struct {
    int64_t id;
    uint32_t rva; /* inside the instruction to look up */
    bool has_name;
    uint32_t first_frame, frame_count;
    uint32_t entry_rva; /* of its function, if that has unwind data but no name; else 0 */
} JobAddress;

typedef struct {
    const char *name, *parameters; /* the second is empty if they are not known */
    bool is_overloaded;
    int64_t id; /* 0 until it has a row */
} JobFunction;

typedef struct {
    size_t function; /* its place among the module's, counted from 1; 0 if it has no name */
    const char *file;
    uint32_t line;
} JobFrame;

typedef struct {
    int64_t id;
    ModuleIdentity identity;
    VECTOR(JobAddress) addresses;
    ObjectNames objects;
    VECTOR(JobFrame) frames;
    VECTOR(JobFunction) functions;
    StrMap function_places; /* by module_job_function_key(); it owns the functions' strings */
    StrMap files;
    bool had_partial_pdb, has_pdb, has_symbol_table, has_names, has_go;
    Text problem;
} ModuleJob;

/* Fills in the rest of a job that has its identity, addresses and objects. */
void module_job_look_up(ModuleJob *job, SymbolSearch *search);
void module_job_function_key(Text *key, Str name, Str parameters);
void module_job_free(ModuleJob *job);

#endif
