#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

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

}  // namespace cohist::python
