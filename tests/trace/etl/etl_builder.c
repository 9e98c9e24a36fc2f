/* The container: record headers, a buffer for each CPU, compression and the file's header. */
#include "tests/trace/etl/etl_builder.h"

#include "base/file.h"
#include "base/utf.h"

#include <stdio.h>

enum { BUFFER_HEADER = 72, FIRST_COMPRESSED_BUFFER = 512 };

struct EtlBuilder {
    EtlSettings settings;
    FILE *file;
    Text *buffers; /* each CPU's records */
    Text payload, items, record;
    size_t last_item, counter_count;
    uint64_t time, last_time;
    uint32_t cpu, pid, tid, buffers_written, events_lost, buffers_lost;
};

static void require(bool condition, const char *failure) {
    if (!condition) {
        fprintf(stderr, "etl_builder: %s\n", failure);
        abort();
    }
}

static void put_guid(Text *out, const char *text) {
    static const uint8_t places[] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
    for (size_t i = 0; i < sizeof places; i++) {
        const char digits[] = {text[places[i]], text[places[i] + 1], 0};
        text_char(out, (char)strtoul(digits, NULL, 16));
    }
}

static void put_wide(Text *out, const char *text) {
    uint16_t *wide = utf16_from_utf8(str_from(text));
    size_t count = 0;
    while (wide[count++]) {
    }
    text_bytes(out, wide, count * 2);
    free(wide);
}

static void put(const EtlBuilder *etl, Text *out, const char *format, const uint64_t *values) {
    for (; *format; format++, values++) {
        const char *text = (const char *)(uintptr_t)*values;
        if (*format == 'w') {
            put_wide(out, text);
        } else if (*format == 's') {
            text_bytes(out, text, strlen(text) + 1);
        } else if (*format == 'g') {
            put_guid(out, text);
        } else {
            text_bytes(out, values, *format == 'p' ? etl->settings.pointer_size : (size_t)(*format - '0'));
        }
    }
}

#define PUT(etl, out, format, ...) put(etl, out, format, (const uint64_t[]){__VA_ARGS__})

static void put_match_length(Text *out, size_t length, size_t *half_byte_at) {
    size_t half = MIN(length - 7, 15);
    if (*half_byte_at) {
        out->data[*half_byte_at] = (char)((uint8_t)out->data[*half_byte_at] | half << 4);
        *half_byte_at = 0;
    } else {
        *half_byte_at = out->size;
        text_char(out, (char)half);
    }
    if (half == 15) {
        text_char(out, (char)MIN(length - 22, 255));
    }
    if (length >= 22 + 255) {
        text_bytes(out, &length, 2);
    }
}

/* XPRESS, greedily, with one candidate for each match. */
static void compress(Str input, Text *out) {
    size_t last_seen[4096] = {0};
    size_t half_byte_at = 0;
    for (size_t at = 0; at < input.size;) {
        size_t flags_at = out->size;
        uint32_t flags = 0;
        text_extend(out, 4);
        for (uint32_t bit = 1u << 31; bit && at < input.size; bit >>= 1) {
            uint32_t key = 0;
            memcpy(&key, input.data + at, MIN(3, input.size - at));
            size_t *slot = &last_seen[key * 2654435761u >> 20];
            size_t distance = at - *slot;
            *slot = at;
            size_t length = 0;
            while (distance && distance <= 8192 && at + length < input.size && length < 65535 &&
                   input.data[at + length] == input.data[at + length - distance]) {
                length++;
            }
            if (length < 3) {
                text_char(out, input.data[at++]);
                continue;
            }
            flags |= bit;
            at += length;
            text_bytes(out, &(size_t){(distance - 1) << 3 | MIN(length - 3, 7)}, 2);
            if (length - 3 >= 7) {
                put_match_length(out, length - 3, &half_byte_at);
            }
        }
        memcpy(out->data + flags_at, &flags, 4);
    }
}

