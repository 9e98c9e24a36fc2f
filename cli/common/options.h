/* options.h: a command's flags, declared as a table and parsed in one way for every command. */
#ifndef CLI_COMMON_OPTIONS_H
#define CLI_COMMON_OPTIONS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* What `value` points to. */
typedef enum {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_LIST,     /* StringList: the flag may be repeated */
    OPTION_NUMBER,   /* uint64_t */
    OPTION_DURATION, /* int64_t, ns */
    OPTION_SIZE      /* uint64_t, bytes */
} OptionKind;

typedef struct {
    const char *name; /* without the dashes */
    char letter;      /* or 0 */
    OptionKind kind;
    void *value; /* left alone unless the flag is given */
} Option;

/* One run of one command. Everything in it, parsed lists too, lives in `arena`. */
typedef struct {
    const char *command;
    StringList words; /* what follows the command's name */
    Arena arena;
    VECTOR(Option) options;
    StringList operands;     /* the words that are not flags */
    StringList after_dashes; /* the words after "--" */
    Error error;
} Invocation;

/* Declares flags; a command may combine several tables before it parses. */
void options_add(Invocation *invocation, const Option *options, size_t count);
/* Takes --name VALUE, --name=VALUE and -n VALUE, anywhere among the operands. */
bool options_parse(Invocation *invocation);
/* "@FILE" gives the file's text, and any other word itself. NULL if the file cannot be read. */
const char *options_expand_file(Invocation *invocation, const char *word);

#endif
