/* The slow cases are a real class, an entry of a map, the second of some words, and an optional. */
#include "planted.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

struct Plan {
    virtual ~Plan() = default;
    virtual int steps() const = 0;
};

struct Scan : Plan {
    int steps() const override {
        return 3000;
    }
};

struct Join : Plan {
    int steps() const override {
        return 900000;
    }
};

struct Reply {
    std::map<std::string, std::string> headers;
};

SEPARATE uint32_t execute(const Plan &plan, uint32_t seed) {
    return churn(seed, plan.steps());
}

SEPARATE uint32_t project(const std::vector<std::string> &columns, uint32_t seed) {
    return churn(seed, columns[1] == "photo" ? 900000 : 3000);
}

SEPARATE uint32_t encode(const Reply &reply, uint32_t seed) {
    return churn(seed, reply.headers.at("encoding") == "br" ? 900000 : 3000);
}

SEPARATE uint32_t compress(const std::optional<int> &level, uint32_t seed) {
    return churn(seed, level == 9 ? 900000 : 3000);
}

int main() {
    const Scan scan;
    const Join join;
    const Plan *plans[] = {&scan, &join};
    LONG64 joining = 0, photos = 0, packing = 0, compressing = 0;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 2000; i++) {
        bool joins = pick(i, 16) == 0, has_photo = pick(i + 5000, 16) == 0, packs = pick(i + 9000, 16) == 0;
        std::vector<std::string> columns = {"id", has_photo ? "photo" : "name"};
        Reply reply = {{{"accept", "text"}, {"encoding", packs ? "br" : "gzip"}}};
        TIMED(joining, joins, sum += execute(*plans[joins], sum));
        TIMED(photos, has_photo, sum += project(columns, sum));
        TIMED(packing, packs, sum += encode(reply, sum));
        std::optional<int> level = i % 2 ? std::optional<int>(pick(i, 10)) : std::nullopt;
        TIMED(compressing, level == 9, sum += compress(level, sum));
    }
    printf("%u\n", sum);
    planted("value", "Join", joining);
    planted("value", "photo", photos);
    planted("value", "encoding", packing);
    planted("value", "level", compressing);
}
