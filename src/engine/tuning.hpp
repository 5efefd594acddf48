// The thresholds that steer the engine on the host. They change its speed, and never a result.
//
// Each says how it was found. "Timed" rests on a measurement, and "derived" follows from a cost or
// a size that is named. "Chosen" is a judgement, for which no timing is on record.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cohist::tuning {

inline constexpr std::uint64_t kibibyte = 1 << 10;
inline constexpr std::uint64_t mebibyte = 1 << 20;

// ---- The strategies that `auto` tries

// These only bound the strategies, and timings choose among those. Timed: each is well to the safe
// side of the size at which `cohist bench --suite sizes` shows the winner change.
inline constexpr std::uint64_t few_samples = 4096;
inline constexpr std::uint64_t few_samples_in_many_cells = 1 << 18;
inline constexpr std::uint64_t gpu_pays_from = 32 * kibibyte;
inline constexpr std::uint64_t threads_pay_from = 64 * kibibyte;
inline constexpr std::uint64_t both_sides_pay_from = 2 * mebibyte;
inline constexpr std::uint64_t late_gpu_pays_from = 8 * mebibyte;
inline constexpr std::uint64_t shared_worklist_pays_from = 64 * mebibyte;
inline constexpr std::uint64_t one_side_loses_from = 512 * mebibyte;

// From here the GPU alone may be the fastest. Derived: a table leaves the L1 and L2 caches.
inline constexpr std::uint32_t many_cells = 65536;

// Beyond this the host worklist is the default. Derived: the shared histogram is one more copy to
// clear and add up, which takes milliseconds for 2^20 cells.
inline constexpr std::uint32_t most_cells_worth_sharing = (1U << 17) + 3;

// A batch may use the GPU if its input is this many times the size of its totals. Chosen.
inline constexpr std::uint64_t least_input_per_totals = 64;

// With so many cores for each GPU, some threads may only stage. Chosen.
inline constexpr unsigned cores_to_spare_feeders = 4;

// ---- Choosing among them

// Strategies that are this close get more trials. Derived: single runs on shared cores differ so.
inline constexpr double close_slowdown = 0.2;
inline constexpr std::uint64_t close_trial_runs = 3;

// A strategy that seemed 50% slower is run again after half this many jobs, and so on. Derived:
// that costs about 2% of the time, however slow it is. The least is chosen.
inline constexpr double turns_per_slowdown = 100;
inline constexpr double least_turns = 16;

// When two runs in a row are off by this factor, the data or the load has changed. Chosen.
inline constexpr double surprise_factor = 1.3;

// A later strategy must be this much faster than an earlier one to displace it. Chosen.
inline constexpr double strategy_margin = 1.02;

// ---- Starting a GPU in mid-run

// Until this long into a run, threads are still waking, and their pace predicts nothing. Chosen.
inline constexpr double settled_seconds = 200e-6;

// The work that repays a CUDA context, which cannot be timed without paying for it. Derived:
// starting and ending one takes over half a second, and the GPU saves about half of what is left.
inline constexpr double worth_a_context_seconds = 2;

// The same with the context made. Derived: opening then takes a few milliseconds.
inline constexpr double worth_opening_seconds = 2e-3;

// ---- Threads and their tables

// The words that a thread takes in from a GPU at a time. Derived: that takes several times as long
// as waking it.
inline constexpr std::uint64_t words_per_taking_thread = 1 << 16;

// Less would not repay waking a thread and merging its table. Chosen.
inline constexpr std::uint64_t least_bytes_per_thread = 16 * kibibyte;

// The same for finding an extent. Derived: a thread reads this much in some 20 us.
inline constexpr std::uint64_t least_extent_bytes_per_thread = 256 * kibibyte;

// A claim is counted in pieces of this size. Derived: a thread can then poll every 10 to 100 us.
inline constexpr std::uint64_t piece_bytes = 128 * kibibyte;

// Beyond this a cache takes the place of a thread's table. Chosen, as 8 MiB for each thread.
inline constexpr std::uint32_t max_private_cells = (1U << 21) + 3;

