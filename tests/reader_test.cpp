// Files that are decoded on several threads.
#include "src/io/reader.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>

#include "cohist/cohist.hpp"
#include "src/io/npy.hpp"

namespace cohist::io {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class ThreadedReader : public testing::Test {
 protected:
  ThreadedReader() { std::filesystem::create_directory(folder_); }
  ~ThreadedReader() override { std::filesystem::remove_all(folder_); }

  /// A file with the head, and then line(index) for so many lines.
  template <class Line>
  void write(const std::string& head, int lines, const Line& line) {
    std::ofstream file(paths_.emplace_back(folder_ / std::to_string(paths_.size())));
    file << head;
    for (int index = 0; index < lines; ++index) file << line(index);
  }

  /// Of the values 0 to 99, in all channels.
  std::vector<std::uint64_t> counts(const ReadOptions& options = {}) {
    Engine engine;
    Histogram histogram(Axis::integer(100, 0, 100));
    Reader(paths_, options).read(4, [&](const Block& block) {
      if (!block.columns.empty()) engine.fill(histogram, block.columns.front());
    });
    return {histogram.counts().begin(), histogram.counts().end()};
  }

  /// Of big-endian i16, which are value(index) in the order in which they are stored.
  template <class Value>
  std::string write_npy(const std::vector<std::uint64_t>& shape, bool fortran, const Value& value) {
    std::string head = npy_header({SampleType::i16, std::endian::big}, shape);
    if (fortran) head.replace(head.find("False"), 5, "True ");
    write(
        head, std::accumulate(shape.begin(), shape.end(), 1, std::multiplies<int>()),
        [&](int index) {
          return std::string{static_cast<char>(value(index) >> 8), static_cast<char>(value(index))};
        });
    return paths_.back();
  }

