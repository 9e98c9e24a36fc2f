// Who allocates heap and virtual memory, and what is still live at the end?
//
//   > sonde record -s allocations -- level_loader.exe
//   heap_bytes (allocations):
//       Sum     Mean    Count  Stack
//    220 MB    256 B  900,600  level_loader.exe+0x40F5 < __mingw_vsscanf
//   2.34 MB  4.00 KB      600  read_setting (level_loader.c:78) < load_asset
//
// malloc, new and HeapAlloc all end in ntdll's heap, and every form of VirtualAlloc in one of two system
// calls. A page of virtual memory counts when it is committed. What the heap takes for itself is left out.
enum { COMMIT = 0x1000, RESERVE = 0x2000, PAGE = 4096, THIS_PROCESS = -1 };

static int64_t depth, process_heap, ntdll_start, ntdll_end;

static int64_t pointer_at(int64_t address) {
    int64_t value = 0;
    read(&value, address, sizeof value);
    return value;
}

// The TEB leads to the PEB, and that to the loader's list of modules, in which ntdll is the second.
ON_BEGIN() {
    enum {
        TEB_PEB = 0x60,
        PEB_LOADER = 0x18,
        PEB_HEAP = 0x30,
        FIRST_MODULE = 0x10,
        BASE = 0x30,
        SIZE = 0x40
    };
    int64_t peb = pointer_at(teb() + TEB_PEB);
    int64_t ntdll = pointer_at(pointer_at(pointer_at(peb + PEB_LOADER) + FIRST_MODULE));
    ntdll_start = pointer_at(ntdll + BASE);
    ntdll_end = ntdll_start + (uint32_t)pointer_at(ntdll + SIZE);
    process_heap = pointer_at(peb + PEB_HEAP);
    depth = (int64_t)setting_number("depth", 24);
}

// Heaps

// The low-fragmentation heap asks RtlAllocateHeap, with this flag, for the large blocks that it cuts up.
enum { FOR_THE_HEAP_ITSELF = 0x800000 };

typedef struct {
    int64_t size;
    Stack stack;
    int64_t heap, born;
} Block;

// A private heap can be destroyed with all its blocks. So each has a numbered list of its stacks, and for
// each stack one number: its live bytes, plus ONE_BLOCK for each live block.
#define ONE_BLOCK (1ll << 38)

// A heap starts at a multiple of 64 KB, which leaves room in a key for 32 more bits.
static int64_t in_heap(int64_t heap, int64_t item) {
    return heap << 16 ^ (uint32_t)item;
}

static void add_live(const Block *block) {
    sum("live_heap_bytes", block->size, block->stack);
    int64_t key = in_heap(block->heap, (int64_t)block->stack), amount = ONE_BLOCK + block->size;
    if (block->heap != process_heap && add("owned", key, amount) == amount && !has("listed", key)) {
        put("listed", key, true);
        put("stacks", in_heap(block->heap, add("stack count", block->heap, 1)), block->stack);
    }
}

static void subtract_live(const Block *block) {
    subtract("live_heap_bytes", block->size, block->stack);
    if (block->heap != process_heap) {
        add("owned", in_heap(block->heap, (int64_t)block->stack), -(ONE_BLOCK + block->size));
    }
}

static void allocated(Call *call, int64_t size) {
    Block block = {size, stack(depth), call->arg0, call->arg0 == process_heap ? 0 : now()}, earlier;
    // Unless its heap is gone, a block at this address means that one call of the API went through another.
    if (take_struct("blocks", call->raw_result, &earlier) && get("destroyed", earlier.heap) <= earlier.born) {
        subtract("heap_bytes", earlier.size, earlier.stack);
        subtract_live(&earlier);
    }
    sum("heap_bytes", block.size, block.stack);
    add_live(&block);
    put_struct("blocks", call->raw_result, &block);
}

ON_LEAVE("ntdll!RtlAllocateHeap") {
    if (call->raw_result && !(call->arg1 & FOR_THE_HEAP_ITSELF)) {
        allocated(call, call->arg2);
    }
}

// Before the call, since another thread can get the same address as soon as it is free.
ON_ENTER("ntdll!RtlFreeHeap", "ntdll!RtlReAllocateHeap") {
    if (take_struct("blocks", call->arg2, (Block *)call->saved)) {
        subtract_live((Block *)call->saved);
    }
}

ON_LEAVE("ntdll!RtlReAllocateHeap") {
    Block *old = (Block *)call->saved;
    if (call->raw_result && !(call->arg1 & FOR_THE_HEAP_ITSELF)) {
        allocated(call, call->arg3);
    } else if (old->heap) {
        add_live(old);
        put_struct("blocks", call->arg2, old);
    }
}

ON_ENTER("ntdll!RtlDestroyHeap") {
    int64_t heap = call->arg0;
    if (heap == process_heap) {
        return; // Windows refuses
    }
    put("destroyed", heap, now());
    for (int64_t i = get("stack count", heap); i > 0; i--) {
        Stack owner = get_stack("stacks", in_heap(heap, i));
        int64_t key = in_heap(heap, (int64_t)owner), owned = get("owned", key);
        for (int64_t left = owned / ONE_BLOCK; left > 0; left--) {
            subtract("live_heap_bytes", left == 1 ? owned % ONE_BLOCK : 0, owner);
        }
        forget("stacks", in_heap(heap, i));
        forget("owned", key);
        forget("listed", key);
    }
    forget("stack count", heap);
}

