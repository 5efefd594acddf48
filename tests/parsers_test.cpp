#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#include "src/io/table/cell.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace cohist::io {
namespace {

TEST(Parsers, SurviveTheFuzzersInputsAndEveryPrefixOfThem) {
  int inputs = 0;
  for (const auto& entry : std::filesystem::directory_iterator(FUZZ_INPUTS)) {
    std::ifstream file(entry.path(), std::ios::binary);
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    for (std::size_t size = 0; size <= bytes.size(); ++size) {
      ASSERT_EQ(LLVMFuzzerTestOneInput(bytes.data(), size), 0) << entry.path();
    }
    ++inputs;
  }
  EXPECT_GT(inputs, 5);
}

TEST(Parsers, ACellIsANumberOnlyWhereItCanBeNoOther) {
  using enum Cell::Kind;
  constexpr Notation unsure{'.'};
  constexpr Notation point{'.', true};
  constexpr Notation comma{',', true};
  struct Case {
    const char* text;
    Notation notation;
    Cell::Kind kind;
    double value = 0;
  };
  for (const auto& [text, notation, kind, value] :
       std::initializer_list<Case>{{" +3e0 ", unsure, real, 3},
                                   {"\u22122,5", comma, real, -2.5},
                                   {"1,5", unsure, real, 1.5},
                                   {"0,125", unsure, real, 0.125},
                                   {"1,234", unsure, ambiguous},
                                   {"1,234", point, real, 1234},
                                   {"1,234", comma, real, 1.234},
                                   {"1.234,5", comma, real, 1234.5},
                                   {"1,234,567", unsure, real, 1234567},
                                   {"1,5", point, word},
                                   {"1.5", comma, word},
                                   {"1,2,3", unsure, word},
                                   {"+-1", unsure, word},
                                   {"0x10", unsure, word},
                                   {"1e999", unsure, real, HUGE_VAL},
                                   {"5%", unsure, real, 5},
                                   {"5%%", unsure, word},
                                   {"n/a", comma, missing},
                                   {"", unsure, missing},
                                   {"9007199254740993", unsure, long_integer, 0x1p53}}) {
    const Cell cell = parse_cell(text, notation);
    EXPECT_EQ(std::pair(cell.kind, cell.value), std::pair(kind, value)) << text;
  }
}

}  // namespace
}  // namespace cohist::io
