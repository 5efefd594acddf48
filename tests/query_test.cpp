// Quantiles and statistics, on the CPU and on a stand-in GPU.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "src/query/selection.hpp"
#include "tests/harness/oracle.hpp"
#include "tests/harness/stand_in.hpp"
#include "tests/harness/value_trial.hpp"

namespace cohist::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Answers, AreThoseOfASortOnTheCpu) {
  Engine engine;
  for (std::uint64_t seed = 0; seed < trial_count(300); ++seed) {
    ValueTrial trial(seed);
    ASSERT_TRUE(trial.quantiles_are_right(engine::impl_of(engine), trial.options(false))) << seed;
    ASSERT_TRUE(trial.statistics_are_right(engine::impl_of(engine), trial.options(false))) << seed;
  }
}

TEST(Answers, AreThoseOfASortUnderEverySplit) {
  StandInPlatform platform;
  engine::EngineImpl impl(platform, 4);
  for (std::uint64_t seed = 0; seed < trial_count(300) / 2; ++seed) {
    ValueTrial trial(seed);
    platform.memory = trial.dice.pick({Memory::pageable, Memory::pinned, Memory::device});
    ASSERT_TRUE(trial.quantiles_are_right(impl, trial.options(true, platform.memory))) << seed;
    ASSERT_TRUE(trial.statistics_are_right(impl, trial.options(true, platform.memory))) << seed;
  }
}

TEST(Answers, InterpolateAndSayWhoDidTheWork) {
  const std::vector<std::int8_t> values{100, -100, 120, -128};
  Engine engine;
  Report report;
  EXPECT_THAT(engine.quantiles({array(values)}, {{0, 0.5, 0.75}}, {}, &report),
              ElementsAre(-128, 0, 105));
  EXPECT_EQ(report.samples(Processor::cpu), 4);
  const Statistics all = engine.statistics({array(values)}).at(0);
  EXPECT_THAT((std::array<Number, 4>{all.sum, all.mean(), all.min, all.max}),
              ElementsAre(-8, -2, -128, 120));
  EXPECT_THAT([&] { return engine.quantiles({array(values)}, {{1.5}}); },
              ThrowsMessage<InvalidArgument>(HasSubstr("from 0 to 1")));
  EXPECT_THAT(
      [&] {
        return engine.statistics({array(values), {array(values)}});
      },
      ThrowsMessage<InvalidArgument>(HasSubstr("a column for each axis")));
}

TEST(Answers, StatisticsOfPartsAddUpWithoutCancelling) {
  std::vector<double> values(1000);
  std::iota(values.begin(), values.end(), 1e9);
  Engine engine;
  Statistics sum;
  for (std::size_t first = 0; first < values.size(); first += 100)
    sum += engine.statistics({array(std::span(values).subspan(first, 100))}).at(0);
  EXPECT_EQ(sum.mean(), 1e9 + 499.5);
  EXPECT_DOUBLE_EQ(sum.deviation(), std::sqrt((1e6 - 1) / 12));
}

TEST(Answers, ValuesThatChangeBetweenPassesAreAnError) {
  std::vector<double> values(1000);
  std::iota(values.begin(), values.end(), 1e9);
  Engine engine;
  const Options options;
  engine::Passes passes{engine::impl_of(engine), options};
  engine::Selection selection({SampleType::f64, {{0.5}}}, {1, 1}, values.size());
  const auto pass = [&] {
    std::vector<std::uint64_t> buckets(selection.sieve().words());
    engine::sift(passes, {array(values)}, selection.sieve(), buckets);
    selection.advance(buckets);
  };
  pass();
  values.front() = 0;
  EXPECT_THAT(pass, ThrowsMessage<Error>(HasSubstr("changed between two passes")));
}

TEST(FloatingAxis, CountsFollowTheRuleOnAndBesideEveryEdge) {
  using enum SampleType;
  Engine engine;
  for (const Axis& axis : {Axis::floating(0), Axis::floating(3), Axis::floating(2, f32),
                           Axis::floating(7, bf16), Axis::floating(4, f16)}) {
    const auto check = [&]<class Real>(Real) {
      std::vector<Real> values{NAN, -NAN, HUGE_VALF, -HUGE_VALF, Real{-0.0}};
      for (std::size_t index = 0; index <= axis.bins(); ++index) {
        const auto edge = static_cast<Real>(axis.edge(index));
        values.insert(values.end(), {std::nextafter(edge, Real{-HUGE_VALF}), edge,
                                     std::nextafter(edge, Real{HUGE_VALF})});
      }
      Histogram histogram(axis);
      engine.fill(histogram, samples(values));
      EXPECT_TRUE(same_slots(slots_of(histogram), count_by_rule(axis, samples(values))));
    };
    check(float{});
    check(double{});
  }
  const kernels::AnyBinner binner = engine::choose_binning({Axis::floating(), f32}).binner;
  EXPECT_TRUE(std::holds_alternative<kernels::LeadingBitsBinner<float>>(binner));
}

}  // namespace
}  // namespace cohist::test
