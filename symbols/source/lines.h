/* lines.h: the code of a function's source lines, and the variables at one of its instructions. */
#ifndef SYMBOLS_SOURCE_LINES_H
#define SYMBOLS_SOURCE_LINES_H

#include "symbols/source/symbol.h"

/* One run of instructions that a line gave rise to, with all that was inlined into that line. */
typedef struct {
    uint32_t begin, end;
    uint32_t copy;    /* 0 for the function's own line; else it tells one inlined copy from the others */
    uint32_t inlinee; /* as in a SymbolFrame */
    uint32_t line;
    const char *file;
    const char *function; /* whose source has the line */
} SymbolLine;

typedef VECTOR(SymbolLine) SymbolLineList;

/* An instruction, as a part of its function or of one copy that was inlined there. */
typedef struct {
    SymbolFunction function;
    uint32_t copy, inlinee;
    uint32_t rva;
} SymbolPlace;

/* General registers have the processor's numbers, and the others follow them. */
enum { LOCATION_RSP = 4, LOCATION_RBP = 5, LOCATION_R13 = 13, LOCATION_RIP = 16, LOCATION_XMM0 = 17 };

typedef struct {
    enum { LOCATION_NOWHERE, LOCATION_REGISTER, LOCATION_MEMORY } kind;
    uint8_t base;   /* the register that holds the value, or from which `offset` counts */
    uint8_t width;  /* how many of the register's bytes hold it */
    int32_t offset; /* in memory */
} SymbolLocation;

/* Where one field is, of a struct that the optimiser took apart. */
typedef struct {
    uint32_t offset; /* in the struct */
    SymbolLocation location;
} SymbolPiece;

typedef struct {
    const char *name;
    uint32_t type; /* the source's own number for it */
    bool is_parameter;
    bool is_in_order; /* a parameter that is listed in its declared order */
    SymbolLocation location;
    SymbolLocation home;       /* its own place in the frame, of which registers may have newer fields */
    const SymbolPiece *pieces; /* if it has no location as a whole */
    uint32_t piece_count;
    bool has_pieces_of_llvm; /* which are not all true: see probes/points/variables.c */
} SymbolVariable;

typedef VECTOR(SymbolVariable) SymbolVariableList;

#endif
