#include "sampling/kernel/events.h"

#include "base/byte_reader.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/utf.h"
#include "sampling/kernel/advice.h"

#include <wincrypt.h>

enum { LEVEL_VERBOSE = 5, GUID_TEXT_SIZE = 36, SHA1_SIZE = 20, LIST_ATTEMPTS = 4 };

static bool parse_guid(Str text, GUID *guid) {
    if (str_starts_with(text, STR("{")) && str_ends_with(text, STR("}"))) {
        text = str_slice(text, 1, text.size - 1);
    }
    static const size_t digits[] = {8, 4, 4, 4, 12};
    uint64_t parts[COUNT_OF(digits)];
    if (text.size != GUID_TEXT_SIZE) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(digits); i++) {
        Str part = str_next(&text, '-');
        if (part.size != digits[i] || !parse_hex(part, &parts[i])) {
            return false;
        }
    }
    uint64_t tail = __builtin_bswap64(parts[3] << 48 | parts[4]);
    *guid = (GUID){(uint32_t)parts[0], (uint16_t)parts[1], (uint16_t)parts[2], {0}};
    memcpy(guid->Data4, &tail, sizeof tail);
    return true;
}

/* NAME[:KEYWORDS[:LEVEL]] */
static bool add_provider(Str item, Arena *arena, EtwEvents *events, Error *error) {
    Str rest = item, name = str_next(&rest, ':'), keywords = str_next(&rest, ':');
    EtwProvider provider = {.name = arena_str(arena, name), .keywords = UINT64_MAX};
    uint64_t level = LEVEL_VERBOSE;
    if (name.size == 0 || (keywords.size > 0 && !parse_hex(keywords, &provider.keywords)) ||
        (rest.size > 0 && (!parse_u64(rest, &level) || level > UINT8_MAX))) {
        return error_usage(error,
                           "--events `%.*s` is not NAME[:KEYWORDS[:LEVEL]], such as My.Provider:0x10:4",
                           STR_ARG(item));
    }
    provider.level = (uint8_t)level;
    provider.has_guid = parse_guid(name, &provider.guid);
    if (!provider.has_guid && name.data[0] == '{') {
        return error_usage(error, "--events `%s` is not a GUID, which has 8-4-4-4-12 hex digits",
                           provider.name);
    }
    if (events->provider_count == ETW_MOST_PROVIDERS) {
        return error_usage(error, "--events takes %d providers at most; leave some out", ETW_MOST_PROVIDERS);
    }
    events->providers[events->provider_count++] = provider;
    return true;
}

static bool add_item(Str item, Arena *arena, EtwEvents *events, Error *error) {
    const struct {
        const char *word;
        bool *setting, value;
    } words[] = {{"waits", &events->waits, true},   {"no-waits", &events->waits, false},
                 {"files", &events->files, true},   {"disk", &events->disk, true},
                 {"memory", &events->memory, true}, {"dotnet", &events->dotnet, true}};
    Suggestions nearest = suggest_for(item);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (str_equal_nocase(item, str_from(words[i].word))) {
            *words[i].setting = words[i].value;
            return true;
        }
        suggest_offer(&nearest, str_from(words[i].word));
    }
    /* Any name can be a provider's, so only a near miss is taken for a mistake. */
    if (nearest.count > 0 && !str_contains(item, STR(":")) && !str_contains(item, STR("-")) &&
        !str_contains(item, STR("."))) {
        return error_usage(error, "no events `%.*s`%s\nFor a provider of that name, write `%.*s:`.",
                           STR_ARG(item), suggest_phrase(&nearest), STR_ARG(item));
    }
    return add_provider(item, arena, events, error);
}

bool etw_events_parse(const char *list, Arena *arena, EtwEvents *events, Error *error) {
    *events = (EtwEvents){.waits = true};
    for (Str rest = str_from(list); rest.size > 0;) {
        Str item = str_trim(str_next(&rest, ','));
        if (item.size > 0 && !add_item(item, arena, events, error)) {
            return false;
        }
    }
    return true;
}

bool etw_events_need_kernel(const EtwEvents *events) {
    return events->files || events->disk || events->memory || events->dotnet || events->provider_count > 0;
}

