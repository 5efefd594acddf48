// Several axes, weights, masks, strides and batches, on the CPU.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "src/core/sample_values.hpp"
#include "tests/harness/oracle.hpp"
#include "tests/harness/record_trial.hpp"

namespace cohist::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Axis three_bins = Axis::integer(3, 0, 3);

TEST(Records, FollowTheRuleAndAddToWhatIsThere) {
  Engine engine;
  for (std::uint64_t seed = 0; seed < trial_count(300); ++seed) {
    RecordTrial trial(seed);
    Histogram histogram(trial.layout);
    const int times = trial.dice.pick({1, 1, 2});
    for (int time = 0; time < times; ++time)
      engine.fill(histogram, trial.records(), trial.options(false));
    ASSERT_TRUE(trial.is_in(histogram, times)) << seed;
    ASSERT_TRUE(trial.has(engine.extents(trial.records()))) << seed;
  }
}

TEST(Records, AnUnalignedRegionOfAnImageIsCountedInPlace) {
  std::array<std::uint8_t, 256> image{};
  std::iota(image.begin(), image.end(), 0);
  Histogram histogram(Axis::integer(256, 0, 256));
  Engine().fill(histogram, Records{{{&image[16 + 5], SampleType::u8, {3, 3}, {16, 1}}}});
  Slots wanted(259);
  for (const std::size_t value : {21U, 22U, 23U, 37U, 38U, 39U, 53U, 54U, 55U})
    wanted[value + 1] = 1;
  EXPECT_TRUE(same_slots(slots_of(histogram), wanted));
}

TEST(Records, InterleavedChannelsAndTablesTooLargeForAThreadMatchPlainFills) {
  const std::vector<std::uint8_t> video = random_bytes(2 * 70'001 * 3);
  const std::vector<std::uint8_t> ones(video.size(), 1);
  Engine engine;
  for (const Axis& axis : {Axis::integer(256, 0, 256), Axis::regular(400'000, 3, 200)}) {
    Records frames{{{video.data(), SampleType::u8, {2, 3, 70'001}, {70'001 * 3, 1, 3}}}};
    Histogram counts(Layout{.axes = {axis}, .batch = {2, 3}});
    Histogram sums(Layout{{axis}, Weights::reals, {2, 3}});
    engine.fill(counts, frames, {.threads = 3});
    frames.weights = {ones.data(), SampleType::u8, {2, 3, 70'001}};
    engine.fill(sums, frames, {.threads = 3});
    std::vector<std::uint8_t> last(70'001);
    for (std::size_t pixel = 0; pixel < last.size(); ++pixel)
      last[pixel] = video[(70'001 + pixel) * 3 + 2];
    const Slots wanted = count_by_rule(axis, samples(last));
    const std::span bins = std::span(wanted).subspan(1, axis.bins());
    EXPECT_TRUE(std::ranges::equal(counts.row<std::uint64_t>(5).bins, bins));
    EXPECT_TRUE(std::ranges::equal(sums.row<double>(5).bins, bins, {}, {},
                                   [](std::uint64_t count) { return static_cast<double>(count); }));
  }
}

TEST(Records, AStrideOfZeroRepeatsAnElement) {
  const std::array<std::uint8_t, 2> values{0, 2};
  Histogram histogram(Layout{.axes = {three_bins}, .batch = {3}});
  Engine().fill(histogram, Records{{{values.data(), SampleType::u8, {3, 2, 5}, {0, 1, 0}}}});
  for (std::size_t row = 0; row < 3; ++row) {
    EXPECT_THAT(histogram.row<std::uint64_t>(row).bins, ElementsAre(5, 0, 5));
  }
}

TEST(Weights, AHugeOrNanOneTouchesOnlyItsOwnBin) {
  const std::vector<int> values{0, 1, 2};
  for (const double first : {1e20, std::numeric_limits<double>::quiet_NaN()}) {
    const std::vector<double> weights{first, 1, 3};
    Histogram histogram(Layout{{three_bins}, Weights::reals});
    Engine().fill(histogram, Records{{array(values)}, array(weights)});
    EXPECT_THAT(histogram.row<double>().bins,
                ElementsAre(testing::NanSensitiveDoubleEq(first), 1, 3));
    EXPECT_THAT(histogram.squares().bins.subspan(1), ElementsAre(1, 9));
  }
}

TEST(Weights, EveryShortFloatIsWidenedExactly) {
  std::vector<std::uint16_t> all(65536);
  std::iota(all.begin(), all.end(), 0);
  for (const SampleType type : {SampleType::f16, SampleType::bf16}) {
    Histogram histogram(Layout{{Axis::integer(65536, 0, 65536)}, Weights::reals});
    Engine().fill(histogram, Records{{array(all)}, Array{all.data(), type, {all.size()}}});
    for (const std::uint16_t bits : all) {
      const double sum = histogram.row<double>().bins[bits];
      ASSERT_TRUE(sum == decode(type, bits) || (std::isnan(sum) && std::isnan(decode(type, bits))))
          << bits;
    }
  }
}

TEST(Weights, OnlyAnIntegerSumThatDoesNotFitInTheEndIsAnError) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const std::vector<int> values(5, 1);
  const std::vector<std::int64_t> weights{most, most, most, -most, -most};
  Engine engine;
  Histogram histogram(Layout{{three_bins}, Weights::signed_integers});
  const Records records{{array(values)}, array(weights)};
  engine.fill(histogram, records);
  const Histogram before = histogram;
  EXPECT_THROW(engine.fill(histogram, records), Overflow);
  EXPECT_THROW(histogram += before, Overflow);
  EXPECT_THAT(histogram.row<std::int64_t>().bins, ElementsAre(0, most, 0));

  Histogram without_sign(Layout{{three_bins}, Weights::unsigned_integers});
  engine.fill(without_sign,
              Records{{array(samples(values.data(), 2))}, array(samples(weights.data(), 2))});
  EXPECT_THAT(without_sign.counts(), ElementsAre(0, 2 * std::uint64_t{most}, 0));
}

TEST(Records, ThatDoNotFitTheHistogramAreRefused) {
  const std::vector<float> two(2);
  const std::vector<float> three(3);
  const auto refuses = [](const Layout& layout, const Records& records, const char* cause) {
    const auto fill = [&] {
      Histogram histogram(layout);
      Engine().fill(histogram, records);
    };
    EXPECT_THAT(fill, ThrowsMessage<InvalidArgument>(HasSubstr(cause)));
  };
  const Axis wide = Axis::integer(1 << 14, 0, 1);
  refuses({{three_bins, three_bins}}, {{array(two), array(three)}},
          "shape (3), but the first column has (2)");
  refuses({{three_bins, three_bins}}, {{array(two)}}, "a column for each axis");
  refuses({{three_bins}}, {{array(two)}, array(two)}, "layout has none");
  refuses({{three_bins}, Weights::reals}, {{array(two)}}, "there are none");
  refuses({{three_bins}, Weights::signed_integers}, {{array(two)}, array(two)}, "are floats");
  refuses({{three_bins}}, {.columns = {array(two)}, .keep = {array(two)}}, "of bytes");
  refuses({.axes = {three_bins}, .batch = {3}}, {{array(two)}}, "batch shape (3)");
  refuses({{wide, wide}}, {}, "16384 x 16384 bins are too many");
  refuses({.axes = {wide}, .batch = {1UL << 60, 1UL << 60}}, {}, "too many");
}

}  // namespace
}  // namespace cohist::test
