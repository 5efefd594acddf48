#include "src/experiment/bench/suites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include "src/experiment/bench/child_process.hpp"
#include "src/experiment/bench/file_suite.hpp"

namespace cohist::experiment::bench {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t gibibyte = 1 << 30;
constexpr std::uint64_t chai_bytes = sizeof(std::uint32_t) * 1536 * 1024;

const Options cpu_only{.split = Split::fixed(1)};
const Options gpu_only{.split = Split::fixed(0), .worklist = Worklist::host};
const Options dynamic_shared{.split = Split::dynamic(), .worklist = Worklist::shared};
const Options dynamic_host{.split = Split::dynamic(), .worklist = Worklist::host};

double rate(const Timings& timings, const std::string& method) {
  return timings.at(method).bytes_per_second();
}

double best_rate(const Timings& timings, const std::vector<Method>& methods) {
  double best = 0;
  for (const Method& method : methods) best = std::max(best, rate(timings, method.name));
  return best;
}

bool is(const Workload& workload, std::string_view name) {
  return workload.which().name == name;
}

bool is_uniform(const Workload& workload) {
  return workload.distribution() == Distribution::uniform;
}

std::vector<Method> operator+(std::vector<Method> left, const std::vector<Method>& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

void score_automatic(Harness& harness, const Input& input, const Timings& timings,
                     const std::vector<Method>& forced) {
  harness.score({"auto over the best forced choice", 0.9}, input,
                rate(timings, "auto") / best_rate(timings, forced));
}

/// Compares constant and spike data with the uniform data that ran before them.
void score_skew(Harness& harness, const Input& input, const Row& row) {
  const Distribution data = input.workload.distribution();
  const bool skewed = data == Distribution::constant || data == Distribution::spike;
  if (!skewed || input.workload.which().axis.bins() > 4096) return;
  const auto uniform = std::ranges::find_if(harness.results.rows, [&](const Row& other) {
    return other.data == "uniform" && other.suite == row.suite &&
           other.case_name == row.case_name && other.method == row.method;
  });
  if (uniform == harness.results.rows.end()) return;
  harness.score({"up to 4096 bins: spike or constant over uniform", 0.5}, input,
                uniform->seconds / row.seconds);
}

void device(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  const Input input = harness.lay_out(workload, Memory::device, bytes);
  const Timings timings = harness.time_in_turn(
      "device", input,
      {harness.gpu_read("device read"), harness.cohist("auto", {}), harness.cub()});
  const double of_limit = rate(timings, "auto") / rate(timings, "device read");
  const double of_cub = rate(timings, "auto") / rate(timings, "CUB");
  const Axis& axis = workload.which().axis;
  if (axis.bins() <= 4096 && axis.kind() != Axis::Kind::variable) {
    harness.score({"device, up to 4096 even bins: over the read limit", 0.9}, input, of_limit);
    harness.score({"device, up to 4096 even bins: over CUB", 1}, input, of_cub);
  } else if (is(workload, "u16/65536")) {
    harness.score({"device, u16/65536: over the read limit", 0.5}, input, of_limit);
  } else if (is(workload, "u32/1048576")) {
    harness.score({"device, 2^20 bins: over CUB", 1}, input, of_cub);
    if (is_uniform(workload))
      harness.score({"device, 2^20 bins, uniform: over CUB", 2}, input, of_cub);
  }
  score_skew(harness, input, timings.at("auto"));
}

/// Static splits around the one at which both sides should finish together.
std::vector<Method> likely_alphas(Harness& harness, const Input& input) {
  const Method dynamic = harness.cohist("dynamic", {.split = Split::dynamic()});
  std::array<double, 5> cpu_shares{};
  for (double& share : cpu_shares) {
    Row row;
    dynamic.run(input, row);
    share = 1 - row.gpu_share.value_or(0);
  }
  std::ranges::sort(cpu_shares);
  const double centre = std::clamp(std::round(cpu_shares[2] * 100), 3.0, 97.0);
  std::vector<Method> methods;
  for (const double percent : {centre - 2, centre, centre + 2}) {
    methods.push_back(harness.cohist(fmt::format("alpha {:.2f}", percent / 100),
                                     {.split = Split::fixed(percent / 100)}));
  }
  return methods;
}

void pinned(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  const Input input = harness.lay_out(workload, Memory::pinned, bytes);
  const std::vector<Method> alphas = likely_alphas(harness, input);
  const std::vector<Method> forced =
      std::vector{harness.cohist("CPU only", cpu_only), harness.cohist("GPU only", gpu_only),
                  harness.cohist("dynamic", {.split = Split::dynamic()}),
                  harness.cohist("dynamic host", dynamic_host)} +
      alphas;
  const Timings timings = harness.time_in_turn(
      "pinned", input,
      std::vector{Harness::host_read(), harness.joint_read(), harness.gpu_read("link")} + forced +
          std::vector{harness.cohist("auto", {}), harness.cub()});
  const double dynamic = rate(timings, "dynamic");
  const double sum = rate(timings, "CPU only") + rate(timings, "GPU only");
  // It has no target, because the best static alpha falls short by as much: this is the memory bus.
  harness.score({"pinned, dynamic: over CPU + GPU, or the joint limit if less", 0}, input,
                dynamic / std::min(sum, rate(timings, "joint read")));
  harness.score({"pinned, dynamic: over the best static alpha", 0.97}, input,
                dynamic / best_rate(timings, alphas));
  score_automatic(harness, input, timings, forced);
}

void pageable(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  const Input input = harness.lay_out(workload, Memory::pageable, bytes);
  const std::vector forced{
      harness.cohist("CPU only", cpu_only), harness.cohist("GPU only", gpu_only),
      harness.cohist("dynamic", dynamic_shared), harness.cohist("dynamic host", dynamic_host)};
  const Timings timings = harness.time_in_turn(
      "pageable", input, forced + std::vector{harness.cohist("auto", {}), harness.cub()});
  for (const auto& [method, least] : {std::pair("dynamic", 0.9), {"auto", 0.95}}) {
    const double gain = rate(timings, method) / rate(timings, "CPU only");
    harness.score({fmt::format("pageable, {}: over CPU only", method), least}, input, gain);
    if (!is(workload, "u16/65536") || !is_uniform(workload)) continue;
    harness.score({fmt::format("pageable, u16/65536, {}: over CPU only", method), 2}, input, gain);
  }
  score_automatic(harness, input, timings, forced);
}

void cpu(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  const Input input = harness.lay_out(workload, Memory::pageable, bytes);
  const Timings timings =
      harness.time_in_turn("cpu", input,
                           {Harness::host_read(), Harness::plain_loop("OpenMP", true),
                            harness.cohist("CPU only", cpu_only)});
  if (is(workload, "u32/256") || is(workload, "f64/1024")) {
    harness.score({"CPU only, u32/256 and f64/1024: over the host read limit", 0.75}, input,
                  rate(timings, "CPU only") / rate(timings, "host read"));
  }
  score_skew(harness, input, timings.at("CPU only"));
}

void core(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  const Input input = harness.lay_out(workload, Memory::pageable, std::min(bytes, 64 * mebibyte));
  const Timings timings = harness.time_in_turn(
      "core", input,
      {Harness::plain_loop("plain loop", false),
       harness.cohist("one thread", {.split = Split::fixed(1), .threads = 1})});
  const double gain = rate(timings, "one thread") / rate(timings, "plain loop");
  if (is_uniform(workload) && is(workload, "u8/256")) {
    harness.score({"one core, u8/256: over the plain loop (goal with AVX-512)", 3}, input, gain);
  } else if (is_uniform(workload) && is(workload, "f32/1024")) {
    harness.score({"one core, f32/1024: over the plain loop", 4}, input, gain);
  }
  score_skew(harness, input, timings.at("one thread"));
}

void sizes(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  for (const Memory place : {Memory::pageable, Memory::pinned, Memory::device}) {
    if (place != Memory::pageable && !harness.has_gpu()) continue;
    const Input whole = harness.lay_out(workload, place, std::min(bytes, 256 * mebibyte));
    for (std::uint64_t size = 1024; size <= whole.bytes; size *= 8) {
      std::vector<Method> forced;
      if (place != Memory::device) forced.push_back(harness.cohist("CPU only", cpu_only));
      if (place != Memory::device && size <= 4 * mebibyte) {
        forced.push_back(harness.cohist("one thread", {.split = Split::fixed(1), .threads = 1}));
      }
      if (harness.has_gpu()) forced.push_back(harness.cohist("GPU only", gpu_only));
      if (harness.has_gpu() && place != Memory::device) {
        forced.push_back(harness.cohist("dynamic host", dynamic_host));
        forced.push_back(harness.cohist("dynamic", {.split = Split::dynamic()}));
      }
      const Input input = whole.first(size);
      score_automatic(
          harness, input,
          harness.time_in_turn("sizes", input, forced + std::vector{harness.cohist("auto", {})}),
          forced);
    }
  }
}

void shared(Harness& harness, const Workload& workload, std::uint64_t /*bytes*/) {
  if (is(workload, "u32/256")) {
    const Input chai = harness.lay_out(workload, Memory::pinned, chai_bytes);
    for (const auto& [name, split, most] :
         {std::tuple("alpha 0.2", Split::fixed(0.2), 0.25), {"dynamic", Split::dynamic(), 0.35}}) {
      const Method hsti = harness.cohist(name, {split, 4, {}, Worklist::shared, 16, 256});
      harness.score({fmt::format("the job of hsti, {}: ms", name), most, true}, chai,
                    harness.time_in_turn("shared", chai, {hsti}).at(name).seconds * 1e3);
    }
    return;
  }
  for (const auto& [size, least] : {std::pair(16U, 1.0), {64U, 1.15}}) {
    const Input input = harness.lay_out(workload, Memory::pinned, size * mebibyte);
    const std::vector sides{harness.cohist("CPU only", cpu_only),
                            harness.cohist("GPU only", gpu_only)};
    const Timings timings = harness.time_in_turn(
        "shared", input, sides + std::vector{harness.cohist("dynamic", dynamic_shared)});
    harness.score({fmt::format("pinned, {} MiB, dynamic: over the better side", size), least},
                  input, rate(timings, "dynamic") / best_rate(timings, sides));
  }
}

void trace(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  const Input whole = harness.lay_out(
      workload, harness.has_gpu() ? Memory::pinned : Memory::pageable, std::min(bytes, gibibyte));
  const Options fixed{.split = Split::fixed(1), .chunk_bytes = 4096, .policy = "fixed"};
  for (const std::uint64_t size : std::set{std::min(whole.bytes, 100 * mebibyte), whole.bytes}) {
    const Input input = whole.first(size);
    for (const auto& [name, options] : {std::pair("shared", Options{.split = Split::dynamic()}),
                                        {"host", dynamic_host},
                                        {"4 KiB", fixed}}) {
      Options traced = options;
      traced.trace = true;
      harness.score({"traced over untraced time", 1.05, true}, input,
                    harness.time_in_pairs("trace", input,
                                          harness.cohist(fmt::format("{}, traced", name), traced),
                                          harness.cohist(name, options)));
    }
  }
}

void start_up(Harness& harness, const Input& input) {
  const CachedFile file(input);
  const auto process = [](std::string name, std::vector<std::string> arguments) {
    return Method{std::move(name), [arguments = std::move(arguments)](const Input&, Row&) {
                    return time_own_program(arguments);
                  }};
  };
  const Timings timings =
      harness.time_in_turn("latency", input,
                           {process("cohist --version", {"--version"}),
                            process("cohist count", {"count", file.path(), "--dtype", "u32"})});
  harness.score(
      {"cohist count on 1 MB: ms beyond cohist --version", 20, true}, input,
      (timings.at("cohist count").seconds - timings.at("cohist --version").seconds) * 1e3);
}

void latency(Harness& harness, const Workload& workload, std::uint64_t /*bytes*/) {
  const auto seconds = [&](const Input& input) {
    return harness.time_in_turn("latency", input, {harness.cohist("auto", {})}).at("auto").seconds;
  };
  const Input chai = harness.lay_out(workload, Memory::pageable, chai_bytes);
  const Input thousand = chai.first(1000 * size_of(workload.which().type));
  harness.score({"1,000 samples: us", 5, true}, thousand, seconds(thousand) * 1e6);
  if (!is(workload, "u32/256")) return;
  harness.score({"Chai's default job: ms", 0.25, true}, chai, seconds(chai) * 1e3);
  start_up(harness, chai.first(1'000'000));
}

bool is_one_of(const Case& which, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, which.name) != names.end();
}

bool every(const Case& /*which*/, Distribution data, bool quick) {
  return !quick || data == Distribution::uniform || data == Distribution::spike;
}

bool uniform(const Case& which, Distribution data, bool quick) {
  return data == Distribution::uniform &&
         (!quick || is_one_of(which, {"u8/256", "u16/65536", "f32/1024"}));
}

bool every_or_uniform(const Case& which, Distribution data, bool quick) {
  return !quick || uniform(which, data, quick);
}

bool image(const Case& /*which*/, Distribution data, bool /*quick*/) {
  return data == Distribution::image;
}

bool uniform_bytes(const Case& which, Distribution data, bool quick) {
  return !quick && data == Distribution::uniform && which.name == "u8/256";
}

bool shared_cases(const Case& which, Distribution data, bool /*quick*/) {
  return data == Distribution::uniform && is_one_of(which, {"u8/256", "u32/256"});
}

bool file_cases(const Case& which, Distribution data, bool quick) {
  return !quick && data == Distribution::uniform && which.axis.bins() <= 4096 &&
         which.axis.kind() != Axis::Kind::variable;
}

bool cpu_targets(const Case& which, Distribution data, bool quick) {
  return !quick || (every(which, data, quick) && is_one_of(which, {"u32/256", "f64/1024"}));
}

}  // namespace

std::vector<Suite> all_suites() {
  return {{"device", true, 4 * gibibyte, every, device},
          {"pinned", true, 2 * gibibyte, every_or_uniform, pinned},
          {"pageable", true, 2 * gibibyte, every_or_uniform, pageable},
          {"cpu", false, 2 * gibibyte, cpu_targets, cpu},
          {"core", false, 2 * gibibyte, every_or_uniform, core},
          {"sizes", false, 2 * gibibyte, uniform, sizes},
          {"shared", true, 2 * gibibyte, shared_cases, shared},
          {"latency", false, 2 * gibibyte, image, latency},
          {"trace", false, 2 * gibibyte, uniform_bytes, trace},
          {"files", false, 2 * gibibyte, file_cases, files}};
}

}  // namespace cohist::experiment::bench
