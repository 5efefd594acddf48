#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include "cohist/error.hpp"
#include "cohist/options.hpp"
#include "support/waiting.hpp"

namespace cohist::python {

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() = default;
  ~WithoutGil() { take_gil(); }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  /// Runs Python's signal handlers. If one raises, its exception is left set.
  [[nodiscard]] bool signal_raises() {
    take_gil();
    const bool raised = PyErr_CheckSignals() != 0;
    state_ = PyEval_SaveThread();
    return raised;
  }

 private:
  /// While Python exits, it ends a daemon thread here, and unwinding would abort the process.
  void take_gil() noexcept {
    try {
      PyEval_RestoreThread(state_);
    } catch (const abi::__forced_unwind&) {
      for (;;) pause();
    }
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

// Taking the GIL may mean waiting 5 ms for another thread, so it must be rare.
inline constexpr double seconds_between_signal_checks = 0.1;

/// Calls work(options) without the GIL, and lets Python's signal handlers run meanwhile.
template <class Work>
void run_released(Options options, bool is_main_thread, const Work& work) {
  try {
    WithoutGil released;
    support::Stopwatch unchecked;
    if (is_main_thread) {
      options.should_stop = [&] {
        if (unchecked.seconds() < seconds_between_signal_checks) return false;
        const bool raised = released.signal_raises();
        unchecked = {};
        return raised;
      };
    }
    work(options);
  } catch (const Interrupted&) {
    throw nanobind::python_error();
  }
}

}  // namespace cohist::python
