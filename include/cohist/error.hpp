#pragma once

#include <stdexcept>

namespace cohist {

/// The base of cohist's exceptions. Running out of host memory is std::bad_alloc.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request is wrong on any machine: a reversed range, too many bins, options that conflict.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The GPU that the request needs is missing, cannot do it, or failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A count or a sum of integer weights would not fit its 64 bits.
class Overflow : public Error {
 public:
  using Error::Error;
};

/// Options::should_stop returned true.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

}  // namespace cohist
