/* A catalogue that searches all its names for each new one, and formats a label with a fresh stream. */
#include "planted.h"

#include <algorithm>
#include <string>
#include <vector>

class Catalogue {
  public:
    bool add(const std::string &name);
    size_t size() const {
        return names.size();
    }

  private:
    std::vector<std::string> names;
};

SEPARATE bool Catalogue::add(const std::string &name) {
    if (std::find(names.begin(), names.end(), name) != names.end()) {
        return false;
    }
    names.push_back(name);
    return true;
}

SEPARATE uint32_t check_item(uint32_t id) {
    return churn(id, 9000);
}

int main() {
    Catalogue catalogue;
    LONG64 searching = 0;
    for (uint32_t id = 0; id < 12000; id++) {
        std::string name = "item-" + std::to_string(1000000 + check_item(id) % 900000);
        TIMED(searching, true, catalogue.add(name));
    }
    printf("%zu\n", catalogue.size());
    planted("growth", "Catalogue::add", searching);
}
