#include "src/io/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "src/io/file_error.hpp"
#include "src/io/text.hpp"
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

std::size_t choose_channel(const std::vector<std::string>& names, const std::string& wanted) {
  std::vector<std::string> known;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (wanted == std::to_string(index + 1) || same_in_any_case(wanted, names[index])) return index;
    known.push_back(names[index].empty() || names[index].starts_with("channel")
                        ? std::to_string(index + 1)
                        : fmt::format("{} {}", index + 1, names[index]));
  }
  throw Error(fmt::format("it has no channel {}; --channel may be {}, or each", quoted_text(wanted),
                          fmt::join(known, ", ")));
}

std::vector<std::size_t> choose_channels(const std::vector<std::string>& names,
                                         const std::vector<std::string>& wanted) {
  std::vector<std::size_t> chosen;
  if (wanted == std::vector<std::string>{"each"}) return chosen;
  for (const std::string& name : wanted) {
    if (name == "each") throw InvalidArgument("--channel each cannot go with another --channel");
    const std::size_t channel = choose_channel(names, name);
    if (std::ranges::count(chosen, channel) > 0) {
      throw InvalidArgument(fmt::format("--channel names channel {} twice", channel + 1));
    }
    chosen.push_back(channel);
  }
  return chosen;
}

std::string types_of(const Contents& contents) {
  std::vector<std::string_view> names(contents.fields.size());
  std::ranges::transform(contents.fields, names.begin(),
                         [](const Field& field) { return name_of(field.type); });
  return fmt::format("{}", fmt::join(names, " and "));
}

}  // namespace

class Reader::Pass {
 public:
  Pass(Reader& reader, const TakeBlock& take, const OnProgress& on_progress)
      : reader_(reader),
        take_(take),
        on_progress_(on_progress),
        source_(std::move(reader.first_)) {}

  void run(unsigned threads) {
    const std::size_t buffer_bytes =
        std::clamp(buffers_budget_bytes / threads / reader_.chosen_.channels.size(),
                   least_buffer_bytes, most_buffer_bytes);
    support::ThreadPool().run(threads, [&](unsigned) { work(buffer_bytes); });
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  struct Task {
    std::shared_ptr<Source> source;
    Piece piece;
    std::size_t file = 0;
  };

  void work(std::size_t buffer_bytes) {
    const TakeBlock in_turn = [this](const Block& block) {
      const std::lock_guard lock(take_mutex_);
      try {
        take_(block);
      } catch (...) {
        throw CallersFault{std::current_exception()};
      }
    };
    Gatherer gatherer(reader_.chosen_channels_, reader_.options_.ignore, buffer_bytes, in_turn);
    std::uint64_t place = 0;
    try {
      while (const std::optional<Task> task = next_task(place)) {
        gatherer.expect(task->source->contents().data_type);
        blaming(reader_.paths_[task->file], [&] { task->piece.decode(gatherer); });
        tell_progress(task->piece.file_bytes);
        keep_notes(*task->source, task->file);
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
        if (!source_) source_ = reader_.open(file_);
        Piece piece = blaming(reader_.paths_[file_], [&] { return source_->next(); });
        if (piece.decode) return Task{source_, std::move(piece), file_};
        keep_notes(*source_, file_);
        source_.reset();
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
  std::shared_ptr<Source> source_;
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
    : paths_(std::move(paths)), options_(std::move(options)) {
  if (std::ranges::count(paths_, "-") > 1)
    throw InvalidArgument("standard input can be named only once");
  for (const std::string& path : paths_) {
    const std::optional<std::uint64_t> size = size_if_regular(path);
    versions_.push_back(version_of(path));
    bytes_ = size && bytes_ ? std::optional(*bytes_ + *size) : std::nullopt;
  }
  first_ = open(0);
  chosen_ = contents_.emplace(first_->contents());
  lies_in_place_ = first_->lies_in_place();
  chosen_channels_ =
      blaming(paths_.front(), [&] { return choose_channels(chosen_.channels, options_.channels); });
  if (chosen_channels_.size() == 1)
    chosen_.channels = {contents_->channels[chosen_channels_.front()]};
  if (chosen_channels_.size() <= 1) return;
  chosen_ = {chosen_.data_type, {""}, {}};
  for (const std::size_t channel : chosen_channels_) {
    chosen_.fields.push_back({contents_->channels[channel], chosen_.data_type.type});
  }
}

std::shared_ptr<Source> Reader::open(std::size_t file) const {
  return blaming(paths_[file], [&] {
    std::shared_ptr<Source> source =
        open_source(std::make_unique<InputFile>(paths_[file]), options_);
    const Contents& found = source->contents();
    if (!contents_) return source;
    const std::string first = name_of_input(paths_.front());
    if (types_of(found) != types_of(*contents_)) {
      throw Error(fmt::format("it holds {}, but {} holds {}; count them separately",
                              types_of(found), first, types_of(*contents_)));
    }
    if (chosen_channels_.empty() ? found.channels.size() != contents_->channels.size()
                                 : found.channels.size() <= std::ranges::max(chosen_channels_)) {
      throw Error(
          fmt::format("it has {} channel{}, but {} has {}; count them separately, or pick a "
                      "--channel that both have",
                      found.channels.size(), found.channels.size() == 1 ? "" : "s", first,
                      contents_->channels.size()));
    }
    if (found.channels.size() == contents_->channels.size() &&
        found.channels != contents_->channels)
      source->note(fmt::format(
          "its channels have other names than those of {}, and are matched by position", first));
    return source;
  });
}

std::vector<std::string> Reader::notes() const {
  std::vector<std::string> notes;
  notes.reserve(notes_.size());
  for (const auto& [note, files] : notes_) {
    notes.push_back(
        fmt::format("{}{}: {}", name_of_input(paths_[*files.begin()]),
                    files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "", note));
  }
  return notes;
}

void Reader::read(unsigned threads, const TakeBlock& take, const OnProgress& on_progress) {
  // In place, one thread fills while another unmaps the last window and has the next read ahead.
  if (lies_in_place_)
    threads = std::min(threads, bytes_.value_or(0) > buffer_limit_bytes / 2 ? 2U : 1U);
  if (bytes_.value_or(least_bytes_for_threads) < least_bytes_for_threads) threads = 1;
  const bool reads_again = first_ == nullptr;
  Pass(*this, take, on_progress).run(threads);
  for (std::size_t file = 0; reads_again && file < paths_.size(); ++file) {
    if (version_of(paths_[file]) == versions_[file]) continue;
    throw FileError(name_of_input(paths_[file]),
                    "it changed between finding the range and counting; give --range, or count it "
                    "once nothing writes to it");
  }
}

}  // namespace cohist::io
