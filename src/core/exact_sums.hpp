#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "kernels/binners.hpp"
#include "src/core/exact.hpp"
#include "src/core/slots.hpp"
#include "support/pages.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::core {

/// An exact sum for each of some cells, of integers or of floats of any size: see
/// kernels/terms.hpp.
///
/// Its contract is add, merge and round. Adding and merging lose nothing, so their order does not
/// matter, and only the rounded result can overflow. It keeps a *layer* of Sums for each unit that
/// occurs, and lists a layer's cells for as long as they are few.
class ExactSums {
 public:
  /// That of the layer that counts infinite and NaN weights.
  static constexpr int special_unit = std::numeric_limits<int>::max();

  /// All of one cell. It lasts until the next.
  struct Total {
    [[nodiscard]] double rounded_sum() const {
      return has_specials() ? special_sum : sum.to_double();
    }
    [[nodiscard]] double rounded_squares() const {
      return has_specials() ? special_squares : squares.to_double();
    }
    [[nodiscard]] bool has_specials() const { return special_squares != 0; }

    kernels::Bucket keys{};
    Exact sum;
    Exact squares;  ///< with no words, unless the Sum has them
    double special_sum = 0;
    double special_squares = 0;
  };

  using VisitSum = std::function<void(int unit, std::size_t cell, const std::uint64_t* words)>;

  ExactSums(kernels::Summing summing, std::size_t cells)
      : summing_(summing), cell_words_(kernels::cell_words_of(summing)), cells_(cells) {}

  [[nodiscard]] kernels::Summing summing() const { return summing_; }
  [[nodiscard]] std::size_t cell_words() const { return cell_words_; }
  [[nodiscard]] std::size_t cells() const { return cells_; }

  /// Adds the words of one Sum.
  void add(int unit, std::size_t cell, const std::uint64_t* words);

  /// Adds one for each cell, and keeps their memory if that saves a copy.
  void add(int unit, support::Zeroed<std::uint64_t> words);

  /// The same for some cells, none of which is named twice.
  void add(int unit, std::vector<kernels::Cell> cells, std::vector<std::uint64_t> words);

  /// For merging: each Sum that is not zero, in no order.
  void for_each_sum(const VisitSum& visit) const;

  /// Calls visit(cell, Total) once for each of these cells that anything was added to.
  template <class Visit>
  void for_each_total(support::Range cells, const Visit& visit) const {
    if (layers_.size() != 1 || !layers_.front().is_distinct || layers_.front().unit == special_unit)
      return combine_layers(cells, visit);
    for_each_in(layers_.front(), cells,
                [&, unit = layers_.front().unit](std::size_t cell, const std::uint64_t* words) {
                  visit(cell, total_of(unit, words));
                });
  }

  /// Calls work(part) for parts of all the cells, in any order or at once.
  using Sharing =
      std::function<void(std::uint64_t cells, const std::function<void(support::Range)>& work)>;
  static void alone(std::uint64_t cells, const std::function<void(support::Range)>& work) {
    work({0, cells});
  }

  /// Adds each rounded sum to its slot. Throws Overflow, and changes nothing, if an integer does
  /// not fit.
  void round_into(const Slots& slots, const Sharing& share = alone) const;

 private:
  struct Layer {
    int unit;
    support::Zeroed<std::uint64_t> dense{};
    std::vector<kernels::Cell> cells{};  // unless it is dense
    std::vector<std::uint64_t> words{};
    bool is_distinct = true;
  };

  /// What one layer has of a cell.
  struct Part {
    std::size_t cell;
    int unit;
    const std::uint64_t* words;
  };

  [[nodiscard]] bool is_zero(const std::uint64_t* words) const {
    std::uint64_t any = words[0] | words[1];
    for (std::size_t index = 2; index < cell_words_; ++index) any |= words[index];
    return any == 0;
  }

  template <class Visit>
  void for_each_in(const Layer& layer, support::Range cells, const Visit& visit) const {
    const std::uint64_t* const all = layer.dense ? layer.dense.get() : layer.words.data();
    const support::Range places = layer.dense ? cells : support::Range{0, layer.cells.size()};
    for (std::size_t index = places.begin; index < places.end; ++index) {
      const std::size_t cell = layer.dense ? index : layer.cells[index];
      const std::uint64_t* const words = all + index * cell_words_;
      if (cell - cells.begin < cells.size() && !is_zero(words)) visit(cell, words);
    }
  }

  [[nodiscard]] Total total_of(int unit, const std::uint64_t* words) const {
    const bool has_keys = summing_ == kernels::Summing::moments;
    const std::span powers =
        std::span(words, cell_words_).subspan(has_keys ? kernels::words_in<kernels::Bucket> : 0);
    return {has_keys ? kernels::load_sum<kernels::Bucket>(words) : kernels::Bucket{},
            {powers.first(2), unit},
            {powers.subspan(2), 2 * unit}};
  }

  [[nodiscard]] Total total_of(std::vector<Part>& parts, ExactBuffer& sum,
                               ExactBuffer& squares) const;
  [[nodiscard]] Layer* latest_layer(int unit);
  void make_dense(Layer& layer);
  void combine_layers(support::Range cells,
                      const std::function<void(std::size_t, const Total&)>& visit) const;

  kernels::Summing summing_;
  std::size_t cell_words_;
  std::size_t cells_;
  std::vector<Layer> layers_;
};

}  // namespace cohist::core
