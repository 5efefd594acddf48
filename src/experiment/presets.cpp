#include "src/experiment/presets.hpp"

#include <array>
#include <string>

#include "cohist/engine.hpp"
#include "cohist/error.hpp"
#include "cohist/preset.hpp"
#include "support/pages.hpp"

namespace cohist {

experiment::PresetSpec experiment::find_preset(std::string_view name) {
  using enum Distribution;
  using enum SampleType;
  constexpr std::endian native = std::endian::native;
  const std::array<PresetSpec, 4> presets{{
      {"chai", {image, {u32, native}, 0, 4096}, 1536 * 1024, {.bins = 256, .bits = 12}},
      {"bytes", {uniform, {u8, native}, 0, 256}, 100 << 20, {.bins = 256, .bits = 8}},
      {"ints", {uniform, {u32, native}, 0, 256}, 1'000'000, {.bins = 256, .bits = 8}},
      {"rodinia", {uniform, {f32, native}, 0, 1}, 1 << 22, {.bins = 1024}},
  }};
  std::string known;
  for (const PresetSpec& preset : presets) {
    if (preset.name == name) return preset;
    known.append(known.empty() ? "" : ", ").append(preset.name);
  }
  throw InvalidArgument("the preset '" + std::string(name) + "' is not one of " + known);
}

struct Preset::Contents {
  support::Pages pages;
  Samples samples;
  Axis axis;
};

Preset::Preset(std::string_view name, std::uint64_t seed) {
  experiment::PresetSpec spec = experiment::find_preset(name);
  spec.spec.seed = seed;
  const SampleType type = spec.spec.data_type.type;
  const support::Pages pages(spec.samples * size_of(type));
  experiment::generate(spec.spec, 0, spec.samples, pages.data());
  const Samples all{pages.data(), spec.samples, type};
  contents_ = std::make_shared<const Contents>(
      Contents{pages, all, spec.axis.axis(type, [&] { return Engine().extent(all); })});
}

const Samples& Preset::samples() const noexcept {
  return contents_->samples;
}

const Axis& Preset::axis() const noexcept {
  return contents_->axis;
}

}  // namespace cohist
