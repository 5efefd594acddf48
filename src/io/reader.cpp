#include "src/io/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <utility>

#include "src/core/number_text.hpp"
#include "src/io/decompressor.hpp"
#include "src/io/file_error.hpp"
#include "src/io/label_sink.hpp"
#include "support/slices.hpp"
#include "support/thread_pool.hpp"

namespace cohist::io {
namespace {

// For the buffers of all threads and channels together.
constexpr std::size_t buffers_budget_bytes = 96 << 20;
constexpr std::size_t least_buffer_bytes = 4 << 10;
constexpr std::size_t most_buffer_bytes = 4 << 20;

// Less is decoded before another thread has started.
constexpr std::uint64_t least_bytes_for_threads = 64 << 10;

// Well below the usual limit of 1024 descriptors.
constexpr unsigned most_open_files = 256;

// Fewer are looked up before another thread has started.
constexpr std::size_t least_files_for_thread = 256;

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

/// Throws for the first that is not a file.
std::vector<FileVersion> versions_of(const std::vector<std::string>& paths) {
  std::vector<FileVersion> versions(paths.size());
  std::vector<std::exception_ptr> faults(paths.size());  // at the first file of their slice
  support::for_each_slice(paths.size(), least_files_for_thread, [&](support::Range slice) {
    try {
      for (std::size_t file = slice.begin; file < slice.end; ++file)
        versions[file] = version_of(paths[file]);
    } catch (const Error&) {
      faults[slice.begin] = std::current_exception();
    }
  });
  for (const std::exception_ptr& fault : faults) {
    if (fault) std::rethrow_exception(fault);
  }
  return versions;
}

}  // namespace

class Reader::Pass {
 public:
  /// Opening a pipe may never end, so it waits until the files before it have been cut.
  Pass(Reader& reader, unsigned threads, const TakeBlock& take, const OnProgress& on_progress)
      : reader_(reader),
        threads_(threads),
        take_(take),
        on_progress_(on_progress),
        queue_(
            reader.paths_.size(), reader.bytes_ ? std::min(2 * threads, most_open_files) : 1,
            {[this](std::size_t number) {
               return number == 0 && reader_.first_ ? std::move(reader_.first_)
                                                    : reader_.open(number);
             },
             [this](OpenFile& open) { admit(open); }, [this](OpenFile& open) { finish(open); }}) {}

  void run() {
    const std::size_t buffer_bytes =
        std::clamp(buffers_budget_bytes / threads_ / reader_.contents().channels.size(),
                   least_buffer_bytes, most_buffer_bytes);
    try {
      support::ThreadPool().run(threads_, [&](unsigned) { work(buffer_bytes); });
      const std::optional<PieceQueue::Fault> fault = queue_.fault();
      if (!fault) return;
      blaming(reader_.paths_[fault->place.first], [&] {
        try {
          std::rethrow_exception(fault->thrown);
        } catch (const Error&) {
          if (fault->open) fault->open->file->check_rest(checked_after_fault_bytes);
          throw;
        }
      });
    } catch (const CallersFault& passed) {
      std::rethrow_exception(passed.fault);
    }
  }

 private:
  void work(std::size_t buffer_bytes) {
    const TakeBlock in_turn = [this](const Block& block) {
      const std::lock_guard lock(take_mutex_);
      Tally& tally = reader_.tally_;
      tally.all +=
          block.ignored + block.missing + (block.columns.empty() ? 0 : block.columns.front().count);
      tally.marked += block.marked;
      tally.by_value += block.ignored - block.marked - block.weightless;
      call_back(take_, block);
    };
    Gatherer gatherer(reader_.options_.ignore, buffer_bytes, in_turn);
    queue_.work([&](OpenFile& open, const Piece& piece) { decode(open, piece, gatherer); });
    if (!queue_.fault()) gatherer.flush();
  }

  template <class Callback, class Argument>
  void call_back(const Callback& callback, const Argument& argument) {
    try {
      if (callback) callback(argument);
    } catch (...) {
      queue_.stop();
      throw CallersFault{std::current_exception()};
    }
  }

