/* export.h: a trace, seen through the shared filters, in the file formats of other viewers. */
#ifndef REPORT_EXPORT_EXPORT_H
#define REPORT_EXPORT_EXPORT_H

#include "base/arena.h"
#include "report/table/table.h"
#include "report/views/regrouping.h"

typedef struct {
    Scope *scope;
    /* `counter` is as for profile_load(). PROFILE_CPU brings waits and calls too, in a format that has room.
     */
    ProfileKind measure;
    const char *counter;
    bool idle;      /* whether idle threads' waits count */
    size_t limit;   /* samples, waits and calls, each, in a format that lists them; 0 for all */
    GroupKeys keys; /* --group-by */
    StringList tag_files;
    /* Takes the file piece by piece. If it is NULL, all stays in `out`. */
    void (*sink)(void *context, Str bytes);
    void *sink_context;

    Table *remarks; /* gets the warnings */
    Regrouping *regrouping;
    Text out;      /* what is not yet passed on */
    uint64_t size; /* of what is */
    Text holds;    /* what was written, in words */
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

/* The caller frees `out` and `holds`. */
bool export_run(const ExportFormat *format, Export *export, Error *error);

/* For the formats. */
void export_as_svg(Export *export);
void export_as_html(Export *export);
void export_as_folded(Export *export);
void export_as_speedscope(Export *export);
void export_as_chrome(Export *export);
void export_as_firefox(Export *export);
void export_as_pprof(Export *export);

/* Passes `out` on once there is enough of it. Its last byte stays, since the JSON writer looks back at that.
 */
void export_flush(Export *export);
void export_flush_all(Export *export);
/* Whether it measures a counter or an aggregate, which are summed by stack and have no time axis. */
bool export_is_of_sums(const Export *export);
/* Whether stacks go beneath their program's name, as they do if several ran and --group-by is not given. */
bool export_divides_by_program(const Export *export, const Profile *profile);
/* The stack of a sample or a wait, as --group-by makes it. */
const CatalogStack *export_stack(Export *export, const ProfileEvent *event);
/* The profile of the chosen measure, regrouped, with its warnings, and described in `holds`. */
Profile export_measure(Export *export);
/* Warns about each source that a format of samples, waits and calls reads. */
void export_warn_about_sources(Export *export);
/* Adds to `holds`, unless `count` is 0: "1,200 samples (1.20 s)". */
void export_count(Export *export, int64_t count, const char *what, int64_t ns);
/* The trace's file name without its folder, and the filters in words. */
const char *export_title(const Export *export, Arena *arena);

#endif
