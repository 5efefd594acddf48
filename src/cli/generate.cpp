#include <algorithm>
#include <tuple>

#include "src/cli/commands.hpp"
#include "src/io/npy.hpp"
#include "src/io/output.hpp"

namespace cohist::cli {
namespace {

constexpr std::uint64_t piece_samples = 4 << 20;

}  // namespace

int run_generate(const GenerateRequest& request) {
  experiment::GeneratorSpec spec = request.spec;
  const bool image = spec.distribution == experiment::Distribution::image;
  spec.data_type =
      request.data_type.value_or(io::DataType{image ? SampleType::u16 : SampleType::u8});
  std::tie(spec.lo, spec.hi) = experiment::value_range(request.values, spec.data_type.type, image);
  experiment::check_spec(spec);

  io::Output output = request.output == "-" ? io::Output() : io::Output(request.output);
  if (io::ending_of(request.output) == ".npy") {
    const bool whole_rows = image && request.samples % spec.width == 0;
    output.write(io::npy_header(spec.data_type,
                                whole_rows ? std::vector{request.samples / spec.width, spec.width}
                                           : std::vector{request.samples}));
  }
  std::string piece;
  for (std::uint64_t first = 0; first < request.samples; first += piece_samples) {
    const std::uint64_t count = std::min(request.samples - first, piece_samples);
    piece.resize(count * size_of(spec.data_type.type));
    experiment::generate(spec, first, count, reinterpret_cast<std::byte*>(piece.data()));
    output.write(piece);
  }
  output.commit();
  return 0;
}

}  // namespace cohist::cli
