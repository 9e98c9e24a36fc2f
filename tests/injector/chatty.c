/* Very many very short calls. `chatter` makes two million of them. With an argument, `lookup` is called
 * instead, with 20,000 different keys in turn and one key that comes only once, near the end. */
#define PROBED __attribute__((noinline, disable_tail_calls))

enum { CHATTER = 2000000, LOOKUPS = 400000, KEYS = 20000 };

static volatile int sink;

PROBED void tiny(void) {
    sink++;
}

PROBED void chatter(void) {
    for (int i = 0; i < CHATTER; i++) {
        tiny();
    }
}

PROBED void lookup(int id, int key) {
    sink += id ^ key;
}

int main(int count, char **arguments) {
    (void)arguments;
    if (count == 1) {
        chatter();
    }
    for (int id = 0; count > 1 && id < LOOKUPS; id++) {
        lookup(id, id == LOOKUPS - 77 ? -1 : id % KEYS);
    }
    return 0;
}
