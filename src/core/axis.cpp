#include "cohist/axis.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/edge_rules.hpp"
#include "src/core/labels.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"

namespace cohist {
namespace {

void check_bins(std::uint64_t bins) {
  if (bins < 1 || bins > max_bins) {
    throw InvalidArgument("the number of bins must be from 1 to " + std::to_string(max_bins) +
                          " (2^27), not " + std::to_string(bins));
  }
}

[[noreturn]] void refuse_range(Number lo, Number hi, const std::string& fault) {
  throw InvalidArgument("the range " + core::exact_text(lo) + " to " + core::exact_text(hi) + " " +
                        fault);
}

void check_regular(std::uint64_t bins, Number lo, Number hi) {
  check_bins(bins);
  if (!std::isfinite(static_cast<double>(lo)) || !std::isfinite(static_cast<double>(hi))) {
    refuse_range(lo, hi, "is not finite");
  }
  if (lo > hi) refuse_range(lo, hi, "is reversed: give the lower end first");
}

void check_edge(std::size_t index, std::size_t bins) {
  if (index <= bins) return;
  throw InvalidArgument("there is no edge " + std::to_string(index) + " on an axis of " +
                        std::to_string(bins) + " bins");
}

/// Also rounds those that are not integers to doubles.
void check_listed(std::vector<Number>& edges, bool strictly) {
  if (edges.size() < 2) throw InvalidArgument("a variable axis needs at least two edges");
  check_bins(edges.size() - 1);
  for (Number& edge : edges) {
    if (static_cast<double>(edge) != edge && !core::is_whole(edge))
      edge = static_cast<double>(edge);
  }
  for (std::size_t index = 1; index < edges.size(); ++index) {
    if (edges[index - 1] < edges[index] || (!strictly && edges[index - 1] == edges[index]))
      continue;
    throw InvalidArgument(std::string("edges must be ") + (strictly ? "strictly " : "") +
                          "increasing, but " + core::exact_text(edges[index]) + " follows " +
                          core::exact_text(edges[index - 1]));
  }
}

}  // namespace

struct Axis::Edges {
  Kind kind;
  std::size_t bins;
  core::EdgeRule rule;
  std::shared_ptr<const core::Labels> labels{};
};

Axis::Axis(Edges edges) : edges_(std::make_shared<const Edges>(std::move(edges))) {}

Axis Axis::regular(std::uint64_t bins, Number lo, Number hi, SampleType type) {
  check_regular(bins, lo, hi);
  return Axis({Kind::regular, bins, core::regular_edges(bins, lo, hi, type, false)});
}

Axis Axis::regular(std::uint64_t bins, const Extent& extent) {
  if (extent.min > extent.max) return regular(bins, 0, 1, extent.type);
  check_regular(bins, extent.min, extent.max);
  return Axis(
      {Kind::regular, bins, core::regular_edges(bins, extent.min, extent.max, extent.type, true)});
}

Axis Axis::integer(std::uint64_t bins, Number lo, Number hi) {
  check_bins(bins);
  if (!core::is_whole(lo) || !core::is_whole(hi)) {
    refuse_range(lo, hi, "of an integer axis must have integer ends from -2^63 to 2^64");
  }
  if (lo >= hi) refuse_range(lo, hi, "of an integer axis is empty: the upper end is left out");
  return Axis({Kind::integer, bins, core::WholeEdges(bins, lo, hi)});
}

Axis Axis::variable(std::vector<Number> edges) {
  check_listed(edges, true);
  return Axis({Kind::variable, edges.size() - 1, std::move(edges)});
}

Axis Axis::sorted(std::vector<Number> edges) {
  check_listed(edges, false);
  return Axis({Kind::variable, edges.size() - 1, std::move(edges)});
}

Axis Axis::floating(unsigned bits, SampleType type) {
  if (!core::is_floating(type) || type > SampleType::f64)
    throw InvalidArgument("a floating axis is for a floating type");
  // More would be finer than the type, or pass max_bins.
  const unsigned most = std::min(core::fraction_bits(type), type == SampleType::f64 ? 15U : 18U);
  if (bits > most) {
    throw InvalidArgument("a floating axis for " + std::string(name_of(type)) + " has 0 to " +
                          std::to_string(most) + " bits, not " + std::to_string(bits));
  }
  const core::FloatingEdges edges{type, bits};
  return Axis({Kind::variable, edges.bins(), edges});
}

Axis core::Labels::axis_of(std::span<const std::uint64_t> labels) {
  Axis::Edges edges = *Axis::integer(labels.size(), 0, static_cast<Number>(labels.size())).edges_;
  edges.labels = std::make_shared<const Labels>(labels);
  return Axis(std::move(edges));
}

kernels::LabelTable core::Labels::table_of(const Axis& axis) {
  const Labels* const own = axis.edges_->labels.get();
  return own != nullptr ? kernels::LabelTable{own->entries_.get(), own->size_}
                        : kernels::LabelTable{};
}

Axis::Kind Axis::kind() const noexcept {
  return edges_->kind;
}

std::size_t Axis::bins() const noexcept {
  return edges_->bins;
}

Number Axis::edge(std::size_t index) const {
  check_edge(index, bins());
  return std::visit([index](const auto& rule) { return rule[index]; }, edges_->rule);
}

void Axis::copy_edges(std::size_t first, std::span<double> edges) const {
  if (edges.empty()) return;
  check_edge(std::max(first, first + edges.size() - 1), bins());
  std::visit(
      [&](const auto& rule) {
        if constexpr (requires { rule.copy(first, edges); }) {
          rule.copy(first, edges);
        } else {
          for (double& edge : edges) edge = static_cast<double>(rule[first++]);
        }
      },
      edges_->rule);
}

bool Axis::operator==(const Axis& other) const {
  if (bins() != other.bins() || includes_upper_edge() != other.includes_upper_edge()) return false;
  if (edges_->labels != other.edges_->labels) return false;
  if (edges_ == other.edges_ || edges_->rule == other.edges_->rule) return true;
  for (std::size_t index = 0; index <= bins(); ++index) {
    if (edge(index) != other.edge(index)) return false;
  }
  return true;
}

}  // namespace cohist