// A table with more cells for each of a thread's samples costs more to merge than it saves. Chosen.
inline constexpr std::uint64_t most_cells_per_sample = 8;

// ---- Chunks and claims

// An input is cut into about this many chunks, so that the last ones unbalance little. Blocks get
// larger ones under a policy that may claim them singly, since each claim crosses the link. Chosen.
inline constexpr std::uint64_t usual_chunks = 2048;
inline constexpr std::uint64_t least_chunk_bytes = 16 * kibibyte;
inline constexpr std::uint64_t most_chunk_bytes = 128 * kibibyte;
inline constexpr std::uint64_t most_single_chunk_bytes = mebibyte;

/// The Terms of one kind of worker, in KiB.
struct ClaimSizes {
  std::uint64_t least;  ///< even of a small input
  std::uint64_t grain;
  std::uint64_t undivided;
  std::uint64_t first;
  std::uint64_t most;

  // A first claim is also at most the worker's equal part of its list, divided by one of these.
  std::uint64_t parts_if_contested;
  std::uint64_t parts_if_alone;
};

// Timed for counting threads, launches and blocks on host memory, by dynamic runs of 6 MiB to 2 GiB
// on an H100 with 16 cores. The others are chosen. Threads take less than their part at first,
// since some of them wake late.
// clang-format off
//                                           least grain undivided  first      most  parts
inline constexpr ClaimSizes counting_threads{    0,    0,        0,  1024,     1024,  4, 3};
inline constexpr ClaimSizes staging_threads {  256,  256,        0,  2048,     2048,  6, 3};
inline constexpr ClaimSizes launches        {    0,  512,     4096,  4096, 4U << 20,  4, 1};
inline constexpr ClaimSizes blocks_on_pinned{    0,   64,        0,   512,     4096,  3, 1};
inline constexpr ClaimSizes blocks_on_staged{    0,  256,        0,   256,      256,  3, 1};
inline constexpr ClaimSizes blocks_on_device{    0, 1024,        0, 16384,    16384,  1, 1};
// clang-format on

// The GPU goes on for this much while threads merge large tables. Derived: it is about what the
// link carries meanwhile.
inline constexpr std::uint64_t link_bytes_per_merged_cell = 12;

// ---- Feeding the GPU

// The blocks that read over the link. Derived: so many fill PCIe 5, and more would keep the queues
// from running side by side. A block on staged input waits for copies about half of the time.
inline constexpr unsigned link_blocks = 16;
inline constexpr unsigned staged_blocks = 2 * link_blocks;

// The threads that stage for one GPU, each on a queue. Timed: eight copy faster than a PCIe 5 link
// carries, and with 16 the whole run was 10% slower.
inline constexpr unsigned max_queues = 8;

// The threads that fill the blocks' ring, which is slower than filling their own buffers. Chosen.
inline constexpr unsigned most_ring_feeders = 12;

// Derived: a launch then costs 2% of the copy, and a GPU's queues pin only 32 MiB.
inline constexpr std::size_t queue_buffer_bytes = 2 * mebibyte;

// A thread stages only if that is this much faster than counting, since it also loads the memory
// bus with a write and the GPU's read. Every so many turns it does what seemed slower. Chosen.
inline constexpr double staging_margin = 1.1;
inline constexpr unsigned turns_between_trials = 32;

struct ServingMode {
  double settling_seconds;
  double measuring_seconds;
};

// How a ServingSwitch times a run without serving, and with it. Chosen: serving gets longer, since
// it is slower until the ring's buffers are in the cache.
inline constexpr std::array<ServingMode, 2> serving_modes{{{0.15e-3, 0.5e-3}, {0.5e-3, 0.8e-3}}};

// When it looks at the slower mode again. Derived: that costs about 1% of the time, however slow.
inline constexpr double least_seconds_between_trials = 8e-3;
inline constexpr double seconds_between_trials_per_loss = 80e-3;

// ---- Binning

// So many 16-bit samples are copied into 32 bits, on the host and on the GPU. Derived: that takes
// less time than to plan for 65,536 cells and add them up.
inline constexpr std::uint64_t most_widened_samples = 1 << 14;
inline constexpr std::uint64_t most_widened_on_device = 1 << 28;

