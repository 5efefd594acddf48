#include "support/policy_choice.hpp"

#include <charconv>
#include <cmath>
#include <locale>
#include <map>
#include <sstream>
#include <string>

#include "cohist/error.hpp"
#include "cohist/options.hpp"

namespace cohist {

std::vector<std::string> policies() {
  return {support::policy_names.begin(), support::policy_names.end()};
}

namespace support {
namespace {

/// Gives the values after a policy's name to the parameters that it declares.
class Parameters {
 public:
  explicit Parameters(std::string_view text) : text_(text) {
    for (std::size_t colon = text.find(':'); colon != std::string_view::npos;) {
      text.remove_prefix(colon + 1);
      colon = text.find(':');
      const std::string_view pair = text.substr(0, colon);
      const std::size_t equals = pair.find('=');
      if (equals == std::string_view::npos) refuse("a parameter is written KEY=VALUE");
      if (!given_.emplace(pair.substr(0, equals), pair.substr(equals + 1)).second) {
        refuse(pair.substr(0, equals), " is given twice");
      }
    }
  }

  template <class T>
  void operator()(std::string_view key, T& member, double least, double most) {
    declared_ += (declared_.empty() ? "" : ", ") + std::string(key);
    const auto entry = given_.extract(key);
    if (entry.empty()) return;
    const std::string_view text = entry.mapped();
    double value = NAN;
    const bool is_number = std::from_chars(text.begin(), text.end(), value).ptr == text.end();
    const bool is_whole = std::is_integral_v<T>;
    const bool fits = value >= least && value <= most && (!is_whole || value == std::floor(value));
    if (!is_number || !fits) {
      refuse(key, " must be a ", is_whole ? "whole " : "", "number from ", least, " to ", most);
    }
    member = static_cast<T>(value);
  }

  void check_all_were_declared() const {
    if (given_.empty()) return;
    if (declared_.empty()) refuse("it has no parameters");
    refuse("it has no parameter '", given_.begin()->first, "', only ", declared_);
  }

 private:
  [[noreturn]] void refuse(const auto&... words) const {
    std::ostringstream message;
    message.imbue(std::locale::classic());
    message << "the policy '" << text_ << "': ";
    (message << ... << words);
    throw InvalidArgument(message.str());
  }

  std::string_view text_;
  std::map<std::string_view, std::string_view> given_;
  std::string declared_;
};

}  // namespace

Policy parse_policy(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  const auto* const found = std::ranges::find(policy_names, name);
  if (found == policy_names.end()) {
    std::string known;
    for (const std::string& other : cohist::policies())
      known += (known.empty() ? "" : ", ") + other;
    throw InvalidArgument("the policy '" + std::string(name) + "' is not one of " + known);
  }
  Parameters parameters(text);
  const Policy policy(static_cast<PolicyId>(found - policy_names.begin()), [&](auto& rule) {
    if constexpr (requires { rule.parameters(parameters); }) rule.parameters(parameters);
  });
  parameters.check_all_were_declared();
  return policy;
}

}  // namespace support
}  // namespace cohist
