/* What C scripts call; scripts/c/prelude.h has their side. All of it runs under guard, so a bad pointer from
 * a script is a fault of that script. */
#include "agent/script/c/engine.h"
#include "agent/script/guard.h"
#include "agent/script/results.h"
#include "agent/script/store.h"
#include "agent/script/target.h"
#include "probes/run/evaluate.h"
#include "scripts/guest/c_api.h"
#include "scripts/guest/numbers.h"

enum { POLLS_PER_CLOCK = 1024 };

const ScriptSettings *script_c_settings;

/* The x64 convention gives every variadic argument 8 bytes. */
typedef struct {
    uint64_t types;
    const uint64_t *next;
} Arguments;

typedef struct {
    CType type;
    uint64_t bits;
} Argument;

#define ARGUMENTS_AFTER(last, types)                                                                         \
    ({                                                                                                       \
        va_list list;                                                                                        \
        va_start(list, last);                                                                                \
        Arguments found = {types, (const uint64_t *)list};                                                   \
        va_end(list);                                                                                        \
        found;                                                                                               \
    })

static inline Argument next_argument(Arguments *arguments) {
    Argument argument = {(CType)(arguments->types & 0xF), *arguments->next++};
    arguments->types >>= 4;
    if (argument.type == C_TYPE_I32) {
        argument.bits = (uint64_t)(int32_t)argument.bits;
    } else if (argument.type == C_TYPE_U32 || argument.type == C_TYPE_BOOL) {
        argument.bits = (uint32_t)argument.bits;
    }
    return argument;
}

static void put_target_text(ScriptThread *thread, ValueWriter *writer, uint64_t address, size_t width) {
    size_t scratch_used = thread->scratch_used;
    Str text = address ? script_read_text(thread, address, SCRIPT_UP_TO_NUL, width) : (Str){0};
    if (text.data) {
        value_put_text(writer, text.data, text.size);
    } else {
        value_put_word(writer, VALUE_NULL);
    }
    thread->scratch_used = scratch_used;
}

static void put_argument(ScriptThread *thread, ValueWriter *writer, Argument argument, bool in_event) {
    switch (argument.type) {
    case C_TYPE_U64:
        value_put_unsigned(writer, argument.bits);
        break;
    case C_TYPE_REAL:
        value_put_scalar(writer, VALUE_REAL, argument.bits);
        break;
    case C_TYPE_TEXT:
        /* The script's own texts may have grown past the limit in becoming UTF-8. */
        if (argument.bits - (uintptr_t)thread->scratch < SCRIPT_SCRATCH_SIZE) {
            value_put_text(writer, (const char *)argument.bits, strlen((const char *)argument.bits));
        } else {
            put_target_text(thread, writer, argument.bits, 1);
        }
        break;
    case C_TYPE_WIDE:
        put_target_text(thread, writer, argument.bits, 2);
        break;
    case C_TYPE_STACK:
        script_put_stack(writer, (const StackRecord *)argument.bits, in_event);
        break;
    case C_TYPE_POINTER:
        value_put_scalar(writer, VALUE_ADDRESS, argument.bits);
        break;
    case C_TYPE_BOOL:
        value_put_word(writer, argument.bits ? VALUE_TRUE : VALUE_FALSE);
        break;
    default:
        value_put_scalar(writer, VALUE_INTEGER, argument.bits);
    }
}

static inline void check_fits(ScriptThread *thread, const ValueWriter *writer) {
    if (writer->overflowed) {
        script_guard_fail(thread, FAULT_ERROR, VALUES_TOO_LARGE_MESSAGE);
    }
}

static void script_c_sonde_poll(void) {
    ScriptThread *thread = script_thread_current();
    if ((uintptr_t)&thread < thread->stack_floor) {
        script_guard_fail(thread, FAULT_ERROR, "stack overflow: a handler has 192 KB");
    }
    if (++thread->polls % POLLS_PER_CLOCK == 0 && script_guard_is_overdue(thread)) {
        script_guard_fail(thread, FAULT_COSTLY, "%s", script_guard_overdue_message(thread));
    }
}

/* Fills in `recent` too, unless that is NULL. */
static NOINLINE AggregateRecord *find_record(ScriptThread *thread, AggregateKind kind, const char *name,
                                             Arguments keys, RecentAggregate *recent) {
    ValueWriter key = value_writer(thread->key);
    value_put_text(&key, name, strlen(name));
    while (keys.types) {
        put_argument(thread, &key, next_argument(&keys), false);
    }
    check_fits(thread, &key);
    AggregateRecord *record = script_aggregate_find(thread, kind, &key);
    if (recent) {
        recent->record = record;
    }
    return record ? record : script_aggregate_new_key(thread, kind, key.count);
}

