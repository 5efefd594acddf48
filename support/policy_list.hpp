// Calls one of several policies, chosen at run time, without a virtual function. A table of those
// could not be shared by the host and a kernel.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <type_traits>

#include "support/policy.hpp"

namespace cohist::support {

/// A place in the list of policies.
using PolicyId = int;
inline constexpr PolicyId adaptive = 0;

template <class Rule>
concept Untimed = requires(Rule rule, const Turn& turn) {
  rule.chunks_to_claim(turn);
};

/// One of the rules with its parameters and state. The default is the adaptive rule, which starts
/// as zero bytes.
template <class... Rules>
class AnyPolicy {
  static_assert((std::is_trivially_copyable_v<Rules> && ...), "a policy is copied to the GPU");

 public:
  AnyPolicy() = default;

  /// The rule at that place in the list, which `configure` is then called with.
  template <class Configure>
  AnyPolicy(PolicyId id, const Configure& configure) : id_(id) {
    ((id-- == 0 ? configure(*new (rule_.data()) Rules()) : void()), ...);
  }

  [[nodiscard]] COHIST_PORTABLE PolicyId id() const { return id_; }
  [[nodiscard]] COHIST_PORTABLE bool is_adaptive() const { return id_ == adaptive; }

  /// Whether the rule reads the paces in a TimedTurn.
  [[nodiscard]] COHIST_PORTABLE bool is_timed() const {
    PolicyId id = id_;
    return ((id-- == 0 && !Untimed<Rules>) || ...);
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const TimedTurn& turn) {
    PolicyId id = id_;
    std::uint64_t chunks = 0;
    ((chunks = id-- == 0 ? reinterpret_cast<Rules*>(rule_.data())->chunks_to_claim(turn) : chunks),
     ...);
    return chunks;
  }

 private:
  PolicyId id_ = adaptive;
  alignas(8) std::array<std::byte, std::max({sizeof(Rules)...})> rule_{};
};

}  // namespace cohist::support
