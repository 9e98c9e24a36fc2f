/* compiler.h: what the parts of the compiler share. An expression is compiled into slots from a given one
 * up, and leaves an Operand, which says where its value is. Memory is not read until something needs it.
 *
 * Expressions nest, and a container is read by expressions of its own. So expressions.c, operators.c,
 * parts.c, formula.c and the two files on containers call each other, as the two on captures do. The other
 * files depend one way. */
#ifndef PROBES_COMPILE_COMPILER_H
#define PROBES_COMPILE_COMPILER_H

#include "probes/compile/abi.h"
#include "probes/compile/container_shape.h"
#include "probes/language/expression.h"
#include "probes/run/bytecode.h"

typedef enum {
    OPERAND_NULL,
    OPERAND_CONSTANT, /* `value`, as a slot would hold it */
    OPERAND_LITERAL,  /* `text` */
    OPERAND_PIECES,   /* at byte `value` of the variable `split`, whose fields lie apart; `slot` is free */
    OPERAND_NUMBER,   /* in `slot`, widened */
    OPERAND_BYTES,    /* at byte `value` of the slots from `slot` on */
    OPERAND_MEMORY,   /* at the address in `slot`, plus `value` */
    OPERAND_COUNTED   /* text of `type` characters: its address in `slot`, its length in the next */
} OperandKind;

typedef struct {
    OperandKind kind;
    TypeId type;
    uint8_t slot, bit_offset, bit_size;
    bool untyped; /* a register or an export: a cast says what it is, rather than converting it */
    uint64_t value;
    Str text;
    bool as_hexadecimal; /* of counted text: it came from bytes() */
    const SymbolVariable *split;
} Operand;

/* What the context would like a name to be. */
typedef struct {
    TypeId type;       /* of the cast around it, or of what it is compared with */
    bool with_literal; /* it is compared with quoted text */
} Hint;

typedef enum { HALF_ENTER, HALF_LEAVE } Half;

typedef struct {
    const Expression *expression;
    Operand operand;
    bool inside_out;
    TypeId hinted;
    uint16_t first;
} CarriedValue;

/* How much of a large value is captured. */
typedef struct {
    uint16_t block_bytes, array_items, vector_items;
    uint16_t classes; /* with more derived classes than this, an object gets only the name of its own */
    /* What a pointer to a base points to was not asked for by name, so it is the first to go. */
    enum { POINTEES_LEFT_OUT, POINTEES_AS_DECLARED, POINTEES_WHOLE } pointees;
} CaptureLimits;

/* What a capture that turns out not to fit must be able to undo. */
typedef struct {
    size_t instructions[2], literals, layout, carried_values, carried_slots, layout_values, block_bytes;
} CompilerMark;

typedef struct FormulaScope FormulaScope;
typedef struct Compiler Compiler;
struct Compiler {
    const ProbeSpec *spec;
    const ProbeTarget *target; /* NULL for a stored call */
    const ModuleFinder *finder;
    TypeTable *types;
    Error *error;
    bool brief_errors; /* they will only be counted: spend no time on suggestions */
    bool has_signature;
    SymbolSignature signature;
    const ProbePoint *point; /* the target's; inside the out() of a span, its end */
    size_t declared_count;   /* at a point: how many of its variables have a position among the parameters */
    SymbolSignature end_signature; /* at the start of a span: the variables at its end, for out() */

    /* For a stored call: gives an expression the value of a field, or returns false. */
    bool (*find_stored)(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *found);
    void *stored;

    const FormulaScope *scope; /* not NULL within a container's formula */
    const char *rule_problem;  /* of the first container met that has one */
    /* While a map is searched: the node that stands for the key of the item in hand, and that key. */
    const Expression *key_node;
    Operand key;

    Half half;
    bool inside_out;
    bool uses_duration, reads_stack;
    Str absent_name; /* the last name in the probe of a value that the optimiser dropped */
    VECTOR(Instruction) code[2];
    VECTOR(uint16_t) literals;
    VECTOR(CarriedValue) carried;
    size_t carried_slots; /* not counting the word of null bits */

    CaptureLimits limits;
    Text layout;
    size_t layout_values, block_bytes;
};

#define COMPILE_ERROR(compiler, place, ...)                                                                  \
    probe_error((compiler)->spec, place, (compiler)->error, __VA_ARGS__)

/* program.c */
enum { MOST_INSTRUCTIONS = 8192 };
void emit(Compiler *compiler, Instruction instruction);
#define EMIT(compiler, ...) emit(compiler, (Instruction){__VA_ARGS__})
CompilerMark compiler_mark(const Compiler *compiler);
void compiler_rewind(Compiler *compiler, CompilerMark mark);
/* Adds `count` ranges, sorted and apart, to the literals, for an instruction that looks in them. */
void emit_with_ranges(Compiler *compiler, Instruction instruction, const AddressRange *ranges, size_t count);
/* Shares the room that is left among the texts. False if the captures are too large. */
bool program_fit(Compiler *compiler);
/* Appends the program, whose head is filled in from the code but for what `head` says already. */
void program_write(const Compiler *compiler, ProbeProgram head, Text *out);
void compiler_free(Compiler *compiler);

