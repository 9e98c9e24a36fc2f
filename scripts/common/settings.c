#include "scripts/common/settings.h"

#include "base/units.h"

#include <math.h>

static bool parse_whole(Str text, int64_t *value) {
    static const char *const truths[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        if (str_equal_nocase(text, str_from(truths[i]))) {
            *value = (int64_t)(i % 2);
            return true;
        }
    }
    bool negative = str_starts_with(text, STR("-"));
    uint64_t magnitude = 0;
    bool has_unit = text.size && text.data[text.size - 1] > '9';
    if (parse_u64(str_slice(text, negative, text.size), &magnitude)) {
        *value = (int64_t)(negative ? -magnitude : magnitude);
        return true;
    }
    return has_unit && (parse_duration(text, value) || parse_size(text, (uint64_t *)value));
}

/* `text` ends in a NUL. */
static void parse_number(Str text, ScriptSetting *setting) {
    if (parse_whole(text, &setting->integer)) {
        setting->is_number = true;
        setting->number = (double)setting->integer;
        return;
    }
    char *end = NULL;
    setting->number = strtod(text.data, &end);
    setting->is_number = text.size && !*end && isfinite(setting->number);
    setting->integer = setting->is_number && fabs(setting->number) < 0x1p63 ? (int64_t)setting->number : 0;
}

bool settings_parse(const StringList *texts, Text *blob, Error *error) {
    size_t count = texts ? texts->count : 0;
    for (size_t i = 0; i < count; i++) {
        if (!strchr(texts->items[i], '=') || texts->items[i][0] == '=') {
            return error_usage(error, "--set takes KEY=VALUE, not `%s`.", texts->items[i]);
        }
    }
    VECTOR(ScriptSetting) settings = {0};
    text_extend(blob, sizeof(ScriptSettings));
    for (size_t i = 0; i < count; i++) {
        Str value = str_from(texts->items[i]);
        ScriptSetting setting = {.name = blob_add_text(blob, str_next(&value, '='))};
        value = str_from(strchr(texts->items[i], '=') + 1);
        setting.text = blob_add_text(blob, value);
        parse_number(value, &setting);
        vector_push(&settings, setting);
    }
    ScriptSettings head = {BLOB_ADD_VECTOR(blob, &settings)};
    memcpy(blob->data, &head, sizeof head);
    vector_free(&settings);
    return true;
}

static bool is_among(const StringList *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names->items[i], name) == 0) {
            return true;
        }
    }
    return false;
}

bool settings_check_wanted(const ScriptSettings *settings, const StringList *wanted, Error *error) {
    const ScriptSetting *given = blob_at(settings, settings->settings);
    for (size_t i = 0; i < BLOB_COUNT(settings->settings, ScriptSetting); i++) {
        const char *name = blob_text(settings, given[i].name);
        if (is_among(wanted, wanted->count, name)) {
            continue;
        }
        error_usage(error, "no script has a parameter `%s`. %s", name,
                    wanted->count ? "The parameters are:" : "Leave the --set out.");
        for (size_t k = 0; k < wanted->count; k++) {
            if (!is_among(wanted, k, wanted->items[k])) {
                error_append(error, "%s %s", k ? "," : "", wanted->items[k]);
            }
        }
        return false;
    }
    return true;
}