static void write_buffer(EtlBuilder *etl, Str records, unsigned cpu, bool is_first) {
    const EtlSettings *settings = &etl->settings;
    bool packed = settings->compressed && !is_first;
    Text body = {0};
    if (packed) {
        compress(records, &body);
    } else {
        size_t size = settings->compressed ? FIRST_COMPRESSED_BUFFER : settings->buffer_size;
        text_append(&body, records);
        text_repeat(&body, (char)0xFF, size - BUFFER_HEADER - records.size);
    }
    uint64_t sequence = is_first ? 0 : etl->buffers_written++;
    if (is_first || (settings->circular_buffers && sequence % settings->circular_buffers == 1)) {
        require(!fseek(etl->file, is_first ? 0 : (long)settings->buffer_size, SEEK_SET), "cannot seek");
    }
    size_t filled = BUFFER_HEADER + records.size;
    Text header = {0};
    PUT(etl, &header, "448888224422", BUFFER_HEADER + body.size, filled, 0, etl->time, sequence, 0, cpu, 0, 3,
        filled, packed ? 0x60 : 0x20, is_first ? 4 : 0);
    text_repeat(&header, 0, BUFFER_HEADER - header.size);
    require(fwrite(header.data, header.size, 1, etl->file) && fwrite(body.data, body.size, 1, etl->file),
            "cannot write");
    text_free(&header);
    text_free(&body);
}

static void write_first_buffer(EtlBuilder *etl, bool finished) {
    const EtlSettings *settings = &etl->settings;
    uint64_t elapsed =
        (uint64_t)((double)(etl->last_time - settings->start) * 1e7 / (double)settings->frequency);
    uint64_t mode = (settings->circular_buffers ? 2u : 1u) | (settings->compressed ? 0x04000000u : 0);
    Text payload = {0};
    PUT(etl, &payload, "411244844444444pp", settings->buffer_size, 10, 0, 0, 22631, settings->cpus,
        finished ? settings->start_time + elapsed : 0, 156250, 0, mode, etl->buffers_written, 1,
        settings->pointer_size, etl->events_lost, settings->clock == 3 ? settings->frequency / 1000000 : 3000,
        0, 0);
    text_repeat(&payload, 0, 176);
    uint64_t since_boot = (uint64_t)((double)settings->start * 1e7 / (double)settings->frequency);
    PUT(etl, &payload, "88844ww", settings->start_time - since_boot,
        settings->clock == 1 ? settings->frequency : 1234567, settings->start_time, settings->clock,
        etl->buffers_lost, BUILD_TEXT("test"), BUILD_TEXT("test.etl"));
    Text record = {0};
    PUT(etl, &record, "211224488", 2, settings->pointer_size / 4, 0xC0, 32 + payload.size, 0, 0, 0,
        settings->start, 0);
    text_append(&record, text_str(&payload));
    write_buffer(etl, text_str(&record), 0, true);
    text_free(&record);
    text_free(&payload);
}

static FILE *create(const char *path) {
#ifdef _WIN32
    wchar_t *wide = file_wide_path(path);
    FILE *file = _wfopen(wide, L"wb");
    free(wide);
    return file;
#else
    return fopen(path, "wb");
#endif
}

EtlBuilder *build_etl(const char *path, const EtlSettings *settings) {
    FILE *file = create(path);
    if (!file) {
        return NULL;
    }
    EtlBuilder *etl = NEW(EtlBuilder);
    EtlSettings *own = &etl->settings;
    *own = settings ? *settings : (EtlSettings){0};
    own->frequency = own->frequency ? own->frequency : 10000000;
    own->start_time = own->start_time ? own->start_time : 133485408000000000;
    own->clock = own->clock ? own->clock : 1;
    own->pointer_size = own->pointer_size ? own->pointer_size : 8;
    own->cpus = own->cpus ? own->cpus : 4;
    own->buffer_size = own->buffer_size ? own->buffer_size : 65536;
    etl->file = file;
    etl->buffers = NEW_ARRAY(Text, own->cpus);
    etl->buffers_written = 1;
    etl->time = etl->last_time = own->start;
    write_first_buffer(etl, false);
    return etl;
}

void build_lost(EtlBuilder *etl, uint32_t events, uint32_t buffers) {
    etl->events_lost += events;
    etl->buffers_lost += buffers;
}

void build_finish(EtlBuilder *etl) {
    for (unsigned cpu = 0; cpu < etl->settings.cpus; cpu++) {
        if (etl->buffers[cpu].size) {
            write_buffer(etl, text_str(&etl->buffers[cpu]), cpu, false);
        }
        text_free(&etl->buffers[cpu]);
    }
    write_first_buffer(etl, true);
    require(!fclose(etl->file), "cannot close");
    text_free(&etl->payload);
    text_free(&etl->items);
    text_free(&etl->record);
    free(etl->buffers);
    free(etl);
}

void build_at(EtlBuilder *etl, uint64_t time, unsigned cpu, uint32_t pid, uint32_t tid) {
    require(cpu < etl->settings.cpus, "no such CPU");
    etl->time = time;
    etl->last_time = MAX(etl->last_time, time);
    etl->cpu = cpu;
    etl->pid = pid;
    etl->tid = tid;
}

