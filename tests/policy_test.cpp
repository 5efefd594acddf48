// Each rule's claims, against values worked out by hand from its formula. Times are made up.
#include <gmock/gmock.h>

#include <map>
#include <string_view>

#include "cohist/error.hpp"
#include "support/policy_choice.hpp"

namespace cohist::test {
namespace {

using support::SidePace;
using testing::ElementsAre;

/// Workers on one list. A capital letter stands for one of the GPU's, and a small one for a thread.
class Script {
 public:
  Script(std::string_view policy, std::uint64_t chunks, SidePace of_cpu, SidePace of_gpu = {})
      : cpu(of_cpu),
        gpu(of_gpu),
        list_({.front = &counter_}, support::End::front, {0, chunks}, 1),
        policy_(support::parse_policy(policy)) {}

  /// The worker claims, having done its last claim at `rate`.
  std::uint64_t claim(char name, float rate = 1) {
    Worker& worker = workers_.try_emplace(name, policy_).first->second;
    const float seconds = static_cast<float>(worker.last) / rate;
    worker.seconds += seconds;
    const bool for_gpu = name < 'a';
    const support::Terms terms;
    const support::TimedTurn turn{
        {list_, terms, cpu.workers + gpu.workers, (for_gpu ? gpu : cpu).workers, for_gpu,
         worker.claims++, worker.taken, 0, worker.last, seconds, worker.seconds},
        cpu,
        gpu};
    worker.last = list_.claim(worker.policy.chunks_to_claim(turn)).size();
    worker.taken += worker.last;
    return worker.last;
  }

  std::vector<std::uint64_t> claims(std::string_view names) {
    std::vector<std::uint64_t> sizes;
    for (const char name : names) sizes.push_back(claim(name));
    return sizes;
  }

  SidePace cpu;
  SidePace gpu;

 private:
  struct Worker {
    explicit Worker(const support::Policy& prototype) : policy(prototype) {}
    support::Policy policy;
    std::uint64_t claims = 0;
    std::uint64_t taken = 0;
    std::uint64_t last = 0;
    float seconds = 0;
  };

