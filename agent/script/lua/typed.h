/* typed.h: the target's values in Lua. Numbers, text and enums become Lua's own. Pointers,
 * structs, arrays and containers become objects that read the target when they are indexed. The types come
 * with the binding, where every struct lists the fields of its bases among its own. */
#ifndef AGENT_SCRIPT_LUA_TYPED_H
#define AGENT_SCRIPT_LUA_TYPED_H

#include "agent/script/lua/api.h"
#include "probes/run/evaluate.h"

#define TYPED_VALUE "value of the target"

typedef struct {
    const ScriptBinding *binding;
    TypeId type;
    uint64_t address; /* a pointer's value; where anything else is */
} Typed;

/* The objects' metatable is in the registry under this one's address too, which is faster than by name. */
extern const char typed_class_key;

/* The controller's own blob needs no checking. */
static inline TypeView types_of(const ScriptBinding *binding) {
    const PackedTypes *head = blob_at(binding, binding->types);
    const Type *types = (const Type *)(head + 1);
    const TypeMember *members = (const TypeMember *)(types + head->type_count);
    return (TypeView){types,
                      members,
                      (const char *)(members + head->member_count),
                      head->type_count,
                      head->member_count,
                      head->names_size};
}

static inline bool is_record(const Type *type) {
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/* NULL unless the type is a container. */
static inline const ScriptContainer *container_for(const ScriptBinding *binding, const Type *type) {
    const ScriptContainer *containers = blob_at(binding, binding->containers);
    return is_record(type) && type->count ? &containers[type->count - 1] : NULL;
}

static inline const ScriptContainer *container_if(const ScriptBinding *binding, const Type *type,
                                                  ContainerKind kind) {
    const ScriptContainer *container = container_for(binding, type);
    return container && container->kind == kind ? container : NULL;
}

/* Pushes what a query finds in the container at `whole.address`, or nil. */
void typed_push_query(lua_State *lua, Typed whole, const ScriptQuery *query, uint64_t index, bool transient);
/* `field` is NULL unless the number may be a bit-field. */
bool typed_read_number(const TypeView *view, const Type *type, uint64_t address, const TypeMember *field,
                       uint64_t *bits);
/* Pushes the value at `value.address`, as script_lua_push_typed() does. */
void typed_push(lua_State *lua, Typed value, const TypeMember *field, bool transient);

#endif
