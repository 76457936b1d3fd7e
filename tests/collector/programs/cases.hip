#include "hipcov_gtest.h"
#include "tally.h"

static void die() {
  std::fputs("dying\n", stderr); // @dies
  std::abort();
}

TEST(Tally, Once) { tally<<<1, 64>>>(); }

TEST(Tally, FailsAfterTwo) {
  tally<<<2, 64>>>();
  FAIL();
}

TEST(Tally, Dies) {
  tally<<<4, 64>>>();
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_DEATH(die(), "dying");
}

TEST(Tally, DiesInANewProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((tally<<<8, 64>>>(), _exit(3)), testing::ExitedWithCode(3), "");
}
