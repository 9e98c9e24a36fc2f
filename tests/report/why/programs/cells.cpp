/* A parser that throws for every cell which is not a number. */
#include "planted.h"

#include <stdexcept>
#include <string>

SEPARATE uint32_t parse_number(const std::string &cell) {
    if (cell[0] == 'x') {
        throw std::invalid_argument("not a number");
    }
    return (uint32_t)atoi(cell.c_str());
}

SEPARATE uint32_t read_cell(const std::string &cell) {
    try {
        return parse_number(cell);
    } catch (const std::invalid_argument &) {
        return 0;
    }
}

int main() {
    LONG64 throwing = 0;
    uint32_t sum = 0;
    for (int i = 0; i < 100000; i++) {
        std::string cell = (i % 2 ? "x" : "") + std::to_string(i);
        TIMED(throwing, i % 2, sum += read_cell(cell));
        sum = churn(sum, 3000);
    }
    printf("%u\n", sum);
    planted("exceptions", "parse_number", throwing);
}