  /// How often each value less its label occurs in a second pass, by channel. Labels are i16.
  static std::map<std::pair<std::size_t, int>, int> differences(const std::string& image,
                                                                const ReadOptions& options) {
    std::map<std::pair<std::size_t, int>, int> found;
    Reader reader({image}, options);
    EXPECT_EQ(reader.contents().group_type, SampleType::i16);
    reader.read(4, [](const Block&) {});
    reader.read(4, [&](const Block& block) {
      if (block.columns.empty()) return;
      const Samples& values = block.columns.front();
      const auto* const bytes = static_cast<const std::uint8_t*>(values.data);
      const auto* const labels = static_cast<const std::int16_t*>(block.groups.value().data);
      const std::size_t size = size_of(values.type);  // of which the last byte is the lowest
      for (std::size_t index = 0; index < values.count; ++index)
        ++found[{block.channel, bytes[(index + 1) * size - 1] - labels[index]}];
    });
    return found;
  }

  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "cohist-" + std::to_string(getpid());
  std::vector<std::string> paths_;
};

TEST_F(ThreadedReader, CountsEachPixelOfManyImagesOnce) {
  for (int image = 0; image < 12; ++image) {
    write("P6 200 100 255\n", 60'000, [](int index) { return static_cast<char>(index % 100); });
  }
  EXPECT_THAT(counts(), Each(12 * 600));
}

TEST_F(ThreadedReader, RefusesAFileThatChangesBetweenTwoPasses) {
  write("P5 3 1 255\n", 3, [](int) { return 'a'; });
  std::filesystem::last_write_time(paths().front(), {});
  Reader reader(paths(), {});
  const auto pass = [&] { reader.read(1, [](const Block&) {}); };
  pass();
  pass();
  std::ofstream(paths().front()) << "P5 3 1 255\nbbb";
  EXPECT_THAT(pass, ThrowsMessage<Error>(HasSubstr("it changed")));
}

TEST_F(ThreadedReader, CountsEachRowOfALongTableOnceAndNamesTheFirstFault) {
  if (std::ranges::count(readable_formats(), "text") == 0)
    GTEST_SKIP() << "this build reads no tables";
  write("name,value\n", 300'000,
        [](int row) { return "\"a, b\"," + std::to_string(row % 100) + "\n"; });
  EXPECT_THAT(counts({.columns = {"value"}}), Each(3000));
  write("name,value\n", 300'000,
        [](int row) { return row < 200'000 ? "some name,1\n" : "a,word\n"; });
  EXPECT_THAT([&] { counts({.columns = {"value"}}); }, ThrowsMessage<Error>(HasSubstr("200002")));
}

TEST_F(ThreadedReader, NamesTheFirstFaultyFileThoughLaterOnesFailSooner) {
  write("P2 1000 500 255\n", 499'999, [](int) { return "1 "; });
  for (int file = 0; file < 600; ++file) write("P5 9 9 255\n", 1, [](int) { return 'a'; });
  EXPECT_THAT([&] { counts(); },
              ThrowsMessage<Error>(HasSubstr(paths().front() + ": the file is truncated")));
}

auto is_all(std::size_t channel, int difference, int count) {
  return testing::Pair(testing::Pair(channel, difference), count);
}

TEST_F(ThreadedReader, PairsArraysAndLabelsByPositionInEitherOrder) {
  constexpr int planes = 3;
  constexpr int rows = 400;
  constexpr int columns = 500;
  const auto write_stack = [&](int depth, bool fortran, int per_plane, int shift) {
    return write_npy({static_cast<unsigned>(depth), rows, columns}, fortran, [=](int index) {
      const int plane = fortran ? index % depth : index / columns / rows;
      const int row = (fortran ? index / depth : index / columns) % rows;
      const int column = fortran ? index / depth / rows : index % columns;
      return (plane * per_plane + row * 7 + column * 3) % 251 + shift;
    });
  };
  for (const int depth : {1, planes}) {
    for (const int orders : {0, 1, 2, 3}) {
      const std::string image = write_stack(planes, orders % 2 == 1, depth - 1, 0);
      EXPECT_THAT(differences(image, {.labels = write_stack(depth, orders > 1, depth - 1, -100)}),
                  ElementsAre(is_all(0, 100, planes * rows * columns)));
    }
  }
}

TEST_F(ThreadedReader, GivesEachChosenChannelOfEachImageTheLabels) {
  const std::string labels = write_npy({20, 30}, false, [](int index) { return index % 7; });
  write("", 2, [](int) {
    std::string image = "P6 30 20 255\n";
    for (int index = 0; index < 1800; ++index)
      image += static_cast<char>(index / 3 % 7 + index % 3);
    return image;
  });
  EXPECT_THAT(differences(paths().back(), {.labels = labels}),
              ElementsAre(is_all(0, 0, 1200), is_all(1, 1, 1200), is_all(2, 2, 1200)));
  EXPECT_THAT(differences(paths().back(), {.channels = {"blue"}, .ignore = 2, .labels = labels}),
              ElementsAre(is_all(0, 2, 1200 - 2 * 86)));
  EXPECT_THAT(differences(paths().back(), {.channels = {"green", "red"}, .labels = labels}),
              ElementsAre(is_all(0, 1, 1200)));
}

TEST_F(ThreadedReader, PairsHeaderlessSamplesByOrderAndRefusesLabelsThatDoNotFit) {
  const auto own_index = [](int index) { return index; };
  const std::string labels = write_npy({2, 3}, false, own_index);
  const ReadOptions raw{.data_type = DataType{}, .labels = labels};
  const auto refuses = [&](const ReadOptions& options, const char* cause) {
    EXPECT_THAT([&] { differences(paths().back(), options); },
                ThrowsMessage<Error>(HasSubstr(cause)));
  };
  write("", 6, [](int index) { return static_cast<char>(index + 1); });
  EXPECT_THAT(differences(paths().back(), raw), ElementsAre(is_all(0, 1, 6)));
  write("", 12, [](int) { return '\1'; });
  refuses(raw, "it has 12 headerless samples");
  write("a,b\n", 6, [](int) { return "1,2\n"; });
  refuses({.labels = labels}, "table");
  write_npy({3, 2}, false, own_index);
  refuses({.labels = labels}, "the shape (3, 2), but");
  write("P5 3 2 255\nabcdefP5 2 3 255\n", 6, [](int) { return 'a'; });
  refuses({.labels = labels}, "(2, 3) and (3, 2)");
  write("P6 3 2 255\n", 18, [](int) { return 'a'; });
  refuses({.labels = paths().back()}, "3 channels of the shape (2, 3)");
  const std::string stack = write_npy({3, 2, 3}, false, own_index);
  write("P5 3 2 255\nabcdefP5 3 2 255\n", 6, [](int) { return 'a'; });
  refuses({.labels = stack}, "the shape (2, 2, 3), but");
}

}  // namespace
}  // namespace cohist::io
