// Coroutines of each kind that Clang lays out differently: global, static, a method, and an inlined lambda.
#include <coroutine>

#define PROBED __attribute__((noinline))

static volatile int sink;
static volatile int three = 3;

struct Task {
    struct promise_type {
        Task get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        static std::suspend_always initial_suspend() {
            return {};
        }
        static std::suspend_always final_suspend() noexcept {
            return {};
        }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
};

PROBED void drive(Task task) {
    while (!task.handle.done()) {
        task.handle.resume();
    }
    task.handle.destroy();
}

PROBED Task job_global(int id, int steps) {
    for (int i = 0; i < steps; i++) {
        sink = id;
        co_await std::suspend_always{};
    }
}

static PROBED Task job_static(int id) {
    sink = id + 1;
    co_return;
}

struct Owner {
    int base;
    PROBED Task job(int id) const {
        for (; id < base; id += sink) {
            co_await std::suspend_always{};
        }
    }
};

struct Plain {
    int value;
};

// Clang makes a copy of this for each constant argument. They look like parts, but are none.
static PROBED Plain specialised(const char *text) {
    return {text[0] + sink};
}

int main() {
    sink = specialised("a").value + specialised("b").value + specialised("c").value;
    drive(job_global(three + 4, three));
    drive(job_static(three + 5));
    Owner owner = {three};
    drive(owner.job(three + 6));
    drive([](int id) -> Task {
        sink = id + 2;
        co_return;
    }(three));
}
