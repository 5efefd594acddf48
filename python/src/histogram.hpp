#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include "python/src/bindings.hpp"
#include "src/core/slots.hpp"
#include "support/fork.hpp"

namespace cohist::python {

/// All its slots.
inline OwnedBytes bytes_of(const std::shared_ptr<Histogram>& histogram) {
  return {std::as_writable_bytes(core::Slots(*histogram).as<std::uint64_t>()), histogram};
}

/// A histogram that is filled in place, and copied first only if a NumPy array still views it. So
/// an array that was handed out never changes. The GIL must be held.
class CopyOnWriteHistogram {
 public:
  explicit CopyOnWriteHistogram(Histogram histogram)
      : histogram_(std::make_shared<Histogram>(std::move(histogram))),
        words_(core::Slots(*histogram_).words()) {}

  /// In 64-bit words.
  [[nodiscard]] std::size_t size() const { return words_; }

  [[nodiscard]] std::shared_ptr<Histogram> snapshot() const {
    // Only a signal handler or a child of fork can ask in the middle of a change. Threads count
    // straight into an empty histogram, and any other is untouched until the run has ended.
    if (!is_changing_) return histogram_;
    return was_empty_ ? std::make_shared<Histogram>(histogram_->layout())
                      : std::make_shared<Histogram>(*histogram_);
  }

  /// Returns change(Histogram&), which may release the GIL.
  template <class Change>
  auto change(const Change& change) {
    check_is_idle();
    if (histogram_.use_count() > 1) histogram_ = std::make_shared<Histogram>(*histogram_);
    was_empty_ = core::Slots(*histogram_).are_zero;
    forks_ = support::forks();
    is_changing_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> ends(&is_changing_,
                                                      [](bool* flag) { *flag = false; });
    return change(*histogram_);
  }

  void check_is_idle() {
    if (is_changing_ && forks_ != support::forks()) {  // the thread that was filling is gone
      histogram_ = snapshot();
      is_changing_ = false;
    }
    if (is_changing_) throw std::runtime_error("the histogram is in the middle of another fill");
  }

 private:
  std::shared_ptr<Histogram> histogram_;
  std::size_t words_;
  unsigned forks_ = 0;  // when the change began
  bool is_changing_ = false;
  bool was_empty_ = false;
};

}  // namespace cohist::python