// With more bins than this for each sample, slots are found from the edges. Derived: one slot takes
// as long to find as so many bins take to plan, if they are even or not.
inline constexpr std::uint64_t bins_per_placed_sample = 8;
inline constexpr std::uint64_t bins_per_searched_sample = 16;

// From so many samples of unknown range on, each value is counted. Derived: that then costs less
// than the pass to find the extent.
inline constexpr std::uint64_t least_bytes_by_value = 1 << 20;
inline constexpr std::uint64_t least_shorts_by_value = 1 << 25;

// Integers with up to this many values inside the axis get a cell for each. Derived: 16-bit types
// would otherwise take 65,536 cells; wider ones have rulers, and stop at what an L1 cache holds.
template <class Bits>
inline constexpr std::uint64_t max_window = sizeof(Bits) == 2 ? 32768 : 4096;

// A guide with two entries for each threshold mostly leaves one step of search. The bounds are
// chosen, to keep a small one useful for uneven edges, and a large one at 16 MiB.
inline constexpr std::size_t min_guide_entries = 2048;
inline constexpr std::size_t max_guide_entries = std::size_t{1} << 22;

// ---- Exact sums

// The weights whose exponents set the first window. Chosen: the sample then costs under 1%.
inline constexpr std::uint64_t weights_per_sampled_one = 4096;
inline constexpr std::uint64_t least_sampled_weights = 16;
inline constexpr std::uint64_t most_sampled_weights = 256;

// A window has several planes only while its totals stay within this. Derived: the shared
// histogram then holds any window of which it holds one plane.
inline constexpr std::uint64_t most_window_words = 1'800'000;

// With so many records for each word of a plane, a window has a spare one on each side. Derived:
// clearing and adding up 16 threads' spare planes then takes about 1% of the run.
inline constexpr std::uint64_t records_per_spare_word = 2048;

// The cells that a thread rounds at a time. Derived: that takes several times as long as waking it.
inline constexpr std::uint64_t cells_per_rounding_thread = 4096;

// With more cells, a count and a plain sum in two passes are quicker than all moments in one.
// Derived: a thread's table of moments then leaves the L2 cache.
inline constexpr std::uint64_t most_cells_of_moments = 1 << 15;

// With more words than this for each of a few records, their cells are listed. Derived: that takes
// about as long for a record as clearing and rounding so many words.
inline constexpr std::uint64_t most_words_per_few_record = 16;

// ---- Quantiles

// The values that are kept or gathered at a time. Derived: that leaves a few quantiles within their
// 64 MiB, and a bin within its 200 bytes.
inline constexpr std::uint64_t most_copied_bytes = 40 * mebibyte;
inline constexpr std::uint64_t copied_bytes_per_group = 96;
inline constexpr std::uint64_t most_gathered_groups = 1 << 20;

// Beyond so many passes to gather all bins, the large ones are sifted. Chosen.
inline constexpr std::uint64_t most_gathering_passes = 8;

// One thread selects from a copy of so many values for each row and for every few quantiles, in
// less time than all take for two passes. The copies of 16 threads have room for the second.
// Chosen.
inline constexpr std::uint64_t longest_row_of_thread = 1 << 16;
inline constexpr std::uint64_t longest_row_of_many = 1 << 18;
inline constexpr std::uint64_t longest_row_of_shorts = 1 << 19;

// Long rows that interleave are copied singly only from input that the caches hold, or if few share
// a cache line. Chosen.
inline constexpr std::uint64_t most_bytes_read_across = 16 * mebibyte;
inline constexpr std::int64_t longest_step_read_across = 32;

// The counts of bit patterns for all rows. Derived: they take 16 MiB.
inline constexpr std::uint64_t most_patterns = 1 << 21;

// The same for a block, with up to so many rows. It reads a row that is too long to sort about
// three times for each quantile. Chosen.
inline constexpr std::uint64_t longest_sorted_row = 1 << 14;
inline constexpr std::uint64_t longest_row_of_block = 1 << 17;
inline constexpr std::uint64_t rows_to_fill_gpu = 128;
inline constexpr std::uint64_t few_quantiles = 16;

