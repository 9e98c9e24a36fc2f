#include "sampling/kernel/schemas.h"

#include "base/file.h"
#include "base/path.h"
#include "sampling/kernel/advice.h"
#include "trace/etl/read/schema/formats.h"

#include <tdh.h>

typedef struct {
    const EtwApi *api;
    GUID provider;
    StrMap maps; /* the names of those that were asked for */
    Text file;
    ULONG failure; /* the last, of this provider */
} Inquiry;

typedef struct {
    enum { ASK_EVENTS, ASK_EVENT, ASK_MAP } kind;
    EVENT_DESCRIPTOR *event;
    wchar_t *map;
} Question;

static ULONG call(Inquiry *inquiry, Question question, void *answer, ULONG *size) {
    if (question.kind == ASK_EVENTS) {
        return inquiry->api->list_events(&inquiry->provider, answer, size);
    }
    if (question.kind == ASK_EVENT) {
        return inquiry->api->describe_event(&inquiry->provider, question.event, answer, size);
    }
    /* Windows finds a map by way of an event, of which it reads only the header. */
    EVENT_RECORD record = {
        .EventHeader = {.ProviderId = inquiry->provider, .EventDescriptor = *question.event}};
    return inquiry->api->describe_map(&record, question.map, answer, size);
}

static bool means_none(ULONG result) {
    return result == ERROR_SUCCESS || result == ERROR_NOT_FOUND || result == ERROR_FILE_NOT_FOUND ||
           result == ERROR_EMPTY || result == ERROR_RESOURCE_TYPE_NOT_FOUND;
}

/* The answer, to be freed; NULL if there is none. */
static void *ask(Inquiry *inquiry, Question question, ULONG *size) {
    *size = 0;
    ULONG result = call(inquiry, question, NULL, size);
    if (result == ERROR_INSUFFICIENT_BUFFER) {
        void *answer = memory_new(*size, 1);
        result = call(inquiry, question, answer, size);
        if (result == ERROR_SUCCESS) {
            return answer;
        }
        free(answer);
    }
    inquiry->failure = means_none(result) ? inquiry->failure : result;
    return NULL;
}

static void save_map(Inquiry *inquiry, EVENT_DESCRIPTOR *event, wchar_t *name) {
    if (str_map_slot(&inquiry->maps, (Str){(const char *)name, wcslen(name) * sizeof *name})->value++) {
        return;
    }
    ULONG size = 0;
    void *map = ask(inquiry, (Question){ASK_MAP, event, name}, &size);
    if (map) {
        schema_save_map_info(&inquiry->file, (const EtlGuid *)&inquiry->provider, span_of(map, size));
    }
    free(map);
}

static void save_event(Inquiry *inquiry, EVENT_DESCRIPTOR *event) {
    ULONG size = 0;
    TRACE_EVENT_INFO *info = ask(inquiry, (Question){.kind = ASK_EVENT, .event = event}, &size);
    if (!info) {
        return;
    }
    schema_save_event_info(&inquiry->file, span_of(info, size));
    const EVENT_PROPERTY_INFO *fields = info->EventPropertyInfoArray;
    for (size_t i = 0; i < info->PropertyCount; i++) {
        if (!(fields[i].Flags & PropertyStruct) && fields[i].nonStructType.MapNameOffset) {
            save_map(inquiry, event, (wchar_t *)((char *)info + fields[i].nonStructType.MapNameOffset));
        }
    }
    free(info);
}

static void save_provider(Inquiry *inquiry) {
    ULONG size = 0;
    EtwEventList *list = ask(inquiry, (Question){.kind = ASK_EVENTS}, &size);
    for (size_t i = 0; list && i < list->count; i++) {
        save_event(inquiry, &list->events[i]);
    }
    free(list);
    str_map_free(&inquiry->maps);
}

bool etw_save_schemas(const EtwApi *api, const EtwEvents *events, const char *folder, Error *error) {
    Arena arena = {0};
    Inquiry inquiry = {.api = api};
    bool whole = true;
    for (size_t i = 0; i < events->provider_count; i++) {
        inquiry.provider = events->providers[i].guid;
        inquiry.failure = ERROR_SUCCESS;
        save_provider(&inquiry);
        whole &= etw_check(error, arena_printf(&arena, "read the manifest of %s", events->providers[i].name),
                           inquiry.failure);
    }
    if (inquiry.file.size) {
        whole &= file_write_all(path_join(&arena, str_from(folder), STR(ETL_SCHEMAS_NAME)), inquiry.file.data,
                                inquiry.file.size, error);
    }
    text_free(&inquiry.file);
    arena_free(&arena);
    return whole;
}