uint64_t build_time(const EtlBuilder *etl) {
    return etl->time;
}

unsigned build_pointer_size(const EtlBuilder *etl) {
    return etl->settings.pointer_size;
}

void build_put(EtlBuilder *etl, const char *format, const uint64_t *values) {
    put(etl, &etl->payload, format, values);
}

void build_bytes(EtlBuilder *etl, const void *bytes, size_t size) {
    text_bytes(&etl->payload, bytes, size);
}

void build_zeros(EtlBuilder *etl, size_t size) {
    text_repeat(&etl->payload, 0, size);
}

void build_item(EtlBuilder *etl, uint16_t type) {
    if (etl->items.size) {
        etl->items.data[etl->last_item + 4] = 1;
    }
    etl->last_item = etl->items.size;
    size_t padded = ALIGN_UP(etl->payload.size, 8);
    PUT(etl, &etl->items, "2222", 8 + padded, type, 0, etl->payload.size);
    build_zeros(etl, padded - etl->payload.size);
    text_append(&etl->items, text_str(&etl->payload));
    text_truncate(&etl->payload, 0);
}

void build_mark_counters(EtlBuilder *etl, size_t count) {
    etl->counter_count = count;
}

/* Completes the header that is in `record`, whose size field is at `size_at`. */
static void add_record(EtlBuilder *etl, size_t header_size, size_t size_at) {
    Text *record = &etl->record;
    text_repeat(record, 0, header_size - record->size);
    text_append(record, text_str(&etl->items));
    text_append(record, text_str(&etl->payload));
    size_t room = etl->settings.buffer_size - BUFFER_HEADER;
    require(record->size <= MIN(room, UINT16_MAX), "a record is too large");
    memcpy(record->data + size_at, &record->size, 2);
    text_repeat(record, 0, ALIGN_UP(record->size, 8) - record->size);
    Text *buffer = &etl->buffers[etl->cpu];
    if (buffer->size + record->size > room) {
        write_buffer(etl, text_str(buffer), etl->cpu, false);
        text_truncate(buffer, 0);
    }
    text_append(buffer, text_str(record));
    text_truncate(record, 0);
    text_truncate(&etl->items, 0);
    text_truncate(&etl->payload, 0);
    etl->counter_count = 0;
}

static unsigned header_type(const EtlBuilder *etl, unsigned narrow, unsigned wide) {
    return etl->settings.pointer_size == 4 ? narrow : wide;
}

void build_kernel(EtlBuilder *etl, BuildKernelHeader header, unsigned group, unsigned opcode,
                  unsigned version) {
    static const unsigned types[] = {[BUILD_SYSTEM] = 1, [BUILD_COMPACT] = 3, [BUILD_PERFINFO] = 16};
    PUT(etl, &etl->record, "1111211", version, etl->counter_count,
        header_type(etl, types[header], types[header] + 1), 0xC0, 0, opcode, group);
    if (header != BUILD_PERFINFO) {
        PUT(etl, &etl->record, "44", etl->tid, etl->pid);
    }
    PUT(etl, &etl->record, "8", etl->time);
    add_record(etl, header == BUILD_SYSTEM ? 32 : etl->record.size, 4);
}

void build_classic(EtlBuilder *etl, const char *guid, unsigned opcode, unsigned version, bool instance) {
    PUT(etl, &etl->record, "211112448g", 0, header_type(etl, 10, 20) + instance, 0xC0, opcode, 0, version,
        etl->tid, etl->pid, etl->time, BUILD_TEXT(guid));
    add_record(etl, instance ? 72 : 48, 0);
}

void build_activity_event(EtlBuilder *etl, const char *guid, unsigned id, unsigned version, unsigned opcode,
                          uint64_t activity) {
    PUT(etl, &etl->record, "21122448g212128888", 0, header_type(etl, 18, 19), 0xC0, etl->items.size > 0, 0,
        etl->tid, etl->pid, etl->time, BUILD_TEXT(guid), id, version, 0, opcode, 0, 0, 0, activity, 0);
    add_record(etl, 80, 0);
}

void build_event(EtlBuilder *etl, const char *guid, unsigned id, unsigned version) {
    build_activity_event(etl, guid, id, version, 0, 0);
}

void build_message(EtlBuilder *etl, const char *guid, unsigned number) {
    PUT(etl, &etl->record, "211224g844", 0, 0, 0x90, number, 0x2B, 1, BUILD_TEXT(guid), etl->time, etl->tid,
        etl->pid);
    add_record(etl, etl->record.size, 0);
}
