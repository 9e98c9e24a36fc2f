/* A query engine: a plan is made anew for each of a few statements, and two tables of sixty lack an index. */
#include "planted.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace db {
struct Table {
    std::string name;
    int id;
};

struct Plan {
    uint32_t cost;
    std::vector<int> steps;
};

struct Query {
    uint64_t id;
    std::string statement;
    const Table *table;
    std::map<std::string, int> parameters;
};

class Engine {
  public:
    std::unique_ptr<Plan> plan(const std::string &statement);
    uint32_t execute(const Query &query, const Plan &plan);

  private:
    uint64_t plans_made = 0, rows_read = 0;
};

SEPARATE std::unique_ptr<Plan> Engine::plan(const std::string &statement) {
    plans_made++;
    return std::make_unique<Plan>(Plan{churn((uint32_t)statement.size(), 15000), {1, 2, 3}});
}

static bool lacks_index(const Table *table) {
    return table->id == 11 || table->id == 42;
}

SEPARATE uint32_t Engine::execute(const Query &query, const Plan &plan) {
    rows_read += query.id;
    return churn(plan.cost + (uint32_t)query.id, lacks_index(query.table) ? 700000 : 9000);
}
} // namespace db

int main() {
    std::vector<db::Table> tables;
    tables.reserve(60);
    for (int id = 0; id < 60; id++) {
        tables.push_back({id == 11 ? "audit_log" : id == 42 ? "events" : "table_" + std::to_string(id), id});
    }
    db::Engine engine;
    LONG64 planning = 0, scanning = 0;
    uint32_t sum = 0;
    for (uint32_t id = 0; id < 9000; id++) {
        db::Query query{id, "SELECT " + std::string(1 + pick(id + 5, 12), 'c'), &tables[pick(id, 60)], {}};
        std::unique_ptr<db::Plan> plan;
        TIMED(planning, true, plan = engine.plan(query.statement));
        TIMED(scanning, db::lacks_index(query.table), sum += engine.execute(query, *plan));
    }
    printf("%u\n", sum);
    planted("repeated", "Engine::plan", planning);
    planted("value", "audit_log", scanning);
}
