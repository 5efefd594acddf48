#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <limits>

#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "tests/harness/oracle.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<Number> edges_of(const Axis& axis) {
  std::vector<Number> edges(axis.bins() + 1);
  for (std::size_t index = 0; index < edges.size(); ++index) edges[index] = axis.edge(index);
  return edges;
}

bool strictly_increasing(const Axis& axis) {
  const std::vector<Number> edges = edges_of(axis);
  return std::ranges::adjacent_find(edges, std::greater_equal{}) == edges.end() &&
         std::isfinite(static_cast<double>(edges.front())) &&
         std::isfinite(static_cast<double>(edges.back()));
}

TEST(Axis, RegularEdgesRoundAfterEachStep) {
  EXPECT_THAT(edges_of(Axis::regular(10, 0.9, 1.1)),
              ElementsAre(0.9, 0.92, 0.9400000000000001, 0.9600000000000001, 0.9800000000000001,
                          1.0, 1.02, 1.04, 1.06, 1.08, 1.1));
}

TEST(Axis, NarrowFloatsGetEdgesOfTheirType) {
  EXPECT_THAT(edges_of(Axis::regular(3, 0.7, 1.0, SampleType::f32)),
              ElementsAre(0.7F, 0.8F, 0.9F, 1));
  EXPECT_THAT(edges_of(Axis::regular(3, 0, 1, SampleType::f16)),
              ElementsAre(0, 0.333251953125, 0.66650390625, 1));
}

TEST(Axis, ConstantAndEmptyDataAreWidened) {
  EXPECT_THAT(edges_of(Axis::regular(2, {SampleType::i32, 7, 7})), ElementsAre(6.5, 7, 7.5));
  EXPECT_THAT(edges_of(Axis::regular(2, Extent{})), ElementsAre(0, 0.5, 1));
  for (const double huge : {1e10, 1e20, -1e300, std::numeric_limits<double>::max()}) {
    EXPECT_TRUE(strictly_increasing(Axis::regular(256, {SampleType::f64, huge, huge}))) << huge;
  }
  EXPECT_THAT(edges_of(Axis::regular(2, {SampleType::u64, 0x1p60L, 0x1p60L})),
              ElementsAre(0x1p60L - 1, 0x1p60L, 0x1p60L + 1));
}

TEST(Axis, AWiderTypeTakesOverWhereEdgesWouldCollapseOrOverflow) {
  EXPECT_TRUE(strictly_increasing(Axis::regular(4096, {SampleType::f16, 1, 2})));
  EXPECT_TRUE(strictly_increasing(Axis::regular(4, {SampleType::f32, -3e38F, 3e38F})));
  EXPECT_THAT(edges_of(Axis::regular(2, -1.5e308, 1.5e308)), ElementsAre(-1.5e308, 0, 1.5e308));
}

TEST(Axis, LargeIntegersGetIntegerEdges) {
  EXPECT_THAT(edges_of(Axis::regular(2, {SampleType::i64, 0x1p53L + 1, 0x1p53L + 4})),
              ElementsAre(0x1p53L + 1, 0x1p53L + 3, 0x1p53L + 4));
  EXPECT_THAT(edges_of(Axis::integer(2, 0, 0x1p64L)), ElementsAre(0, 0x1p63L, 0x1p64L));
}

TEST(Axis, IntegerEdgesFollowChaisRule) {
  for (const std::uint64_t bins : {1U, 256U, 364U, 4096U, 5000U}) {
    const Axis axis = Axis::integer(bins, 0, 4096);
    for (std::uint64_t value = 0; value < 4096; ++value) {
      ASSERT_LE(axis.edge(value * bins >> 12), value);
      ASSERT_GT(axis.edge((value * bins >> 12) + 1), value);
    }
  }
}

