// The public API on the CPU.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "kernels/cpu/counter.hpp"
#include "src/engine/binning/binning.hpp"
#include "support/pages.hpp"
#include "tests/harness/oracle.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {
namespace {

using testing::ElementsAre;

const Options cpu_only{.split = Split::fixed(1)};

class OnEachInstructionSet : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::vector<std::string> supported = describe_machine().instruction_sets;
    if (std::ranges::count(supported, GetParam()) == 0) GTEST_SKIP() << "this CPU lacks it";
    setenv("COHIST_INSTRUCTION_SET", GetParam().c_str(), 1);
    ASSERT_EQ(describe_machine().instruction_set, GetParam());
  }
  void TearDown() override { unsetenv("COHIST_INSTRUCTION_SET"); }
};

INSTANTIATE_TEST_SUITE_P(Cpu, OnEachInstructionSet, testing::Values("portable", "avx2", "avx512"),
                         [](const auto& set) { return set.param; });

TEST_P(OnEachInstructionSet, CountsAndRangesFollowTheRule) {
  Engine engine;
  for (std::uint64_t seed = 0; seed < trial_count(1200); ++seed) {
    Trial trial(seed);
    const Options options = trial.options(false);
    Histogram histogram(trial.axis);
    const Report report = engine.fill(histogram, trial.samples(), options);
    ASSERT_TRUE(same_slots(slots_of(histogram), count_by_rule(trial.axis, trial.samples())))
        << seed;
    ASSERT_EQ(report.samples(Processor::cpu), trial.samples().count) << seed;
    const Extent got = engine.extent(trial.samples(), options);
    const Extent wanted = extent_by_rule(trial.samples());
    ASSERT_EQ(std::pair(got.min, got.max), std::pair(wanted.min, wanted.max)) << seed;
  }
}

