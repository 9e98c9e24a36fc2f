#include "trace/spool/passes/clock_map.h"

#include "base/units.h"

void clock_map_add(ClockMap *map, SpoolClock pair) {
    const SpoolClock *last = map->pairs.count ? vector_last(&map->pairs) : &(SpoolClock){0};
    if (pair.ticks > last->ticks && pair.time_ns > last->time_ns && pair.time_ns < CLOCK_LIMIT_NS) {
        vector_push(&map->pairs, pair);
    }
}

static double rate(const SpoolClock *from, const SpoolClock *to) {
    return (double)(to->time_ns - from->time_ns) / (double)(to->ticks - from->ticks);
}

static double whole_rate(const ClockMap *map) {
    return map->pairs.count > 1 ? rate(map->pairs.items, vector_last(&map->pairs)) : 0;
}

static int64_t rounded(double ns) {
    return ns >= (double)CLOCK_LIMIT_NS ? CLOCK_LIMIT_NS : (int64_t)(ns + 0.5);
}

int64_t clock_map_length(const ClockMap *map, uint64_t ticks) {
    return rounded((double)ticks * whole_rate(map));
}

int64_t clock_map_time(ClockMap *map, uint64_t ticks) {
    if (!map->pairs.count) {
        return 0;
    }
    const SpoolClock *pairs = map->pairs.items;
    while (map->segment > 0 && ticks < pairs[map->segment].ticks) {
        map->segment--;
    }
    while (map->segment + 1 < map->pairs.count && ticks >= pairs[map->segment + 1].ticks) {
        map->segment++;
    }
    const SpoolClock *from = &pairs[map->segment];
    if (ticks < from->ticks) {
        return from->time_ns - clock_map_length(map, from->ticks - ticks);
    }
    double slope = map->segment + 1 < map->pairs.count ? rate(from, from + 1) : whole_rate(map);
    return from->time_ns + rounded((double)(ticks - from->ticks) * slope);
}

bool clock_map_is_uneven(const ClockMap *map) {
    for (size_t i = 1; i < map->pairs.count; i++) {
        const SpoolClock *to = &map->pairs.items[i];
        double change = rate(to - 1, to) / whole_rate(map);
        if (to->time_ns - to[-1].time_ns > 100 * NS_PER_MS && (change < 0.99 || change > 1.01)) {
            return true;
        }
    }
    return false;
}