// Virtual memory
//
// Any range of pages can be committed again or given back, so the script keeps a page table: for each page
// the number of the change that committed it, in chunks of 1 MB. Threads must not wait for each other here.
// So they queue their changes by number, and one that finds nobody at work applies them all, in order.

enum { CHUNK = 1 << 20, CHUNK_PAGES = CHUNK / PAGE, GIGABYTE = 1 << 30 };

typedef struct {
    int64_t start, end;
    bool commits;
    Stack stack;
} Change;

typedef struct {
    int64_t live_bytes;
    Stack stack;
} Commit;

static int64_t applied;

static void give_back(uint32_t owner, int64_t bytes) {
    Commit commit;
    if (bytes && take_struct("commits", owner, &commit)) {
        subtract("live_virtual_bytes", commit.live_bytes, commit.stack);
        commit.live_bytes -= bytes;
        if (commit.live_bytes) {
            sum("live_virtual_bytes", commit.live_bytes, commit.stack);
            put_struct("commits", owner, &commit);
        }
    }
}

// Gives the bytes that were newly committed.
static int64_t apply_to_chunk(const Change *change, uint32_t number, int64_t chunk) {
    uint32_t owners[CHUNK_PAGES];
    if (!get_struct("pages", chunk, &owners)) {
        if (!change->commits) {
            return 0;
        }
        memset(owners, 0, sizeof owners);
        put("gigabytes in use", chunk / GIGABYTE, true);
    }
    int64_t first = change->start > chunk ? (change->start - chunk) / PAGE : 0;
    int64_t end = change->end < chunk + CHUNK ? (change->end - chunk) / PAGE : CHUNK_PAGES;
    int64_t committed = 0, run = 0;
    for (int64_t page = first; page < end; page++) {
        if (change->commits && !owners[page]) {
            owners[page] = number;
            committed += PAGE;
        } else if (!change->commits) {
            run += PAGE;
            if (page + 1 == end || owners[page + 1] != owners[page]) {
                give_back(owners[page], run);
                run = 0;
            }
            owners[page] = 0;
        }
    }
    static const uint32_t none[CHUNK_PAGES];
    if (memcmp(owners, none, sizeof owners) == 0) {
        forget("pages", chunk);
    } else {
        put_struct("pages", chunk, &owners);
    }
    return committed;
}

static void apply(const Change *change, uint32_t number) {
    Commit commit = {0, change->stack};
    for (int64_t chunk = change->start / CHUNK * CHUNK; chunk < change->end; chunk += CHUNK) {
        if (change->commits || has("gigabytes in use", chunk / GIGABYTE)) {
            commit.live_bytes += apply_to_chunk(change, number, chunk);
        } else {
            chunk |= GIGABYTE - CHUNK; // a reservation can have terabytes
        }
    }
    if (commit.live_bytes) {
        sum("virtual_bytes", commit.live_bytes, commit.stack);
        sum("live_virtual_bytes", commit.live_bytes, commit.stack);
        put_struct("commits", number, &commit);
    }
}

static int64_t next_number(void) {
    return add("queue", "numbered", 1);
}

static void submit(int64_t number, Change change) {
    put_struct("changes", number, &change);
    if (add("queue", "waiting", 1) > 1) {
        return;
    }
    do {
        while (take_struct("changes", applied + 1, &change)) {
            apply(&change, ++applied);
        }
    } while (add("queue", "waiting", -1) > 0);
}

// A thread that was ended in the middle of a call leaves a gap in the queue.
ON_END() {
    Change change;
    while (applied < get("queue", "numbered")) {
        if (take_struct("changes", ++applied, &change)) {
            apply(&change, applied);
        }
    }
}

// Windows has rounded the address and the size to whole pages by now.
static void mapped(Call *call, int64_t size_address, int64_t type) {
    bool is_from_ntdll = call->return_address >= ntdll_start && call->return_address < ntdll_end;
    if ((int)call->raw_result < 0 || call->arg0 != THIS_PROCESS || is_from_ntdll) {
        return;
    }
    int64_t start = pointer_at(call->arg1);
    Change change = {start, start + pointer_at(size_address), true};
    if (type & RESERVE || !call->saved[0]) { // a commit at no given address reserves too
        put("region ends", start, change.end);
    }
    if (type & COMMIT) {
        change.stack = stack(depth);
        submit(next_number(), change);
    }
}

ON_ENTER("ntdll!NtAllocateVirtualMemory", "?ntdll!NtAllocateVirtualMemoryEx") {
    call->saved[0] = pointer_at(call->arg1);
}

ON_LEAVE("ntdll!NtAllocateVirtualMemory") {
    mapped(call, call->arg3, call->arg4);
}

ON_LEAVE("?ntdll!NtAllocateVirtualMemoryEx") {
    mapped(call, call->arg2, call->arg3);
}

// It takes its place in the queue before the call, since another thread can get the same pages right after.
ON_ENTER("ntdll!NtFreeVirtualMemory") {
    call->saved[0] = next_number();
}

ON_LEAVE("ntdll!NtFreeVirtualMemory") {
    Change change = {0};
    if ((int)call->raw_result >= 0 && call->arg0 == THIS_PROCESS) {
        int64_t size = pointer_at(call->arg2);
        change.start = pointer_at(call->arg1);
        change.end =
            size ? change.start + size : get("region ends", change.start); // 0 means the whole region
    }
    if (call->saved[0]) {
        submit(call->saved[0], change);
    }
}