TEST_P(OnEachInstructionSet, LongRunsOfFewByteValuesAreExact) {
  Engine engine;
  for (const unsigned mask : {0xffU, 0x3fU, 0xc1U, 0x01U}) {
    std::vector<std::uint8_t> bytes = random_bytes(300'007);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(byte & mask);
    const std::vector<std::uint32_t> words(bytes.begin(), bytes.end());
    for (const Samples& input : {samples(bytes), samples(words)}) {
      Histogram histogram(Axis::integer(256, 0, 256));
      engine.fill(histogram, input, {.split = Split::fixed(1), .threads = 1});
      ASSERT_TRUE(same_slots(slots_of(histogram), count_by_rule(histogram.axis(), input))) << mask;
    }
  }
}

TEST_P(OnEachInstructionSet, NarrowAndWideCountersAddUp) {
  const std::vector<std::uint8_t> bytes = random_bytes(600'007);
  std::vector<std::uint16_t> shorts(bytes.size());
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const bool is_spread = index / 5000 % 2 == 0;
    shorts[index] = static_cast<std::uint16_t>((bytes[index] & 0xf0) << (is_spread ? 8 : 4));
  }
  const std::vector<std::uint32_t> words(shorts.begin(), shorts.end());
  for (const Samples& input : {samples(shorts), samples(words)}) {
    Histogram histogram(Axis::integer(65536, 0, 65536));
    Engine().fill(histogram, input, {.split = Split::fixed(1), .threads = 1});
    ASSERT_TRUE(same_slots(slots_of(histogram), count_by_rule(histogram.axis(), input)));
  }
}

/// Noise of `spread` values around a level that jumps now and then, with outliers.
std::vector<std::uint16_t> background(Dice& dice, std::uint64_t spread) {
  std::vector<std::uint16_t> pixels;
  for (const std::uint64_t level : {700U, 760U, 0U, 0x7fffU, 0x7c00U, 4000U}) {
    const auto outliers = dice.pick<std::uint64_t>({3, 5, 50, 5000});
    for (std::uint64_t left = dice.below(40'000); left > 0; --left) {
      const std::uint64_t near = level + dice.below(spread) - spread / 2;
      pixels.push_back(static_cast<std::uint16_t>(dice.one_in(outliers) ? dice.bits() : near));
    }
  }
  return pixels;
}

TEST_P(OnEachInstructionSet, ABackgroundThatMovesAndItsOutliersAddUp) {
  Engine engine;
  for (std::uint64_t seed = 0; seed < trial_count(60); ++seed) {
    Dice dice(seed);
    const std::vector pixels = background(dice, dice.pick<std::uint64_t>({1, 2, 60, 256, 300}));
    const Samples input{pixels.data(), pixels.size(),
                        dice.pick({SampleType::u16, SampleType::i16, SampleType::f16})};
    Histogram histogram(dice.pick({Axis::integer(65536, 0, 65536), Axis::integer(4096, 0, 4096),
                                   Axis::integer(512, -256, 768), Axis::regular(999, -3, 730)}));
    engine.fill(histogram, input, {.split = Split::fixed(1), .threads = dice.pick({1U, 3U})});
    ASSERT_TRUE(same_slots(slots_of(histogram), count_by_rule(histogram.axis(), input))) << seed;
  }
}

TEST_P(OnEachInstructionSet, ABackgroundIsFlushedWithTheRest) {
  Dice dice(1);
  const std::vector pixels = background(dice, 60);
  Slots cells(65536);
  Slots wanted(65536);
  for (const std::uint16_t pixel : pixels) ++wanted[pixel];
  kernels::cpu::Totals totals(cells.data());
  const auto counter = std::make_unique<kernels::cpu::Counter>();
  const kernels::cpu::CounterSetup setup{{kernels::RawBinner<std::uint16_t>{}, 65536, 2},
                                         kernels::cpu::chosen_instruction_set(),
                                         true,
                                         &totals,
                                         10'000};
  const std::byte* const bytes = std::as_bytes(std::span(pixels)).data();
  counter->start(setup, 0);
  counter->count(bytes, 9000);  // a run that fails must leave nothing to the next
  counter->start(setup, 0);
  counter->count(bytes, pixels.size());
  counter->finish();
  EXPECT_TRUE(same_slots(cells, wanted));
}

TEST_P(OnEachInstructionSet, FloatsThatAreAllOnOrBesideAnEdgeAreExact) {
  const Axis axis = Axis::regular(255, -1.3, 2.9, SampleType::f32);
  std::vector<float> floats;
  for (const std::uint8_t byte : random_bytes(20'011)) {
    const auto edge = static_cast<float>(axis.edge(byte));
    floats.insert(floats.end(), {edge, std::nextafter(edge, -9.F), std::nextafter(edge, 9.F)});
  }
  for (std::size_t index = 0; index < floats.size(); index += 997) floats[index] = NAN;
  const std::vector<double> doubles(floats.begin(), floats.end());
  for (const Samples& input : {samples(floats), samples(doubles)}) {
    Histogram histogram(axis);
    Engine().fill(histogram, input, cpu_only);
    ASSERT_TRUE(same_slots(slots_of(histogram), count_by_rule(axis, input)));
  }
}

TEST_P(OnEachInstructionSet, OneFloatOnAnEdgeLosesNoneOfThoseAroundIt) {
  const Axis axis = Axis::regular(500, -1.3, 2.9, SampleType::f32);
  std::vector<float> centres;
  for (const std::uint8_t byte : random_bytes(20'011))
    centres.push_back(static_cast<float>(std::midpoint(axis.edge(byte), axis.edge(byte + 1))));
  Engine engine;
  for (std::size_t index = 0; index < 2100; index += 7) {
    std::vector<float> floats = centres;
    floats[index] = static_cast<float>(axis.edge(300));
    Histogram histogram(axis);
    engine.fill(histogram, samples(floats), cpu_only);
    ASSERT_TRUE(same_slots(slots_of(histogram), count_by_rule(axis, samples(floats)))) << index;
  }
}

TEST_P(OnEachInstructionSet, PrivateCountersAreFlushedBeforeTheyFill) {
  for (std::uint64_t seed = 0; seed < trial_count(100); ++seed) {
    const Trial trial(seed);
    const engine::Binning binning = engine::choose_binning({trial.axis, trial.type});
    const auto size = static_cast<std::uint32_t>(size_of(trial.type));
    Slots cells(binning.cells);
    kernels::cpu::Totals totals(cells.data());
    constexpr std::uint64_t capacity = 5000;
    const auto counter = std::make_unique<kernels::cpu::Counter>();
    counter->start(
        {{binning.binner, binning.cells, size, trial.byte_order != std::endian::native && size > 1},
         kernels::cpu::chosen_instruction_set(),
         seed % 5 != 0,
         &totals,
         capacity},
        0);
    counter->count(&trial.bytes.data()[trial.offset], trial.samples().count);
    ASSERT_LE(trial.samples().count - std::reduce(cells.begin(), cells.end()), capacity) << seed;
    counter->finish();
    Slots slots(trial.axis.bins() + 3);
    binning.fold(cells.data(), slots);
    ASSERT_TRUE(same_slots(slots, count_by_rule(trial.axis, trial.samples()))) << seed;
  }
}

TEST(Counting, MoreThanTwoToThe32SamplesInOneBin) {
  const support::Pages zeros((std::size_t{1} << 32) + 12345);  // never written, so it takes no room
  Histogram histogram(Axis::integer(2, 0, 2));
  Engine().fill(histogram, {zeros.data(), zeros.size()}, {.split = Split::fixed(1), .threads = 1});
  EXPECT_THAT(histogram.counts(), ElementsAre(zeros.size(), 0));
}

TEST(Counting, MoreThanTwoToThe32WeightsInOneBin) {
  constexpr std::uint64_t count = (std::uint64_t{1} << 32) + 12345;
  const std::uint8_t label = 0;
  const double weight = 0x1.fffffffffffffp3;
  Histogram histogram(Layout{{Axis::integer(2, 0, 2)}, Weights::reals});
  Engine().fill(histogram,
                Records{.columns = {{&label, SampleType::u8, {count}, {0}}},
                        .weights = Array{&weight, SampleType::f64, {count}, {0}}},
                {.split = Split::fixed(1)});
  EXPECT_THAT(histogram.row<double>().bins, ElementsAre(weight * count, 0));
}

TEST(Counting, PresetsAreTheClassicWorkloads) {
  for (const auto& [name, count, type, bins] : {std::tuple("chai", 1'572'864, SampleType::u32, 256),
                                                {"ints", 1'000'000, SampleType::u32, 256},
                                                {"rodinia", 1 << 22, SampleType::f32, 1024}}) {
    const Preset preset(name);
    Histogram histogram(preset.axis());
    Engine().fill(histogram, preset.samples());
    EXPECT_EQ(preset.samples().type, type);
    EXPECT_EQ(histogram.counts().size(), bins);
    EXPECT_EQ(std::reduce(histogram.counts().begin(), histogram.counts().end()), count);
  }
  EXPECT_THROW(Preset("hsto"), InvalidArgument);
}

TEST(Counting, MillionsOfBins) {
  const std::vector<std::uint8_t> bytes = random_bytes(400'000);
  const Samples words{bytes.data(), bytes.size() / 4, SampleType::u32};
  Histogram histogram(Axis::regular(3'000'000, 0, 4e9));
  Engine().fill(histogram, words, {.split = Split::fixed(1), .threads = 3});
  EXPECT_TRUE(same_slots(slots_of(histogram), count_by_rule(histogram.axis(), words)));
}

TEST(Counting, CommonAxesGetTheQuickBinners) {
  const auto binner = [](const Axis& axis, SampleType type) {
    return engine::choose_binning({axis, type}).binner;
  };
  using namespace kernels;  // NOLINT(*-using-namespace)
  using enum SampleType;
  using std::holds_alternative;
  EXPECT_TRUE(
      holds_alternative<ShiftBinner<std::uint16_t>>(binner(Axis::regular(100, 3, 4000), u16)));
  EXPECT_TRUE(
      holds_alternative<ShiftBinner<std::uint64_t>>(binner(Axis::regular(256, -512, 512), i64)));
  EXPECT_TRUE(holds_alternative<ScaleBinner<IntegerRuler<std::uint32_t>>>(
      binner(Axis::regular(1000, -7.5, 1e6), i32)));
  EXPECT_TRUE(holds_alternative<ScaleBinner<IntegerRuler<std::uint64_t>>>(
      binner(Axis::regular(1000, 0, 1e18, u64), u64)));
  EXPECT_TRUE(holds_alternative<ScaleBinner<FloatRuler<float>>>(
      binner(Axis::regular(65536, -1.3, 2.9, f32), f32)));
  EXPECT_TRUE(holds_alternative<ScaleBinner<FloatRuler<double>>>(
      binner(Axis::regular(1 << 20, -1.3, 2.9), f64)));
}

TEST(Counting, ImpossibleSamplesAreRefused) {
  Engine engine;
  Histogram histogram(Axis::regular(2, 0, 1));
  EXPECT_THROW(engine.fill(histogram, {nullptr, 1}), InvalidArgument);
  EXPECT_THROW(engine.fill(histogram, {&engine, ~std::uint64_t{0}, SampleType::f64}),
               InvalidArgument);
  EXPECT_EQ(histogram.samples(), 0);
}

TEST(Histogram, FillsAddUpAndClamp) {
  Engine engine;
  Histogram histogram(Axis::regular(2, 0, 4));
  engine.fill(histogram, samples(std::array{-1.0, 0.0, 4.0, 5.0, std::nan("")}));
  engine.fill(histogram, samples(std::vector{2, 9}), cpu_only);
  EXPECT_THAT(slots_of(histogram), ElementsAre(1, 1, 2, 2, 1));
  Histogram twice = histogram;
  twice += histogram;
  twice.clamp();
  EXPECT_THAT(slots_of(twice), ElementsAre(0, 4, 8, 0, 2));
  EXPECT_EQ(twice.samples(), 14);
  EXPECT_NE(twice, histogram);
  EXPECT_THROW(twice += Histogram(Axis::regular(2, 0, 5)), InvalidArgument);
}

TEST(PinnedBuffer, IsZeroedAndCountableOnAnyMachine) {
  const PinnedBuffer buffer(100'000);
  Histogram histogram(Axis::integer(1, 0, 1));
  Engine().fill(histogram, {buffer.data(), buffer.size()});
  EXPECT_THAT(histogram.counts(), ElementsAre(100'000));
}

}  // namespace
}  // namespace cohist::test
