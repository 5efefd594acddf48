#include "src/io/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <sstream>

#include "cohist/error.hpp"
#include "src/io/decompressor.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/table/text_file.hpp"

namespace cohist::io {
namespace {

using namespace std::string_view_literals;

// What tells a file's format.
constexpr std::size_t head_bytes = 1024;

struct Format {
  std::string_view name;
  Opener* open;  // null if it is not read
  std::string_view way_out{};
  std::string_view compressed_way_out{};  // with a place for the name of the compression
};

#ifdef COHIST_PNG
constexpr Format png{"PNG", open_png};
#else
constexpr Format png{"PNG", nullptr,
                     "this cohist was built without it; install libpng-dev and build again"};
#endif
#ifdef COHIST_JPEG
constexpr Format jpeg{"JPEG", open_jpeg};
#else
constexpr Format jpeg{"JPEG", nullptr,
                      "this cohist was built without it; install libjpeg-dev and build again"};
#endif
#ifdef COHIST_TIFF
constexpr Format tiff{"TIFF", open_tiff};
#else
constexpr Format tiff{
    "TIFF", nullptr,
    "this cohist was built without it; install libtiff-dev and libexpat1-dev, and build again"};
#endif
#ifdef COHIST_CSV
constexpr Format table{"text", open_table};
#else
constexpr Format table{"text", nullptr, "this cohist was built without tables"};
#endif
constexpr Format npy{".npy", open_npy};
constexpr Format pnm{"PNM", open_pnm};
constexpr Format raw{"headerless", open_raw};
constexpr Format netcdf{"netCDF", nullptr,
                        "in Python, try: cohist.histogram(netCDF4.Dataset(FILE)[VARIABLE])"};
constexpr Format json{
    "JSON or JSON lines", nullptr,
    "pipe in one field's numbers, as from jq .NAME FILE, and give - as the file; or for lines, in "
    "Python, try: cohist.histogram(pyarrow.json.read_json(FILE)[NAME])",
    "for lines, in Python, try: cohist.histogram(pyarrow.json.read_json("
    "pyarrow.input_stream(FILE, '{}'))[NAME])"};
constexpr Format gzip{"compressed with gzip", nullptr,
                      "pipe in the output of gzip -dc FILE, and give - as the file"};
constexpr Format zstd{"compressed with zstd", nullptr,
                      "pipe in the output of zstd -dc FILE, and give - as the file"};

struct Signature {
  std::string_view bytes;
  Format format;
};

constexpr std::array signatures{
    Signature{"\x93NUMPY", npy},
    Signature{"\x89PNG", png},
    Signature{"\xff\xd8\xff", jpeg},
    Signature{"II*\0"sv, tiff},
    Signature{"MM\0*"sv, tiff},
    Signature{"II+\0"sv, tiff},
    Signature{"MM\0+"sv, tiff},
    Signature{"\xfd"
              "7zXZ",
              {"compressed with xz", nullptr,
               "pipe in the output of xz -dc FILE, and give - as the file"}},
    Signature{"\x04\x22\x4d\x18",
              {"compressed with lz4", nullptr,
               "pipe in the output of lz4 -dc FILE, and give - as the file"}},
    Signature{"BZh9",
              {"compressed with bzip2", nullptr,
               "pipe in the output of bzip2 -dc FILE, and give - as the file"}},
    Signature{"PK\x03\x04",
              {"a compressed zip archive, such as .npz or .xlsx", nullptr,
               "unzip it, or save the sheet as CSV"}},
    Signature{"\x89HDF",
              {"HDF5", nullptr, "in Python, try: cohist.histogram(h5py.File(FILE)[DATASET])"}},
    Signature{"PAR1\x15",
              {"Parquet", nullptr,
               "in Python, try: cohist.histogram(pyarrow.dataset.dataset(FILE)"
               ".scanner(columns=[NAME]).to_reader(), BINS, (LO, HI))",
               "in Python, try: cohist.histogram(pyarrow.parquet.read_table("
               "pyarrow.input_stream(FILE, '{}').read_buffer())[NAME])"}},
    Signature{"ARROW1",
              {"Arrow", nullptr,
               "in Python, try: cohist.histogram(pyarrow.feather.read_table(FILE)[NAME])"}},
    Signature{"CDF\x01", netcdf},
    Signature{"CDF\x02", netcdf},
    Signature{"SIMPLE  =",
              {"FITS", nullptr, "in Python, try: cohist.histogram(astropy.io.fits.getdata(FILE))"}},
    Signature{"GIF89a", {"GIF", nullptr, "convert it to TIFF, PNG or .npy"}},
};

bool is_text(std::string_view head) {
  return std::ranges::none_of(head, [](unsigned char byte) {
    return byte < ' ' && std::isspace(byte) == 0 && byte != 0x1a;
  });
}

/// Whether text is a header and as many pixels as that says, as far as its head shows.
bool fits_pnm_header(std::string_view head) {
  std::istringstream text{std::string(head.substr(2))};
  std::array<double, 3> header{};  // the width, the height and the greatest value
  for (double& number : header) text >> number;
  if (!text || text.eof() || header[2] > 65535) return false;
  const std::string_view rest = head.substr(3 + static_cast<std::size_t>(text.tellg()));
  const std::vector<double> numbers(std::istream_iterator<double>(text), {});
  const bool is_plain = head[1] < '4';
  if (is_plain != text.eof() ||
      (is_plain && std::ranges::any_of(numbers, [&](double number) { return number > header[2]; })))
    return false;
  const auto found =
      static_cast<double>(is_plain ? numbers.size() : rest.size() / (header[2] > 255 ? 2 : 1));
  const double wanted = header[0] * header[1] * (head[1] == '3' || head[1] == '6' ? 3 : 1);
  return head.size() < head_bytes ? found == wanted : found <= wanted;
}

bool is_pnm(std::string_view head) {
  constexpr std::string_view blanks = " \t\r\n\v\f";
  if (head.size() < 3 || head[0] != 'P' || head[1] < '1' || head[1] > '7') return false;
  const std::size_t width = head.find_first_not_of(blanks, 2);
  if (width == 2) return false;
  if (width == std::string_view::npos || head[width] == '#') return true;
  const std::size_t after = head.find_first_not_of("0123456789", width);
  if (after == width || after == std::string_view::npos) return false;
  const std::size_t height = head.find_first_not_of("\r\n", after);
  if (height == std::string_view::npos) return false;
  // With one number on each line of text, it may also be a column that is named P2 or P5.
  return !is_text(head) ||
         std::ranges::any_of(head, [](unsigned char byte) { return byte >= 0x80; }) ||
         head[height] == '#' || blanks.find(head[height]) != std::string_view::npos ||
         fits_pnm_header(head);
}

/// It begins with an object or an array, and not just with a bracket, as a log may.
bool is_json(std::string_view head) {
  constexpr std::string_view blanks = " \t\r\n";
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  const std::size_t first = head.find_first_not_of(blanks);
  const std::size_t second = head.find_first_not_of(blanks, first + 1);
  if (first == std::string_view::npos || second == std::string_view::npos) return false;
  if (head[first] == '{') return head[second] == '"';
  const std::string_view line = head.substr(first, head.find_first_of("\r\n", first) - first);
  const bool lists_numbers =
      line.find_first_not_of("[]0123456789.,+-eE ") == std::string_view::npos &&
      line.find("] ") == std::string_view::npos && line.find(',') != std::string_view::npos;
  return head[first] == '[' && (head[second] == '{' || line == "[" || lists_numbers);
}

/// No 64-bit samples look like this.
bool is_lines(std::string_view head) {
  const auto ascii = static_cast<std::size_t>(
      std::ranges::count_if(head, [](unsigned char byte) { return byte < 0x80; }));
  return is_text(head) && std::ranges::count(head, '\n') >= 2 && 4 * ascii >= 3 * head.size();
}

Format format_of(std::string_view head, const ReadOptions& options) {
  if (options.offset == 0) return raw;
  if (is_gzip(head)) return gzip;
  if (is_zstd(head)) return zstd;
  if (options.offset) return raw;
  for (const Signature& signature : signatures) {
    if (head.starts_with(signature.bytes)) return signature.format;
  }
  if (is_pnm(head) && !((options.names_column() || options.describes_table()) && is_text(head)))
    return pnm;
  const bool types_a_column =
      options.names_column() || options.describes_table() ||
      (options.data_type && size_of(options.data_type->type) == 8 && is_lines(head));
  if (options.data_type && !types_a_column) return raw;
  if (head.empty()) throw Error("it is empty");
  if (is_text(head) && is_json(head) && !options.separator) return json;
  if (types_a_column || is_text(head) || marked_encoding(head)) return table;
  if (options.labels == (options.path.empty() ? "-" : options.path))
    throw Error("its format is unknown, and --labels needs an image or .npy of integers");
  throw Error(
      "its format is unknown: it is not .npy, TIFF, PNG, JPEG, PGM, PPM or text. If it is "
      "headerless samples, give their type with --dtype");
}

std::string_view escape_for(const ReadOptions& options) {
  return options.data_type ? "; or add --offset 0 to count it as it is" : "";
}

std::string refusal(const Format& format, const InputFile& file, const ReadOptions& options) {
  if (const Decompressor* const outer = file.decompressor()) {
    return fmt::format("it is {}, inside {}; {}", format.name, outer->name(),
                       format.compressed_way_out.empty()
                           ? fmt::format("decompress it, and then {}", format.way_out)
                           : fmt::format(fmt::runtime(format.compressed_way_out), outer->name()));
  }
  const bool lacks_library = format.name == gzip.name || format.name == zstd.name;
  return fmt::format("it is {}{}; {}{}", format.name,
                     lacks_library ? ", which this cohist was built without" : "", format.way_out,
                     escape_for(options));
}

std::unique_ptr<Source> open_contents(const File& file, const ReadOptions& options) {
  const Format format = format_of(file->peek(head_bytes), options);
  if (format.open == nullptr) throw Error(refusal(format, *file, options));
  if (options.labels && format.name == table.name) {
    throw Error(
        "it is a table, which has no shape, and --labels pairs images or .npy; tables have "
        "--group-by");
  }
  if (options.names_column() && format.name != table.name) {
    const auto [flag, instead] = options.weights ? std::pair("--weights", "")
                                 : options.group_by.empty()
                                     ? std::pair("--column", "; images have --channel")
                                     : std::pair("--group-by", "; images have --labels");
    throw Error(fmt::format("{} is for tables, and this is {}{}", flag, format.name, instead));
  }
  if (options.describes_table() && format.name != table.name) {
    throw Error(
        fmt::format("it is {}, but --header, --skip-rows, --skip-footer, --comment, --missing and "
                    "--encoding are for tables",
                    format.name));
  }
  std::unique_ptr<Source> source = format.open(file, options);
  const DataType found = source->contents().data_type;
  if (options.data_type && options.data_type->type != found.type) {
    throw Error(fmt::format(
        "its {} header says {}, not {}; leave out --dtype, or add --offset to ignore the header",
        format.name, name_of(found.type), name_of(options.data_type->type)));
  }
  return source;
}

}  // namespace

void Sink::add_pixels(const void* pixels, std::size_t count, const Contents& contents) {
  const std::size_t channels = contents.channels.size();
  const auto first_of = [&](std::size_t channel) {
    return static_cast<const std::byte*>(pixels) + channel * size_of(contents.data_type.type);
  };
  Strands records{{}, count};
  for (const std::size_t channel : joint_channels()) {
    records.columns.push_back({first_of(channel), contents.data_type, channels});
  }
  if (!records.columns.empty()) return add_records(records);
  for (std::size_t channel = 0; channel < channels; ++channel)
    add(channel, first_of(channel), count, channels);
}

void Source::check_plane(std::uint64_t height, std::uint64_t width,
                         const ReadOptions& options) const {
  if (!options.labels || (height == shape_.lengths[1] && width == shape_.lengths[2])) return;
  throw Error(fmt::format("--labels needs planes of one shape, but it has ({}, {}) and ({}, {})",
                          shape_.lengths[1], shape_.lengths[2], height, width));
}

std::unique_ptr<Source> open_source(const File& file, const ReadOptions& options) {
  if (options.offset != 0) file->decompress();
  try {
    return open_contents(file, options);
  } catch (const Error&) {
    try {
      file->check_rest(checked_after_fault_bytes);
    } catch (const Error& damage) {
      throw Error(fmt::format("{}{}", damage.what(), escape_for(options)));
    }
    throw;
  }
}

std::vector<std::string_view> readable_formats() {
  std::vector<std::string_view> names;
  for (const Format& format : {raw, npy, tiff, png, jpeg, pnm, table}) {
    if (format.open != nullptr) names.push_back(format.name);
  }
  std::ranges::copy(Decompressor::names(), std::back_inserter(names));
  return names;
}

std::vector<std::string> channel_names(std::size_t colours, std::size_t channels, bool has_alpha) {
  std::vector<std::string> names;
  if (colours == 1) names = {"gray"};
  if (colours == 3) names = {"red", "green", "blue"};
  if (colours == 4) names = {"cyan", "magenta", "yellow", "black"};
  if (has_alpha && !names.empty()) names.emplace_back("alpha");
  if (channels == 1) return {""};
  if (names.size() == channels) return names;
  names.clear();
  while (names.size() < channels) names.push_back(fmt::format("channel {}", names.size() + 1));
  return names;
}

}  // namespace cohist::io