  std::uint64_t counter_ = 0;
  support::ChunkList list_;
  support::Policy policy_;
  std::map<char, Worker> workers_;
};

TEST(Policy, StaticAndFixed) {
  EXPECT_THAT(Script("static", 100, {3}).claims("aabc"), ElementsAre(34, 0, 34, 32));
  EXPECT_THAT(Script("fixed", 3, {2}).claims("aaba"), ElementsAre(1, 1, 1, 0));
}

TEST(Policy, GuidedClaimsAShareOfWhatIsLeft) {
  EXPECT_THAT(Script("guided", 100, {3}).claims("abcabcabcabc"),
              ElementsAre(34, 22, 15, 10, 7, 4, 3, 2, 1, 1, 1, 0));
  // 40/4, 30/4, 22/4, and then the minimum.
  EXPECT_THAT(Script("guided:k=2:min=5", 40, {2}).claims("abababa"),
              ElementsAre(10, 8, 6, 5, 5, 5, 1));
}

TEST(Policy, HguidedWeighsThatShareByPower) {
  Script script("hguided:min=3", 1006, {2}, {1});
  EXPECT_THAT(script.claims("Ga"), ElementsAre(3, 3));
  script.cpu.rate = 1;
  script.gpu.rate = 8;
  // The GPU has 0.8 of the power and a thread 0.1: 1000 x 0.4, 600 x 0.05, 570 x 0.05, 541 x 0.4.
  EXPECT_THAT(script.claims("GabG"), ElementsAre(400, 30, 29, 217));
  // 100 x 0.5 / 4, 87 x 0.25 / 4. A side that is alone has all the power.
  EXPECT_THAT(Script("hguided:power=0.5:k=4", 100, {2}, {1}).claims("Ga"), ElementsAre(13, 6));
  EXPECT_THAT(Script("hguided:power=0.9", 100, {2}).claims("ab"), ElementsAre(25, 19));
}

TEST(Policy, FactoringSharesHalfOfWhatIsLeftInEachBatch) {
  // The batches begin with 100, 48, 24, 12 and 4 left, whoever claims.
  EXPECT_THAT(Script("factoring", 100, {3}, {1}).claims("aaGbGGGGcabcaaaabbbbb"),
              ElementsAre(13, 13, 13, 13, 6, 6, 6, 6, 3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 0));
  EXPECT_THAT(Script("factoring:k=3:min=9", 90, {2}).claims("ababab"),
              ElementsAre(15, 15, 10, 10, 9, 9));
}

TEST(Policy, AwfWeighsABatchByEachWorkersRate) {
  Script script("awf", 1200, {2}, {1});
  EXPECT_THAT(script.claims("abG"), ElementsAre(200, 200, 200));
  script.cpu.rate = 2;
  script.gpu.rate = 8;
  // The mean rate is 4, and the second batch has claims of 100.
  EXPECT_EQ(script.claim('G', 8), 200);
  EXPECT_EQ(script.claim('a', 3), 75);
  EXPECT_EQ(script.claim('b', 1), 25);
  // The third has claims of 50, and the GPU has now done 400 chunks in 25 + 75 seconds.
  EXPECT_EQ(script.claim('G', 200.F / 75), 50);
}

TEST(Policy, ProfileTimesAPrefixAndThenSplitsOnce) {
  Script script("profile:prefix=0.06", 1000, {2}, {1});
  EXPECT_THAT(script.claims("abG"), ElementsAre(20, 20, 20));
  script.gpu.rate = 8;
  EXPECT_EQ(script.claim('G'), 20);  // no thread has finished yet
  script.cpu.rate = 1;
  // The shares are 800, 100 and 100, less what each has had.
  EXPECT_THAT(script.claims("aG"), ElementsAre(80, 760));
  // Thread b is late, so the GPU takes its share of the 80 that are left, and b gets the rest.
  EXPECT_THAT(script.claims("Gb"), ElementsAre(64, 16));
}

TEST(Policy, LogfitDoublesTheGpusClaimUntilItsRateFlattensAndThenFollowsTheFit) {
  Script script("logfit:first=10", 1'000'000, {4}, {1});
  EXPECT_THAT(script.claims("Ga"), ElementsAre(10, 1));
  EXPECT_EQ(script.claim('G', 100), 20);
  EXPECT_EQ(script.claim('G', 100), 40);  // flat, but a fit needs four points
  EXPECT_EQ(script.claim('G', 300), 80);
  EXPECT_EQ(script.claim('G', 400), 160);
  EXPECT_EQ(script.claim('G', 400), 160);
  // For each doubling, the fit of those five rises by 900/10 = 90. A sixth point at 160 with the
  // rate r makes it (1333.3 + 1.6667 r - 866.7) / 13.333: 85 for 400, and 47.5 for 100.
  Script slowed = script;
  EXPECT_EQ(script.claim('G', 400), 152);  // 160 x 85 / 90
  EXPECT_EQ(slowed.claim('G', 100), 85);   // 160 x 47.5 / 90
}

TEST(Policy, LogfitGivesAThreadTheTimeOfOneGpuClaim) {
  // f is 16, so G / f is 10, and R / (f + cores) is 50.
  EXPECT_EQ(Script("logfit", 1000, {4, 1}, {1, 16, 160}).claim('a'), 10);
  // 100 / 20 and 95 / 20. The GPU is held to 90 x 16 / 20.
  EXPECT_THAT(Script("logfit:first=160", 100, {4, 1}, {1, 16, 160}).claims("abG"),
              ElementsAre(5, 5, 72));
}

TEST(Policy, OnlyThoseThatReadBothSidesPacesAreTimed) {
  for (const char* const name : {"adaptive", "static", "fixed", "guided", "factoring"}) {
    EXPECT_FALSE(support::parse_policy(name).is_timed()) << name;
  }
  for (const char* const name : {"hguided", "logfit", "awf", "profile"}) {
    EXPECT_TRUE(support::parse_policy(name).is_timed()) << name;
  }
}

TEST(Policy, AWrongChoiceIsRefusedWithItsCause) {
  for (const auto& [text, cause] : std::map<std::string_view, std::string>{
           {"guidd:k=2", "'guidd' is not one of adaptive"},
           {"guided:", "is written KEY=VALUE"},
           {"guided:k", "is written KEY=VALUE"},
           {"guided:k=", "k must be a whole number from 1 to"},
           {"guided:k=0", "k must be a whole number from 1 to"},
           {"guided:k=1.5", "k must be a whole number from 1 to"},
           {"guided:k=2x", "k must be a whole number from 1 to"},
           {"guided:k=2:k=3", "k is given twice"},
           {"guided:q=2", "no parameter 'q', only k, min"},
           {"profile:prefix=nan", "prefix must be a number from 0 to 1"},
           {"fixed:k=2", "it has no parameters"},
           {"adaptive:k=2", "it has no parameters"}}) {
    EXPECT_THAT([choice = text] { (void)support::parse_policy(choice); },
                testing::ThrowsMessage<InvalidArgument>(testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace cohist::test