/* operand.c */
Type operand_type(Compiler *compiler, Operand operand);
bool type_is_scalar(Type type);
bool type_is_record(Type type);
bool type_is_signed(TypeTable *types, Type type);
Operand number_in(uint8_t slot, TypeId type);
Operand constant_of(uint64_t value, TypeId type);
/* A part of an operand that is in memory or in slots. */
Operand operand_part(Operand whole, TypeMember member);
/* The same for a field, which gives what it refers to if it is a reference. */
Operand operand_field(Compiler *compiler, Operand whole, TypeMember field);
/* The same operand in another slot. One in slots must be within the first of them. */
Operand operand_move(Compiler *compiler, Operand operand, uint8_t slot);
/* Puts a scalar, or an array's address, in `slot`. */
Operand load_scalar(Compiler *compiler, Operand operand, uint8_t slot);
/* What a pointer or reference points to. */
Operand operand_target(Compiler *compiler, Operand pointer, uint8_t slot);
Operand convert_number(Compiler *compiler, Operand number, TypeId to);
/* "`text` is a TYPE, " and the rest. Returns false. */
bool type_error(Compiler *compiler, const Expression *node, Operand operand, const char *rest);

/* containers.c */
typedef VECTOR(TypeMember) FieldList;
/* A record's fields in order, inherited ones first, with offsets from its start. */
void list_fields(TypeTable *types, TypeId record, FieldList *fields);
/* The width of the characters, if values of this type read as text; else 0. */
uint8_t text_width(Compiler *compiler, Operand operand);
/* An instruction that reads the operand's text, but for its opcode. It uses the slots from `slot` on. */
Instruction load_text(Compiler *compiler, Operand operand, uint8_t slot);
/* Its kind is CONTAINER_NONE unless the operand can be read as one. */
const Container *operand_container(Compiler *compiler, Operand operand);
/* The plain pointer in a smart one; anything else as it is. */
Operand unwrap_pointer(Compiler *compiler, Operand operand);
/* The value in an optional; anything else as it is. It uses the slots above the operand's. */
Operand unwrap_value(Compiler *compiler, Operand operand);
/* load_scalar() of what is left after both, with an error if that is no number. */
bool load_number(Compiler *compiler, const Expression *node, Operand *operand, uint8_t slot);
/* In these two, `slot` is above the container's. A part is null while its condition does not hold. */
void load_container_number(Compiler *compiler, Operand whole, Formula formula, uint8_t slot);
Operand load_part(Compiler *compiler, Operand whole, const ContainerPart *part, uint8_t slot);
/* Moves a sequence to `slot`, and puts what load_item() needs in the slots after it. */
enum { SEQUENCE_COUNT = 1, SEQUENCE_FIRST, SEQUENCE_END, SEQUENCE_SLOTS };
Operand load_sequence(Compiler *compiler, Operand whole, uint8_t slot);
/* The item whose position is in `slot`, which is above the sequence's. Past the end it is null. */
Operand load_item(Compiler *compiler, Operand sequence, uint8_t slot);
/* These two change `slot`, and use the next. */
void apply_constant(Compiler *compiler, uint8_t slot, Operator operation, uint64_t value);
void null_unless_below(Compiler *compiler, uint8_t slot, uint64_t limit);

/* under.c */
bool compile_under(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result);

/* places.c */
Operand load_place(Compiler *compiler, ValuePlace place, TypeId id, uint8_t slot);
Operand load_absent(Compiler *compiler, TypeId id, uint8_t slot);
Operand load_argument(Compiler *compiler, size_t index, uint8_t slot, Hint hint);
Operand load_result(Compiler *compiler, bool as_register, uint8_t slot, Hint hint);

/* module_names.c */
bool find_enumerator(Compiler *compiler, TypeId type, Str name, Operand *found);
bool find_cast_type(Compiler *compiler, const Expression *cast, TypeId *type);
bool compile_global(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result);
/* For an error: a line on the names that the probed function, or the point, does have. */
void describe_function(Compiler *compiler, Text *out);

/* names.c */
bool compile_name(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result);
/* Whether the name stands for a register or argument, which only the enter half can read. */
bool name_is_argument(Compiler *compiler, const Expression *node);

/* point_names.c: the same at a point. */
bool compile_point_name(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result);
/* Whether `args`, or `locals`, captures this one of the signature's parameters. */
bool point_captures(const Compiler *compiler, CaptureKind kind, size_t index);

/* expressions.c */
bool compile_expression(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result);
/* The same for one node, without carrying its value from the entry. */
bool compile_here(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result);
/* Drops the call unless the condition holds, as early as each part of it can be decided. */
bool compile_condition(Compiler *compiler, const Expression *condition);

/* parts.c: a field, an item or counted text. Of null, such as the result of a void function, each is null. */
bool compile_part_of(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result);

/* operators.c */
bool compile_binary(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result);
bool compile_unary(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result);
bool compile_selection(Compiler *compiler, const Expression *node, uint8_t slot, Operand *result);
/* Leaves 0, 1 or null in the slot. */
bool compile_test(Compiler *compiler, const Expression *node, uint8_t slot);

/* captures.c: the code that writes a value, and its layout. */
void capture_value(Compiler *compiler, Str key, Operand operand);
/* The same for one of `args`, which shows what smart pointers point to. */
void capture_argument(Compiler *compiler, Str key, Operand operand);

/* capture_objects.c: whether it is a plain pointer to a class that has virtual functions and derived classes.
 */
bool points_to_base(Compiler *compiler, Operand operand);

#endif
