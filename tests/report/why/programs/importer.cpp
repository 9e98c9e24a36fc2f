/* An importer with four causes at once. */
#include "planted.h"

#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

struct Row {
    int number;
    std::string currency, amount;
};

SEPARATE int read_precision() {
    std::ifstream file("planted_importer.cfg");
    int precision = 0;
    file >> precision;
    return precision;
}

SEPARATE int parse_amount(const std::string &amount) {
    try {
        return std::stoi(amount);
    } catch (const std::exception &) {
        return 0;
    }
}

SEPARATE std::vector<double> rate_table(const std::string &currency) {
    std::vector<double> rates(8);
    for (double &rate : rates) {
        rate = churn((uint32_t)currency[0], 2500) % 100;
    }
    return rates;
}

SEPARATE size_t count_words(const Row &row) {
    std::map<std::string, int> words;
    for (int i = 0; i < 150; i++) {
        words[std::string(40, (char)('a' + (row.number + i) % 3)) + std::string(30, 'x')]++;
    }
    return words.size() + (size_t)row.number;
}

SEPARATE uint32_t store(const Row &row) {
    return churn((uint32_t)row.number, 15000);
}

int main() {
    std::ofstream("planted_importer.cfg") << 2;
    LONG64 opening = 0, throwing = 0, rating = 0, allocating = 0;
    double sum = 0;
    for (int number = 0; number < 6000; number++) {
        Row row{number, number % 3 ? "EUR" : "JPY", number % 5 ? "n/a" : std::to_string(number)};
        if (number % 3 == 0) {
            TIMED(opening, true, sum += read_precision());
        }
        for (int column = 0; column < 4; column++) {
            TIMED(throwing, number % 5, sum += parse_amount(row.amount));
        }
        TIMED(rating, true, sum += rate_table(row.currency)[3]);
        TIMED(allocating, true, sum += (double)count_words(row));
        sum += store(row) % 7;
    }
    remove("planted_importer.cfg");
    printf("%.0f\n", sum);
    planted("io", "planted_importer.cfg", opening);
    planted("exceptions", "parse_amount", throwing);
    planted("repeated", "rate_table", rating);
    planted("allocation", "count_words", allocating);
}
