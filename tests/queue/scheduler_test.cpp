#include "queue/scheduler.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <functional>
#include <random>
#include <set>
#include <string>
#include "seeds.hpp"

namespace ptxemu::queue {
namespace {

// Adds its letter to the story once `is_ready`, or a '!' if it is given up.
struct Step final : Task {
  Step(std::string& into, char its_letter, std::function<bool()> condition)
      : story(into), letter(its_letter), is_ready(std::move(condition)) {}

  Progress advance(Job& /*job*/, Budget /*budget*/) override {
    if (letter != '!' && is_ready && !is_ready()) return Progress::blocked;
    story += letter;
    return Progress::finished;
  }
  void give_up(std::vector<std::string> /*notes*/) override { letter = '!'; }
  std::string describe() const override { return {letter}; }

  std::string& story;
  char letter;
  std::function<bool()> is_ready;
};

struct Scheduling : testing::Test {
  std::shared_ptr<Job> add(char letter, std::vector<Dependency> dependencies = {}, char after = 0) {
    const auto is_ready = [this, after] { return after == 0 || story.find(after) != std::string::npos; };
    return scheduler.submit(std::make_unique<Step>(story, letter, is_ready), dependencies);
  }

  Scheduler scheduler;
  std::string story;
};

TEST_F(Scheduling, GoesBySubmissionUntilATaskHasToWait) {
  const auto first = add('a');
  add('c', {{add('b', {}, 'd')}});
  add('d', {{first}});
  EXPECT_EQ(scheduler.run(), Progress::finished);
  EXPECT_EQ(story, "adbc");
}

TEST_F(Scheduling, GivesUpTheEarliestOfThoseThatWaitForEachOther) {
  add('a', {}, 'b');
  add('b', {}, '!');
  ASSERT_EQ(scheduler.run(), Progress::blocked);
  scheduler.give_up_first({});
  EXPECT_EQ(scheduler.run(), Progress::finished);
  EXPECT_EQ(story, "!b");
}

TEST_F(Scheduling, UnderAnySeedKeepsEachDependency) {
  std::set<std::string> stories;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    scheduler = Scheduler(seed);
    story.clear();
    const auto top = add('a');
    add('d', {{add('b', {{top}})}, {add('c', {{top}})}});
    scheduler.run();
    stories.insert(story);
  }
  EXPECT_EQ(stories, (std::set<std::string>{"abcd", "acbd"}));
}

// Against the closure of a random graph.
TEST(Clocks, CoverExactlyWhatComesBefore) {
  constexpr std::size_t pieces = 60;
  for (const std::uint32_t seed : test::seeds(50)) {
    std::mt19937 random(seed);
    std::vector<Clock> clocks(pieces);
    std::vector<Stamp> stamps;
    std::vector<std::bitset<pieces>> before(pieces);
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      for (auto edges = random() % 3; edges > 0 && piece > 0; --edges) {
        const std::size_t earlier = random() % piece;
        clocks[piece].join(clocks[earlier]);
        (before[piece] |= before[earlier]).set(earlier);
      }
      for (std::size_t earlier = 0; earlier < piece; ++earlier)
        ASSERT_EQ(clocks[piece].covers(stamps[earlier]), before[piece][earlier]) << seed;
      stamps.push_back(clocks[piece].tick());
    }
  }
}

}  // namespace
}  // namespace ptxemu::queue
