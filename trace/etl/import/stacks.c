/* Stack records, stack keys and the stacks inside events, on their way to the joiner. */
#include "trace/etl/import/importer.h"

StackRequest import_stack_request(const ImportThread *thread, uint32_t tid, const EtlRecord *record) {
    return (StackRequest){.thread_key = import_thread_key(thread, tid, record->cpu),
                          .process = thread->process,
                          .time_ns = record->time_ns,
                          .kernel_only = thread->kernel_only || !tid};
}

Ticket import_ticket(Importer *importer, const ImportThread *thread, uint32_t tid, const EtlRecord *record) {
    StackRequest request = import_stack_request(thread, tid, record);
    return importer->has_stacks && thread->id ? joiner_request(&importer->joiner, &request) : 0;
}

bool survey_stack(Importer *importer, const EtlRecord *record) {
    EtlStackOwner owner;
    if (!etl_read_stack_owner(record, &owner)) {
        return false;
    }
    importer->has_stacks = true;
    survey_thread_owner(importer, owner.pid, owner.tid, etl_time_ns(record->file, owner.owner_time));
    return true;
}

bool survey_stack_definition(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint64_t key = etl_pointer(&reader, record);
    if (br_ok(&reader)) {
        later_add(&importer->stack_keys, key, br_rest(&reader));
    }
    return br_ok(&reader);
}

bool convert_stack_definition(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    uint64_t key = etl_pointer(&reader, record);
    if (br_ok(&reader)) {
        later_pass(&importer->stack_keys, key);
    }
    return br_ok(&reader);
}

/* False if no event waits for a stack of that thread. */
static bool find_thread_key(Importer *importer, const EtlRecord *record, EtlStackOwner *owner,
                            uint32_t *thread_key) {
    if (!etl_read_stack_owner(record, owner)) {
        return false;
    }
    const ImportThread *thread =
        import_thread(importer, owner->tid, etl_time_ns(record->file, owner->owner_time));
    *thread_key = import_thread_key(thread, owner->tid, record->cpu);
    return joiner_is_waiting(&importer->joiner, *thread_key);
}

bool convert_stack(Importer *importer, const EtlRecord *record) {
    EtlStackOwner owner;
    uint32_t thread_key = 0;
    if (find_thread_key(importer, record, &owner, &thread_key) && owner.rest.size) {
        joiner_add(&importer->joiner, thread_key, etl_time_ns(record->file, owner.owner_time), owner.rest,
                   record->pointer_size);
    }
    return true;
}

bool convert_stack_key(Importer *importer, const EtlRecord *record) {
    enum { USER_KEY = 38 };
    EtlStackOwner owner;
    uint32_t thread_key = 0;
    if (find_thread_key(importer, record, &owner, &thread_key)) {
        ByteReader key = br_from(owner.rest);
        ByteSpan addresses = later_peek(&importer->stack_keys, etl_pointer(&key, record));
        importer->undefined_stack_keys += !addresses.data;
        /* A user half that is lost still ends the wait, or a later one would be taken for it. */
        if (addresses.size || etl_opcode(record) == USER_KEY) {
            joiner_add(&importer->joiner, thread_key, etl_time_ns(record->file, owner.owner_time), addresses,
                       record->pointer_size);
        }
    }
    return true;
}

ByteSpan import_carried_stack(const EtlRecord *record, unsigned *pointer_size) {
    if (!record->items.size) {
        return (ByteSpan){0};
    }
    ByteSpan wide = etl_record_item(record, ETL_ITEM_STACK_64);
    *pointer_size = wide.size ? 8 : 4;
    ByteReader reader =
        br_at(wide.size ? wide : etl_record_item(record, ETL_ITEM_STACK_32), 8); /* a match id */
    return br_rest(&reader);
}

void convert_carried_stack(Importer *importer, const EtlRecord *record) {
    unsigned pointer_size = 0;
    ByteSpan addresses = import_carried_stack(record, &pointer_size);
    if (addresses.size) {
        const ImportThread *thread = import_thread(importer, record->tid, record->time_ns);
        joiner_add(&importer->joiner, import_thread_key(thread, record->tid, record->cpu), record->time_ns,
                   addresses, pointer_size);
    }
}
