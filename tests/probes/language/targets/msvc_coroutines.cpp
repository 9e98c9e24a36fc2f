// The names that Microsoft's compiler gives the parts of coroutines. Each part keeps the type of its
// coroutine, though its only argument is the coroutine's frame.
#define PROBED __attribute__((noinline, disable_tail_calls))

static volatile int sink;

struct Task {
    void *frame;
};

PROBED Task job$_ResumeCoro$1(int id) {
    sink = id + 1;
    return {};
}

PROBED Task job$_DestroyCoro$2(int id) {
    sink = id + 2;
    return job$_ResumeCoro$1(id);
}

PROBED Task job(int id) {
    sink = id;
    return job$_DestroyCoro$2(id + 100);
}

namespace net {
struct Owner {
    int base;
    template <typename T> PROBED Task fetch$_ResumeCoro$1(T id) const {
        sink = id + base;
        return {};
    }
    template <typename T> PROBED Task fetch$_InitCoro$2(T id) const {
        sink = id - base;
        return fetch$_ResumeCoro$1(id);
    }
    template <typename T> PROBED Task fetch(T id) const {
        sink = id * base;
        return fetch$_InitCoro$2(id + 100);
    }
};
} // namespace net

// A lambda's class gets the suffix, and not its operator.
struct _lambda_1_$_ResumeCoro$1 {
    PROBED Task operator()(int id) const {
        sink = id + 3;
        return {};
    }
};

extern "C" int main() {
    job(sink + 7);
    net::Owner{sink}.fetch(sink - 100);
    _lambda_1_$_ResumeCoro$1{}(sink);
}
