// Files that are decoded on several threads.
#include "src/io/reader.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "cohist/cohist.hpp"

namespace cohist::io {
namespace {

using testing::Each;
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

}  // namespace
}  // namespace cohist::io
