// Coverage for each GoogleTest case. Copy this file and hipcov.h into your project, and include it
// in any one source file of a test program. In a build without hipcov it does nothing.
//
// SPDX-License-Identifier: Apache-2.0 OR MIT
#ifndef HIPCOV_GTEST_H
#define HIPCOV_GTEST_H

// Keeps this file out of coverage reports.
#pragma GCC system_header

#include <gtest/gtest.h>

#include <string>

#include "hipcov.h"

namespace hipcov {

inline void set_test(const testing::TestInfo &test) {
  hipcov_set_test((std::string(test.test_suite_name()) + "." + test.name()).c_str());
}

class TestListener : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo &test) override { set_test(test); }
  void OnTestEnd(const testing::TestInfo &) override { hipcov_set_test(nullptr); }
};

// A death test's own process runs that one test, and tells no listener.
class LoneTestEnvironment : public testing::Environment {
  void SetUp() override {
    const testing::UnitTest &tests = *testing::UnitTest::GetInstance();
    if (tests.test_to_run_count() != 1)
      return;
    for (int i = 0; i < tests.total_test_suite_count(); i++) {
      const testing::TestSuite &suite = *tests.GetTestSuite(i);
      for (int j = 0; j < suite.total_test_count(); j++)
        if (suite.GetTestInfo(j)->should_run())
          set_test(*suite.GetTestInfo(j));
    }
  }
};

// Takes effect once, however many source files include this header.
inline bool install_listener() {
  static const bool installed =
      (testing::UnitTest::GetInstance()->listeners().Append(new TestListener),
       testing::AddGlobalTestEnvironment(new LoneTestEnvironment) != nullptr);
  return installed;
}

#ifndef __HIP_DEVICE_COMPILE__
static const bool listener_installed = install_listener();
#endif

} // namespace hipcov

#endif
