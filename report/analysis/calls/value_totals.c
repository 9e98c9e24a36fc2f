#include "report/analysis/calls/value_totals.h"

#include "base/json_reader.h"

static int compare_totals(const void *left, const void *right) {
    const ValueTotal *a = left, *b = right;
    int order = a->measured_ns != b->measured_ns ? COMPARE(b->measured_ns, a->measured_ns)
                                                 : COMPARE(b->calls, a->calls);
    order = order ? order : COMPARE(a->probe->id, b->probe->id);
    order = order ? order : str_compare(a->field, b->field);
    return order ? order : str_compare(a->value, b->value);
}

ValueTotals value_totals_load(Scope *scope, const ProbeSet *probes) {
    ValueTotals values = {0};
    Text key = {0};
    for (KeptCall call = kept_calls_where(scope, probes, "fields NOT NULL"); kept_call_next(&call);) {
        Str fields = kept_call_fields(&call);
        for (Str field, value; json_next_member(&fields, &field, &value);) {
            text_truncate(&key, 0);
            text_append(&key, field);
            text_append(&key, value);
            text_bytes(&key, &call.probe->id, sizeof call.probe->id);
            StrMapEntry *place = str_map_slot(&values.places, text_str(&key));
            if (!place->value) {
                vector_push(&values.totals, (ValueTotal){call.probe, str_slice(place->key, 0, field.size),
                                                         .value = str_slice(place->key, field.size,
                                                                            field.size + value.size)});
                place->value = values.totals.count;
            }
            ValueTotal *total = &values.totals.items[place->value - 1];
            amount_add(&total->calls, call.weight);
            amount_add(&total->measured_ns, weighted(kept_call_measured_ns(&call), call.weight));
        }
    }
    text_free(&key);
    vector_sort(&values.totals, compare_totals);
    return values;
}

void value_totals_free(ValueTotals *values) {
    vector_free(&values->totals);
    str_map_free(&values->places);
}
