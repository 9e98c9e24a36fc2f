/* call_table.h: one probe's kept calls, with what they captured as columns. */
#ifndef REPORT_ANALYSIS_WHY_CALL_TABLE_H
#define REPORT_ANALYSIS_WHY_CALL_TABLE_H

#include "report/analysis/why/moments.h"

typedef struct {
    int64_t id, thread_id, start_ns, duration_ns;
    double weight;
    const char *fields;
    bool is_recursive; /* made inside another call of the same function */
    bool is_guilty;    /* a detector's mark, for inquiry_add_calls() */
} CallRow;

/* A captured number or text; a struct gives one for each member, and an array one for all its items. */
typedef struct {
    const char *name;
    size_t root_size;          /* how much of the name is the parameter's */
    bool is_result, is_output; /* it was read at the return; and through a parameter */
    bool is_inner;             /* a part of a captured value, so no key of `fields` itself */
    bool has_text, has_address;
    Comparison comparison;       /* unless VALUES_EQUAL, it has only that part of the named text */
    uint32_t *cells;             /* for each call, its place in `values` */
    VECTOR(const char *) values; /* JSON, each once; the first is null */
    StrMap places;
} CallField;

typedef struct {
    size_t moment;
    const CallRow *call; /* NULL if the call that it fell in was not kept */
} CallMoment;

typedef struct {
    const ProbeTimes *probe;
    VECTOR(CallRow) calls; /* those that ended, in order of start */
    VECTOR(CallField) fields;
    VECTOR(CallMoment) moments; /* those inside the function */
    int64_t whole_ns;           /* their sum: the function's time in the whole recording */
    Arena arena;
} CallTable;

/* The calls and their moments. */
CallTable call_table_load(const Moments *moments, const ProbeTimes *probe);
void call_table_read_fields(CallTable *table);
/* Adds fields for the beginnings and endings of texts that have many values. */
void call_table_add_text_parts(CallTable *table);
/* Where a value is in `values`, to which it is added if it is new. */
uint32_t call_field_place(CallField *field, Str json);
void call_table_free(CallTable *table);
/* calibrate.c: `whole_ns`, with the probe's own measure in place of the samples for as long as it was on. */
double calibrated_time(const Moments *moments, const ProbeSet *probes, const CallTable *table);

/* Whether the first is named "out(NAME)" for the second. */
static inline bool call_field_is_output_of(const CallField *output, const CallField *field) {
    Str name = str_from(output->name);
    return output->is_output &&
           str_equal(str_slice(name, strlen("out("), name.size - 1), str_from(field->name));
}

static inline double call_row_ns(const CallRow *call) {
    return call->weight * (double)call->duration_ns;
}

#endif