  void admit(OpenFile& open) {
    open.choice = reader_.matcher_.match(*open.source, name_of_input(reader_.paths_[open.number]));
    if (!reader_.labels_) return;
    reader_.labels_->check_fits(open.source->shape());
    open.order.emplace(open.source->shape());
  }

  void decode(OpenFile& open, const Piece& piece, Gatherer& gatherer) {
    const DataType stored = open.source->contents().data_type;
    gatherer.expect(stored, open.choice);
    if (reader_.labels_ && open.order) {
      LabelSink labelled(*reader_.labels_, *open.order, stored, gatherer);
      piece.decode(labelled);
    } else {
      piece.decode(gatherer);
    }
    tell_progress(open, piece.file_bytes);
  }

  void finish(OpenFile& open) {
    open.file->check_rest();
    if (reader_.labels_) reader_.labels_->check_fits(open.source->shape());
    if (open.file->decompressor() != nullptr) tell_progress(open, 0);
    for (const std::string& note : open.source->take_notes()) {
      const std::lock_guard lock(small_mutex_);
      reader_.notes_[note].insert(open.number);
    }
  }

  /// A compressed file's pieces do not know their stored size.
  void tell_progress(const OpenFile& open, std::uint64_t bytes) {
    Decompressor* const decompressor = open.file->decompressor();
    const std::lock_guard lock(small_mutex_);
    bytes_done_ += decompressor != nullptr ? decompressor->take_progress() : bytes;
    call_back(on_progress_, bytes_done_);
  }

  Reader& reader_;
  unsigned threads_;
  const TakeBlock& take_;
  const OnProgress& on_progress_;
  PieceQueue queue_;
  std::mutex take_mutex_;
  std::mutex small_mutex_;
  std::uint64_t bytes_done_ = 0;
};

Reader::Reader(std::vector<std::string> paths, ReadOptions options)
    : paths_(std::move(paths)), options_(std::move(options)), matcher_(options_) {
  if (std::ranges::count(paths_, "-") + (options_.labels == "-" ? 1 : 0) > 1)
    throw InvalidArgument("standard input can be named only once");
  versions_ = versions_of(paths_);
  for (const FileVersion& version : versions_)
    bytes_ = version.size && bytes_ ? std::optional(*bytes_ + *version.size) : std::nullopt;
  blaming(paths_.front(), [&] {
    first_ = open(0);
    first_->choice = matcher_.match(*first_->source, name_of_input(paths_.front()));
  });
  contents_ = matcher_.contents();
  lies_in_place_ = first_->source->lies_in_place() && !options_.labels;
  if (!options_.labels) return;
  blaming(*options_.labels, [&] {
    contents_.group_type = labels_.emplace(options_, first_->source->shape()).type();
  });
}

std::shared_ptr<OpenFile> Reader::open(std::size_t number) const {
  const std::string& path = paths_[number];
  auto opened = std::make_shared<OpenFile>(number, options_);
  if (path != "-") opened->options.path = path;
  opened->file = std::make_shared<InputFile>(path);
  opened->source = open_source(opened->file, opened->options);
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
  if (labels_) {
    for (const std::string& note : labels_->notes())
      notes.push_back(fmt::format("{}: {}", name_of_input(options_.labels.value()), note));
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
  if (labels_) blaming(options_.labels.value(), [&] { labels_->load(threads); });
  // In place, one thread fills while another unmaps the last window and has the next read ahead.
  // Small files are gathered like any others.
  if (lies_in_place_ && (paths_.size() == 1 || bytes_ >= paths_.size() * most_buffer_bytes))
    threads = std::min(threads, bytes_.value_or(0) > buffer_limit_bytes / 2 ? 2U : 1U);
  if (bytes_.value_or(least_bytes_for_threads) < least_bytes_for_threads) threads = 1;
  const bool reads_again = first_ == nullptr;
  tally_ = {};
  Pass(*this, threads, take, on_progress).run();
  if (!reads_again) return;
  const std::vector<FileVersion> versions = versions_of(paths_);
  for (std::size_t file = 0; file < paths_.size(); ++file) {
    if (versions[file] == versions_[file]) continue;
    throw FileError(name_of_input(paths_[file]),
                    "it changed between two passes over it; try again once nothing writes to it");
  }
}

}  // namespace cohist::io