// What passes cost, in *reads*: the time in which blocks go over one value for one quantile. That
// is a few times as long where rows interleave. Timed on an H100, for rows of 17,000 to 2,000,000.
inline constexpr double reads_for_passes = 1 << 26;
inline constexpr double reads_for_row = 2'400'000;
inline constexpr double reads_for_quantile = 80'000;
inline constexpr double reads_across = 4;

// More are made in parts. Derived: a launch then takes a tenth of a second, within any watchdog.
inline constexpr double most_reads = 0x1p34;

// From this length on, a row repays the launches of passes of its own. Chosen.
inline constexpr std::uint64_t shortest_gpu_row = 1 << 22;

// Fewer values are not sampled. Of more, a sample takes so many for each in their square root, up
// to the usual size, or up to the most if that saves a pass. Chosen: the GPU reads so fast that a
// larger one would take longer than it saves.
inline constexpr std::uint64_t least_sampled_values = 1 << 14;
inline constexpr double sampled_per_root = 8;
inline constexpr double usual_sample_on_device = 1 << 14;
inline constexpr double usual_sample_on_host = 1 << 17;
inline constexpr double most_sampled_on_device = 1 << 17;
inline constexpr double most_sampled_on_host = 1 << 20;
inline constexpr std::uint64_t sampled_per_thread = 4096;

// Derived: a bracket has more than this over what the sample promises about once in 1,000 times.
inline constexpr double room_per_expected_value = 1.15;

// How far a sampled bracket reaches to each side. Derived: it then misses once in 2,000 times.
inline constexpr double reach_in_deviations = 3.5;

// A key that this part of the sample has is counted without being looked at. Chosen.
inline constexpr double common_part = 0.02;
inline constexpr std::size_t looks_for_common = 4096;

// Derived: the buckets of three sampled brackets then fit a GPU block's shared memory.
inline constexpr std::uint64_t most_buckets_of_bracket = 2048;

// The buckets of a pass over values in memory: so many over the bytes of a value, or if that is
// more, so many for each group. Derived: the first fit a GPU block's shared memory, and a core's L2
// cache.
inline constexpr std::uint64_t cheap_bucket_bytes = 1 << 16;
inline constexpr std::uint64_t cheap_buckets_per_group = 512;

// Derived: with this many, a wanted value is nearly always at an end of its own bucket.
inline constexpr std::uint64_t buckets_per_value = 8;

// With more of the values in the brackets, comparing first costs more than it saves. Chosen.
inline constexpr double most_density_of_few = 0.3;

// The buckets of a pass with weights: for values in memory, and at most for one bracket and for
// all. Derived: the first fit a GPU block's shared memory, the second a core's L2 cache, and the
// third the shared histogram.
inline constexpr std::uint64_t cheap_weighted_buckets = 2048;
inline constexpr std::uint64_t weighted_buckets_of_bracket = 1 << 13;
inline constexpr std::uint64_t weighted_buckets_of_pass = 1 << 17;

// Derived: a thread's copy of such a row takes 3 MiB.
inline constexpr std::uint64_t longest_weighted_row = 1 << 16;

// ---- Labels

// The entries of the first set that labels are collected in. Derived: it fits a core's L2 cache.
inline constexpr std::uint64_t first_key_set_entries = 1 << 15;

// ---- Python

// Up to this many, bincount does without the engine. Timed by bench/python/calls.py.
inline constexpr std::size_t few_labels = 1 << 14;

// Input that is needed again is spooled if it reads slower than this, as compressed data does.
// Derived: it is about the rate at which one thread writes to the page cache.
inline constexpr double spool_bytes_per_second = 1e9;

// Derived: handing a block to another thread takes 0.1 ms, which a shorter count or read does not
// repay.
inline constexpr std::uint64_t least_overlapped_records = 1 << 15;
inline constexpr double least_overlapped_read_seconds = 3e-4;

}  // namespace cohist::tuning
