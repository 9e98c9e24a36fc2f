/* A game whose entities, deep in a large world object, are slow to think if they have one flag set; while
 * threads hammer a lock around shared statistics. */
#include "planted.h"

typedef struct {
    float x, y, z;
} Vector;
typedef struct {
    _Bool uses_pathfinding;
    int aggression;
} Brain;
typedef struct {
    Vector position, velocity;
    int health, team, level, armour;
    Brain *brain;
} Entity;
typedef struct {
    int counters[8], width, height, depth, seed, frame, weather, season, players, spawns, deaths, score;
    Vector gravity, wind, sun, origin, corner, camera, target, up;
} World;

static CRITICAL_SECTION statistics;
static LONG64 searching, waiting;
static volatile LONG sum;

ALWAYS_INLINE uint32_t find_path(const Entity *entity, uint32_t seed) {
    return churn(seed + (uint32_t)entity->health, 150000);
}

SEPARATE uint32_t think(World *world, Entity *entity, float seconds) {
    entity->position.x += seconds;
    uint32_t seed = (uint32_t)world->frame;
    return entity->brain->uses_pathfinding ? find_path(entity, seed)
                                           : churn(seed + (uint32_t)entity->health, 1500);
}

SEPARATE void publish(uint32_t result) {
    TIMED(waiting, 1, EnterCriticalSection(&statistics));
    sum += (LONG)(churn(result, 1200000) & 0xFF);
    LeaveCriticalSection(&statistics);
    __asm__ volatile("");
}

static DWORD WINAPI simulate(void *index) {
    Brain brains[2] = {{0, 3}, {1, 3}};
    Entity entities[200];
    World world = {.seed = index != NULL};
    for (int i = 0; i < 200; i++) {
        entities[i] = (Entity){.health = i, .team = i % 4, .brain = &brains[i % 40 == 7]};
    }
    for (world.frame = 0; world.frame < 70; world.frame++) {
        uint32_t result = 0;
        for (int i = 0; i < 200; i++) {
            TIMED(searching, i % 40 == 7, result += think(&world, &entities[i], 0.016f));
        }
        publish(result);
        publish(result + 1);
    }
    return 0;
}

int main(void) {
    InitializeCriticalSection(&statistics);
    run_threads(simulate, simulate, 2);
    printf("%ld\n", sum);
    planted("value", "uses_pathfinding", searching);
    planted("lock", "publish", waiting);
    return 0;
}
