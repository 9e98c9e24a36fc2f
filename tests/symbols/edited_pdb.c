#include "tests/symbols/edited_pdb.h"

#include "base/memory.h"
#include "symbols/pdb/msf.h"
#include "tests/symbols/inputs.h"

#include <stdio.h>

enum { DBI_DEBUG_SIZE_AT = 48, FIRST_UNIT_STREAM_AT = 64 + 34, FIRST_UNIT_SYMBOLS_SIZE_AT = 64 + 36 };

EditedPdb edited_pdb_read(const char *path) {
    Msf msf = {0};
    EditedPdb pdb = {0};
    assert_true(msf_open(&msf, bytes_of(path), NULL));
    for (uint32_t i = 0; i < msf.stream_count; i++) {
        ByteSpan bytes = msf_read_all(&msf, i);
        vector_push(&pdb, (Text){0});
        text_bytes(vector_last(&pdb), bytes.data, bytes.size);
    }
    msf_close(&msf);
    return pdb;
}

typedef struct {
    FILE *file;
    uint32_t page_size, next_page;
} PageWriter;

static void add_number(Text *out, size_t value) {
    text_bytes(out, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static void write_at(PageWriter *writer, uint32_t page, Str bytes) {
    assert_int_equal(fseeko(writer->file, (off_t)page * writer->page_size, SEEK_SET), 0);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, writer->file), bytes.size);
}

/* Appends the numbers of the pages that it took to `pages`. */
static void write_pages(PageWriter *writer, const Text *stream, Text *pages) {
    size_t size = writer->page_size;
    uint32_t count = (uint32_t)((stream->size + size - 1) / size);
    writer->next_page += count;
    for (uint32_t i = 0; i < count; i++) {
        write_at(writer, writer->next_page - 1 - i, str_slice(text_str(stream), i * size, (i + 1) * size));
        add_number(pages, writer->next_page - 1 - i);
    }
}

void edited_pdb_write(EditedPdb *pdb, const char *path, uint32_t page_size, uint64_t first_offset) {
    PageWriter writer = {fopen(path, "wb"), page_size, 3 + (uint32_t)(first_offset / page_size)};
    assert_non_null(writer.file);
    Text directory = {0}, directory_pages = {0}, list_pages = {0}, header = {0};
    add_number(&directory, pdb->count);
    for (size_t i = 0; i < pdb->count; i++) {
        add_number(&directory, pdb->items[i].size);
    }
    for (size_t i = 0; i < pdb->count; i++) {
        write_pages(&writer, &pdb->items[i], &directory);
        text_free(&pdb->items[i]);
    }
    write_pages(&writer, &directory, &directory_pages);
    write_pages(&writer, &directory_pages, &list_pages);
    write_at(&writer, writer.next_page, STR("end"));
    text_append(&header, STR("Microsoft C/C++ MSF 7.00\r\n\032DS\0\0\0"));
    const size_t numbers[] = {page_size, 1, writer.next_page, directory.size, 0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        add_number(&header, numbers[i]);
    }
    text_append(&header, text_str(&list_pages));
    write_at(&writer, 0, text_str(&header));
    assert_int_equal(fclose(writer.file), 0);
    text_free(&directory);
    text_free(&directory_pages);
    text_free(&list_pages);
    text_free(&header);
    vector_free(pdb);
}

uint32_t stream_number(const Text *stream, size_t offset) {
    ByteReader reader = br_at(span_of(stream->data, stream->size), offset);
    return br_u32(&reader);
}

void stream_set(Text *stream, size_t offset, uint32_t value, size_t size) {
    assert_true(offset + size <= stream->size);
    memcpy(stream->data + offset, &value, size);
}

void edited_pdb_add_debug_stream(EditedPdb *pdb, size_t index, const void *bytes, size_t size) {
    Text *dbi = &pdb->items[PDB_STREAM_DBI];
    stream_set(dbi, dbi->size - stream_number(dbi, DBI_DEBUG_SIZE_AT) + 2 * index, (uint32_t)pdb->count, 2);
    vector_push(pdb, (Text){0});
    text_bytes(vector_last(pdb), bytes, size);
}

void edited_pdb_add_symbols(EditedPdb *pdb, const void *records, uint32_t size) {
    Text *dbi = &pdb->items[PDB_STREAM_DBI];
    Text *unit = &pdb->items[stream_number(dbi, FIRST_UNIT_STREAM_AT) & 0xFFFF];
    uint32_t end = stream_number(dbi, FIRST_UNIT_SYMBOLS_SIZE_AT);
    size_t after = unit->size - end;
    text_extend(unit, size);
    memmove(unit->data + end + size, unit->data + end, after);
    memcpy(unit->data + end, records, size);
    stream_set(dbi, FIRST_UNIT_SYMBOLS_SIZE_AT, end + size, 4);
}
