#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <thread>

#include "cohist/options.hpp"
#include "support/waiting.hpp"

namespace cohist::python {

/// While Python exits, it ends a daemon thread wherever that takes the GIL, and unwinding through
/// this module would abort the process.
template <class Call>
auto outlasting_python(const Call& call) noexcept {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() = default;
  ~WithoutGil() {
    outlasting_python([this] { PyEval_RestoreThread(state_); });
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Takes it back for a while, on the thread that released it.
class WithGil {
 public:
  WithGil() = default;
  ~WithGil() { PyGILState_Release(state_); }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  PyGILState_STATE state_ = outlasting_python(PyGILState_Ensure);
};

/// No object at the iterator's end.
inline nanobind::object next_of(nanobind::handle iterator) {
  PyObject* const next = outlasting_python([&] { return PyIter_Next(iterator.ptr()); });
  if (PyErr_Occurred() != nullptr) throw nanobind::python_error();
  return nanobind::steal(next);
}

// Taking the GIL may mean waiting 5 ms for another thread, so it must be rare.
inline constexpr double seconds_between_signal_checks = 0.1;

/// Calls work(options) without the GIL, and lets Python's signal handlers run meanwhile. If one
/// raises, its exception is left set, and the work throws Interrupted.
template <class Work>
void run_released(Options options, const Work& work) {
  const WithoutGil released;
  support::Stopwatch unchecked;
  options.should_stop = [&unchecked, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != caller || unchecked.seconds() < seconds_between_signal_checks)
      return false;
    const WithGil holding;
    const bool raised = PyErr_CheckSignals() != 0;
    unchecked = {};
    return raised;
  };
  work(options);
}

}  // namespace cohist::python
