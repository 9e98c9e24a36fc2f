#include "trace/etl/read/record.h"

ByteSpan etl_record_item(const EtlRecord *record, EtlItemType type) {
    ByteReader items = br_from(record->items);
    while (br_left(&items)) {
        ByteReader item = br_record(&items, br_u16(&items) - 2u);
        uint16_t found = br_u16(&item);
        br_skip(&item, 2);
        ByteSpan data = br_bytes(&item, br_u16(&item));
        if (found == type) {
            return data;
        }
    }
    return (ByteSpan){0};
}

ByteSpan etl_wide_string(ByteReader *reader) {
    size_t left = br_left(reader) & ~(size_t)1;
    size_t size = 0;
    if (left) {
        const uint8_t *bytes = reader->bytes.data + reader->pos;
        /* Four characters at a time, until one of them is 0. */
        for (uint64_t four = 0; size + 8 <= left; size += 8) {
            memcpy(&four, bytes + size, 8);
            if ((four - 0x0001000100010001u) & ~four & 0x8000800080008000u) {
                break;
            }
        }
        while (size < left && (bytes[size] | bytes[size + 1])) {
            size += 2;
        }
    }
    ByteSpan text = br_bytes(reader, size);
    br_skip(reader, size < left ? 2 : 0);
    return text;
}

bool etl_guid_parse(Str text, EtlGuid *guid) {
    static const char shape[] = "........-....-....-....-............", digits[] = "0123456789abcdef";
    text = str_trim(text);
    if (str_starts_with(text, STR("{")) && str_ends_with(text, STR("}"))) {
        text = str_slice(text, 1, text.size - 1);
    }
    if (text.size != strlen(shape)) {
        return false;
    }
    __uint128_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = text.data[i] ? strchr(digits, ascii_lower(text.data[i])) : NULL;
        if (shape[i] == '-' ? text.data[i] != '-' : !digit) {
            return false;
        }
        bits = digit ? bits << 4 | (unsigned)(digit - digits) : bits;
    }
    *guid = (EtlGuid){(uint32_t)(bits >> 96), (uint16_t)(bits >> 80), (uint16_t)(bits >> 64), {0}};
    uint64_t tail = __builtin_bswap64((uint64_t)bits);
    memcpy(guid->d, &tail, sizeof guid->d);
    return true;
}

void etl_guid_format(Text *out, const EtlGuid *guid) {
    const uint8_t *d = guid->d;
    text_printf(out, "%08x-%04x-%04x-%02x%02x-%02x%02x%02x%02x%02x%02x", guid->a, guid->b, guid->c, d[0],
                d[1], d[2], d[3], d[4], d[5], d[6], d[7]);
}

static unsigned days_in_year(unsigned year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 366 : 365;
}

void etl_file_time_format(Text *out, uint64_t file_time) {
    enum { TICKS_PER_SECOND = 10000000, SECONDS_PER_DAY = 86400, DAYS_PER_400_YEARS = 146097 };
    uint64_t seconds = file_time / TICKS_PER_SECOND;
    unsigned days = (unsigned)(seconds / SECONDS_PER_DAY);
    unsigned year = 1601 + days / DAYS_PER_400_YEARS * 400;
    for (days %= DAYS_PER_400_YEARS; days >= days_in_year(year); year++) {
        days -= days_in_year(year);
    }
    const unsigned lengths[] = {31, days_in_year(year) - 337, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    unsigned month = 0;
    for (; days >= lengths[month]; month++) {
        days -= lengths[month];
    }
    unsigned time = (unsigned)(seconds % SECONDS_PER_DAY);
    text_printf(out, "%04u-%02u-%02uT%02u:%02u:%02u.%03uZ", year, month + 1, days + 1, time / 3600,
                time / 60 % 60, time % 60, (unsigned)(file_time % TICKS_PER_SECOND / 10000));
}
