/* export.h: a trace, seen through the shared filters, in the file formats of other viewers. */
#ifndef REPORT_EXPORT_EXPORT_H
#define REPORT_EXPORT_EXPORT_H

#include "base/arena.h"
#include "report/analysis/stacks/profile.h"
#include "report/table/table.h"

typedef struct {
    Scope *scope;
    /* What a format of one measure shows; `counter` is as for profile_load(). */
    ProfileKind measure;
    const char *counter;
    bool idle;    /* whether idle threads' waits count */
    size_t limit; /* samples, waits and calls, each, in a format that lists them; 0 for all */

    Table *remarks; /* gets the warnings */
    Text out;
    Text holds; /* what was written, in words */
} Export;

typedef struct {
    const char *name, *extension;
    const char *viewer; /* how to open the file */
    void (*write)(Export *export);
    bool one_measure;
    size_t usual_limit; /* what its viewer stays quick with; 0 for a format of sums */
} ExportFormat;

/* Ends with an entry whose name is NULL. */
extern const ExportFormat export_formats[];

/* Fills `out` and `holds`, which the caller frees. */
bool export_run(const ExportFormat *format, Export *export, Error *error);

/* For the formats. */
void export_as_svg(Export *export);
void export_as_html(Export *export);
void export_as_folded(Export *export);
void export_as_speedscope(Export *export);
void export_as_chrome(Export *export);
void export_as_firefox(Export *export);
void export_as_pprof(Export *export);

/* The profile of the chosen measure, with its warnings, and described in `holds`. */
Profile export_measure(Export *export);
/* Warns about each source that a format of samples, waits and calls reads. */
void export_warn_about_sources(Export *export);
/* Adds to `holds`, unless `count` is 0: "1,200 samples (1.20 s)". */
void export_count(Export *export, int64_t count, const char *what, int64_t ns);
/* The trace's file name without its folder, and the filters in words. */
const char *export_title(const Export *export, Arena *arena);

#endif
