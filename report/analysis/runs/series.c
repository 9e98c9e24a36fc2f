#include "report/analysis/runs/series.h"

#include "base/map.h"

static int heaviest_first(const void *left, const void *right) {
    const Series *a = left, *b = right;
    int order = COMPARE(b->total_ns, a->total_ns);
    order = order ? order : strcmp(a->first->function, b->first->function);
    return order ? order : COMPARE(a->first, b->first);
}

SeriesList series_find(const RunList *runs, Arena *arena) {
    SeriesList list = {0};
    StrMap places = {0};
    for (size_t i = 0; i < runs->count; i++) {
        for (size_t at = 0; at < runs->items[i].figures.count; at++) {
            const Figure *figure = &runs->items[i].figures.items[at];
            if (figure->kind != FIGURE_SELF) {
                continue;
            }
            StrMapEntry *place =
                figure_slot(&places, figure->kind, figure->module, figure->function, &figure->part);
            if (!place->value) {
                vector_push(&list, (Series){figure, ARENA_ARRAY(arena, const Figure *, runs->count), 0});
                place->value = list.count;
            }
            list.items[place->value - 1].figures[i] = figure;
            list.items[place->value - 1].total_ns += figure->ns.value;
        }
    }
    str_map_free(&places);
    vector_sort(&list, heaviest_first);
    return list;
}