/* A literal name and one key that is not text, or none, are told by their bits alone. */
static ALWAYS_INLINE AggregateRecord *record_for(ScriptThread *thread, unsigned how, const char *name,
                                                 Arguments keys) {
    AggregateKind kind = (AggregateKind)(how & C_KIND_MASK);
    if (!(how & C_NAME_IS_LITERAL) || keys.types > C_TYPE_BOOL || keys.types == C_TYPE_TEXT ||
        keys.types == C_TYPE_WIDE) {
        return find_record(thread, kind, name, keys, NULL);
    }
    uint64_t key = keys.types ? next_argument(&(Arguments){keys.types, keys.next}).bits : 0;
    RecentAggregate *recent = script_recent_aggregate(thread, name, keys.types << 8 | kind, key);
    return LIKELY(recent->record) ? recent->record : find_record(thread, kind, name, keys, recent);
}

static void script_c_sonde_aggregate(unsigned how, const char *name, uint64_t types, ...) {
    ScriptThread *thread = script_thread_current();
    AggregateKind kind = (AggregateKind)(how & C_KIND_MASK);
    Arguments keys = ARGUMENTS_AFTER(types, types);
    double value = 0;
    if (kind != AGGREGATE_COUNT) {
        uint64_t bits = next_argument(&keys).bits;
        memcpy(&value, &bits, sizeof value);
        if (__builtin_isnan(value)) {
            script_guard_fail(thread, FAULT_ERROR, "the value for `%s` is not a number", name);
        }
    }
    script_aggregate_add(record_for(thread, how, name, keys), kind, value, how & C_TAKES_BACK ? -1 : 1);
}

static void script_c_sonde_emit(const char *name, uint64_t types, ...) {
    ScriptThread *thread = script_thread_current();
    Arguments fields = ARGUMENTS_AFTER(types, types);
    ValueWriter event = value_writer(thread->value);
    value_put_text(&event, name, strlen(name));
    value_put_word(&event, VALUE_OBJECT);
    while (fields.types) {
        Argument field = next_argument(&fields);
        if (field.type != C_TYPE_TEXT || !fields.types) {
            script_guard_fail(thread, FAULT_ERROR,
                              "write emit(\"event\", \"field\", value, \"field\", value...)");
        }
        put_argument(thread, &event, field, true);
        put_argument(thread, &event, next_argument(&fields), true);
    }
    value_put_word(&event, VALUE_END);
    check_fits(thread, &event);
    agent_emit(event.words, event.count * sizeof *event.words);
}

static ValueWriter map_key(ScriptThread *thread, const char *map, Arguments *arguments) {
    ValueWriter key = script_store_key(thread, map, strlen(map));
    put_argument(thread, &key, next_argument(arguments), false);
    check_fits(thread, &key);
    return key;
}

static void store(ScriptThread *thread, const ValueWriter *key, const ValueWriter *value) {
    check_fits(thread, value);
    if (!script_store_put(thread, key, value)) {
        script_guard_fail(thread, FAULT_ERROR, STORE_FULL_MESSAGE);
    }
}

/* The value for the first argument. */
static const uint64_t *look_up(const char *map, Arguments arguments, bool remove) {
    ScriptThread *thread = script_thread_current();
    ValueWriter key = map_key(thread, map, &arguments);
    script_store_get(thread, &key, remove);
    return thread->value;
}

static void script_c_sonde_put(const char *map, uint64_t types, ...) {
    ScriptThread *thread = script_thread_current();
    Arguments arguments = ARGUMENTS_AFTER(types, types);
    ValueWriter key = map_key(thread, map, &arguments), value = value_writer(thread->value);
    put_argument(thread, &value, next_argument(&arguments), false);
    store(thread, &key, &value);
}

static void script_c_sonde_put_bytes(const void *bytes, size_t size, const char *map, uint64_t types, ...) {
    ScriptThread *thread = script_thread_current();
    Arguments arguments = ARGUMENTS_AFTER(types, types);
    ValueWriter key = map_key(thread, map, &arguments), value = value_writer(thread->value);
    value_put_bytes(&value, VALUE_TEXT, bytes, size);
    store(thread, &key, &value);
}

static int64_t script_c_sonde_get(const char *map, uint64_t types, ...) {
    const uint64_t *value = look_up(map, ARGUMENTS_AFTER(types, types), false);
    switch (value_tag(value)) {
    case VALUE_INTEGER:
    case VALUE_UNSIGNED:
    case VALUE_ADDRESS:
        return (int64_t)value[1];
    case VALUE_REAL:
        return (int64_t)value_real(value);
    case VALUE_STACK:
        return (intptr_t)script_stack_at(value[1]);
    default:
        return value_tag(value) == VALUE_TRUE;
    }
}