TEST(Axis, EdgesNeverDecreaseAndPrintExactly) {
  for (std::uint64_t seed = 0; seed < trial_count(200); ++seed) {
    const std::vector<Number> edges = edges_of(Trial(seed).axis);
    ASSERT_TRUE(std::ranges::is_sorted(edges)) << seed;
    for (const Number edge : {edges.front(), edges[edges.size() / 2], edges.back()}) {
      const std::string text = core::exact_text(edge);
      const bool integer = text.find_first_of(".ei") == std::string::npos;
      ASSERT_EQ(integer ? std::strtold(text.c_str(), nullptr) : std::strtod(text.c_str(), nullptr),
                edge);
    }
  }
}

TEST(Axis, EqualityIsOfEdgesAndTheUpperEnd) {
  EXPECT_EQ(Axis::regular(2, 0, 4), Axis::variable({0, 2, 4}));
  EXPECT_EQ(Axis::regular(2, 0, 4), Axis::variable(std::array{0.0, 2.0, 4.0}));
  EXPECT_NE(Axis::regular(2, 0, 4), Axis::integer(2, 0, 4));
  EXPECT_NE(Axis::regular(3, 0, 1), Axis::regular(3, 0, 1, SampleType::f32));
}

TEST(Axis, RefusalsNameTheCause) {
  const auto refuses = [](const auto& make, const char* cause) {
    EXPECT_THAT(make, ThrowsMessage<InvalidArgument>(HasSubstr(cause)));
  };
  refuses([] { return Axis::regular(0, 0, 1); }, "bins");
  refuses([] { return Axis::regular(max_bins + 1, 0, 1); }, "bins");
  refuses([] { return Axis::regular(2, 5, 1); }, "reversed");
  refuses([] { return Axis::regular(2, 0, INFINITY); }, "finite");
  refuses([] { return Axis::regular(2, NAN, 1); }, "finite");
  refuses([] { return Axis::integer(2, 0.5, 4); }, "integer ends");
  refuses([] { return Axis::integer(2, 4, 4); }, "empty");
  refuses([] { return Axis::variable({1}); }, "two edges");
  refuses([] { return Axis::variable({1, 3, 3}); }, "3 follows 3");
  refuses([] { return Axis::variable({1, NAN}); }, "increasing");
  refuses([] { return Axis::regular(2, 0, 1).edge(3); }, "no edge 3");
}

TEST(ShortFloats, EveryValueDecodesAndRoundsBack) {
  for (const SampleType type : {SampleType::f16, SampleType::bf16}) {
    for (std::uint64_t bits = 0; bits < 0x10000; ++bits) {
      const auto value = static_cast<double>(decode(type, bits));
      ASSERT_THAT(static_cast<double>(core::value_of(type, bits)),
                  testing::NanSensitiveDoubleEq(value));
      const auto next = static_cast<double>(decode(type, bits + 1));
      if (!std::isfinite(value) || !std::isfinite(next)) continue;
      ASSERT_EQ(core::nearest_bits(type, value), bits);
      ASSERT_EQ(core::nearest_bits(type, (value + next) / 2), bits + bits % 2);
    }
  }
}

TEST(Histogram, IsRestoredFromCountsAndNeverWraps) {
  const Axis axis = Axis::integer(2, 0, 2);
  Histogram histogram(axis);
  const Row<std::uint64_t> row = histogram.writable_row<std::uint64_t>();
  row.bins[1] = std::uint64_t{1} << 63;
  row.nan = 5;
  EXPECT_EQ(histogram.samples(), row.bins[1] + 5);
  const Histogram before = histogram;
  EXPECT_THROW(histogram += before, Overflow);
  EXPECT_EQ(histogram, before);
  row.overflow = row.bins[1];
  EXPECT_THROW(histogram.clamp(), Overflow);
  EXPECT_THROW((void)histogram.samples(), Overflow);
  EXPECT_THROW((void)histogram.row<double>(), InvalidArgument);
  EXPECT_THROW((void)histogram.row<std::uint64_t>(1), InvalidArgument);
}

}  // namespace
}  // namespace cohist::test
