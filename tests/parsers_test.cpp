#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#include "src/io/table/cell.hpp"
#include "tests/harness/table_rows.hpp"
#include "tests/harness/trial.hpp"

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

TEST(Parsers, TheQuickScannerGivesTheRowsOfThePlainOne) {
  for (std::uint64_t seed = 0; seed < 10 * test::trial_count(300); ++seed) {
    test::Dice dice(seed);
    Dialect dialect{dice.pick({',', ',', ';', '\t', ' ', '\0'}), dice.pick({'"', '"', '"', '\0'})};
    if (dice.one_in(4)) dialect.comment = dice.pick({"", "a", "#"});
    const std::size_t width = dialect.separator == 0 ? 1 : dice.pick({1U, 2U, 5U, 70U});
    const std::string mark(1, dialect.separator == 0 ? ',' : dialect.separator);
    const std::uint64_t rarity = dice.pick({3U, 30U, 1000U});
    const std::string line_end = dice.pick({"\n", "\r\n", "\r"});
    std::string text;
    for (std::size_t cell = 1; text.size() < 6000; ++cell) {
      text += dice.one_in(rarity)
                  ? dice.pick<std::string>({"5\" nail", "\"Big\" reef", "\"a\nb\"", "\"a\r\n\"",
                                            " \"a\" ", "# a", "#", "\"", "\t", " a ", "\n", "\r",
                                            mark, "\"\"\"", "# \"" + mark})
                  : dice.pick<std::string>({"1.5", "abcdefghijklm", "", "\"\"",
                                            "\"a" + mark + "b\"", "\"a\"\"b\"", "7"});
      text += cell % width == 0 ? line_end : mark;
    }
    ASSERT_TRUE(test::scanners_agree(text, dialect, width)) << seed;
  }
}

TEST(Parsers, AShortNumberIsWhatTheCLibraryReads) {
  test::Dice dice(1);
  for (int turn = 0; turn < 100'000; ++turn) {
    std::string text = std::to_string(dice.bits()).substr(0, 1 + dice.below(14));
    if (!dice.one_in(4)) text.insert(dice.below(text.size()), ".");
    if (dice.one_in(2)) text.insert(0, "-");
    ASSERT_EQ(parse_short(text, '.'), std::strtod(text.c_str(), nullptr)) << text;
  }
  for (const char* text :
       {"", "-", ".", "1.", "1.2.3", "1,5", "+1", "1e3", "--1", "1234567890123456"})
    EXPECT_EQ(parse_short(text, '.'), std::nullopt) << text;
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
