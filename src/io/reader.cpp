#include "src/io/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "src/core/number_text.hpp"
#include "src/io/file_error.hpp"
#include "support/thread_pool.hpp"

namespace cohist::io {
namespace {

// For the buffers of all threads and channels together.
constexpr std::size_t buffers_budget_bytes = 96 << 20;
constexpr std::size_t least_buffer_bytes = 4 << 10;
constexpr std::size_t most_buffer_bytes = 4 << 20;

// Less is decoded before another thread has started.
constexpr std::uint64_t least_bytes_for_threads = 64 << 10;

/// Marks what the caller's own code threw, so that no file is blamed for it.
struct CallersFault {
  std::exception_ptr fault;
};

template <class Action>
auto blaming(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (const InvalidArgument&) {
    throw;
  } catch (const Error& error) {
    throw FileError(name_of_input(path), error.what());
  }
}

}  // namespace

class Reader::Pass {
 public:
  Pass(Reader& reader, const TakeBlock& take, const OnProgress& on_progress)
      : reader_(reader), take_(take), on_progress_(on_progress), open_(std::move(reader.first_)) {}

  void run(unsigned threads) {
    const std::size_t buffer_bytes =
        std::clamp(buffers_budget_bytes / threads / reader_.contents().channels.size(),
                   least_buffer_bytes, most_buffer_bytes);
    support::ThreadPool().run(threads, [&](unsigned) { work(buffer_bytes); });
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  struct Task {
    std::shared_ptr<OpenFile> open;
    Piece piece;
    std::size_t file = 0;
  };

  void work(std::size_t buffer_bytes) {
    const TakeBlock in_turn = [this](const Block& block) {
      const std::lock_guard lock(take_mutex_);
      Tally& tally = reader_.tally_;
      tally.all +=
          block.ignored + block.missing + (block.columns.empty() ? 0 : block.columns.front().count);
      tally.marked += block.marked;
      tally.by_value += block.ignored - block.marked - block.weightless;
      try {
        take_(block);
      } catch (...) {
        throw CallersFault{std::current_exception()};
      }
    };
    Gatherer gatherer(reader_.options_.ignore, buffer_bytes, in_turn);
    std::uint64_t place = 0;
    try {
      while (const std::optional<Task> task = next_task(place)) {
        gatherer.expect(task->open->source->contents().data_type, task->open->choice);
        blaming(reader_.paths_[task->file], [&] { task->piece.decode(gatherer); });
        tell_progress(task->piece.file_bytes);
        keep_notes(*task->open->source, task->file);
      }
      if (!failed_) gatherer.flush();
    } catch (const CallersFault& passed) {
      keep(passed.fault, place);
    } catch (...) {
      keep(std::current_exception(), place);
    }
  }

  /// Sets `place` to the task's among all.
  std::optional<Task> next_task(std::uint64_t& place) {
    const std::lock_guard lock(source_mutex_);
    place = places_++;
    try {
      for (; !source_failed_ && !failed_ && file_ < reader_.paths_.size(); ++file_) {
        if (!open_) open_ = reader_.open(file_);
        Piece piece = blaming(reader_.paths_[file_], [&] { return open_->source->next(); });
        if (piece.decode) return Task{open_, std::move(piece), file_};
        keep_notes(*open_->source, file_);
        open_.reset();
      }
    } catch (...) {
      source_failed_ = true;  // it must not be asked again
      throw;
    }
    return std::nullopt;
  }

  void tell_progress(std::uint64_t bytes) {
    const std::lock_guard lock(small_mutex_);
    bytes_done_ += bytes;
    if (on_progress_) on_progress_(bytes_done_);
  }

  void keep_notes(Source& source, std::size_t file) {
    const std::lock_guard lock(small_mutex_);
    for (const std::string& note : source.take_notes()) reader_.notes_[note].insert(file);
  }

  void keep(std::exception_ptr fault, std::uint64_t place) {
    const std::lock_guard lock(small_mutex_);
    if (failed_.exchange(true) && place > fault_place_) return;
    fault_ = std::move(fault);
    fault_place_ = place;
  }

  Reader& reader_;
  const TakeBlock& take_;
  const OnProgress& on_progress_;
  std::mutex take_mutex_;

  std::mutex source_mutex_;
  std::shared_ptr<OpenFile> open_;
  std::size_t file_ = 0;
  std::uint64_t places_ = 0;
  bool source_failed_ = false;

  std::mutex small_mutex_;
  std::uint64_t bytes_done_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr fault_;
  std::uint64_t fault_place_ = 0;
};

Reader::Reader(std::vector<std::string> paths, ReadOptions options)
    : paths_(std::move(paths)), options_(std::move(options)), matcher_(options_) {
  if (std::ranges::count(paths_, "-") > 1)
    throw InvalidArgument("standard input can be named only once");
  for (const std::string& path : paths_) {
    const std::optional<std::uint64_t> size = size_if_regular(path);
    versions_.push_back(version_of(path));
    bytes_ = size && bytes_ ? std::optional(*bytes_ + *size) : std::nullopt;
  }
  first_ = open(0);
  lies_in_place_ = first_->source->lies_in_place();
}

std::shared_ptr<Reader::OpenFile> Reader::open(std::size_t file) {
  const std::string& path = paths_[file];
  auto opened = std::make_shared<OpenFile>(OpenFile{options_});
  if (path != "-") opened->options.path = path;
  blaming(path, [&] {
    opened->source = open_source(std::make_unique<InputFile>(path), opened->options);
    opened->choice = matcher_.match(*opened->source, name_of_input(path));
  });
  return opened;
}

std::vector<std::string> Reader::notes() const {
  std::vector<std::string> notes;
  notes.reserve(notes_.size());
  for (const auto& [note, files] : notes_) {
    notes.push_back(
        fmt::format("{}{}: {}", name_of_input(paths_[*files.begin()]),
                    files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "", note));
  }
  const bool asks_for_marks = options_.marked == Marked::left_out_with_transparent;
  if (tally_.marked > 0 && !asks_for_marks) {
    notes.push_back(
        fmt::format("{}{} of {} {} are marked as no data and left out; --ignore none counts them",
                    paths_.size() == 1 ? name_of_input(paths_.front()) + ": " : "", tally_.marked,
                    tally_.all, options_.channels.size() > 1 ? "pixels" : "samples"));
  }
  if (options_.ignore ? tally_.by_value == 0 : asks_for_marks && tally_.marked == 0) {
    notes.push_back(fmt::format("--ignore {} matched no sample",
                                options_.ignore ? core::exact_text(*options_.ignore) : "nodata"));
  }
  return notes;
}

void Reader::read(unsigned threads, const TakeBlock& take, const OnProgress& on_progress) {
  // In place, one thread fills while another unmaps the last window and has the next read ahead.
  if (lies_in_place_)
    threads = std::min(threads, bytes_.value_or(0) > buffer_limit_bytes / 2 ? 2U : 1U);
  if (bytes_.value_or(least_bytes_for_threads) < least_bytes_for_threads) threads = 1;
  const bool reads_again = first_ == nullptr;
  tally_ = {};
  Pass(*this, take, on_progress).run(threads);
  for (std::size_t file = 0; reads_again && file < paths_.size(); ++file) {
    if (version_of(paths_[file]) == versions_[file]) continue;
    throw FileError(name_of_input(paths_[file]),
                    "it changed between two passes over it; try again once nothing writes to it");
  }
}

}  // namespace cohist::io