static double script_c_sonde_get_real(const char *map, uint64_t types, ...) {
    const uint64_t *value = look_up(map, ARGUMENTS_AFTER(types, types), false);
    if (value_tag(value) == VALUE_INTEGER) {
        return (double)(int64_t)value[1];
    }
    return value_tag(value) == VALUE_REAL ? value_real(value) : 0;
}

static const char *script_c_sonde_get_text(const char *map, uint64_t types, ...) {
    ScriptThread *thread = script_thread_current();
    const uint64_t *value = look_up(map, ARGUMENTS_AFTER(types, types), false);
    if (value_tag(value) != VALUE_TEXT) {
        return NULL;
    }
    memcpy(script_scratch(thread), value + 1, value_size(value));
    return script_scratch_keep(thread, value_size(value)).data;
}

static int script_c_sonde_get_bytes(void *out, size_t size, int remove, const char *map, uint64_t types,
                                    ...) {
    const uint64_t *value = look_up(map, ARGUMENTS_AFTER(types, types), remove);
    if (value_tag(value) != VALUE_TEXT || value_size(value) != size) {
        return false;
    }
    memcpy(out, value + 1, size);
    return true;
}

static int script_c_sonde_has(const char *map, uint64_t types, ...) {
    return value_tag(look_up(map, ARGUMENTS_AFTER(types, types), false)) != VALUE_NULL;
}

static void script_c_sonde_forget(const char *map, uint64_t types, ...) {
    look_up(map, ARGUMENTS_AFTER(types, types), true);
}

static int64_t script_c_sonde_add(int64_t amount, const char *map, uint64_t types, ...) {
    ScriptThread *thread = script_thread_current();
    Arguments arguments = ARGUMENTS_AFTER(types, types);
    ValueWriter key = map_key(thread, map, &arguments);
    int64_t total = 0;
    if (!script_store_add(thread, &key, amount, &total)) {
        script_guard_fail(thread, FAULT_ERROR, STORE_FULL_MESSAGE);
    }
    return total;
}

static const StackRecord *script_c_sonde_stack(int64_t depth) {
    return script_stack(script_thread_current(), depth);
}

static const StackRecord *script_c_sonde_caller(void) {
    return script_caller(script_thread_current());
}

static uint64_t script_c_sonde_now(void) {
    return agent_now_ns();
}

static uint64_t script_c_sonde_teb(void) {
    return (uintptr_t)NtCurrentTeb();
}

static int script_c_sonde_read(void *out, uint64_t address, size_t size) {
    /* Writing first makes a bad `out` the script's fault, and leaves zeros where nothing can be read. */
    memset(out, 0, size);
    return target_read(out, address, size);
}

static int script_c_sonde_query(const void *program, uint64_t container, uint64_t index, uint64_t *answer) {
    return probe_query(program, container, index, answer);
}

static const char *script_c_sonde_text(size_t width, uint64_t address, int64_t count) {
    return script_read_text(script_thread_current(), address, count, width).data;
}

static const char *script_c_sonde_format(const char *format, ...) {
    ScriptThread *thread = script_thread_current();
    va_list arguments;
    va_start(arguments, format);
    int size = guest_vformat(script_scratch(thread), SCRIPT_SCRATCH_ITEM, format, arguments);
    va_end(arguments);
    return script_scratch_keep(thread, (size_t)size).data;
}

static const char *script_c_sonde_setting_text(const char *name, const char *otherwise) {
    const ScriptSetting *setting = script_setting_find(script_c_settings, name);
    return setting ? blob_text(script_c_settings, setting->text) : otherwise;
}

static double script_c_sonde_setting_number(const char *name, double otherwise) {
    const ScriptSetting *setting = script_setting_find(script_c_settings, name);
    return setting && setting->is_number ? setting->number : otherwise;
}

static int script_c_sonde_compare_nocase(const char *a, const char *b) {
    for (; *a && ascii_lower(*a) == ascii_lower(*b); a++, b++) {
    }
    return (uint8_t)ascii_lower(*a) - (uint8_t)ascii_lower(*b);
}

/* The code that libtcc generates calls these. */
void script_c___chkstk(void);

static double script_c___floatundidf(uint64_t value) {
    return (double)value;
}

static float script_c___floatundisf(uint64_t value) {
    return (float)value;
}

static uint64_t script_c___fixunsdfdi(double value) {
    return (uint64_t)value;
}

static uint64_t script_c___fixunssfdi(float value) {
    return (uint64_t)value;
}

#define OWN_FUNCTION(name) (ScriptFunction) script_c_##name,
#define RUNTIME_FUNCTION_OF_C(name) (ScriptFunction)(name),
const ScriptFunction script_c_functions[] = {C_API_OWN(OWN_FUNCTION) C_API_RUNTIME(RUNTIME_FUNCTION_OF_C)};
const size_t script_c_function_count = COUNT_OF(script_c_functions);