/* `list` is a PROVIDER_ENUMERATION_INFO. */
static bool find_registered(ByteSpan list, EtwProvider *provider) {
    ByteReader reader = br_from(list);
    uint32_t count = br_u32(&reader);
    br_skip(&reader, 4);
    Text name = {0};
    for (uint32_t i = 0; i < count && br_ok(&reader) && !provider->has_guid; i++) {
        br_copy(&reader, &provider->guid, sizeof provider->guid);
        br_skip(&reader, 4);
        uint32_t offset = br_u32(&reader);
        if (br_ok(&reader) && offset < list.size) {
            text_truncate(&name, 0);
            utf8_from_wide(&name, (const wchar_t *)(list.data + offset));
            provider->has_guid = str_equal_nocase(text_str(&name), str_from(provider->name));
        }
    }
    text_free(&name);
    return provider->has_guid;
}

static bool sha1(Str bytes, uint8_t digest[SHA1_SIZE]) {
    HCRYPTPROV context;
    HCRYPTHASH hash;
    DWORD size = SHA1_SIZE;
    if (!CryptAcquireContextW(&context, NULL, NULL, PROV_RSA_FULL, CRYPT_VERIFYCONTEXT)) {
        return false;
    }
    bool hashed = CryptCreateHash(context, CALG_SHA1, 0, 0, &hash);
    if (hashed) {
        hashed = CryptHashData(hash, (const BYTE *)bytes.data, (DWORD)bytes.size, 0) &&
                 CryptGetHashParam(hash, HP_HASHVAL, digest, &size, 0);
        CryptDestroyHash(hash);
    }
    CryptReleaseContext(context, 0);
    return hashed;
}

/* A version 5 GUID: SHA-1 of a fixed namespace and the name in upper-case big-endian UTF-16. */
static bool hash_name(EtwProvider *provider) {
    Text input = {0};
    text_append(&input, STR("\x48\x2C\x2D\xB2\xC3\x90\x47\xC8\x87\xF8\x1A\x15\xBF\xC1\x30\xFB"));
    wchar_t *name = utf16_from_utf8(str_from(provider->name + (provider->name[0] == '*')));
    LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, name, -1, name, (int)wcslen(name) + 1, NULL, NULL,
                  0);
    for (const wchar_t *unit = name; *unit; unit++) {
        text_char(&input, (char)(*unit >> 8));
        text_char(&input, (char)*unit);
    }
    uint8_t digest[SHA1_SIZE] = {0};
    provider->has_guid = sha1(text_str(&input), digest);
    digest[7] = (digest[7] & 0x0F) | 0x50;
    memcpy(&provider->guid, digest, sizeof provider->guid);
    free(name);
    text_free(&input);
    return provider->has_guid;
}

/* The list can grow between asking for its size and for it. It ends up followed by a wide NUL. */
static ULONG read_registered(const EtwApi *api, uint8_t **list, ULONG *size) {
    ULONG result = ERROR_INSUFFICIENT_BUFFER;
    for (int attempt = 0; attempt < LIST_ATTEMPTS && result == ERROR_INSUFFICIENT_BUFFER; attempt++) {
        free(*list);
        *list = NEW_ARRAY(uint8_t, *size + 2 * sizeof(wchar_t));
        result = api->list_providers(*size ? *list : NULL, size);
    }
    return result;
}

bool etw_events_resolve(const EtwApi *api, EtwEvents *events, Error *error) {
    uint8_t *list = NULL;
    ULONG size = 0;
    bool resolved = true;
    for (size_t i = 0; resolved && i < events->provider_count; i++) {
        EtwProvider *provider = &events->providers[i];
        if (provider->has_guid) {
            continue;
        }
        resolved =
            list || etw_check(error, "list this machine's providers", read_registered(api, &list, &size));
        if (resolved && !find_registered(span_of(list, size), provider) && !hash_name(provider)) {
            resolved =
                error_set(error, "cannot work out the GUID of `%s`; give --events the GUID", provider->name);
        }
    }
    free(list);
    return resolved;
}
