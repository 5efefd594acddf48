// The job, flags and output of HSTI in the Chai benchmark suite.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <span>

#include "cohist/cohist.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/experiment/reference.hpp"
#include "src/experiment/timing.hpp"
#include "src/io/file_error.hpp"
#include "src/io/input_file.hpp"
#include "support/host.hpp"
#include "support/waiting.hpp"

namespace cohist::cli {
namespace {

constexpr const char* chai_image = "input/image_VanHateren.iml";
constexpr double chai_alpha = 0.2;
constexpr std::uint32_t levels = 4096;

Options choose_options(const HstiRequest& request) {
  Options options = request.methods;
  options.split = request.split.value_or(Split::fixed(chai_alpha));
  options.threads = request.threads;
  options.blocks = request.block_threads > 0 ? request.blocks : 0;
  if (request.block_threads > 0) options.block_threads = request.block_threads;
  if (options.blocks == 0U && request.threads == 0) {
    throw InvalidArgument("nobody would count: -t is 0, and so is -g or -i");
  }
  if (request.device) options.devices = {*request.device};
  if (options.split.kind() != Split::Kind::fixed) return options;
  if (request.threads == 0) {
    options.split = Split::fixed(0);
  } else if (options.blocks == 0U) {
    options.split = Split::fixed(1);
  } else if (!request.split && !request.device) {
    const Machine machine = describe_machine();
    if (!machine.gpus.empty()) return options;
    say("no usable GPU, so only CPU threads count: " + machine.why_no_gpu);
    options.split = Split::fixed(1);
  }
  return options;
}

std::optional<std::string> read_image(const HstiRequest& request) {
  if (!request.file && !std::filesystem::exists(chai_image)) return std::nullopt;
  const std::string path = request.file.value_or(chai_image);
  try {
    std::string bytes = io::InputFile(path).read(2 * request.samples);
    if (bytes.size() == 2 * request.samples) return bytes;
    throw Error(fmt::format("-n asks for {} samples, but the file holds only {}", request.samples,
                            bytes.size() / 2));
  } catch (const Error& error) {
    throw io::FileError(path, error.what());
  }
}

void read_pixels(const std::optional<std::string>& file, std::span<std::uint32_t> pixels) {
  if (!file) {
    say(fmt::format("there is no {}, so a generated image is counted", chai_image));
    experiment::generate(
        {experiment::Distribution::image, {SampleType::u32, std::endian::native}, 0, levels}, 0,
        pixels.size(), std::as_writable_bytes(pixels).data());
    return;
  }
  const std::span bytes = std::as_bytes(std::span(*file));
  for (std::size_t index = 0; index < pixels.size(); ++index) {
    const std::uint32_t pixel = std::to_integer<std::uint32_t>(bytes[2 * index]) << 8 |
                                std::to_integer<std::uint32_t>(bytes[2 * index + 1]);
    pixels[index] = std::min(pixel, levels - 1);
  }
}

std::string time_line(std::string_view name, double seconds) {
  return fmt::format("{} Time (ms): {:.6f}\n", name, seconds * 1e3);
}

}  // namespace

int run_hsti(const HstiRequest& request) {
  const Options options = choose_options(request);
  const Axis axis = Axis::integer(request.bins, 0, levels);
  if (request.samples > support::physical_memory_bytes() / sizeof(std::uint32_t)) {
    throw Error(fmt::format("-n {} samples do not fit in this machine's memory", request.samples));
  }
  const std::optional<std::string> file = read_image(request);

  support::Stopwatch phase;
  std::optional<Engine> engine(std::in_place);
  // An empty run refuses wrong options early, and starts the GPU as part of this phase.
  Histogram histogram(axis);
  const std::string note = engine->fill(histogram, {.type = SampleType::u32}, options).note;
  if (!note.empty()) say(note);
  std::optional<PinnedBuffer> buffer(std::in_place, request.samples * sizeof(std::uint32_t),
                                     request.device.value_or(0));
  std::string lines = time_line("Allocation", phase.seconds());

  phase = {};
  const std::span pixels(static_cast<std::uint32_t*>(buffer->data()), request.samples);
  read_pixels(file, pixels);
  lines += time_line("Initialization", phase.seconds());

  experiment::Reference reference(axis);
  reference.add(samples(pixels));
  std::optional<std::string> fault;
  experiment::Times times;
  experiment::take_turn({{request.warm_ups}, {request.repetitions}}, times, [&](bool) {
    histogram = Histogram(axis);
    const double seconds = engine->fill(histogram, samples(pixels), options).seconds;
    if (!fault) fault = reference.difference(histogram);
    return seconds;
  });
  lines += time_line("Kernel", std::reduce(times.begin(), times.end()) / request.repetitions);

  phase = {};
  buffer.reset();
  engine.reset();
  lines += time_line("Deallocation", phase.seconds());

  if (fault) say(*fault);
  print(lines + (fault ? "Test failed\n" : "Test Passed\n"));
  return fault ? 1 : 0;
}

}  // namespace cohist::cli
