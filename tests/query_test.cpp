// The queries and their sources, on the CPU and on a stand-in GPU.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "src/query/count_query.hpp"
#include "src/query/quantile_query.hpp"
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

TEST(Answers, WithWeightsOrAnyLabelsAreThoseOfASortUnderEverySplit) {
  StandInPlatform platform;
  engine::EngineImpl impl(platform, 4);
  for (std::uint64_t seed = 0; seed < trial_count(300) / 2; ++seed) {
    ValueTrial trial(seed);
    const bool has_gpu = seed % 2 == 0;
    platform.memory = has_gpu ? trial.dice.pick({Memory::pageable, Memory::pinned, Memory::device})
                              : Memory::pageable;
    ASSERT_TRUE(trial.weighted_answers_are_right(impl, trial.options(has_gpu, platform.memory)))
        << seed;
    ASSERT_TRUE(trial.labels_are_right(impl, trial.options(has_gpu, platform.memory))) << seed;
  }
}

TEST(Answers, TakeWeights) {
  const std::vector<std::int64_t> values{10, 40, 20, 30};
  std::vector<float> weights{0.5, 0, 0.5, 3};
  const GroupedValues input{.values = array(values), .weights = array(weights)};
  Engine engine;
  EXPECT_THAT(engine.quantiles(input, {{0, 0.25, 0.26, 1}, QuantileMethod::inverted_cdf}),
              ElementsAre(10, 20, 30, 30));
  Statistics all = engine.statistics(input).at(0);
  all += Statistics(all);
  EXPECT_EQ(all.weight, 8);
  EXPECT_EQ(all.mean(), 26.25);
  EXPECT_DOUBLE_EQ(all.deviation(), std::sqrt(48.4375));
  EXPECT_THAT([&] { return engine.quantiles(input, {{0.5}}); },
              ThrowsMessage<InvalidArgument>(HasSubstr("inverted_cdf")));
  weights[1] = -1;
  EXPECT_THAT([&] { return engine.statistics(input); },
              ThrowsMessage<InvalidArgument>(HasSubstr("negative")));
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

/// Gives each block once, or as often as it is asked.
class ListedBlocks final : public query::Source {
 public:
  ListedBlocks(std::vector<query::Block> blocks, std::optional<query::SpoolLimits> if_once)
      : blocks_(std::move(blocks)), if_once_(if_once) {}

  unsigned reads = 0;

 private:
  void read(const query::TakeBlock& take) override {
    ++reads;
    for (const query::Block& block : blocks_) take(block);
  }
  [[nodiscard]] bool can_repeat() const override { return !if_once_; }
  [[nodiscard]] query::SpoolLimits spool_limits() const override {
    return if_once_.value_or(query::SpoolLimits());
  }

  std::vector<query::Block> blocks_;
  std::optional<query::SpoolLimits> if_once_;
};

class Queries : public testing::Test {
 protected:
  Queries() { std::iota(values.begin(), values.end(), 1e9); }

  /// Ten of them, each with its values in reverse and as the columns of a matrix.
  [[nodiscard]] std::vector<query::Block> blocks() const {
    std::vector<query::Block> all;
    for (std::size_t end = 100; end <= values.size(); end += 100)
      all.push_back({{{Array{&values[end - 1], SampleType::f64, {20, 5}, {-8, -160}}}}});
    return all;
  }

  [[nodiscard]] static query::QuantileQuery median() {
    return {{SampleType::f64, {{0.5}}}, {SampleType::f64}};
  }

  std::vector<double> values = std::vector<double>(1000);
  Engine engine;
  Options options;
  query::Runner runner{engine, options};
};

TEST_F(Queries, InputThatCannotRepeatIsSpooledInMemoryOrOnDisk) {
  for (const std::uint64_t memory_bytes : {0U, 3000U, 8000U}) {
    ListedBlocks source(blocks(), query::SpoolLimits{memory_bytes, 0.5});
    query::QuantileQuery query = median();
    run(query, source, runner);
    EXPECT_EQ(std::move(query).finish().values.at(0), 1e9 + 499.5);
    EXPECT_EQ(source.reads, 1);
    EXPECT_EQ(source.is_held(), memory_bytes == 8000);
  }
}

TEST_F(Queries, ASpoolThatIsNeededAndHasNoRoomIsAnError) {
  ListedBlocks source(blocks(), query::SpoolLimits{3000, 0});
  query::QuantileQuery query = median();
  EXPECT_THAT([&] { run(query, source, runner); }, ThrowsMessage<Error>(HasSubstr("TMPDIR")));
}

TEST_F(Queries, ValuesThatChangeBetweenPassesAreAnError) {
  query::QuantileQuery query = median();
  const auto pass = [&] {
    query.add({{{array(values)}}}, runner);
    query.advance();
  };
  pass();
  values.front() = 0;
  EXPECT_THAT(pass, ThrowsMessage<Error>(HasSubstr("changed between two passes")));
}

TEST_F(Queries, PartialsThatWereMadeApartMerge) {
  const auto merge = [](query::MergeableQuery& into, const query::MergeableQuery& from) {
    query::Message message;
    from.save(message);
    query::MessageReader reader(message);
    into.merge(reader);
  };
  query::QuantileQuery all = median();
  while (!all.is_done()) {
    query::QuantileQuery before = median();
    merge(before, all);
    for (const query::Block& block : blocks()) {
      query::QuantileQuery own = median();
      merge(own, before);
      own.add(block, runner);
      merge(all, own);
    }
    all.advance();
  }
  query::CountQuery other({{Axis::integer(3, 0, 3)}});
  EXPECT_THROW(merge(other, all), InvalidArgument);
  EXPECT_EQ(std::move(all).finish().values.at(0), 1e9 + 499.5);
}

TEST_F(Queries, OnlyAFinalSumOfIntegersCanOverflow) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const std::vector<std::uint8_t> zeros(3);
  const std::vector up{most, most, most};
  const std::vector<std::int64_t> down{-most, -most, -5};
  const auto in_last_row = [&](const std::vector<std::int64_t>& weights) {
    return query::Block{{{{zeros.data(), SampleType::u8, {1, 1, 3}}},
                         Array{weights.data(), SampleType::i64, {1, 1, 3}}},
                        {1, 2}};
  };
  query::CountQuery query({{Axis::integer(1, 0, 1)}, Weights::signed_integers, {2, 3}});
  query.add(in_last_row(up), runner);
  EXPECT_THROW(std::ignore = query.finish_as_integers(), Overflow);
  query.add(in_last_row(down), runner);
  EXPECT_THAT(std::move(query).finish().row<std::int64_t>(5).bins, ElementsAre(most - 5));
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
